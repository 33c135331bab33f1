"""The experiment as jobs, each writing one file whose name is the hash of what decides it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hilbertian import __version__
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.keys import CACHE_STAGES, stage_key
from hilbertian.config.settings import Config, DatasetConfig
from hilbertian.metrics.parameters import traits
from hilbertian.workflow.job import Job, leaves
from hilbertian.workflow.results_folder import stamp
from hilbertian.workflow.sources import fingerprint, locate, source_values


@dataclass
class Plan:
    """Data sets that ask for the same work share one job."""

    cache: Path
    jobs: dict[str, Job] = field(default_factory=dict)  # by key; a job follows its inputs
    studies: list[dict[str, Any]] = field(default_factory=list)  # what `outcomes.py` reads
    data: dict[str, dict[str, str]] = field(default_factory=dict)  # fingerprints, by data set
    warnings: list[str] = field(default_factory=list)
    key: str = ""  # of the results, whose names are fixed

    def add(
        self,
        stage: str,
        title: str,
        parameters: dict[str, Any],
        inputs: dict[str, Any],
        context: dict[str, Any] | None = None,
        after: list[str] | None = None,
    ) -> str:
        """Add a job, and give the path of its output."""
        key = stage_key(stage, parameters, [Path(path).stem for path in leaves(inputs)])
        output = str(self.cache / stage / f"{key}.h5")
        job = Job(stage, key, title, output, parameters, inputs, context or {}, after or [])
        return self.jobs.setdefault(key, job).output

    def cache_files(self) -> list[str]:
        return [job.output for job in self.jobs.values() if job.stage in CACHE_STAGES]


def make_plan(config: Config, fingerprints: Fingerprints) -> Plan:
    plan = Plan(config.cache)
    for study in config.studies:
        features = _add_features(plan, study, config, fingerprints)
        splits = _add_splits(plan, study, features)
        candidates = []
        for similarity, metric in study.distances():
            structure = None
            if similarity != "plain":
                structure = _add_similarity(
                    plan, study, similarity, metric, features, config, fingerprints
                )
            candidates += _add_methods(plan, study, similarity, metric, features, structure, splits)
        _add_results(plan, study, features, splits, candidates)
    files = [Path(path).stem for path in plan.cache_files()]
    names = [[study["name"], [m["method"] for m in study["methods"]]] for study in plan.studies]
    plan.key = stage_key("results", [__version__, config.values, names], files)
    _add_fixed_names(plan, config.results)
    return plan


def _add_fixed_names(plan: Plan, results: Path) -> None:
    """The jobs that write into `results`. Each has its stage as its key."""
    started = [str(stamp(results, plan.key))]
    models = [study["model"] for study in plan.studies]
    findings = [file for file in plan.cache_files() if file not in models]
    for stage, title, after in (
        ("start", "the results folder", []),
        ("tables", "and the verdict", started + findings),
        ("report", "and its figures", started + findings),
        ("publish", "the models", started + models),
    ):
        plan.jobs[stage] = Job(stage, stage, title, str(results), after=after)


def _add_features(
    plan: Plan, study: DatasetConfig, config: Config, fingerprints: Fingerprints
) -> str:
    seen_before = fingerprints.bytes_seen
    origin = locate(study, config, fingerprints)
    plan.data[study.name] = origin.fingerprints
    if origin.warning:
        plan.warnings.append(origin.warning)
    if origin.fetch:
        plan.jobs.setdefault(origin.fetch.key, origin.fetch)
    source = source_values(origin.source)
    contents = {key: _content(source[key], value) for key, value in origin.fingerprints.items()}
    local = {
        source[key]: value
        for key, value in origin.fingerprints.items()
        if not (origin.fetch and key == "path")
    }
    size = fingerprints.bytes_seen - seen_before
    context = {"source": source, "fingerprints": local, "bytes": size}
    after = [origin.fetch.output] if origin.fetch else []
    return plan.add("features", study.name, source | contents, {}, context, after)


def _content(path: str, fingerprint: str) -> str:
    """What stands for a file in a key: its hash, and the ending that says how to read it."""
    return fingerprint + ("" if Path(path).is_dir() else Path(path).suffix.lower())


def _add_splits(plan: Plan, study: DatasetConfig, features: str) -> list[str]:
    protocol = study.protocol
    parameters: dict[str, Any] = {
        "folds": protocol.folds,
        "seed": protocol.seed,
        "duplicates": protocol.duplicates,
    }
    if protocol.outer_folds:
        parameters["outer_folds"] = protocol.repeats
    else:
        parameters["test_fraction"] = protocol.test_fraction
    return [
        plan.add(
            "splits",
            f"{study.name}, repeat {repeat}",
            {**parameters, "repeat": repeat},
            {"features": features},
        )
        for repeat in range(protocol.repeats)
    ]


def _add_similarity(
    plan: Plan,
    study: DatasetConfig,
    name: str,
    metric: str,
    features: str,
    config: Config,
    fingerprints: Fingerprints,
) -> str:
    settings, context = dict(study.similarities[name]), {}
    if path := settings.get("path"):
        value = fingerprint(study, f"similarities.{name}.path", path, config, fingerprints)
        plan.data[study.name][f"similarities.{name}"] = value
        settings["path"] = _content(path, value)
        context = {"path": str(path), "fingerprints": {str(path): value}}
    title = f"{study.name} {name}"
    if traits(study.protocol.metrics[metric]).needs == "ground_distance":
        # The ground distance is what the radius is applied to, so it has none itself.
        settings = {key: settings[key] for key in settings.keys() - {"radius", "repair"}}
        settings["ground_distance"] = True
        title += " (ground distance)"
    return plan.add("similarity", title, settings, {"features": features}, context)


def _add_methods(
    plan: Plan,
    study: DatasetConfig,
    similarity: str,
    metric: str,
    features: str,
    structure: str | None,
    splits: list[str],
) -> list[dict[str, Any]]:
    """The Gram matrix and the cross-validations of one distance."""
    protocol = study.protocol
    spec = protocol.metrics[metric]
    title = " ".join(part for part in (study.name, similarity, metric) if part != "plain")
    inputs = {"features": features, "similarity": structure}
    gram = None
    if protocol.solver == "exact":
        # The splits come first, so that folds that cannot work stop the run before it costs.
        gram = plan.add("gram", title, {"metric": spec}, inputs, after=splits)
    methods = []
    for transform in protocol.transforms:
        parameters = {
            "metric": spec,
            "solver": protocol.solver,
            "penalties": protocol.penalties,
            "lambda_factors": protocol.lambda_factors if transform == "gaussian" else None,
        }
        runs = _add_cv(
            plan, study, f"{title} {transform}", parameters, inputs | {"gram": gram}, splits
        )
        files = {"similarity": structure, "gram": gram, "cv": runs}
        methods.append({"method": [similarity, metric, transform], "metric": spec, "files": files})
    return methods


def _add_cv(
    plan: Plan,
    study: DatasetConfig,
    title: str,
    parameters: dict[str, Any],
    inputs: dict[str, Any],
    splits: list[str],
) -> list[str]:
    shared = {"scoring": study.protocol.scoring, "class_weight": study.protocol.class_weight}
    return [
        plan.add(
            "baseline" if "baseline" in parameters else "cv",
            f"{title}, repeat {repeat}" if len(splits) > 1 else title,
            parameters | shared,
            inputs | {"splits": split},
            {"folds": study.protocol.folds},
        )
        for repeat, split in enumerate(splits)
    ]


def _add_results(
    plan: Plan,
    study: DatasetConfig,
    features: str,
    splits: list[str],
    candidates: list[dict[str, Any]],
) -> None:
    """The baselines, and the jobs that take up whichever candidate wins."""
    protocol = study.protocol
    baselines = []
    for name in protocol.baselines:
        parameters = {"baseline": name, "seed": protocol.seed}
        title = f"{study.name} {name}"
        runs = _add_cv(plan, study, title, parameters, {"features": features}, splits)
        baselines.append({"method": ["plain", name, "none"], "files": {"cv": runs}})
    winner_parameters = {
        "solver": protocol.solver,
        "class_weight": protocol.class_weight,
        "methods": [candidate["method"] for candidate in candidates],
        "metrics": [candidate["metric"] for candidate in candidates],
    }
    inputs = {
        "features": features,
        "splits": splits[0],
        "candidates": [candidate["files"] for candidate in candidates],
    }
    plan.studies.append(
        {
            "name": study.name,
            "format": study.source.format,
            "protocol": vars(protocol),
            "features": features,
            "splits": splits,
            "methods": candidates + baselines,
            "model": plan.add("model", study.name, winner_parameters, inputs),
            "insight": plan.add("insight", study.name, winner_parameters, inputs),
        }
    )
