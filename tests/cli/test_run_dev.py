"""`run --dev`."""

import json
import os
import pty
import subprocess
import termios

import pytest

from support.limits import shell_recipe, table
from support.machine import needs_root, tool

pytestmark = needs_root


@pytest.fixture
def runtime(gate):
    contract = table("[contract]", writable=["/tmp"], output="1KiB")
    gate.build(shell_recipe(gate.project, contract))
    return tool("runc")


def words(runtime, script, *flags):
    return ["run", "out", "--runtime", runtime, *flags, "--", "sh", "-c", script]


def test_it_leaves_the_contract_and_says_so(gate, runtime, serve, tmp_path):
    def run(script, *flags, **options):
        return gate.project.run(*words(runtime, script, *flags), input="", **options)

    script = "echo x >/bin/new && busybox chown agent /bin/new && busybox seq 1000"
    result = run(script, "--dev", "--user", "root", "--report", "report.json")
    assert result.stdout.endswith("1000\n") and "outside the image's contract" in result.stderr
    report = json.loads((gate.path / "report.json").read_text())
    assert (report["dev"], report["limits"], report["writable"]) == (True, {}, ["/"])
    assert "a run with --dev" in gate.evaluate("--limits", "report.json", status=1).stderr

    run("test ! -e /bin/new && ! echo x >/bin/new && echo x >/tmp/new", "--dev")
    run("! busybox mknod /disk b 8 0", "--dev", "--user", "root")
    (tmp_path / "hello").write_text("from the host")
    fetch = f"busybox wget -qO- {serve(tmp_path).url}/hello"
    run(f"! {fetch}", "--dev")
    assert run(fetch, "--dev", "--network", "host").stdout == "from the host"
    for flags in ["--user", "root"], ["--network", "host"]:
        assert "add --dev" in run("true", *flags, status=125).stderr


def test_the_container_has_a_terminal_of_its_own(gate, runtime):
    master, slave = pty.openpty()
    termios.tcsetwinsize(master, (31, 99))
    before = termios.tcgetattr(slave)
    script = 'busybox stty size </dev/tty; trap "exit 7" INT; echo ready; while :; do sleep 1; done'
    project = gate.project
    argv = [*project.program, *words(runtime, script, "--dev")]
    streams = {"stdin": slave, "stdout": slave, "stderr": slave}
    with subprocess.Popen(argv, cwd=project.path, env=project.env, **streams) as process:
        os.close(slave)
        shown = b""
        while b"ready" not in shown:
            shown += os.read(master, 4096)
        os.write(master, b"\x03")
    assert b"31 99" in shown and process.returncode == 7
    assert termios.tcgetattr(master) == before
    os.close(master)
