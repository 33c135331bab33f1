"""What `run_study` returns."""

import html
import os
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from hilbertian.cache.locks import locked
from hilbertian.errors import suggestion
from hilbertian.evaluation.results import Signal
from hilbertian.model.predictions import Model
from hilbertian.report.brief import verdict_text
from hilbertian.report.csv_files import sheets
from hilbertian.study.outputs import OUTPUTS, load_results, publish
from hilbertian.study.plan import Plan
from hilbertian.study.provenance import provenance
from hilbertian.study.results_folder import start_writing
from hilbertian.study.step import Store

if TYPE_CHECKING:
    from pandas import DataFrame


class Result:
    """A finished study. It prints as its verdict, and a notebook shows its report.

    Each CSV file that `hilbertian run` would write is an attribute that holds a DataFrame:
    `estimates` is estimates.csv, and `panel_bins` is panel-bins.csv.

    Attributes
    ----------
    verdict : str
        The text of verdict.txt.
    signal : Signal
        Its `answer` is "yes", "confounded" or "not clearly". It also has `p_value`,
        `p_unadjusted`, `adjusted_for` and `confounded_by`.
    answers : dict
        The verdict's answer to each question, such as "signal", or to beating each baseline.
    tables : list of str
        The names of the tables that this study has.
    model : Model
        The model that is trained on all the samples, as `load_model` would give it.
    models : dict
        That model under "", and any others by their file's suffix: ".panel" and "+covariates".
    """

    def __init__(self, plan: Plan, store: Store) -> None:
        self._plan, self._store = plan, store
        self._compared = load_results(plan, store)
        ((self._results, self._comparison),) = self._compared
        self._files = {
            sheet.name.removesuffix(".csv").replace("-", "_"): sheet.name
            for sheet in sheets(self._compared)
            if sheet.name != "signal.csv"
        }

    @cached_property
    def verdict(self) -> str:
        return verdict_text(self._compared)

    @property
    def signal(self) -> Signal:
        assert self._results.signal
        return self._results.signal

    @property
    def answers(self) -> dict[str, str]:
        return {
            answer.baseline.name if answer.baseline else answer.question: answer.reply
            for answer in self._comparison.answers
        }

    @property
    def tables(self) -> list[str]:
        return list(self._files)

    @cached_property
    def models(self) -> dict[str, Model]:
        return {suffix: Model(trained) for suffix, trained in self._results.models.items()}

    @property
    def model(self) -> Model:
        return self.models[""]

    def __getattr__(self, name: str) -> "DataFrame":
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._files:
            raise AttributeError(f"This study has no {name!r}. {suggestion(name, self._files)}")
        from pandas import DataFrame

        (sheet,) = (each for each in sheets(self._compared) if each.name == self._files[name])
        vars(self)[name] = table = DataFrame(sheet.rows, columns=sheet.columns)
        return table

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *self._files})

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the files that `hilbertian run` writes: the tables, the report and the models.

        Earlier results in `folder` move to `previous/`, and no file of yours is overwritten.
        """
        results = Path(folder).expanduser()
        with locked(results, wait=False):
            start_writing(results, self._plan.key)
            for output in OUTPUTS:
                publish(output, self._plan, self._store, results)

    def __repr__(self) -> str:
        return self.verdict

    def _repr_html_(self) -> str:
        """Return the report, in a frame that keeps its styles out of the notebook."""
        from hilbertian.report.page import render_report

        page, _ = render_report(self._compared, provenance(self._plan, self._store))
        # Without a base, a link within the page would load the notebook into the frame.
        page = page.replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width: 100%; height: 80vh; border: 0; background: white"
        return f'<iframe title="report" style="{style}" srcdoc="{html.escape(page)}"></iframe>'
