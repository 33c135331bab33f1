"""A trained model, which takes raw input of the kind that it was trained on."""

import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hilbertian.errors import InputError, listing
from hilbertian.learning.predictor import Predictor
from hilbertian.learning.tasks import TASKS
from hilbertian.learning.training import MAIN
from hilbertian.model.novelty import Novelty, directions
from hilbertian.pairwise.strips import thread_count
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import LOW_KNOWN_MASS, Samples, Skipped

_BATCH = 1000


@dataclass(frozen=True)
class Trained:
    """All that a model file holds."""

    task: str
    classes: list[str]  # empty in regression
    bins: list[str]
    seen: NDArray[np.bool_]  # the bins that some training sample fills
    plan: ReadPlan
    predictor: Predictor
    settings: dict[str, Any]
    novelty: Novelty | None = None  # format version 1 has none


@dataclass(frozen=True)
class Predictions:
    """The answers for one batch of samples."""

    samples: list[str]
    predicted: NDArray  # classes, or values
    known_mass: NDArray[np.float64]  # the share of each sample in bins that training had filled
    probabilities: NDArray[np.float64]  # samples × classes
    decisions: NDArray[np.float64]  # samples × classes; the largest wins
    skipped: tuple[Skipped, ...]  # input that gave no histogram
    novelty: NDArray[np.float64]  # above 1: farther from the training data than 95% of them are


class Model:
    """What `load_model` returns.

    `X` is a path (a file, a folder or an archive of raw input), a DataFrame, which is read as
    the same table in a file is, or a matrix of counts with one column for each of `bins`. A model
    trained on documents also takes a list of strings, each a document.

    Attributes: `classes_`, `bins`, and `settings` (the method, with its C, gamma and scale).
    """

    def __init__(self, trained: Trained) -> None:
        self.classes_ = np.array(trained.classes, str)
        self.bins = trained.bins
        self.settings = trained.settings
        self._trained = trained

    def __repr__(self) -> str:
        settings = ", ".join(
            f"{name}={value!r}"
            for name, value in self.settings.items()
            if name != "members" and value is not None
        )
        return f"<Model of {len(self.classes_)} classes and {len(self.bins)} bins: {settings}>"

    def predict(self, X: Any) -> NDArray:
        return np.concatenate([batch.predicted for batch in self._whole(X)])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Samples × classes, in the order of `classes_`."""
        if not len(self.classes_):
            raise InputError("This is a regression model, which has no probabilities. Use predict.")
        return np.concatenate([batch.probabilities for batch in self._whole(X)])

    def predict_batches(self, X: Any, *, n_jobs: int = 1) -> Iterator[Predictions]:
        """Stream the answers, with each sample's name. Unreadable input is listed, not refused."""
        threads = thread_count(n_jobs)
        for part in self._read(X, threads):
            for start in range(0, max(len(part.ids), 1), _BATCH):
                batch = part[range(start, min(start + _BATCH, len(part.ids)))]
                yield self._answer(replace(batch, skipped=()) if start else batch, threads)

    def _whole(self, X: Any) -> list[Predictions]:
        """A bare array of answers must have one for every sample, or it would be misread."""
        batches = list(self.predict_batches(X))
        if skipped := [sample for batch in batches for sample in batch.skipped]:
            raise InputError(
                f"No prediction for {listing(s.sample for s in skipped)} ({skipped[0].reason}). "
                "`predict_batches` goes on without such samples, and lists them."
            )
        for warning in self._doubts([(b.known_mass, b.novelty) for b in batches]):
            warnings.warn(warning, stacklevel=3)
        return batches

    def _doubts(self, batches: Sequence[tuple[NDArray, NDArray]]) -> Iterator[str]:
        """Warnings about a whole input, from each batch's `known_mass` and `novelty`."""
        known_mass, figures = map(np.concatenate, zip(*batches, strict=True))
        if len(low := known_mass[known_mass < LOW_KNOWN_MASS]):
            yield (
                f"{len(low)} of {len(known_mass)} samples have a known_mass below {LOW_KNOWN_MASS} "
                f"(their median is {np.median(low):.2g}). They share little with the training "
                "data, so their predictions mean little. Check that the input is of the model's "
                "kind, with the same names for its bins."
            )
        if self._trained.novelty and np.mean(figures > self._trained.novelty.limit) > 0.1:
            yield (
                f"These samples are unlike the training data: {np.count_nonzero(figures > 1)} of "
                f"{len(figures)} lie farther from them than 95% of the training samples do. The "
                "model's measured error does not hold for them, however sure it seems. Check that "
                "they are of the same source, and were processed in the same way."
            )

    def _read(self, X: Any, threads: int) -> Iterator[Samples]:
        plan = self._trained.plan
        if not isinstance(X, str | os.PathLike):
            from hilbertian.readers.matrices import memory

            return iter([memory.read_new(plan, self.bins, X)])
        if isinstance(X, str) and plan.kind == "texts" and not os.path.exists(X):  # noqa: PTH110
            raise InputError(
                f"There is no file {X[:80]!r}. A string is a path: for a document, pass [text]."
            )
        from hilbertian.readers import formats

        return formats.read_new(plan, self.bins, Path(X), threads=threads)

    def _answer(self, batch: Samples, threads: int) -> Predictions:
        counts, samples, skipped = batch.counts, batch.ids, batch.skipped
        named = counts[:, : len(self.bins)]
        predictor, task = self._trained.predictor, TASKS[self._trained.task]
        for metric in (member.distance.metric for member in predictor.members):
            placed = metric.known(counts).sum(axis=1) > 0
            if placed.all() or not metric.traits.unit_mass:
                continue
            reason = f"no mass in any bin that the {metric.name} distance can place"
            skipped += tuple(Skipped(samples[row], reason) for row in np.flatnonzero(~placed))
            rows = np.flatnonzero(placed)
            counts, named, samples = counts[rows], named[rows], [samples[row] for row in rows]
        novelty = self._trained.novelty
        decisions = np.empty((0, len(self.classes_) or 1))
        if samples:
            decisions = predictor.decide({MAIN: counts}, threads)
        predicted = task.predict(decisions)
        probabilities = task.probabilities(decisions, predictor.temperature)
        return Predictions(
            samples=samples,
            predicted=self.classes_[predicted] if len(self.classes_) else predicted,
            known_mass=(named @ self._trained.seen.astype(float))
            / (counts @ np.ones(counts.shape[1])),
            probabilities=decisions[:, :0] if probabilities is None else probabilities,
            decisions=decisions,
            skipped=skipped,
            novelty=novelty.figures(directions(counts))
            if novelty
            else np.full(len(samples), np.nan),
        )
