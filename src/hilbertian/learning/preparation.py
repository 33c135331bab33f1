"""What is done to the views once for each training part, before any method sees them."""

from dataclasses import dataclass, field
from typing import Any

from hilbertian.encoders.base import Encoder, encode, fit_chain
from hilbertian.learning.training import Training, Views


@dataclass(frozen=True)
class Preparation:
    """An encoder may give several views, by name: they become `VIEW/NAME`, and "" the view."""

    encoders: dict[str, tuple[Encoder, ...]] = field(default_factory=dict)  # by view

    def fit(self, training: Training) -> "Preparation":
        """Without the encoders that found nothing to do."""
        fitted = {}
        for view, chain in self.encoders.items():
            encoders = fit_chain(chain, training.views[view], training.task)
            fitted[view] = tuple(encoder for encoder in encoders if not encoder.is_idle)
        return Preparation({view: chain for view, chain in fitted.items() if chain})

    def derives(self, view: str) -> bool:
        """Whether the view differs between splits, whatever their labels."""
        return not all(each.is_idle for each in self.encoders.get(view.partition("/")[0], ()))

    def changes(self, views: Views, threads: int = 1) -> dict[str, Any]:
        changed: dict[str, Any] = {}
        for view in self.encoders.keys() & views.keys():
            values = encode(self.encoders[view], views[view], threads)
            parts = values if isinstance(values, dict) else {"": values}
            changed |= {f"{view}/{name}" if name else view: each for name, each in parts.items()}
        return dict(sorted(changed.items()))

    def __call__(self, views: Views) -> Views:
        return {**views, **self.changes(views)}

    @property
    def depths(self) -> dict[str, int]:
        """The common depth of each view that was brought to one."""
        chains = self.encoders.items()
        return {view: d for view, chain in chains for e in chain if (d := getattr(e, "depth", 0))}
