"""The test errors in Table 1 of Hein, Lal and Bousquet (2004)."""

from hilbertian.evaluation.results import DatasetResults, Method

CITATION = (
    "M. Hein, T. N. Lal and O. Bousquet (2004). Hilbertian metrics on probability measures and "
    "their application in SVM’s. In Pattern Recognition (DAGM 2004). Springer. "
    "doi:10.1007/978-3-540-28649-3_33"
)
COREL_CAVEAT = (
    "Corel-1000 stands in for the paper’s Corel14, which has no public copy, so those errors are "
    "not comparable in size."
)

_METRICS = ("geodesic", "chi2", "hellinger", "js", "tv")
# By format, colour space, similarity and transform.
_ERRORS = {
    ("reuters", None, "plain", "direct"): (0.015, 0.016, 0.016, 0.014, 0.018),
    ("reuters", None, "plain", "gaussian"): (0.015, 0.015, 0.016, 0.015, 0.019),
    ("webkb", None, "plain", "direct"): (0.052, 0.046, 0.046, 0.045, 0.052),
    ("webkb", None, "plain", "gaussian"): (0.045, 0.048, 0.044, 0.049, 0.050),
    ("corel1000", "rgb", "plain", "direct"): (0.254, 0.171, 0.225, 0.171, 0.161),
    ("corel1000", "rgb", "plain", "gaussian"): (0.171, 0.157, 0.154, 0.161, 0.161),
    ("corel1000", "lab", "plain", "direct"): (0.282, 0.179, 0.200, 0.196, 0.186),
    ("corel1000", "lab", "plain", "gaussian"): (0.154, 0.146, 0.139, 0.146, 0.171),
    ("corel1000", "rgb", "cie94", "direct"): (None, 0.161, 0.214, 0.168, 0.168),
    ("corel1000", "rgb", "cie94", "gaussian"): (None, 0.157, 0.164, 0.161, 0.157),
    ("corel1000", "lab", "cie94", "direct"): (None, 0.161, 0.182, 0.150, 0.193),
    ("corel1000", "lab", "cie94", "gaussian"): (None, 0.154, 0.143, 0.146, 0.179),
}


def published_error(results: DatasetResults, method: Method) -> float | None:
    """The paper's figure for this cell, if it has one. It reports no balanced errors."""
    space = results.dataset.plan.space if results.format == "corel1000" else None
    row = _ERRORS.get((results.format, space, method.similarity, method.transform))
    is_papers = (method.representation, method.bin_weights) == ("proportion", "none")
    if row is None or results.scoring != "error" or not is_papers:
        return None
    return dict(zip(_METRICS, row, strict=True)).get(method.metric)
