"""The .deb works in a clean Debian 12 that has only what it declares."""

import shutil
from pathlib import Path

import pytest

from support import clean_root
from support.machine import needs_root
from support.packaging import make_deb

FIRST_STEPS = """
imgbuild init
imgbuild keygen build
imgbuild recipe.toml --key build.key
imgbuild verify out/sandbox --key build.pub
"""


@needs_root
def test_init_build_sign_and_verify(real_project, tmp_path):
    if "VERSION_CODENAME=bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("the .deb is for the release that compiled it, and this is not Debian 12")
    mirrors = {mirror["name"]: mirror for mirror in real_project.json("mirrors")["mirrors"]}
    root = tmp_path / "clean"
    clean_root.bootstrap(root, mirrors["debian"]["urls"][0])
    security = f"deb {mirrors['debian-security']['urls'][0]} bookworm-security main\n"
    (root / "etc/apt/sources.list.d/security.list").write_text(security)
    shutil.copy(make_deb(tmp_path), root / "tmp/imgbuild.deb")
    real_project.cache.mkdir(parents=True, exist_ok=True)

    def inside(script):
        return clean_root.inside(root, real_project.cache, script)

    inside("apt-get update -qq; apt-get install -qq --no-install-recommends /tmp/imgbuild.deb")
    assert not (root / "usr/bin/python3").exists()
    said = inside(FIRST_STEPS)
    assert "warning" not in said.stderr
    built, *_, verdict = said.stdout[said.stdout.index("sandbox@") :].splitlines()
    assert verdict == f"accepted {built.removeprefix('sandbox@')}"
