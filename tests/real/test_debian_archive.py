"""Locking against the real archive, and how real images split into layers."""

import re

import pytest

from support.debian import Archive
from support.machine import ARCH, needs_root, sh
from support.project import Project
from support.snapshot import (
    AGENT,
    SMALL,
    compressed_bytes,
    debian_recipe,
    download,
    next_version,
    shared_bytes,
)


def apts_choice(project, packages):
    """What apt installs on an empty system from the indexes that the lock was made from."""
    state = project.path / "apt"
    for folder in ("lists/partial", "cache", "none"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    urls = {m["name"]: m["urls"][0] for m in project.json("mirrors")["mirrors"]}
    keyring = "[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]"
    (state / "sources.list").write_text(
        f"deb {keyring} {urls['debian']} bookworm main\n"
        f"deb {keyring} {urls['debian']} bookworm-updates main\n"
        f"deb {keyring} {urls['debian-security']} bookworm-security main\n"
    )
    (state / "status").touch()
    settings = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "none",
        "Dir::Etc::PreferencesParts": state / "none",
        "Dir::State::lists": state / "lists",
        "Dir::State::status": state / "status",
        "Dir::Cache": state / "cache",
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": "root",
    }
    options = [word for key, value in settings.items() for word in ("-o", f"{key}={value}")]
    sh("apt-get", *options, "update")
    plan = sh(
        "apt-get",
        *options,
        "--simulate",
        "install",
        f"?and(?essential,?architecture({ARCH}))",
        "usr-is-merged",
        *packages,
    ).stdout
    return dict(re.findall(r"^Inst (\S+) \((\S+)", plan, re.MULTILINE))


def test_the_solver_chooses_as_apt_does(real_project):
    packages = ["ffmpeg", *AGENT]
    real_project.write("recipe.toml", debian_recipe(packages))
    real_project.run("lock", "recipe.toml")
    ours, theirs = real_project.pins(), apts_choice(real_project, packages)

    assert {"libavcodec59", "libsystemd0"} <= ours.keys()
    assert not {"libavcodec-extra59", "libelogind0", "usrmerge"} & ours.keys()
    theirs.pop("apt", None)  # apt counts itself as Essential
    assert ours.items() <= theirs.items()
    assert len(ours) > 0.95 * len(theirs)
    assert "confirm all" in real_project.run("lock", "recipe.toml", "--verify").stdout


@pytest.mark.parametrize("suite", ["bookworm", "trixie"])
def test_mistakes_are_explained_in_words(real_project, suite):
    said = real_project.refuse(debian_recipe(["ripgrap"], suite=suite), 3)
    assert f'{suite} has no package "ripgrap"' in said and '"ripgrep"' in said
    said = real_project.refuse(debian_recipe(["postfix", "exim4-daemon-light"], suite=suite), 3)
    assert "conflicts with" in said and "postfix is wanted" in said


@needs_root
def test_siblings_share_layers_and_an_update_ships_little(real_project, signer, tmp_path):
    debs = download(real_project, AGENT)
    archive = Archive(tmp_path / "archive", signer)
    archive.publish(*debs, suite="bookworm", essential=False)
    project = Project(tmp_path / "local")
    project.approve("debian", archive.url, keyring=signer.keyring)
    settings = "updates = false\ndocs = true"
    small = project.build(debian_recipe(SMALL, apt=settings), output="small")
    agent = project.build(debian_recipe(AGENT, apt=settings), output="agent")

    updates = [next_version(deb, tmp_path) for deb in debs if deb.name in ("curl", "libcurl4")]
    archive.publish(*debs, *updates, suite="bookworm", essential=False)
    assert len(project.json("lock", "recipe.toml", "--update", "curl")["changed"]) == 2
    updated = project.build(output="updated")

    shared = shared_bytes(agent, small) / compressed_bytes(small)
    shipped = 1 - shared_bytes(agent, updated) / compressed_bytes(updated)
    print(f"agent shares {shared:.1%} of small; the update ships {shipped:.1%}")
    assert shared >= 0.5
    assert 0 < shipped <= 0.1
