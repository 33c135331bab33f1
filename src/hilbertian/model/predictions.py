"""A trained model, which takes raw input of the kind that it was trained on."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.engines.layout import row_sums, with_values
from hilbertian.errors import InputError, listing
from hilbertian.learning.tasks import TASKS
from hilbertian.learning.training import MAIN
from hilbertian.model.inputs import read_input
from hilbertian.model.intervals import bounds
from hilbertian.model.trained import Trained, View
from hilbertian.model.unlike import KNOWN_BINS, Judgement, describe_unlike, judge, judge_for_panel
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS
from hilbertian.readers.samples import LOW_KNOWN_MASS, Samples, Skipped

if TYPE_CHECKING:
    from pandas import DataFrame

_BATCH = 1000


@dataclass(frozen=True)
class Predictions:
    """The answers for one batch of samples."""

    samples: list[str]
    predicted: NDArray  # classes, or values; "" or NaN where the model has nothing to go on
    known_mass: NDArray[np.float64]  # the share of each sample in bins that training had filled
    probabilities: NDArray[np.float64]  # samples × classes
    decisions: NDArray[np.float64]  # samples × classes; the largest wins
    skipped: tuple[Skipped, ...]  # input that gave no histogram
    novelty: NDArray[np.float64]  # above 1: farther from the training data than 95% of them are
    # Whether the model's measured error does not hold; masked where nothing could be checked
    unlike: np.ma.MaskedArray
    unlike_in: list[str]  # the summaries that lie outside training's range, such as "depth; score"
    # The 90% interval of a predicted number. It is NaN for other tasks, and for older models.
    lower: NDArray[np.float64]
    upper: NDArray[np.float64]

    @property
    def is_answered(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.decisions[:, 0])


class Model:
    """What `load_model` returns.

    `X` is a path (a file, a folder or an archive of raw input), a DataFrame, which is read as
    the same table in a file is, or a matrix of counts with one column for each of `bins`. A model
    trained on documents also takes a list of strings, each a document, and one trained on points
    a list of 2-D arrays. `views` has the same for each further view, by name. `metadata` is a table
    with the covariates: a path, or a DataFrame with the ids as its index.

    Attributes: `classes_`, `bins`, and `settings` (the method, with its C, gamma and scale).
    """

    def __init__(self, trained: Trained) -> None:
        self.classes_ = np.array(trained.classes, str)
        self.bins = trained.bins
        self.settings = trained.settings
        self._trained = trained
        self._task = TASKS[trained.task].of_model(trained.classes)

    def __repr__(self) -> str:
        settings = ", ".join(
            f"{name}={value!r}"
            for name, value in self.settings.items()
            if name != "members" and value is not None
        )
        return f"<Model of {len(self.classes_)} classes and {len(self.bins)} bins: {settings}>"

    def predict(self, X: Any, *, views: Any = None, metadata: Any = None) -> NDArray:
        return np.concatenate([batch.predicted for batch in self._whole(X, views, metadata)])

    def predict_proba(self, X: Any, *, views: Any = None, metadata: Any = None) -> NDArray:
        """Samples × classes, in the order of `classes_`."""
        if not self._task.has_classes:
            raise InputError(
                f"This is a {self._task.name} model, which has no probabilities. Use predict."
            )
        return np.concatenate([batch.probabilities for batch in self._whole(X, views, metadata)])

    def predict_interval(self, X: Any, *, views: Any = None, metadata: Any = None) -> NDArray:
        """Return the lower and upper bound of each number's 90% interval, as samples × 2."""
        if not self._task.has_intervals:
            raise InputError(f"This is a {self._task.name} model, which has no intervals.")
        batches = self._whole(X, views, metadata)
        return np.concatenate([np.column_stack([batch.lower, batch.upper]) for batch in batches])

    def predict_batches(
        self, X: Any, *, views: Any = None, metadata: Any = None, n_jobs: int = 1
    ) -> Iterator[Predictions]:
        """Stream the answers, with each sample's name. Unreadable input is listed, not refused."""
        return (answers for _, answers in self.answered(X, views, metadata, thread_count(n_jobs)))

    def explain(self, X: Any, *, views: Any = None, metadata: Any = None) -> "DataFrame":
        """Each bin's contribution to each sample's score, as `predict --explain` writes it."""
        from hilbertian.model.explanations import as_frame, explained

        batches = self.answered(X, views, metadata, 1)
        rows = (row for X, own in batches for row in explained(self._trained, X, own.is_answered))
        return as_frame(rows, self._trained.predictor)

    def answered(
        self, X: Any, views: Mapping[str, Any] | None, metadata: Any, threads: int
    ) -> Iterator[tuple[Samples, Predictions]]:
        """Each batch with its answers. It ends in an error if the model could answer for none."""
        unmatched, is_usable = "", False
        for part in read_input(self._trained, X, views or {}, metadata, threads):
            for start in range(0, max(len(part.ids), 1), _BATCH):
                batch = part[range(start, min(start + _BATCH, len(part.ids)))]
                batch = self._placed(replace(batch, skipped=()) if start else batch)
                answers = self._answer(batch, threads)
                is_usable |= bool(answers.is_answered.any())
                if batch.ids and not is_usable and not unmatched:
                    unmatched = self._unmatched(batch)
                yield batch, answers
        if unmatched and not is_usable:
            raise InputError(
                "The input shares too little with the model for any prediction. "
                f"{unmatched} Name the bins as in training, and check that the input is of the "
                "same kind."
            )

    def _unmatched(self, batch: Samples) -> str:
        """Some bins that the model lacks beside some of its own, in the view that matches least."""
        views, given = self._trained.by_view(), batch.by_view()
        name = min(views, key=lambda name: _overlap(views[name], given[name])[0].mean())
        own, which = views[name].bins, "It" if name == MAIN else f"Its view {name!r}"
        if not (new := given[name].bins[len(own) :][:3]):
            return ""
        return f"{which} has bins such as {listing(new)}, and the model {listing(own[:3])}."

    def _whole(self, X: Any, views: Any, metadata: Any) -> list[Predictions]:
        """A bare array of answers must have one for every sample, or it would be misread."""
        batches = list(self.predict_batches(X, views=views, metadata=metadata))
        if skipped := [sample for batch in batches for sample in batch.skipped]:
            raise InputError(
                f"No prediction for {listing(s.sample for s in skipped)} ({skipped[0].reason}). "
                "`predict_batches` goes on without such samples, and lists them."
            )
        for warning in self.doubts(batches):
            warnings.warn(warning, stacklevel=3)
        return batches

    def doubts(self, batches: Sequence[Predictions]) -> Iterator[str]:
        """Warnings about a whole input."""
        known_mass, answered, novelty = (
            np.concatenate([getattr(batch, name) for batch in batches])
            for name in ("known_mass", "is_answered", "novelty")
        )
        if not answered.all():
            yield (
                f"{np.sum(~answered)} of {len(answered)} samples share too little with the "
                "training data, so they have no prediction."
            )
        low = known_mass[answered & (known_mass < LOW_KNOWN_MASS)]
        # A panel ignores most bins, and so may a model after `min_df`.
        if len(low) and not (self._trained.plan.keeps_empty or self._trained.plan.vocabulary):
            yield (
                f"{len(low)} of {len(known_mass)} samples have a known_mass below {LOW_KNOWN_MASS} "
                f"(their median is {np.median(low):.2g}). They share little with the training "
                "data, so their predictions mean little. Check that the input is of the model's "
                "kind, with the same names for its bins."
            )
        if any(np.ma.is_masked(batch.unlike) for batch in batches):
            yield (
                "This model cannot tell whether samples are unlike its training data, so `unlike` "
                f"is empty. Train it again, on at least {FEWEST_SUBJECTS} subjects."
            )
        reasons = [each for batch in batches for each in batch.unlike_in]
        if warning := describe_unlike(list(compress(reasons, answered)), novelty[answered]):
            yield warning

    def _placed(self, batch: Samples) -> Samples:
        for member in self._trained.predictor.members:
            if (metric := member.distance.metric).traits.unit_mass:
                rows = np.flatnonzero(
                    metric.known(batch.views[member.distance.view]).sum(axis=1) == 0
                )
                reason = f"no mass in any bin that the {metric.name} distance can place"
                batch = batch.without(dict.fromkeys(rows.tolist(), reason))
        return batch

    def _answer(self, batch: Samples, threads: int) -> Predictions:
        trained, count = self._trained, len(batch.ids)
        predictor, task = trained.predictor, self._task
        decisions, judged = np.empty((0, len(task.outputs))), Judgement(np.empty(0), {}, False)
        given = batch.by_view()
        overlaps = [_overlap(view, given[name]) for name, view in trained.by_view().items()]
        known_mass, has_nothing = (
            np.min([o[0] for o in overlaps], 0),
            np.any([o[1] for o in overlaps], 0),
        )
        if count:
            if trained.plan.keeps_empty and len(batch.bins) == len(self.bins):
                panel: Any = predictor.members[0].distance.encoders[0]
                panel.check_units(batch.counts)
            known = trained.in_vocabulary(batch)
            views = predictor.preparation(known.views)
            decisions = predictor.decide(views, threads, prepared=True)
            if trained.plan.keeps_empty:
                judged = judge_for_panel(trained, known, views, decisions)
            else:
                judged = judge(trained, known.views, views, decisions)
        judged = replace(judged, marks={KNOWN_BINS: has_nothing} | judged.marks)
        predicted = task.predict(decisions + predictor.offsets)
        decisions[has_nothing] = np.nan
        probabilities = task.probabilities(decisions, predictor.temperature)
        lower, upper = bounds(decisions[:, 0], predictor.margin).T
        return Predictions(
            samples=batch.ids,
            predicted=np.where(has_nothing, task.no_answer, task.named(predicted)),
            known_mass=known_mass,
            probabilities=decisions[:, :0] if probabilities is None else probabilities,
            decisions=decisions,
            skipped=batch.skipped,
            novelty=judged.novelty,
            unlike=judged.unlike,
            unlike_in=judged.reasons,
            lower=lower,
            upper=upper,
        )


def _overlap(view: View, batch: Samples) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """Each sample's known mass, and whether the model has nothing to go on."""
    plan, values, count = view.plan, batch.values, len(batch.ids)
    if plan.declared_kind.is_point_set or not count:
        return np.ones(count), np.zeros(count, bool)
    is_known = np.append(view.seen, False).take(values.indices, mode="clip")
    if plan.signed:
        missing = row_sums(with_values(values, 1.0 * (is_known & np.isnan(values.data))))
        present = view.seen.sum() - missing
        return present / view.seen.sum(), present < min(2, len(view.bins))
    known, filled = row_sums(with_values(values, 1.0 * is_known)), np.diff(values.indptr)
    totals = row_sums(values)
    mass = row_sums(with_values(values, is_known * values.data)) / np.where(filled, totals, 1)
    # A sample with none of a panel's bins is a finding, if the file has them.
    if plan.keeps_empty:
        return mass, np.full(count, batch.shared == 0 and not plan.one_per_file)
    if plan.kind not in ("table", "npz", "svmlight"):
        return mass, (known == 0) & (plan.embedding is None)
    is_stray = (known == 1) & (filled > 2)
    return mass, (known == 0) | is_stray | ((mass < 0.1) & (known < 0.1 * filled))
