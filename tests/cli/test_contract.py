"""[contract]: what reaches the label and the file, and what is refused."""

import json
import tomllib

import pytest

from support.debian import Deb, File, Link, recipe
from support.limits import shell_recipe, table
from support.machine import ROOT, needs_root

CONTRACT_FILE = "/etc/imgbuild/contract.json"


def contract_of(image):
    label = json.loads(image.config["config"]["Labels"]["imgbuild.contract"])
    assert json.loads(image.files[CONTRACT_FILE].text) == label
    return label


def test_the_label_and_the_file_state_the_contract(project):
    contract = table(
        "[contract]",
        network="none",
        writable=["/workspace/", "/tmp", "/workspace"],
        persistent=["/data"],
        timeout="5m",
        cpus=1.5,
        memory="1GiB",
        processes=64,
        open_files=256,
        disk="100MB",
        inodes=1000,
        output="1MiB",
        evidence=["stdout", "/workspace/log"],
    )
    assert contract_of(project.build(shell_recipe(project, contract))) == {
        "format": 1,
        "network": "none",
        "writable": ["/tmp", "/workspace"],
        "persistent": ["/data"],
        "limits": {
            "timeout_ms": 300_000,
            "cpus": 1.5,
            "memory_bytes": 1 << 30,
            "processes": 64,
            "open_files": 256,
            "disk_bytes": 100_000_000,
            "inodes": 1000,
            "output_bytes": 1 << 20,
        },
        "evidence": ["/workspace/log", "stdout"],
        "languages": [{"name": "sh", "command": "/bin/sh"}],
    }


@pytest.mark.parametrize(("written", "cpus"), [(2, 2), (0.25, 0.25), ("500m", 0.5), ("1.5", 1.5)])
def test_cpus_has_the_usual_spellings(project, written, cpus):
    image = project.build(shell_recipe(project, table("[contract]", cpus=written)))
    assert contract_of(image)["limits"] == {"cpus": cpus}


def test_missing_folders_are_made_for_the_images_user(project):
    contract = table("[contract]", writable=["/work/space", "/var/tmp"], persistent=["/data"])
    files = project.build(shell_recipe(project, contract)).files
    found = {path: (files[path].uid, files[path].mode) for path in ("/work/space", "/data")}
    assert found == {"/work/space": (1000, 0o755), "/data": (1000, 0o755)}
    assert (files["/var/tmp"].uid, files["/var/tmp"].mode) == (0, 0o1777)


def test_languages_are_those_on_the_path_with_their_own_versions(project, archive):
    program = File("#!/bin/sh\n", 0o755)
    archive.publish(
        Deb("python3", "3.11.1-1", {"/usr/bin/python3": Link("python3.11")}),
        Deb("python3.11-minimal", "3.11.2-6+deb12u5", {"/usr/bin/python3.11": program}),
        Deb("nodejs", "1:18.19.0+dfsg-6~deb12u2", {"/usr/bin/node": program}),
        Deb("perl-base", "5.36.0-7", {"/usr/bin/perl": program}),
    )
    text = recipe(
        *("python3", "python3.11-minimal", "nodejs", "perl-base"),
        image='remove = ["/usr/bin/perl"]',
        apt="scripts = false\nessential = false",
        rest="[contract]",
    )
    assert contract_of(project.build(text))["languages"] == [
        {"name": "javascript", "version": "18.19.0", "command": "/usr/bin/node"},
        {"name": "python", "version": "3.11.2", "command": "/usr/bin/python3"},
    ]


@needs_root
def test_a_check_sees_the_contract(project):
    check = table("[[check]]", name="reads", command=f"grep timeout_ms {CONTRACT_FILE}")
    project.build(shell_recipe(project, table("[contract]", timeout="1s"), check))
    project.refuse(shell_recipe(project, table("[contract]", memory="1GiB"), check), 6)


@pytest.mark.parametrize("path", ["/up", "/up/etc", "/up/etc/imgbuild"])
def test_a_link_cannot_make_the_contract_writable(project, path):
    link = table("[[file]]", path="/up", link="/")
    said = project.refuse(shell_recipe(project, link, table("[contract]", writable=[path])), 3)
    assert f"{path} leads to /" in said
    assert "must stay read-only" in said


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"network": "host"}, '"network" can only be "none"'),
        ({"writable": "/tmp"}, "must be a list"),
        ({"writable": ["tmp"]}, 'such as "/tmp"'),
        ({"writable": ["/"]}, "/ must stay read-only"),
        ({"persistent": ["/etc"]}, "/etc must stay read-only"),
        ({"writable": ["/dev/shm"]}, "the runtime supplies /dev"),
        ({"writable": ["/a/../b"]}, '".."'),
        ({"writable": ["/bin/sh"]}, "/bin/sh is not a folder in the image"),
        ({"writable": [f"/{n}" for n in range(65)]}, "at most 64"),
        ({"cpus": "two"}, '"cpus" must be a number'),
        ({"cpus": 0.001}, '"cpus" must be a number from 0.01'),
        ({"evidence": ["logs"]}, 'not "logs"'),
        ({"writeable": []}, 'did you mean "writable"'),
    ],
)
def test_a_mistake_is_refused_with_its_line(project, keys, words):
    text = shell_recipe(project, table("[contract]", **keys))
    said = project.refuse(text, 3)
    assert words in said
    assert f"recipe.toml:{len(text.splitlines())}:" in said


def test_every_shipped_recipe_declares_one():
    """But for a server, since a contract allows no network."""
    recipes = {path.stem: tomllib.loads(path.read_text()) for path in ROOT.glob("recipes/*.toml")}
    assert "python" in recipes
    assert [name for name, tables in recipes.items() if "contract" not in tables] == ["jupyter"]
