"""Vendor folders, and locks that outlive what their mirror holds."""

import hashlib
import shutil

import pytest

from support.debian import Deb, recipe
from support.machine import tool, without_network
from support.pinned import HELLO, UNPACK_ONLY

HELLO_FILE = f"by-hash/sha256/{hashlib.sha256(HELLO.content).hexdigest()}"


@pytest.fixture
def folder(pinned):
    pinned.project.run("vendor", "recipe.toml", "-o", "vendor")
    pinned.empty_cache()
    return pinned.project.path / "vendor"


def test_a_build_needs_only_the_folder(pinned, folder):
    tool("ip")
    shutil.rmtree(pinned.archive.path)
    pinned.project.program = without_network(*pinned.project.program)
    pinned.builds("--mirrors", "vendor")


@pytest.mark.parametrize("over_http", [False, True])
def test_it_serves_as_any_mirror(pinned, folder, serve, over_http):
    pinned.use(serve(folder).url if over_http else folder.as_uri())
    pinned.builds()


def test_a_shared_one_is_asked_before_the_mirror(pinned, folder, serve):
    mirror, kept = serve(pinned.archive.path), serve(folder)
    pinned.use(mirror.url, token_env="UNSET_AND_NOT_NEEDED")
    file = pinned.project.mirrors_file
    file.write_text(f'vendor = ["{kept.url}"]\n{file.read_text()}')
    pinned.builds()
    assert (kept.requests, mirror.requests) == ([f"/{HELLO_FILE}"], [])


def test_many_locks_share_it(pinned, folder):
    project = pinned.project
    pinned.archive.publish(HELLO, Deb("more", files={"/more": "more"}), essential=False)
    project.write("both.toml", recipe("hello", "more", apt=UNPACK_ONLY))
    project.write("more.toml", recipe("more", apt=UNPACK_ONLY))
    done = project.json("vendor", "both.toml", "more.toml", "-o", "vendor")
    assert (done["files"], done["added"]) == (2, 1)
    assert len([path for path in folder.rglob("*") if path.is_file()]) == 2
    pinned.empty_cache()
    pinned.builds("--mirrors", "vendor")
    project.run("both.toml", "--locked", "--mirrors", "vendor")


def test_damage_is_refused_and_mended_by_vendoring_again(pinned, folder):
    (folder / HELLO_FILE).write_bytes(HELLO.content[:-1] + b"?")
    assert 'package "hello"' in pinned.fails(1, "--mirrors", "vendor")
    assert pinned.project.json("vendor", "recipe.toml", "-o", "vendor")["added"] == 1
    assert (folder / HELLO_FILE).read_bytes() == HELLO.content
    assert (folder / HELLO_FILE).stat().st_nlink == 1


def test_a_file_that_it_lacks_is_named(pinned, folder):
    (folder / HELLO_FILE).unlink()
    assert 'package "hello"' in pinned.fails(4, "--mirrors", "vendor")


def test_it_cannot_answer_a_new_request(pinned, folder):
    said = pinned.project.refuse(recipe("more", apt=UNPACK_ONLY), 3, "--mirrors", "vendor")
    assert "vendor is a vendor folder" in said


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["vendor", "recipe.toml"], 2, "-o DIR"),
        (["vendor", "recipe.toml", "-o", "out"], 5, "is an output folder"),
        (["recipe.toml", "--mirrors", "out"], 3, "did not write it"),
    ],
)
def test_the_wrong_folder_is_refused(pinned, words, status, said):
    assert said in pinned.project.run(*words, status=status).stderr


@pytest.mark.parametrize(("version", "status"), [("1.0", 1), ("2.0", 4)], ids=["rebuilt", "newer"])
def test_a_replaced_package_is_never_taken(pinned, folder, version, status):
    lock = (pinned.project.path / "recipe.lock").read_text()
    pinned.builds()
    (pinned.archive.path / HELLO.path).unlink()
    pinned.archive.publish(Deb("hello", version, files={"/hello": "other"}), essential=False)
    assert pinned.project.build().digest == pinned.digest

    pinned.empty_cache()
    said = pinned.project.refuse(None, status)
    assert 'package "hello" 1.0' in said
    assert "vendor folder" in said
    pinned.use(pinned.archive.url, folder.as_uri())
    assert pinned.project.build().digest == pinned.digest
    assert (pinned.project.path / "recipe.lock").read_text() == lock
