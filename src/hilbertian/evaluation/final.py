"""From the searches on all of a data set's samples, to the models that are saved."""

from dataclasses import replace
from typing import Any

import numpy as np

from hilbertian.evaluation.procedure import Procedure
from hilbertian.evaluation.ranking import Runs, assemble, settings_of
from hilbertian.evaluation.results import positive_class
from hilbertian.learning.preparation import Preparation
from hilbertian.learning.training import MAIN, Indices
from hilbertian.model.novelty import Novelty
from hilbertian.model.ranges import one_of_each
from hilbertian.model.summaries import Summaries
from hilbertian.model.trained import Trained, View
from hilbertian.model.unlike import fit_ranges
from hilbertian.readers.samples import Samples


def fit_final_models(
    procedure: Procedure,
    runs: Runs,
    folds: Indices,
    preparation: Preparation,
    given: Samples,
    **settings: object,
) -> dict[str, Trained]:
    """Return the models to save, keyed by file suffix.

    The procedure's samples are prepared, and `given` has them as they were read.
    """
    dataset, task = procedure.dataset, procedure.training.task
    part, selected = dataset[dataset.trainable], procedure.select(runs, folds)
    members = settings_of(selected, runs)
    one = members[0] if len(members) == 1 else dict.fromkeys(members[0]) | {"metric": "ensemble"}
    predictor = replace(assemble(selected, runs), preparation=preparation)
    as_read = given[given.trainable].given_views()
    views = {name: _view(view, as_read[name], part) for name, view in part.given_views().items()}
    subjects = one_of_each(part.groups, len(part.ids))
    model = Trained(
        task=dataset.task,
        classes=task.classes.tolist(),
        bins=dataset.bins,
        seen=views[MAIN].seen,
        plan=dataset.plan,
        predictor=predictor,
        novelty=views[MAIN].novelty,
        summaries=views[MAIN].summaries,
        ranges=fit_ranges(predictor, selected.held_out, part),
        settings={name: value for name, value in one.items() if name != "weight"}
        | settings
        | {"n_train": len(part.ids), "members": members},
        views={name: view for name, view in views.items() if name != MAIN},
        roles={key: dataset.roles[key] for key in ("id", "label", "group") if key in dataset.roles},
        positive=(positive_class(task, procedure.positive) or (1,))[0],
        tables=part.target.tables(selected.held_out, subjects),
    )
    if not dataset.covariates:
        return {"": model}
    stack, stacked = procedure.with_covariates(selected, folds)
    both = replace(stack.around(predictor), offsets=stacked.offsets, margin=stacked.margin)
    roles = model.roles | {"covariates": list(dataset.covariates)}
    tables = part.target.tables(stacked.held_out, subjects)
    ranges = fit_ranges(both, stacked.held_out, part)
    return {
        "": model,
        "+covariates": replace(model, predictor=both, roles=roles, ranges=ranges, tables=tables),
    }


def _view(view: Samples, as_read: Samples, whole: Samples) -> View:
    seen = np.isin(range(len(view.bins)), view.counts.indices) | (
        view.plan.declared_kind.is_point_set
    )
    novelty = Novelty.of(view.counts, view.plan.signed, whole.groups, whole.cohorts)
    return View(view.plan, view.bins, seen, novelty, Summaries.of(as_read, whole.groups))


def on_its_panel(model: Trained) -> Trained:
    """Return a model of one `Panel` as a model over those bins alone."""
    (member,) = model.predictor.members
    panel: Any = member.distance.encoders[0]
    distance = replace(member.distance, encoders=(replace(panel, bins=np.arange(len(panel.bins))),))
    main = {
        view: chain for view, chain in model.predictor.preparation.encoders.items() if view == MAIN
    }
    members = (replace(member, distance=distance),)
    novelty = model.novelty
    return replace(
        model,
        bins=[model.bins[column] for column in panel.bins],
        seen=np.ones(len(panel.bins), bool),
        plan=replace(model.plan, keeps_empty=True, embedding=None),
        predictor=replace(model.predictor, members=members, preparation=Preparation(main)),
        novelty=novelty and replace(novelty, bins=np.arange(len(novelty.bins))),
        novelty_bins=[model.bins[column] for column in novelty.bins] if novelty else [],
        views={},
    )
