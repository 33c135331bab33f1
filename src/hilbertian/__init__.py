"""Learn from histograms with the Hilbertian metrics of Hein, Lal and Bousquet (2004).

The names in `__all__` are the public API; the modules behind them may change. Each is imported
on first use, so that a workflow job pays only for the libraries that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hilbertian.errors import InputError
    from hilbertian.estimators.recommended import HilbertianClassifier, HilbertianRegressor
    from hilbertian.estimators.svc import HilbertianSVC
    from hilbertian.estimators.svc_cv import HilbertianSVCCV
    from hilbertian.estimators.transformer import HilbertianFeatures
    from hilbertian.metrics.alpha_beta import AlphaBeta
    from hilbertian.metrics.kantorovich import Kantorovich
    from hilbertian.metrics.schoenberg import check_hilbertian
    from hilbertian.metrics.spectral import Spectral
    from hilbertian.metrics.unifrac import UniFrac, UnweightedUniFrac
    from hilbertian.model.file import load_model
    from hilbertian.pairwise.distances import gram, squared_distances
    from hilbertian.similarities.cie94 import cie94_similarity

__version__ = "0.1.0"

__all__ = [
    "AlphaBeta",
    "HilbertianClassifier",
    "HilbertianFeatures",
    "HilbertianRegressor",
    "HilbertianSVC",
    "HilbertianSVCCV",
    "InputError",
    "Kantorovich",
    "Spectral",
    "UniFrac",
    "UnweightedUniFrac",
    "check_hilbertian",
    "cie94_similarity",
    "gram",
    "load_model",
    "squared_distances",
]

_MODULES = {
    "AlphaBeta": "metrics.alpha_beta",
    "HilbertianClassifier": "estimators.recommended",
    "HilbertianRegressor": "estimators.recommended",
    "InputError": "errors",
    "HilbertianFeatures": "estimators.transformer",
    "HilbertianSVC": "estimators.svc",
    "HilbertianSVCCV": "estimators.svc_cv",
    "Kantorovich": "metrics.kantorovich",
    "Spectral": "metrics.spectral",
    "UniFrac": "metrics.unifrac",
    "UnweightedUniFrac": "metrics.unifrac",
    "check_hilbertian": "metrics.schoenberg",
    "cie94_similarity": "similarities.cie94",
    "gram": "pairwise.distances",
    "load_model": "model.file",
    "squared_distances": "pairwise.distances",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
