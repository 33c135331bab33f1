"""`hilbertian cache`."""

from pathlib import Path

from hilbertian.cache import registry
from hilbertian.cache.keys import CACHE_STAGES
from hilbertian.cache.locks import locked
from hilbertian.config.file import read_config
from hilbertian.config.settings import parse_config
from hilbertian.errors import InputError
from hilbertian.study.plan import Plan
from hilbertian.study.room import size_text
from hilbertian.workflow.jobs import Folders


def cache(path: Path, prune: bool, forget_missing: bool) -> None:
    if forget_missing and not prune:
        raise InputError("--forget-missing changes what --prune removes. Give that too.")
    folder = path.absolute().parent
    config = parse_config(read_config(path), folder)
    store = Folders.of(folder, config.results, config.cache).store()
    plan = Plan(config, store)
    ours = set(map(store.path, plan.steps()))
    if not plan.is_complete:  # the rest may be what it used before
        ours |= registry.registered(config.cache, config.results)
    if prune:
        with locked(config.results, wait=False):
            files, size = registry.prune(
                config.cache, config.results, ours, forget_missing=forget_missing
            )
        print(f"Removed {files} file(s), {size_text(size)}.\n")

    others = [p for p in registry.projects(config.cache) if p.results != config.results.resolve()]
    _print_sizes(config.cache, ours, {file for p in others for file in p.files})
    if parts := [path.stat().st_size for path in registry.stored_parts(config.cache)]:
        print(f"Unfinished work: {len(parts)} parts, {size_text(sum(parts))}.")
    for project in others:
        gone = " (not found; --prune --forget-missing drops it)" if project.is_missing else ""
        print(f"Shared with {project.results}{gone}")


def _print_sizes(folder: Path, ours: set[Path], theirs: set[Path]) -> None:
    sizes = {
        stage: {path: path.stat().st_size for path in registry.stored_files(folder, stage)}
        for stage in CACHE_STAGES
    }
    sizes["total"] = {path: size for files in sizes.values() for path, size in files.items()}
    line = "{:<12}{:>7}{:>12}{:>14}{:>14}{:>12}"
    print(folder)
    print(line.format("stage", "files", "size", "this config", "only others", "unused"))
    for stage, files in sizes.items():
        paths = files.keys()
        parts = (paths, paths & ours, (paths & theirs) - ours, paths - ours - theirs)
        totals = (size_text(sum(files[path] for path in part)) for part in parts)
        print(line.format(stage, len(files), *totals))
