"""From a protocol to the steps that carry it out. The pipeline is assembled here alone."""

from collections.abc import Mapping
from dataclasses import replace

from hilbertian.config.protocol import Protocol
from hilbertian.encoders.weights import Idf
from hilbertian.evaluation.keys import BaselineKey
from hilbertian.learning.distance import Distance
from hilbertian.learning.method import Method
from hilbertian.learning.training import MAIN
from hilbertian.study.steps.data import Features, Similarity, Splits
from hilbertian.study.steps.distances import Gram
from hilbertian.study.steps.models import Importance, Insight, Model
from hilbertian.study.steps.searches import CV, Baseline
from hilbertian.study.steps.statistics import Association, Signal, Statistics

Candidates = dict[Method, tuple[CV, ...]]


def build_graph(
    features: Features,
    protocol: Protocol,
    *,
    structures: Mapping[Method, Similarity | None] | None = None,
    positive: str | None = None,
    not_confounders: tuple[str, ...] = (),
    keeps_grams: bool = True,
) -> Statistics:
    """Return the last step of a study, whose fields lead to all the others.

    `structures` has what relates the bins, for each method that needs it. Without `keeps_grams`,
    every search works out its own distances, which saves memory where there is only one split.
    """
    splits = _splits(features, protocol, positive, not_confounders)
    fixes_test = features.source.fixes_test
    candidates = {
        method: _searches(protocol, method, (structures or {}).get(method), splits, keeps_grams)
        for method in protocol.methods
    }
    scoring, class_weight = protocol.scoring, protocol.class_weight
    settings = protocol.seed, scoring, class_weight, protocol.min_prevalence
    baselines = {
        BaselineKey(name): tuple(
            Baseline(name, features, split, name, *settings) for split in splits
        )
        for name in protocol.baselines
    }
    panels = {
        size: tuple(
            CV(f"panel of {size}", features, None, None, split, spec, scoring, class_weight)
            for split in splits
        )
        for size, spec in protocol.panels.items()
    }

    # The saved model trains on all the samples, but for a fixed test part.
    final = splits[0]
    if not fixes_test:
        final = replace(final, repeat=None, test_fraction=None, outer_folds=None)
    panel = replace(panels[max(panels)][0], splits=final, keeps_fit=True) if panels else None
    searched, first = candidates, splits[0]  # a single winner is chosen by all the repeats
    if protocol.ensemble:
        first = final
        searched = {
            m: (replace(cv[0], splits=final, keeps_fit=True),) for m, cv in searched.items()
        }
    selection = "", features, first, searched, protocol.ensemble
    # The top bins must be those of `first`, whose codebook the markers have too.
    importance = Importance(*selection) if protocol.importance or protocol.ensemble else None
    distances = _unweighted(candidates)
    association = Association("", features, first, distances, protocol.seed)
    return Statistics(
        label="",
        features=features,
        splits=splits,
        candidates=candidates,
        baselines=baselines,
        panels=panels,
        model=Model(*selection, protocol.search_again, protocol.threshold, positive, panel),
        insight=Insight("", features, splits[0], candidates, False, importance is None),
        importance=importance,
        signal=Signal("", features, first, (*distances.values(),), not_confounders, protocol.seed),
        association=association if protocol.association else None,
        protocol=protocol,
        positive=positive,
        not_confounders=not_confounders,
    )


def _splits(
    features: Features, protocol: Protocol, positive: str | None, not_confounders: tuple[str, ...]
) -> tuple[Splits, ...]:
    return tuple(
        Splits(
            label="",
            features=features,
            folds=protocol.folds,
            seed=protocol.seed,
            duplicates=protocol.duplicates,
            test_fraction=None if protocol.outer_folds else protocol.test_fraction,
            outer_folds=protocol.repeats if protocol.outer_folds else None,
            repeat=repeat,
            every_class=protocol.every_class,
            preparation=protocol.preparation,
            positive=positive,
            threshold=protocol.threshold,
            not_confounders=not_confounders,
        )
        for repeat in range(protocol.repeats)
    )


def _searches(
    protocol: Protocol,
    method: Method,
    similarity: Similarity | None,
    splits: tuple[Splits, ...],
    keeps_gram: bool,
) -> tuple[CV, ...]:
    spec, features = protocol.methods[method], splits[0].features
    words = (
        method.view,
        method.similarity,
        method.metric,
        method.representation,
        method.bin_weights,
    )
    label = " ".join(word for word in words if word not in ("plain", "proportion", "none", MAIN))
    is_same_in_all_splits = not (spec.distance.learns or protocol.preparation.derives(method.view))
    gram = None
    if keeps_gram and is_same_in_all_splits and spec.learner.solver == "exact":
        gram = Gram(label, features, similarity, spec.distance)
    # With a fixed test part, the saved ensemble is made of these very fits.
    keeps_fit = protocol.ensemble and features.source.fixes_test
    settings = spec, protocol.scoring, protocol.class_weight, keeps_fit
    return tuple(CV(label, features, similarity, gram, split, *settings) for split in splits)


def _unweighted(candidates: Candidates) -> dict[Method, tuple[Distance, Similarity | None]]:
    """Return the distances without their bin weights, which may have seen the labels."""
    distances = {}
    for method, (first, *_) in candidates.items():
        kept = tuple(e for e in first.distance.without_labels().encoders if not isinstance(e, Idf))
        name = replace(method, transform="", bin_weights="none")
        distances[name] = replace(first.distance, encoders=kept), first.similarity
    return distances
