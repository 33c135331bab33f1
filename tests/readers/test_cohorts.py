"""Several tables as cohorts, and classes that merge labels."""

import numpy as np
import pandas as pd
import pytest

from hilbertian import run_study
from hilbertian.cli.evaluate import evaluate
from hilbertian.cli.init import init_from_data
from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.study.plan import Plan
from hilbertian.study.store import MemoryStore

MERGED = {"IBD": ["CD", "UC"], "healthy": ["HC"]}
QUICK = {"baselines": ["majority"], "metrics": ["hellinger"], "progress": False, "n_jobs": 1}


def cohort(prefix, seed, size=30):
    rng, labels = np.random.default_rng(seed), np.resize(["CD", "HC", "UC", "HC"], size)
    means = np.exp(rng.normal(size=(size, 12)) / 2 + np.outer(labels != "HC", np.arange(12) < 3))
    counts = [rng.multinomial(2000, row / row.sum()) for row in means]
    ids = pd.Index([f"{prefix}{n}" for n in range(size)], name="sample")
    table = pd.DataFrame(counts, ids, [f"taxon{n}" for n in range(12)])
    return table, pd.DataFrame({"disease": labels}, ids)


def features(folder, tables, metadata=(), **keys):
    for name, frame in {**tables, **dict(metadata)}.items():
        frame.to_csv(folder / name)
    entry = {"format": "table", "path": [*tables], "label": "disease", "protocol": "recommended"}
    entry |= {"metadata": [*metadata]} if metadata else {}
    store = MemoryStore()
    step = (
        Plan(parse_config({"datasets": {"d": entry | keys}}, folder), store).sources["d"].features
    )
    store.run([step])
    return store[step], step.key


def two(folder, a, b, **keys):
    return features(folder, {"a.csv": a[0], "b.csv": b[0]}, {"m.csv": a[1], "n.csv": b[1]}, **keys)


def test_bins_and_columns_are_joined_by_name_whatever_their_order(tmp_path):
    (a, about_a), (b, about_b) = cohort("a", 0), cohort("b", 1)
    b = b.iloc[:, :0:-1].assign(new=b["taxon0"] + 1)
    about_b = about_b.rename(columns=str.title).assign(kit=np.resize(["x", "y", "z"], 30))
    data, _ = two(tmp_path, (a, about_a), (b.T, about_b))
    expected = pd.concat([a, b]).fillna(0)
    assert (data.ids, data.bins) == (list(expected.index), list(expected))
    np.testing.assert_array_equal(data.counts.toarray(), expected)
    assert data.cohorts == ["a"] * 30 + ["b"] * 30
    assert data.labels == [*about_a["disease"], *about_b["Disease"]]
    assert data.obs["kit"] == [""] * 30 + [*about_b["kit"]]
    assert not data.warnings


def test_a_measurement_that_a_table_lacks_is_missing(tmp_path):
    b, about = cohort("b", 1)
    data, _ = two(tmp_path, cohort("a", 0), (b.iloc[:, 1:], about), values="numbers")
    assert np.isnan(data.counts.toarray()[:, 0]).tolist() == [False] * 30 + [True] * 30


def test_recurring_ids_stay_apart_and_need_metadata_for_each_table(tmp_path):
    a, b = cohort("s", 0), cohort("s", 1)
    data, _ = two(tmp_path, a, b)
    assert data.ids[::30] == ["a/s0", "b/s0"]
    assert set(data.cohorts) == {"a", "b"}
    with pytest.raises(InputError, match="in several tables"):
        features(tmp_path, {"a.csv": a[0], "b.csv": b[0]}, {"m.csv": a[1]})


def test_one_file_of_metadata_serves_all_tables(tmp_path):
    (a, about_a), (b, about_b) = cohort("a", 0), cohort("b", 1)
    about = {"m.csv": pd.concat([about_a, about_b])}
    data, _ = features(tmp_path, {"a.csv": a, "b.csv": b[1:]}, about)
    assert [each.sample for each in data.skipped] == ["b0"]


def test_the_key_follows_every_file_and_the_cohorts_names(tmp_path):
    a, b = cohort("a", 0), cohort("b", 1)
    variants = [(a, b), (a, (b[0] + 1, b[1])), (a, (b[0], b[1].assign(x=1))), ((a[0] + 1, a[1]), b)]
    keys = [two(tmp_path, *pair)[1] for pair in variants]
    about = {"m.csv": a[1], "n.csv": b[1]}
    keys.append(features(tmp_path, {"a.csv": a[0], "c.csv": b[0]}, about)[1])
    assert len(set(keys)) == 5
    (tmp_path / "moved").mkdir()
    assert two(tmp_path / "moved", a, b)[1] == keys[0]


def test_ids_that_mean_other_taxa_are_refused_until_joined_by_taxon(tmp_path):
    lineages = [f"k__Bacteria; p__P; c__C; o__O; f__F; g__G{n}" for n in range(12)]
    (a, about_a), (b, about_b) = cohort("a", 0), cohort("b", 1)
    pair = (a.T.assign(taxonomy=lineages), about_a), (b.T.assign(taxonomy=lineages[::-1]), about_b)
    with pytest.raises(InputError, match="other taxa"):
        two(tmp_path, *pair)
    data, _ = two(tmp_path, *pair, level="genus")
    np.testing.assert_array_equal(data.counts.toarray()[30:], b.iloc[:, ::-1])
    assert not data.plan.members


def test_a_table_with_no_common_bin_or_no_label_is_refused(tmp_path):
    a, (b, about) = cohort("a", 0), cohort("b", 1)
    with pytest.raises(InputError, match="shares no bin"):
        two(tmp_path, a, (b.set_axis(list("ABCDEFGHIJKL"), axis=1), about))
    with pytest.raises(InputError, match=r"n\.csv has no column 'disease'"):
        two(tmp_path, a, (b, about.rename(columns={"disease": "state"})))


def test_tables_of_one_class_each_are_pooled_and_stay_a_nuisance(tmp_path):
    (a, _), (b, _) = cohort("a", 0), cohort("b", 1)
    tables = {"sick.csv": a.assign(disease="sick"), "well.csv": b.assign(disease="well")}
    data, _ = features(tmp_path, tables)
    assert data.cohorts is None
    assert "cohort" in data.nuisance()
    assert "pooled" in data.warnings[0]


@pytest.mark.parametrize(
    ("classes", "message"),
    [({"a": ["CD"], "b": ["CD", "HC"]}, "Keep it in one"), ({"a": "CDD", "b": "HC"}, "no sample")],
)
def test_a_faulty_mapping_is_refused(tmp_path, classes, message):
    with pytest.raises(InputError, match=message):
        two(tmp_path, cohort("a", 0), cohort("b", 1), classes=classes)


def test_a_study_merges_labels_and_its_model_does_so_again(tmp_path):
    tables, about = [], []
    for seed in range(2):
        table, own = cohort("", seed)
        ids = own["disease"] + f"_{seed}" + own.index.str.zfill(2)
        tables.append(table.set_axis(ids.to_numpy()))
        about.append(own.set_axis(ids.to_numpy()).assign(diagnosis=own["disease"].to_numpy()))
    keys = {"metadata": about, "label": "disease", "classes": MERGED, **QUICK}
    result = run_study(tables, **keys)
    assert result.signal.answer == "yes"
    assert result.signal.adjusted_for == ("cohort",)
    shares = run_study([tables[0], tables[1] / 2000], **keys)
    pd.testing.assert_frame_equal(shares.scores, result.scores, atol=1e-6)

    result.save(tmp_path / "results")
    table, own = cohort("new", 5)
    table.join(own.replace("UC", "uc")).to_csv(tmp_path / "new.csv")
    model = tmp_path / "results/models/study.h5"
    evaluate(model, tmp_path / "new.csv", [], None, 1, None, tmp_path / "out")
    labels = pd.read_csv(tmp_path / "out/scores.csv").drop_duplicates("sample")["label"]
    assert labels.tolist() == ["IBD", "healthy"] * 15


def test_init_writes_the_lists_and_the_mapping(tmp_path):
    for seed, name in enumerate(["oslo", "lund"]):
        (tmp_path / name).mkdir()
        table, about = cohort(name, seed)
        table.to_csv(tmp_path / name / "otus.csv")
        about.to_csv(tmp_path / name / "metadata.csv")
    paths = [tmp_path / name / "otus.csv" for name in ("oslo", "lund")]
    init_from_data(tmp_path / "run", paths, None, None, classes=["IBD=CD,UC", "HC"])
    config = parse_config(read_config(tmp_path / "run/config.yaml"), tmp_path / "run")
    source = config.datasets[0].source
    assert [(t.cohort, t.metadata.parent.name) for t in source.tables] == [
        ("oslo", "oslo"),
        ("lund", "lund"),
    ]
    assert dict(source.merged) == {"IBD": ("CD", "UC"), "HC": ("HC",)}
    assert source.finds_cohort


def test_labels_may_be_values():
    table, about = cohort("s", 0)
    labels, keys = about["disease"], QUICK | {"split": {"outer_folds": 2}, "classes": MERGED}
    expected = run_study(table, metadata=about, label="disease", **keys).estimates
    for data, values in ((table, labels[::-1]), (table.to_numpy(), labels.to_numpy())):
        pd.testing.assert_frame_equal(run_study(data, label=values, **keys).estimates, expected)
    with pytest.raises(InputError, match="29 values"):
        run_study(table, label=labels.tolist()[1:])


def test_a_column_that_one_cohort_fills_does_not_describe_the_label(tmp_path):
    (a, about_a), (b, about_b) = cohort("a", 0, 40), cohort("b", 1, 320)
    about_a["week"] = np.arange(40) % 17 + 0.5
    about_b["disease"] = np.resize(["CD", "UC", "CD", "UC", "HC"], 320)
    data, _ = two(tmp_path, (a, about_a), (b, about_b), classes=MERGED, group="none")
    assert "week" in data.nuisance()
