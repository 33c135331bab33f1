rule similarity:
    """The similarity k(a, b) of the bins, such as CIE94 for colours. It must be definite."""
    input:
        features=experiment.input("features"),
    output:
        WORK / "{dataset}/similarity/{similarity}.{key}",
    log:
        LOGS / "{dataset}/similarity/{similarity}.{key}.log",
    group:
        experiment.group
    conda:
        ENVIRONMENT
    threads: experiment.threads
    resources:
        mem_mb=experiment.mem_mb,
        runtime=experiment.runtime,
    params:
        settings=experiment.each("settings"),
        job=experiment.job,
    message:
        "{params.job}"
    script:
        "../../scripts/similarity.py"


rule gram:
    """d² for every pair of samples. It waits for the splits, which may refuse the data."""
    input:
        features=experiment.input("features"),
        similarity=experiment.input("similarity"),
        splits=experiment.input("splits"),
    output:
        WORK / "{dataset}/gram/{distance}.{key}",
    log:
        LOGS / "{dataset}/gram/{distance}.{key}.log",
    group:
        experiment.group
    conda:
        ENVIRONMENT
    threads: experiment.threads
    resources:
        mem_mb=experiment.mem_mb,
        runtime=experiment.runtime,
    params:
        metric=experiment.each("metric"),
        matrices=experiment.matrices,
        job=experiment.job,
    message:
        "{params.job}"
    script:
        "../../scripts/gram.py"
