"""What the first version wrote, every later one must read and build alike."""

import lzma
import shutil

import pytest

from support import audit, frozen, frozen_tools, python
from support.image import Image
from support.machine import ARCH, ROOT, needs_root

FIXTURES = ROOT / "tests/fixtures/format-1"
PACKAGES = {"base-files", "libc6", "python3", "python3.11-minimal", "tool", "right", "left", "kit"}
CHANNEL = [frozen.CHANNEL, "--policy", "trust/channel.toml", "--plain-http"]


@pytest.fixture
def stored(project):
    """A copy of the fixtures, with their vendor folder as the only mirror."""
    shutil.copytree(FIXTURES, project.path, dirs_exist_ok=True)
    (packed,) = project.path.glob("vendor/**/*.xz")
    packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
    project.env["IMGBUILD_MIRRORS"] = str(project.path / "vendor")
    return project


@pytest.fixture
def channel(stored, registry):
    frozen.load_registry(registry, FIXTURES / "registry")
    frozen.serve_channel_host(stored, registry)
    return stored


def test_the_lock_builds_the_same_content_with_no_other_program(stored):
    stored.run("source/recipe.toml", "-o", "new", env={"PATH": "/nonexistent"})
    for name in frozen.ARCHITECTURES:
        golden = (FIXTURES / f"content/linux-{name}.txt").read_text()
        assert frozen.listing(stored.path / "new", name) == golden
    lock = "source/recipe.lock"
    assert (stored.path / lock).read_bytes() == (FIXTURES / lock).read_bytes()
    assert {pin["ecosystem"] for pin in stored.lock(lock)["package"]} == {
        *("base", "deb", "pypi", "npm", "download", "git")
    }


@needs_root
@pytest.mark.skipif((ARCH, python.VERSION) != ("amd64", "3.11.2"), reason="needs Debian 12, amd64")
def test_scripts_bytecode_and_steps_make_the_same_content(project):
    shutil.copytree(FIXTURES / "sandboxed", project.path, dirs_exist_ok=True)
    frozen_tools.substitute(project.path / "recipe.lock", project.path / "vendor")
    for is_warm in (False, True):
        image = project.build(None, "--locked", "--mirrors", "vendor")
        assert bool(image.cached_stages) is is_warm
        assert frozen.listing(image.path, "amd64") == (project.path / "content.txt").read_text()


def test_upgrading_keeps_every_pin_and_every_file(stored):
    before = stored.lock("source/recipe.lock")
    old = stored.build_named("source/recipe.toml", "--platform=amd64", output="old")
    assert stored.json("lock", "source/recipe.toml", "--upgrade", "--offline")["changed"] == []
    after = stored.lock("source/recipe.lock")
    assert after.pop("compressors") and before["format"] == 1 and after == before | {"format": 2}
    new = stored.build_named("source/recipe.toml", "--locked", "--platform=amd64", output="new")
    assert new.digest != old.digest and new.components == old.components
    assert new.files.keys() == old.files.keys()


def test_an_edit_keeps_the_format_unless_it_uses_a_new_key(stored):
    text = (FIXTURES / "source/recipe.toml").read_text()
    stored.write("source/recipe.toml", text[: text.index("[[git]]")])
    stored.run("lock", "source/recipe.toml")
    assert stored.lock("source/recipe.lock")["format"] == 1
    stored.write("source/empty.toml", "")
    stored.write("source/recipe.toml", 'extends = "empty.toml"\n' + text[: text.index("[[git]]")])
    said = stored.run("source/recipe.toml", "--locked", status=3).stderr
    assert 'it has format 1, and the recipe uses "extends"' in said
    assert "now has format 2" in stored.run("lock", "source/recipe.toml").stderr


def test_the_vendor_folder_lacks_nothing(stored):
    assert stored.json("vendor", "source/recipe.toml", "--locked", "-o", "vendor")["added"] == 0


def test_the_evidence_passes_its_policy_and_fails_a_stricter_one(stored):
    verdict = stored.json("verify", "output", "--policy", "trust/policy.toml")
    assert frozen.checks(verdict, True) >= {
        *("digests", "evidence", "signature", "provenance", "sbom", "folder"),
        *("evaluation", "vulnerabilities", "packages"),
    }
    policy = (FIXTURES / "trust/policy.toml").read_text()
    for old, new, failing in [
        ('"high"', '"low"', "vulnerabilities"),
        ("bench@2.0", "bench@3.0", "evaluation"),
        ("sudo", "left", "packages"),
        ("ci.example.com", "other.example.com", "provenance"),
    ]:
        stored.write("trust/stricter.toml", policy.replace(old, new))
        verdict = stored.json("verify", "output", "--policy", "trust/stricter.toml", status=1)
        assert frozen.checks(verdict, False) == {failing}


def test_the_evidence_rebuilds_the_image(stored):
    verdict = stored.json("rebuild", "output", "--policy=trust/policy.toml", "--source=source")
    assert "rebuild" in frozen.checks(verdict, True)


@pytest.mark.parametrize(
    "name",
    [
        "output",
        "source/recipe.lock",
        "output/sbom.spdx.json",
        "output/sbom.cdx.json",
    ],
)
def test_an_auditor_reads_every_package(stored, name):
    nothing = audit.save(stored, "nothing.json", audit.cyclonedx())
    added = stored.json("diff", nothing, name, "--platform", "amd64")["added"]
    assert {package["name"] for package in added} >= PACKAGES


def test_origins_and_the_contract_are_read(stored):
    said = stored.run("why", "output", "/usr/lib/libc.so.6", "--platform", "amd64").stdout
    assert "needed by" in said and "asked for at recipe.toml:" in said
    contract = stored.json("inspect", "output", "--platform", "amd64")["contract"]
    assert contract["limits"] == {"timeout_ms": 300_000, "memory_bytes": 512 << 20}


def test_the_channel_tells_its_history_and_gates_its_images(channel):
    records = channel.json("release", "history", *CHANNEL)["records"][::-1]
    first, second = (record["image"] for record in records[:2])
    assert [(record["action"], record["image"]) for record in records] == [
        ("promote", first),
        ("promote", second),
        ("deprecate", second),
        ("rollback", first),
    ]
    assert channel.json("verify", *CHANNEL)["digest"] == first
    verdict = channel.json("verify", f"{frozen.CHANNEL}@{second}", *CHANNEL[1:], status=1)
    assert frozen.checks(verdict, False) == {"deprecation", "channel"}


def test_the_channel_goes_on_under_a_new_key(channel):
    channel.run("keygen", "trust/next")
    policy = (FIXTURES / "trust/channel.toml").read_text()
    channel.write(
        "trust/channel.toml", policy.replace('"release.pub"', '"release.pub", "next.pub"')
    )
    channel.run("release", "promote", "output", "--key", "trust/next.key", "--to", *CHANNEL)
    assert channel.json("release", "history", *CHANNEL)["records"][0]["sequence"] == 5
    assert channel.json("verify", *CHANNEL)["digest"] == Image(FIXTURES / "output").digest


def test_they_hold_no_private_key_and_nothing_of_their_maker():
    frozen.assert_anonymous(FIXTURES)
