"""An ordinary mistake, and the one message that it must get."""

import re
import shlex
from dataclasses import dataclass, field

REJECTED, USAGE, INPUT, UNAVAILABLE, MACHINE, STEP = range(1, 7)
NEW_LOCKS = ("new.lock", "Dockerfile.lock")  # may be written before a build fails


@dataclass
class Mistake:
    command: str
    status: int
    cause: str
    next_step: str
    files: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)


def in_recipe(text, cause, next_step, status=INPUT):
    return Mistake("new.toml", status, cause, next_step, {"new.toml": text})


def expect(project, mistake):
    def is_new_lock(path):
        return path.relative_to(project.path).parts[0].startswith(NEW_LOCKS)

    def kept():
        files = (path for path in project.path.rglob("*") if path.is_file())
        return {path: path.read_bytes() for path in files if not is_new_lock(path)}

    for name, text in mistake.files.items():
        project.write(name, text)
    before = kept()
    words = ["--quiet", *shlex.split(mistake.command)]
    result = project.run(*words, status=mistake.status, env=mistake.env)
    message = re.fullmatch(r"imgbuild: (.+\n(?:  \| .*\n)*)  hint: (.+)\n", result.stderr)
    assert message, result.stderr
    assert mistake.cause in message[1]
    assert mistake.next_step in message[2]
    assert result.stdout == "" and kept() == before
