"""What a data set's results come to, in plain sentences."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hilbertian.evaluation.comparison import Comparison, falling_edges
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.report import findings, wording
from hilbertian.report.wording import counted, method_name, series


@dataclass(frozen=True)
class Caveat:
    """A reason to doubt some of the results, and what to do about it."""

    text: str
    concerns_winner: bool


def headline(results: DatasetResults, comparison: Comparison) -> str:
    return (
        f"The winner by cross-validation is {method_name(comparison.winner)}. "
        f"The {wording.error_name(results)} to quote is {comparison.selected.error:.3f} "
        f"(95% interval {wording.interval(comparison.selected)}; {wording.splits(results)})."
    )


def rivals(comparison: Comparison) -> str:
    """Which methods cannot be told apart from the winner, and which can."""
    others = {m: s for m, s in comparison.standings.items() if m != comparison.winner}
    tied = [m for m, s in others.items() if not s.differs]
    worse = [m for m, s in others.items() if s.differs and s.difference > 0]
    better = [m for m, s in others.items() if s.differs and s.difference < 0]
    if not others:
        return "No other method was tried."
    if len(worse) == len(others):
        return "Every other method is significantly worse."
    if len(tied) == len(others) > 1:
        return f"None of the other {len(others)} methods can be told apart from it."
    sentences = []
    if better:
        sentences.append(f"Significantly better on the test samples: {_names(better)}.")
    if worse:
        sentences.append(f"Significantly worse: {_names(worse)}.")
    if len(tied) > max(6, len(worse)):
        sentences.append(f"The other {len(tied)} methods cannot be told apart from it.")
    elif tied:
        sentences.append(f"It cannot be told apart from {_names(tied)}.")
    return " ".join(sentences)


def caveats(results: DatasetResults, comparison: Comparison) -> list[Caveat]:
    """Those that concern the winner come first."""
    best = comparison.winner
    found = [
        *(Caveat(text, True) for text in _doubts_of_the_error(results, comparison)),
        *_grid_edges(results, best),
        *_solver_trouble(results, best),
    ]
    return sorted(found, key=lambda caveat: not caveat.concerns_winner)


def notes(results: DatasetResults) -> list[str]:
    """What the reader found, what it left out, and how many samples are duplicates."""
    found = list(results.dataset.notes)
    if results.dataset.skipped:
        skipped = counted(len(results.dataset.skipped), "sample")
        found.append(f"Skipped {skipped}; skipped.csv gives the reasons.")
    if results.duplicates:
        duplicates = counted(results.duplicates, "duplicate")
        found.append(f"Found {duplicates} (the same histogram as an earlier sample).")
    return found


def _doubts_of_the_error(results: DatasetResults, comparison: Comparison) -> Iterator[str]:
    guessing = comparison.standings.get(findings.MAJORITY)
    # This is one question, asked in advance, so it needs no adjustment for the other methods.
    if guessing and comparison.selected.high >= guessing.test.error:
        yield (
            "The winner may be no better than always guessing the commonest class: "
            "there may be no signal, or too few samples or splits to show it."
        )
    twins = findings.near_twins(results, comparison.winner)
    if twins and twins.flatter:
        yield (
            f"{twins.count / twins.tested:.0%} of the test samples have a near twin in the "
            f"training part. The winner’s {wording.error_name(results)} is {twins.error_with:.3f} "
            f"on them and {twins.error_without:.3f} on the rest. If they are related, keep them "
            "together with `group`."
        )
    if results.approximate:
        yield "These results are approximate, since they come from `solver: features`."


def _solver_trouble(results: DatasetResults, best: Method) -> Iterator[Caveat]:
    stalled = {m: sum(run.unconverged for run in runs) for m, runs in results.evaluations.items()}
    if any(stalled.values()):
        yield Caveat(
            f"{counted(sum(stalled.values()), 'fit')} stopped at the solver’s iteration limit, for "
            f"{_names([m for m in stalled if stalled[m]])}. Large values in grid.C are the usual "
            "cause.",
            stalled[best] > 0,
        )
    for (similarity, metric), (passed, eigenvalue) in results.schoenberg.items():
        if not passed:
            yield Caveat(
                f"{wording.distance_name(similarity, metric)} fails Schoenberg’s test here (its "
                f"least eigenvalue is {eigenvalue:.2g} times its largest), so it is not "
                "Hilbertian. Its errors are real, but its SVMs may be local optima.",
                (similarity, metric) == (best.similarity, best.metric),
            )


def _grid_edges(results: DatasetResults, best: Method) -> Iterator[Caveat]:
    # The winner's grid matters in any repeat; another method's, where it is more than a fluke.
    at_edge = defaultdict(list)
    for method, runs in results.evaluations.items():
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


def _names(methods: Sequence[Method]) -> str:
    return series([method_name(method) for method in methods])
