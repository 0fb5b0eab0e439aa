"""The README and the tutorial work as they are written, and print what they show.

To put today's output into both pages:

    make test-real PYTEST_FLAGS="-k transcripts --update-transcripts"
"""

import shlex

import pytest

from support.machine import ROOT, needs_root, tool
from support.stand_in_hub import serve_debian
from support.transcripts import follow

pytestmark = needs_root

# Test machines may have no container network, and low hard limits.
PODMAN = """\
    #!/bin/sh
    if [ "$1" = run ]; then
        shift
        set -- run --network=none --ulimit=nofile=1024:1024 --ulimit=nproc=1024:1024 "$@"
    fi
    exec {command} "$@"
"""


@pytest.fixture
def check(real_project, registry, request):
    serve_debian(real_project, registry)

    def check(page):
        commands = page.read_text().count("\n$ ")
        update = request.config.getoption("update_transcripts")
        assert follow(page, real_project, {"localhost:5000": registry.host}, update) == commands > 0

    return check


def test_the_readme(check):
    tool("uv")
    check(ROOT / "README.md")


def test_the_tutorial(check, real_project, podman_command):
    wrapper = real_project.write("../bin/podman", PODMAN.format(command=shlex.join(podman_command)))
    wrapper.chmod(0o755)
    real_project.write("../docker/config.json", "{}")  # podman insists on it under DOCKER_CONFIG
    real_project.env["PATH"] = f"{wrapper.parent}:{real_project.env['PATH']}"
    check(ROOT / "docs/tutorial.md")
