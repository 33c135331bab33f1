"""Some of the files, texts, classes, trees or folds of a large entry."""

from hilbertian.workflow.task import require_unchanged, running

with running(snakemake) as entries:
    from functools import partial
    from typing import Any

    from hilbertian.readers.formats import read_dataset
    from hilbertian.workflow.candidates import Search, run_baseline
    from hilbertian.workflow.pieces import writing_share

    for entry in entries:
        whole, files = entry.whole, []
        work: Any
        if whole.stage == "features":
            work, files = partial(read_dataset, whole.source), whole.files.values()
        elif whole.stage == "baseline":
            work = partial(run_baseline, whole)
        else:
            work = Search.of(whole, entry.earlier).run
        with writing_share(entry, partial(work, threads=snakemake.threads)):
            require_unchanged(files, snakemake.params.job)
