"""Public data sets, as they are downloaded, with the format and keys that `init` finds."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from hilbertian.readers.datasets.corel1000 import CLASSES
from hilbertian.readers.formats import read_dataset
from hilbertian.readers.inspection import inspect_data

SIZES = {
    "reuters21578.tar.gz": {"earn": 3931, "acq": 2327, "money-fx": 712, "grain": 576, "crude": 539},
    "webkb-data.gtar.gz": {"student": 1641, "faculty": 1124, "course": 930, "project": 504},
    "test1.tar": dict.fromkeys(CLASSES, 100),
    "bbc.tar.gz": {
        "sport": 511,
        "business": 510,
        "politics": 417,
        "tech": 401,
        "entertainment": 386,
    },
    "microbiome/ravel-otutable.txt": {"low": 245, "high": 97},
    "microbiome/kostic-otutable.txt": {"Healthy": 86, "Tumor": 86},
    "microbiome/sokol.biom": {"Crohn's disease": 62, "Healthy": 19},
}


@pytest.mark.parametrize("name", SIZES)
def test_class_sizes(real_data, name):
    dataset = inspect_data(real_data / name).dataset
    assert Counter(dataset.labels) == SIZES[name]
    assert len(set(dataset.ids)) == len(dataset.ids)
    assert dataset.counts.has_canonical_format


def test_kostics_pairs_and_how_little_ravel_shares_with_them(real_data, predict):
    folder = real_data / "microbiome"
    found = inspect_data(folder / "kostic-otutable.txt")
    kostic = read_dataset(replace(found.source, group="ControlVar"))
    assert set(Counter(kostic.groups).values()) == {2}
    ravel = predict(kostic, folder / "ravel-otutable.txt")
    assert len(ravel) == 394
    totals = np.loadtxt(folder / "ravel-otutable.txt")[:, 1:].sum(axis=0)
    assert [sum(known) + unknown for known, unknown in ravel.values()] == totals.tolist()
    assert sum(unknown for _, unknown in ravel.values()) > totals.sum() / 2


@pytest.mark.parametrize(
    ("name", "trained", "tested", "classes"),
    [("ohsumed.tar.gz", 3357, 4043, 23), ("r8.tar.gz", 5485, 2189, 8)],
)
def test_corpora_keep_their_own_split(real_data, name, trained, tested, classes):
    dataset = inspect_data(real_data / name).dataset
    assert Counter(dataset.is_test) == {False: trained, True: tested}
    assert len(set(dataset.labels)) == classes


def test_pcawgs_bins_are_named_by_two_columns(real_data, write):
    path = real_data / "pcawg-sbs96.csv"
    ids = path.read_text().partition("\n")[0].split(",")[2:]
    types = "".join(f"{name},{name.partition('::')[0]}\n" for name in ids)
    dataset = inspect_data(path, metadata=write("types.csv", "id,type\n" + types)).dataset
    assert (dataset.counts.shape, dataset.bins[0]) == ((2780, 96), "C>A ACA")
