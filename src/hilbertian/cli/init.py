"""`hilbertian init`."""

import os
import re
import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from hilbertian.errors import InputError, listing
from hilbertian.installation import PRESETS

if TYPE_CHECKING:
    from hilbertian.readers.survey import Survey

_FOLDS = 10
# The share of a class that reaches the training part, less a little for uneven groups.
_TRAINING_SHARE = 0.75


def init_from_preset(folder: Path, preset: str) -> None:
    _write(_free_name(folder), PRESETS[preset].read_text(encoding="utf-8"))


def init_from_data(
    folder: Path, data: Path, metadata: Path | None, label: str | None, task: str | None = None
) -> None:
    from hilbertian.readers.survey import survey

    config = _free_name(folder)
    if (folder / "results").resolve().is_relative_to(data.resolve()):
        raise InputError(
            f"{folder} is inside the data, so results would be read as samples. "
            f"Choose a folder outside {data}."
        )
    column = int(label) if label and label.isdecimal() else label
    found = survey(data, metadata=metadata, label=column, task=task or "classification")
    settings = {
        key: _seen_from(folder, value) if isinstance(value, Path) else value
        for key, value in found.settings.items()
    }
    lines = [_line(key, value) for key, value in settings.items()]
    if found.dataset is None and not found.label_candidates:
        table = found.settings.get("metadata", data)
        print(f"No column of {table} looks like the classes.")
        print("Run `init` with --metadata FILE, a table of each sample's id and class, or name the")
        print("column with --label COLUMN. Or set `metadata` and `label` in the config.")
        if "metadata" not in settings:
            lines += ["# metadata: labels.csv # each sample's id and class"]
        lines += ["# label: diagnosis # the column of classes"]
    elif found.dataset is None:
        candidates = listing(found.label_candidates, 30)
        print(f"Cannot tell which column holds the classes. The candidates are {candidates}.")
        print("Set `label` in the config, or run `init` with --label COLUMN.")
        lines += [
            "# Keep one of these:",
            *(f"# {_line('label', c)}" for c in found.label_candidates),
        ]
    else:
        lines += _describe(found)
        if "label" not in settings and found.label_candidates:
            print("The classes are the data's own. To take them from the metadata, set `label`.")
    if found.group_candidates:
        print(f"If {listing(found.group_candidates)} names the samples' subjects, set `group`.")
        lines += ["# Samples of one subject must stay on one side of a split:"]
        lines += [f"# {_line('group', column)}" for column in found.group_candidates]

    name = re.sub(r"\W+", "_", data.resolve().name.partition(".")[0]).strip("_")[:50] or "data"
    entry = "".join(f"    {line}\n" for line in lines)
    protocol = PRESETS["demo"].read_text(encoding="utf-8").partition("\n# A data set may")
    head = "# Relative paths start at this file's folder.\n\ndatasets:\n"
    _write(config, f"{head}  {name}:\n{entry}{''.join(protocol[1:])}")


def _describe(found: "Survey") -> list[str]:
    """Print what the data hold, and give the keys that they call for."""
    dataset = found.dataset
    assert dataset is not None
    sizes = Counter(dataset.labels)
    samples, bins = dataset.counts.shape
    if dataset.task == "regression":
        low, high = min(dataset.labels, key=float), max(dataset.labels, key=float)
        print(f"Found {samples} samples, {bins} bins, labels from {low} to {high}.")
        for note in dataset.notes:
            print(note)
        return []
    print(
        f"Found {found.settings['format']}: {samples} samples, {bins} bins, {len(sizes)} classes."
    )
    for name, size in sorted(sizes.items())[:30]:
        print(f"  {size:>7}  {name}")
    if len(sizes) > 30:
        print(f"  and {len(sizes) - 30} more classes")
    for note in dataset.notes:
        print(note)
    for reason, count in Counter(skipped.reason for skipped in dataset.skipped).most_common(5):
        print(f"Left out {count} sample(s): {reason}")
    folds = int(min(sizes.values()) * _TRAINING_SHARE)
    if folds >= _FOLDS:
        return []
    if folds >= 2:
        return [f"split: {{folds: {folds}}} # the smallest class is too small for {_FOLDS}"]
    least = int(_FOLDS / _TRAINING_SHARE) + 1
    print("Some classes are too small for cross-validation: set `min_class_size` or `classes`.")
    return [f"# min_class_size: {least} # leaves out the classes that cannot fill {_FOLDS} folds"]


def _line(key: str, value: Any) -> str:
    value = list(value) if isinstance(value, tuple) else value
    style = '"' if isinstance(value, str) and not value.isprintable() else None
    text = yaml.safe_dump(
        [value], default_flow_style=True, default_style=style, allow_unicode=True, width=10**6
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
