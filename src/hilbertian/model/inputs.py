"""New input for a model: its main view, with the other views and the covariates joined to it."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from hilbertian.errors import InputError, listing
from hilbertian.model.trained import Trained
from hilbertian.readers import formats
from hilbertian.readers.assembly.views import with_view
from hilbertian.readers.metadata import Metadata
from hilbertian.readers.names import spelling
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples, concatenated
from hilbertian.readers.source import Source
from hilbertian.readers.tables.columns import Columns, matches
from hilbertian.readers.tables.metadata import joined, known_names, read_metadata


def read_input(
    model: Trained, X: Any, views: Mapping[str, Any], metadata: Any, threads: int
) -> Iterator[Samples]:
    """Each sample's metadata, if there is any, goes ahead of its own `columns`."""
    needed = {name: view for name, view in model.views.items() if name not in model.plan.own_views}
    if unknown := views.keys() - needed.keys():
        own = f"only {listing(needed)}" if needed else "none but the main one"
        raise InputError(f"The model has no view {listing(sorted(unknown))}: it has {own}.")
    if missing := [name for name in needed if name not in views]:
        raise InputError(
            f"The model also needs the view {listing(missing)}. Give it with --view "
            f"{missing[0]}=PATH or, in Python, views={{{missing[0]!r}: …}}."
        )
    parts = _read(model.plan, model.bins, X, threads)
    if not views and metadata is None:
        return (_with_covariates(model, part) for part in parts)
    samples, id_column = concatenated(parts), None
    if isinstance(metadata, str | os.PathLike):
        samples, id_column = _with_ids_of(Path(metadata), samples, model)
    for name, view in needed.items():
        samples = with_view(
            samples, name, concatenated(_read(view.plan, view.bins, views[name], threads))
        )
    if metadata is not None:
        samples = _with_metadata(samples, metadata, X, id_column)
    return iter([_with_covariates(model, samples)])


def _read(plan: ReadPlan, bins: list[str], X: Any, threads: int) -> Iterator[Samples]:
    if not isinstance(X, str | os.PathLike):
        from hilbertian.readers.memory import new_input

        return iter([new_input.read_new(plan, bins, X)])
    if isinstance(X, str) and plan.kind == "texts" and not os.path.exists(X):  # noqa: PTH110
        raise InputError(
            f"There is no file {X[:80]!r}. A string is a path: for a document, pass [text]."
        )
    return formats.read_new(plan, bins, Path(X), threads)


def _with_ids_of(metadata: Path, samples: Samples, model: Trained) -> tuple[Samples, str | None]:
    """Name the samples by whichever of their columns has the most of the metadata's ids.

    Also return the model's column of ids, if the metadata have it.
    """
    source = Source(samples.plan.kind, metadata=metadata)
    names = read_metadata(source).names
    stored: list[str | None] = [name for name in model.roles.get("id", ()) if matches(names, name)]
    columns = samples.columns.cells.values() if samples.columns else ()
    distinct = [cells for cells in columns if len(set(cells)) == len(cells)]
    known = {name: set(known_names(replace(source, id=name)).ids) for name in stored or [None]}
    ids, id_column = max(
        product([samples.ids, *distinct], known),
        key=lambda pair: len(known[pair[1]] & set(map(spelling, pair[0]))),
    )
    return replace(samples, ids=ids), id_column


def _with_metadata(samples: Samples, metadata: Any, X: Any, id_column: str | None) -> Samples:
    place = Path(X if isinstance(X, str | os.PathLike) else "X")
    if isinstance(metadata, str | os.PathLike):
        source = Source(samples.plan.kind, place, metadata=Path(metadata), id=id_column)
        samples, table, _ = joined(samples, source)
    else:  # a DataFrame, whose index has the ids
        texts = (
            metadata.rename(index=str).reindex(samples.ids).astype(object).fillna("").astype(str)
        )
        table = Columns(
            "metadata", [*map(str, texts)], dict(enumerate(texts.T.to_numpy().tolist()))
        )
    own, width = samples.columns or Columns("", [], {}), len(table.names)
    names = [*table.names, *("" if name in table.names else name for name in own.names)]
    cells = table.cells | {width + column: texts for column, texts in own.cells.items()}
    return replace(samples, columns=replace(table, names=names, cells=cells))


def _with_covariates(model: Trained, samples: Samples) -> Samples:
    if not (names := model.roles.get("covariates")) or not samples.ids:
        return samples
    from hilbertian.readers.assembly.labelling import blanked, covariate_numbers, placeholders
    from hilbertian.readers.names import comparable

    table, obs = samples.columns or Columns("", [], {}), {}
    design: Any = model.predictor.members[-1].distance.encoders[0]
    for name, terms in zip(names, design.terms, strict=True):
        if not (found := [place for place in matches(table.names, name) if place in table.cells]):
            raise InputError(
                f"The model needs the covariate {name!r}, which the input lacks. Give a table that "
                "has it with --metadata FILE or, in Python, metadata=…."
            )
        cells = blanked(table.cells[found[0]])
        if isinstance(terms, list):
            known = {comparable(value): value for value in terms}
            obs[name] = [known.get(comparable(cell), "") for cell in cells]
        else:
            marks = placeholders({*cells, "0", "1"})  # among numbers, `-` is no value of its own
            cells = ["" if cell in marks else cell for cell in cells]
            obs[name] = covariate_numbers(name, cells)
        if len(
            odd := np.unique(
                [c for c, read in zip(cells, obs[name], strict=True) if c and not read]
            )
        ):
            had = listing(filter(None, terms)) if isinstance(terms, list) else "numbers"
            raise InputError(
                f"The covariate {name!r} has {listing(odd)}, and in training it had {had}. "
                "Write it as it was there, or leave the cell empty."
            )
    return replace(samples, obs=Metadata.parse(obs), roles={"covariates": names})
