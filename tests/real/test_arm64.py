"""recipes/python.toml for two platforms: one lock, one index, and arm64 under emulation."""

import json

import pytest

from support.image import Image
from support.machine import ARCH, ROOT, needs_root, tool

pytestmark = [needs_root, pytest.mark.skipif(ARCH != "amd64", reason="arm64 must be foreign")]

PROBE = """
import platform, ssl
print(platform.machine(), ssl.create_default_context().cert_store_stats()["x509_ca"] > 100)
"""


def test_the_arm64_image_is_reproducible_and_runs(real_project):
    tool("qemu-aarch64-static")
    text = (ROOT / "recipes" / "python.toml").read_text()
    text = text.replace("[image]\n", '[image]\nplatforms = ["linux/amd64", "linux/arm64"]\n')
    real_project.build(text, "--check-reproducible")
    arm64 = Image(real_project.path / "out", architecture="arm64")
    assert not [path for path in arm64.files if "qemu" in path]
    assert {"linux/amd64", "linux/arm64"} == {
        platform for pin in real_project.lock()["package"] for platform in pin["platforms"]
    }
    for platform, machine in (("linux/amd64", "x86_64"), ("linux/arm64", "aarch64")):
        flags = ["--platform", platform, "--runtime", tool("runc"), "--report", "report.json"]
        ran = real_project.run("run", "out", *flags, "--", "python3", "-c", PROBE, input="")
        report = json.loads((real_project.path / "report.json").read_text())
        assert ran.stdout == f"{machine} True\n"
        assert (report["digest"], report["platform"]) == (arm64.digest, platform)
