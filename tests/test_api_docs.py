"""The API page's examples run, and it names every parameter of the estimators."""

import re
from pathlib import Path

import pytest

import hilbertian

PAGE = Path(__file__).parents[1] / "docs" / "api.md"
TEXT = PAGE.read_text(encoding="utf-8")


def test_the_examples_run_in_order(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = list(re.finditer(r"^```python\n(.*?)^```", TEXT, re.DOTALL | re.MULTILINE))
    assert examples
    namespace = {}
    for example in examples:
        above = "\n" * TEXT.count("\n", 0, example.start(1))  # so that a traceback gives the line
        exec(compile(above + example[1], PAGE, "exec"), namespace)


@pytest.mark.parametrize("name", ["HilbertianClassifier", "HilbertianSVC", "HilbertianSVCCV"])
def test_every_parameter_is_described(name):
    section = TEXT.split(f"\n## {name}\n")[1].split("\n## ")[0]
    parameters = getattr(hilbertian, name)().get_params()
    assert [each for each in parameters if f"`{each}`" not in section] == []
