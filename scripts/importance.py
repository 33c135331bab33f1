"""The bins that carry the signal."""

from hilbertian.workflow.task import running

with running(snakemake) as entries:
    from hilbertian.cache.hdf5 import save
    from hilbertian.workflow.candidates import Divided, choose, important_bins

    for entry in entries:
        found = important_bins(entry, choose(entry)[0], Divided.load(entry.splits))
        save(entry.path, "importance", {}, {"importance": found})
