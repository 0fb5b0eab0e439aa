"""--build-context: a folder or an image in place of a name."""

import pytest

from support.checkout import git
from support.gate import KEYS
from support.machine import needs_root
from support.mistakes import INPUT, USAGE, Mistake, expect

COPY = "FROM scratch\nCOPY --from=shared /lib /lib\n"
SHARED = "--build-context=shared=../shared"


@pytest.fixture
def shared(project):
    for name in ("a.py", "a.log"):
        project.write(f"../shared/lib/{name}", name)
    project.write("../shared/.dockerignore", "**/*.log\n")
    project.write(".dockerignore", "**/*.py\n")
    return project.path.parent / "shared"


def parameters(image):
    return image.provenance["predicate"]["buildDefinition"]["externalParameters"]


def test_a_folder_is_copied_from_under_its_own_dockerignore(docker, shared):
    image = docker.build(COPY, SHARED)
    assert list(image.files) == ["/lib", "/lib/a.py"]
    assert parameters(image)["dockerfile"]["buildContexts"] == {"shared": "folder"}
    assert "../shared/lib/a.py" in {dependency.get("name") for dependency in image.dependencies}
    assert "Dockerfile:2" in docker.project.run("why", "out", "/lib/a.py").stdout


@needs_root
def test_a_folder_is_mounted_and_its_edits_rerun_the_step(docker, shared):
    text = "FROM tiny:1\nRUN --mount=from=shared,source=lib,target=/m cat /m/* >/seen\n"
    assert docker.build(text, SHARED).files["/seen"].text == "a.py"
    (shared / "lib/a.py").write_text("edited")
    assert docker.build(None, SHARED).files["/seen"].text == "edited"


@pytest.mark.parametrize("source", ["shared", "SHARED", "0"])
def test_a_folder_replaces_a_stage_which_is_then_not_built(docker, shared, source):
    text = f"FROM absent:1 AS shared\nFROM scratch\nCOPY --from={source} lib/a.py /\n"
    assert docker.build(text, SHARED).files["/a.py"].text == "a.py"


@pytest.mark.parametrize(
    "text, name",
    [
        ("FROM absent\n", "absent"),
        ("FROM docker.io/library/absent:latest\n", "absent"),
        ("FROM absent:1 AS base\nFROM base\n", "base"),
        ("FROM scratch\nCOPY --from=absent:3 /etc /etc\n", "absent:3"),
    ],
)
def test_an_image_replaces_an_image_or_a_stage_and_is_locked(docker, text, name):
    image = docker.build(text, f"--build-context={name}=docker-image://tiny:1")
    assert "agent" in image.files["/etc/passwd"].text
    other = f"--build-context={name}=docker-image://tiny:2"
    assert "is stale" in docker.refuse(None, INPUT, other, "--locked")


def test_rebuild_knows_the_image_and_asks_for_the_folder(docker, gate, shared):
    base = "--build-context=base=docker-image://tiny:1"
    docker.build(COPY.replace("scratch", "base"), SHARED, base, "--key=build.key")
    said = gate.project.run("rebuild", "out", "--key=build.pub", status=INPUT).stderr
    assert "give --build-context shared=DIR" in said
    shared.rename(shared.with_name("moved"))
    gate.accepts("out", "--build-context=shared=../moved", command="rebuild", policy=KEYS)


def test_a_folder_outside_the_checkout_is_not_vouched_for_by_its_commit(docker, gate, shared):
    inside = "--build-context=shared=inside"
    gate.project.write("inside/lib/a.py", "")
    docker.build(COPY, inside)
    for words in (["init"], ["add", "Dockerfile*", "inside"], ["commit", "-m", "Add an image"]):
        git(gate, *words)
    assert not parameters(docker.build(None, inside))["source"]["dirty"]
    assert parameters(docker.build(None, SHARED))["source"]["dirty"]


@pytest.mark.parametrize(
    "text, value, status, cause, next_step",
    [
        (COPY, "shared=oci-layout://a", USAGE, "a folder or docker-image://", "to a registry"),
        ("FROM shared", "shared=.", INPUT, "FROM needs an image", "COPY --from=shared"),
        ("FROM scratch AS a", "a=.", USAGE, "the stage to build", "--target"),
    ],
)
def test_a_mistake(project, text, value, status, cause, next_step):
    command = f"Dockerfile --build-context {value}"
    expect(project, Mistake(command, status, cause, next_step, {"Dockerfile": text}))


def test_it_needs_a_name_and_a_folder_that_exists(docker):
    assert "takes NAME=DIR" in docker.refuse(COPY, USAGE, "--build-context=../shared")
    assert "shared: the context ../shared is not a folder" in docker.refuse(COPY, INPUT, SHARED)
