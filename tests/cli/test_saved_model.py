"""What `predict` and `evaluate` say of a saved model and its input."""

import io
import re

import numpy as np
import pandas as pd
import pytest

from hilbertian import run_study
from hilbertian.cli.evaluate import evaluate
from hilbertian.cli.predict import predict
from hilbertian.model.file import save_models

QUICK = {"baselines": ["majority"], "split": {"outer_folds": 2, "folds": 2}, "progress": False}


def taxa(samples, seed):
    rng, sick = np.random.default_rng(seed), np.arange(samples) % 2
    ids = pd.Index([f"s{n}" for n in rng.permutation(samples)], name="sample")
    shares = np.exp(rng.normal(size=(samples, 30)) + np.outer(sick, np.arange(30) < 6))
    counts = rng.multinomial(5000, shares / shares.sum(axis=1, keepdims=True))
    people = pd.DataFrame({"status": np.where(sick, "case", "control")}, ids)
    return pd.DataFrame(counts, ids).add_prefix("taxon"), people


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model and its panel, and 200 new samples of which 50 are empty and 70 have no label."""
    folder, (counts, people) = tmp_path_factory.mktemp("model"), taxa(80, seed=0)
    result = run_study(counts, metadata=people, label="status", panel=4, specificity=0.9, **QUICK)
    save_models(folder, "gut", {end: each._trained for end, each in result.models.items()}, "key")
    counts, people = taxa(200, seed=1)
    counts.iloc[:50] = 0
    counts.to_csv(folder / "new.csv")
    people[:130].to_csv(folder / "labels.csv")
    return folder


def test_predict_gives_the_threshold_that_it_uses_and_sums_up_skipped_samples(folder, capsys):
    predict(folder / "gut.h5", folder / "new.csv", [], None, 1, details=False, explain=None)
    out, messages = capsys.readouterr()
    (skipped,) = (line for line in messages.splitlines() if line.startswith("Skipped"))
    assert skipped.endswith("and 47 more: empty: it has no counts")
    threshold = float(re.search(r"'case' where p_case is above (\d\.\d+)", messages)[1])
    answers = pd.read_csv(io.StringIO(out)).groupby("predicted")["p_case"]
    assert answers.max()["control"] - 5e-4 <= threshold <= answers.min()["case"] + 5e-4
    assert abs(threshold - 0.5) > 0.01


def test_evaluate_names_the_model_the_panel_and_the_data(folder, capsys):
    out = folder / "validation"
    model, labels = folder / "gut.panel.h5", folder / "labels.csv"
    evaluate(model, folder / "new.csv", [], labels, 1, None, out)
    printed = "".join(capsys.readouterr())
    assert len(printed.split()) < 200
    assert "Is there signal? Yes." in printed
    assert "Samples skipped: 70 (it has no label)." in printed
    assert pd.read_csv(out / "signal.csv")["answer"].tolist() == ["yes"]
    page = " ".join((out / "report.html").read_text(encoding="utf-8").split())
    assert len(re.findall(r"<li>taxon\d+</li>", page)) == 4
    for words in (
        "gut.panel.h5, which predicts “status”",
        "130 samples of new.csv and labels.csv: 65 “case”, 65 “control”.",
        "trained on 80 samples, restricted to a panel of 4 bins",
        "We left out 70 further samples (it has no label).",
    ):
        assert words in page
