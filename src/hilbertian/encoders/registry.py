"""Each encoder by its name, which is part of the model format. Its module loads on first use."""

REPRESENTATIONS = {
    "proportion": "hilbertian.encoders.proportions:Proportions",
    "root": "hilbertian.encoders.proportions:Roots",
    "quantile": "hilbertian.encoders.steps:Steps",
}
"""From counts to measures: what a config may list under `representations`."""

ENCODERS = REPRESENTATIONS | {
    "exact_quantile": "hilbertian.encoders.quantiles:Quantiles",
    "ranks": "hilbertian.encoders.steps:Ranks",
    "panel": "hilbertian.encoders.steps:Panel",
    "joined": "hilbertian.encoders.joined:Joined",
    "gapped": "hilbertian.encoders.gapped:Gapped",
    "vector": "hilbertian.encoders.joined:Shifted",
    "standardised": "hilbertian.encoders.joined:Standardised",
    "thinning": "hilbertian.encoders.depth:Thinning",
    "equal_sizes": "hilbertian.encoders.points:EqualSizes",
    "codebook": "hilbertian.encoders.points:Codebook",
    "weighted": "hilbertian.encoders.weights:Weighted",
    "prevalence": "hilbertian.encoders.weights:Prevalence",
    "without": "hilbertian.encoders.weights:Without",
    "idf": "hilbertian.encoders.weights:Idf",
    "relevance": "hilbertian.encoders.weights:Relevance",
    "rank_relevance": "hilbertian.encoders.weights:RankRelevance",
    "design": "hilbertian.encoders.covariates:Design",
    "balance": "hilbertian.encoders.weights:Balance",
}
