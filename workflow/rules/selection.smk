rule splits:
    """Hold out a test set, and cut the rest into folds. All methods get the same ones."""
    input:
        features=inputs("features"),
    output:
        WORK / "{dataset}/splits/{key}",
    log:
        LOGS / "{dataset}/splits/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        test_fraction=setting("test_fraction"),
        outer_folds=setting("outer_folds"),
        folds=setting("folds"),
        duplicates=setting("duplicates"),
        seed=setting("seed"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/splits.py"


rule fold:
    """Only for large data: some folds of a search, over its whole grid."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
        gram=inputs("gram"),
        splits=inputs("splits"),
        block=inputs("block"),
    output:
        WORK / "{dataset}/fold/{distance}.{key}",
    log:
        LOGS / "{dataset}/fold/{distance}.{key}.log",
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        method=setting("method"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/fold.py"


rule cv:
    """Choose C, and λ for the Gaussian transform, by cross-validation. Refit, and test once."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
        gram=inputs("gram"),
        splits=inputs("splits"),
        block=inputs("block"),
        fold=inputs("fold"),
    output:
        WORK / "{dataset}/cv/{distance}.{key}",
    log:
        LOGS / "{dataset}/cv/{distance}.{key}.log",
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
        bin_weights=each("bin_weights"),
        min_prevalence=setting("min_prevalence"),
        learner=setting("learner"),
        solver=setting("solver"),
        smooth=setting("smooth"),
        lambda_factors=each("lambda_factors"),
        penalties=setting("penalties"),
        scoring=setting("scoring"),
        class_weight=setting("class_weight"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/cv.py"


rule baseline:
    """The usual tools, such as a random forest, on the same splits."""
    input:
        features=inputs("features"),
        splits=inputs("splits"),
    output:
        WORK / "{dataset}/baseline/{baseline}.{key}",
    log:
        LOGS / "{dataset}/baseline/{baseline}.{key}.log",
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        baseline=each("baseline"),
        protocol=setting("protocol"),
        min_prevalence=setting("min_prevalence"),
        scoring=setting("scoring"),
        class_weight=setting("class_weight"),
        seed=setting("seed"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/baseline.py"


rule model:
    """Refit the ensemble, or the method with the lowest CV loss, and calibrate its probabilities."""
    input:
        features=inputs("features"),
        similarity=inputs("similarity"),
        gram=inputs("gram"),
        splits=inputs("splits"),
        cv=inputs("cv"),
        block=inputs("block"),
        fold=inputs("fold"),
    output:
        WORK / "{dataset}/model/{key}",
    log:
        LOGS / "{dataset}/model/{key}.log",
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
        "../../scripts/model.py"
