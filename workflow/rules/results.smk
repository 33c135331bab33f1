# These rules change the results folder. Their outputs are marks in the hidden work folder, since
# Snakemake would delete any file of the user's that had an output's name.


rule start:
    """Move the results of another config or other data aside, and register with the cache."""
    output:
        WORK / "start",
    log:
        WORK / "start.log",
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=python,
        job=RESULT_JOBS["start"],
    shell:
        RUN_JOB


rule tables:
    """The paper's Table 1, the comparisons with each winner, and the verdict."""
    input:
        PROTOCOLS,
        start=rules.start.output,
        statistics=every("statistics"),
        shown=every(*CACHE_STAGES),
    output:
        WORK / "tables",
    log:
        LOGS / f"{RESULT_JOBS['tables'].name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=python,
        job=RESULT_JOBS["tables"],
    shell:
        RUN_JOB


rule report:
    """One page with the verdict, the figures and the provenance."""
    input:
        PROTOCOLS,
        start=rules.start.output,
        statistics=every("statistics"),
        shown=every(*CACHE_STAGES),
    output:
        WORK / "report",
    log:
        LOGS / f"{RESULT_JOBS['report'].name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=python,
        job=RESULT_JOBS["report"],
    shell:
        RUN_JOB


rule publish:
    """Give each model its data set's name, and its figures from this run."""
    input:
        PROTOCOLS,
        start=rules.start.output,
        statistics=every("statistics"),
        model=every("model"),
    output:
        WORK / "publish",
    log:
        LOGS / f"{RESULT_JOBS['publish'].name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=python,
        job=RESULT_JOBS["publish"],
    shell:
        RUN_JOB


rule result:
    """Only where a result file is asked for by name, as by a workflow that imports this one."""
    input:
        writer_of,
    output:
        update(RESULTS / "{file}"),
    wildcard_constraints:
        file=RESULT_FILES,
    localrule: True
