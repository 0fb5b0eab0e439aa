"""[npm] with real packages, held against npm itself."""

import json

from support.image import Image
from support.machine import ARCH, sh, tool
from support.npm import installed, installed_by_npm, recipe, run_npm

PACKAGES = [
    "express@4.21.2",  # nested versions
    "rimraf@5.0.10",  # aliases
    "esbuild@0.24.2",  # one binary for each platform, and an install script
    "npm@8.19.4",  # bundles everything
]


def test_files_equal_what_npm_ci_installs_and_npm_ls_is_clean(real_project, tmp_path):
    real_project.write("package.json", "{}")
    run_npm(real_project.path, "install", "--package-lock-only", *PACKAGES)
    run_npm(real_project.path, "ci")
    image = real_project.build(recipe())
    assert installed(image) == installed_by_npm(real_project.path)
    assert "skipped the install scripts of esbuild" in image.result.stderr
    run_npm(image.extract(tmp_path / "root") / "opt/node", "ls", "--all")

    entries = json.loads((real_project.path / "package-lock.json").read_text())["packages"]
    expected = {
        (entry.get("name", place.rpartition("node_modules/")[2]), entry["version"])
        for place, entry in entries.items()
        if place and (real_project.path / place).exists()
    }
    # esbuild is a Go program, so its modules are listed too.
    from_npm = [c for c in image.components if c["purl"].startswith("pkg:npm/")]
    assert {(c["name"], c["version"]) for c in from_npm} == expected
    assert "libnpmpublish" in dict(expected) and "libnpmpublish" not in real_project.pins()


def test_rollup_gets_only_the_targets_binary(real_project, tmp_path):
    image = real_project.build(
        recipe("rollup@4.30.1", image='platforms = ["linux/amd64", "linux/arm64"]')
    )
    binaries = {
        p["name"]: p["platforms"] for p in real_project.lock()["package"] if "rollup-" in p["name"]
    }
    assert binaries == {
        "@rollup/rollup-linux-arm64-gnu": ["linux/arm64"],
        "@rollup/rollup-linux-x64-gnu": ["linux/amd64"],
    }
    real_project.run("lock", "recipe.toml", "--verify")
    root = Image(image.path, architecture=ARCH).extract(tmp_path / "root")
    rollup = root / "opt/node/node_modules/.bin/rollup"
    assert "42" in sh(tool("node"), rollup, input="console.log(42)", cwd=tmp_path).stdout
