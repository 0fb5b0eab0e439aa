"""What a test may need from the machine, and how it is skipped without it."""

import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
ARCH = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
TIMEOUT = 180  # seconds

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def tool(name):
    """The path of a program. Its absence skips the test, or fails it in CI."""
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    if not path:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def public_data(name):
    """A folder of public schemas or samples, which the repository does not carry."""
    path = Path(os.environ.get("IMGBUILD_TEST_DATA", ROOT.parent / "shared" / "data")) / name
    if not path.exists():
        pytest.skip(f"the public data set {name} is absent; see IMGBUILD_TEST_DATA")
    return path


def sh(*argv, check=True, **options):
    """Runs a program and returns its CompletedProcess, with text output."""
    result = subprocess.run([str(word) for word in argv], capture_output=True, text=True, **options)
    assert not check or result.returncode == 0, f"{argv}\n{result.stdout}\n{result.stderr}"
    return result


def libraries_of(*programs):
    """The paths of their shared libraries and loader. A script or a static program has none."""
    return re.findall(r"(/\S+) \(0x", sh("ldd", *programs, check=False).stdout)


def wait_until(condition, what="it happens", pause=0.02):
    """The first true result of `condition`. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + TIMEOUT
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(pause)
    return result


def without_network(*argv):
    """A command line for a tool that would call home: it gets only its own loopback."""
    script = 'ip link set lo up && exec "$@"'
    return ["unshare", "--map-root-user", "--net", "sh", "-c", script, "sh", *argv]
