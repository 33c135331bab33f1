"""The sections that need a trained model, on reports that the commands themselves write."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import yaml
from sklearn.metrics import roc_auc_score

pytestmark = pytest.mark.slow

MARKER = "Fusobacterium_nucleatum_subsp_animalis [ref_mOTU_v2_0776], as binned in the year 2019"
TAXA = [*(f"taxon_{i}" for i in range(29)), MARKER]
QUICK = {"protocol": "recommended", "baselines": ["majority"], "split": {"outer_folds": 3}}


def hilbertian(folder, *words):
    command = [sys.executable, "-m", "hilbertian", *words, "--cores", "1"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def run(folder, **datasets):
    (folder / "config.yaml").write_text(yaml.safe_dump(QUICK | {"datasets": datasets}))
    hilbertian(folder, "run", "config.yaml")
    return folder / "results"


def write_study(folder, name, seed):
    """Two visits of each of 60 patients. The ill have more of one taxon, are older, and were
    sequenced three times as deep."""
    rng, patient = np.random.default_rng(seed), np.arange(120) // 2
    ill, ids = patient % 2, [f"{name}{row}" for row in rng.permutation(120)]
    logs = rng.normal(size=(60, 30))[patient] + rng.normal(0, 0.5, (120, 30))
    logs[:, -1] += 3 * ill - 2
    counts = rng.multinomial(1000 + 2000 * ill, np.exp(logs) / np.exp(logs).sum(axis=1)[:, None])
    pd.DataFrame(counts, ids, TAXA).to_csv(folder / f"{name}.csv", index_label="sample")
    columns = {
        "status": np.where(ill, "ill", "healthy"),
        "patient": [f"P{each}" for each in patient],
        "age": (rng.normal(50, 9, 60)[patient] + 9 * ill).round(),
    }
    pd.DataFrame(columns, ids).to_csv(folder / f"{name}-samples.csv", index_label="sample")


def text_in(path):
    return "".join("".join(ElementTree.parse(path).getroot().itertext()).split())


def rising(path):
    """Whether the first curve of a figure ends higher than it starts."""
    line = re.search(r'd="([^"]+)"[^>]*fill: none; stroke: #0072b2', path.read_text())[1].split()
    return float(line[-1]) < float(line[2])


@pytest.fixture(scope="module")
def results(visit, tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    write_study(folder, "gut", seed=0)
    keys = {"format": "table", "path": "gut.csv", "metadata": "gut-samples.csv", "label": "status"}
    return run(folder, gut=keys | {"covariates": ["age"], "panel": 3, "specificity": 0.9})


@pytest.fixture(scope="module")
def page(visit, results):
    return visit(results)


def test_the_card_has_the_covariates_the_panel_and_what_the_checks_did(page, results):
    assert page.inner_text("h1") == "How well is “status” (healthy or ill) predicted?"
    estimates = pd.read_csv(results / "estimates.csv").set_index(["method", "measure"]).value
    for words in (
        "Is there signal? Yes.",
        "Do the histograms add to the covariates? Yes.",
        f"panel of 3 bins do? AUC {estimates['panel', 'roc_auc']:.3f}.",
        "alone scores an AUC of 1.000. Samples were thinned",
        "kept together, found by the column “patient”",
        "threshold for a specificity of 0.9",
        "answers “ill” where its probability is above",
    ):
        assert words in page.inner_text(".verdict")
    shown = page.locator(".rates td[data-title=sensitivity]").all_inner_texts()
    assert [cell.split()[0] for cell in shown] == [
        f"{estimates[method, 'sensitivity']:.3f}"
        for method in ("selected", "selected+covariates", "panel")
    ]


def test_the_checks_say_what_was_found(page, results):
    found = dict(
        zip(*(page.locator(f".checks {t}").all_inner_texts() for t in ("dt", "dd")), strict=True)
    )
    assert "the saved model thins them to 1,000" in found["Depth"]
    assert "120 samples fall into 60 groups" in found["Subjects"]
    assert "The label goes with “age”" in found["Metadata"]
    (row,) = pd.read_csv(results / "confounders.csv").itertuples()
    assert f"{row.within:.3f}" in page.inner_text(".confounders")
    assert sum(map(int, page.locator(".cross td").all_inner_texts())) == 120


def test_the_marker_leads_the_list_the_curves_and_the_panel_under_its_whole_name(page, results):
    assert page.locator(".bins li span").first.inner_text() == MARKER
    panel = pd.read_csv(results / "panel-bins.csv")["bin"].tolist()
    assert page.locator(".panel li").all_inner_texts() == panel
    assert (panel[0], len(panel)) == (MARKER, 3)
    for figure in ("bins", "curves"):
        assert MARKER.replace(" ", "") in text_in(results / f"figures/1-gut-{figure}.svg")
    assert rising(results / "figures/1-gut-curves.svg")
    assert pd.read_csv(results / "panel.csv")["size"].max() == 3
    assert page.locator("img[alt^='A panel']").count() == 1
    assert f"'taxon_0' to {MARKER!r}" in page.inner_text("main")


def test_every_link_leads_to_a_file(page, results):
    links = page.eval_on_selector_all("#files a", "all => all.map(a => a.textContent)")
    assert {"models/gut+covariates.h5", "models/gut.panel.h5", "panel.csv"} < set(links)
    assert [link for link in links if not (results / link).is_file()] == []


def evaluated(results, name):
    words = f"{name}.csv", "--metadata", f"{name}-samples.csv", "--out", name
    hilbertian(results.parent, "evaluate", "results/models/gut.h5", *words)
    return results.parent / name


def test_the_report_of_evaluate_agrees_with_its_scores(visit, results):
    write_study(results.parent, "new", seed=1)
    page = visit(out := evaluated(results, "new"))
    scores = pd.read_csv(out / "scores.csv").query("`class` == 'ill'")
    auc = roc_auc_score(scores.label == "ill", scores.probability)
    assert page.inner_text("h1") == "How well does gut.h5 do on new.csv?"
    assert page.inner_text(".quote") == f"{auc:.3f}"
    for words in ("Is there signal? Yes.", "For “ill”: sensitivity", "60 groups", "calibrated"):
        assert words in page.inner_text(".verdict")
        assert words in (out / "verdict.txt").read_text()
    assert page.locator("figure img").count() == len([*out.glob("figures/*.pdf")]) == 4


def test_evaluate_on_controls_alone_gives_a_specificity_and_no_auc(visit, results):
    write_study(results.parent, "well", seed=2)
    for path in results.parent.glob("well*.csv"):
        pd.read_csv(path).query("index % 4 < 2").to_csv(path, index=False)
    text = visit(evaluated(results, "well")).inner_text("main")
    assert "specificity 0." in text
    assert [words for words in ("AUC", "sensitivity", "n/a", "nan") if words in text] == []


@pytest.mark.slow
def test_points_get_their_populations_and_signed_numbers_their_curves(visit, tmp_path):
    rng, ids = np.random.default_rng(0), [f"s{row}" for row in range(60)]
    (tmp_path / "cells").mkdir()
    for row, name in enumerate(ids):
        cells = pd.DataFrame(rng.normal(size=(150, 3)), columns=["CD3", "CD4", "CD8"])
        cells.loc[: 10 + 50 * (row % 2), "CD4"] += 4
        cells.to_csv(tmp_path / f"cells/{name}.csv", index=False)
    levels = pd.DataFrame(rng.normal(size=(60, 6)), ids).add_prefix("level_")
    levels.to_csv(tmp_path / "levels.csv", index_label="sample")
    labels = {
        "status": ["healthy", "ill"] * 30,
        "age": 50 - 9 * levels.level_2 + rng.normal(0, 4, 60),
    }
    pd.DataFrame(labels, ids).to_csv(tmp_path / "samples.csv", index_label="sample")
    numbers = {"format": "table", "path": "levels.csv", "values": "numbers", "task": "regression"}
    results = run(
        tmp_path,
        age=numbers | {"metadata": "samples.csv", "label": "age"},
        blood={"format": "points", "path": "cells", "metadata": "samples.csv", "label": "status"},
    )
    age, blood = visit(results).locator(".dataset").all()
    assert age.locator(".bins li").first.inner_text().split()[:2] == ["▼", "level_2"]
    assert not rising(results / "figures/1-age-curves.svg")
    assert "CD4 high" in blood.locator(".bins li:not(.against)").first.inner_text()
    assert "CD4" in text_in(results / "figures/2-blood-populations.svg")
    assert "each channel’s mean, spread" in blood.inner_text()
    assert blood.locator("img[alt='Gates for the leading populations']").count() == 1
