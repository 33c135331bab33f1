"""What a config asks for: defaults filled in, overrides applied, and paths made absolute."""

import os
import re
from collections import ChainMap
from collections.abc import Mapping
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from hilbertian.config.defaults import FINDING_COHORTS, PROTOCOLS, TEXTURED, Data, View
from hilbertian.config.file import checked
from hilbertian.config.protocol import Protocol, make_protocol
from hilbertian.errors import InputError
from hilbertian.kinds import KINDS, Kind, declared_kind, kinds_of_format
from hilbertian.learning.training import ALL, MAIN
from hilbertian.readers.plan import CELLS, EXPRESSION
from hilbertian.readers.registry import FORMATS
from hilbertian.readers.source import PATH_KEYS, Source, check_keys
from hilbertian.similarities.limits import DEFAULT_RADIUS, require_dense_size

# For each kind of similarity: the keys that it needs, and those that it may have besides.
_SIMILARITY_KEYS = {
    "cie94": (set(), {"radius"}),
    "grid": ({"shape", "radius"}, set()),
    "coordinates": ({"path", "radius"}, set()),
    "matrix": ({"path"}, set()),
    "tree": ({"path", "radius"}, set()),
}
_TEST_PART_KEYS = ("repeats", "outer_folds", "test_fraction")  # of `split`


@dataclass(frozen=True)
class DatasetConfig:
    """This is one entry of `datasets`, checked and with its paths made absolute."""

    name: str
    source: Source  # its path is None where the data come from `url`
    url: str | None
    sha256: str | None
    similarities: dict[str, dict[str, Any]]
    tree: Path | None
    positive: str | None
    not_confounders: tuple[str, ...]
    given: tuple[Mapping[str, Any], ...]  # the top level's keys, and then the data set's

    @cached_property
    def protocol(self) -> Protocol:
        """The protocol as far as the config tells. It is only a stand-in if it is `adaptive`."""
        return self.protocol_for({})

    @property
    def adaptive(self) -> bool:
        """True if the protocol depends on the features, and so has to wait for them."""
        keys = ChainMap(*map(dict, reversed(self.given)))
        by_size = keys.get("protocol", "paper") != "paper" or keys.get("solver") == "auto"
        sources = self.source.by_view().values()
        by_kind = any(len(kinds_of_format(source.format)) > 1 for source in sources)
        by_kind |= self.source.cell_type is not None  # its views depend on its channels
        return by_size or by_kind or self.source.cohort is not None or bool(self.source.tables)

    def protocol_for(self, facts: Mapping[str, Any]) -> Protocol:
        """Make the protocol from the facts of the features, which name each view's kind."""
        source, (top, entry) = self.source, self.given
        depth = entry.get("depth", top.get("depth", "keep" if source.is_benchmark else "auto"))
        views = {}
        sources = source.by_view()
        for place, name in enumerate(facts.get("views", sources)):
            view = sources.get(name, source)
            kind = KINDS[facts["kinds"][place]] if facts else _kind(view)
            view_depth = entry.get("views", {}).get(name, {}).get("depth", depth)
            views[name] = View(
                kind.name,
                parts=(0, view.bins**3) if view.texture else (),
                embedded=bool(view.embedding),
                depth=kind.depth_guard(view_depth, sample_is_file=view.sample == "file"),
            )
        data = Data(
            views,
            task=source.task,
            samples=facts.get("samples", 1000),
            cohorts=max(facts.get("cohorts", 0), 0 if source.cohort is None else 2),
            fixed_test=source.fixes_test,
            tree=self.tree is not None,
            covariates=bool(source.covariates),
            similarities={name: each["kind"] for name, each in self.similarities.items()},
        )
        return make_protocol(self.given, data)


def _kind(source: Source) -> Kind:
    """Return the kind of the data, as far as the config tells."""
    if source.text is not None:  # a table with a column of documents
        return declared_kind("texts")
    if source.cell_type is not None:  # the main view counts the cells of each type
        return declared_kind("table")
    return declared_kind(source.name or source.format, signed=source.values == "numbers")


@dataclass(frozen=True)
class Config:
    datasets: list[DatasetConfig]
    results: Path
    cache: Path
    values: dict[str, Any]  # as the user gave them
    output_folders: list[Path]  # those that the run writes to, which must lie outside the data


def parse_config(given: Mapping[str, Any], folder: Path) -> Config:
    """Check `given` whole, before any job runs. Relative paths start at `folder`."""
    values: dict[str, Any] = {"results": "results"} | checked(given)
    datasets = []
    for name, entry in values["datasets"].items():
        try:
            datasets.append(_dataset(name, entry, values, folder))
        except InputError as error:
            raise InputError(f"In the config, data set {name!r}: {error}") from None
    results = _path(values["results"], folder)
    cache = _path(values["cache"], folder) if "cache" in values else results / "cache"
    return Config(datasets, results, cache, values, [results, cache])


def _path(text: str, folder: Path) -> Path:
    return Path(os.path.normpath(folder / os.path.expanduser(text)))  # noqa: PTH111


def _paths(texts: str | list[str], folder: Path) -> list[Path]:
    return [_path(text, folder) for text in ([texts] if isinstance(texts, str) else texts)]


def _dataset(
    name: str, entry: dict[str, Any], top: Mapping[str, Any], folder: Path
) -> DatasetConfig:
    if not name or "/" in name or not name.isprintable() or len(name.encode()) > 200:
        raise InputError("its name must suit a file: no `/`, and 200 bytes at most.")
    has_cohort_key = "cohort" in entry
    if str(entry.get("cohort")).lower() == "none":
        entry = {key: value for key, value in entry.items() if key != "cohort"}
    if str(entry.get("cell_type")).lower() == "none":
        entry = {key: value for key, value in entry.items() if key != "cell_type"}
    if "cell_type" in entry and (taken := entry.get("views", {}).keys() & {EXPRESSION, CELLS}):
        raise InputError(f"`cell_type` makes a view {min(taken)!r}. Call yours something else.")
    finds_events = str(entry.get("event")).lower() != "none" or "event" not in entry
    if not finds_events:
        entry = {key: value for key, value in entry.items() if key != "event"}
    check_keys(entry["format"], entry)
    if len(entry.keys() & {"path", "url", "name"}) != 1 or (
        entry["format"] == "builtin" and "name" not in entry
    ):
        wanted = "`name` alone" if entry["format"] == "builtin" else "either `path` or `url`"
        raise InputError(f"say where the data are, with {wanted}.")
    if "sha256" in entry and "url" not in entry:
        raise InputError("`sha256` checks a download, so it needs `url`.")

    preset = PROTOCOLS[entry.get("protocol", top.get("protocol", "paper"))]
    source = _source(
        {"duplicates": top.get("duplicates", "together")} | entry, folder, preset in TEXTURED
    )
    if source.cohort is not None and entry.get("split", {}).keys() & {"repeats", "outer_folds"}:
        raise InputError(
            "`cohort` holds out each cohort in turn. Remove `repeats` or `outer_folds`."
        )
    split_keys = top.get("split", {}).keys() | entry.get("split", {}).keys()
    source = replace(source, finds_events=finds_events)
    if source.cell_type is not None and entry.get("depth", top.get("depth")) == "keep":
        source = replace(source, mean_depth=0)
    sets_test = has_cohort_key or source.fixes_test or not split_keys.isdisjoint(_TEST_PART_KEYS)
    has_columns = source.metadata or "cohort" in FORMATS[source.format].keys
    if (source.tables or (preset in FINDING_COHORTS and has_columns)) and not sets_test:
        source = replace(source, finds_cohort=True)
    dataset = DatasetConfig(
        name=name,
        source=source,
        url=entry.get("url"),
        sha256=entry["sha256"].lower() if "sha256" in entry else None,
        similarities={
            title: _similarity(title, settings, source, folder)
            for title, settings in entry.get("similarities", {}).items()
        },
        tree=_path(entry["tree"], folder) if "tree" in entry else None,
        positive=entry.get("positive"),
        not_confounders=tuple(entry.get("not_confounders", ())),
        given=({key: top[key] for key in top.keys() - {"datasets"}}, entry),
    )
    protocol = dataset.protocol
    fixed = sorted(entry.keys() & {"holdout", "test_path"})
    if fixed and protocol.repeats > 1:
        raise InputError(
            f"`{fixed[0]}` fixes the test part, so there can be only one repeat and no outer "
            "folds. Give this data set `split: {repeats: 1}`."
        )
    return dataset


def _source(entry: Mapping[str, Any], folder: Path, texture: bool) -> Source:
    values = {field.name: entry[field.name] for field in fields(Source) if field.name in entry}
    paths, metadata = (_paths(values.pop(key, []), folder) for key in ("path", "metadata"))
    for key, value in values.items():
        if key in PATH_KEYS:
            values[key] = _path(value, folder)
        elif key == "views":
            values[key] = tuple(
                (name, _view(name, keys, folder, texture)) for name, keys in value.items()
            )
        elif key == "embedding" and _path(value, folder).is_dir():
            values[key] = str(_path(value, folder))
        elif key == "where":
            values[key] = tuple(
                (int(column) if column.isdecimal() else column, tuple(allowed))
                for column, allowed in value.items()
            )
        elif key == "delimiter" and len(value) > 1:
            values[key] = value.lower()
        elif isinstance(value, list):
            values[key] = tuple(value)
    source = Source(**values)
    if paths:
        source = source.with_tables(paths, metadata)
    elif metadata[1:]:
        raise InputError("a list of `metadata` needs a list of tables as `path`.")
    elif metadata:
        source = replace(source, metadata=metadata[0])
    if isinstance(classes := entry.get("classes"), Mapping):
        source = source.with_classes(classes)
    if isinstance(source.group, str) and source.group.lower() == "none":
        source = replace(source, group=None, finds_subjects=False)
    if source.embedding and not _kind(source).embedding_model:
        raise InputError("`embedding` is for documents and photos. Remove it.")
    return replace(source, texture=entry.get("texture", texture and _kind(source).has_colours))


def _view(name: str, entry: Mapping[str, Any], folder: Path, texture: bool) -> Source:
    if name.lower() in (MAIN, ALL) or not re.fullmatch(r"\w[\w .+-]*", name):
        raise InputError(f"a view cannot be called {name!r}. Choose another word, such as `blood`.")
    if "cell_type" in entry:
        raise InputError(f"`cell_type` suits only the main view. Swap it with the view {name!r}.")
    check_keys(entry["format"], {"metadata": "that of its data set", **entry})
    return _source(entry, folder, texture)


def _similarity(
    name: str, settings: Mapping[str, Any], source: Source, folder: Path
) -> dict[str, Any]:
    kind = settings["kind"]
    needed, optional = _SIMILARITY_KEYS[kind]
    if name.lower() in ("plain", ""):
        raise InputError("`plain` names the rows without a similarity. Choose another name.")
    if missing := sorted(needed - settings.keys()):
        raise InputError(f"the similarity {name!r}, of kind {kind}, needs `{missing[0]}`.")
    if extra := sorted(settings.keys() - needed - optional - {"kind", "repair"}):
        raise InputError(f"the similarity {name!r}, of kind {kind}, takes no `{extra[0]}`.")
    if kind == "cie94":
        if not _kind(source).has_colours:
            raise InputError(f"the similarity {name!r} compares colours, and these are not photos.")
        bins = source.bins
        require_dense_size(bins**3, f"the similarity {name!r}, with {bins} bins a channel,")
        return {"radius": DEFAULT_RADIUS, **settings}
    return {k: _path(value, folder) if k == "path" else value for k, value in settings.items()}
