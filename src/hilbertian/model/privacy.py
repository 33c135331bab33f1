"""What a model has learnt from too few subjects to be shared. docs/models.md gives the rule."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from hilbertian.model.trained import Trained
from hilbertian.readers.assembly.prevalence import FEWEST_SUBJECTS, rare_values, subjects_per_bin
from hilbertian.readers.names import folded
from hilbertian.readers.plan import ReadPlan
from hilbertian.readers.samples import Samples
from hilbertian.readers.tables.binning import PLAIN_TOTALS
from hilbertian.readers.tables.identifiers import is_usual_heading


def with_rare_parts(model: Trained, dataset: Samples) -> Trained:
    """Return the model with `rare_parts` filled in, from its data set as that was read."""
    training = dataset[dataset.trainable]
    labels = training.unmerged or training.labels  # a model also names those that it merged
    found = {
        "bins": any(_have_rare_bins(model, dataset, training)),
        "classes": bool(model.classes and rare_values(labels, training.groups)),
        "categories": any(_have_rare_categories(model, training)),
        "ids": any(_may_name_a_sample(view.plan, dataset) for view in model.by_view().values()),
    }
    return replace(model, rare_parts=tuple(name for name, is_rare in found.items() if is_rare))


def _have_rare_bins(model: Trained, dataset: Samples, training: Samples) -> Iterator[bool]:
    """Yield, for each view that the model holds, whether few subjects fill some bin of it."""
    named, whole = model.by_view(), dataset.by_view()
    used = {member.distance.view for member in model.predictor.members}
    for name, view in training.by_view().items():
        if view.plan.declared_kind.is_point_set or name not in {*named, *used}:
            continue
        subjects = subjects_per_bin(view.counts, training.groups)
        is_held = subjects > 0
        if name in named:
            # A name is given away even if it comes from a sample that was not trained on.
            is_held[whole[name].counts.indices] = True
            is_held |= view.plan.kind == "texts"
            names = {*named[name].bins, *named[name].plan.vocabulary}
            is_held &= np.array([each in names for each in view.bins])
        yield bool((subjects[is_held] < FEWEST_SUBJECTS).any())


def _may_name_a_sample(plan: ReadPlan, dataset: Samples) -> bool:
    """Whether some name that the plan keeps could be a sample's id.

    What was set aside from among the samples may be one of them, such as a failed library, so
    it counts unless its name shows otherwise.
    """
    ids = {name for name in dataset.ids if not name.isdecimal()}  # columns have numbers too
    names = {*plan.not_samples, *ids.intersection([*plan.not_bins, *plan.columns])}
    return not all(is_usual_heading(name) or folded(name) in PLAIN_TOTALS for name in names)


def _have_rare_categories(model: Trained, training: Samples) -> Iterator[bool]:
    """Yield, for each covariate, whether few subjects have some category, or any number at all."""
    if not (names := model.roles.get("covariates")):
        return
    design: Any = model.predictor.members[-1].distance.encoders[0]
    for name, terms in zip(names, design.terms, strict=True):
        cells = training.obs[name]
        levels = cells if isinstance(terms, list) else [cell and "a number" for cell in cells]
        yield bool(rare_values(levels, training.groups) - {""})
