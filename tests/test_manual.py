"""The manual is true: its examples run, its quotations are the source's, and its links lead on."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from tools import reference

import wde_rs as wde
from wde_rs.analysis import significance

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
WITH_DOCTESTS = [
    ".".join(path.relative_to(ROOT / "python").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("python/wde_rs/**/*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]

# What a page's examples take as the reader's own.
Z = np.linspace(0.1, 2, 12)
GIVEN = {
    "own-data.md": {"wde": wde, "z": Z, "H": 70 * np.sqrt(0.3 * (1 + Z) ** 3 + 0.7), "sigma": 5 + Z}
}


def text(page):
    return PAGES[page].read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", text(page), re.DOTALL | re.MULTILINE)


def unindented(code):
    return "\n".join(line.strip() for line in code.splitlines())


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("module", WITH_DOCTESTS)
def test_doctests_pass(module):
    failed, attempted = doctest.testmod(importlib.import_module(module))
    assert attempted and not failed


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples_run_in_order(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The default 10,000 mocks of a model with many bins would take a minute.
    calibrate = significance.significance
    monkeypatch.setattr(
        significance, "significance", lambda posterior, _, seed: calibrate(posterior, 100, seed)
    )
    names = dict(GIVEN.get(page, {}))
    for number, example in enumerate(blocks(page, "python"), 1):
        exec(compile(example, f"example {number} of {page}", "exec"), names)


@pytest.mark.parametrize(
    "quotation", blocks("extending.md", "rust"), ids=lambda block: block.split()[1]
)
def test_quoted_rust_is_in_the_file_that_its_first_line_names(quotation):
    comment, code = quotation.split("\n", 1)
    source = (ROOT / "rust/core/src" / comment.removeprefix("// ")).read_text(encoding="utf-8")
    assert code.strip() and unindented(code) in unindented(source)


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_to_a_file_and_its_heading(page):
    broken = []
    for file, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", text(page)):
        target = PAGES[page].parent / (file or page)
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert not broken


def test_the_reference_is_current():
    assert text("reference.md") == reference.page(), "run python -m tools.reference"


def test_the_reference_has_every_public_name():
    names = {name for name in wde.__all__ if not inspect.ismodule(getattr(wde, name))}
    assert names <= reference.PUBLIC.keys()
