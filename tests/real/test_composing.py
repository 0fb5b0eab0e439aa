"""Stages and families, with a real compiler and real wheels."""

from support.image import Image
from support.machine import ROOT, needs_root
from support.manual import examples

pytestmark = needs_root

PARENT = """\
[image]
name = "sandbox"
[apt]
suite = "bookworm"
packages = ["ca-certificates", "python3"]
[python]
packages = ["numpy", "requests{}"]
"""
OWN = {"attrs": "attrs", "click": "click", "httpx": "httpx", "jinja2": "jinja2", "pyyaml": "yaml"}


def test_the_manuals_program_ships_without_its_compiler(real_project):
    (text,) = [
        t for t in examples(ROOT / "docs/reference/recipe.md", "toml") if "[stage.compile" in t
    ]
    real_project.write("tool.c", '#include <stdio.h>\nint main(void) { return puts("built") < 0; }')
    image = real_project.build(text + '[[check]]\nname = "runs"\ncommand = ["tool"]\n')
    assert [path for path, file in image.files.items() if file.kind != "folder"] == [
        "/usr/local/bin/tool"
    ]
    assert image.components == []
    assert any("pkg:deb/debian/gcc-12@" in item.get("uri", "") for item in image.dependencies)
    assert real_project.run("run", "out").stdout == "built\n"


def test_one_command_moves_a_wheel_in_five_images(real_project):
    project, recipes = real_project, [f"{name}.toml" for name in OWN]
    for name, module in OWN.items():
        project.write(
            f"{name}.toml",
            f'image.name = "{name}"\nbase.recipe = "sandbox.toml"\npython.packages = ["{name}"]\n'
            f'[[check]]\nname = "imports"\ncommand = "python -c \'import requests, {module}\'"',
        )
    project.write("sandbox.toml", PARENT.format("==2.31.0"))
    project.run("lock", "sandbox.toml")
    project.write("sandbox.toml", PARENT.format(""))
    project.run(*recipes, "-o", "before")

    assert (
        "~ requests 2.31.0 -> "
        in project.run("lock", "sandbox.toml", *recipes, "--update", "requests").stdout
    )
    project.run(*recipes, "--locked", "-o", "after")
    for name in OWN:
        before, after = (Image(project.path / when / name) for when in ("before", "after"))
        old, new = (
            [c["version"] for c in i.components if c["name"] == "requests"] for i in (before, after)
        )
        assert old == ["2.31.0"] and len(new) == 1 and new != old
        known = {layer["digest"] for layer in before.layers}
        sizes = [(layer["size"], layer["digest"] in known) for layer in after.layers]
        share = sum(size for size, is_known in sizes if not is_known) / sum(
            size for size, _ in sizes
        )
        print(f"{name}: {share:.1%} of the bytes are new")
        assert 0 < share < 0.1
