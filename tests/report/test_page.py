import io
import shutil
import subprocess
from dataclasses import replace
from urllib.parse import unquote
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from scipy.sparse import csr_array
from sklearn.calibration import calibration_curve

from hilbertian.evaluation.comparison import compare, compare_all
from hilbertian.evaluation.interpretation.mistakes import confusion, worst_mistakes
from hilbertian.evaluation.results import TEST, Importance, Insight, Method, Signal
from hilbertian.evaluation.scored import Scored
from hilbertian.readers.samples import Skipped
from hilbertian.readers.source import Source
from hilbertian.report import escape, listings
from hilbertian.report.figures.answers import calibration_points
from hilbertian.report.page import methods_paragraph, write_report
from hilbertian.report.tables import write_tables

PROVENANCE = {"config": {"path": "</pre><b>x"}, "versions": {"numpy": "2.0"}, "platform": "Linux"}
JS = Method("plain", "js", "direct")


def opened(visit, datasets, folder):
    write_report(compare_all(datasets), PROVENANCE, folder)
    page = visit(folder)
    assert page.locator("figure img").count() == len(list(folder.glob("figures/*.svg")))
    return page


@pytest.fixture
def show(visit, tmp_path):
    return lambda *datasets: opened(visit, datasets, tmp_path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("mixed")


@pytest.fixture(scope="module")
def datasets(make_results, make_recommended):
    old = make_results(
        "my news",
        metrics=["geodesic", "chi2", "hellinger", "js", "tv", "euclidean", "alpha2_beta1"],
        format="reuters",
        schoenberg={("plain", "geodesic"): (False, -0.1)},
    )
    old = replace(
        old,
        dataset=replace(
            old.dataset,
            notes=("The rows of rank species are bins.",),
            warnings=("a bin equals the label.",),
        ),
    )
    return [
        make_recommended(cohorts=True),
        make_recommended("age", classes=()),
        old,
    ]


@pytest.fixture(scope="module")
def mixed_page(visit, datasets, folder):
    write_tables(compare_all(datasets), folder)
    return opened(visit, datasets, folder)


@pytest.fixture
def mixed(mixed_page):
    """A report on cohorts, a regression and the paper's protocol."""
    mixed_page.set_viewport_size({"width": 1200, "height": 800})
    mixed_page.emulate_media(media="screen", forced_colors="none")
    return mixed_page


def test_the_card_answers_each_question_and_tabulates_the_headline(mixed, datasets):
    card, comparison = mixed.locator(".verdict").first, compare(datasets[0])
    assert card.locator(".answer").count() == 2
    assert card.locator(".signal").inner_text() == "Is there signal? Yes. p = 0.001."
    assert "The positive class is “cancer”" in card.inner_text()
    shown = [
        row.split() for row in card.locator(".wide:not(.rates) td:nth-child(2)").all_inner_texts()
    ]
    aucs = [estimates["roc_auc"] for estimates in comparison.estimates.values()]
    assert shown == [[f"{a.value:.3f}", f"{a.low:.3f}", "to", f"{a.high:.3f}"] for a in aucs]
    assert card.locator(".quote").inner_text() == shown[0][0]
    assert "geodesic fails Schoenberg" in mixed.inner_text("#table .warning")
    assert "rank species" in mixed.inner_text("main")
    doubt = mixed.locator(".checklist li:has(.doubtful)").last.inner_text()
    assert doubt.split(maxsplit=1) == ["doubtful", "Input. a bin equals the label."]
    assert "rank species" not in mixed.inner_text("#verdict")


def test_the_page_links_every_file_with_a_command(mixed, folder):
    links = mixed.eval_on_selector_all(
        "a", "all => all.map(a => a.download ? 'figures/' + a.download : a.getAttribute('href'))"
    )
    files = {str(path.relative_to(folder)) for path in folder.rglob("*.*")} - {"report.html"}
    models = {f"models/{name}.h5" for name in ("gut", "age", "my news")}
    assert {unquote(link) for link in links if link[0] != "#"} == files | models
    assert all(mixed.locator(link).count() == 1 for link in links if link[0] == "#")
    assert "hilbertian predict 'models/my news.h5' NEW_INPUT" in mixed.inner_text("#files")


def test_each_task_has_its_own_figures_bins_and_members(mixed, datasets, folder):
    def figures(slug):
        return {path.stem.removeprefix(slug) for path in folder.glob(f"figures/{slug}*")}

    shared = {"errors", "cv", "map", "bins", "depth", "markers"}
    curves = {"roc", "precision-recall", "calibration"}
    assert figures("1-gut-") == shared | curves | {"confusion", "cohorts"}
    assert figures("2-age-") == shared | {"predicted"}

    for section, results in zip(mixed.locator(".dataset").all(), datasets[:2], strict=False):
        found = results.importance
        top = found.importance.toarray()[0].argmax()
        assert section.locator(".bins li").first.inner_text().split() == [
            "▲" if found.direction[0, top] > 0 else "▼",
            *(
                f"Genus{top}",
                "species",
                results.dataset.bins[top],
                f"{found.stability[0, top]:.0%}",
            ),
        ]
        assert section.locator(".association .winner").inner_text().split() == ["omnibus", "0.004"]
        weights = map(float, section.locator(".weight").all_inner_texts())
        assert sum(weights) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("paper", ["A4", "Letter"])
def test_every_column_and_warning_survives_printing(mixed, paper, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("pdftotext is not installed")
    tables = ".estimates tr, .results tr, .comparisons tr, .warning"
    rows = mixed.locator(tables).all_inner_texts()
    mixed.emulate_media(media="print")
    mixed.evaluate("document.querySelectorAll('details').forEach(d => d.open = false)")
    mixed.pdf(path=tmp_path / "page.pdf", format=paper, margin={"left": "2cm", "right": "2cm"})
    mixed.evaluate("document.querySelectorAll('details').forEach(d => d.open = true)")
    text = subprocess.check_output(["pdftotext", "-raw", tmp_path / "page.pdf", "-"], text=True)
    printed = "".join(text.split())
    assert "Schoenberg" in printed
    assert '"numpy":"2.0"' in printed  # the provenance, which is folded on the screen
    assert [row for row in rows if "".join(row.split()) not in printed] == []


def test_on_a_phone_numbers_show_and_a_table_that_scrolls_says_so(mixed):
    mixed.set_viewport_size({"width": 320, "height": 800})
    hidden = "cells => cells.filter(cell => cell.getBoundingClientRect().right > 320).length"
    assert mixed.eval_on_selector_all("table:not(.results) td", hidden) == 0
    table = mixed.locator(".wide:has(.results)").first

    def edge():
        """The brightness of the heading's last pixel."""
        image = Image.open(io.BytesIO(table.screenshot())).convert("L")
        return image.getpixel((image.width - 2, 2))

    assert edge() < 215
    table.evaluate("table => table.scrollLeft = 1000")
    assert edge() > 245
    assert table.locator("tbody tr:not(.first) th").first.bounding_box()["x"] > 0


def test_in_high_contrast_each_bin_keeps_its_bar(mixed):
    mixed.emulate_media(forced_colors="active")
    lengths = []
    for row in mixed.locator(".bins ol").first.locator("li").all()[:9:4]:
        pixels = np.array(Image.open(io.BytesIO(row.screenshot())).convert("L"))
        lengths.append(np.mean(pixels[-3] < 100))
    assert lengths[0] > 0.99
    assert lengths[0] > lengths[1] > lengths[2] > 0.2


def test_the_first_screen_says_what_each_data_set_predicts(mixed):
    rows = mixed.locator(".overview tbody tr")
    assert [text.split("\t")[:2] for text in rows.all_inner_texts()] == [
        ["gut", "“diagnosis” (cancer or control)"],
        ["age", "“diagnosis” (a number)"],
        ["my news", "the label (3 classes)"],
    ]
    assert rows.last.evaluate("row => row.getBoundingClientRect().bottom + scrollY") < 600


def test_the_first_screen_says_whether_to_trust_a_confounded_study(show, make_recommended):
    signal = Signal("confounded", 0.4, 0.001, ("age",), ("age",))
    results = make_recommended(cohorts=True, signal=signal, depths=[{"main": 900}] * 5)
    warnings = ["The input is odd in some way, and it takes this many words to say so."] * 9
    page = show(replace(results, dataset=results.dataset.with_warnings(*warnings)))
    page.set_viewport_size({"width": 1280, "height": 800})
    for part in (".signal", ".figure", ".checklist"):
        assert page.eval_on_selector(part, "part => part.getBoundingClientRect().bottom") < 800
    assert 'not_confounders: ["age"]' in page.inner_text(".signal")
    outcomes = page.locator(".outcome").all_inner_texts()
    assert outcomes == ["doubtful", "doubtful", "acted on", "passed", "acted on"]
    for words in ("may be owed to “age”", "do not take these for markers", "cannot be told from"):
        assert words in page.inner_text(".dataset")
    assert "age, sex" in page.inner_text(".roles")


def test_mailed_alone_its_figures_download_and_other_links_say_what_they_need(
    mixed, visit, folder, tmp_path
):
    shutil.copy(folder / "report.html", tmp_path)
    alone = visit(tmp_path)
    for name, start in (("1-gut-bins.svg", b"<?xml"), ("1-gut-bins.pdf", b"%PDF")):
        with alone.expect_download() as download:
            alone.click(f"a[download='{name}']")
        content = download.value.path().read_bytes()
        assert content == (folder / "figures" / name).read_bytes()
        assert content.startswith(start)
    outside = "a:not([download]):not([href^='#'])"
    assert alone.locator(outside).count() == alone.locator(f"#files {outside}").count() > 0
    assert "These links need the results folder" in alone.inner_text("#files")


def test_a_paper_can_include_each_figure(mixed, folder, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("pdflatex is not installed")
    figures = [path.with_suffix(".pdf") for path in folder.glob("figures/1-*.svg")]
    body = "\n\n".join(rf"\includegraphics{{{path.as_posix()}}}" for path in figures)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{graphicx}}\begin{{document}}{body}\end{{document}}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "paper.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout
    assert (tmp_path / "paper.pdf").stat().st_size > 5000 * len(figures)


def test_forced_dark_mode_leaves_the_confusion_matrix_as_it_is(mixed, folder):
    assert "<image" not in (folder / "figures/1-gut-confusion.svg").read_text()
    figure = mixed.locator("figure:has(img[alt^='Confusion'])").first
    light, browser = figure.screenshot(), mixed.context.new_cdp_session(mixed)
    browser.send("Emulation.setAutoDarkModeOverride", {"enabled": True})
    mixed.emulate_media(color_scheme="dark")
    dark = figure.screenshot()
    mixed.evaluate("document.documentElement.style.colorScheme = 'light'")
    unguarded = figure.screenshot()
    browser.send("Emulation.setAutoDarkModeOverride", {"enabled": False})
    assert light == dark != unguarded


def test_the_calibration_points_are_scikit_learns(datasets):
    results = datasets[0]
    is_cancer = results.y[np.nonzero(results.folds == TEST)[1]] == 0
    stated = np.concatenate([selected.probabilities[:, 0] for selected in results.selected])
    expected = calibration_curve(is_cancer, stated, n_bins=7, strategy="quantile")
    np.testing.assert_allclose(calibration_points(results.table()), expected[::-1])


def test_photos_get_thumbnails_swatches_and_the_papers_figures(show, make_results, tmp_path):
    results = make_results(photos=True, format="corel1000", repeats=3, baselines=["majority"])
    page, comparison = show(results), compare(results)
    assert page.inner_text(".quote") == f"{comparison.selected.value:.3f}"
    assert page.locator("figure").count() == 7
    mistakes = worst_mistakes(results.table())
    assert page.locator("img[src^='data:image/jpeg']").count() == 0
    assert page.locator(".swatch").count() == 3 * 8
    assert page.locator(".paper").first.inner_text() == "(0.282)"
    assert "stands in for the paper’s Corel14" in page.inner_text("#table")
    assert page.evaluate("(t => t.scrollWidth <= t.clientWidth)(document.querySelector('.wide'))")
    page.set_content((tmp_path / "private.html").read_text(encoding="utf-8"))
    assert page.locator(".mistakes img").count() == len(mistakes) > 0


def test_a_photos_bins_are_explained_and_its_equal_totals_left_out(show, make_results):
    results = make_results(photos=True, metrics=["js"], transforms=["direct"])
    pixels = np.random.default_rng(0).multinomial(6000, np.full(30, 1 / 30), 150)
    bins = [*results.dataset.bins[:-1], "texture 1/2 01111111"]
    dataset = replace(results.dataset, values=csr_array(1.0 * pixels), bins=bins)
    found = Importance(*[csr_array(np.eye(30)[-3:])] * 3)
    page = show(replace(results, dataset=dataset.with_plan(texture=True), importance=found))
    assert "texture 1/2 01111111" in page.locator(".bins li").last.inner_text()
    for words in ("pixel’s eight neighbours", "its hex code", "no totals that differ"):
        assert words in page.inner_text("main")
    assert page.locator("img[alt^=Depth]").count() == 0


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
    page = show(results, make_results("../A", methods=[JS], baselines=["majority"]))
    assert page.locator("b, img[src=x]").count() == 0
    assert page.locator(".verdict h3").first.inner_text() == awkward_names[1]
    shown = page.locator(".bins h4").all_inner_texts()
    assert set(shown) > {escape.printable(name) for name in awkward_names}
    assert len(list(tmp_path.glob("figures/*"))) == 2 * 7 * 2
    (sample_map,) = tmp_path.glob("figures/1-*-map.svg")
    legend = "".join(ElementTree.parse(sample_map).getroot().itertext())
    assert "_hidden" in legend
    assert "$\\frac$" in legend


def test_a_hundred_classes_of_8000_samples_make_a_small_page(show, make_results, tmp_path):
    page = show(make_results(classes=[f"species {i}" for i in range(100)], n=8000))
    # A figure is in it three times: to show, and to download as SVG and as PDF.
    assert (tmp_path / "report.html").stat().st_size < 1_500_000
    assert page.evaluate("document.body.scrollHeight") < 10_000


def test_one_perfect_method_on_two_classes_with_nothing_to_show(show, make_results, altered):
    results = make_results(classes="ab", metrics=["js"], transforms=["direct"], duplicates=0)
    truth = results.y[results.folds[0] == TEST]
    grid = {"penalties": np.ones(1), "cv_errors": np.zeros((1, 1)), "chosen": (0, 0)}
    results = altered(results, JS, decision=np.eye(2)[truth], **grid)
    nothing = Importance(*[csr_array((2, 30))] * 3)
    insight = Insight(np.zeros((150, 2)), np.full(30, -1))
    page = show(replace(results, insight=insight, importance=nothing))
    assert "None stands out from what shuffled labels give" in page.inner_text("main")
    assert page.locator("img[alt^='ROC curve']").count() == 1
    for words in ("No other method was tried", "was no mistake", "No sample in the test set"):
        assert words in page.inner_text("main")


def test_mistakes_twins_and_bins_equal_a_count_by_hand(make_results):
    results = make_results(metrics=["js"], transforms=["direct"])
    run, tested = results.evaluations[JS][0], np.flatnonzero(results.folds[0] == TEST)
    truth = results.y[tested]
    margins = {
        sample: values.max() - values[label]
        for sample, label, values in zip(tested, truth, run.decision, strict=True)
        if values.argmax() != label
    }
    worst = [mistake.sample for mistake in worst_mistakes(results.table())]
    assert worst == sorted(margins, key=margins.get, reverse=True)
    lone = [i for i in range(30) if i % 4]
    twins = compare(results).twins
    assert (twins.count, twins.losses[1]) == pytest.approx(
        (8, np.mean(run.decision.argmax(axis=1)[lone] != truth[lone]))
    )
    assert confusion(results.table()).sum(axis=1).tolist() == [10, 10, 10]
    top = results.dataset.bins[results.importance.importance.toarray()[1].argmax()]
    assert listings.top_bins(results, 1)["b"][0].name == top


def test_under_a_threshold_the_worst_mistakes_have_the_least_probable_labels():
    chances = np.array([[0.2, 0.8], [0.9, 0.1], [0.4, 0.6], [0.05, 0.95]])
    strict = np.tile([np.log(9), 0], (4, 1))
    table = Scored.of(
        np.ones(4, int), np.ones((1, 4)), np.log(chances), offsets=strict, classes="ab"
    )
    found = worst_mistakes(replace(table, probabilities=chances))
    assert [each.sample for each in found] == [1, 2, 0]
    assert [each.size for each in found] == pytest.approx([0.9, 0.4, 0.2])
    assert min(each.size for each in worst_mistakes(table)) > 0


def test_the_methods_paragraph_describes_what_was_run(make_results, make_recommended, datasets):
    plain = make_results(transforms=["direct"])
    grouped = replace(plain.dataset, groups=[str(i // 3) for i in range(150)])
    fixed = replace(plain.dataset, is_test=list(plain.folds[0] == TEST))
    chosen = replace(
        plain,
        source=Source("table", where=(("site", ("gut", "skin")),), min_total=1000),
        dataset=replace(plain.dataset, skipped=[Skipped(n, f"too small: {n}") for n in "12"]),
        depths=[{"main": 1500}],
    )
    for results, said, unsaid in [
        (
            plain,
            ["No column of the metadata was"],
            ["adjusted for", "thinned", "Only samples", "\\n"],
        ),
        (
            chosen,
            [
                "whose site was gut or skin",
                "at least 1,000",
                "2 further samples (too small)",
                "in 1 of 1 split (depth 1,500), but not for the final model",
            ],
            [],
        ),
        (plain, ["20% of the samples", "4-fold", "McNemar"], ["λ", "influence", "groups"]),
        (
            make_results(repeats=5, outer_folds=True),
            ["5 stratified outer", "overlap", "λ"],
            ["20%"],
        ),
        (replace(plain, dataset=grouped), ["50 groups", "groups’ influence"], ["McNemar"]),
        (replace(plain, dataset=fixed), ["fixed set of 30 samples"], ["random"]),
        (replace(plain, scoring="balanced_error"), ["test balanced error"], ["McNemar"]),
        (
            datasets[0],
            [
                "5 cohorts",
                "kernel ridge",
                "500 trees",
                "Brier",
                "test AUC",
                "was cancer",
                "within cohorts",
            ],
            ["McNemar", "support vector"],
        ),
        (datasets[0], ["probability of the positive class"], ["summed"]),
        (make_recommended(classes="abc"), ["summed over the classes"], ["positive class"]),
        (datasets[1], ["numeric label", "test R²", "PERMANOVA"], ["stratified", "class"]),
    ]:
        text = methods_paragraph(results, compare(results))
        assert [words for words in said + unsaid if words in text] == said
