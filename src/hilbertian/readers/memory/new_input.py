"""New input that is in memory: a DataFrame, an AnnData, documents, sets of points or a matrix."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from hilbertian.errors import InputError
from hilbertian.pairwise.histograms import as_sparse
from hilbertian.readers.bins.metadata_columns import bin_places
from hilbertian.readers.matrices.hdf5 import of_anndata
from hilbertian.readers.memory.objects import is_anndata
from hilbertian.readers.names import folded, respelt
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.points.points import new_object
from hilbertian.readers.samples import Samples, checked_counts
from hilbertian.readers.tables.binning import new_bins
from hilbertian.readers.tables.cells import cell_text
from hilbertian.readers.tables.frames import FrameRows
from hilbertian.readers.tables.identifiers import names_the_bins
from hilbertian.readers.tables.sheets import Sheet
from hilbertian.readers.tables.table import documents_in, named_by_order, new_counts
from hilbertian.readers.text.words import count_words, page_text


def read_new(plan: ReadPlan, bins: list[str], X: Any) -> Samples:
    """As `formats.read_new` gives for the same input in a file."""
    if plan.kind == "points":
        return new_object(plan, bins, X).reindex_bins(bins)
    if plan.kind == "sequences" or (
        plan.embedding and not (_is_strings(X) or hasattr(X, "columns"))
    ):
        raise InputError("This model needs more than counts. Give it the path of the raw input.")
    if is_anndata(X):
        samples = _annotated(X, plan, bins)
    elif hasattr(X, "columns"):
        samples = _frame(X, plan, bins)
    elif _is_strings(X):
        samples = _documents(X, plan)
    else:
        samples = _matrix(X, plan, bins)
    samples = samples.with_plan(signed=plan.signed, keeps_empty=plan.keeps_empty)
    return samples.without_empty().reindex_bins(bins)


def _annotated(X: Any, plan: ReadPlan, bins: list[str]) -> Samples:
    """Bins are matched by name, unless the model's have only their order."""
    samples = of_anndata("X", X, plan.signed, plan.reads_raw)
    if plan.kind in ("table", "texts") or not set(bins).isdisjoint(samples.bins):
        return new_bins(samples, plan, bins)
    return replace(_matrix(samples.counts, plan, bins), ids=samples.ids, columns=samples.columns)


def _matrix(X: Any, plan: ReadPlan, bins: list[str]) -> Samples:
    counts = as_sparse(X, "X")
    if plan.kind != "table":
        counts = counts[:, bin_places(counts.shape[1], plan, bins)]
    _check_width(counts.shape[1], bins)
    ids = [str(row) for row in range(counts.shape[0])]
    return Samples(checked_counts(counts, ids, bins, "X", plan.signed), ids, bins, plan)


def _is_strings(X: Any) -> bool:
    is_flat = isinstance(X, Sequence) or getattr(X, "ndim", None) == 1
    return is_flat and any(isinstance(item, str) for item in X)


def _documents(texts: Any, plan: ReadPlan) -> Samples:
    if plan.kind != "texts":
        raise InputError(
            "X is a list of strings, but the model was not trained on documents. "
            "Give one path, a DataFrame or a matrix of counts."
        )
    documents = []
    for name, text in texts.items() if hasattr(texts, "items") else enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"In X, document {name} is {text!r}. Give a string for each.")
        documents.append((str(name), page_text(text) if plan.html else text))
    if all(os.path.isfile(text) for _, text in documents):  # noqa: PTH113 (a text may be long)
        raise InputError("X is a list of paths. Give their texts, or one path: of their folder.")
    return count_words(documents, plan)


def _check_width(width: int, bins: list[str]) -> None:
    if width != len(bins):
        raise InputError(
            f"X has {width} columns, and the model has {len(bins)} bins. "
            "Give one column for each of `bins`, or a DataFrame with named columns."
        )


def _frame(frame: Any, plan: ReadPlan, bins: list[str]) -> Samples:
    if not hasattr(frame, "iloc"):
        raise InputError("X is a table, but not a pandas DataFrame. Convert it to one.")
    if frame.empty:
        raise InputError(f"X holds no samples: its shape is {frame.shape}.")
    known = set(bins)

    def has_bins(labels: Any) -> bool:
        return not known.isdisjoint(respelt([cell_text(label) for label in labels], bins))

    sheet = replace(_sheet(frame, known), signed=plan.signed)
    if _has_no_header(frame, known):
        if plan.columns and plan.orientation != "columns":
            sheet = named_by_order(sheet, plan, [plan.text] if plan.text else bins)
        else:
            _check_width(len(sheet.names), bins)
            sheet = _sheet(frame.set_axis(bins, axis="columns"), known)
    is_indexed = frame.index.name is not None or frame.index.dtype.kind not in "iu"
    if plan.text and any(
        folded(name) == folded(plan.text) and dtype.kind not in "biuf"
        for name, dtype in zip(sheet.names, frame.dtypes, strict=True)
    ):
        samples = documents_in(sheet, plan)
    elif names_the_bins(sheet.names[0]) and sheet.names[0] not in known:
        return new_counts(sheet, plan, bins, None)
    elif is_indexed and not has_bins(sheet.names) and has_bins(frame.index):
        turned = _sheet(frame.reset_index(allow_duplicates=True), known)
        return new_counts(turned, plan, bins, "columns")
    else:
        named = _with_ids(sheet, frame.index) if is_indexed else sheet
        samples = new_counts(named, plan, bins, "rows")
    has_ids = samples.ids != [str(row) for row in range(len(frame))]
    if len(samples.ids) != len(frame) or (has_ids and not is_indexed):
        return samples
    return replace(samples, ids=[str(label) for label in frame.index])


def _with_ids(sheet: Sheet, index: Any) -> Sheet:
    assert isinstance(sheet.rows, FrameRows)
    rows = sheet.rows.with_first_column([str(label) for label in index])
    return replace(sheet, names=["sample id", *sheet.names], rows=rows)


def _has_no_header(frame: Any, known: set[str]) -> bool:
    """pandas numbers such columns from 0. Other numbers are names, as OTU ids are."""
    from pandas import RangeIndex

    if list(frame.columns) != list(range(frame.shape[1])):
        return False
    return isinstance(frame.columns, RangeIndex) or not known.issuperset(map(str, frame.columns))


def _sheet(frame: Any, known: set[str]) -> Sheet:
    """In new input, true and false are counts in a known bin, and NaN is never taken for 0."""
    names = [cell_text(label) for label in frame.columns]
    is_number = [
        dtype.kind in ("biuf" if name in known else "iuf")
        for name, dtype in zip(names, frame.dtypes, strict=True)
    ]
    return Sheet("X", names, FrameRows.of(frame, is_number, missing="nan"), None)
