"""Using imgbuild at a terminal."""

import os
import pty
import select
import subprocess

from support.machine import TIMEOUT


def on_terminal(project, *words, prompt=None, typed=b""):
    """Runs imgbuild, and types once `prompt` has appeared. Gives the status and the text."""
    master, terminal = pty.openpty()
    process = subprocess.Popen(
        [*project.program, *words],
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
        cwd=project.path,
        env={**project.env, "TERM": "xterm"},
    )
    os.close(terminal)
    shown = b""
    try:
        while select.select([master], [], [], TIMEOUT)[0]:
            shown += os.read(master, 4096)
            if prompt and prompt in shown:
                os.write(master, typed)
                prompt = None
        process.kill()
    except OSError:  # nothing holds the other side any more
        pass
    os.close(master)
    return process.wait(), shown.decode()
