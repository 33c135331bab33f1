"""Whether the label goes with each of a data set's distances."""

from collections.abc import Collection, Mapping

import numpy as np

from hilbertian.evaluation.checks.confounders import associated
from hilbertian.evaluation.interpretation.exchange import codes_of
from hilbertian.evaluation.interpretation.permanova import Permanova, permanova, subsample
from hilbertian.evaluation.results import Association, training_of
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import Method
from hilbertian.readers.samples import Samples

# Machines take these as d², since their roots are Hilbertian. Ecologists test the distance itself.
_UNSQUARED = ("braycurtis", "jaccard", "unifrac", "unweighted_unifrac")
_CONFOUNDERS = 3


def associations(
    dataset: Samples,
    distances: Mapping[Method, Distance],
    exempt: Collection[str],
    seed: int,
    threads: int,
) -> list[Association]:
    """No distance may learn from the labels. The omnibus test is repeated within confounders."""
    numeric = not dataset.target.has_classes
    response = dataset.target.response()
    part = dataset[subsample(response, numeric=numeric, groups=dataset.groups, seed=seed)]
    samples, matrices = training_of(part, None), []
    for method, distance in ((method, each.fit(samples)) for method, each in distances.items()):
        measures = distance.measures(samples.views)
        power = 2 if method.metric in _UNSQUARED else 1
        matrices.append(distance.between(measures, measures, threads) ** power)
    cohorts, terms = codes_of(part.cohorts or [""] * len(part.ids)), part.terms()

    def test(strata: np.ndarray, terms: np.ndarray) -> Permanova:
        given = {"groups": part.groups, "cohorts": strata.tolist(), "covariates": terms}
        return permanova(matrices, part.target.response(), numeric=numeric, seed=seed, **given)

    found = test(cohorts, terms)
    figures = zip(distances, found.r2.tolist(), found.p_values.tolist(), strict=True)
    tests = [
        Association(m.similarity, m.metric, m.representation, r2, p, m.view) for m, r2, p in figures
    ]
    tests.append(Association("plain", "omnibus", "", np.nan, found.omnibus_p))
    adjusted = [*exempt, *part.covariates, *part.roles.get("cohort", ())]
    suspects = [each for each in associated(part, adjusted) if not each.restates]
    for each in suspects[:_CONFOUNDERS] if found.omnibus_p < 0.05 else ():
        both = terms if each.trend is None else np.hstack([terms, each.trend])
        p_value = test(cohorts * len(each.names) + each.levels, both).omnibus_p
        tests.append(Association("plain", "omnibus", "", np.nan, p_value, within=each.column))
    return tests
