# This machine, as `hilbertian run` uses it: snakemake --profile workflow/profiles/local
cores: all
scheduler: greedy
rerun-triggers: mtime # the cache keys already cover parameters and inputs
keep-going: true # one failing data set does not stop the others
rerun-incomplete: true
nolock: true # the workflow has a lock of its own, which clears itself after a crash
