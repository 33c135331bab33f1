"""From the searches on all of a data set's samples, to the model that is saved."""

import numpy as np

from hilbertian.evaluation.ranking import Runs, assemble, settings_of
from hilbertian.evaluation.results import Selected
from hilbertian.model.novelty import Novelty, directions
from hilbertian.model.predictions import Trained
from hilbertian.readers.samples import Samples


def trained(dataset: Samples, selected: Selected, runs: Runs, **settings: object) -> Trained:
    part, members = dataset[dataset.trainable], settings_of(selected, runs)
    one = members[0] if len(members) == 1 else dict.fromkeys(members[0]) | {"metric": "ensemble"}
    return Trained(
        task=dataset.task,
        classes=np.unique(dataset.labels if dataset.task == "classification" else []).tolist(),
        bins=dataset.bins,
        seen=part.counts.sum(axis=0) > 0,
        plan=dataset.plan,
        predictor=assemble(selected, runs),
        novelty=Novelty.fit(directions(part.counts), part.groups, part.cohorts),
        settings={name: value for name, value in one.items() if name != "weight"}
        | settings
        | {"n_train": len(part.ids), "members": members},
    )
