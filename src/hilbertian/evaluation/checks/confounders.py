"""The columns of the metadata that go with the label, and whether the signal survives each."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from hilbertian.evaluation.checks.added import added_signal, centred
from hilbertian.evaluation.interpretation.exchange import Codes, codes_of
from hilbertian.evaluation.results import task_of
from hilbertian.evaluation.scored import Floats, Scored
from hilbertian.evaluation.statistics import LEVEL
from hilbertian.learning.tasks import Task
from hilbertian.readers.samples import Samples

LISTED = 0.01
"""A column that does not block the verdict is listed if its p-value is below this."""

_TECHNICAL = re.compile(
    r"(?<![a-z])(batch|run|plate|lane|flow ?cell|chip|slide|kit|lot|library|extraction|protocol"
    r"|platform|instrument|machine|sequencer|scanner|camera|device|operator|technician|freezer"
    r"|storage|lab(oratory)?|site|cent(er|re)|hospital|clinic|ward|study|cohort|project|data ?set"
    r"|country|city|date|day|month|year|cage|source)(e?s|id)?(?![a-z])"
)
_OUTCOME = re.compile(
    r"diagnos|disease|disorder|illness|health|status|state|group|class|label|categor|case|control"
    r"|condition|phenotype|outcome|respon|treat|stage|grade|type|tumou?r|cancer|name|descr|code"
    r"|(?<![a-z])(dx|y|is|has|arm|target)(?![a-z])"
)
_ANSWERS = {"yes", "true", "positive", "control", "healthy", "normal"}
_FEW_VALUES = 8  # numbers with no more are levels
_MOST_ROWS = 50_000


@dataclass(frozen=True)
class Confounder:
    column: str
    levels: Codes  # of each sample; a number's are its quantiles
    names: list[str]  # of the levels
    trend: Floats | None  # a number's ranks and its values, as two terms
    association: float  # with the label: Cramér's V, or the correlation ratio
    p_value: float
    explained: float  # the share of the label's variance, less what chance gives
    is_mixed: bool  # whether any level has different labels, so that they can be compared
    restates: bool  # it is the label in other words, or describes one class, as a stage does
    fixes_label_in: list[str]  # the cohorts in which it alone gives the label

    within: float = np.nan  # within its levels, the model's AUC, or its correlation in regression
    p_within: float = np.nan
    blocks: bool = False  # then the signal may be this column's


def associated(
    dataset: Samples, exempt: Collection[str] = (), level: float = 0.25
) -> list[Confounder]:
    """The columns that may go with the label, the strongest first."""
    own = {name for key in ("label", "group", "holdout") for name in dataset.roles.get(key, ())}
    task, names = task_of(dataset), [name for name in dataset.obs if name not in {*own, *exempt}]
    found = [each for name in names if (each := _association(dataset, task, name))]
    found = [each for each in found if each.p_value < level or each.fixes_label_in]
    return sorted(found, key=lambda each: -each.explained)


def confounders(dataset: Samples, scored: Scored, exempt: Collection[str] = ()) -> list[Confounder]:
    found = []
    if columns := associated(dataset, exempt, LEVEL):
        scored = scored[:: len(scored) // _MOST_ROWS + 1]
        overall = np.nan_to_num(added_signal(scored).correlation)
    for each in columns:
        added = added_signal(scored, each.levels, each.trend)
        # A column cannot lend a model more of the label than it has itself.
        could = each.p_value < LEVEL and each.explained >= overall**2 / 3 and not each.restates
        within = _auc_within(scored, each.levels) if scored.task.has_classes else added.correlation
        blocks = could and (added.p_value >= LEVEL or not each.is_mixed)
        if blocks or each.p_value < LISTED or each.fixes_label_in:
            found.append(replace(each, within=within, p_within=added.p_value, blocks=blocks))
    return found


def _association(dataset: Samples, task: Task, column: str) -> Confounder | None:
    cells = np.array(dataset.obs[column])
    given = np.flatnonzero(cells != "")
    distinct, values = np.unique(cells[given]), None
    if len(distinct) > _FEW_VALUES:
        values = dataset.obs.variables[column].values
    if len(distinct) < 2 or (values is None and 2 * len(distinct) > len(given)):
        return None
    part, n = task[given], len(given)
    if (targets := part.basis()).shape[1] < 2 or len(np.unique(part.y)) < 2:
        return None

    def chi_square(levels: Codes) -> tuple[float, int]:
        codes = codes_of(levels[given])
        sums = [np.bincount(codes, each) for each in targets.T.toarray()]
        shared = float((np.square(sums) / np.bincount(codes)).sum()) - 1
        return max(shared, 0), max(codes.max(), 1) * (targets.shape[1] - 1)

    # Samples of one subject and one label are one observation.
    labels = task.y.tolist()
    units = len({(dataset.groups[i], labels[i]) for i in given}) if dataset.groups else n
    levels, names = _levels(cells, values, int(np.clip(n // 12, 2, 20)))
    shared, degrees = chi_square(levels if values is None else _levels(cells, values, 5)[0])
    p_value, trend = special.chdtrc(degrees, units * shared), None
    explained = (shared - degrees / units) / (targets.shape[1] - 1)
    if values is not None:
        ranks = np.sort(values[given]).searchsorted(np.nan_to_num(values)) / n
        scaled = np.nan_to_num(values - values[given].mean()) / (values[given].std() or 1)
        trend = np.column_stack([ranks, scaled])
        z = (ranks[given] - ranks[given].mean()) / (ranks[given].std() or 1)
        linear = float(((targets.T @ z) ** 2).sum()) / n
        p_value = min(2 * min(p_value, special.chdtrc(targets.shape[1] - 1, units * linear)), 1)
        explained = max(explained, linear / (targets.shape[1] - 1))
    mixing = _mixing(part, levels[given], None if values is None else values[given])
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower().replace("_", " ")
    is_technical = _TECHNICAL.search(words) or all(_TECHNICAL.match(v.lower()) for v in distinct)
    spread = [len(set(levels[given][part.y == c])) for c in range(len(part.classes))]
    describes_one = 1 in spread and mixing < 5 and (len(given) < len(cells) or max(spread) > 1)
    # Only its words tell the label under another name from a batch that coincides with it.
    named = [*dataset.roles.get("label", ()), *part.classes.tolist()]
    shares_a_word = bool(_words([column, *distinct.tolist()]) & (_words(named) | _ANSWERS))
    is_outcome = shares_a_word or values is not None or bool(_OUTCOME.search(words))
    cohorts = np.array(dataset.cohorts or [""] * len(cells))[given]
    return Confounder(
        column=column,
        levels=levels,
        names=names,
        trend=trend,
        association=float(
            np.sqrt(min(shared / min(targets.shape[1] - 1, max(len(names) - 1, 1)), 1))
        ),
        p_value=float(p_value),
        explained=explained,
        is_mixed=mixing > 0,
        restates=not is_technical and (describes_one or (mixing < 1.5 and is_outcome)),
        fixes_label_in=[
            str(name)
            for name in np.unique(cohorts)
            if dataset.cohorts and values is None
            if _fixes(part.response()[cohorts == name], levels[given][cohorts == name])
        ],
    )


def _words(texts: list[str]) -> set[str]:
    return set(re.findall(r"[^\W\d_]{2,}", " ".join(texts).lower()))


def _levels(cells: np.ndarray, values: Floats | None, most: int) -> tuple[Codes, list[str]]:
    """A missing value is a level too."""
    if values is None:
        names, levels = np.unique(cells, return_inverse=True)
        return levels, [name or "missing" for name in names.tolist()]
    edges = np.nanquantile(values, np.arange(1, most) / most)
    levels = codes_of(np.where(np.isnan(values), most, edges.searchsorted(values)))
    ends = (
        cells[levels == k][values[levels == k].argsort()[[0, -1]]] for k in range(levels.max() + 1)
    )
    return levels, [" to ".join(dict.fromkeys(pair.tolist())) or "missing" for pair in ends]


def _mixing(task: Task, levels: Codes, values: Floats | None) -> float:
    """About how many samples have another label than their level's usual one."""
    if not task.has_classes:
        response = task.response()
        is_same = (
            values is not None
            and abs(np.corrcoef(codes_of(values), codes_of(response))[0, 1]) > 0.97
        )
        left = (centred(task.targets(), codes_of(levels)) ** 2).sum() / response.var()
        return 0 if is_same else float(left) / 4
    if values is not None and np.count_nonzero(np.diff(task.y[np.lexsort((task.y, values))])) < len(
        set(task.y)
    ):
        return 0  # the classes are ranges of it
    return float((centred(task.targets(), codes_of(levels)) ** 2).sum() / 8)


def _fixes(y: np.ndarray, levels: Codes) -> bool:
    pairs = set(zip(levels.tolist(), y.tolist(), strict=True))
    is_large = np.sum(np.unique(y, return_counts=True)[1] >= 5) > 1
    return bool(is_large) and len(pairs) == len(set(levels)) <= len(y) / 5


def _auc_within(scored: Scored, levels: Codes) -> float:
    """Among the pairs of one level and one split."""
    right = pairs = 0.0
    for split in scored.splits:
        level = levels[split.sample]
        for is_positive, scores in split.one_vs_rest().values():
            keys = level * len(scores) + codes_of(scores)  # which sort by level, then by score
            others, own = np.sort(keys[~is_positive]), keys[is_positive]
            first, last = (
                others.searchsorted((level[is_positive] + k) * len(scores)) for k in (0, 1)
            )
            right += (
                (others.searchsorted(own) + others.searchsorted(own, "right")) / 2 - first
            ).sum()
            pairs += (last - first).sum()
    return right / pairs if pairs else np.nan
