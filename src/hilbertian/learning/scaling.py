"""The units in which one grid of C and λ suits every distance."""

from hilbertian.metrics.base import Metric


def scale_and_sigma(metric: Metric, structural: bool, largest: float) -> tuple[float, float]:
    """The factor on d², and the σ of λ = lambda_factor/σ.

    `largest` is the largest d² among the training samples. The paper's five metrics stay as they
    are, and their structural forms are stretched to the same range. Any other is scaled to 1.
    """
    if metric.greatest is None:
        greatest, sigma = 1.0, 0.5
    elif structural:
        greatest, sigma = metric.greatest, metric.sigma
    else:
        return 1.0, metric.sigma
    return (greatest / float(largest) if largest > 0 else 1.0), sigma
