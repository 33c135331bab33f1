"""Whether the label goes with each of a data set's distances."""

from collections.abc import Mapping

import numpy as np

from hilbertian.evaluation.interpretation.permanova import permanova, subsample
from hilbertian.evaluation.results import Association, training_of
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import Method
from hilbertian.readers.samples import Samples

# Machines take these as d², since their roots are Hilbertian. Ecologists test the distance itself.
_UNSQUARED = ("braycurtis", "jaccard", "unifrac", "unweighted_unifrac")


def associations(
    dataset: Samples,
    distances: Mapping[Method, Distance],
    seed: int,
    threads: int,
) -> list[Association]:
    """Run PERMANOVA for each distance, and then over all. None may learn from the labels."""
    numeric = not dataset.target.has_classes
    response = dataset.target.response()
    part = dataset[subsample(response, numeric=numeric, groups=dataset.groups, seed=seed)]
    samples, matrices = training_of(part, None), []
    for method, distance in ((method, each.fit(samples)) for method, each in distances.items()):
        measures = distance.measures(samples.views)
        power = 2 if method.metric in _UNSQUARED else 1
        matrices.append(distance.between(measures, measures, threads) ** power)
    found = permanova(
        matrices,
        part.target.response(),
        numeric=numeric,
        groups=part.groups,
        cohorts=part.cohorts,
        covariates=part.terms(),
        seed=seed,
    )
    figures = zip(distances, found.r2.tolist(), found.p_values.tolist(), strict=True)
    tests = [
        Association(m.similarity, m.metric, m.representation, r2, p, m.view) for m, r2, p in figures
    ]
    return [*tests, Association("plain", "omnibus", "", np.nan, found.omnibus_p)]
