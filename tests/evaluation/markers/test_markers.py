import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.sparse import csr_array

from benchmarks.markers import discoveries
from benchmarks.traps import QUICK
from hilbertian import run_study
from hilbertian.evaluation.markers import search
from hilbertian.evaluation.markers.columns import column_ranks, prevalences_and_medians
from hilbertian.evaluation.markers.regression import RankRegression, benjamini_hochberg
from hilbertian.evaluation.signal.answer import Adjustment
from hilbertian.learning.survival.concordance import c_index, c_index_by_column
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples


def markers_of(counts, labels, nuisance=None, **fields):
    rows, bins = np.arange(len(counts)), [str(column) for column in range(counts.shape[1])]
    values, labels = csr_array(1.0 * counts), [str(label) for label in labels]
    dataset = Samples(values, list(map(str, rows)), bins, ReadPlan("table"), labels, **fields)
    nuisance = np.empty((len(rows), 0)) if nuisance is None else nuisance
    markers = search.find_markers(dataset, Adjustment(rows, nuisance, rows))
    return markers, np.array(markers.bins, int)


def sparse_counts(n=60, bins=12):
    random = np.random.default_rng(0)
    counts = random.poisson(random.lognormal(0, 2, (n, bins))) + (np.arange(bins) == 0)
    return counts, counts / counts.sum(axis=1, keepdims=True)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(arrays(float, (7, 3), elements=st.sampled_from([0, 0, -2, -1, 1, 3, np.nan])))
def test_ranks_and_summaries_agree_with_pandas(values):
    table, ranks = pd.DataFrame(values), column_ranks(csr_array(values)).toarray()
    expected = ((table.rank() - 0.5) / table.count()).fillna(0.5).to_numpy()
    assert ranks - ranks[0] == pytest.approx(expected - expected[0])
    assert not ranks[values == 0].any()
    prevalences, medians = prevalences_and_medians(csr_array(values))
    np.testing.assert_allclose(prevalences, (table.abs() > 0).sum() / table.count())
    np.testing.assert_allclose(medians, [table[c].dropna().quantile() for c in table])


@pytest.mark.parametrize("visits", [1, 3])
def test_slopes_and_errors_agree_with_statsmodels(visits):
    random, units = np.random.default_rng(1), np.arange(60) // visits
    label, nuisance = 1.0 * (units % 3 == 0), random.normal(size=(60, 2))[units]
    ranks = column_ranks(csr_array(sparse_counts()[1]))
    slopes = RankRegression(ranks, [nuisance], units).fit(label)
    design = sm.add_constant(np.column_stack([label, nuisance]))
    for column, x in enumerate(ranks.toarray().T):
        of_means = sm.OLS(x.reshape(-1, visits).mean(axis=1), design[::visits]).fit()
        options = {"groups": units, "use_correction": False}
        robust = sm.OLS(x, design).fit(cov_type="cluster", cov_kwds=options)
        error = max(of_means.bse[1], robust.bse[1] * (of_means.nobs / of_means.df_resid) ** 0.5)
        assert slopes.values[column] == pytest.approx(robust.params[1])
        assert slopes.errors[column] == pytest.approx(error)
        assert slopes.degrees == pytest.approx(of_means.df_resid)


def test_paired_samples_get_the_paired_t_test():
    ranks = column_ranks(csr_array(sparse_counts()[1]))
    slopes = RankRegression(ranks, [], np.arange(60) // 2).fit(np.arange(60) % 2.0)
    expected = stats.ttest_rel(ranks.toarray()[::2], ranks.toarray()[1::2]).pvalue
    assert slopes.p_values() == pytest.approx(expected)


def test_q_values_agree_with_scipy():
    p_values = np.random.default_rng(0).random(50).round(1) ** 3
    q_values = benjamini_hochberg(np.append(np.nan, p_values))
    assert q_values[1:] == pytest.approx(stats.false_discovery_control(p_values))
    assert np.isnan(q_values[0])


@pytest.mark.parametrize("classes", [2, 3])
def test_the_effect_for_a_class_is_its_auc_also_in_each_cohort(classes):
    (counts, shares), y, site = sparse_counts(), np.arange(60) % classes, np.arange(60) // 30
    markers, columns = markers_of(counts, y, cohorts=[f"site {each}" for each in site])
    assert len(columns) == 12 * (1 if classes == 2 else classes)
    for table in [markers, markers.for_other_class()] if classes == 2 else [markers]:
        for row, (column, output) in enumerate(zip(columns, table.outputs, strict=True)):
            effects = [table.effects[row, 0], *table.cohort_effects[row, :, 0]]
            for among, effect in zip([site >= 0, site == 0, site == 1], effects, strict=True):
                own, rest = (shares[among & side, column] for side in (y == output, y != output))
                assert effect == pytest.approx(
                    stats.mannwhitneyu(own, rest)[0] / own.size / rest.size
                )
            sides = [shares[side, column] for side in (y == output, y != output)]
            assert table.medians[row] == pytest.approx([np.median(side) for side in sides])
            assert table.prevalences[row] == pytest.approx([np.mean(side > 0) for side in sides])
        assert (np.diff(table.effects[:, [1, 0, 2]]) > 0).all()


def test_the_effect_for_a_number_is_spearman_s_correlation():
    (counts, shares), y = sparse_counts(), np.random.default_rng(2).poisson(5, 60)
    markers, columns = markers_of(counts, y, task="regression")
    expected = [stats.spearmanr(shares[:, column], y).statistic for column in columns]
    assert markers.effects[:, 0] == pytest.approx(expected)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    arrays(float, (8, 3), elements=st.sampled_from([0, 0, -2, -1, 1, 3])),
    arrays(float, 8, elements=st.integers(0, 4)),
    arrays(bool, 8),
)
def test_the_c_index_of_sparse_columns_is_that_of_each(risks, time, event):
    expected = [c_index(time, event, column) for column in risks.T]
    np.testing.assert_allclose(c_index_by_column(time, event, csr_array(risks)), expected)


def test_the_effect_for_survival_is_the_c_index_beyond_the_nuisance():
    random, batch = np.random.default_rng(0), np.arange(300) % 2
    counts = random.poisson(random.lognormal(3 + np.outer(batch, np.arange(40) == 0), 0.5)) + 1
    shares = counts / counts.sum(axis=1, keepdims=True)
    time = random.exponential(np.exp(-1.5 * batch) / shares[:, 1])
    event = random.random(300) < 0.7
    fields = {"obs": {"dead": [str(int(e)) for e in event]}, "roles": {"label": ["time", "dead"]}}
    plain, columns = markers_of(counts, time, task="survival", **fields)
    expected = [c_index(time, event, shares[:, column]) for column in columns]
    assert plain.effects[:, 0] == pytest.approx(expected, abs=1e-4)
    assert set(columns[:2]) == {0, 1}
    adjusted, columns = markers_of(counts, time, 1.0 * batch[:, None], task="survival", **fields)
    _, low, high = adjusted.effects[columns.argsort()].T
    assert low[0] < 0.5 < high[0]
    assert low[1] > 0.5


def test_nothing_is_tested_of_a_rare_bin_or_beside_a_column_that_gives_the_label():
    counts, y = sparse_counts()[0], np.arange(60) % 2
    counts[4:, 5] = 0
    markers, columns = markers_of(counts, y)
    assert columns[np.isnan(markers.q_values)].tolist() == [5]
    markers, _ = markers_of(counts, y, 1.0 * y[:, None], cohorts=["a"] * 30 + ["b"] * 30)
    assert markers.tests == len(markers.first) == 0


def test_rare_bins_in_small_classes_are_no_markers():
    counts = np.random.default_rng(0).poisson(0.02, (600, 400)) + (np.arange(400) == 0)
    assert markers_of(counts, np.arange(600) % 30)[0].discoveries == 0


def test_a_table_that_is_cut_keeps_its_q_values(monkeypatch):
    counts, y = sparse_counts()[0], np.arange(60) % 2
    whole, _ = markers_of(counts, y)
    monkeypatch.setattr(search, "MOST_ROWS", 4)
    assert markers_of(counts, y)[0].q_values == pytest.approx(whole.q_values[:4])


def test_few_discoveries_are_false_under_depth_batch_and_subjects():
    kinds, numbers = ("depth", "batch", "subjects"), range(4, 9)
    studies = pd.DataFrame(discoveries(kind, n, 1.0) for kind in kinds for n in numbers)
    # So few studies measure the rate only to within two standard errors.
    assert (
        studies["false"].mean() <= 0.1 + 2 * studies["false"].sem() < studies["their_false"].mean()
    )
    assert studies["true"].mean() > 1


def test_clean_data_give_what_wilcoxon_s_test_finds():
    total = pd.DataFrame(discoveries("clean", number, 1.0) for number in range(6)).sum()
    assert total["both"] >= 0.95 * total["their_true"] > 0


@pytest.mark.parametrize("positive", ["a", "b"])
def test_a_study_lists_every_view_s_bins_for_the_positive_class(positive):
    random, is_a = np.random.default_rng(0), np.arange(40) % 2 == 0
    ids = [f"s{row}" for row in range(40)]
    cells = [random.normal(size=(30, 2)) + np.array([2 * a, 0]) for a in is_a]
    genes = pd.DataFrame(random.normal(size=(40, 4)), ids, list("wxyz"))
    genes["x"] += 9 * is_a
    genes.iloc[3, 0] = np.nan
    result = run_study(
        cells,
        metadata=pd.DataFrame({"status": np.where(is_a, "a", "b")}, ids),
        label="status",
        positive=positive,
        views={"genes": {"path": genes, "values": "numbers"}},
        **QUICK,
    )
    table = result.markers.set_index(["view", "bin"])
    assert set(table["class"]) == {positive}
    assert table["effect"]["genes", "x"] == pytest.approx(float(positive == "a"))
    assert table.loc["main"].index.str.startswith("population").all()
    assert "What are the first markers?" in result.verdict
    assert "The first markers in both directions" in result._repr_html_()
