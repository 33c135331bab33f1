# A rule for each stage of the graph in hilbertian/study/. A job gets some steps and nothing else.
# Their fields hold all their inputs and settings, and are hashed into the job's name.


rule fetch:
    """Download a data set, and check its checksum. Cluster nodes often have no network."""
    output:
        WORK / "{dataset}/{stage,fetch}/{name}",
    log:
        LOGS / "{dataset}/{stage}/{name}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        python=python,
        job=job,
    message:
        "{params.job}"
    shell:
        RUN_JOB


rule features:
    """Turn each raw sample into a histogram. The rules below inherit from this one."""
    input:
        downloads=needed("fetch"),
        shares=needed("share"),
    output:
        WORK / "{dataset}/{stage,features}/{name}",
    log:
        LOGS / "{dataset}/{stage}/{name}.log",
    group:
        group_of
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        python=python,
        job=job,
    message:
        "{params.job}"
    shell:
        RUN_JOB


checkpoint protocol:
    """The plan waits here where the features decide the methods, the splits or the parts."""
    input:
        features=WORK / "{dataset}/features/{name}",
    output:
        touch(WORK / "{dataset}/protocol/{name}"),
    localrule: True
    message:
        "protocol: {wildcards.dataset}"


# Hold out a test set, and cut the rest into folds. All methods get the same ones, and the same
# common depth or codebook, which is fitted on the training part.
use rule features as splits with:
    input:
        features=needed("features"),
    output:
        WORK / "{dataset}/{stage,splits}/{name}",


# The similarity k(a, b) of the bins, such as CIE94 for colours. It must be definite.
use rule features as similarity with:
    input:
        features=needed("features"),
    output:
        WORK / "{dataset}/{stage,similarity}/{name}",


# d² for every pair of samples. It waits for the splits, which may refuse the data.
use rule features as gram with:
    input:
        features=needed("features"),
        similarity=needed("similarity"),
        splits=needed("splits"),
        blocks=needed("block"),
    output:
        WORK / "{dataset}/{stage,gram}/{name}",


# Choose C, and λ for the Gaussian transform, by cross-validation. Refit, and test once.
use rule features as cv with:
    input:
        features=needed("features"),
        similarity=needed("similarity"),
        splits=needed("splits"),
        gram=needed("gram"),
        blocks=needed("block"),
        folds=needed("fold"),
    output:
        WORK / "{dataset}/{stage,cv}/{name}",


# The usual tools, such as a random forest, on the same splits.
use rule features as baseline with:
    input:
        features=needed("features"),
        splits=needed("splits"),
    output:
        WORK / "{dataset}/{stage,baseline}/{name}",


# Combine the ensemble, or refit the method with the lowest CV loss, and calibrate it.
use rule features as model with:
    input:
        features=needed("features"),
        splits=needed("splits"),
        cv=needed("cv"),
        folds=needed("fold"),
    output:
        WORK / "{dataset}/{stage,model}/{name}",


# A map of the samples under the winner's distance, its influential bins, and near twins.
use rule features as insight with:
    input:
        features=needed("features"),
        splits=needed("splits"),
        cv=needed("cv"),
    output:
        WORK / "{dataset}/{stage,insight}/{name}",


# The bins that the model relies on, with their direction and stability.
use rule features as importance with:
    input:
        features=needed("features"),
        splits=needed("splits"),
        cv=needed("cv"),
    output:
        WORK / "{dataset}/{stage,importance}/{name}",


# Whether other subjects predict each sample's label, beyond all the nuisance columns together.
use rule features as signal with:
    input:
        features=needed("features"),
        similarity=needed("similarity"),
        splits=needed("splits"),
    output:
        WORK / "{dataset}/{stage,signal}/{name}",


# PERMANOVA for each distance, and one omnibus test over all of them.
use rule features as association with:
    input:
        features=needed("features"),
        similarity=needed("similarity"),
        splits=needed("splits"),
    output:
        WORK / "{dataset}/{stage,association}/{name}",


# Every estimate, paired test and check: all that the verdict rests on.
use rule features as statistics with:
    input:
        features=needed("features"),
        splits=needed("splits"),
        cv=needed("cv"),
        baselines=needed("baseline"),
        model=needed("model"),
        insight=needed("insight"),
        importance=needed("importance"),
        signal=needed("signal"),
        association=needed("association"),
    output:
        WORK / "{dataset}/{stage,statistics}/{name}",


# Only for large data: some of the files to read, or of the texts to embed.
use rule features as share with:
    input:
        downloads=needed("fetch"),
    output:
        WORK / "{dataset}/{stage,share}/{name}",


# Only for large data: some rows of d², for a Gram matrix or for the search on one split.
use rule features as block with:
    input:
        features=needed("features"),
        similarity=needed("similarity"),
        splits=needed("splits"),
    output:
        WORK / "{dataset}/{stage,block}/{name}",


# Only for large data: some folds of a search, over its whole grid.
use rule features as fold with:
    input:
        features=needed("features"),
        similarity=needed("similarity"),
        splits=needed("splits"),
        gram=needed("gram"),
        cv=needed("cv"),
        blocks=needed("block"),
    output:
        WORK / "{dataset}/{stage,fold}/{name}",
