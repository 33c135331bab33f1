# LSF, SGE or any other queue. Add --cluster-generic-submit-cmd, as docs/cluster.md shows.
executor: cluster-generic
jobs: 100
cores: 256 # the most for one job; groups need a number
local-cores: 2 # for downloads, tables and the report, on the login node
retries: 2 # each with twice the memory and three times the time
latency-wait: 60
seconds-between-status-checks: 10

scheduler: greedy
rerun-triggers: mtime # the cache keys already cover parameters and inputs
keep-going: true # one failing data set does not stop the others
rerun-incomplete: true
nolock: true # the workflow has a lock of its own, which clears itself after a crash
