"""The kinds of data, such as counts, words and sets of points, and what each calls for."""

from hilbertian.kinds.kind import Kind, Recipe
from hilbertian.kinds.registry import KINDS, declared_kind, kinds_of_format

__all__ = ["KINDS", "Kind", "Recipe", "declared_kind", "kinds_of_format"]
