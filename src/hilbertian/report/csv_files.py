"""The columns and rows of each CSV file."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass
from itertools import product

import numpy as np

from hilbertian.evaluation.comparison import Compared, Comparison
from hilbertian.evaluation.keys import SELECTED, BaselineKey, Key, NamedKey
from hilbertian.evaluation.markers.table import Markers
from hilbertian.evaluation.results import TEST, DatasetResults, Method, Signal
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import Estimate
from hilbertian.readers.samples import Samples
from hilbertian.report.listings import gate_ends

Rows = Iterator[tuple[object, ...]]

ESTIMATES = "method,measure,value,ci_low,ci_high"
SIGNAL = "answer,p_value,p_unadjusted,adjusted_for,confounded_by"
SCORES = "repeat,sample,label,class,score,probability"


@dataclass(frozen=True)
class CsvFile:
    name: str
    contents: str
    columns: str  # after `dataset`
    rows: Callable[[DatasetResults, Comparison], Rows]
    applies_to: Callable[[DatasetResults], object] = lambda results: True


@dataclass(frozen=True)
class Sheet:
    """The content of one CSV file. Its rows can be read once."""

    name: str
    columns: list[str]
    rows: Rows


def csv_files(compared: Compared) -> list[CsvFile]:
    """Return the files that a run of these data sets writes."""
    return [file for file in _FILES if any(file.applies_to(results) for results, _ in compared)]


def sheets(compared: Compared) -> list[Sheet]:
    """Return each CSV file's name, columns and rows. A row is made only when it is read."""
    return [
        Sheet(file.name, ["dataset", *file.columns.split(",")], _rows(file, compared))
        for file in csv_files(compared)
    ]


def _rows(file: CsvFile, compared: Compared) -> Rows:
    for results, comparison in compared:
        if file.applies_to(results):
            yield from ((results.name, *row) for row in file.rows(results, comparison))


def _method(key: Key) -> tuple[str, ...]:
    """Return the columns similarity, metric and transform. Any name goes under `metric`."""
    if isinstance(key, Method):
        return key.similarity, key.metric, key.transform
    return "plain", key.name, "none"


def _variant(key: Key) -> tuple[str, ...]:
    return (key.representation, key.bin_weights) if isinstance(key, Method) else ("none", "none")


def _view(key: Key) -> str:
    return key.view if isinstance(key, Method) else "none"


def _tested(table: Scored, labels: Sequence[str]) -> list[tuple[int, str, str]]:
    """The repeat, id and label of each row."""
    rows = zip(table.repeat.tolist(), table.sample.tolist(), strict=True)
    return [(repeat, table.ids[sample], labels[sample]) for repeat, sample in rows]


def estimate_rows(estimates: Mapping[NamedKey, Mapping[str, Estimate]]) -> Rows:
    for key, by_measure in estimates.items():
        for measure, estimate in by_measure.items():
            yield key.name, measure, *astuple(estimate)


def _comparisons(results: DatasetResults, comparison: Comparison) -> Rows:
    for method, result in comparison.methods.items():
        against_selected = comparison.baselines[method] if isinstance(method, BaselineKey) else None
        yield (
            *_method(method),
            method == comparison.winner,
            *astuple(result.test),
            *astuple(result.difference),
            *_variant(method),
            against_selected and against_selected.p_adjusted,
            _view(method),
        )
    selected, reference = comparison.selected, comparison.methods.get(comparison.reference)
    difference = selected.value - reference.test.value if reference else 0.0
    yield (
        *_method(SELECTED),
        False,
        *astuple(selected),
        *(difference, None, None),
        *_variant(SELECTED),
        None,
        _view(SELECTED),
    )


def _summary(results: DatasetResults, comparison: Comparison) -> Rows:
    for method, runs in results.evaluations.items():
        similarity, metric, _ = _method(method)
        schoenberg = results.schoenberg.get((similarity, metric), (None, None))
        for repeat, run in enumerate(runs):
            test_error, *other_measures = comparison.methods[method].splits[repeat]
            yield (
                *_method(method),
                repeat,
                run.penalties[run.chosen[0]],
                run.lambda_factors[run.chosen[1]],
                run.gamma,
                run.scale,
                results.scoring,
                run.cv_error,
                test_error,
                results.folds.shape[1] - len(run.decision),
                len(run.decision),
                *other_measures,
                results.approximate and isinstance(method, Method),
                run.unconverged,
                *schoenberg,
                *_variant(method),
                run.cv_loss,
                _view(method),
            )


def _grid_points(results: DatasetResults, comparison: Comparison) -> Rows:
    for method, runs in results.evaluations.items():
        name, variant = _method(method), _variant(method)
        for repeat, run in enumerate(runs):
            points = product(run.penalties.tolist(), run.lambda_factors.tolist())
            errors, losses = run.cv_errors.ravel().tolist(), run.surface.ravel().tolist()
            for point, error, loss in zip(points, errors, losses, strict=True):
                yield *name, repeat, *point, error, *variant, loss, _view(method)


def _splits(results: DatasetResults, comparison: Comparison) -> Rows:
    dataset = results.dataset
    for repeat, folds in enumerate(results.folds.tolist()):
        for sample, label, fold in zip(dataset.ids, dataset.labels, folds, strict=True):
            yield repeat, sample, label, "test" if fold == TEST else fold


def _predictions(results: DatasetResults, comparison: Comparison) -> Rows:
    tested = _tested(results.table(), results.dataset.labels)
    # An ensemble's answers are none of its members'.
    for method in [*results.evaluations, SELECTED] if results.ensemble else results.evaluations:
        name, variant, table = _method(method), _variant(method), results.table(method)
        for row, predicted in zip(tested, table.named(table.predicted), strict=True):
            yield *name, *row, predicted, *variant, _view(method)


def signal_rows(signal: Signal | None) -> Rows:
    if signal:
        columns = "; ".join(signal.adjusted_for), "; ".join(signal.confounded_by)
        yield signal.answer, signal.p_value, signal.p_unadjusted, *columns


def score_rows(table: Scored, labels: Sequence[str]) -> Rows:
    chances = table.decision * np.nan if table.probabilities is None else table.probabilities
    rows, outputs = _tested(table, labels), table.classes or [""]
    for row, *columns in zip(rows, table.decision.tolist(), chances.tolist(), strict=True):
        yield from ((*row, *cells) for cells in zip(outputs, *columns, strict=True))


def _cohorts(results: DatasetResults, comparison: Comparison) -> Rows:
    for cohort in comparison.cohorts:
        for measure, estimate in cohort.estimates.items():
            yield cohort.name, cohort.samples, measure, *astuple(estimate)


def _importance(results: DatasetResults, comparison: Comparison) -> Rows:
    if results.importance is not None:
        yield from results.importance.rows(results.outputs, results.bins)


def _marker_names(results: DatasetResults, markers: Markers) -> Rows:
    outputs = results.outputs
    return zip(markers.views, markers.bins, (outputs[c] for c in markers.outputs), strict=True)


def _markers(results: DatasetResults, comparison: Comparison) -> Rows:
    if markers := results.markers:
        tests = markers.effects, markers.p_values, markers.q_values
        figures = np.column_stack([*tests, markers.prevalences, markers.medians])
        for names, row in zip(_marker_names(results, markers), figures, strict=True):
            yield *names, *row.tolist()


def _markers_in_cohorts(results: DatasetResults, comparison: Comparison) -> Rows:
    if markers := results.markers:
        for names, row in zip(
            _marker_names(results, markers), markers.cohort_effects, strict=False
        ):
            for cohort, effect in zip(markers.cohorts, row.tolist(), strict=True):
                yield *names, cohort, *effect


def _populations(results: DatasetResults, comparison: Comparison) -> Rows:
    views, classes = results.dataset.given_views(), results.task.stratum_names()
    for view, found in results.markers.populations.items() if results.markers else ():
        for each, (place, channel) in product(found, enumerate(views[view].bins)):
            ends = gate_ends(each.ranges[place], views[view].plan)
            gate = place in each.gate, each.purity
            for label, share in zip(classes, each.shares.tolist(), strict=True):
                yield each.name, channel, *ends, label, share, *gate, view


def _association(results: DatasetResults, comparison: Comparison) -> Rows:
    for test in results.associations:
        yield test.similarity, test.metric, test.representation, test.r2, test.p_value, test.view


def _panel(results: DatasetResults, comparison: Comparison) -> Rows:
    for size, estimates in comparison.panels.items():
        yield from ((size, measure, *astuple(estimate)) for measure, estimate in estimates.items())


def _panel_bins(results: DatasetResults, comparison: Comparison) -> Rows:
    yield from enumerate(results.models[".panel"].bins, 1)


def _confounders(results: DatasetResults, comparison: Comparison) -> Rows:
    for each in comparison.confounders:
        finding = "blocks" if each.blocks else "passed"
        within = results.task.measures.within_levels, each.within, each.p_within
        yield (
            each.column,
            each.association,
            each.p_value,
            *within,
            finding,
            "; ".join(each.fixes_label_in),
        )


def _ensemble(results: DatasetResults, comparison: Comparison) -> Rows:
    for repeat, selected in enumerate(results.selected):
        for method, weight in selected.weights.items():
            yield *_method(method), repeat, weight, *_variant(method), method.view


def skipped_rows(dataset: Samples) -> Rows:
    for skipped in dataset.skipped:
        yield skipped.sample, skipped.reason


_METHOD, _VARIANT = "similarity,metric,transform", "representation,bin_weights"
_FILES = (
    CsvFile(
        "signal.csv",
        "the test of whether there is signal",
        SIGNAL,
        lambda results, comparison: signal_rows(comparison.signal),
    ),
    CsvFile(
        "estimates.csv",
        "each measure of the saved model and the baselines, with its interval",
        ESTIMATES,
        lambda results, comparison: estimate_rows(comparison.estimates),
    ),
    CsvFile(
        "comparisons.csv",
        "the paired tests",
        f"{_METHOD},winner,test_error,ci_low,ci_high,difference,p_value,p_adjusted,{_VARIANT},"
        "p_selected,view",
        _comparisons,
    ),
    CsvFile(
        "scores.csv",
        "the held-out scores behind the curves",
        SCORES,
        lambda results, each: score_rows(results.table(), results.dataset.labels),
    ),
    CsvFile(
        "confounders.csv",
        "the columns of the metadata that go with the label",
        "column,association,p_value,measure,within,p_within,finding,gives_label_in",
        _confounders,
    ),
    CsvFile(
        "panel.csv",
        "each measure for panels of several sizes",
        "size,measure,value,ci_low,ci_high",
        _panel,
        lambda results: results.panels,
    ),
    CsvFile(
        "panel-bins.csv",
        "the saved panel’s bins",
        "rank,bin",
        _panel_bins,
        lambda results: results.panels,
    ),
    CsvFile(
        "cohorts.csv",
        "each measure in each held-out cohort",
        "cohort,n,measure,value,ci_low,ci_high",
        _cohorts,
        lambda results: results.dataset.cohorts,
    ),
    CsvFile(
        "markers.csv",
        "each bin’s effect, with its interval and q-value",
        "view,bin,class,effect,ci_low,ci_high,p_value,q_value,prevalence,prevalence_other,median,"
        "median_other",
        _markers,
    ),
    CsvFile(
        "markers-cohorts.csv",
        "each bin’s effect in each cohort",
        "view,bin,class,cohort,effect,ci_low,ci_high",
        _markers_in_cohorts,
        lambda results: results.markers and results.markers.cohorts,
    ),
    CsvFile(
        "populations.csv",
        "each population’s range in each channel, and its share in each class",
        "population,channel,low,high,class,share,in_gate,purity,view",
        _populations,
        lambda results: results.markers and results.markers.populations,
    ),
    CsvFile(
        "importance.csv",
        "the bins that matter",
        "class,bin,rank,importance,direction,stability",
        _importance,
        lambda results: results.lists_importance,
    ),
    CsvFile(
        "association.csv",
        "PERMANOVA for each distance, and the omnibus test",
        "similarity,metric,representation,r2,p_value,view",
        _association,
        lambda results: results.associations,
    ),
    CsvFile(
        "ensemble.csv",
        "each member’s weight in each split",
        f"{_METHOD},repeat,weight,{_VARIANT},view",
        _ensemble,
        lambda results: results.ensemble,
    ),
    CsvFile(
        "summary.csv",
        "each method in each split",
        f"{_METHOD},repeat,C,lambda_factor,lambda,scale,scoring,cv_error,test_error,n_train,n_test,"
        "balanced_error,macro_f1,roc_auc,approximate,unconverged,is_hilbertian,min_eigenvalue,"
        f"{_VARIANT},cv_loss,view",
        _summary,
    ),
    CsvFile(
        "predictions.csv",
        "each method’s answer for each test sample",
        f"{_METHOD},repeat,sample,label,predicted,{_VARIANT},view",
        _predictions,
    ),
    CsvFile(
        "cv.csv",
        "each point of each grid",
        f"{_METHOD},repeat,C,lambda_factor,cv_error,{_VARIANT},cv_loss,view",
        _grid_points,
    ),
    CsvFile("splits.csv", "each sample’s fold", "repeat,sample,label,fold", _splits),
    CsvFile(
        "roles.csv",
        "what each column of the metadata was taken for, and why",
        "column,role,reason",
        lambda results, _: map(astuple, results.dataset.declared_roles(results.not_confounders)),
    ),
    CsvFile(
        "skipped.csv",
        "the samples that were left out",
        "sample,reason",
        lambda results, comparison: skipped_rows(results.dataset),
    ),
)
