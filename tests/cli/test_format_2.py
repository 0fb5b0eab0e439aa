"""What version 0.2.0 wrote, every later one must read and build alike."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from support import audit, frozen, frozen_tools, python
from support.image import Image
from support.machine import ARCH, ROOT, needs_root, tool

FIXTURES = ROOT / "tests/fixtures/format-2"
POLICY = ["--policy", "trust/policy.toml"]
runs_steps = [needs_root, pytest.mark.skipif(ARCH != "amd64", reason="needs amd64")]
each_image = pytest.mark.parametrize(
    "name", ["recipe", pytest.param("dockerfile", marks=runs_steps)]
)


@pytest.fixture
def stored(project):
    """A copy of the fixtures, with their vendor folder as the only mirror."""
    shutil.copytree(FIXTURES, project.path, dirs_exist_ok=True)
    frozen_tools.add_shell(project.path / "dockerfile/shell")
    project.env["IMGBUILD_MIRRORS"] = str(project.path / "vendor")
    return project


def build(project, name, *flags):
    image = project.build_named(frozen.SOURCES[name], "--locked", *flags, output="new")
    assert frozen.listing(image.path, "amd64") == (FIXTURES / f"content/{name}.txt").read_text()
    return image


def first_build(name):
    return Image(FIXTURES / "output" / name)


def has_the_same_compressors(project, name):
    project.write("probe.toml", '[image]\nname = "probe"\n')
    project.run("lock", "probe.toml")
    (lock,) = (project.path / name).glob("*.lock")
    return project.lock("probe.lock")["compressors"] == project.lock(lock)["compressors"]


def has_the_same_files(name):
    """The Dockerfile's shell is this machine's, and is part of its steps' cache keys."""
    shell = hashlib.sha256(Path(tool("busybox")).read_bytes()).hexdigest()
    return name == "recipe" or shell in json.dumps(first_build(name).dependencies)


def build_from_cache(project, registry, name):
    frozen.load_registry(registry, FIXTURES / "cache")
    cache = f"{registry.host}/{frozen.REPOSITORY}"
    return build(project, name, "--cache-from", cache, "--cache-key", "trust/build.pub")


@each_image
def test_the_lock_builds_the_same_content_and_digest(stored, name):
    image = build(stored, name, "--offline")
    if has_the_same_compressors(stored, name):
        assert image.digest == first_build(name).digest


@each_image
def test_locking_again_changes_nothing(stored, name):
    stored.run("lock", frozen.SOURCES[name], "--offline")
    for path in (FIXTURES / name).rglob("*"):
        if path.is_file():
            assert (stored.path / path.relative_to(FIXTURES)).read_bytes() == path.read_bytes()


@each_image
def test_the_vendor_folder_lacks_nothing(stored, name):
    assert stored.json("vendor", frozen.SOURCES[name], "--locked", "-o", "vendor")["added"] == 0


@needs_root
@pytest.mark.skipif((ARCH, python.VERSION) != ("amd64", "3.11.2"), reason="needs Debian 12, amd64")
def test_scripts_bytecode_and_steps_make_the_same_content(project):
    for folder in (FIXTURES.parent / "format-1", FIXTURES):
        shutil.copytree(folder / "sandboxed", project.path, dirs_exist_ok=True)
    frozen_tools.substitute(project.path / "recipe.lock", project.path / "vendor")
    image = project.build(None, "--locked", "--mirrors", "vendor")
    assert project.lock()["format"] == 2
    assert frozen.listing(image.path, "amd64") == (FIXTURES / "content/sandboxed.txt").read_text()


@each_image
def test_the_cache_is_used_or_missed_and_gives_the_same_digest(stored, registry, name):
    image = build_from_cache(stored, registry, name)
    assert "cache" not in image.result.stderr
    shutil.rmtree(stored.cache)
    assert build(stored, name).digest == image.digest


@each_image
def test_the_cache_is_a_hit_for_the_version_that_wrote_it(stored, registry, name):
    builder = first_build(name).provenance["predicate"]["runDetails"]["builder"]
    if stored.run("--version").stdout.split()[1] != builder["version"]["imgbuild"]:
        pytest.skip("another version wrote the entries")
    if not has_the_same_compressors(stored, name) or not has_the_same_files(name):
        pytest.skip("the entries are for other compressors or another shell")
    image = build_from_cache(stored, registry, name)
    layers = {f"layer {layer['annotations']['imgbuild.layer']}" for layer in image.layers}
    assert image.reused.keys() >= layers - {"layer base"}
    operations = {name.split()[0] for name in image.reused} - {"layer"}
    assert operations >= {"base", "apt" if name == "recipe" else "run"}


@pytest.mark.parametrize("name", frozen.SOURCES)
def test_the_evidence_passes_its_policy_and_fails_a_stricter_one(stored, name):
    passed = frozen.checks(stored.json("verify", f"output/{name}", *POLICY), True)
    assert passed >= {"digests", "evidence", "signature", "provenance", "sbom", "folder"}
    policy = (FIXTURES / POLICY[1]).read_text()
    stored.write(POLICY[1], policy.replace("ci.example.com", "other.example.com"))
    verdict = stored.json("verify", f"output/{name}", *POLICY, status=1)
    assert frozen.checks(verdict, False) == {"provenance"}


@each_image
def test_the_evidence_rebuilds_the_image(stored, name):
    if not has_the_same_files(name):
        pytest.skip("the provenance names another shell")
    verdict = stored.json("rebuild", f"output/{name}", *POLICY, "--source", name)
    assert "rebuild" in frozen.checks(verdict, True)


@pytest.mark.parametrize(
    "path",
    [
        "output/recipe",
        "recipe/recipe.lock",
        "output/recipe/sbom.spdx.json",
        "output/recipe/sbom.cdx.json",
    ],
)
def test_an_auditor_reads_every_package(stored, path):
    nothing = audit.save(stored, "nothing.json", audit.cyclonedx())
    added = stored.json("diff", nothing, path, "--platform", "amd64")["added"]
    assert {package["name"] for package in added} >= {"libc6", "python3", "tool", "right", "left"}


def test_origins_lead_to_their_lines(stored):
    said = stored.run("why", "output/dockerfile", "/opt/notes.txt").stdout
    assert "Dockerfile:11: ADD http://files.example.com/notes.txt /opt/" in said
    assert "asked for at recipe.toml:15" in stored.run("why", "output/recipe", "libc6").stdout


def test_they_hold_no_private_key_and_nothing_of_their_maker():
    frozen.assert_anonymous(FIXTURES)
