import json
import shutil
from collections import Counter
from dataclasses import fields
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.sparse import issparse

from hilbertian.cli.init import init_from_data
from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.readers.formats import read_dataset, read_new
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.source import Source


@pytest.fixture(scope="session")
def inputs():
    return Path(__file__).parents[1] / "inputs"


@pytest.fixture(scope="session")
def clean(inputs):
    """What every other way of saving counts.csv must give."""
    return read_dataset(Source("table", inputs / "counts.csv", label="site"))


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def table(write):
    """Read this content as a table, whose label is `site` unless the keys say otherwise."""

    def table(content, metadata=None, name="table.csv", **keys):
        if metadata is not None:
            keys["metadata"] = write("metadata.csv", metadata)
        return read_dataset(Source("table", write(name, content), **({"label": "site"} | keys)))

    return table


@pytest.fixture(scope="session")
def png():
    def png(colour, size=(4, 4)):
        buffer = BytesIO()
        Image.new("RGBA"[: len(colour)], size, colour).save(buffer, "PNG")
        return buffer.getvalue()

    return png


@pytest.fixture
def pack(tmp_path):
    """An archive of a folder, with the folder itself at its top."""

    def pack(folder, kind):
        return Path(shutil.make_archive(tmp_path / "packed", kind, folder.parent, folder.name))

    return pack


@pytest.fixture(scope="session")
def facts():
    """A data set as values that can be compared."""

    def facts(dataset):
        return dataset.ids, dataset.bins, dataset.labels, dataset.counts.toarray().tolist()

    return facts


@pytest.fixture(scope="session")
def reasons():
    return lambda result: {entry.sample: entry.reason for entry in result.skipped}


@pytest.fixture(scope="session")
def predict():
    """New input as {id: (counts in the model's bins, mass outside them)}."""

    def predict(dataset, path, **options):
        width, rows = len(dataset.bins), {}
        for batch in read_new(dataset.plan, dataset.bins, path, **options):
            for name, row in zip(batch.ids, batch.counts.toarray(), strict=True):
                rows[name] = row[:width].tolist(), row[width:].sum()
        return rows

    return predict


@pytest.fixture
def init(tmp_path_factory, capsys):
    """The data set that `init`'s config gives, that config's source, and what it printed."""

    def init(data, metadata=None, label=None, task=None):
        folder = tmp_path_factory.mktemp("project")
        init_from_data(folder, [data], metadata and [metadata], label, task)
        (entry,) = parse_config(read_config(folder / "config.yaml"), folder).datasets
        return read_dataset(entry.source), entry.source, capsys.readouterr().out

    return init


@pytest.fixture(scope="session")
def predicts_itself():
    """A model gives each sample of its training file one row, with the training counts."""

    def check(dataset, path, unlabelled=0):
        stored, width = ReadPlan(**json.loads(json.dumps(vars(dataset.plan)))), len(dataset.bins)
        rows = [r for batch in read_new(stored, dataset.bins, path) for r in batch.counts.toarray()]
        assert len(rows) == len(dataset.ids) + unlabelled
        assert not any(row[width:].any() for row in rows)
        trained, predicted = (
            Counter(tuple(r[:width]) for r in x) for x in (dataset.counts.toarray(), rows)
        )
        assert trained <= predicted

    return check


@pytest.fixture(scope="session")
def same_samples():
    """Assert that two data sets agree in every field, and so do their views."""

    def check(found, expected):
        def numbers(values):
            if not issparse(values):
                return list(values)
            return [values.shape, values.indptr, values.indices, values.data]

        for own, other in zip(numbers(found.values), numbers(expected.values), strict=True):
            np.testing.assert_array_equal(own, other)
        for name in {each.name for each in fields(found)} - {"values", "others"}:
            assert getattr(found, name) == getattr(expected, name), name
        assert list(found.others) == list(expected.others)
        for name, view in found.others.items():
            check(view, expected.others[name])

    return check
