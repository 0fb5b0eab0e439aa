"""The examples in the manual's pages."""

import re
from pathlib import Path

from support.machine import sh
from support.project import IMGBUILD

FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def examples(page, *languages):
    return [text for language, text in FENCED.findall(page.read_text()) if language in languages]


def run_script(project, script):
    """Returns what it printed. Programs in the project's folder stand in for real ones."""
    path = f"{project.path}:{Path(IMGBUILD).parent}:{project.env['PATH']}"
    return sh("sh", "-ec", script, cwd=project.path, env={**project.env, "PATH": path}).stdout
