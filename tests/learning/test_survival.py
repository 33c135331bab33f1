import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.duration.hazard_regression import PHReg

from hilbertian import InputError
from hilbertian.evaluation.checks.added import Added, with_effect
from hilbertian.evaluation.scored import Scored
from hilbertian.evaluation.statistics import Z, estimate
from hilbertian.learning.survival.concordance import c_index, pairs_by_sample
from hilbertian.learning.survival.events import parse_events
from hilbertian.learning.tasks import Survival
from hilbertian.report.figures.survival import kaplan_meier


def outcomes(samples, seed=0):
    """Times with ties and zeros, and the log hazards that gave them."""
    rng = np.random.default_rng(seed)
    risk = rng.normal(size=samples).round(1)
    time, end = np.floor(rng.exponential([10 * np.exp(-risk), np.full(samples, 15)]))
    return Survival.of(np.minimum(time, end), event=time <= end), risk


def table_of(task, risk):
    return Scored.of(task.y, np.ones((1, len(risk)), bool), risk[:, None], task=Survival)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(0, 8)), min_size=1))
def test_the_pairs_are_those_of_the_definition(rows):
    time, event, risk = map(np.array, zip(*rows, strict=True))
    pairs = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    right = pairs * (np.sign(risk[:, None] - risk) + 1) / 2
    expected = [(each + each.T).sum(axis=0) for each in (right, 1.0 * pairs)]
    np.testing.assert_allclose(pairs_by_sample(time, event, risk), expected)
    index = right.sum() / pairs.sum() if pairs.any() else np.nan
    np.testing.assert_allclose(c_index(time, event, risk), index)


def test_the_c_index_and_its_interval_agree_with_a_jackknife_of_scikit_survival():
    theirs = pytest.importorskip("sksurv.metrics").concordance_index_censored
    task, risk = outcomes(150)
    left_out = [theirs(task.event[k], task.time[k], risk[k])[0] for k in ~np.eye(150, dtype=bool)]
    index, reach = theirs(task.event, task.time, risk)[0], Z * np.std(left_out) * np.sqrt(149)
    ours = estimate(table_of(task, risk), "c_index")
    assert ours.value == pytest.approx(index)
    assert (ours.low, ours.high) == pytest.approx((index - reach, index + reach), abs=0.1 * reach)


def test_the_drawn_curves_and_numbers_at_risk_agree_with_scikit_survival():
    theirs = pytest.importorskip("sksurv.nonparametric").kaplan_meier_estimator
    task, risk = outcomes(90)
    risk = risk + np.arange(90) / 1e4
    axes = kaplan_meier(table_of(task, risk))
    curves = axes.get_legend_handles_labels()[0]
    numbers = [int(text.get_text()) for text in axes.texts if text.get_text().isdecimal()]
    thirds = np.split(risk.argsort(), 3)
    for curve, rows in zip(curves, thirds, strict=True):
        expected = theirs(task.event[rows], task.time[rows])
        np.testing.assert_allclose(curve.get_xydata()[1:].T, expected)
    assert numbers == [(task.time[rows] >= t).sum() for rows in thirds for t in axes.get_xticks()]


def test_the_residuals_are_nelson_and_aalens_of_the_part_alone():
    theirs = pytest.importorskip("sksurv.nonparametric").nelson_aalen_estimator
    whole, _ = outcomes(100)
    whole.targets()
    part = whole[np.arange(60)]
    times, hazard = theirs(part.event, part.time)
    np.testing.assert_allclose(part.response(), part.event - hazard[times.searchsorted(part.time)])


def test_the_hazard_ratio_agrees_with_statsmodels():
    task, risk = outcomes(300)
    age = risk + np.random.default_rng(1).normal(size=300)
    design = np.column_stack([risk / risk.std(), age])
    theirs = PHReg(task.time, design, task.event, ties="breslow").fit()
    ours = with_effect(Added(0, 1), table_of(task, risk), age[:, None]).effect
    assert ours.value == pytest.approx(np.exp(theirs.params[0]), rel=1e-3)
    # Ours is the robust interval, which is near the model's own where the model is true.
    assert np.log(ours.high / ours.value) == pytest.approx(Z * theirs.bse[0], rel=0.2)


def test_calibration_gives_log_hazards_and_true_chances():
    task, risk = outcomes(4000)
    decisions = 5 + risk[:, None] / 30
    held_out = task.calibrate(decisions, np.ones(4000))(decisions)
    assert held_out.std() == pytest.approx(risk.std(), rel=0.12)
    tables = task.tables(held_out, np.arange(4000))
    chances = Survival.event_free(tables, held_out[:, 0], 4)
    assert abs(chances - np.exp(-0.5 * np.exp(risk))).mean() < 0.03
    assert task.squared_errors(0 * held_out).mean() == pytest.approx(1)
    assert task.squared_errors(held_out).mean() < 0.7
    with pytest.raises(InputError, match="knows nothing of the time"):
        Survival.event_free(tables, risk, 1e4)


def test_a_model_stores_nobodys_own_time():
    time = np.random.default_rng(0).exponential(size=40)
    task = Survival.of(time, event=np.arange(40) < 23)
    stored = task.tables(np.zeros((40, 1)), np.arange(40))["time"]
    assert len(stored) == 5
    assert not np.isin(stored, time).any()


@pytest.mark.parametrize(
    "cells", ["1 0", "1.0 0.0", "Dead alive", "TRUE False", "1:DECEASED 0:LIVING", "yes No"]
)
def test_events_are_read_as_people_write_them(cells):
    assert parse_events(cells.split()).tolist() == [True, False]


@pytest.mark.parametrize(
    ("cells", "header", "message"),
    [("0 1 2", "OS", "has 3 values"), ("1 2", "OS", "which is"), ("0 1", "censored", "either")],
)
def test_events_that_could_be_read_either_way_are_refused(cells, header, message):
    with pytest.raises(InputError, match=message):
        parse_events(cells.split(), header)
