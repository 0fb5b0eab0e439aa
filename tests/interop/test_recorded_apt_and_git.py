"""This machine's own apt and git in recorded steps, against servers that then move on."""

import json
import random
import shutil

import pytest

from support.debian import Archive, Deb, recipe
from support.forge import Repository
from support.machine import needs_root
from support.recording import (
    SECURE_SITE,
    SITE,
    apt,
    build_afresh,
    build_from_vendor,
    clients,
    kept_text,
    recorded_pins,
    run,
)

pytestmark = needs_root


def packages(version):
    bulk = random.Random(0).randbytes(1 << 20) * 10
    return (
        Deb("hello", version, {"/usr/bin/hello": version}, depends="libhello"),
        Deb("libhello", version, {"/usr/lib/libhello": version}),
        Deb("bulky", "1.0", {"/usr/lib/bulky": bulk}),
        Deb("extra", version, {"/usr/bin/extra": version}),
        Deb("unwanted", version),
    )


@pytest.fixture
def tools(project, archive, site, signer):
    """A signed repository at files.example.com/apt."""
    archive.publish(apt())
    shutil.copy(signer.keyring, project.path / "tools.gpg")
    tools = Archive(site.path / "apt", signer, for_apt=True)
    tools.publish(*packages("1.0"), essential=False, valid_until="Fri, 01 Jan 2100 00:00:00 UTC")
    return tools


def installing(*names):
    source = f"deb [signed-by=/tools.gpg] {SITE}/apt test main"
    return recipe(
        "apt",
        rest='[[file]]\npath = "/tools.gpg"\nsource = "tools.gpg"\n'
        f'[[file]]\npath = "/etc/apt/sources.list"\ntext = "{source}"\n'
        + run("update", "apt-get update --error-on=any")
        + run("install", f"apt-get install -y {' '.join(names)}"),
    )


def versions(project):
    return {name: pin["version"] for name, pin in recorded_pins(project).items()}


def test_apt_replays_after_newer_versions_and_an_expired_release(project, tools, site):
    image = project.build(installing("hello"))
    assert versions(project) == {"hello": "1.0", "libhello": "1.0"}
    assert "unwanted" not in kept_text(project)
    assert not [path for path in image.files if path.startswith("/var/lib/apt/lists/files")]

    tools.publish(*packages("2.0"), essential=False, valid_until="Sun, 11 Jun 2023 00:00:00 UTC")
    site.requests.clear()
    assert build_afresh(project).digest == image.digest
    assert sorted(site.requests) == [f"/apt/{deb.path}" for deb in packages("1.0")[:2]]
    assert build_from_vendor(project).digest == image.digest
    assert "expired" in project.run("lock", "recipe.toml", "--update", status=6).stderr


def test_an_edit_takes_apts_whole_lists_again_and_prints_what_moved(project, tools):
    project.build(installing("hello"))
    project.write("recipe.toml", installing("hello", "extra"))
    assert project.run("lock", "recipe.toml").stdout.splitlines() == ["+ extra 1.0"]

    tools.publish(*packages("2.0"), essential=False)
    project.write("recipe.toml", installing("hello", "extra") + run("later", "true"))
    assert project.run("lock", "recipe.toml").stdout == ""
    moved = project.run("lock", "recipe.toml", "--update", "hello").stdout.splitlines()
    assert moved == [f"~ {name} 1.0 -> 2.0" for name in ("extra", "hello", "libhello")]


def test_apt_checks_the_signature_while_it_is_recorded(project, tools):
    release = tools.path / "dists/test/InRelease"
    release.write_text(release.read_text().replace("Origin: Test", "Origin: Evil"))
    assert "BADSIG" in project.refuse(installing("hello"), 6)


def test_what_a_step_installs_is_in_the_sbom_and_has_its_own_layers(project, tools):
    image = project.build(installing("hello", "bulky"))
    (listed,) = (c for c in image.components if c["name"] == "libhello")
    assert listed["hashes"][0]["content"] == recorded_pins(project)["libhello"]["sha256"]
    for query in ("libhello", "/usr/bin/hello"):
        (match,) = project.json("why", "out", query)["matches"]
        assert match["recipe"]["text"] == 'name = "install"', json.dumps(match)
    files = [
        [path for path, entry in image.layer_entries(layer) if entry.kind == "file"]
        for layer in image.layers
    ]
    assert ["/usr/lib/bulky"] in files


@pytest.mark.parametrize("flags", ["", "--depth 1"])
def test_a_clone_is_pinned_by_commit_and_outlives_a_repack(project, archive, site, flags):
    archive.publish(clients())
    repository = Repository(site.path / "tool.git")
    lines = "".join(f"line {number}\n" for number in range(500))
    repository.commit({"README": lines})
    commit = repository.commit({"README": lines + "second\n"})
    repository.git("tag", "-a", "-m", "the first", "v1")
    command = f"git clone -q {flags} {SECURE_SITE}/tool.git /src && cd /src && git fsck"
    command += " && git fetch -q && git describe > /described && git rev-list HEAD > /commits"
    image = project.build(recipe("clients", rest=run("clone", command)))
    pin = recorded_pins(project)["tool"]
    assert (pin["ecosystem"], pin["version"]) == ("git", commit)
    assert image.files["/described"].text == "v1\n"
    assert len(image.files["/commits"].text.split()) == (1 if flags else 2)

    repository.commit({"README": lines + "third\n"})
    repository.git("repack", "-adf", "--window=50")
    assert build_afresh(project, "--check-reproducible").digest == image.digest
    assert build_from_vendor(project).digest == image.digest


def test_other_ways_to_fetch(project, archive, site):
    archive.publish(clients())
    repository, url = Repository(site.path / "tool.git"), f"{SITE}/tool.git"
    repository.git("config", "uploadpack.allowReachableSHA1InWant", "true")
    first, second, _ = (repository.commit({"README": text}) for text in "123")
    repository.git("tag", "v2", second)
    command = f"""set -e
        git init -q /one && git -C /one fetch -q --depth 1 {url} {first}
        git clone -q --depth 1 --branch v2 {url} /tag
        git clone -q --depth 1 {url} /deepened && git -C /deepened fetch -q --unshallow
        git clone -q --filter=blob:none {url} /filtered && git -C /filtered checkout -q {first}
        git -C /one show FETCH_HEAD:README > /seen && cat /tag/README /filtered/README >> /seen
        git -C /deepened rev-list --count HEAD >> /seen
    """
    image = project.build(recipe("clients", rest=run("fetch", command)))
    assert image.files["/seen"].text == "1213\n"
    repository.commit({"README": "4"})
    assert build_afresh(project).digest == image.digest
