"""A build and a writer of evidence meet in one folder. The test plays one, to fix the order.

tests/slow/ lets the two race.
"""

import fcntl
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.gate import EVALUATION, FAILING, files_recipe
from support.machine import TIMEOUT, wait_until
from support.races import REBUILD, WRITERS, prepare


@contextmanager
def held_up(gate, command, status=0):
    """Runs the block while `command` waits to change out/, which it has read by then."""
    folder = os.open(gate.path / "out/evidence", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_SH)
    argv = [*gate.project.program, *command.split()]
    with subprocess.Popen(argv, cwd=gate.path, env=gate.project.env) as process:

        def is_waiting():
            assert process.poll() is None, "it did not wait"
            locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()]
            return any(words[1] == "->" and words[5] == str(process.pid) for words in locks)

        try:
            wait_until(is_waiting, "it waits for the folder")
            yield
        finally:
            os.close(folder)
        assert process.wait(TIMEOUT) == status


def replace_folder(gate):
    (gate.path / "out").rename(gate.path / "old")
    (gate.path / "next").rename(gate.path / "out")
    shutil.rmtree(gate.path / "old")


@pytest.mark.parametrize("kind", WRITERS)
def test_a_record_follows_its_image_into_the_new_folder(gate, kind):
    prepare(gate)
    gate.build(output="next")
    with held_up(gate, WRITERS[kind]):
        replace_folder(gate)
    assert gate.evidence().statement(kind)["predicateType"] == kind


def test_a_record_whose_image_is_gone_is_an_error(gate, capfd):
    prepare(gate)
    gate.build(files_recipe("patched"), output="next")
    with held_up(gate, WRITERS[EVALUATION], status=1):
        replace_folder(gate)
    assert "no longer holds sha256:" in capfd.readouterr().err
    assert not gate.evidence().records(EVALUATION)


@pytest.mark.parametrize("command", [REBUILD, "pull HOST/app:1 -o out"])
def test_a_build_or_pull_keeps_what_arrives_at_the_last_moment(gate, registry, command):
    gate.build(None, "--push", f"{registry.host}/app:1")
    gate.build(output="next")
    gate.evaluate(image="next", report=FAILING)
    with held_up(gate, command.replace("HOST", registry.host)):
        replace_folder(gate)
    assert "bench@2.0 failed" in gate.rejects("out")
