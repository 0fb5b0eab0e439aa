"""A stale lock names the steps that differ, by their lines."""

import pytest

from support.debian import recipe
from support.machine import needs_root
from support.recording import run

pytestmark = needs_root

FIRST, LAST = "RUN echo first", "RUN true last"
LONG = f"RUN echo {'word ' * 20}"
TITLE = f'"{LONG[:60]}..."'
EDITS = {
    "past the title's end": ([FIRST, f"{LONG}more", LAST], f"Dockerfile:3: {TITLE} has changed"),
    "new": ([FIRST, "RUN id", LONG, LAST], 'Dockerfile:3: "RUN id" is new'),
    "repeated": ([FIRST, LONG, LAST, FIRST], f'Dockerfile:5: "{FIRST}" is new'),
    "gone": ([FIRST, LONG], f'the step "{LAST}" is gone'),
    "moved": ([FIRST, LAST, LONG], f'Dockerfile:3: "{LAST}" has moved'),
    "new before an edit": (
        [FIRST, LONG, "RUN id", f"{LAST} #1"],
        f'Dockerfile:4: "RUN id" is new; Dockerfile:5: "{LAST} #1" has changed',
    ),
    "gone before an edit": (
        [FIRST, f"{LAST} too"],
        f'Dockerfile:3: "{LAST} too" has changed; the step {TITLE} is gone',
    ),
    "gone, and new elsewhere": (
        [LONG, LAST, "RUN id"],
        f'Dockerfile:4: "RUN id" is new; the step "{FIRST}" is gone',
    ),
}


def reasons(project, name):
    said = project.run("lock", name, "--check", status=3).stderr
    return said.split(" is stale: ")[1].splitlines()[0]


def dockerfile(*lines):
    return "\n".join(["FROM tiny:1", *lines, ""]).encode()


@pytest.mark.parametrize("edit", EDITS)
def test_an_edited_dockerfile(project, docker, edit):
    lines, expected = EDITS[edit]
    docker.build(dockerfile(FIRST, LONG, LAST))
    project.write("Dockerfile", dockerfile(*lines))
    assert reasons(project, "Dockerfile") == expected


def test_an_edited_recipe(project, site):
    project.build(recipe(rest=run("one", "echo 1") + run("two", "echo 2")))
    edited = project.write("recipe.toml", recipe(rest=run("one", "echo 1") + run("two", "echo 3")))
    lines = edited.read_text().splitlines()
    last = max(number for number, line in enumerate(lines, 1) if line.strip() == "[[run]]")
    assert reasons(project, "recipe.toml") == f'recipe.toml:{last}: "echo 3" has changed'
