# A rule for each stage of the cache. Its script gets a job and nothing else: the job's entries
# (hilbertian/workflow/stages.py) hold all their inputs and settings, and are named by their hash.


rule features:
    """Turn each raw sample into a histogram. The other stages' rules inherit from this one."""
    input:
        inputs,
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
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/{wildcards.stage}.py"


checkpoint protocol:
    """The plan waits here where the features decide the methods, the splits or the pieces."""
    input:
        WORK / "{dataset}/features/{name}",
    output:
        touch(WORK / "{dataset}/protocol/{name}"),
    localrule: True
    message:
        "protocol: {wildcards.dataset}"


# Download a data set, and check its checksum. Cluster nodes often have no network.
use rule features as fetch with:
    output:
        WORK / "{dataset}/{stage,fetch}/{name}",
    localrule: True


# Hold out a test set, and cut the rest into folds. All methods get the same ones, and the same
# common depth or codebook, which is fitted on the training part.
use rule features as splits with:
    output:
        WORK / "{dataset}/{stage,splits}/{name}",


# Snakemake submits even a local rule if it has a group, and `use rule` cannot take one away.
rules.fetch.rule.group = None


# The similarity k(a, b) of the bins, such as CIE94 for colours. It must be definite.
use rule features as similarity with:
    output:
        WORK / "{dataset}/{stage,similarity}/{name}",


# d² for every pair of samples. It waits for the splits, which may refuse the data.
use rule features as gram with:
    output:
        WORK / "{dataset}/{stage,gram}/{name}",


# Choose C, and λ for the Gaussian transform, by cross-validation. Refit, and test once.
use rule features as cv with:
    output:
        WORK / "{dataset}/{stage,cv}/{name}",


# The usual tools, such as a random forest, on the same splits.
use rule features as baseline with:
    output:
        WORK / "{dataset}/{stage,baseline}/{name}",


# Refit the ensemble, or the method with the lowest CV loss, and calibrate it.
use rule features as model with:
    output:
        WORK / "{dataset}/{stage,model}/{name}",


# A map of the samples under the winner's distance, its influential bins, and near twins.
use rule features as insight with:
    output:
        WORK / "{dataset}/{stage,insight}/{name}",


# The bins that the model relies on, with their direction and stability.
use rule features as importance with:
    output:
        WORK / "{dataset}/{stage,importance}/{name}",


# PERMANOVA for each distance, and one omnibus test over all of them.
use rule features as association with:
    output:
        WORK / "{dataset}/{stage,association}/{name}",


# Only for large data: some rows of d², for a Gram matrix or for the search on one split.
use rule features as block with:
    output:
        WORK / "{dataset}/{stage,block}/{name}",


# Only for large data: some folds of a search, over its whole grid.
use rule features as fold with:
    output:
        WORK / "{dataset}/{stage,fold}/{name}",


# Only for large data: some files or texts to read, classes to refit, or trees or folds of a baseline.
use rule features as share with:
    output:
        WORK / "{dataset}/{stage,share}/{name}",
