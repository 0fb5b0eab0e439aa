"""The .deb works in a clean Debian 12 that has only what it declares."""

import shutil
from pathlib import Path

import pytest

from support.machine import needs_root, sh, tool
from support.packaging import make_deb

# What a machine needs to reach its mirrors, besides the list of them.
NETWORK_SETTINGS = ["/etc/hosts", "/etc/resolv.conf", "/usr/local/share/ca-certificates"]

# The kernel refuses a user namespace inside a chroot.
ENTER = """
mount --bind "$0" "$0"
cd "$0"
for folder in dev proc sys; do mount --rbind /$folder $folder; done
mount --bind "$1" root/.cache/imgbuild
pivot_root . mnt
umount --lazy /mnt
cd /root
exec env -i HOME=/root PATH=/usr/sbin:/usr/bin sh -ec "$2"
"""

FIRST_STEPS = """
imgbuild init
imgbuild keygen build
imgbuild recipe.toml --key build.key
imgbuild verify out/sandbox --key build.pub
"""


def bootstrap(root, mirror):
    """The Essential set, apt and mount, with this machine's way to the mirror."""
    settings = sh("apt-config", "dump", "Acquire").stdout.splitlines()
    options = [f"--aptopt={line}" for line in settings if "Proxy" in line or "Check-" in line]
    options += ['--aptopt=APT::Sandbox::User "root"', "--variant=apt", "--include=mount", "--quiet"]
    sh("unshare", "--mount", tool("mmdebstrap"), *options, "bookworm", root, mirror)
    sh("cp", "--recursive", "--dereference", "--parents", *NETWORK_SETTINGS, root)
    (root / "root/.cache/imgbuild").mkdir(parents=True)


@needs_root
def test_init_build_sign_and_verify(real_project, tmp_path):
    if "VERSION_CODENAME=bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("the .deb is for the release that compiled it, and this is not Debian 12")
    mirrors = {mirror["name"]: mirror for mirror in real_project.json("mirrors")["mirrors"]}
    root = tmp_path / "clean"
    bootstrap(root, mirrors["debian"]["urls"][0])
    security = f"deb {mirrors['debian-security']['urls'][0]} bookworm-security main\n"
    (root / "etc/apt/sources.list.d/security.list").write_text(security)
    shutil.copy(make_deb(tmp_path), root / "tmp/imgbuild.deb")
    real_project.cache.mkdir(parents=True, exist_ok=True)

    def inside(script):
        return sh("unshare", "--mount", "sh", "-ec", ENTER, root, real_project.cache, script)

    inside("apt-get update -qq; apt-get install -qq --no-install-recommends /tmp/imgbuild.deb")
    assert not (root / "usr/bin/python3").exists()
    said = inside(FIRST_STEPS)
    assert "warning" not in said.stderr
    built, *_, verdict = said.stdout[said.stdout.index("sandbox@") :].splitlines()
    assert verdict == f"accepted {built.removeprefix('sandbox@')}"
