from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.metrics import mean_squared_error, roc_auc_score

from hilbertian.config.defaults import Data, View
from hilbertian.config.file import schema
from hilbertian.config.protocol import make_protocol
from hilbertian.errors import InputError
from hilbertian.evaluation.baselines import evaluate_baseline
from hilbertian.evaluation.measures import MEASURES
from hilbertian.evaluation.procedure import Procedure
from hilbertian.evaluation.results import TEST
from hilbertian.evaluation.selection import evaluate
from hilbertian.evaluation.splits import split
from hilbertian.learning.tasks import TASKS, Classification, Regression, Task, check_task_keys
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples


class Change(Task):
    """A task that the package lacks, with a target of two columns: after, and `before`."""

    name = "change"
    scorings = ("mse",)
    measures = Regression.measures
    needs_clear_gain = Regression.needs_clear_gain
    words = replace(Regression.words, subject="changes")
    column_keys = ("before",)

    @classmethod
    def of(cls, labels, **columns):
        y = np.empty(len(labels), [("before", float), ("after", float)])
        y["before"], y["after"] = columns["before"], labels
        return cls(y, np.array([], str))

    def targets(self):
        return (self.y["after"] - self.y["before"])[:, None]

    def loss(self, scoring, decisions, weights, sizes):
        return float(np.average(self.squared_errors(decisions), weights=weights))

    def describe(self):
        return "a change"

    def describe_answer(self):
        return "a change"


@pytest.fixture
def with_change(monkeypatch):
    monkeypatch.setitem(TASKS, Change.name, Change)


def held_out_answers(dataset):
    """Return the decisions of the ensemble, of what is set beside it, and of the baselines."""
    data = Data({"main": View(dataset.kind)}, dataset.task, len(dataset.ids), covariates=True)
    protocol = make_protocol([{"protocol": "recommended"}], data)
    folds = split(dataset, folds=3, seed=0, repeat=0, duplicates="together", every_class=False)
    procedure = Procedure(dataset, True, None, protocol.threshold, None)
    runs = {
        method: evaluate(spec, None, procedure.training, folds, protocol.scoring, 1)
        for method, spec in protocol.methods.items()
    }
    selected = procedure.select(runs, folds)
    lasso = evaluate_baseline(
        dataset, folds, baseline="lasso", scoring="mse", class_weight=None, seed=0, threads=1
    )
    others = procedure.others(runs, selected, folds).values()
    return folds == TEST, [answers.decision for answers in (selected, lasso, *others)]


def test_a_new_task_is_split_and_fitted_by_its_targets_alone(with_change):
    rng = np.random.default_rng(0)
    change, before = rng.integers(0, 30, 60), rng.integers(0, 500, 60)
    counts = rng.poisson(20, (60, 8)) + np.outer(change, np.arange(8) == 0) * 3.0
    plain = Samples(
        csr_array(counts),
        ids=[str(row) for row in range(60)],
        bins=list("abcdefgh"),
        plan=ReadPlan("npz"),
        labels=[str(value) for value in change],
        task="regression",
        obs={"start": [str(value) for value in before], "sex": ["f", "m"] * 30},
        roles={"label": ["change"], "covariates": ["sex"]},
    )
    after, roles = [str(value) for value in before + change], {"label": ["end", "start"]}
    new = replace(plain, task="change", labels=after, roles=plain.roles | roles)

    is_test, decisions = held_out_answers(new)

    assert np.corrcoef(decisions[0][:, 0], change[is_test])[0, 1] > 0.8
    np.testing.assert_allclose(decisions, held_out_answers(plain)[1])


def test_a_key_of_another_task_is_refused_and_a_missing_column_asked_for(with_change):
    check_task_keys("change", {"before": "start"})
    check_task_keys("classification", {"positive": "ill"})
    with pytest.raises(InputError, match="`positive` is for classes, and regression has none"):
        check_task_keys("regression", {"positive": "ill"})
    with pytest.raises(InputError, match="`before` is for changes, and regression has none"):
        check_task_keys("regression", {"before": "start"})
    with pytest.raises(InputError, match="`task: change` needs `before`"):
        check_task_keys("change", {})


def test_the_schema_lists_every_task_and_scoring():
    keys = schema()["properties"]["datasets"]["additionalProperties"]["properties"]
    assert set(keys["task"]["enum"]) == set(TASKS)
    assert set(keys["scoring"]["enum"]) == {s for task in TASKS.values() for s in task.scorings}


@pytest.mark.parametrize("task", TASKS.values())
def test_every_measure_that_a_task_names_can_be_computed(task):
    named = task.measures
    used = named.skill, named.signal, named.covariates, named.smooth, named.plain
    assert {*task.scorings, *named.reported, *named.quoted.values(), *used} <= set(MEASURES)


def test_the_losses_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    values, scores, weights = rng.normal(size=40), rng.normal(size=40), rng.random(40)
    loss = Regression.of(values).loss("mse", scores[:, None], weights, [40])
    assert loss == pytest.approx(mean_squared_error(values, scores, sample_weight=weights))
    loss = Classification.of(values > 0).loss("roc_auc", np.c_[-scores, scores], weights, [40])
    assert loss == pytest.approx(1 - roc_auc_score(values > 0, scores))


def test_new_labels_keep_a_models_class_numbers():
    task = Classification.of_model(["a", "b", "c"]).with_labels(["c", "c", "b"])
    assert task.y.tolist() == [2, 2, 1]
    assert task.guess() == pytest.approx([0, 1 / 3, 2 / 3])
