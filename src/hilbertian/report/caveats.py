"""Reasons to doubt a data set's results, each with what to do about it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from hilbertian.errors import listing
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults, Evaluation
from hilbertian.report import findings, wording
from hilbertian.report.spreadsheet import is_formula
from hilbertian.report.wording import counted, method_name, series


@dataclass(frozen=True)
class Caveat:
    text: str
    concerns_model: bool  # the saved model, and not only a method that lost


def caveats(results: DatasetResults, comparison: Comparison) -> list[Caveat]:
    """Those that concern the saved model come first."""
    found = [
        *(Caveat(text, True) for text in _doubts_of_the_estimate(results, comparison)),
        *(Caveat(text, True) for text in results.dataset.warnings),
        *(Caveat(text, True) for text in _changed_names(results)),
        *_grid_edges(results, comparison),
        *_solver_trouble(results),
    ]
    return sorted(found, key=lambda caveat: not caveat.concerns_model)


def falling_edges(run: Evaluation) -> list[tuple[str, str]]:
    """The edges of the grid where the chosen point lies with the CV loss still falling.

    Each is a key of the config's `grid`, and `smallest` or `largest`.
    """
    edges = []
    for axis, key in enumerate(("C", "lambda_factor")):
        # The other parameter is free, so a ridge that only runs along the edge does not count.
        profile = run.surface.min(axis=1 - axis)
        if len(profile) == 1:
            continue
        for end, at, inside in (("smallest", 0, 1), ("largest", len(profile) - 1, -2)):
            if run.chosen[axis] == at and profile[at] < profile[inside] - 1e-12:
                edges.append((key, end))
    return edges


def _doubts_of_the_estimate(results: DatasetResults, comparison: Comparison) -> Iterator[str]:
    twins = findings.near_twins(results, results.table())
    if twins and twins.lower_the_loss:
        among, rest = (wording.number(loss, twins.measure) for loss in twins.losses)
        yield (
            f"{twins.count / twins.tested:.0%} of the test samples have a near twin in the "
            f"training set. The {wording.title(twins.measure)} is {among} on them and {rest} on "
            "the rest. The figures hold for new samples only if as many have such twins. "
            "If they are related, name that as `group`."
        )
    if results.approximate:
        yield "These results are approximate, since they come from `solver: features`."


def _changed_names(results: DatasetResults) -> Iterator[str]:
    for kind, names in (("class", results.dataset.labels), ("sample", results.dataset.ids)):
        if changed := sorted(filter(is_formula, set(names))):
            yield (
                f"The CSV files put an apostrophe before the {kind} name{'s' * (len(changed) > 1)} "
                f"{listing(changed)}, since a spreadsheet would run such text as a formula. Strip "
                "it before a join with your own tables, or use names that start with a letter."
            )


def _solver_trouble(results: DatasetResults) -> Iterator[Caveat]:
    used = findings.members(results)
    stalled = {m: sum(run.unconverged for run in runs) for m, runs in results.evaluations.items()}
    if any(stalled.values()):
        yield Caveat(
            f"{counted(sum(stalled.values()), 'fit')} stopped at the solver’s iteration limit, for "
            f"{series([method_name(m) for m in stalled if stalled[m]])}. Large values in grid.C "
            "are the usual cause.",
            any(stalled[method] for method in used),
        )
    for (similarity, metric), (passed, eigenvalue) in results.schoenberg.items():
        if not passed:
            yield Caveat(
                f"{wording.distance_name(similarity, metric)} fails Schoenberg’s test here (its "
                f"least eigenvalue is {eigenvalue:.2g} times its largest), so it is not "
                "Hilbertian. Its errors are real, but its fits may not be optimal.",
                any((similarity, metric) == (m.similarity, m.metric) for m in used),
            )


def _grid_edges(results: DatasetResults, comparison: Comparison) -> Iterator[Caveat]:
    if results.ensemble:
        return  # its members are calibrated and weighed, so their exact C matters little
    # The winner's grid matters in any repeat; another method's, where it is more than a fluke.
    best, at_edge = comparison.winner, defaultdict(list)
    for method in results.methods:
        runs = results.evaluations[method]
        edges = [edge for run in runs for edge in falling_edges(run)]
        for edge in dict.fromkeys(edges):
            if method == best or 2 * edges.count(edge) >= len(runs):
                at_edge[edge].append(method)
    for (key, end), methods in sorted(at_edge.items()):
        names = [f"{method_name(best)} (the winner)"] if best in methods else []
        others = [method_name(method) for method in methods if method != best]
        names += others if len(others) <= 3 else [*others[:2], f"{len(others) - 2} more"]
        yield Caveat(
            f"The CV error is still falling at the edge of the grid, the {end} {key}, for "
            f"{series(names)}. Add {'larger' if end == 'largest' else 'smaller'} values to "
            f"grid.{key}.",
            best in methods,
        )
