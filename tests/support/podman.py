"""podman, as a function from its arguments to its output."""

import shutil
import tempfile

import pytest

from support.machine import sh, tool

# podman's defaults may be above the machine's own hard limits.
LOW_LIMITS = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]


@pytest.fixture
def podman_command():
    """One with storage of its own, in a folder whose name is short enough for it."""
    folder = tempfile.mkdtemp()
    command = [tool("podman"), f"--root={folder}/root", f"--runroot={folder}/run"]
    command += [f"--tmpdir={folder}/tmp", "--storage-driver=vfs", "--runtime", tool("runc")]
    command += ["--cgroup-manager=cgroupfs", "--events-backend=none"]
    yield command
    sh(*command, "rm", "--all", "--force", "--time=0")
    shutil.rmtree(folder)


@pytest.fixture
def podman(podman_command):
    return lambda *words, **options: sh(*podman_command, *words, **options).stdout
