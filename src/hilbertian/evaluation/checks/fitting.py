"""Whether the methods were fitted as well as they could be."""

from collections import defaultdict
from collections.abc import Iterator

from hilbertian.evaluation.checks.finding import Finding, Severity
from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults, Evaluation


def check_approximation(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Warn that the kernels were approximated."""
    if results.approximate:
        yield Finding("approximate", "warning")


def check_grid_edges(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report the edges of the grid beyond which a method might do better."""
    if results.ensemble:
        return  # its members are calibrated and weighed, so their exact C matters little
    # The winner's grid matters in any repeat; another method's, where it is more than a fluke.
    winner, at_edge = comparison.winner, defaultdict(list)
    for method in results.methods:
        runs = results.evaluations[method]
        edges = [edge for run in runs for edge in falling_edges(run)]
        for edge in dict.fromkeys(edges):
            if method == winner or 2 * edges.count(edge) >= len(runs):
                at_edge[edge].append(method)
    for (parameter, end), methods in sorted(at_edge.items()):
        facts = {
            "parameter": parameter,
            "end": end,
            "winner": winner if winner in methods else None,
            "others": [method for method in methods if method != winner],
        }
        yield Finding("grid_edge", _severity(winner in methods), facts)


def check_convergence(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report the fits that stopped at the solver's iteration limit."""
    fits = {key: sum(run.unconverged for run in runs) for key, runs in results.evaluations.items()}
    if stalled := [key for key in fits if fits[key]]:
        is_saved = any(method in stalled for method in results.member_weights)
        facts = {"fits": sum(fits.values()), "methods": stalled}
        yield Finding("unconverged", _severity(is_saved), facts)


def check_schoenberg(results: DatasetResults, comparison: Comparison) -> Iterator[Finding]:
    """Report the distances that failed Schoenberg's test on these samples."""
    saved = {(method.similarity, method.metric) for method in results.member_weights}
    for (similarity, metric), (passed, eigenvalue) in results.schoenberg.items():
        if not passed:
            facts = {"similarity": similarity, "metric": metric, "eigenvalue": eigenvalue}
            yield Finding("not_hilbertian", _severity((similarity, metric) in saved), facts)


def falling_edges(run: Evaluation) -> list[tuple[str, str]]:
    """Return the grid's edges where the chosen point lies with the CV loss still falling.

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


def _severity(concerns_saved_model: bool) -> Severity:
    return "warning" if concerns_saved_model else "minor"
