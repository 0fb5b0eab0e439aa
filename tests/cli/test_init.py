"""`init` writes a recipe for what it finds in the folder, and that recipe locks and builds."""

import tomllib

import pytest

from support import conda, frozen_tools, npm, python
from support.debian import Deb
from support.machine import needs_root, tool

WHEEL, PACKAGE = python.Wheel("right"), npm.Package("left")
REQUIREMENTS = f"right==1.0 --hash=sha256:{WHEEL.sha256}\n"


def init(project, files):
    for name, text in files.items():
        project.write(f"app/{name}", text)
    result = project.run("init", "app")
    assert result.stdout == "app/recipe.toml\n"
    return tomllib.loads((project.path / "app/recipe.toml").read_text()), result.stderr


@needs_root
def test_the_recipe_installs_the_folders_lockfiles(project, archive, tmp_path, serve):
    tool("micromamba")
    wanted = map(Deb, ("ca-certificates", "jq", "libstdc++6", "nodejs"))
    archive.publish(*wanted, *frozen_tools.debs(), suite="bookworm", essential=False)
    for suite in ("bookworm-updates", "bookworm-security"):
        archive.publish(suite=suite, essential=False)
    project.approve("debian-security", archive.url, keyring=archive.signer.keyring)
    python.Index(tmp_path / "pypi").publish(WHEEL)
    project.write(tmp_path / "npm" / PACKAGE.path, PACKAGE.content)
    conda.Channel(tmp_path / "conda").publish(conda.Package("tool"))
    server = serve(tmp_path)
    for name in ("pypi", "npm", "conda"):
        project.approve(name, f"{server.url}/{name}")
    lockfile = npm.package_lock({"left": PACKAGE}, dependencies={"left": "1"})

    _, said = init(
        project,
        {
            "requirements.txt": REQUIREMENTS,
            "package-lock.json": lockfile,
            "environment.yml": "dependencies:\n  - tool\n",
        },
    )
    assert "environment.yml, requirements.txt, package-lock.json" in said
    assert project.build_named("app/recipe.toml").files.keys() >= {
        f"{python.SITE}/right.py",
        "/workspace/node_modules/left/package.json",
        "/opt/conda/share/tool",
    }


def test_a_dockerfile_is_pointed_to_and_the_recipe_is_still_written(project):
    recipe, said = init(project, {"Dockerfile": "FROM scratch\n"})
    assert "`imgbuild app/Dockerfile` locks and builds it as it is" in said
    assert recipe["apt"] == {"suite": "bookworm", "packages": ["ca-certificates", "jq"]}
    project.run("app/Dockerfile")


@pytest.mark.parametrize(
    "required, suite, from_conda",
    [
        (">=3.9", "bookworm", []),
        (">=3.12", "trixie", []),
        ("~=3.10.0", "bookworm", ["python ~=3.10.0"]),
    ],
)
def test_the_interpreter_is_one_that_the_project_takes(project, required, suite, from_conda):
    files = {"uv.lock": f'requires-python = "{required}"\n', "requirements.txt": ""}
    recipe, _ = init(project, files)
    assert recipe["python"] == {"lockfile": "uv.lock"} and recipe["apt"]["suite"] == suite
    assert recipe.get("conda", {}).get("packages", []) == from_conda
    assert ("python3" in recipe["apt"]["packages"]) is not bool(from_conda)


def test_what_an_environment_leaves_to_pip_goes_into_its_prefix(project):
    lines = "dependencies: [python=3.10, {pip: [six>=1, -r more.txt, -e .]}]"
    recipe, said = init(project, {"environment.yml": lines})
    assert recipe["python"] == {
        "lockfile": "more.txt",
        "packages": ["six>=1"],
        "prefix": "/opt/conda",
    }
    assert 'leaves out "-e ."' in said


def test_a_lockfile_that_cannot_be_imported_is_left_out(project):
    recipe, said = init(project, {"package-lock.json": npm.package_lock({}, version=1)})
    assert "npm" not in recipe and "warning: the recipe leaves out package-lock.json" in said
