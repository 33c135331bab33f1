rule fetch:
    """Download a data set, and check its checksum. Cluster nodes often have no network."""
    output:
        WORK / "{dataset}/fetch/{file}.{key}",
    log:
        LOGS / "{dataset}/fetch/{file}.{key}.log",
    localrule: True
    conda:
        ENVIRONMENT
    params:
        url=setting("url"),
        sha256=setting("sha256"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/fetch.py"


rule features:
    """Turn each raw sample into a histogram: of its words, its colours or its taxa."""
    input:
        fetch=inputs("fetch"),
    output:
        WORK / "{dataset}/features/{key}",
    log:
        LOGS / "{dataset}/features/{key}.log",
    conda:
        ENVIRONMENT
    threads: useful_threads
    resources:
        mem_mb=memory_mb,
        runtime=minutes,
    params:
        source=setting("source"),
        job=job,
    message:
        "{params.job}"
    script:
        "../../scripts/features.py"


checkpoint protocol:
    """The plan waits here where the features decide the methods, the splits or the pieces."""
    input:
        features=WORK / "{dataset}/features/{key}",
    output:
        touch(WORK / "{dataset}/protocol/{key}"),
    localrule: True
    message:
        "protocol: {wildcards.dataset}"
