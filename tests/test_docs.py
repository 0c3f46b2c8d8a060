"""The manual's links lead somewhere, and so do the pages that the code names."""

import re

import pytest

from runners.paths import PACKAGES
from tests.conftest import ROOT

PAGES = sorted(
    path
    for pattern in ("*.md", "docs/*.md", "results/*.md", "results/plan/*.md", "examples/*/*.md")
    for path in ROOT.glob(pattern)
)


def prose(page):
    return re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall("^#+ (.*)", prose(page), flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_leads_to_a_file_and_a_heading(page):
    broken = []
    for link in re.findall(r"\]\((?!https://)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_code_names_only_pages_that_exist():
    sources = [path for folder in (*PACKAGES, "scripts") for path in (ROOT / folder).rglob("*.py")]
    named = {name for path in sources for name in re.findall(r"docs/\w+\.md", path.read_text())}
    assert "docs/sweeps.md" in named
    assert [name for name in named if not (ROOT / name).exists()] == []
