"""`why` and `inspect`."""

import re

import pytest

from support.audit import package_changes
from support.debian import Deb, Link, recipe
from support.forge import ForgeHandler, Repository
from support.machine import tool
from support.npm import Package, Registry

RECIPE = """\
[image]
name = "traced"
user = "agent"
workdir = "/workspace"
labels = { note = "a\\u001b[31m" }

[apt]
suite = "test"
updates = false
packages = [
  "app=1.0",
  "editor",
]

[[user]]
name = "agent"
uid = 1000

[[file]]
path = "/etc/issue"
text = "first"

[[file]]
path = "/etc/motd"
text = "second"

[[run]]
name = "stamp"
command = "echo built > /stamp"

[contract]
memory = "512MiB"
"""


@pytest.fixture
def image(project, archive):
    library = {
        "/usr/lib/libdeep.so.1": "x" * 9_000_000,
        "/usr/lib/libdeep.so": Link("libdeep.so.1"),
    }
    archive.publish(
        Deb("app", depends="middle", scripts={"postinst": "echo made > /etc/generated"}),
        Deb("middle", depends="libdeep1"),
        Deb("libdeep1", files=library, source="deep", depends="middle"),
        Deb("nano", provides="editor"),
    )
    return project.build(RECIPE)


def test_paths_and_packages_lead_back_to_their_recipe_line(project, image):
    cases = [
        ("app", ["app"], '"app=1.0",'),
        ("deb:libdeep1@1.0", ["libdeep1", "middle", "app"], '"app=1.0",'),
        ("pkg:deb/debian/nano", ["nano"], '"editor",'),
        ("libc6", ["libc6", "dpkg"], "[apt]"),
        ("/lib/libdeep.so.1", ["libdeep1", "middle", "app"], '"app=1.0",'),
        ("/etc/generated", [], "[apt]"),
        ("/etc/motd", [], 'path = "/etc/motd"'),
        ("/etc/passwd", [], 'name = "agent"'),
        ("/stamp", [], 'name = "stamp"'),
        ("/workspace/", [], 'workdir = "/workspace"'),
    ]
    for query, chain, line in cases:
        (match,) = project.json("why", "out", query)["matches"]
        assert [link["name"] for link in match["chain"]] == chain, query
        cited = match["recipe"]
        assert cited["text"] == RECIPE.splitlines()[cited["line"] - 1].strip() == line, query

    shown = project.run("why", "out", "/usr/lib/libdeep.so").stdout
    assert "a link to libdeep.so.1" in shown and "\n/usr/lib/libdeep.so.1\n" in shown
    assert 'needed by app 1.0 (deb)\n  asked for at recipe.toml:11: "app=1.0",' in shown
    assert "Essential" in project.run("why", "out", "libc6").stdout
    assert "needed by middle" in project.run("why", "out/sbom.spdx.json", "libdeep1").stdout
    assert "no recorded origin" in project.run("why", "out/image", "/stamp").stdout

    for query, words in [
        ("midle", 'did you mean "middle"'),
        ("deep", "the source package of libdeep1"),
        ("/etc/nothing", "out has no path /etc/nothing"),
    ]:
        assert words in project.run("why", "out", query, status=3).stderr


def test_inspect_shows_sizes_contract_provenance_and_evidence(project, image):
    summary = project.json("inspect", "out")
    assert (summary["packages"][0]["name"], summary["packages"][0]["size"]) == (
        "libdeep1",
        9_000_000,
    )
    assert [layer["size"] for layer in summary["layers"]] == [
        layer["size"] for layer in image.layers
    ]
    assert summary["size"] > sum(package["size"] for package in summary["packages"])

    shown = re.sub(" +", " ", project.run("inspect", "out").stdout)
    for words in [
        f"traced:latest\n digest {image.digest}",
        "user agent",
        "label note a\\x1b[31m",
        "Packages: 8 deb\n 8.6 MiB libdeep1 1.0 ####",
        f"Layers: {len(image.layers)}, ",
        "memory 512",
        "recipe recipe.toml",
        "SLSA provenance unsigned",
    ]:
        assert words in shown
    assert "the image has no SBOM" in project.run("inspect", "out/image").stdout


SOURCES = """\
[image]
name = "sources"

[npm]
packages = [
  "other",
  "@scope/app@1",
]

[[download]]
mirror = "files"
path = "v1/first.txt"
to = "/opt/first.txt"

[[download]]
mirror = "files"
path = "v1/second.txt"
to = "/opt/second.txt"

[[git]]
mirror = "forge"
repository = "team/harness.git"
ref = "main"
to = "/opt/harness"
"""


def test_npm_packages_downloads_and_git_trees_are_traced_and_match_their_lock(
    project, serve, tmp_path
):
    tool("npm")
    registry = Registry(serve(tmp_path / "nothing"))
    registry.publish(
        Package("shared", "1.0.0"),
        Package("shared", "2.0.0"),
        Package("other", dependencies={"shared": "2"}),
        Package("@scope/app", dependencies={"shared": "1"}),
    )
    Repository(tmp_path / "forge/team/harness.git").commit({"run.sh": "true"})
    for name in "first", "second":
        project.write(f"files/v1/{name}.txt", name)
    project.approve("npm", registry.url)
    project.approve("files", (project.path / "files").as_uri())
    project.approve("forge", serve(tmp_path / "forge", ForgeHandler).url)
    project.build(SOURCES)

    for query, lines in [
        ("shared", ['"@scope/app@1",', '"other",']),
        ("shared@2.0.0", ['"other",']),
        ("/opt/node/node_modules/@scope/app/package.json", ['"@scope/app@1",']),
        ("/opt/second.txt", ['path = "v1/second.txt"']),
        ("/opt/harness/run.sh", ['repository = "team/harness.git"']),
    ]:
        matches = project.json("why", "out", query)["matches"]
        assert [match["recipe"]["text"] for match in matches] == lines, query
    report = project.json("diff", "recipe.lock", "out")
    assert (package_changes(report), report["unchanged"]) == ([], 7)


def test_a_base_without_packages_is_not_credited_with_those_of_apt(project, archive, docker):
    archive.publish(Deb("app", depends="library"), Deb("library"))
    base = '[base]\nmirror = "images"\nimage = "library/tiny:1"'
    project.build(recipe("app", apt="scripts = false", rest=base))
    (match,) = project.json("why", "out", "library")["matches"]
    assert [package["name"] for package in match["needed_by"]] == ["app"]
