"""`extends`: a recipe made of several files."""

import hashlib

import pytest

from support.debian import Deb
from support.pinned import UNPACK_ONLY

COMMON = f"""\
[image]
name = "common"
cmd = ["common"]
env = ["A=common", "B=common"]
labels = {{ team = "platform" }}
ports = [80]
remove = ["/unwanted"]

[apt]
suite = "test"
updates = false
packages = ["first", "tool=1.0"]
{UNPACK_ONLY}

[[file]]
path = "/etc/motd"
source = "motd"

[[file]]
path = "/unwanted"
text = "x"
"""

CHILD = """\
extends = "../common/base.toml"

[image]
name = "child"
cmd = ["child"]
env = { B = "child" }
ports = [443]
remove = ["/second"]

[apt]
packages = ["second", "tool=2.0"]

[[file]]
path = "/etc/own"
source = "motd"
"""


@pytest.fixture
def family(project, archive):
    debs = [Deb(name, files={f"/{name}": name}) for name in ("first", "second")]
    debs += [Deb("tool", version, {"/tool": version}) for version in ("1.0", "2.0")]
    archive.publish(*debs, essential=False)
    project.write("common/base.toml", COMMON)
    project.write("common/motd", "common")
    project.write("app/motd", "own")
    project.write("app/recipe.toml", CHILD)
    return project


def test_tables_merge_lists_add_up_and_the_childs_values_win(family):
    image = family.build_named("app/recipe.toml")
    config = image.config["config"]
    assert config["Cmd"] == ["child"] and config["Labels"] == {"team": "platform"}
    assert set(config["Env"]) > {"A=common", "B=child"}
    assert set(config["ExposedPorts"]) == {"80/tcp", "443/tcp"}
    assert {c["name"]: c["version"] for c in image.components} == {
        "first": "1.0",
        "second": "1.0",
        "tool": "2.0",
    }
    assert not {"/unwanted", "/second"} & set(image.files)
    assert (image.files["/etc/motd"].text, image.files["/etc/own"].text) == ("common", "own")
    assert not (family.path / "common/base.lock").exists()


def test_the_evidence_covers_every_file(family):
    family.run("keygen", "build")
    image = family.build_named("app/recipe.toml", "--key", "build.key")
    digests = {item["name"]: item["digest"]["sha256"] for item in image.dependencies}
    assert digests["../common/base.toml"] == hashlib.sha256(COMMON.encode()).hexdigest()
    assert digests["../common/motd"] != digests["motd"]

    for query, line in [
        ("first", '../common/base.toml:12: packages = ["first", "tool=1.0"]'),
        ("tool", 'recipe.toml:11: packages = ["second", "tool=2.0"]'),
        ("/etc/motd", '../common/base.toml:17: path = "/etc/motd"'),
    ]:
        assert line in family.run("why", "out", query).stdout

    (family.path / "common/base.toml").write_text("edited since, and not even TOML")
    assert "same digest" in family.run("rebuild", "out", "--key=build.pub", "--source=app").stdout
    family.write("common/motd", "edited")
    said = family.run("rebuild", "out", "--key=build.pub", "--source=app", status=1)
    assert "../common/motd is not one that" in said.stdout + said.stderr


def test_a_change_to_an_extended_file_makes_the_lock_stale(family):
    family.run("lock", "app/recipe.toml")
    family.write("common/base.toml", COMMON.replace('"first", ', ""))
    said = family.run("lock", "app/recipe.toml", "--check", status=3).stderr
    assert 'no longer has "package first"' in said


def test_a_file_that_two_extend_counts_once_and_later_ones_win(project):
    project.write("root.toml", '[[user]]\nname = "agent"\nuid = 1000\n[image]\nversion = "root"')
    project.write("right.toml", 'extends = "root.toml"\nimage.labels.side = "right"')
    project.write(
        "left.toml", 'extends = "root.toml"\nimage = { version = "left", labels.side = "l" }'
    )
    image = project.build('extends = ["left.toml", "./right.toml"]\n[image]\nname = "app"')
    assert image.files["/etc/passwd"].text.count("agent:x") == 1
    assert image.config["config"]["Labels"] == {"side": "right"}
    assert image.root["annotations"]["org.opencontainers.image.ref.name"] == "left"


def test_a_later_base_of_another_kind_replaces_the_earlier(project):
    project.write("common.toml", '[base]\nmirror = "images"\nimage = "absent:1"')
    project.write("parent.toml", '[image]\nname = "parent"\n[[file]]\npath = "/p"\ntext = "p"')
    text = 'extends = "common.toml"\nimage.name = "app"\nbase.recipe = "parent.toml"'
    assert "/p" in project.build(text).files


@pytest.mark.parametrize(
    ("files", "flags", "said"),
    [
        (
            {"a.toml": 'extends = "b.toml"', "b.toml": 'extends = "a.toml"'},
            [],
            "b.toml:1:1: the files that extend each other form a cycle: a.toml -> b.toml -> a.toml",
        ),
        ({"a.toml": 'extends = "recipe.toml"'}, [], "recipe.toml -> a.toml -> recipe.toml"),
        ({"aa.toml": ""}, [], "recipe.toml:1:1: a.toml does not exist"),
        ({"a.toml": "[image]\nlayres = 3"}, [], "a.toml:2:1:"),
        ({"a.toml": "extends = 3"}, [], "a.toml:1:1:"),
        ({"a.toml": 'extends = "/etc/a.toml"'}, [], "is not a relative path"),
        ({"a.toml": 'extends = "../b.toml"', "../b.toml": ""}, ["--context=."], "lies outside"),
        (
            {
                "a.toml": 'extends = "../other/b.toml"',
                "../other/b.toml": '[[file]]\npath = "/x"\nsource = "../mirrors.toml"',
            },
            [],
            "lies outside",
        ),
        (
            {f"{'a' * n}.toml": f'extends = "{"a" * (n + 1)}.toml"' for n in range(1, 70)},
            [],
            "more than 64 files",
        ),
    ],
)
def test_mistakes_name_their_file(project, files, flags, said):
    for name, text in files.items():
        project.write(name, text)
    assert said in project.refuse('extends = "a.toml"\n[image]\nname = "app"', 3, *flags)
