"""Studies with false signal, from files to the verdict. benchmarks/traps.py measures the rates."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import roc_auc_score

from benchmarks import traps
from hilbertian import HilbertianClassifier, InputError, run_study
from hilbertian.config.settings import parse_config
from hilbertian.encoders.depth import Thinning
from hilbertian.evaluation.roles.resolver import resolve_roles
from hilbertian.learning.tasks import Classification
from hilbertian.readers.formats import read_dataset

LARGEST_AND_STRONGEST = 17  # and as proportions


def community(samples, seed=0, depths=2000, bins=150):
    rng = np.random.default_rng(seed)
    shares = np.exp(np.linspace(2, -6, bins) + rng.normal(0, 0.3, (samples, bins)))
    return rng.multinomial(depths, shares / shares.sum(axis=1, keepdims=True))


def run(keys):
    return run_study(keys.pop("path"), progress=False, **keys)


def auc(result, method="selected"):
    return result.estimates.set_index(["method", "measure"])["value"][method, "roc_auc"]


def study(folder, X, y, **columns):
    ids = pd.Index([f"s{n}" for n in np.random.default_rng(0).permutation(len(y))], name="sample")
    pd.DataFrame(X, ids).add_prefix("t").to_csv(folder / "bins.csv")
    pd.DataFrame({"status": y, **columns}, ids).to_csv(folder / "about.csv")
    keys = {"path": str(folder / "bins.csv"), "metadata": str(folder / "about.csv")}
    return keys | {"label": "status", "baselines": [], "association": False}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "off"),
    [
        ("depth", {"depth": "keep"}),
        ("subjects", {"group": "none"}),
        ("unnamed", {"group": "none"}),
        ("among_the_bins", {"layout": "plain"}),
        ("copies", {"duplicates": "ignore", "group": "none"}),
    ],
)
def test_only_its_guard_keeps_each_trap_from_a_yes(kind, off):
    alike = range(LARGEST_AND_STRONGEST, 54, 18)  # three, since one in twenty is a yes by chance
    assert [traps.answer(kind, number) for number in alike].count("yes") < 2
    assert [traps.answer(kind, number, **off) for number in alike].count("yes") >= 2


@pytest.mark.parametrize("kind", ["two_batches", "coinciding", "batch_in_ids", "age_as_typed"])
def test_a_recorded_cause_is_found_from_the_files(kind):
    assert traps.answer(kind, LARGEST_AND_STRONGEST) == "confounded"


@pytest.mark.parametrize("kind", ["clean", "depth", "batch"])
def test_a_real_signal_is_found_beside_a_trap(kind):
    assert traps.answer(kind, 2, 2 * traps.EFFECT) == "yes"


def test_the_benchmarks_cut_down_searches_change_no_answer(tmp_path):
    keys = traps.written("batch", 0, traps.EFFECT / 2, tmp_path)
    quick = run_study(tmp_path / "bins.csv", **traps.QUICK | keys)
    assert run_study(tmp_path / "bins.csv", baselines=[], **keys).signal == quick.signal


@pytest.mark.parametrize(
    ("column", "values", "answer"),
    [
        ("plate", ["1", "2"], "confounded"),
        ("diagnosis_code", ["1", "2"], "confounded"),
        ("c7", ["is a case", "is a control"], "yes"),
    ],
)
def test_a_column_that_equals_the_label_confounds_unless_its_values_name_it(
    tmp_path, column, values, answer
):
    X = community(40)
    X[::2, :20] *= 3
    keys = study(tmp_path, X, ["case", "control"] * 20, **{column: values * 20})
    assert run(keys | {"depth": "keep"}).signal.answer == answer


def test_a_year_that_gives_a_numeric_label_blocks(tmp_path):
    X, ages = community(60), np.random.default_rng(0).lognormal(3, 0.6, 60).round()
    X[:, 30] = 3 * ages
    keys = study(tmp_path, X, ages, birth_year=2020 - ages)
    results = run(keys | {"task": "regression", "layout": "plain", "depth": "keep"})
    assert results.confounders["finding"].tolist() == ["blocks"]


@pytest.mark.parametrize("as_shares", [False, True])
def test_the_estimator_thins_and_answers_each_sample_alike_in_any_company(as_shares):
    y = np.arange(400) % 2
    X = community(400, depths=np.where(y, 6000, 2000) + np.arange(400))
    X = X / X.sum(axis=1, keepdims=True) if as_shares else X
    guarded, kept = (HilbertianClassifier(depth=d).fit(X[:100], y[:100]) for d in ("auto", "keep"))
    assert roc_auc_score(y[100:], kept.predict_proba(X[100:])[:, 1]) > 0.95
    assert roc_auc_score(y[100:], guarded.predict_proba(X[100:])[:, 1]) < 0.6
    np.testing.assert_allclose(guarded.predict_proba(X[7:8]), guarded.predict_proba(X)[7:8])


def test_a_few_very_shallow_samples_set_the_depth_only_where_nothing_else_differs():
    y = 1 * (np.arange(200) % 16 == 0)
    X = community(200, depths=np.where(y, 200, 5000) + np.arange(200))
    assert Thinning().fit(csr_array(1.0 * X), Classification.of(y)).depth < 500
    X[y == 1] = X[y == 1, ::-1]
    assert Thinning().fit(csr_array(1.0 * X), Classification.of(y)).depth > 5000


def documents(lengths, topics, seed):
    """Words follow Zipf's law, and topic 1 uses every tenth word three times as often."""
    shares = (1 + 2 * np.outer(topics, np.arange(2000) % 10 == 9)) / np.arange(10, 2010)
    shares /= shares.sum(axis=1, keepdims=True)
    return csr_array(1.0 * np.random.default_rng(seed).multinomial(lengths, shares))


@pytest.mark.parametrize("seed", range(3))
def test_a_few_short_documents_do_not_hide_that_the_content_differs(seed):
    y = np.arange(400) % 2
    lengths = np.random.default_rng(seed).integers(20, 60, 400) + 5 * y
    lengths[:20:2] = 3
    guard, labels = Thinning(lenient=True), Classification.of(y)
    assert guard.fit(documents(lengths, y, seed), labels).is_idle
    assert guard.fit(documents(lengths, 0 * y, seed), labels).depth == 3


@pytest.mark.parametrize("ratio", [1.1, 1.5, 10])
def test_documents_that_differ_only_in_length_are_thinned(ratio):
    y = np.arange(300) % 2
    lengths = (np.random.default_rng(0).uniform(200, 260, 300) * ratio**y).astype(int)
    assert Thinning(lenient=True).fit(documents(lengths, 0 * y, 0), Classification.of(y)).depth


def test_the_estimator_refuses_a_column_that_recodes_the_label():
    y = np.arange(60) % 2
    with pytest.raises(InputError, match="recodes the label"):
        HilbertianClassifier().fit(np.column_stack([community(60), y]), y)


def test_empty_bins_change_no_answer():
    X, y = community(100, bins=30), np.arange(100) % 2
    wide = np.hstack([X, np.zeros((100, 600))])
    answers = [HilbertianClassifier().fit(x[:60], y[:60]).predict_proba(x) for x in (X, wide)]
    np.testing.assert_allclose(*answers, atol=1e-6)


@pytest.mark.slow
def test_a_panel_on_shuffled_labels_scores_at_chance(tmp_path):
    """Chosen on all the samples, 15 of these 600 bins would reach an AUC of 0.9."""
    scores = []
    for seed in range(6):
        keys = study(tmp_path, community(60, seed, 50_000, 600), ["case", "control"] * 30)
        few = {"panel": 15, "metrics": ["aitchison"], "representations": ["proportion"]}
        scores.append(auc(run(keys | few | {"bin_weights": ["none"]}), "panel"))
    assert np.mean(scores) == pytest.approx(0.5, abs=0.08)


def test_sequences_with_shuffled_labels_score_at_chance_even_in_families(tmp_path):
    rng = np.random.default_rng(0)
    letters = rng.choice([*"ACGT"], (60, 120)).repeat(3, axis=0)
    letters = np.where(rng.random(letters.shape) < 0.02, "A", letters)
    for side in (0, 1):
        own = rng.permutation(letters[90 * side : 90 * side + 90])
        records = (f">{side}{n}\n{''.join(row)}\n" for n, row in enumerate(own))
        (tmp_path / f"{side}.fasta").write_text("".join(records))
    keys = {"format": "sequences", "path": str(tmp_path), "baselines": [], "association": False}
    results = run(keys | {"transforms": ["direct"]})
    assert results.signal.units == 60
    assert auc(results) < 0.7


def test_relatives_in_a_further_view_stay_together(tmp_path):
    rng, keys = np.random.default_rng(0), study(tmp_path, community(48), [*"aaaabbbb"] * 6)
    letters = rng.choice([*"ACGT"], (12, 200)).repeat(4, axis=0)
    letters = np.where(rng.random(letters.shape) < 0.01, "A", letters)
    ids = pd.read_csv(keys["path"])["sample"]
    records = (f">{name}\n{''.join(row)}\n" for name, row in zip(ids, letters, strict=True))
    (tmp_path / "virus.fasta").write_text("".join(records))
    view = {"format": "sequences", "path": "virus.fasta"}
    entry = keys | {"format": "table", "views": {"virus": view}}
    source = parse_config({"datasets": {"study": entry}}, tmp_path).datasets[0].source
    assert len(set(resolve_roles(read_dataset(source), source).groups)) == 12


def test_a_threshold_that_too_few_samples_could_set_is_refused(tmp_path):
    keys = study(tmp_path, community(40), ["case", "control"] * 20)
    with pytest.raises(InputError, match="at least 124 samples of 'control'"):
        run(keys | {"specificity": 0.99})
