rule start:
    """Move the results of another config or other data aside, and register with the cache."""
    output:
        touch(experiment.claimed),
    log:
        LOGS / "start.log",
    priority: 100
    localrule: True
    conda:
        ENVIRONMENT
    params:
        claim=experiment.claim,
        job=experiment.results_job("start"),
    script:
        "../../scripts/start.py"


rule tables:
    """The paper's Table 1, the comparisons with each winner, and the verdict."""
    input:
        ancient(experiment.claimed),
        experiment.protocols,
        cv=experiment.every("cv"),
        baseline=experiment.every("baseline"),
        insight=experiment.every("insight"),
    output:
        [RESULTS / name for name in TABLES],
    log:
        LOGS / "tables.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        datasets=experiment.datasets,
        job=experiment.results_job("tables"),
    script:
        "../../scripts/tables.py"


rule report:
    """One page with the verdict, the figures and the provenance."""
    input:
        ancient(experiment.claimed),
        experiment.protocols,
        cv=experiment.every("cv"),
        baseline=experiment.every("baseline"),
        insight=experiment.every("insight"),
    output:
        [RESULTS / name for name in REPORT],
    log:
        LOGS / "report.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        datasets=experiment.datasets,
        origin=experiment.origin,
        job=experiment.results_job("report"),
    script:
        "../../scripts/report.py"


rule publish:
    """Give each model its data set's name."""
    input:
        ancient(experiment.claimed),
        experiment.protocols,
        model=experiment.every("model"),
    output:
        experiment.model_files,
        touch(RESULTS / ".run/models"),
    log:
        LOGS / "publish.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        models=experiment.models,
        job=experiment.results_job("publish"),
    script:
        "../../scripts/publish.py"
