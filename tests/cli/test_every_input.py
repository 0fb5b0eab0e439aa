"""What holds for every kind of input alike: one log, one policy, one vendor folder."""

import json
import shutil
from collections import Counter

import pytest

from support import npm, python
from support.faults import answer, redirect
from support.forge import ForgeHandler, Repository
from support.machine import tool, without_network

KINDS = {"base", "deb", "pypi", "npm", "download", "git"}
REST = """
[base]
mirror = "images"
image = "base:latest"
[npm]
packages = ["left"]
[[download]]
mirror = "tools"
path = "tool"
to = "/opt/tool"
[[git]]
mirror = "forge"
repository = "harness.git"
ref = "main"
to = "/opt/harness"
"""


@pytest.fixture
def servers(project, archive, registry, serve, tmp_path):
    """By the mirror's name. `project` has a recipe that needs them all, and no lock yet."""
    tool("uv"), tool("npm")
    project.build('[image]\nname = "base"\n[[file]]\npath = "/base"\ntext = "base"\n')
    project.run("push", "out", f"{registry.host}/base:latest", "--plain-http")
    project.approve("images", registry.url)

    archive.publish(*python.python_debs(), essential=False)
    python.Index(tmp_path / "pypi").publish(python.Wheel("right"))
    Repository(tmp_path / "forge/harness.git").commit({"README": "harness"})
    project.write(tmp_path / "tools/tool", "tool")
    servers = {name: serve(tmp_path / name) for name in ("pypi", "npm", "tools")}
    servers.update(debian=serve(archive.path), forge=serve(tmp_path / "forge", ForgeHandler))
    npm.Registry(servers["npm"]).publish(npm.Package("left"))
    for name, server in servers.items():
        project.approve(name, server.url, keyring=archive.signer.keyring, retries=0)

    project.write("recipe.toml", python.recipe("right", python="bytecode = false", rest=REST))
    (project.path / "recipe.lock").unlink()
    return servers


def test_one_vendor_folder_serves_them_all(project, servers, serve):
    digest = project.build(None, "--fetch-log", "log").digest
    assert {pin["ecosystem"] for pin in project.lock()["package"]} == KINDS
    log = [json.loads(line) for line in (project.path / "log").read_text().splitlines()]
    assert {line["mirror"] for line in log} == {*servers, "images"}
    logged = Counter(line["mirror"] for line in log if line["method"] != "HEAD")
    for name, server in servers.items():
        assert len(server.requests) == logged[name], name

    shutil.rmtree(project.cache)
    project.run("vendor", "recipe.toml", "-o", "vendor")
    folder = project.path / "vendor"
    for url in folder.as_uri(), serve(folder).url:
        for name in list(project.mirrors):
            project.approve(name, url)
        shutil.rmtree(project.cache)
        assert project.build(None, "--locked").digest == digest

    shutil.rmtree(project.cache)
    project.program = without_network(*project.program)
    assert project.build(None, "--locked", "--mirrors", "vendor").digest == digest


@pytest.mark.parametrize("name", ["pypi", "npm", "tools", "forge"])
def test_none_is_led_elsewhere_or_misled_by_a_fault(project, servers, serve, tmp_path, name):
    unapproved = serve(tmp_path / name)
    for fault, status, words in [
        (redirect(unapproved.url), 1, "is not approved"),
        (answer(500), 4, "500"),
    ]:
        servers[name].intercept = fault
        said = project.run("lock", "recipe.toml", status=status).stderr
        assert f'mirror "{name}"' in said
        assert words in said
    assert unapproved.requests == []


@pytest.mark.parametrize("name", ["pypi", "npm"])
def test_a_resolver_falls_back_and_is_logged_in(project, servers, serve, tmp_path, name):
    broken, sound = serve(tmp_path / name), servers[name]
    broken.intercept, usual = answer(503), sound.intercept or (lambda _: False)
    sound.intercept = lambda handler: (
        usual if handler.headers["Authorization"] == "Bearer hush" else answer(401)
    )(handler)
    project.approve(name, broken.url, sound.url, token_env="TOKEN")
    project.run("lock", "recipe.toml", env={"TOKEN": "hush"})
    assert broken.requests
    assert {"left", "right"} <= project.pins().keys()
