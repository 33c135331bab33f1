"""Models of format versions 1 and 2, whose parts are groups that do not name their types."""

import json
from typing import Any

import h5py
from scipy.sparse import csr_array

from hilbertian.encoders.base import Encoder
from hilbertian.encoders.proportions import Proportions, Roots
from hilbertian.encoders.quantiles import Quantiles
from hilbertian.encoders.weights import Weighted
from hilbertian.learning.calibration import Calibration
from hilbertian.learning.distance import Distance
from hilbertian.learning.kernel_machine import KernelMachine
from hilbertian.learning.predictor import Member, Predictor
from hilbertian.model.novelty import Novelty
from hilbertian.model.predictions import Trained
from hilbertian.readers.dataset import Preprocessing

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
        preprocessing=Preprocessing(**model["recipe"]),
        predictor=Predictor(tuple(members), tuple(model["weights"]), model["temperature"]),
        settings=model["settings"],
        novelty=Novelty(**parts["novelty"]) if "novelty" in parts else None,
    )


def _read(item: h5py.Group | h5py.Dataset) -> Any:
    if isinstance(item, h5py.Dataset):
        return item[()]
    parts = {name: _read(part) for name, part in item.items()}
    parts |= json.loads(bytes(parts.pop("values", b"{}")))
    if "indptr" in parts:
        return csr_array((parts["data"], parts["indices"], parts["indptr"]), tuple(parts["shape"]))
    return parts


def _member(
    distance: Values, representation: Values, machine: Values, calibration: Values
) -> Member:
    kind: Any = KernelMachine
    if "frequencies" in machine:
        from hilbertian.learning.linear.machine import LinearMachine

        kind = LinearMachine
    return Member(
        Distance(distance["metric"], distance["structure"], _encoders(representation)),
        kind(**machine),
        distance["support"],
        Calibration(**calibration),
    )


def _encoders(representation: Values) -> tuple[Encoder, ...]:
    core: Encoder = Roots() if representation.get("name") == "root" else Proportions()
    if representation.get("table") is not None:
        core = Quantiles(representation["table"], representation["samples"])
    before, after = (
        [] if representation.get(side) is None else [Weighted(representation[side])]
        for side in ("before", "after")
    )
    return (*before, core, *after)
