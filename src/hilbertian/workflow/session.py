"""The main process's part in a run: plan it, claim its folders, and see what is left to do."""

import sys
from contextlib import ExitStack
from pathlib import Path

from hilbertian.cache import registry
from hilbertian.cache.atomic import sweep
from hilbertian.cache.fingerprints import Fingerprints
from hilbertian.cache.locks import locked
from hilbertian.config.settings import Config
from hilbertian.errors import InputError
from hilbertian.workflow import results_folder
from hilbertian.workflow.invocation import Intent
from hilbertian.workflow.job import leaves
from hilbertian.workflow.manifest import FINGERPRINTS, Manifest, is_stored, state_folder
from hilbertian.workflow.plan import CACHE_STAGES, Plan, make_plan

# The locks on results folders. They last as long as this process.
_held = ExitStack()


def open_session(config: Config, intent: Intent) -> Manifest:
    state = state_folder(Path.cwd(), config.results)
    fingerprints = Fingerprints(state / FINGERPRINTS)
    if intent.executes:
        _held.enter_context(locked(config.results, wait=False))
    try:
        plan = make_plan(config, fingerprints)
    except InputError:
        if intent.executes:
            _retire(config.results)
        raise
    if intent.executes and not results_folder.stamp(config.results, plan.key).exists():
        _retire(config.results)  # now, since even the first job may never start
    fingerprints.remember()
    for warning in dict.fromkeys(plan.warnings):
        print(f"Warning: {warning}", file=sys.stderr)

    if intent.executes:  # before looking at the cache, so that nothing seen there is then pruned
        registry.register(config.cache, config.results, plan.cache_files())
    missing = _missing(plan)
    manifest = Manifest(
        key=plan.key,
        results=str(config.results),
        cache=str(config.cache),
        jobs=plan.jobs,
        studies=plan.studies,
        missing=list(missing),
        forced=[key for key in _forced(plan, intent) if key not in missing],
        cores=intent.cores,
        state=str(state),
        config=config.values,
        data=plan.data,
    )
    for job in map(plan.jobs.__getitem__, missing):
        link = manifest.link(job.stage, job.key)
        # Checked again, since this may be a dry run beside a real one.
        if link.is_symlink() and not is_stored(job):
            link.unlink(missing_ok=True)
    if intent.executes:
        sweep_drafts(manifest)
    return manifest


def _missing(plan: Plan) -> dict[str, None]:
    """The keys of the jobs to do, in order. A download is one only if its features are."""
    jobs = plan.jobs.values()
    unsealed = [j for j in jobs if j.stage in CACHE_STAGES and not is_stored(j)]
    wanted = {file for job in unsealed for file in job.after}
    fetches = [j for j in jobs if j.stage == "fetch" and j.output in wanted and not is_stored(j)]
    return dict.fromkeys(job.key for job in fetches + unsealed)


def _forced(plan: Plan, intent: Intent) -> list[str]:
    """The jobs that -F or -R names, and those that read their files."""
    forced: dict[str, str] = {}
    for job in plan.jobs.values():
        follows = any(file in forced for file in leaves(job.inputs))
        if job.stage in CACHE_STAGES and (follows or intent.forces(job)):
            forced[job.output] = job.key
    return list(forced.values())


def _retire(results: Path) -> None:
    if results_folder.retire(results):
        print(f"The last run's results have moved to {results / 'previous'}", file=sys.stderr)


def sweep_drafts(manifest: Manifest) -> None:
    """Remove what killed jobs had half written."""
    results = Path(manifest.results)
    folders = {job.path.parent for job in manifest.jobs.values() if job.stage == "fetch"}
    folders |= {Path(manifest.cache, stage) for stage in (*CACHE_STAGES, "projects")}
    for folder in folders | {results, results / "models", Path(manifest.state)}:
        sweep(folder)
