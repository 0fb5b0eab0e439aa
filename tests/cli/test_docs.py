"""The manual's links lead somewhere, and its recipes are valid."""

import re

import pytest

from support.machine import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def prose(page):
    return FENCED.sub("", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_resolve(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


def test_whole_recipes_parse(project):
    blocks = [block for page in PAGES for block in FENCED.findall(page.read_text())]
    recipes = [
        text
        for kind, text in blocks
        if kind == "toml" and re.search(r"^\[image\]\nname", text, re.MULTILINE)
    ]
    assert len(recipes) >= 3
    for text in recipes + [path.read_text() for path in ROOT.glob("recipes/*.toml")]:
        project.write("recipe.toml", text)
        said = project.run("lock", "recipe.toml", "--check", status=3).stderr
        assert "recipe.lock is stale: it does not exist" in said, text
