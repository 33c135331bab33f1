import shutil
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

from hilbertian.evaluation.comparison import compare
from hilbertian.evaluation.ranking import repeat_winners
from hilbertian.evaluation.results import TEST, Method
from hilbertian.report import escape, findings
from hilbertian.report.page import write_report
from hilbertian.report.paragraph import methods_paragraph

PROVENANCE = {"config": {"path": "</pre><b>x"}, "versions": {"numpy": "2.0"}, "platform": "Linux"}
JS = Method("plain", "js", "direct")


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report, and checks what must hold for every one."""

    def show(*datasets):
        write_report(datasets, PROVENANCE, tmp_path)
        address, requests, errors = (tmp_path / "report.html").as_uri(), [], []
        page = browser.new_page(viewport={"width": 1200, "height": 800}, offline=True)
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
        assert errors == []
        assert [url for url in requests if not url.startswith("data:")] == [address]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 1200
        assert page.locator("section").first.get_attribute("id") == "verdict"
        assert page.locator("figure img").count() == len(list(tmp_path.glob("figures/*.svg")))
        return page

    return show


def test_photos_get_thumbnails_swatches_and_the_papers_figures(show, make_results):
    results = make_results(photos=True, format="corel1000", repeats=3, baselines=["majority"])
    page, comparison = show(results), compare(results)
    assert page.inner_text(".quote") == f"{comparison.selected.value:.3f}"
    assert page.locator("figure").count() == 4
    mistakes = findings.worst_mistakes(results)
    assert page.locator(".mistakes img").count() == len(mistakes) > 0
    assert page.locator(".swatch").count() == 3 * 8
    assert page.locator(".paper").first.inner_text() == "(0.282)"
    assert "stands in for the paper’s Corel14" in page.inner_text("#table")
    assert page.evaluate("(t => t.scrollWidth <= t.clientWidth)(document.querySelector('.wide'))")


def test_names_stay_text_and_files_stay_in_their_folder(
    show, make_results, awkward_names, tmp_path
):
    results = make_results(
        awkward_names[1],
        classes=[*awkward_names, "_hidden", "$\\frac$"],
        prefix=awkward_names[1],
        metrics=awkward_names[1:3],
        similarities=[awkward_names[6]],
    )
    page = show(results, make_results("../A", metrics=["js"]), make_results("a", metrics=["js"]))
    assert page.locator("b, img[src=x]").count() == 0
    assert page.locator(".verdict h3").first.inner_text() == awkward_names[1]
    shown = page.locator(".bins h4").all_inner_texts()
    assert set(shown) > {escape.printable(name) for name in awkward_names}
    assert len(list(tmp_path.glob("figures/*"))) == 12
    (sample_map,) = tmp_path.glob("figures/1-*-map.svg")
    legend = "".join(ElementTree.parse(sample_map).getroot().itertext())
    assert "_hidden" in legend
    assert "$\\frac$" in legend


def test_a_hundred_classes_of_8000_samples_make_a_small_page(show, make_results, tmp_path):
    page = show(make_results(classes=[f"species {i}" for i in range(100)], n=8000))
    assert (tmp_path / "report.html").stat().st_size < 1_000_000
    assert page.evaluate("document.body.scrollHeight") < 8000


def test_one_perfect_method_on_two_classes_with_nothing_to_show(show, make_results):
    results = make_results(classes="ab", metrics=["js"], transforms=["direct"], duplicates=0)
    truth, (run,) = results.y[results.folds[0] == TEST], results.evaluations[JS]
    run = replace(run, predicted=truth, decision=np.eye(2)[truth], chosen=(0, 0))
    run = replace(run, penalties=np.ones(1), cv_errors=np.zeros((1, 1)))
    insight = replace(
        results.insight,
        coordinates=np.zeros((150, 2)),
        influence=np.zeros((2, 30)),
        twin=np.full(30, -1),
    )
    page = show(
        replace(
            results, evaluations={JS: [run]}, selected=repeat_winners({JS: [run]}), insight=insight
        )
    )
    assert page.locator("img[alt^='ROC curve']").count() == 1
    for words in ("No other method was tried", "was no mistake", "No sample in the test set"):
        assert words in page.inner_text("main")


def test_only_the_winners_warnings_stand_in_the_verdict(show, make_results):
    results = make_results(metrics=["js", "tv"], transforms=["direct"])
    failed = {("plain", "js"): (False, -0.1), ("plain", "tv"): (False, -0.1)}
    page = show(replace(results, schoenberg=failed))
    ours, others = (f"{part} .warning:has-text('Schoenberg')" for part in (".verdict", "#table"))
    assert f"{compare(results).winner.metric} fails" in page.inner_text(ours)
    assert page.locator(others).count() == 1


def test_findings_equal_a_count_by_hand(make_results):
    results = make_results(metrics=["js"], transforms=["direct"])
    run, tested = results.evaluations[JS][0], np.flatnonzero(results.folds[0] == TEST)
    truth = results.y[tested]
    margins = {
        sample: values.max() - values[label]
        for sample, label, values in zip(tested, truth, run.decision, strict=True)
        if values.argmax() != label
    }
    worst = [mistake.sample for mistake in findings.worst_mistakes(results)]
    assert worst == sorted(margins, key=margins.get, reverse=True)
    lone = [i for i in range(30) if i % 4]
    twins = findings.near_twins(results)
    assert (twins.count, twins.losses[1]) == pytest.approx(
        (8, np.mean(run.predicted[lone] != truth[lone]))
    )
    assert findings.confusion(results).sum(axis=1).tolist() == [10, 10, 10]
    top = results.dataset.bins[results.insight.influence[1].argmax()]
    assert findings.ranked_bins(results, results.dataset.bins)["b"][0].name == top
    totals = results.dataset.counts.toarray()[2::3].sum(axis=1)
    assert findings.totals_by_label(results)[2].median == np.median(totals)


def test_the_methods_paragraph_describes_what_was_run(make_results):
    plain = make_results(transforms=["direct"])
    grouped = replace(plain.dataset, groups=[str(i // 3) for i in range(150)])
    fixed = replace(plain.dataset, is_test=list(plain.folds[0] == TEST))
    for results, said, unsaid in [
        (plain, ["20% of the samples", "4-fold", "McNemar"], ["λ", "Nadeau", "groups"]),
        (make_results(repeats=5, outer_folds=True), ["5 stratified outer", "Nadeau", "λ"], ["20%"]),
        (replace(plain, dataset=grouped), ["50 groups", "sign-flip", "bootstrap"], ["McNemar"]),
        (replace(plain, dataset=fixed), ["fixed set of 30 samples"], ["random"]),
        (replace(plain, scoring="balanced_error"), ["test balanced error"], ["McNemar"]),
    ]:
        text = methods_paragraph(results, compare(results))
        assert [words for words in said + unsaid if words in text] == said
