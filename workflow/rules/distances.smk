rule similarity:
    """The similarity k(a, b) of the bins, such as CIE94 for colours. It must be definite."""
    input:
        features=inputs("features"),
    output:
        WORK / "{dataset}/similarity/{similarity}.{key}",
    log:
        LOGS / "{dataset}/similarity/{similarity}.{key}.log",
    group:
        group_of
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        settings=each("settings"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/similarity.py"


rule block:
    """Only for large data: some rows of d², for a Gram matrix or for the search on one split."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
        splits=inputs("splits"),
    output:
        WORK / "{dataset}/block/{distance}.{key}",
    log:
        LOGS / "{dataset}/block/{distance}.{key}.log",
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        method=setting("method"),
        matrices=matrices,
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/block.py"


rule gram:
    """d² for every pair of samples. It waits for the splits, which may refuse the data."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
        splits=inputs("splits"),
        block=inputs("block"),
    output:
        WORK / "{dataset}/gram/{distance}.{key}",
    log:
        LOGS / "{dataset}/gram/{distance}.{key}.log",
    group:
        group_of
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        metric=each("metric"),
        representation=each("representation"),
        matrices=matrices,
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/gram.py"
