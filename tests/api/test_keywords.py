"""The Python functions name, type and describe every keyword, and the reference page lists the same ones."""

import inspect
import re
from pathlib import Path

import pytest

import gpubench
from gpubench import InputError, Study
from gpubench.study.layers import SHORTHAND
from tests.support import continuous

REFERENCE = (Path(__file__).parents[2] / "docs" / "python.md").read_text("utf-8")
FUNCTIONS = [gpubench.run, gpubench.audit, gpubench.predict, gpubench.load]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_each_keyword_is_named_typed_and_described(function):
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind is not parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert re.search(rf"^    {name}: \S+ \S", function.__doc__, re.MULTILINE)
        assert f"`{name}`" in REFERENCE


def test_run_takes_every_key_of_a_study_file():
    assert {*Study.model_fields, *SHORTHAND} <= set(inspect.signature(gpubench.run).parameters)


def test_the_page_names_all_that_results_offer():
    assert [name for name in dir(gpubench.Results) if name[0] != "_" and f"`{name}" not in REFERENCE] == []


def test_passing_the_defaults_changes_nothing(tmp_path):
    def defaults(function):
        return {name: own.default for name, own in inspect.signature(function).parameters.items() if not own.default}

    (values, labels), small = continuous(), {"models": "naive-bayes", "repeats": 1, "out": tmp_path}
    results = gpubench.run(**defaults(gpubench.run) | small | {"data": values, "labels": labels, "report": False})
    assert gpubench.predict(results, values, **defaults(gpubench.predict)).equals(gpubench.predict(results, values))


def test_a_misspelt_keyword_is_named():
    with pytest.raises(InputError, match="Did you mean 'repeats'"):
        gpubench.run(*continuous(), repeat=3)


def test_the_pages_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", REFERENCE, re.DOTALL)[1], names := {})
    assert names["scores"]["predicted"].notna().all()
    assert set(names["results"].rows["model"]) == {"lasso", "ridge"}
