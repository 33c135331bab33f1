"""Foreign input is marked, with the summary that shows it, and ordinary input is not."""

import warnings

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from hilbertian import HilbertianClassifier, load_model, run_study
from hilbertian.encoders.points import PointSets
from hilbertian.errors import InputError
from hilbertian.model.ranges import Range
from hilbertian.model.summaries import Summaries
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples

BINS = 200
CENTRE = np.random.default_rng(0).normal(0, 3, BINS)


def cohort(seed, count=60, reads=5000):
    random, is_case = np.random.default_rng(seed), np.arange(count) % 2
    logs = CENTRE + random.normal(size=(count, BINS))
    logs[:, np.argsort(-CENTRE)[10:20]] += 1.5 * is_case[:, None]
    rows = [random.multinomial(reads, row / row.sum()) for row in np.exp(logs)]
    table = pd.DataFrame(rows, [f"s{n}" for n in range(count)]).add_prefix("otu")
    people = {"status": np.where(is_case, "case", "control"), "age": random.normal(50, 9, count)}
    return table, pd.DataFrame(people, table.index)


NEW, PEOPLE = cohort(2)
FOREIGN = {
    "filled bins": NEW + 1,
    "depth": cohort(2, reads=500)[0],
    "distance": NEW.set_axis(NEW.columns[::-1], axis="columns")[NEW.columns],
}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    (table, people), folder = cohort(1), tmp_path_factory.mktemp("unlike")
    keys = {"baselines": [], "association": False, "split": {"outer_folds": 2, "folds": 3}}
    run_study(
        table, metadata=people, dataset="gut", label="status", covariates=["age"], panel=10, **keys
    ).save(folder)
    return {
        end: load_model(folder / f"models/gut{end}.h5") for end in ("", "+covariates", ".panel")
    }


def answers(model, X, people=PEOPLE):
    (batch,) = model.predict_batches(X, metadata=people)
    return batch


@pytest.mark.parametrize("ending", ["", "+covariates", ".panel"])
def test_each_model_passes_a_new_cohort_and_names_what_is_foreign(models, ending):
    for ordinary in (NEW, NEW / 5000):
        assert answers(models[ending], ordinary).unlike.mean() < 0.1
    for summary, X in FOREIGN.items():
        batch = answers(models[ending], X)
        assert np.mean([summary in each for each in batch.unlike_in]) > 0.9
        assert batch.unlike.tolist() == [bool(each) for each in batch.unlike_in]
    with pytest.raises(InputError, match="such as 'other_otu0'"):
        answers(models[ending], NEW.add_prefix("other_"))


def test_a_mark_does_not_depend_on_the_other_samples(models):
    mixed = pd.concat([NEW[:20] / 5000, FOREIGN["filled bins"][20:]])
    alone = answers(models[""], mixed[:20]).unlike_in
    assert answers(models[""], mixed).unlike_in[:20] == alone


def test_a_covariate_in_other_units_is_marked_by_the_model_that_uses_it(models):
    months = PEOPLE.assign(age=12 * PEOPLE["age"])
    assert all("covariate age" in e for e in answers(models["+covariates"], NEW, months).unlike_in)
    assert answers(models[""], NEW, months).unlike.mean() < 0.1


def test_a_panel_takes_its_own_bins_alone_but_not_without_some(models):
    panel = models[".panel"]
    assert answers(panel, NEW[panel.bins]).unlike.filled(True).mean() < 0.1
    for X in (NEW.drop(columns=panel.bins[1:]), NEW[panel.bins[1:]]):
        assert all("missing bins" in each for each in answers(panel, X).unlike_in)


def test_the_estimator_warns_of_foreign_input_only():
    table, people = cohort(1)
    estimator = HilbertianClassifier().fit(table, people["status"])
    with warnings.catch_warnings(action="error"):
        estimator.predict(table)
        estimator.predict(NEW)
    for summary, X in FOREIGN.items():
        with pytest.warns(UserWarning, match=f"by their {summary}"):
            estimator.predict_proba(X)


def summaries(values, plan, groups=None):
    count, width = values.shape
    view = Samples(values, [*map(str, range(count))], [f"c{n}" for n in range(width)], plan)
    return Summaries.of(view, groups)


def test_points_at_another_gain_and_numbers_in_other_units():
    random = np.random.default_rng(0)
    sets = [random.normal(random.normal(3, 0.1, 4), 1, (300, 4)) for _ in range(80)]
    fitted = summaries(PointSets.of(sets[:40], 4), ReadPlan("points"))
    assert np.any([*fitted.outside(PointSets.of(sets[40:], 4)).values()], axis=0).mean() < 0.1
    shifted = PointSets.of([each + np.array([0, np.log(2), 0, 0]) for each in sets[40:]], 4)
    assert fitted.outside(shifted)["level of c1"].mean() > 0.9

    numbers = random.normal(10, 2, (200, 20))
    fitted = summaries(csr_array(numbers[:100]), ReadPlan("table", signed=True))
    assert np.any([*fitted.outside(csr_array(numbers[100:])).values()], axis=0).mean() < 0.1
    assert fitted.outside(csr_array(2 * numbers[100:]))["level"].all()
    numbers[:, 5:] = np.nan
    assert fitted.outside(csr_array(numbers[100:]))["filled bins"].all()


def test_a_range_holds_ordinary_values_and_is_over_several_subjects():
    random = np.random.default_rng(0)
    for count in (8, 40, 1000):
        ranges = [Range.of(random.normal(size=count)) for _ in range(50)]
        assert np.mean([each.excludes(random.normal(size=500)) for each in ranges]) < 0.005
    # Two subjects can trade values without a trace, so no bound is the value of one.
    values = np.arange(40.0) ** 4
    traded = values + np.append(np.zeros(38), [1e5, -1e5])
    assert Range.of(traded).high == pytest.approx(Range.of(values).high)
    assert Range.of(values[:4]) == Range()


def test_a_subjects_visits_count_once_in_the_ranges():
    counts, plan = csr_array(NEW.to_numpy(float)), ReadPlan("table")
    rows = np.append(np.arange(60), np.zeros(200, int))
    once, often = summaries(counts, plan), summaries(counts[rows], plan, rows)
    for name, each in once.ranges.items():
        assert vars(often.ranges[name]) == pytest.approx(vars(each))
    assert summaries(counts, plan, np.arange(60) % 4) is None
