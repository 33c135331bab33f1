rule insight:
    """A map of the samples under the winner's distance, its influential bins, and near twins."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
        gram=inputs("gram"),
        splits=inputs("splits"),
        cv=inputs("cv"),
    output:
        WORK / "{dataset}/insight/{key}",
    log:
        LOGS / "{dataset}/insight/{key}.log",
    group:
        group_of
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        candidates=setting("candidates"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/insight.py"


rule importance:
    """The bins that the model relies on, with their direction and stability."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
        gram=inputs("gram"),
        splits=inputs("splits"),
        cv=inputs("cv"),
    output:
        WORK / "{dataset}/importance/{key}",
    log:
        LOGS / "{dataset}/importance/{key}.log",
    group:
        group_of
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        candidates=setting("candidates"),
        ensemble=setting("ensemble"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/importance.py"


rule association:
    """PERMANOVA for each distance, and one omnibus test over all of them."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
    output:
        WORK / "{dataset}/association/{key}",
    log:
        LOGS / "{dataset}/association/{key}.log",
    group:
        group_of
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        distances=setting("distances"),
        min_prevalence=setting("min_prevalence"),
        seed=setting("seed"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/association.py"
