"""Whether a model's held-out scores know anything of the label that some other terms do not."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special
from scipy.sparse import csr_array

from hilbertian.encoders.ranks import score_ranks
from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.evaluation.scored import Floats, Scored
from hilbertian.evaluation.statistics import Estimate, Z


@dataclass(frozen=True)
class Added:
    correlation: float  # of the label with the scores' ranks, once both are adjusted
    p_value: float  # one-sided
    effect: Estimate | None = None  # of one standard deviation of the scores, beside the terms
    effect_title: str = ""


def added_signal(scored: Scored, levels: Codes | None = None, terms: Floats | None = None) -> Added:
    """Within the samples' `levels`, and beyond their linear `terms`.

    Both the label and the scores are adjusted, so the test holds if the terms describe either
    (Shah and Peters, 2020). Its variance is that of shuffling the scores within a level, widened
    for groups and for the overlap of the training sets.
    """
    level = np.zeros(len(scored), np.intp) if levels is None else codes_of(levels[scored.sample])
    # Each split is ranked alone, since the models of two may differ in their offsets.
    ranks = np.vstack([score_ranks(split.decision) for split in scored.splits]) - 0.5
    labels, ranks = centred(scored.target.outcomes(), level), centred(ranks, level)
    if terms is not None:
        own = centred(terms[scored.sample], level)
        labels, ranks = (x - own @ np.linalg.lstsq(own, x, 1e-8)[0] for x in (labels, ranks))
    products, variance = (labels * ranks).sum(axis=1), 0.0
    for rows in np.split(level.argsort(), np.bincount(level).cumsum()[:-1]):
        moments = (labels[rows].T @ labels[rows]) * (ranks[rows].T @ ranks[rows])
        variance += moments.sum() / max(len(rows) - 1, 1)
    if variance < 1e-12 * np.var(scored.target.response()):
        return Added(np.nan, 1.0)
    deviations = products - products.sum() * (labels**2).sum(axis=1) / (labels**2).sum()
    clustering = (np.bincount(scored.units, deviations) ** 2).sum() / max(
        deviations @ deviations, 1e-300
    )
    z = products.sum() / np.sqrt(variance * max(clustering, 1) * scored.inflation)
    correlation = products.sum() / np.sqrt((labels**2).sum() * (ranks**2).sum())
    return Added(float(correlation), float(special.ndtr(-z)))


def with_effect(added: Added, scored: Scored, terms: Floats) -> Added:
    """Add the task's usual effect, if it has one. Its interval allows for groups and overlap."""
    scores = np.concatenate([_standardised(split.decision[:, 0]) for split in scored.splits])
    effect = scored.target.effect(scores, terms[scored.sample], scored.repeat)
    if effect is None:
        return added
    by_unit = np.bincount(scored.units, effect.influence)
    reach = Z * np.sqrt(scored.inflation * by_unit @ by_unit)
    ratios = np.exp(effect.logarithm + np.array([0, -reach, reach]))
    return replace(added, effect=Estimate(*ratios.tolist()), effect_title=effect.title)


def _standardised(scores: Floats) -> Floats:
    return (scores - scores.mean()) / scores.std() if np.ptp(scores) else 0 * scores


def centred(columns: Floats, level: Codes) -> Floats:
    members = csr_array((np.ones(len(level)), (level, np.arange(len(level)))))
    return columns - (members @ columns / np.bincount(level)[:, None].clip(1))[level]
