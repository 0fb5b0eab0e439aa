"""A lock's inputs, kept in a registry."""

import hashlib
import json
import shutil

from support.debian import Deb, recipe
from support.layouts import write_layout
from support.pinned import HELLO, UNPACK_ONLY


def test_a_lock_builds_with_only_that_registry(pinned, start_registry):
    project, registry = pinned.project, start_registry(login=True)
    place = f"docker://{registry.host}/inputs"
    registry.log_in(project)
    assert project.json("vendor", "recipe.toml", "-o", place)["added"] == 1
    shutil.rmtree(pinned.archive.path)

    pinned.empty_cache()
    pinned.builds("--mirrors", place, "--fetch-log", "log")
    (request,) = map(json.loads, (project.path / "log").read_text().splitlines())
    assert request["mirror"] == f"{registry.host}/inputs" and request["status"] == 200

    pinned.empty_cache()
    project.mirrors_file.write_text(f'vendor = ["{place}"]\n')
    pinned.builds()
    assert f"vendor repository {place}" in project.run("mirrors").stdout


def test_files_are_stored_once_and_each_lock_has_a_tag_that_holds_its_own(pinned, registry):
    project, place = pinned.project, f"docker://{registry.host}/inputs"
    pinned.archive.publish(HELLO, Deb("more"), essential=False)
    project.write("more.toml", recipe("hello", "more", apt=UNPACK_ONLY))
    project.run("vendor", "recipe.toml", "-o", place)
    answer = project.json("vendor", "recipe.toml", "more.toml", "-o", place)
    assert (answer["files"], answer["added"]) == (2, 1)
    for name in ("recipe.lock", "more.lock"):
        tag = "lock-" + hashlib.sha256((project.path / name).read_bytes()).hexdigest()
        held = {layer["digest"][7:] for layer in registry.manifest("inputs", tag)["layers"]}
        assert held == {pin["sha256"] for pin in project.lock(name)["package"]}


def test_a_base_image_is_kept_too(project, registry, tmp_path):
    write_layout(tmp_path / "images/base", [{"/a": "a"}])
    project.approve("images", (tmp_path / "images").as_uri())
    first = project.build('[image]\nname = "app"\n[base]\nmirror = "images"\nimage = "base:1"\n')
    place = f"docker://{registry.host}/inputs"
    project.run("vendor", "recipe.toml", "-o", place)
    assert project.build(None, "--mirrors", place, "--cache", "empty").digest == first.digest


def test_what_it_lacks_or_has_wrong_comes_from_the_mirror_or_not_at_all(pinned, registry):
    project, place = pinned.project, f"docker://{registry.host}/inputs"
    assert "no vendor repository holds" in pinned.fails(4, "--mirrors", place)
    project.run("vendor", "recipe.toml", "-o", place)
    blob = registry.blob_path(project.lock()["package"][0]["sha256"])
    blob.write_bytes(blob.read_bytes()[:-1] + b"?")

    pinned.empty_cache()
    assert "expected sha256:" in pinned.fails(1, "--mirrors", place)
    project.mirrors_file.write_text(f'vendor = ["{place}"]\n' + project.mirrors_file.read_text())
    assert "warning: " in pinned.builds().result.stderr


def test_it_is_a_whole_repository(pinned):
    words = ["vendor", "recipe.toml", "-o", "docker://r.example.com/inputs:1"]
    assert "leave out the tag" in pinned.project.run(*words, status=2).stderr
