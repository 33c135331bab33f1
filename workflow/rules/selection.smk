rule splits:
    """Hold out a test set, and cut the rest into folds. All methods get the same ones."""
    input:
        features=experiment.input("features"),
    output:
        WORK / "{dataset}/splits/{key}",
    log:
        LOGS / "{dataset}/splits/{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    threads: experiment.threads
    resources:
        mem_mb=experiment.mem_mb,
        runtime=experiment.runtime,
    params:
        test_fraction=experiment.setting("test_fraction"),
        outer_folds=experiment.setting("outer_folds"),
        folds=experiment.setting("folds"),
        duplicates=experiment.setting("duplicates"),
        seed=experiment.setting("seed"),
        job=experiment.job,
    message:
        "{params.job}"
    script:
        "../../scripts/splits.py"


rule cv:
    """Choose C, and λ for the Gaussian transform, by cross-validation. Refit, and test once."""
    input:
        features=experiment.input("features"),
        similarity=experiment.input("similarity"),
        gram=experiment.input("gram"),
        splits=experiment.input("splits"),
    output:
        WORK / "{dataset}/cv/{distance}.{key}",
    log:
        LOGS / "{dataset}/cv/{distance}.{key}.log",
    group:
        experiment.group
    conda:
        ENVIRONMENT
    threads: experiment.threads
    resources:
        mem_mb=experiment.mem_mb,
        runtime=experiment.runtime,
    params:
        lambda_factors=experiment.each("lambda_factors"),
        penalties=experiment.setting("penalties"),
        scoring=experiment.setting("scoring"),
        class_weight=experiment.setting("class_weight"),
        job=experiment.job,
    message:
        "{params.job}"
    script:
        "../../scripts/cv.py"


rule baseline:
    """The majority class or a random forest, on the same splits."""
    input:
        features=experiment.input("features"),
        splits=experiment.input("splits"),
    output:
        WORK / "{dataset}/baseline/{baseline}.{key}",
    log:
        LOGS / "{dataset}/baseline/{baseline}.{key}.log",
    conda:
        ENVIRONMENT
    threads: experiment.threads
    resources:
        mem_mb=experiment.mem_mb,
        runtime=experiment.runtime,
    params:
        baseline=experiment.each("baseline"),
        scoring=experiment.setting("scoring"),
        class_weight=experiment.setting("class_weight"),
        seed=experiment.setting("seed"),
        job=experiment.job,
    message:
        "{params.job}"
    script:
        "../../scripts/baseline.py"


rule model:
    """Refit the method with the lowest CV error, and calibrate its probabilities."""
    input:
        features=experiment.input("features"),
        similarity=experiment.input("similarity"),
        gram=experiment.input("gram"),
        splits=experiment.input("splits"),
        cv=experiment.input("cv"),
    output:
        WORK / "{dataset}/model/{key}",
    log:
        LOGS / "{dataset}/model/{key}.log",
    group:
        experiment.group
    conda:
        ENVIRONMENT
    threads: experiment.threads
    resources:
        mem_mb=experiment.mem_mb,
        runtime=experiment.runtime,
    params:
        candidates=experiment.setting("candidates"),
        job=experiment.job,
    message:
        "{params.job}"
    script:
        "../../scripts/model.py"


rule insight:
    """A map of the samples under that method, its influential bins, and near twins."""
    input:
        features=experiment.input("features"),
        similarity=experiment.input("similarity"),
        gram=experiment.input("gram"),
        splits=experiment.input("splits"),
        cv=experiment.input("cv"),
    output:
        WORK / "{dataset}/insight/{key}",
    log:
        LOGS / "{dataset}/insight/{key}.log",
    group:
        experiment.group
    conda:
        ENVIRONMENT
    threads: experiment.threads
    resources:
        mem_mb=experiment.mem_mb,
        runtime=experiment.runtime,
    params:
        candidates=experiment.setting("candidates"),
        job=experiment.job,
    message:
        "{params.job}"
    script:
        "../../scripts/insight.py"
