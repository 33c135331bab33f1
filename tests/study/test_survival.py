import io

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.sparse import csr_array

from hilbertian import HilbertianSurvival, InputError, run_study
from hilbertian.cli.main import main
from hilbertian.evaluation.roles.resolver import resolve_roles
from hilbertian.evaluation.signal.answer import signal_of
from hilbertian.learning.distance import Distance
from hilbertian.readers.metadata import Metadata
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples

KEYS = {"task": "survival", "label": "OS.time", "event": "OS"}
QUICK = {"association": False, "baselines": ["majority"], "split": {"outer_folds": 3, "folds": 3}}


def patients(count=150, seed=0):
    """The first bin and the age raise the hazard. Other columns follow from the outcome."""
    rng = np.random.default_rng(seed)
    logs, age = rng.normal(size=(count, 8)), rng.normal(60, 10, count).round()
    death, relapse = np.floor(rng.exponential(500 * np.exp(6 - logs[:, 0] - age / 10), (2, count)))
    end = np.floor(rng.exponential(900, count))
    time, event = np.minimum(death, end), death <= end
    time[0] = 0
    ids = [f"s{seed}x{row}" for row in range(count)]
    columns = {
        "OS.time": time,
        "OS": 1 * event,
        "age": age,
        "smokes": rng.choice(["yes", "no"], count),
        "vital_status": np.where(event, "Dead", "Alive"),
        "months": (time / 30.4).round(1),
        "DSS": 1 * (event & (rng.random(count) < 0.8)),
        "PFI.time": np.minimum(time, relapse),
        "PFI": 1 * (relapse < time),
        "cause": np.where(event, rng.choice(["tumour", "other"], count), ""),
    }
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    counts = pd.DataFrame(rng.multinomial(2000, shares), ids, [f"taxon{n}" for n in range(8)])
    return counts.rename_axis("sample"), pd.DataFrame(columns, ids).rename_axis("sample")


def as_samples(counts, columns):
    cells = {name: [str(cell) for cell in column] for name, column in columns.items()}
    return resolve_roles(
        Samples(
            csr_array(counts, dtype=float),
            ids=[str(row) for row in range(len(counts))],
            bins=[str(column) for column in range(counts.shape[1])],
            plan=ReadPlan("npz"),
            labels=cells["OS.time"],
            task="survival",
            obs=Metadata.parse(cells, ()),
            roles={"label": ["OS.time", "OS"]},
        )
    )


@pytest.fixture(scope="module")
def result():
    counts, metadata = patients()
    return run_study(counts, metadata=metadata, covariates=["age"], panel=3, **KEYS, **QUICK)


@pytest.fixture
def command(monkeypatch, capsys):
    def run(*words):
        monkeypatch.setattr("sys.argv", ["hilbertian", *map(str, words)])
        status = main()
        return capsys.readouterr()[bool(status)]

    return run


def test_a_study_finds_the_signal_and_what_it_adds(result):
    index = result.estimates.query("measure == 'c_index'").set_index("method").value
    assert result.signal.answer == "yes"
    assert index["majority"] == 0.5
    assert index["selected"] > 0.6
    assert "add to the covariates? Yes." in " ".join(result.verdict.split())
    assert "hazard ratio" in " ".join(result.verdict.split())


def test_columns_that_follow_from_the_outcome_are_no_confounders(result):
    described = result.roles.query("role == 'describes the label'").column
    assert set(described) == {"vital_status", "months", "DSS", "PFI.time", "PFI", "cause"}


def test_risk_factors_and_batches_stay_confounders():
    counts, metadata = patients(300)
    rng, event = np.random.default_rng(1), metadata.OS == 1
    columns = {
        "tray": np.where(event, "A", "B"),
        "plate": metadata.OS,
        "metastasis": 1 * (rng.random(300) < np.where(event, 0.7, 0.15)),
        "year": (2020 - metadata["OS.time"] / 365).round(),
    }
    samples = as_samples(counts.to_numpy(), columns | dict(metadata[["OS.time", "OS"]]))
    assert set(samples.nuisance()) == set(columns)


def test_the_commands_take_a_survival_study(result, tmp_path, command):
    result.save(tmp_path / "results")
    model = min((tmp_path / "results/models").glob("*.h5"), key=lambda path: len(path.name))
    assert list((tmp_path / "results/figures").glob("*-kaplan-meier.svg"))
    counts, metadata = patients(seed=1)
    counts.to_csv(new := tmp_path / "new.csv")
    metadata.to_csv(table := tmp_path / "patients.csv")

    explained = tmp_path / "explained.csv"
    printed = command("predict", model, new, "--at", 365, "--explain", explained)
    answers = pd.read_csv(io.StringIO(printed), index_col=0)
    assert stats.spearmanr(answers.predicted, answers.event_free)[0] == pytest.approx(-1)
    sums = pd.read_csv(explained).groupby("sample").contribution.sum()
    np.testing.assert_allclose(sums[answers.index], answers.predicted, atol=1e-4)
    assert "knows nothing" in command("predict", model, new, "--at", -1)

    evaluate = "evaluate", model, new, "--metadata", table, "--out", tmp_path / "tested"
    assert "C-index 0." in command(*evaluate, "--event", "vital_status")
    assert "undefined" in command(*evaluate, "--where", "OS=0")

    for time, event in (("OS.time", "OS"), ("PFI.time", "PFI")):
        described = "--from", new, "--metadata", table, "--task", "survival", "--label", time
        command("init", tmp_path / event, *described)
        assert f"event: {event}\n" in (tmp_path / event / "config.yaml").read_text()


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("OS.time", np.arange(-1, 59), "'s0x0' has a negative time"),
        ("OS", np.arange(60) % 3, "'OS' has 3 values"),
        ("OS", 1 * (np.arange(60) < 4), "Too few events: 4 among 60"),
    ],
)
def test_bad_outcomes_are_refused(column, values, message):
    counts, metadata = patients(60)
    with pytest.raises(InputError, match=message):
        run_study(counts, metadata=metadata.assign(**{column: values}), **KEYS)


def test_outcomes_inside_the_table_are_no_bins_and_a_cohort_may_have_no_event():
    counts, metadata = patients(90)
    site = np.where((metadata.OS == 0) & (np.arange(90) < 45), "c", ["a", "b"] * 45)
    table = counts.join(metadata[["OS.time", "OS"]]).assign(site=site)
    found = run_study(table, cohort="site", **KEYS, **(QUICK | {"split": {"folds": 3}}))
    assert list(found.model.bins) == list(counts)
    assert "C-index 0." in found.verdict


def test_documents_predict_a_time():
    counts, metadata = patients(90)
    words = np.array(["fever", "cough", "rash", "pain", "nausea", "fatigue", "thirst", "chills"])
    notes = [" ".join(words.repeat(row // 20)) for row in counts.to_numpy()]
    table = metadata[["OS.time", "OS"]].assign(note=notes)
    found = run_study(table, text="note", **KEYS, **QUICK)
    assert found.estimates.set_index("method").value["selected"] > 0.6


def test_the_outcomes_of_test_samples_do_not_change_their_scores():
    counts, metadata = patients(90)
    metadata = metadata[["OS.time", "OS"]].assign(side=["train", "train", "test"] * 30)
    other = metadata.copy()
    other.loc[other.side == "test", "OS.time"] *= 7
    keys = KEYS | QUICK | {"holdout": "side", "split": {"folds": 3}}
    one, two = (run_study(counts, metadata=each, **keys).scores for each in (metadata, other))
    np.testing.assert_array_equal(one.score, two.score)


@pytest.mark.parametrize("hazard_ratio", [1, 3])
def test_the_signal_test_holds_its_level_where_censoring_depends_on_the_batch(hazard_ratio):
    rng, studies, alarms = np.random.default_rng(0), 100, 0
    batch = np.arange(80) % 2
    for _ in range(studies):
        counts = rng.poisson(30 * np.exp(rng.normal(size=(80, 8)) + np.outer(batch, [2, 0] * 4)))
        time, end = rng.exponential([1 / hazard_ratio**batch, np.where(batch, 0.3, 4)])
        columns = {"OS.time": np.minimum(time, end), "OS": time <= end, "batch": batch}
        samples = as_samples(counts, columns)
        alarms += signal_of(samples, samples.target, [Distance("hellinger")]).answer == "yes"
    print(f"{alarms} false alarms in {studies} studies")
    assert alarms <= stats.binom.ppf(0.99, studies, 0.05)


@pytest.mark.parametrize("as_points", [False, True])
def test_the_estimator_ranks_new_samples(as_points):
    counts, metadata = patients(160)
    X, y = counts.to_numpy(), np.rec.fromarrays([metadata.OS == 1, metadata["OS.time"]])
    if as_points:
        rng = np.random.default_rng(0)
        X = [rng.normal(np.log1p(row[:2]), 0.3, (20, 2)) for row in X]
    model = HilbertianSurvival().fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.6
    assert (model.predict_event_free(X[100:], 50) > model.predict_event_free(X[100:], 500)).all()
    with pytest.raises(InputError, match="structured array"):
        model.fit(X, metadata["OS.time"])
