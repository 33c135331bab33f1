"""The table of results. Under the paper's protocol it has the shape of the paper's Table 1, with
metrics across. Otherwise it lists the saved model, the baselines and the methods."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from hilbertian.evaluation.comparison import Compared, Comparison
from hilbertian.evaluation.keys import SELECTED, Key
from hilbertian.evaluation.results import DatasetResults, Method
from hilbertian.report import listings, verdict, wording
from hilbertian.report.published import COREL_CAVEAT, published_error


@dataclass(frozen=True)
class Cell:
    error: str
    penalty: float
    lambda_factor: float | None
    is_winner: bool
    differs: bool  # from the winner, by the adjusted test
    published: float | None


@dataclass(frozen=True)
class Row:
    dataset: str
    similarity: str  # with the representation and the bin weights, if they are not the paper's
    transform: str
    cells: dict[str, Cell]  # by metric


@dataclass(frozen=True)
class Entry:
    """A line of the list."""

    dataset: str
    method: str
    measure: str
    value: str
    interval: str
    p_value: str
    weight: str

    @property
    def is_selected(self) -> bool:
        return not self.p_value


@dataclass(frozen=True)
class Table:
    metrics: list[str]
    rows: list[Row]
    point_key: str  # says which C and factor of λ a cell shows
    notes: list[str]  # which data sets' errors are means, of another loss, or approximate
    summaries: list[str]  # the saved model and the baselines, for each data set in `rows`
    published_notes: list[str]  # to be shown wherever the paper's figures are
    entries: list[Entry]
    entry_notes: list[str]

    @property
    def has_published(self) -> bool:
        return any(cell.published for row in self.rows for cell in row.cells.values())

    def blocks(self, columns: int) -> Iterator[tuple[list[str], list[Row]]]:
        """The grid in pieces of at most so many metrics, each with the rows that it fills."""
        for left in range(0, len(self.metrics), columns):
            metrics = self.metrics[left : left + columns]
            yield metrics, [row for row in self.rows if not row.cells.keys().isdisjoint(metrics)]


def table_one(compared: Compared) -> Table:
    gridded = [pair for pair in compared if pair[1].reference != SELECTED]
    listed = [pair for pair in compared if pair[1].reference == SELECTED]
    rows = [row for pair in gridded for row in _rows(*pair)]
    point_key = "that cross-validation chose"
    if any(len(results.folds) > 1 for results, _ in gridded):
        point_key += " (over splits, the commonest choice, or the first split’s if all differ)"
    return Table(
        metrics=list(dict.fromkeys(metric for row in rows for metric in row.cells)),
        rows=rows,
        point_key=point_key,
        notes=_notes(gridded, "Means over", shows_losses=True),
        summaries=[_summary(*pair) for pair in gridded],
        published_notes=[COREL_CAVEAT] if any(r.format == "corel1000" for r, _ in gridded) else [],
        entries=[entry for pair in listed for entry in _entries(*pair)],
        entry_notes=_notes(listed, "Tested on", shows_losses=False),
    )


def _rows(results: DatasetResults, comparison: Comparison) -> list[Row]:
    cells: dict[str, dict[str, dict[str, Cell]]] = defaultdict(lambda: defaultdict(dict))
    for method in results.evaluations:
        if isinstance(method, Method):
            similarity = ", ".join([method.similarity, *wording.variant(method)])
            cells[similarity][method.transform][method.metric] = _cell(results, comparison, method)
    return [
        Row(results.name, similarity, transform, by_metric)
        for similarity, by_transform in cells.items()
        for transform, by_metric in by_transform.items()
    ]


def _cell(results: DatasetResults, comparison: Comparison, method: Method) -> Cell:
    runs, result = results.evaluations[method], comparison.methods[method]
    row, column = Counter(run.chosen for run in runs).most_common(1)[0][0]
    is_gaussian = method.transform == "gaussian"
    return Cell(
        error=wording.number(result.test.value, results.scoring),
        penalty=float(runs[0].penalties[row]),
        lambda_factor=float(runs[0].lambda_factors[column]) if is_gaussian else None,
        is_winner=method == comparison.winner,
        differs=result.difference.is_significant,
        published=published_error(results, method),
    )


def _summary(results: DatasetResults, comparison: Comparison) -> str:
    scoring, selected = results.scoring, comparison.selected
    text = (
        f"The saved model on {results.name}: {wording.number(selected.value, scoring)} "
        f"(95% interval {wording.interval(selected, scoring)})."
    )
    baselines = [
        f"{method.name} {wording.number(comparison.methods[method].test.value, scoring)}"
        for method in comparison.baselines
    ]
    return f"{text} Baselines: {', '.join(baselines)}." if baselines else text


def _entries(results: DatasetResults, comparison: Comparison) -> Iterator[Entry]:
    keys: list[Key] = [SELECTED, *comparison.baselines, *dict(listings.ranked(comparison))]
    for method in keys:
        result, estimate = comparison.methods.get(method), comparison.headlines[method]
        weight = ""
        if results.ensemble and isinstance(method, Method):
            weight = f"{results.member_weights.get(method, 0):.2f}"
        yield Entry(
            dataset=results.name,
            method=wording.method_name(method),
            measure=wording.title(comparison.measure),
            value=wording.number(estimate.value),
            interval=wording.interval(estimate),
            p_value=wording.p_value(result.difference.p_adjusted) if result else "",
            weight=weight,
        )


def _notes(compared: Compared, opening: str, shows_losses: bool) -> list[str]:
    subjects = defaultdict(list)
    for results, comparison in compared:
        if caveat := verdict.caveat(comparison.signal):
            subjects[caveat.removesuffix(".")].append(results.name)
        if len(results.folds) > 1:
            subjects[f"{opening} {wording.splits(results)}"].append(results.name)
        if shows_losses and results.scoring != "error":
            subjects[f"The loss is {wording.loss_title(results.scoring)}"].append(results.name)
        if results.approximate:
            subjects["Approximate (solver: features)"].append(results.name)
    return [
        f"{note}." if len(names) == len(compared) else f"{note}: {wording.series(names)}."
        for note, names in subjects.items()
    ]
