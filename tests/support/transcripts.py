"""Follows a page as its reader would, and compares what each command prints with what it shows.

A block whose first line is `# NAME` is a file. In a `console` block, `$ ` starts a command.
"""

import re
import subprocess
from pathlib import Path

from support.manual import FENCED
from support.project import IMGBUILD

FILE_NAME = re.compile(r"# ([\w.-]+)\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FAILURE = re.compile(r"^(rejected|imgbuild: )", re.MULTILINE)
DIGEST = re.compile(r"sha256:([0-9a-f]{12})[0-9a-f]*")
# What follows the day, the mirrors or the compressor.
VARYING = re.compile(
    r"""\d{4}-\d\d-\d\dT[\d:]+Z       # times
    | [\d.]+\ (?:[KMG]iB|B|bytes)\b   # sizes
    | \b\d+(?:\.\d+)+[\w.+~-]*        # versions
    | \b\d+(?=%|\ layers?|\ unchanged|\ of\ \d+\ layers)""",
    re.VERBOSE,
)


class Shapes:
    """Output without what varies. Digests are numbered, so equal ones must still be equal."""

    def __init__(self):
        self.digests = {}

    def __call__(self, output):
        output = DIGEST.sub(self._number, output)
        return [line.split() for line in VARYING.sub("…", output).splitlines()]

    def _number(self, digest):
        return f"digest-{self.digests.setdefault(digest[1], len(self.digests))}"


class Shell:
    """Keeps variables between commands. `aliases` maps the page's hosts to the test's."""

    def __init__(self, project, aliases):
        self.folder, self.aliases = project.path, aliases
        path = f"{Path(IMGBUILD).parent}:{project.env['PATH']}"
        variables = project.path.parent / "variables"
        variables.write_text("")
        self.env = {**project.env, "PATH": path, "LC_ALL": "C.UTF-8", "VARIABLES": str(variables)}

    def run(self, command):
        """Returns the exit status, and both streams as a terminal shows them."""
        for shown, real in self.aliases.items():
            command = command.replace(shown, real)
        script = f'. "$VARIABLES"; trap \'export -p >"$VARIABLES"\' EXIT; set -a; {command}'
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE}
        result = subprocess.run(
            ["sh", "-c", script],
            cwd=self.folder,
            env=self.env,
            text=True,
            stderr=subprocess.STDOUT,
            **streams,
        )
        output = result.stdout
        for shown, real in self.aliases.items():
            # In a table, the cell keeps its width.
            padding = " " * (len(real) - len(shown))
            output = re.sub(rf"{re.escape(real)}\S*(?=  )", rf"\g<0>{padding}", output)
            output = output.replace(real, shown)
        return result.returncode, output


def follow(page, project, aliases=None, update=False):
    """Returns how many commands ran. With `update`, the page gets their output."""
    shell, shown_shape, printed_shape = Shell(project, aliases or {}), Shapes(), Shapes()
    ran = []

    def run(step):
        command, shown = step.groups()
        status, printed = shell.run(command)
        assert bool(status) == bool(FAILURE.search(shown)), f"$ {command}\n{printed}"
        if not update:
            assert printed_shape(printed) == shown_shape(shown), f"$ {command}\n{printed}"
        ran.append(command)
        return f"$ {command}\n{printed}"

    def visit(block):
        language, text = block.groups()
        if language == "console":
            return f"```console\n{COMMAND.sub(run, text)}```"
        if name := FILE_NAME.match(text):
            project.write(name[1], text)
        return block[0]

    updated = FENCED.sub(visit, page.read_text())
    if update:
        page.write_text(updated)
    return len(ran)
