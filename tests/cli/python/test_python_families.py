"""[base] recipe: images that are built on another recipe's, and share its virtual environment."""

import random

import pytest

from support import python
from support.image import Image
from support.machine import needs_root
from support.python import SITE, Wheel

CHILDREN = [f"child-{number}" for number in range(5)]
NO_BYTECODE = "bytecode = false"


def child(name, *packages, rest=""):
    wanted = ", ".join(f'"{package}"' for package in packages)
    return (
        f'[image]\nname = "{name}"\n[base]\nrecipe = "../parent.toml"\n'
        f"[python]\npackages = [{wanted}]\n{NO_BYTECODE}\n{rest}"
    )


def parent(*packages, python_lines=NO_BYTECODE, rest=""):
    return python.recipe(*packages, python=python_lines, rest=rest).replace('"test"', '"parent"', 1)


def versions(image):
    return {c["name"]: c["version"] for c in image.components if c["purl"].startswith("pkg:pypi")}


def heavy(name, size):
    return Wheel(name, files={f"{name}/data": random.Random(name).randbytes(size)})


def test_one_command_moves_a_wheel_in_a_whole_family(project, index):
    index.publish(
        Wheel("moving"), heavy("large", 4 << 20), *(heavy(f"m{n}", 200_000) for n in range(8))
    )
    project.write("parent.toml", parent("moving", "large", *(f"m{n}" for n in range(8))))
    recipes = [f"children/{name}.toml" for name in CHILDREN]
    for name, path in zip(CHILDREN, recipes, strict=True):
        index.publish(Wheel(name, requires=["moving"]))
        project.write(path, child(name, name))
    built = project.run(*recipes, "parent.toml", "-o", "before").stdout.splitlines()
    assert [line.split("@")[0] for line in built] == ["parent", *CHILDREN]

    index.publish(Wheel("moving", "2.0"))
    said = project.run("lock", *recipes, "parent.toml", "--update", "moving").stdout
    assert "parent.lock: ~ moving 1.0 -> 2.0" in said and said.count(": ~ parent ") == 5
    project.run(*recipes, "--locked", "-o", "after")
    for name in CHILDREN:
        before, after = (Image(project.path / when / name) for when in ("before", "after"))
        assert (versions(before)["moving"], versions(after)["moving"]) == ("1.0", "2.0")
        known = {layer["digest"] for layer in before.layers}
        new = sum(layer["size"] for layer in after.layers if layer["digest"] not in known)
        assert 0 < new < sum(layer["size"] for layer in after.layers) / 10


@pytest.fixture
def family(project, index):
    index.publish(Wheel("shared"), Wheel("shared", "0.9"), Wheel("own", requires=["shared"]))
    project.write("motd", "from the parent")
    project.write(
        "parent.toml", parent("shared", rest='[[file]]\npath = "/motd"\nsource = "motd"\n')
    )
    project.write("app/recipe.toml", child("app", "own"))
    return project


def test_a_child_inherits_layers_sbom_and_origins_and_joins_the_environment(family):
    family.run("keygen", "build")
    image = family.build_named("app/recipe.toml", "--key", "build.key")
    base = family.build_named("parent.toml", output="parent")
    assert image.layers[: len(base.layers)] == base.layers
    assert versions(image) == {"shared": "1.0", "own": "1.0"}
    assert [pin["name"] for pin in family.lock("app/recipe.lock")["package"]] == ["parent", "own"]
    shared = next(c for c in image.components if c["name"] == "shared")
    assert shared == next(c for c in base.components if c["name"] == "shared")
    edges = {edge["ref"]: edge.get("dependsOn") for edge in image.sbom("cdx")["dependencies"]}
    assert edges["pkg:pypi/own@1.0"] == ["pkg:pypi/shared@1.0"]
    assert image.config["config"]["Env"] == base.config["config"]["Env"]

    names = {item["name"] for item in image.dependencies}
    assert names >= {
        "../parent.toml",
        "../parent.lock",
        "../motd",
        "shared/shared-1.0-py3-none-any.whl",
    }
    assert '../parent.toml:14: path = "/motd"' in family.run("why", "out", "/motd").stdout
    assert "asked for at ../parent.toml:" in family.run("why", "out", "shared").stdout
    assert 'recipe.toml:6: packages = ["own"]' in family.run("why", "out", f"{SITE}/own.py").stdout

    family.run("vendor", "app/recipe.toml", "-o", "vendor")
    for name in ("parent.toml", "parent.lock"):
        (family.path / name).unlink()
    again = ["rebuild", "out", "--key=build.pub", "--source=app", "--mirrors=vendor", "--cache=new"]
    assert "same digest" in family.run(*again).stdout
    family.write("motd", "edited")
    assert "did not build the image that" in family.run(*again, status=1).stdout


def test_a_child_is_stale_exactly_when_its_parents_image_changes(family):
    family.run("lock", "app/recipe.toml")
    family.write("parent.toml", (family.path / "parent.toml").read_text() + "# a comment\n")
    family.run("lock", "app/recipe.toml", "--check")
    family.write("motd", "edited")
    for words in (["lock", "--check"], ["build", "--locked"]):
        said = family.run(*words, "app/recipe.toml", status=3).stderr
        assert "app/recipe.lock is stale: the image of parent.toml has changed" in said
    assert family.build_named("app/recipe.toml").files["/motd"].text == "edited"

    family.write("parent.toml", parent("shared", "own"))
    said = family.run("app/recipe.toml", "--locked", status=3).stderr
    assert "parent.lock is stale" in said


def test_a_pin_of_the_parent_moves_only_when_the_parent_is_named(family):
    family.run("lock", "app/recipe.toml")
    said = family.run("lock", "app/recipe.toml", "--update", "shared", status=3).stderr
    assert "it comes from parent.toml; name that recipe too" in said
    results = family.json("lock", "app/recipe.toml", "parent.toml", "--check")["results"]
    assert [result["lock"] for result in results] == ["app/recipe.lock", "parent.lock"]


@needs_root
def test_a_child_may_replace_a_version_and_nothing_of_the_old_one_shows(project, index):
    old = {
        "lib/__init__.py": "",
        "lib/old/gone.py": "",
        "INFO/entry_points.txt": "[console_scripts]\nold = lib:main\n",
    }
    index.publish(Wheel("lib", files=old), Wheel("user", requires=["lib<2"]))
    project.write("parent.toml", parent("user", python_lines=""))
    project.run("lock", "parent.toml")
    index.publish(Wheel("lib", "2.0", {"lib/__init__.py": "NEW = 1"}))
    project.write(
        "app/recipe.toml", child("app", "lib>=2", rest=python.check("from lib import NEW"))
    )
    image = project.build_named("app/recipe.toml")
    assert versions(image) == {"lib": "2.0", "user": "1.0"}
    assert "user 1.0 needs lib<2" in image.result.stderr
    assert not [p for p in image.files if "/old" in p or "lib-1.0" in p or "lib/__pycache__" in p]
    (base,) = [
        c for c in image.sbom("cdx")["components"] if c.get("purl", "").startswith("pkg:oci")
    ]
    assert "Its layers still hold" in base["description"] and "pypi:lib" in base["description"]


def test_recipes_that_are_built_on_each_other_are_shown(project):
    project.write("a.toml", 'image.name = "a"\nbase.recipe = "sub/b.toml"')
    project.write("sub/b.toml", 'image.name = "b"\nbase.recipe = "../a.toml"')
    said = project.run("a.toml", status=3).stderr
    assert "form a cycle: a.toml -> sub/b.toml -> a.toml" in said
