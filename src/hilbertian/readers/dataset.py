"""What the readers return."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array

# Below this share of its mass in bins that training had filled, a sample's prediction means little.
LOW_KNOWN_MASS = 0.5


@dataclass(frozen=True)
class Skipped:
    """A sample that was left out, and why."""

    sample: str
    reason: str


@dataclass(frozen=True)
class Preprocessing:
    """How raw input becomes a histogram. Saved with a model, so it holds no path."""

    kind: str  # images, texts, table, svmlight or npz: what new input must be
    options: dict[str, Any]  # plain JSON values


@dataclass(frozen=True)
class Dataset:
    """Labelled histograms. Every row has a positive total; ids and bin names are unique."""

    counts: csr_array  # samples × bins, float64, sorted indices, no stored zeros
    ids: list[str]
    bins: list[str]
    labels: list[str]
    preprocessing: Preprocessing
    groups: list[str] | None = None
    is_test: list[bool] | None = None  # where `holdout` or `test_path` fixes the test part
    thumbnails: list[bytes] | None = None  # a small JPEG of each photo
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()  # warnings and findings, printed by the run
    task: str = "classification"  # or regression: each label is then the text of a finite number
    cohorts: list[str] | None = None
    covariates: dict[str, list[str]] = field(default_factory=dict)  # by column; "" where missing
    # The metadata's other columns in which some value repeats, to look for subjects among them.
    annotations: dict[str, list[str]] = field(default_factory=dict)
    # Where the bins are several histograms side by side, as colours and texture: each one's width.
    parts: list[int] = field(default_factory=list)
    lineages: list[str] | None = None  # of the bins, where their names are not the lineages


@dataclass(frozen=True)
class Batch:
    """Unlabelled histograms, to predict.

    The first columns are the model's bins, in its order. Bins that it has never seen follow
    in further columns, so that they keep their mass.
    """

    counts: csr_array
    ids: list[str]
    skipped: tuple[Skipped, ...] = ()


def looks_like_words(counts: csr_array) -> bool:
    """A document fills few bins, most of them once. Taxa's counts span orders of magnitude."""
    filled = np.diff(counts.indptr)
    starts = counts.indptr[:-1][filled > 0]
    if not 0 < counts.nnz < 0.1 * counts.shape[0] * counts.shape[1]:
        return False
    means = np.add.reduceat(counts.data, starts) / filled[filled > 0]
    return bool(np.median(means / np.minimum.reduceat(counts.data, starts)) < 4)
