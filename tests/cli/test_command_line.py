"""Flags, help and `init`."""

import json
import os
import subprocess

import pytest

from support.gate import files_recipe
from support.machine import ROOT, needs_root


def test_the_reference_is_up_to_date(project):
    assert project.run("manual").stdout == (ROOT / "docs" / "commands.md").read_text(), "make docs"


def test_the_help_groups_the_commands_by_who_uses_them(project):
    groups = project.run("--help").stdout.split("\n\n")
    for who, command in {
        "platform teams": "lock",
        "gates": "verify",
        "auditors": "diff",
        "operators": "run",
    }.items():
        assert [group for group in groups if f"{who}:\n" in group and f"\n  {command} " in group]


def test_version(project):
    version = project.run("--version").stdout.removeprefix("imgbuild ").strip()
    assert f"## {version}" in (ROOT / "CHANGELOG.md").read_text()


@pytest.mark.parametrize(
    "words, status, said",
    [
        ([], 2, "Usage:"),
        (["biuld"], 2, 'did you mean "build"'),
        (["build"], 2, "needs RECIPE"),
        (["a.toml", "--lokced"], 2, 'did you mean "--locked"'),
        (["a.toml", "-o"], 2, "needs a value"),
        (["a.toml", "--jobs", "0"], 2, "from 1 to 256"),
        (["a.toml", "--locked=yes"], 2, "takes no value"),
        (["inspect", "a", "b"], 2, 'does not expect "b"'),
        (["lock", "a.toml", "curl"], 2, "go with --update"),
        (["a.toml"], 3, "a.toml does not exist"),
        (["a.lock"], 3, "a lock, not a recipe"),
    ],
)
def test_a_wrong_command_line_is_explained(project, words, status, said):
    result = project.run(*words, status=status)
    assert said in result.stderr and result.stdout == ""


@pytest.mark.parametrize("line", ["--json biuld", "a.toml --lokced --json"])
def test_a_wrong_command_line_is_reported_in_json_too(project, line):
    assert json.loads(project.run(*line.split(), status=2).stdout)["error"]["exit_code"] == 2


def test_flags_stand_anywhere(project):
    project.write("recipe.toml", '[image]\nname = "a"\n')
    spellings = (
        ["-q", "-o", "x", "build", "recipe.toml"],
        ["recipe.toml", "--output=x", "--quiet"],
        ["-ox", "-q", "build", "--", "recipe.toml"],
    )
    results = [project.run(*words) for words in spellings]
    assert len({result.stdout for result in results}) == 1
    assert [result.stderr for result in results] == [""] * 3


@needs_root
def test_init_writes_a_recipe_that_builds(real_project):
    assert real_project.run("init", "new").stdout == "new/recipe.toml\n"
    assert "exists already" in real_project.run("init", "new", status=3).stderr
    assert real_project.run("new/recipe.toml").stdout.startswith("sandbox@sha256:")


@pytest.mark.parametrize("words", [["--help"], ["inspect", "out", "--json"]], ids=["short", "long"])
def test_a_reader_may_stop_early_but_a_full_disk_is_an_error(project, words):
    def status_writing_to(stream):
        argv = [*project.program, *words]
        return subprocess.run(argv, stdout=stream, cwd=project.path, env=project.env).returncode

    project.build(files_recipe(image=f'labels = {{ long = "{"x" * 10_000}" }}'))
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as closed_pipe, open("/dev/full", "w") as full:
        assert (status_writing_to(closed_pipe), status_writing_to(full)) == (0, 5)


def test_evidence_never_enters_the_image_layout(project):
    project.run("keygen", "k")
    project.write("note.json", "{}")
    project.build('[image]\nname = "a"\n')
    words = ["--key", "k.key", "--predicate", "note.json", "--type", "urn:test"]
    assert "name the output folder" in project.run("attest", "out/image", *words, status=2).stderr
    project.run("attest", "out", *words)


def test_a_path_that_can_name_no_file_is_bad_input(project):
    (project.path / "loop.toml").symlink_to("loop.toml")
    for path in ("loop.toml", "x" * 300 + ".toml"):
        said = project.run("lock", path, status=3).stderr
        assert "names no file" in said and "check the path" in said
