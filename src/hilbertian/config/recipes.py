"""The members and baselines for each kind of view. docs/accuracy.md says why."""

from typing import NamedTuple

DIRECT, GAUSSIAN, BOTH = ("direct",), ("gaussian",), ("direct", "gaussian")


class Recipe(NamedTuple):
    metric: str
    representation: str = "proportion"
    bin_weights: str = "none"
    transforms: tuple[str, ...] = GAUSSIAN
    part: str = ""  # one of the views that the reader or the preparation derives from this one


_QUANTILES = [Recipe("tv", "quantile", weights, BOTH) for weights in ("none", "relevance")]
_DNA = [
    Recipe("hellinger", transforms=BOTH, part="4-mers"),
    Recipe("hellinger", transforms=BOTH),
    Recipe("hellinger", transforms=DIRECT, part="8-mers"),
    Recipe("mismatch", part="8-mers"),
]

RECIPES = {
    "counts": [*_QUANTILES, Recipe("aitchison", transforms=BOTH), Recipe("chi2")],
    "words": [Recipe("hellinger", "proportion", each, BOTH) for each in ("relevance", "idf")],
    "photos": [Recipe("chi2", "root"), Recipe("tv", "quantile")],
    "numbers": [recipe._replace(representation="ranks") for recipe in _QUANTILES],
    "points": [
        Recipe("hellinger"),
        Recipe("euclidean", "vector", part="kernel mean"),
        Recipe("tv", "ranks", part="summaries"),
        Recipe("tv", "ranks", part="nearest"),
    ],
    "dna": _DNA,
    "short dna": [*_DNA, Recipe("hellinger", "gapped", transforms=DIRECT, part="12-mers")],
    "protein": [
        Recipe("hellinger", transforms=BOTH, part="1-mers"),
        Recipe("hellinger", transforms=BOTH),
        Recipe("hellinger", transforms=DIRECT, part="3-mers"),
        Recipe("mismatch", part="3-mers"),
    ],
}
EMBEDDING = Recipe("euclidean", "vector", part="embedding")

SEQUENCES = ("dna", "short dna", "protein")
MISMATCH = {
    "8-mers": {"letters": 4, "k": 8, "rho": 0.3},
    "3-mers": {"letters": 20, "k": 3, "rho": 0.1},
}

BASELINES = {
    "counts": ["random_forest", "lasso"],
    "words": ["tfidf_svm"],
    "photos": ["random_forest"],
    "numbers": ["random_forest"],
    "points": ["cluster_forest", "summary_forest"],
    **{kind: ["kmer_svm"] for kind in SEQUENCES},
}
