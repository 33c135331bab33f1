"""Every kind of data is defined here. docs/accuracy.md gives the reasons for the recipes."""

from dataclasses import replace

from hilbertian.encoders.steps import Ranks, Steps
from hilbertian.kinds.kind import BOTH, DIRECT, Kind, KindWords, Recipe

EMBEDDING = Recipe("euclidean", "vector", part="embedding")
"""Any view that has a pretrained embedding gets this recipe besides its kind's."""

MISMATCH = {
    "8-mers": {"letters": 4, "k": 8, "rho": 0.3},
    "3-mers": {"letters": 20, "k": 3, "rho": 0.1},
}
"""The metric `mismatch` has these parameters on each view of k-mers."""

COUNTS = Kind(
    "counts",
    recipes=(
        Recipe("tv", "quantile", "none", BOTH),
        Recipe("tv", "quantile", "relevance", BOTH),
        Recipe("aitchison", transforms=BOTH),
        Recipe("chi2"),
    ),
    baselines=("random_forest", "lasso"),
    is_one_histogram=True,
    has_panel=True,
    has_curves=True,
    joined_by=Steps(),
    has_usual_penalty=True,
    weak_signal_recipes=(
        Recipe("tv", "quantile", "none", DIRECT),
        Recipe("euclidean", "quantile", "none", DIRECT),
        Recipe("aitchison", transforms=DIRECT),
        Recipe("hellinger", transforms=DIRECT),
    ),
)

NUMBERS = Kind(
    "numbers",
    recipes=(Recipe("tv", "ranks", "none", BOTH), Recipe("tv", "ranks", "relevance", BOTH)),
    baselines=("random_forest",),
    words=KindWords(
        samples="measurements", content="values", description="a row of values in {columns},"
    ),
    has_depth=False,
    has_open_vocabulary=False,
    has_curves=True,
    joined_by=Ranks(),
)

WORDS = Kind(
    "words",
    recipes=(
        Recipe("hellinger", "proportion", "relevance", BOTH),
        Recipe("hellinger", "proportion", "idf", BOTH),
    ),
    baselines=("tfidf_svm",),
    words=KindWords(content="words", depth="number of words"),
    formats=("texts", "reuters", "webkb"),
    is_one_histogram=True,
    length_is_content=True,
    has_panel=True,
    has_curves=True,
    twins_are_copies=True,
    embedding_model="sentence-transformers/all-MiniLM-L6-v2",
    # With many words, and classes that lie apart, the hinge loss does better than squares.
    prefers_hinge_loss=True,
    grid={"C": (1, 3, 10), "lambda_factor": (1,)},
    # The few landmarks that approximate a Gaussian kernel cannot hold a vocabulary.
    approximate_recipes=(
        Recipe("hellinger", "proportion", "relevance", DIRECT),
        Recipe("hellinger", "proportion", "idf", DIRECT),
    ),
)

PHOTOS = Kind(
    "photos",
    recipes=(Recipe("chi2", "root"), Recipe("tv", "quantile")),
    baselines=("random_forest",),
    words=KindWords(content="opaque pixels", depth="number of pixels"),
    formats=("images", "corel1000", "photo_tiles"),
    is_one_histogram=True,
    length_is_content=True,
    has_open_vocabulary=False,
    has_colours=True,
    twins_are_copies=True,
    embedding_model="facebook/dinov2-small",
    prefers_additive=False,
)

POINTS = Kind(
    "points",
    recipes=(
        Recipe("hellinger"),
        Recipe("euclidean", "vector", part="kernel mean"),
        Recipe("tv", "ranks", part="summaries"),
        Recipe("tv", "ranks", part="nearest"),
    ),
    baselines=("cluster_forest", "summary_forest"),
    words=KindWords(
        column="channel",
        features="populations",
        samples="measurements",
        depth="number of points",
        description="a set of points in {columns}, summarised over a k-means codebook of the "
        "training points, and",
    ),
    formats=("points",),
    is_point_set=True,
    has_open_vocabulary=False,
    prefers_additive=False,
)

# Ranks would hide how far a set is from a rare centre, so those distances count as they are.
LARGE_POINTS = replace(
    POINTS,
    name="large points",
    recipes=(*POINTS.recipes, Recipe("euclidean", "vector", part="outlying")),
)

DNA = Kind(
    "dna",
    recipes=(
        Recipe("hellinger", transforms=BOTH, part="4-mers"),
        Recipe("hellinger", transforms=BOTH),
        Recipe("hellinger", transforms=DIRECT, part="8-mers"),
        Recipe("mismatch", part="8-mers"),
    ),
    baselines=("kmer_svm",),
    words=KindWords(
        features="k-mers",
        depth="number of k-mers",
        description="a set of histograms of k-mers (k = {lengths}),",
    ),
    formats=("sequences",),
    length_is_content=True,
    files_have_depth=True,
    has_kmers=True,
)

SHORT_DNA = replace(
    DNA,
    name="short dna",
    recipes=(*DNA.recipes, Recipe("hellinger", "gapped", transforms=DIRECT, part="12-mers")),
    approximate_recipes=DNA.recipes,
)

PROTEIN = replace(
    DNA,
    name="protein",
    recipes=(
        Recipe("hellinger", transforms=BOTH, part="1-mers"),
        Recipe("hellinger", transforms=BOTH),
        Recipe("hellinger", transforms=DIRECT, part="3-mers"),
        Recipe("mismatch", part="3-mers"),
    ),
)

KINDS = {
    kind.name: kind
    for kind in (COUNTS, WORDS, PHOTOS, NUMBERS, POINTS, LARGE_POINTS, DNA, SHORT_DNA, PROTEIN)
}


def kinds_of_format(format: str) -> list[Kind]:
    """Return the kinds that only this format gives. A table or a matrix has none of its own."""
    return [kind for kind in KINDS.values() if format in kind.formats]


def declared_kind(format: str, signed: bool = False) -> Kind:
    """Return the kind that input has before its values are seen. `Samples.kind` refines it."""
    return next(iter(kinds_of_format(format)), NUMBERS if signed else COUNTS)
