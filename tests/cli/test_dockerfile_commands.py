"""The commands and flags that take a Dockerfile."""

import json
import shutil

import pytest

from support.gate import KEYS
from support.image import Image
from support.machine import needs_root

STAGES = """\
    ARG TAG=1
    FROM tiny:$TAG AS build
    ARG WORD=plain
    RUN echo $WORD > /word
    FROM tiny:1 AS app
    COPY --from=build /word /
    COPY a.txt /etc/
    RUN cp /word /again
    FROM scratch
    """


def parameters(image):
    return image.provenance["predicate"]["buildDefinition"]["externalParameters"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("app/Dockerfile", ["build", "app"]),
        ("app/Containerfile", ["./app"]),
        ("app/Dockerfile.dev", ["app/Dockerfile.dev"]),
        ("app/api.dockerfile", ["app/api.dockerfile"]),
        ("ci/anything", ["-f", "ci/anything", "./app"]),
        ("ci/Dockerfile", ["ci/Dockerfile", "--context", "app"]),
    ],
)
def test_a_dockerfile_is_known_by_its_name_its_folder_or_a_flag(project, name, words):
    project.write(name, "FROM scratch\nCOPY a /\n")
    project.write("app/a", "a")
    assert project.run(*words).stdout.startswith("app@sha256:")
    image = Image(project.path / "out/app")
    assert image.files["/a"].text == "a" and image.layers[0]["mediaType"].endswith("+gzip")
    assert project.lock(f"{name}.lock")["format"] == 2


def test_flags_name_label_compress_and_add_a_contract(docker, project):
    project.write("contract.toml", '[contract]\nwritable = ["/work"]\n')
    flags = ["-t", "registry.example.com/team/app:2", "--label", "a=b", "--compression", "zstd"]
    image = docker.build("FROM tiny:1\nLABEL a=own\n", *flags, "--contract", "contract.toml")
    assert (parameters(image)["image"], parameters(image)["version"]) == ("team/app", "2")
    assert image.config["config"]["Labels"]["a"] == "b"
    assert image.layers[-1]["mediaType"].endswith("+zstd")
    assert json.loads(image.files["/etc/imgbuild/contract.json"].text)["writable"] == ["/work"]


def test_only_declared_build_arguments_are_used_and_recorded(docker):
    flags = ["--build-arg=A", "--build-arg=UNSET", "--build-arg=OTHER=x", "--build-arg=TOKEN=t"]
    text = "FROM scratch\nARG A UNSET=default TOKEN\nLABEL l=$A-$UNSET-$OTHER\n"
    image = docker.build(text, *flags, env={"A": "é"})
    assert image.config["config"]["Labels"] == {"l": "é-default-"}
    assert parameters(image)["dockerfile"]["buildArgs"] == {"A": "é", "TOKEN": "t"}
    assert "has no ARG OTHER" in image.result.stderr
    assert "TOKEN will be in the provenance" in image.result.stderr


def test_a_lock_names_the_registry_and_any_mirror_of_it_will_do(docker, project, hub):
    first = docker.build("ARG TAG=1\nFROM tiny:$TAG\n")
    assert first.layers[0]["digest"] == hub.manifest("library/tiny", "1")["layers"][0]["digest"]
    assert {pin["registry"] for pin in project.lock("Dockerfile.lock")["package"]} == {"docker.io"}
    assert "stale" in docker.refuse(None, 3, "--locked", "--build-arg", "TAG=2")
    docker.build(None, "--build-arg", "TAG=2", "--lock", "two.lock")
    project.run("lock", ".", "--check")
    assert "confirm all 3 pins" in project.run("lock", "Dockerfile", "--verify").stdout

    shutil.rmtree(project.cache)
    project.mirrors.clear()
    project.approve("unrelated", hub.url)
    assert "--replaces docker.io" in docker.refuse(None, 3, "--locked")
    project.approve("elsewhere", f"{hub.url}/library", replaces=["docker.io/library"])
    assert docker.build(None, "--locked").digest == first.digest


@needs_root
def test_a_vendor_folder_builds_every_stage(docker, project):
    project.write("a.txt", "a")
    flags = ["--target", "app", "--build-arg", "TAG=onbuild"]
    first = docker.build(STAGES, *flags)
    project.run("vendor", "Dockerfile", "-o", "../vendor", "--locked", *flags)
    shutil.rmtree(project.cache)
    again = docker.build(None, *flags, "--locked", "--offline", "--mirrors", "../vendor")
    assert again.digest == first.digest and not again.cached_stages


@needs_root
def test_rebuild_takes_the_flags_from_the_provenance(docker, gate, project):
    project.write("a.txt", "a")
    project.write("contract.toml", 'writable = ["/work"]\n')
    flags = ["--target=app", "--build-arg=WORD=given", "--label=a=b", "--contract=contract.toml"]
    image = docker.build(STAGES, *flags, "-t", "app", "--compression=zstd", "--key=build.key")
    assert image.files["/again"].text == "given\n"
    for name in ("Dockerfile", "Dockerfile.lock", "contract.toml"):
        (project.path / name).unlink()
    said = gate.accepts("out", command="rebuild", policy=KEYS)
    assert said.endswith("rebuild: building app again gave the same digest")
    project.write("a.txt", "edited")
    assert "/etc/a.txt: content" in gate.rejects("out", command="rebuild", policy=KEYS)


@needs_root
def test_why_leads_to_the_line(docker, project):
    project.write("a.txt", "a")
    docker.build(STAGES, "--target", "app")
    for path, line in {
        "/etc/passwd": "5: FROM tiny:1 AS app",
        "/word": "6: COPY --from=build /word /",
        "/etc/a.txt": "7: COPY a.txt /etc/",
        "/again": "8: RUN cp /word /again",
    }.items():
        assert f"Dockerfile:{line}" in project.run("why", "out", path).stdout


def test_why_takes_the_dockerfile_for_its_image(project):
    project.write("app/Dockerfile", "FROM scratch\nCOPY Dockerfile /a\n")
    why = ("why", "app/Dockerfile", "/a")
    assert "has not been built into out/app" in project.run(*why, status=3).stderr
    project.run("app/Dockerfile")
    result = project.run(*why)
    assert "Dockerfile:2: COPY" in result.stdout and not result.stderr
    project.write("app/Dockerfile", "FROM scratch\n\nCOPY Dockerfile /a\n")
    assert "as it is now" in project.run(*why).stderr


@needs_root
def test_no_cache_runs_every_step_again(docker):
    docker.build("FROM tiny:1\nRUN touch /a\n")
    assert any("run touch /a" in stage for stage in docker.build().cached_stages)
    assert not docker.build(None, "--no-cache").cached_stages


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("build empty", 3, "has no Dockerfile"),
        ("Dockerfile --target b", 3, "it has a"),
        ("Dockerfile --pull", 2, "lock --update"),
        ("Dockerfile -t Upper", 3, "--tag"),
        ("Dockerfile --compression xz", 2, "gzip or zstd"),
        ("Dockerfile --secret hunter2", 2, "id=ID,src=FILE"),
        ("Dockerfile --secret id=a,env=NOT_SET", 2, "NOT_SET is not set"),
        ("Dockerfile --context nowhere", 3, "is not a folder"),
        ("build -f Dockerfile Dockerfile", 2, "the operand is the context"),
        ("build Dockerfile recipe.toml --lock a.lock", 2, "one operand"),
        ("recipe.toml --build-arg A=1", 2, "--build-arg is for Dockerfiles"),
    ],
)
def test_mistakes_on_the_command_line(project, words, status, said):
    project.write("Dockerfile", "FROM scratch AS a\n")
    project.write("recipe.toml", '[image]\nname = "a"\n')
    (project.path / "empty").mkdir()
    result = project.run(*words.split(), status=status)
    assert said in result.stderr and "hunter2" not in result.stderr
