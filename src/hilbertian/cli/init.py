"""`hilbertian init`."""

import os
import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from hilbertian.errors import InputError, listing
from hilbertian.installation import PRESETS

if TYPE_CHECKING:
    from hilbertian.readers.inspection import Inspection
    from hilbertian.readers.samples import Samples
    from hilbertian.readers.source import Source

_CONFIG = """\
# Relative paths start at this file's folder.

# Chooses the methods, splits and baselines by the kind and size of the data. A key that you give
# wins over it. `paper` compares the paper's metrics instead.
protocol: recommended

datasets:
  {name}:
{entry}"""
_SMALLEST_CLASS = 3  # two to train on, and one to test
_COMMENTED_ROLES = {
    "describes the label": "These columns only describe the label",
    "nuisance": "These columns are checked as confounders",
}
_COMMENT: dict[str, Any] = {"initial_indent": "# ", "subsequent_indent": "#   "}
_HINTS = {
    "layout": "says what is read and what is left out",
    "orientation": "what a sample is",
    "holdout": "the data's own test part",
    "bit_depth": "the bits that the photos fill; check it against the camera's",
    "level": "the rank of the bins",
    "sample": "record, or file: an assembly's contigs, or a run's reads",
    "channels": "check that each is a measurement",
    "cell_type": "the types, whose shares and mean expression are learnt from; or `none`",
    "obsm": "what stands for each cell",
}


def init(folder: Path, preset: str | None, data: list[Path] | None, **described: Any) -> None:
    if data:
        init_from_data(folder, data, **described)
    elif any(described.values()):
        raise InputError(
            "--metadata, --label, --id, --class, --event, --task and --format describe the data "
            "of --from. Add it."
        )
    else:
        _write(_free_name(folder), PRESETS[preset or "demo"].read_text(encoding="utf-8"))


def init_from_data(
    folder: Path,
    paths: Sequence[Path],
    metadata: Sequence[Path] | None,
    label: str | None,
    task: str | None = None,
    format: str | None = None,
    event: str | None = None,
    classes: Sequence[str] | None = None,
    id: str | None = None,
) -> None:
    from hilbertian.readers.inspection import config_keys, inspect_data

    config = _free_name(folder)
    for path in paths:
        _check_outside(folder, path)
    column, event_column, id_column = (
        int(n) if n and n.isdecimal() else n for n in (label, event, id)
    )
    if event and (task := task or "survival") != "survival":
        raise InputError(f"--event is for survival, and {task} has none. Remove it.")
    found = inspect_data(
        paths,
        metadata=metadata,
        label=column,
        event=event_column,
        id=id_column,
        task=task or "classification",
        format=format,
        classes=_labels_by_class(classes or ()),
    )
    data = Path(os.path.commonpath(map(Path.resolve, paths))) if paths[1:] else paths[0]
    _check_outside(folder, found.source.path or data)
    lines = [
        _line(key, value) + (f" # {_HINTS[key]}" if key in _HINTS else "")
        for key, value in config_keys(found.source, lambda path: _seen_from(folder, path)).items()
    ]
    if found.dataset is None:
        lines += _ask_for_label(found)
    else:
        lines += _describe(found.dataset, found.source)
        if found.source.label is None and found.label_candidates:
            print("The classes are the data's own. To take them from the metadata, set `label`.")
    if (test := data.parent / data.name.replace("train", "test")) != data and test.exists():
        print(f"If {test.name} is the test part, set `test_path`.")
        lines += [f"# {_line('test_path', _seen_from(folder, test))}"]
    name = re.sub(r"\W+", "_", data.resolve().name.partition(".")[0]).strip("_")[:50] or "data"
    entry = "".join(f"    {line}\n" for line in lines)
    _write(config, _CONFIG.format(name=name, entry=entry))


def _labels_by_class(options: Sequence[str]) -> dict[str, list[str]]:
    """Parse each --class. A name alone is a class of that one label."""
    labels_of: dict[str, list[str]] = {}
    for option in options:
        name, equals, listed = (part.strip() for part in option.partition("="))
        labels = [label.strip() for label in listed.split(",")] if equals else [name]
        if not (name and all(labels)):
            raise InputError(f"--class takes NAME=LABEL,…, as in IBD=CD,UC, not {option!r}.")
        labels_of.setdefault(name, []).extend(labels)
    if len(labels_of) == 1:
        raise InputError("Give --class for each of two or more classes, as in --class control.")
    return labels_of


def _check_outside(folder: Path, data: Path) -> None:
    if (folder / "results").resolve().is_relative_to(data.resolve()):
        raise InputError(
            f"{folder} is inside the data, so results would be read as samples. "
            f"Choose a folder outside {data}."
        )


def _ask_for_label(found: "Inspection") -> list[str]:
    """Print what is lacking, and give the lines of the config that are to be completed."""
    source, candidates = found.source, found.label_candidates
    if candidates:
        shown = listing(candidates, 30)
        print(f"Cannot tell which column holds the labels. The candidates are {shown}.")
        print("Set `label` in the config, or run `init` with --label COLUMN.")
        return ["# Keep one of these:", *(f"# {_line('label', name)}" for name in candidates)]
    print(f"No column of {source.metadata or source.path} looks like the labels.")
    print("Run `init` with --metadata FILE, a table of each sample's id and label, or name the")
    print("column with --label COLUMN. Or set `metadata` and `label` in the config.")
    from hilbertian.learning.tasks import TASKS

    if TASKS[source.task].has_classes:
        print("To predict a number, add --task regression.")
    lines = [] if source.metadata else ["# metadata: labels.csv # each sample's id and label"]
    return [*lines, "# label: diagnosis # the column of labels"]


def _describe(dataset: "Samples", source: "Source") -> list[str]:
    """Print what the data hold, and give the keys that they may call for."""
    samples, bins = len(dataset.ids), len(dataset.bins)
    sizes = Counter(dataset.labels if dataset.target.has_classes else ())
    span = [extreme(dataset.labels, key=float) for extreme in (min, max) if not sizes]
    labels = f"{len(sizes)} classes" if sizes else f"labels from {' to '.join(span)}"
    if not dataset.target.response_is_label:
        labels = f"{dataset.target.describe()} from {' to '.join(span)}"
    unit = f"{dataset.plan.declared_kind.words.column}s"
    print(f"Found {source.format}: {samples} samples, {bins} {unit}, {labels}.")
    for name, size in sorted(sizes.items())[:30]:
        print(f"  {size:>7}  {name}")
    if len(sizes) > 30:
        print(f"  and {len(sizes) - 30} more classes")
    if dataset.is_test:
        print(f"{sum(dataset.is_test)} of the samples are the test part.")
    for note in dataset.notes:
        print(note)
    for warning in dataset.warnings:
        print(f"Warning: {warning}")
    for reason, count in Counter(skipped.reason for skipped in dataset.skipped).most_common(5):
        names = (skipped.sample for skipped in dataset.skipped if skipped.reason == reason)
        print(f"Skipped {count} sample{'s' * (count > 1)} ({listing(names, 2)}): {reason}.")
    lines = (_small_classes(dataset) if sizes else []) + _roles(dataset, source)
    if model := dataset.plan.declared_kind.embedding_model:
        print("A pretrained `embedding` often helps: see the comment in the config.")
        lines += [
            "# A pretrained model often helps. It needs the sentence-transformers package.",
            f"# embedding: {model}",
        ]
    return lines


def _roles(dataset: "Samples", source: "Source") -> list[str]:
    """Print what the columns are taken for, and give the lines of the config that say so."""
    from hilbertian.evaluation.roles.resolver import resolve_roles

    # What would leak into a fixed test part is for the run to leave out, or to refuse.
    is_split, lines = bool(dataset.is_test), []
    source = replace(source, finds_cohort=not is_split)
    dataset = resolve_roles(replace(dataset, is_test=None, warnings=()), source)
    for warning in dataset.warnings:
        print(f"Warning: {warning}")
    for cohort in dataset.roles.get("cohort", ()):
        if cohort in dataset.roles.get("table", ()):
            names = listing(dict.fromkeys(dataset.obs[cohort]))
            print(f"Each table is a cohort, and is held out in turn: {names}.")
            lines.append("# cohort: none # pools the tables, which are otherwise held out in turn")
            continue
        print(f"{cohort!r} names studies or sites, so each is held out in turn.")
        lines.append(f"{_line('cohort', cohort)} # each is held out in turn; `none` pools them")
    if dataset.grouped_by:
        print(f"Related samples, found by {dataset.grouped_by}, stay on one side of every split.")
    if (group := dataset.roles.get("group")) and not is_split and all(dataset.obs[group[0]]):
        lines.append(f"{_line('group', group[0])} # `none` says that the samples are independent")
    for role, words in _COMMENTED_ROLES.items():
        if columns := [each.column for each in dataset.column_roles if each.role == role]:
            print(f"{words}: {listing(columns, 30)}.")
            lines += textwrap.wrap(f"{words}: {listing(columns, len(columns))}.", 94, **_COMMENT)
    if dataset.nuisance():
        lines.append("# not_confounders: [] # those that are effects of the label, and no causes")
    return lines


def _small_classes(dataset: "Samples") -> list[str]:
    is_test = dataset.is_test or [False] * len(dataset.ids)
    sizes = Counter(label for label, held in zip(dataset.labels, is_test, strict=True) if not held)
    small = [name for name in sorted(set(dataset.labels)) if sizes[name] < _SMALLEST_CLASS]
    if not small:
        return []
    finding = f"The classes {listing(small, 5)} have under {_SMALLEST_CLASS} samples to train on"
    if len(set(dataset.labels)) - len(small) < 2:
        print(f"{finding}, too few for cross-validation. Add samples, or check `label`.")
        return []
    print(f"{finding}, so `min_class_size` leaves them out.")
    return [f"min_class_size: {_SMALLEST_CLASS} # smaller classes cannot be cross-validated"]


def _line(key: str, value: Any) -> str:
    value = list(value) if isinstance(value, tuple) else value
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style=style,
        allow_unicode=True,
        sort_keys=False,
        width=10**6,
    )
    return f"{key}: {text.strip()[1:-1]}"


def _seen_from(folder: Path, path: Path) -> str:
    """Relative where the data lie in or beside the project, so that they can move together."""
    folder, path = folder.resolve(), path.parent.resolve() / path.name
    near = path.is_relative_to(folder.parent)
    return os.path.relpath(path, folder) if near else str(path)


def _free_name(folder: Path) -> Path:
    config = folder / "config.yaml"
    if config.exists():
        raise InputError(f"{config} exists already. Edit it, delete it, or name another folder.")
    return config


def _write(config: Path, text: str) -> None:
    config.parent.mkdir(parents=True, exist_ok=True)
    config.write_text(text, encoding="utf-8")
    print(f"Wrote {config}. Next: hilbertian run {shlex.quote(str(config))}")
