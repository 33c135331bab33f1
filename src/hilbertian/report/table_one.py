"""The results in the shape of the paper's Table 1: metrics across, data sets down."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from hilbertian.evaluation.comparison import Comparison
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.report import wording
from hilbertian.report.published import COREL_CAVEAT, published_error


@dataclass(frozen=True)
class Cell:
    error: float
    penalty: float
    lambda_factor: float | None
    is_winner: bool
    differs: bool  # from the winner, by the adjusted test
    published: float | None


@dataclass(frozen=True)
class Row:
    dataset: str
    similarity: str
    transform: str
    cells: dict[str, Cell]  # by metric


@dataclass(frozen=True)
class Table:
    metrics: list[str]
    rows: list[Row]
    notes: list[str]  # which data sets' errors are means, balanced or approximate; baselines
    published_notes: list[str]  # to be shown wherever the paper's figures are

    @property
    def has_published(self) -> bool:
        return any(cell.published for row in self.rows for cell in row.cells.values())


def table_one(datasets: Sequence[DatasetResults], comparisons: Sequence[Comparison]) -> Table:
    rows = []
    for results, comparison in zip(datasets, comparisons, strict=True):
        cells: dict[str, dict[str, dict[str, Cell]]] = defaultdict(lambda: defaultdict(dict))
        for method in results.evaluations:
            if not method.is_baseline:
                cell = _cell(results, comparison, method)
                cells[method.similarity][method.transform][method.metric] = cell
        rows += [
            Row(results.name, similarity, transform, by_metric)
            for similarity, by_transform in cells.items()
            for transform, by_metric in by_transform.items()
        ]
    return Table(
        metrics=list(dict.fromkeys(metric for row in rows for metric in row.cells)),
        rows=rows,
        notes=_notes(datasets, comparisons),
        published_notes=[COREL_CAVEAT] if any(o.format == "corel1000" for o in datasets) else [],
    )


def _cell(results: DatasetResults, comparison: Comparison, method: Method) -> Cell:
    runs, standing = results.evaluations[method], comparison.standings[method]
    row, column = Counter(run.chosen for run in runs).most_common(1)[0][0]
    is_gaussian = method.transform == "gaussian"
    return Cell(
        error=standing.test.error,
        penalty=float(runs[0].penalties[row]),
        lambda_factor=float(runs[0].lambda_factors[column]) if is_gaussian else None,
        is_winner=method == comparison.winner,
        differs=standing.differs,
        published=published_error(results, method),
    )


def _notes(datasets: Sequence[DatasetResults], comparisons: Sequence[Comparison]) -> list[str]:
    subjects, baselines = defaultdict(list), []
    for results, comparison in zip(datasets, comparisons, strict=True):
        if len(results.folds) > 1:
            subjects[f"Means over {wording.splits(results)}"].append(results.name)
        if results.scoring == "balanced_error":
            subjects["Balanced errors"].append(results.name)
        if results.approximate:
            subjects["Approximate (solver: features)"].append(results.name)
        errors = [
            f"{method.metric} {standing.test.error:.3f}"
            for method, standing in comparison.standings.items()
            if method.is_baseline
        ]
        if errors:
            baselines.append(f"Baselines on {results.name}: {', '.join(errors)}.")
    return [
        f"{note}." if len(names) == len(datasets) else f"{note}: {wording.series(names)}."
        for note, names in subjects.items()
    ] + baselines
