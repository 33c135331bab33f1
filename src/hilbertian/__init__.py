"""Learn from histograms with the Hilbertian metrics of Hein, Lal and Bousquet (2004).

The names in `__init__.pyi` are the public API; the modules behind them may change. Each is
imported on first use, so that a workflow job pays only for the libraries that it needs.
"""

import lazy_loader

__version__ = "0.4.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
