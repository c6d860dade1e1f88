"""Runs the examples in the README and docs/, each page in a folder holding a copy of examples/."""

import re
import shutil

import pytest
from doc_examples import BLOCK, ROOT, examples, unknown_names

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def named(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=named
)
def test_examples_run_and_print_what_is_shown(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    names = {"__name__": "example"}
    for example in examples(page.read_text("utf-8")):
        printed = example.run(names)
        assert example.shows(printed), f"{example.code} now prints:\n{printed}"


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=named)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_options_and_functions_that_are_named_exist():
    assert unknown_names("`--nonesuch 1`, `--level 0.9`, `lk.analyses`") == {
        "--nonesuch",
        "lk.analyses",
    }
    unknown = {named(page): unknown_names(page.read_text("utf-8")) for page in PAGES}
    assert {page: names for page, names in unknown.items() if names} == {}


def test_every_page_is_in_the_navigation():
    listed = re.findall(r"[\w/-]+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert sorted(f"docs/{name}" for name in listed) == sorted(map(named, PAGES[1:]))
