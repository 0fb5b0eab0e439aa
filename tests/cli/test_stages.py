"""Multi-stage recipes."""

import json
import threading

import pytest

from support.debian import Deb, File, Link
from support.machine import needs_root
from support.pinned import UNPACK_ONLY

APT = 'suite = "test"\nupdates = false'

COMPILE = f"""\
[image]
name = "app"

[stage.compile.apt]
{APT}
packages = ["compiler"]

[[stage.compile.file]]
path = "/src/tool.in"
source = "tool.in"

[[stage.compile.run]]
name = "build"
command = "mkdir /out && compile /src/tool.in /out/tool"

[[file]]
path = "/usr/bin/tool"
stage = "compile"
source = "/out/tool"
"""


def stage_run(stage, command):
    return f"[[stage.{stage}.run]]\nname = \"work\"\ncommand = '''{command}'''\n"


def copy(stage, source, path, rest=""):
    return f'[[file]]\npath = "{path}"\nstage = "{stage}"\nsource = "{source}"\n{rest}\n'


@pytest.fixture
def compiling(project, archive):
    script = File('#!/bin/sh\ntr a-z A-Z <"$1" >"$2" && chmod 750 "$2"\n', 0o755)
    archive.publish(Deb("compiler", files={"/usr/bin/compile": script}), Deb("extra"))
    project.write("tool.in", "source")
    return project


@needs_root
def test_only_what_is_copied_is_shipped_but_the_provenance_has_it_all(compiling):
    compiling.run("keygen", "build")
    image = compiling.build(COMPILE, "--key", "build.key")
    assert {path for path, file in image.files.items() if file.kind != "folder"} == {
        "/usr/bin/tool"
    }
    assert (image.files["/usr/bin/tool"].text, image.files["/usr/bin/tool"].mode) == (
        "SOURCE",
        0o750,
    )
    assert image.components == []
    (compiler,) = [d for d in image.dependencies if "/compiler@" in d.get("uri", "")]
    assert compiler["annotations"] == {"mirror": "debian", "stage": "compile"}
    assert "tool.in" in [item["name"] for item in image.dependencies]
    assert {pin["stage"] for pin in compiling.lock()["package"]} == {"compile"}
    assert "package compiler" in compiling.lock()["stage"]["compile"]["requested"]["apt"]

    assert 'path = "/usr/bin/tool"' in compiling.run("why", "out", "/usr/bin/tool").stdout
    assert "same digest" in compiling.run("rebuild", "out", "--key", "build.pub").stdout
    again = compiling.build()
    assert again.digest == image.digest
    assert [label.split(" ", 1)[1] for label in again.cached_stages] == [
        "stage compile: apt",
        "stage compile: run build",
    ]


@needs_root
def test_an_unused_stage_is_neither_locked_nor_run(compiling):
    unused = '[stage.unused.apt]\nmirror = "absent"\nsuite = "none"\n' + stage_run(
        "unused", "false"
    )
    assert compiling.build(COMPILE + unused).digest == compiling.build(COMPILE).digest
    assert set(compiling.lock()["stage"]) == {"compile"}
    compiling.write("recipe.toml", '[image]\nname = "app"')
    said = compiling.run("lock", "recipe.toml", "--check", status=3).stderr
    assert "no longer has [stage.compile.apt]" in said


@needs_root
def test_a_stage_starts_from_another_and_takes_its_packages_as_installed(compiling):
    text = (
        f'[image]\nname = "app"\n[base]\nstage = "tools"\n'
        f'[apt]\n{APT}\npackages = ["extra", "compiler"]\n'
        '[[run]]\nname = "work"\ncommand = "echo $FROM_STAGE >/second"\n'
        f'[stage.tools.apt]\n{APT}\npackages = ["compiler"]\n'
        '[stage.tools.image]\nenv = { FROM_STAGE = "yes" }\n' + stage_run("tools", "echo 1 >/first")
    )
    compiling.write("recipe.toml", text)
    compiling.run("lock", "recipe.toml")
    assert [pin["name"] for pin in compiling.lock()["package"] if "stage" not in pin] == ["extra"]
    image = compiling.build(None, "--locked")
    assert (image.files["/first"].text, image.files["/second"].text) == ("1\n", "yes\n")
    hashed = {c["name"] for c in image.components if c.get("hashes")}
    assert hashed == {"base-files", "busybox", "compiler", "dpkg", "extra", "libc6"}
    lines = [compiling.json("why", "out", path)["matches"][0] for path in ("/first", "/second")]
    assert [match["origin"] for match in lines] == ["run:tools/work", "run:work"]
    assert [match["recipe"]["line"] for match in lines] == [19, 10]


def test_a_copied_package_is_in_the_sbom_and_keeps_its_metadata(project, archive):
    files = {
        "/opt/kit/bin/kit": File("kit", 0o4750, 7, 8),
        "/opt/kit/bin/twin": Link("/opt/kit/bin/kit", hard=True),
        "/opt/kit/latest": Link("bin/kit"),
        "/opt/kit/doc/manual": "left out",
    }
    release = Deb("base-files", files={"/etc/os-release": 'ID=debian\nVERSION_ID="12"\n'})
    archive.publish(Deb("kit", files=files), release, essential=False)
    text = (
        f'[image]\nname = "app"\n'
        f'[stage.debs.apt]\n{APT}\npackages = ["kit", "base-files"]\n{UNPACK_ONLY}\n'
        + copy("debs", "/opt/kit", "/kit", 'exclude = ["doc"]')
        + copy("debs", "/opt/kit/latest", "/followed", 'mode = "0755"\nowner = 5')
    )
    image = project.build(text)
    kit = image.files["/kit/bin/kit"]
    assert (kit.mode, kit.uid, kit.gid) == (0o4750, 7, 8) and image.files["/kit/bin/twin"] is kit
    assert image.files["/kit/latest"].link == "bin/kit" and "/kit/doc" not in image.files
    followed = image.files["/followed"]
    assert (followed.text, followed.mode, followed.uid) == ("kit", 0o755, 5)
    assert [c["purl"].split("?")[0] for c in image.components] == ["pkg:deb/debian/kit@1.0"]
    assert "distro=debian-12" in image.components[0]["purl"]
    assert 'packages = ["kit", "base-files"]' in project.run("why", "out", "/kit/bin/kit").stdout


def test_a_secret_may_stay_in_a_stage_but_not_leave_it(project):
    token = "ghp_" + "a1B2" * 9
    stage = "".join(
        f'[[stage.s.file]]\npath = "/{name}"\ntext = "{text}"\n'
        for name, text in {"token": token, "result": "fine"}.items()
    )
    project.build(f'[image]\nname = "app"\n{stage}' + copy("s", "/result", "/result"))
    said = project.refuse(f'[image]\nname = "app"\n{stage}' + copy("s", "/", "/all"), 1)
    assert "/all/token" in said and token not in said


@needs_root
def test_independent_stages_run_at_once_and_give_what_they_give_in_turn(project, archive, serve):
    """Each stage's download is answered only once the other has been asked for too."""
    for name in "ab":
        project.write(f"files/{name}", name)
    server = serve(project.path / "files")
    project.approve("files", server.url)
    text = '[image]\nname = "app"\n' + "".join(
        f'[stage.{name}.base]\nstage = "system"\n'
        f'[[stage.{name}.download]]\nmirror = "files"\npath = "{name}"\nto = "/in"\n'
        + stage_run(name, "cat /in /in >/out")
        + copy(name, "/out", f"/{name}")
        for name in "ab"
    )
    text += f"[stage.system.apt]\n{APT}\n"
    in_turn = project.build(text, "--jobs=1")
    assert (in_turn.files["/a"].text, in_turn.files["/b"].text) == ("aa", "bb")

    both = threading.Barrier(2, timeout=120)
    server.intercept = lambda handler: both.wait() is None
    assert project.build(None, "--jobs=2", "--cache=empty").digest == in_turn.digest
    assert not both.broken


@needs_root
def test_a_failure_names_its_stage_and_line(compiling):
    failed = compiling.refuse(COMPILE.replace("mkdir /out", "echo broken; exit 7"), 6)
    assert 'stage "compile": recipe.toml:13: [[run]] "build"' in failed and "broken" in failed
    missing = compiling.refuse(COMPILE.replace('source = "/out/tool"', 'source = "/out/tol"'), 3)
    assert 'the stage "compile" has no /out/tol' in missing and 'did you mean "tool"' in missing


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            'base.stage = "a"\nstage.a.base.stage = "b"\n'
            '[[stage.b.file]]\npath = "/x"\nstage = "a"\nsource = "/x"',
            "recipe.toml:6:1: the stages form a cycle: a -> b -> a",
        ),
        ('stage.unused.base.stage = "unused"', "form a cycle: unused -> unused"),
        ('base.stage = "tols"\n[stage.tools]', 'did you mean "tools"'),
        ('[stage.a.image]\nname = "x"', 'a stage has no "name" of its own'),
        ("[stage.a.stage.b]", '"stage"'),
        ("[stage.unused.aptt]", '"apt"'),
        ('[stage."a b"]', "cannot name a stage"),
        ("stage.a = 3", "must be a table"),
        ('[[stage]]\nname = "a"', "must be a table"),
        ('[stage.a]\n[[file]]\npath = "/x"\ntext = ""\nstage = "a"', 'goes with a "source"'),
        ('base = { stage = "a", image = "b" }\n[stage.a]', "exactly one of stage, recipe"),
        ("".join(f"[stage.s{n}]\n" for n in range(300)), "at most 256 stages"),
    ],
    ids=lambda value: json.dumps(value[:30]),
)
def test_mistakes(project, text, said):
    assert said in project.refuse(f'image.name = "app"\n{text}', 3)
