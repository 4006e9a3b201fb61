"""The docs' examples run, their links lead somewhere, and the samples are what the script makes."""

import doctest
import inspect
import re
import runpy
import shlex
import shutil

import pandas as pd
import pytest

import thresholdlab as tl
from docs import api
from tests.paths import DATA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FUNCTIONS = api.groups()["Functions"] | api.groups()["Charts"]


def pages_with(text):
    found = [page for page in PAGES if text in page.read_text(encoding="utf-8")]
    return pytest.mark.parametrize("page", found, ids=lambda page: page.name)


def blocks(page, language):
    return "\n".join(
        re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)
    )


@pytest.fixture
def beside_the_samples(tmp_path, monkeypatch):
    shutil.copytree(DATA, tmp_path / "data")
    monkeypatch.chdir(tmp_path)


@pages_with("```pycon")
def test_python_examples(page, beside_the_samples):
    example = doctest.DocTestParser().get_doctest(
        blocks(page, "pycon"), {}, page.name, str(page), 0
    )
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(example)
    assert result.attempted
    assert not result.failed


@pages_with("```console")
def test_commands_run_and_print_what_is_shown(page, beside_the_samples, command):
    examples = re.split(r"^\$ ", blocks(page, "console").replace("\\\n", ""), flags=re.M)[1:]
    assert examples
    for example in examples:
        line, *shown = example.splitlines()
        program, *words = shlex.split(line)
        result = command(*words)
        assert (program, result.status) == ("thresholdlab", 0), result.err
        printed = (result.out + result.err).splitlines()
        assert [each for each in shown if each not in ("", "...", *printed)] == []


@pages_with("](")
def test_links(page):
    for path, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
            ]


@pytest.mark.parametrize("metric", tl.METRICS.values(), ids=tl.METRICS)
def test_every_metric_is_documented(metric):
    names = ", ".join(f"`{name}`" for name in (metric.key, *metric.synonyms))
    assert f"| {names} | {metric.meaning} |" in (ROOT / "docs" / "library.md").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_a_public_function_documents_its_parameters_and_result(function):
    assert set(inspect.signature(function).parameters) <= api.documented(function.__doc__)
    assert "returns" in [section.kind.value for section in api.sections(function.__doc__)]


@pytest.mark.once
def test_the_api_reference_is_current():
    assert api.PAGE.read_text(encoding="utf-8") == api.page(), "Run `python docs/api.py`."


def test_the_samples_come_from_their_script(tmp_path):
    runpy.run_path(str(DATA / "generate.py"))["write_samples"](tmp_path)
    for name in ("fraud.csv", "breast_cancer.csv", "digits_training.csv"):
        made, kept = pd.read_csv(tmp_path / name), pd.read_csv(DATA / name)
        pd.testing.assert_frame_equal(made, kept, atol=1e-4)
