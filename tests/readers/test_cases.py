"""Small studies as instruments and tools save them, from `init` to the reading of new input.

Each has a case.json with the arguments of `init` and the right result. Where it has `or_message`,
a refusal or a note that matches that pattern is right too.
"""

import json
import os
import re
from pathlib import Path

import pytest

from hilbertian.cli.init import init_from_data
from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.readers.formats import read_dataset, read_new


def cases():
    data = os.environ.get("HILBERTIAN_DATA")
    files = sorted(Path(data).resolve().parent.glob("inputs/*/case.json")) if data else []
    if not files:
        reason = "needs the folder `inputs` beside the one that HILBERTIAN_DATA names"
        yield pytest.param(None, marks=pytest.mark.skip(reason=reason))
    for file in files:
        yield pytest.param(file.parent, id=file.parent.name)


@pytest.mark.parametrize("folder", list(cases()))
def test_a_study_is_read_from_init_alone(folder, tmp_path, capsys):
    case = json.loads((folder / "case.json").read_text("utf-8"))
    options = dict(zip(case["init"][::2], case["init"][1::2], strict=True))
    path = folder / options["--from"]
    metadata = [folder / options["--metadata"]] if "--metadata" in options else None

    def is_allowed(message):
        pattern = case.get("or_message")
        return pattern and re.search(pattern, message.replace(str(folder), ""))

    try:
        init_from_data(tmp_path, [path], metadata, options.get("--label"))
    except InputError as error:
        if is_allowed(str(error)):
            return
        raise
    printed = capsys.readouterr().out.replace(str(tmp_path), "")
    (entry,) = parse_config(read_config(tmp_path / "config.yaml"), tmp_path).datasets
    dataset = read_dataset(entry.source)
    found = {
        "samples": len(dataset.ids),
        "classes": len(set(dataset.labels)),
        "bins_or_channels": len(dataset.bins),
    }
    expected = {key: case[key] or found[key] for key in found}
    assert found == expected or is_allowed(printed), f"{case['expect']} Found {found}."

    batches = list(read_new(dataset.plan, dataset.bins, path))
    new_ids = [name for batch in batches for name in batch.ids]
    assert len(dataset.ids) <= len(new_ids) <= len(dataset.ids) + len(dataset.skipped)
