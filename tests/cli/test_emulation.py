"""Images for another architecture: their steps and runs are emulated, and nothing else is."""

from pathlib import Path

import pytest

from support.debian import Deb, recipe
from support.foreign import GREET, GREETING, arm64_recipe
from support.machine import ARCH, needs_root, sh, tool

HOST_TABLE = Path("/proc/sys/fs/binfmt_misc")
WITHOUT_QEMU = {"PATH": "/nowhere"}

pytestmark = [
    pytest.mark.skipif(ARCH != "amd64", reason="arm64 must be foreign"),
    pytest.mark.skipif((HOST_TABLE / "qemu-aarch64").exists(), reason="the host emulates arm64"),
]


def build_and_run(project):
    tool("qemu-aarch64-static")
    image = project.build(arm64_recipe(project, GREET), "--verbose")
    assert GREETING.decode() in image.result.stderr
    assert list(image.files) == ["/hello"]
    ran = project.run("run", "out", "--runtime", tool("runc"), input="")
    assert ran.stdout == GREETING.decode()
    with pytest.raises(OSError, match="Exec format error"):
        sh(project.path / "hello")


@needs_root
def test_the_emulator_is_registered_only_inside_the_sandbox(project):
    build_and_run(project)


def test_emulation_needs_no_root(unprivileged):
    build_and_run(unprivileged())


@needs_root
def test_a_missing_emulator_is_named(project):
    said = project.refuse(arm64_recipe(project, GREET), 5, env=WITHOUT_QEMU)
    assert "qemu-aarch64-static, which is not installed" in said
    assert "qemu-user-static; [apt] scripts = false needs no emulator" in said


@needs_root
def test_a_chroot_cannot_have_its_own_emulator(project):
    tool("qemu-aarch64-static")
    said = project.refuse(arm64_recipe(project, GREET), 5, "--isolation", "chroot")
    assert "a chroot cannot have its own" in said


@needs_root
def test_gvisor_refuses_a_foreign_image(project):
    project.build(arm64_recipe(project))
    said = project.run("run", "out", "--runtime", tool("runsc"), status=125).stderr
    assert "runsc cannot emulate linux/arm64" in said


def test_packages_without_scripts_need_no_emulator(project, archive, tmp_path):
    deb = Deb("tool", files={"/usr/bin/tool": "arm"}, architecture="arm64")
    archive.publish(deb, essential=False, architectures=["arm64"])
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/gpgv").symlink_to(tool("gpgv"))
    text = recipe("tool", image='platforms = ["arm64"]', apt="scripts = false\nessential = false")
    image = project.build(text, env={"PATH": str(tmp_path / "bin")})
    assert (image.config["architecture"], image.files["/usr/bin/tool"].text) == ("arm64", "arm")
