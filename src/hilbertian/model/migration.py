"""Models of format versions 1 and 2, whose parts are groups that do not name their types."""

import codecs
import json
from typing import Any

import h5py
import numpy as np
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder
from hilbertian.encoders.proportions import Proportions, Roots
from hilbertian.encoders.quantiles import Quantiles
from hilbertian.encoders.weights import Weighted
from hilbertian.learning.calibration import Calibration
from hilbertian.learning.distance import Distance
from hilbertian.learning.kernel_machine import KernelMachine
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.learning.training import MAIN
from hilbertian.model.novelty import Novelty
from hilbertian.model.trained import Trained
from hilbertian.readers.plan import ReadPlan

Values = dict[str, Any]


def migrated(file: h5py.File) -> Trained:
    parts = _read(file)
    model = parts["model"]
    if "members" in parts:
        members = [_member(**parts["members"][str(n)]) for n in range(len(model["weights"]))]
    else:  # version 1 has one SVM, on proportions
        members = [_member(model, {}, parts["machine"], {})]
        model |= {"task": "classification", "weights": [1.0]}
    return Trained(
        task=model["task"],
        classes=model["classes"],
        bins=model["bins"],
        seen=model["seen"],
        plan=plan_of(**model["recipe"]),
        predictor=Predictor(tuple(members), tuple(model["weights"]), model["temperature"]),
        settings=model["settings"],
        novelty=_novelty(**parts["novelty"]) if "novelty" in parts else None,
    )


def plan_of(kind: str, options: Values) -> ReadPlan:
    """The values under which new input is read as that version read it."""
    values = options | options.get("table", {})
    values.pop("table", None)
    if not options.keys() & {"layout", "version"}:  # version 1, for which UTF-8 was not strict
        values |= {"layout": "plain"} if kind == "table" else {}
        if codecs.lookup(values.get("encoding") or "ascii").name == "utf-8":
            values["encoding"] = None
    if kind == "texts":
        values["cleans_text"] = values.pop("version", 1) == 2
    later = dict.fromkeys(("to_srgb", "trusts_depth", "splits_scripts"), False)
    return ReadPlan(kind, **{"bit_depth": 16, **later, **values})


def _read(item: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(item, h5py.Dataset):
        return item[()]
    parts = {name: _read(item[name]) for name in item}
    parts |= json.loads(bytes(parts.pop("values", b"{}")))
    if "indptr" in parts:
        return csr_array((parts["data"], parts["indices"], parts["indptr"]), tuple(parts["shape"]))
    return parts


def _novelty(bins: Any, references: Any, unit: float, training: Any, group_size: float) -> Novelty:
    return Novelty(bins, references, unit, max(float(np.quantile(training, 0.99)), 1), neighbours=5)


def _member(
    distance: Values, representation: Values, machine: Values, calibration: Values
) -> Member:
    kind: Any = KernelMachine
    if "frequencies" in machine:
        from hilbertian.learning.linear.machine import LinearMachine

        kind = LinearMachine
    metric = Distance(distance["metric"], distance["structure"], _encoders(representation))
    support = None if distance["support"] is None else metric.measures({MAIN: distance["support"]})
    return Member(metric, kind(**machine), support, Calibration(**calibration))


def _encoders(representation: Values) -> tuple[Encoder, ...]:
    core: Encoder = Roots() if representation.get("name") == "root" else Proportions()
    if representation.get("table") is not None:
        core = Quantiles(representation["table"], representation["samples"])
    before, after = (
        [] if representation.get(side) is None else [Weighted(representation[side])]
        for side in ("before", "after")
    )
    return (*before, core, *after)
