"""The mirrors file, `mirrors` and `mirrors add`."""

import os
import stat
import tomllib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.machine import needs_root

URL = "https://mirror.example.com/a"
TABLE = f'[mirror.a]\nurls = ["{URL}"]\n'


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("[mirror.a]\n", "urls"),
        ("[mirror.a]\nurls = []\n", "has no URL"),
        ('[mirror.a]\nurls = ["ftp://mirror.example.com"]\n', "not an https:, http: or file: URL"),
        ('[mirror.a]\nurls = ["mirror.example.com/a"]\n', "begin a URL with https://"),
        ('[mirror.a]\nurls = ["https://me:hush@mirror.example.com"]\n', "not hold credentials"),
        ('[mirror.a]\nurls = ["https://mirror.example.com/?hush"]\n', "may not have a query"),
        (TABLE + 'host = ["b"]\n', '"hosts"'),
        (TABLE + 'hosts = ["*"]\n', "mirrors.toml:3:1"),
        (TABLE + 'hosts = ["file:///etc"]\n', "expected HOST"),
        (TABLE + 'token_env = "hush-hush"\n', "name of an environment variable"),
        (TABLE + 'token_env = "A"\npassword_env = "B"\n', "not both"),
        (TABLE + 'username = "me"\n', "go together"),
        (TABLE + 'client_key = "k"\n', "needs client_cert"),
        (TABLE + 'replaces = ["debian"]\n', "REGISTRY[/PATH]"),
        (TABLE + "retries = 21\n", "at most 20"),
        (TABLE + "timeout = 5\n", "mirrors.toml:3:1"),
    ],
)
def test_a_mistake_is_named_with_its_place(project, text, words):
    project.mirrors_file.write_text(text)
    said = project.run("mirrors", status=3).stderr
    assert words in said
    assert "mirrors.toml:" in said
    assert "hush" not in said


def test_paths_start_from_the_file_and_shared_keys_can_be_overridden(project):
    project.mirrors_file.write_text(
        'proxy = "http://me:hush@proxy.example.com"\nvendor = ["./kept"]\n'
        f'{TABLE}keyring = "a.asc"\nhosts = ["b.example.com:8443", "*.example.com"]\n'
        '[mirror.b]\nurls = ["./b c"]\nproxy = ""\n'
    )
    folder, shown = project.mirrors_file.parent, project.json("mirrors")
    a, b = shown["mirrors"]
    assert shown["vendor"] == [(folder / "kept").as_uri()]
    assert (a["keyring"], a["proxy"]) == (f"{folder}/a.asc", "http://proxy.example.com")
    assert a["hosts"] == ["https://b.example.com:8443/", "https://*.example.com/"]
    assert (b["urls"], b.get("proxy")) == ([(folder / "b c").as_uri()], None)


def test_the_flag_outranks_the_variable_and_that_the_users_file(project):
    own = Path(project.env["XDG_CONFIG_HOME"]) / "imgbuild/mirrors.toml"
    project.write(own, TABLE)
    project.write("mirrors.toml", "this is never read unasked")
    project.write("flag.toml", TABLE)
    assert project.json("mirrors", "--mirrors", "flag.toml")["file"] == "flag.toml"
    assert project.json("mirrors")["file"] == str(project.mirrors_file)
    assert f"a (from {own})" in project.run("mirrors", env={"IMGBUILD_MIRRORS": ""}).stdout


def test_the_line_in_the_error_approves_the_mirror(pinned):
    project = pinned.project
    project.mirrors_file.write_text("# Reviewed.")
    assert "imgbuild mirrors add debian" in pinned.fails(3)
    keyring = pinned.archive.signer.keyring
    project.run("mirrors", "add", "debian", "../archive", "--keyring", keyring, "--host", "a.test")
    assert project.mirrors_file.read_text() == (
        f'# Reviewed.\n\n[mirror.debian]\nurls = ["{pinned.archive.url}"]\n'
        f'hosts = ["a.test"]\nkeyring = "{keyring}"\n'
    )
    pinned.builds()


def test_the_first_addition_starts_the_users_file_and_says_what_that_means(project):
    del project.env["IMGBUILD_MIRRORS"]
    assert "nothing is adopted" in project.run("mirrors", "add", "a", URL).stderr
    project.run("mirrors", "add", "a", URL)
    assert (Path(project.env["XDG_CONFIG_HOME"]) / "imgbuild/mirrors.toml").read_text() == TABLE


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["a", URL + "b"], "already"),
        (["b]", URL], "a mirror's name"),
        (["b", "https://me:hush@mirror.example.com"], "credentials"),
        (["b", URL, "--keyring", "absent"], "absent is not a file"),
        (["b", URL, "--host", "a b"], "not a URL"),
    ],
)
def test_a_bad_addition_changes_nothing(project, words, said):
    project.mirrors_file.write_text(TABLE)
    assert said in project.run("mirrors", "add", *words, status=3).stderr
    assert project.mirrors_file.read_text() == TABLE


@needs_root
def test_a_device_is_not_replaced_by_a_mirrors_file(project):
    null = project.path / "null"
    os.mknod(null, stat.S_IFCHR | 0o666, os.makedev(1, 3))
    refused = project.run("mirrors", "add", "b", URL, "--mirrors", null, status=3)
    assert "not a regular file" in refused.stderr
    assert null.is_char_device()


def test_additions_at_once_all_arrive(project):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda name: project.run("mirrors", "add", name, URL), "abcdefgh"))
    assert sorted(tomllib.loads(project.mirrors_file.read_text())["mirror"]) == list("abcdefgh")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f'urls = ["{URL}"]', f'hosts = ["b.test"]\nurls = ["{URL}"]'),
        (f'urls = ["{URL}"]\nhosts = [] # é', f'urls = ["{URL}"]\nhosts = ["b.test"] # é'),
        (
            f"urls = ['{URL}']\nhosts = [\n  'a.test', # ours\n]",
            f"urls = ['{URL}']\nhosts = [\n  'a.test', \"b.test\", # ours\n]",
        ),
        (f'urls = ["{URL}"]\nhosts = ["b.test"]',) * 2,
    ],
)
def test_an_update_adds_what_is_missing_and_keeps_the_rest(project, before, after):
    project.mirrors_file.write_text(f"[mirror.a]\n{before}\n")
    project.run("mirrors", "add", "a", "--update", "--host", "b.test")
    assert project.mirrors_file.read_text() == f"[mirror.a]\n{after}\n"


def test_replaces_takes_urls_and_registries(project):
    project.run("mirrors", "add", "a", URL, "--replaces", "https://index.example.com/simple")
    project.run("mirrors", "add", "a", "--update", "--replaces", "index.docker.io/team/")
    (shown,) = project.json("mirrors")["mirrors"]
    assert shown["replaces"] == ["https://index.example.com/simple", "docker.io/team"]
    twice = project.run("mirrors", "add", "b", URL, "--replaces", "docker.io/team", status=3)
    assert '"a" and "b" both replace docker.io/team' in twice.stderr


def test_adopt_writes_the_machines_index_with_the_host_of_its_links(project, serve):
    project.write("index/simple/pip/index.html", '<a href="https://files.test/p.whl#sha256=0">')
    index = serve(project.path / "index")
    project.write("bin/python3", f"#!/bin/sh\necho index_url={index.url}/simple\n").chmod(0o755)
    project.mirrors_file.unlink()
    project.run("mirrors", "adopt", env={"PATH": str(project.path / "bin")})
    pypi = tomllib.loads(project.mirrors_file.read_text())["mirror"]["pypi"]
    assert (pypi["urls"], pypi["hosts"]) == ([f"{index.url}/simple"], ["https://files.test"])
