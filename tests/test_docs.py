"""The manual's examples run, its links lead somewhere, and its generated page is current."""

import re
import shlex

import pytest

from docs.scripts.methods_page import page
from main import main
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
_BLOCK = re.compile(r"^```(python|console)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(path):
    return path.read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "path", [path for path in PAGES if _BLOCK.search(text_of(path))], ids=lambda path: path.name
)
def test_the_examples_run_in_order(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "example"}
    for language, code in _BLOCK.findall(text_of(path)):
        if language == "python":
            exec(compile(code, path.name, "exec"), names)
        for line in re.findall(r"^\$ contourlab (.*)", code, re.MULTILINE):
            assert main(shlex.split(line, comments=True)) == 0, line


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_to_files(path):
    targets = re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", text_of(path))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_the_methods_page_is_current():
    assert text_of(ROOT / "docs" / "methods.md") == page(), "python -m docs.scripts.methods_page"
