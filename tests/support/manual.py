"""The examples in the manual's pages."""

import re
from pathlib import Path

from support.machine import sh
from support.project import IMGBUILD

FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def section(page, heading):
    """The text under a heading, with its subsections."""
    text = page.read_text()
    outside = FENCED.sub(lambda block: " " * len(block[0]), text)
    start = re.search(rf"^(#+) {re.escape(heading)}$", outside, re.MULTILINE)
    assert start, f"{page.name} has no heading {heading!r}"
    end = re.compile(rf"^#{{1,{len(start[1])}}} ", re.MULTILINE).search(outside, start.end())
    return text[start.end() : end.start() if end else None]


def examples(page, *languages, under=None):
    text = section(page, under) if under else page.read_text()
    return [block for language, block in FENCED.findall(text) if language in languages]


def run_script(project, script):
    """Returns what it printed. Programs in the project's folder stand in for real ones."""
    path = f"{project.path}:{Path(IMGBUILD).parent}:{project.env['PATH']}"
    return sh("sh", "-ec", script, cwd=project.path, env={**project.env, "PATH": path}).stdout
