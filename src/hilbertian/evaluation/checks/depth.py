"""Whether the samples' totals give the label away, and what was done about it."""

from collections.abc import Iterator

import numpy as np

from hilbertian.evaluation.checks.finding import Finding
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.keys import DEPTH_ALONE
from hilbertian.evaluation.results import DatasetResults


def check_depth(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report how well depth alone predicts, and whether the samples were thinned."""
    dataset, depth_alone = results.dataset, comparison.estimates.get(DEPTH_ALONE)
    measure = results.task.measures.skill
    if depth_alone and measure in depth_alone:
        score = {"measure": measure, "value": depth_alone[measure].value}
        yield Finding("depth_score", "note", score | {"kind": dataset.plan.declared_kind.name})

    if thinned := [depths for depths in results.depths if depths]:
        facts = {
            "depth": int(np.median([min(depths.values()) for depths in thinned])),
            "views": sorted({view.partition("/")[0] for depths in thinned for view in depths}),
            "thinned_splits": len(thinned),
            "splits": len(results.depths),
        }
        yield Finding("thinned", "note", facts)
    elif depth_alone is None:
        return
    elif results.keeps_depth:
        yield Finding("depth_kept", "note")
    elif dataset.traits.length_is_content:
        yield Finding("depth_apart_from_content", "note")
    else:
        yield Finding("depth_apart_from_label", "note")
