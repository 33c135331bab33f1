rule start:
    """Move the results of another config or other data aside, and register with the cache."""
    output:
        touch(experiment.claimed),
    log:
        WORK / "start.log",
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    params:
        claim=experiment.claim,
        job=Job("start", experiment.folders),
    script:
        "../../scripts/start.py"


rule tables:
    """The paper's Table 1, the comparisons with each winner, and the verdict."""
    input:
        ancient(experiment.claimed),
        PROTOCOLS,
        every(*(stage for stage in CACHE_STAGES if stage != "model")),
    output:
        [RESULTS / name for name in TABLES],
    log:
        LOGS / "tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        plan=plan,
        job=Job("tables", experiment.folders),
    script:
        "../../scripts/tables.py"


rule report:
    """One page with the verdict, the figures and the provenance."""
    input:
        ancient(experiment.claimed),
        PROTOCOLS,
        every(*CACHE_STAGES),
    output:
        [RESULTS / name for name in REPORT],
    log:
        LOGS / "report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        plan=plan,
        job=Job("report", experiment.folders),
    script:
        "../../scripts/report.py"


rule publish:
    """Give each model its data set's name."""
    input:
        ancient(experiment.claimed),
        PROTOCOLS,
        every("model"),
    output:
        experiment.model_files,
        touch(RESULTS / ".run/models"),
    log:
        LOGS / "publish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        plan=plan,
        job=Job("publish", experiment.folders),
    script:
        "../../scripts/publish.py"
