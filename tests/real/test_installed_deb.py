"""The .deb works in a clean Debian 12 that has only what it declares."""

from pathlib import Path

import pytest

from support import clean_root
from support.machine import needs_root
from support.packaging import make_deb

FIRST_STEPS = """
cd
imgbuild init
imgbuild keygen build
imgbuild recipe.toml --key build.key
imgbuild verify out/sandbox --key build.pub
"""


@needs_root
def test_init_build_sign_and_verify(real_project, tmp_path):
    if "VERSION_CODENAME=bookworm" not in Path("/etc/os-release").read_text():
        pytest.skip("a .deb made on a later release needs a later libc")
    root = clean_root.bootstrap(tmp_path / "clean", "bookworm")
    root.install(make_deb(tmp_path))
    assert not (root.path / "usr/bin/python3").exists()

    real_project.cache.mkdir(parents=True, exist_ok=True)
    said = root.run(FIRST_STEPS, mounts={real_project.cache: "/root/.cache/imgbuild"})
    assert "warning" not in said.stderr
    built, *_, verdict = said.stdout[said.stdout.index("sandbox@") :].splitlines()
    assert verdict == f"accepted {built.removeprefix('sandbox@')}"
