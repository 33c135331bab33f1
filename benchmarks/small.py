"""What a user waits for: a small study from `init`, and one prediction from a cold process."""

import csv
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml

from benchmarks.data import archive
from benchmarks.measure import Row, measure
from benchmarks.runs import Run, hilbertian, release, run
from hilbertian import load_model

_EARLIER = "6b58572"
_TABLE, _LABELS = "microbiome/kostic-otutable.txt", "microbiome/kostic-labels.txt"
_RUNS = 3  # the first also compiles


def rows() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        folder = Path(name)
        sides = {"ours": {}, "theirs": release(_EARLIER, folder)}
        runs = [[_study(folder / f"{s}-{n}", sides[s]) for s in sides] for n in range(_RUNS)]
        ours, theirs = (min(side, key=lambda r: r.cpu_seconds) for side in zip(*runs, strict=True))
        (error,), (before,) = ours.errors("selected"), theirs.errors("selected")
        table = theirs.summary("comparisons.csv")
        (limits,) = ((r["ci_low"], r["ci_high"]) for r in table if r["metric"] == "selected")
        yield Row(
            "kostic from `init`, warm (CPU seconds)",
            ours.cpu_seconds,
            _EARLIER,
            theirs.cpu_seconds,
            target=2,
            peak_mb=ours.peak_mb,
            note=f"{ours.seconds:.1f} s on the clock against {theirs.seconds:.1f}; "
            f"{ours.by_stage()}; test error {error:.3f} against {before:.3f}",
            # Within its interval: the members have changed since, and the samples are thinned.
            agrees=float(limits[0]) < error < float(limits[1]),
        )
        yield _prediction(folder, ours, theirs, sides["theirs"])


def _study(folder: Path, environment: dict[str, str]) -> Run:
    data = "--from", archive(_TABLE), "--metadata", archive(_LABELS), "--label", "Var"
    hilbertian("init", folder, *data, **environment)
    config = folder / "config.yaml"
    values = yaml.safe_load(config.read_text(encoding="utf-8"))
    values["datasets"] = {"kostic": {"group": "ControlVar"} | values["datasets"].popitem()[1]}
    config.write_text(yaml.safe_dump(values))
    return run(config, **environment)


def _prediction(folder: Path, ours: Run, theirs: Run, earlier: dict[str, str]) -> Row:
    one, compiled = folder / "one.tsv", folder / "numba"
    lines = archive(_TABLE).read_text().splitlines()
    one.write_text("".join("\t".join(line.split("\t")[:2]) + "\n" for line in lines))
    model, old = (each.results / "models/kostic.h5" for each in (ours, theirs))
    done = measure(lambda: hilbertian("predict", model, one, NUMBA_CACHE_DIR=str(compiled)), 5)
    peer = measure(lambda: hilbertian("predict", old, one, **earlier), 5)
    (answer,) = csv.DictReader(done.value.splitlines())
    gap = abs(float(answer["p_Healthy"]) - load_model(model).predict_proba(archive(_TABLE))[0, 0])
    return Row(
        "`predict` for one sample, in a new process with no compiled code",
        done.seconds,
        f"{_EARLIER}, compiled",
        peer.seconds,
        note=f"the target of 1 s is {'met' if done.seconds <= 1 else 'MISSED'}; "
        f"within {gap:.0e} of its answer among all the samples",
        agrees=gap < 1e-12 and not any(compiled.rglob("*.nbc")),
    )
