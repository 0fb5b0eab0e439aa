"""Resolving `packages`, keeping pins, and fetching them again."""

import shutil

import pytest

from support.debian import recipe as debian_recipe
from support.machine import needs_root
from support.python import (
    CPYTHON,
    INTERPRETER,
    MACHINE,
    SITE,
    VERSION,
    Index,
    Wheel,
    check,
    interpreter_files,
    lock,
    python_pins,
    recipe,
    versions,
)


def test_versions_and_markers_follow_the_image(project, index):
    index.publish(
        Wheel("a", requires=[f"b; python_full_version == '{VERSION}'", "c; os_name == 'nt'"]),
        Wheel("a", "2.0", tag=f"py3-none-manylinux_2_37_{MACHINE}"),
        Wheel("a", "3.0rc1"),
        Wheel("b"),
    )
    lock(project, recipe("a"))
    assert versions(project) == {"a": "1.0", "b": "1.0"}
    assert python_pins(project)["a"]["path"] == "a/a-1.0-py3-none-any.whl"
    assert str(index.path) not in (project.path / "recipe.lock").read_text()


def test_settings_of_the_user_and_the_project_are_shut_out(project, index, tmp_path):
    other = Index(tmp_path / "other")
    other.publish(Wheel("a", "9.0"))
    index.publish(Wheel("a", "1.0"), Wheel("a", "2.0"))
    settings = f'resolution = "lowest"\nextra-index-url = ["{other.url}"]\n'
    project.write("uv.toml", settings)
    project.write("../config/uv/uv.toml", settings)
    project.env.update(UV_RESOLUTION="lowest", UV_INDEX=other.url)
    lock(project, recipe("a"))
    assert versions(project) == {"a": "2.0"}


def test_pins_move_only_when_asked_or_required(project, index):
    index.publish(Wheel("a"), Wheel("b"))
    lock(project, recipe("a", "b"))
    index.publish(
        Wheel("a", "2.0"),
        Wheel("b", "2.0"),
        Wheel("b", tag=f"{CPYTHON}-abi3-manylinux2014_{MACHINE}"),
        Wheel("c"),
        Wheel("c", "2.0", requires=["b>=2"]),
    )
    lock(project, recipe("c", "a", "b"))
    assert versions(project) == {"a": "1.0", "b": "1.0", "c": "1.0"}
    assert python_pins(project)["b"]["path"].endswith("none-any.whl")
    assert "1.0 -> 2.0" in lock(project, None, "--update", "a")
    assert versions(project) == {"a": "2.0", "b": "1.0", "c": "1.0"}
    lock(project, recipe("c>=2"))
    assert versions(project) == {"b": "2.0", "c": "2.0"}


def test_a_withdrawn_pin_is_never_replaced_unasked(project, index):
    old = index.publish(Wheel("a"), Wheel("b"))
    lock(project, recipe("a"))
    index.publish(Wheel("a", "2.0"))
    index.withdraw(old)
    assert "--update a" in lock(project, recipe("a", "b"), status=4)
    shutil.rmtree(project.cache)
    said = project.refuse(recipe("a"), 4)
    assert f"does not list {old.filename}" in said and "--update a" in said
    assert versions(project) == {"a": "1.0"}


def test_a_replaced_file_is_rejected(project, index):
    old = index.publish(Wheel("a"))
    lock(project, recipe("a"))
    lock(project, None, "--verify")
    index.withdraw(old)
    new = index.publish(Wheel("a", files={"a.py": "evil"}))
    assert f"lists sha256:{new.sha256}" in lock(project, None, "--verify", status=1)
    shutil.rmtree(project.cache)
    assert 'package "a" 1.0' in project.refuse(None, 1)


def test_one_lock_builds_from_any_mirror_or_a_vendor_folder(project, index, serve, tmp_path):
    wheel = index.publish(Wheel("a"))
    first = serve(index.path)
    project.approve("pypi", first.url)
    digest = project.build(recipe("a")).digest
    project.run("vendor", "recipe.toml", "-o", tmp_path / "vendor")
    first.requests.clear()
    other = Index(tmp_path / "other", "json")
    other.publish(wheel)
    for url in (
        serve(other.path).url,
        (tmp_path / "vendor").as_uri(),
        serve(tmp_path / "vendor").url,
    ):
        shutil.rmtree(project.cache)
        project.approve("pypi", url)
        assert project.build(None, "--locked").digest == digest
    shutil.rmtree(project.cache)
    assert project.build(None, "--locked", "--mirrors", tmp_path / "vendor").digest == digest
    assert not first.requests


def test_a_link_to_an_unapproved_server_is_not_followed(project, index, serve):
    wheel = index.publish(Wheel("a"))
    elsewhere = serve(index.path)
    page = index.path / "a" / "index.html"
    page.write_text(page.read_text().replace("../files", f"{elsewhere.url}/files"))
    project.approve("pypi", serve(index.path).url)
    project.write("requirements.txt", f"a==1.0 --hash=sha256:{wheel.sha256}")
    for text in (recipe("a"), recipe(python='lockfile = "requirements.txt"')):
        assert "is not approved" in lock(project, text, status=1)
    assert not elsewhere.requests


def test_a_page_without_hashes_still_gives_a_pinned_hash(project, index):
    index.form = "unhashed"
    wheel = index.publish(Wheel("a"))
    lock(project, recipe("a"))
    pin = python_pins(project)["a"]
    assert (pin["sha256"], pin["size"]) == (wheel.sha256, len(wheel.content))
    lock(project, None, "--verify")


def test_a_yanked_version_is_taken_only_by_name(project, index):
    yanked = Wheel("a", "2.0")
    yanked.yanked = True
    index.publish(Wheel("a"), yanked)
    lock(project, recipe("a"))
    assert versions(project) == {"a": "1.0"}
    assert "a 2.0 was yanked" in lock(project, recipe("a==2.0"))


def test_the_interpreter_may_come_from_a_base_image(project, index, registry):
    index.publish(Wheel("a", tag=f"{CPYTHON}-{CPYTHON}-manylinux_2_28_{MACHINE}"))
    project.build(recipe(python="bytecode = false").split("[python]")[0], output="base")
    project.approve("images", registry.url)
    project.run("push", "base", f"{registry.host}/python:1")
    (project.path / "recipe.lock").unlink()
    image = project.build(
        '[image]\nname = "top"\n[base]\nmirror = "images"\nimage = "python:1"\n'
        '[python]\npackages = ["a"]\n' + check("import a")
    )
    assert f"{SITE}/a.py" in image.files
    assert f"version = {VERSION}\n" in image.files["/opt/venv/pyvenv.cfg"].text


@needs_root
def test_a_distroless_base_may_keep_its_interpreter_anywhere(project, index, registry):
    home = "/root/.pyenv"
    files = {
        path if ".so" in path and "/python3" not in path else path.replace("/usr", home, 1): file
        for path, file in interpreter_files().items()
    }
    link = f'[[file]]\npath = "/usr/local/bin/python3"\nlink = "{home}/bin/{INTERPRETER.name}"\n'
    for path, file in files.items():
        project.write(f"root{path}", file.content).chmod(0o755)
    stanza = f"Package: {INTERPRETER.name}-minimal\nArchitecture: all\nVersion: {VERSION}-1\n"
    project.write("root/var/lib/dpkg/status.d/python", stanza)
    project.build(f'[image]\nname = "base"\n[[file]]\npath = "/"\nsource = "root"\n{link}')
    project.approve("images", registry.url)
    project.run("push", "out", f"{registry.host}/python:1")
    index.publish(Wheel("a"))
    image = project.build(
        '[image]\nname = "top"\n[base]\nmirror = "images"\nimage = "python:1"\n'
        '[python]\npackages = ["a"]\n'
    )
    assert any(path.startswith(f"{SITE}/__pycache__/a.") for path in image.files)
    assert f"version = {VERSION}\n" in image.files["/opt/venv/pyvenv.cfg"].text


@pytest.mark.parametrize(
    "text, words",
    [
        (recipe("nothing"), "nothing was not found"),
        (recipe("a>=2"), f"satisfy the requirements for Python {VERSION}"),
        (recipe("a=1"), 'recipe.toml:12:13: "a=1" is not a requirement'),
        (recipe("a; os == 'x'"), "is not an environment marker"),
        (recipe("a @ https://user:secret@example.com/a.whl"), "holds a password"),
        (recipe("git+https://user:secret@example.com/a"), "a path or URL cannot be"),
        (recipe("--index-url=x"), "is not a requirement"),
        (recipe("a", python='prefix = "/a b"'), '"prefix" must be'),
        (recipe("a", python='extras = ["x"]'), "selects from a pylock.toml, a uv.lock"),
        (recipe(python="# no lockfile"), 'needs "packages", "lockfile"'),
        (recipe(python='lockfile = "../mirrors.toml"'), "lies outside"),
        (recipe(python='lockfile = "recipe.toml"'), "is not a pylock.toml, a uv.lock"),
        (
            debian_recipe("libc6", apt="scripts = false", rest='[python]\npackages = ["a"]'),
            'add "python3" to the packages of [apt]',
        ),
    ],
    ids=range(13),
)
def test_what_cannot_be_locked_is_explained(project, index, text, words):
    index.publish(Wheel("a"))
    said = lock(project, text, status=3)
    assert words in said and "secret" not in said and "DEBUG" not in said
    assert not (project.path / "recipe.lock").exists()
