"""Whether the label goes with each of a data set's distances."""

from collections.abc import Iterator, Mapping

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.interpretation.permanova import permanova, subsample
from hilbertian.evaluation.results import Association, training_of
from hilbertian.learning.distance import Distance
from hilbertian.readers.samples import Samples


def associations(
    dataset: Samples, distances: Mapping[tuple[str, str, str], Distance], seed: int, threads: int
) -> list[Association]:
    """`distances` are by similarity, metric and representation. None may learn from the labels."""
    numeric = dataset.task == "regression"
    rows = subsample(dataset.labels, numeric=numeric, groups=dataset.groups, seed=seed)
    part = dataset[rows]
    samples = training_of(part, None)

    def matrices() -> Iterator[NDArray[np.float64]]:
        for distance in (each.fit(samples) for each in distances.values()):
            measures = distance.measures(samples.views)
            yield distance.between(measures, measures, threads)

    found = permanova(
        matrices(),
        part.labels,
        numeric=numeric,
        groups=part.groups,
        cohorts=part.cohorts,
        covariates=part.design(),
        seed=seed,
    )
    figures = zip(distances, found.r2.tolist(), found.p_values.tolist(), strict=True)
    omnibus = Association("plain", "omnibus", "", np.nan, found.omnibus_p)
    return [*(Association(*name, r2, p) for name, r2, p in figures), omnibus]
