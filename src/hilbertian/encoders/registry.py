"""Each encoder by its name, which is part of the model format. Its module loads on first use."""

REPRESENTATIONS = {
    "proportion": "hilbertian.encoders.proportions:Proportions",
    "root": "hilbertian.encoders.proportions:Roots",
    "quantile": "hilbertian.encoders.quantiles:Quantiles",
}
"""From counts to measures: what a config may list under `representations`."""

ENCODERS = REPRESENTATIONS | {
    "weighted": "hilbertian.encoders.weights:Weighted",
    "prevalence": "hilbertian.encoders.weights:Prevalence",
    "idf": "hilbertian.encoders.weights:Idf",
    "relevance": "hilbertian.encoders.weights:Relevance",
    "rank_relevance": "hilbertian.encoders.weights:RankRelevance",
    "design": "hilbertian.encoders.covariates:Design",
    "balance": "hilbertian.encoders.weights:Balance",
}
