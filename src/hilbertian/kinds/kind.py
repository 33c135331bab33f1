"""A `Kind` holds all that the rest of the package may know about a kind of data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from hilbertian.encoders.base import Encoder
from hilbertian.encoders.depth import Thinning
from hilbertian.encoders.points import Codebook, EqualSizes

DIRECT, GAUSSIAN, BOTH = ("direct",), ("gaussian",), ("direct", "gaussian")


class Recipe(NamedTuple):
    """A recipe describes one distance of the ensemble, and the kernels to try on it."""

    metric: str
    representation: str = "proportion"
    bin_weights: str = "none"
    transforms: tuple[str, ...] = GAUSSIAN
    part: str = ""  # one of the views that the reader or the preparation derives from this one

    def view_of(self, given_view: str) -> str:
        """Return the name of the view that this recipe reads, when applied to `given_view`."""
        return f"{given_view}/{self.part}" if self.part else given_view


@dataclass(frozen=True)
class KindWords:
    """These are the words in which messages and the report speak of a kind of data."""

    column: str = "bin"  # one column of the input
    features: str = "bins"  # what importance is measured for
    samples: str = "histograms"
    content: str = "counts"  # what an empty sample has none of
    depth: str = "total count"  # follows "A sample's"
    # This follows "Each sample was". It may hold {columns}, a number of them, and {lengths}.
    description: str = "a histogram over {columns},"


@dataclass(frozen=True)
class Kind:
    """A kind of data has its own methods, baselines, preparation and words.

    Other code asks for a trait, and never compares the name. Cache entries store the name.
    """

    name: str
    recipes: tuple[Recipe, ...]
    baselines: tuple[str, ...]
    words: KindWords = field(default_factory=KindWords)
    formats: tuple[str, ...] = ()  # the formats and built-in data sets that always give it

    # What a sample is
    is_one_histogram: bool = False  # so the paper's methods, and any metric, apply to it
    is_point_set: bool = False  # a codebook gives it bins, which are then called populations
    has_depth: bool = True  # its values are counted, so it has a total and proportions
    length_is_content: bool = False  # a long one differs from a short one in more than depth
    files_have_depth: bool = False  # a whole file of records has a depth all the same
    has_open_vocabulary: bool = True  # new samples may have mass in bins that training lacks
    has_colours: bool = False  # its bins are colours
    has_kmers: bool = False
    twins_are_copies: bool = False  # two samples are hardly ever nearly equal by nature

    # What can be done with it
    has_panel: bool = False
    has_curves: bool = False  # a bin's effect can be drawn against its value
    embedding_model: str = ""  # the pretrained model to suggest; without one, none may be given
    joined_by: Encoder | None = None  # what ranks its bins, to set them beside other views'

    # How the recommended protocol searches
    prefers_additive: bool = True  # False where additive members would leave out part of it
    prefers_hinge_loss: bool = False
    has_usual_penalty: bool = False  # one C suits most small studies of classes
    grid: Mapping[str, tuple[float, ...]] | None = None  # in place of the protocol's
    weak_signal_recipes: tuple[Recipe, ...] | None = None  # in place of the direct `recipes`
    approximate_recipes: tuple[Recipe, ...] | None = None  # for the solver `features`

    def depth_guard(self, depth: str, sample_is_file: bool = False) -> str:
        """Turn the user's `depth` (auto or keep) into the guard: keep, auto or lenient."""
        if depth == "keep":
            return "keep"
        is_sequencing_run = sample_is_file and self.files_have_depth
        return "lenient" if self.length_is_content and not is_sequencing_run else "auto"

    def preparation(self, view: str, guard: str) -> dict[str, tuple[Encoder, ...]]:
        """Return the encoders to fit before any method, for `view` and those derived from it."""
        if self.is_point_set:
            return {view: (Codebook(),) if guard == "keep" else (EqualSizes(), Codebook())}
        if guard == "keep" or not self.has_depth:
            return {}
        thinning = Thinning(lenient=guard == "lenient")
        return {recipe.view_of(view): (thinning,) for recipe in self.recipes}
