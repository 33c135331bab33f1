"""Whether the label goes with each of a data set's distances."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from hilbertian.evaluation.interpretation.permanova import permanova, subsample
from hilbertian.evaluation.results import Association, samples_of
from hilbertian.learning.distance import Distance
from hilbertian.readers.dataset import Dataset


def associations(
    dataset: Dataset, distances: Mapping[tuple[str, str, str], Distance], seed: int, threads: int
) -> list[Association]:
    """`distances` are by similarity, metric and representation. None may learn from the labels."""
    numeric = dataset.task == "regression"
    rows = subsample(dataset.labels, numeric=numeric, groups=dataset.groups, seed=seed)
    samples = samples_of(dataset, None)[rows]

    def taken(column: Sequence[str]) -> list[str]:
        return [column[row] for row in rows]

    def matrices() -> Iterator[NDArray[np.float64]]:
        for distance in (each.fit(samples) for each in distances.values()):
            measures = distance.measures(samples.counts)
            yield distance.between(measures, measures, threads)

    found = permanova(
        matrices(),
        taken(dataset.labels),
        numeric=numeric,
        groups=dataset.groups and taken(dataset.groups),
        cohorts=dataset.cohorts and taken(dataset.cohorts),
        covariates={name: taken(column) for name, column in dataset.covariates.items()},
        seed=seed,
    )
    figures = zip(distances, found.r2.tolist(), found.p_values.tolist(), strict=True)
    omnibus = Association("plain", "omnibus", "", np.nan, found.omnibus_p)
    return [*(Association(*name, r2, p) for name, r2, p in figures), omnibus]
