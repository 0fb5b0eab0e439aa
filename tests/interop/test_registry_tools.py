"""oras reads the referrers that push writes, and push carries those that oras writes."""

import json

import pytest

from support.machine import sh, tool

RECIPE = '[image]\nname = "app"\n[[file]]\npath = "/a"\ntext = "a"'


def oras(project, *words):
    return sh(tool("oras"), *words, "--plain-http", cwd=project.path, env=project.env).stdout


def referrers(project, reference):
    answer = json.loads(oras(project, "discover", "--format=json", reference))
    return {entry["digest"] for entry in answer.get("manifests") or answer.get("referrers") or []}


@pytest.mark.parametrize("referrers_api", [False, True], ids=["tags", "api"])
def test_nested_referrers_survive_pull_and_push(project, start_front, referrers_api):
    host = start_front(referrers_api=referrers_api).host
    project.build(RECIPE)
    pushed = project.json("push", "out", f"{host}/app:1")
    ours = referrers(project, f"{host}/app:1")
    assert len(ours) == pushed["copied"]["records"] > 0

    project.write("note.txt", "reviewed")
    note = ["--artifact-type=text/x-note", "note.txt"]
    oras(project, "attach", f"{host}/app:1", *note)
    oras(project, "attach", f"{host}/app@{min(ours)}", *note)
    project.run("pull", f"{host}/app:1", "-o", "pulled")
    project.run("push", "pulled", f"{host}/copy")
    for suffix, count in [(":1", len(ours) + 1), (f"@{min(ours)}", 1)]:
        copied = referrers(project, f"{host}/copy{suffix}")
        assert copied == referrers(project, f"{host}/app{suffix}") and len(copied) == count
