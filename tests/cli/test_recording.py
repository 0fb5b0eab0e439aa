"""Steps with a network: recorded when locking, and replayed when building."""

import hashlib
import json

import pytest

from support.debian import recipe
from support.machine import needs_root
from support.recording import build_afresh, build_from_vendor, clients, recorded_pins, run

pytestmark = needs_root

SITE = "http://files.example.com"
LARGE = bytes(range(256)) * 400  # too large to be kept beside the lock


@pytest.fixture
def site(project, archive, serve, tmp_path):
    """A server for the folder `site.path`, which answers for files.example.com."""
    path = tmp_path / "site"
    path.mkdir()
    (path / "tool.bin").write_bytes(LARGE)
    (path / "other.bin").write_bytes(LARGE[::-1])
    server = serve(path)
    server.path = path
    project.approve("files", server.url, replaces=[SITE, SITE.replace("http:", "https:")])
    return server


def fetching(*names):
    return recipe(rest="".join(run(name, f"wget -q {SITE}/{name}") for name in names))


def test_a_download_is_pinned_and_replayed(project, site):
    image = project.build(fetching("tool.bin"))
    pin = recorded_pins(project)["tool.bin"]
    assert (pin["url"], pin["sha256"]) == (f"{SITE}/tool.bin", hashlib.sha256(LARGE).hexdigest())
    assert image.files["/tool.bin"].content == LARGE
    assert site.requests == ["/tool.bin"]
    assert build_afresh(project).digest == image.digest
    assert build_from_vendor(project).digest == image.digest
    assert site.requests == ["/tool.bin"] * 2


def test_curl_into_sh_over_https_needs_no_ca_bundle(project, archive, site):
    archive.publish(clients())
    secure = SITE.replace("http:", "https:")
    (site.path / "install.sh").write_text(f"curl -fsS -o /opt-tool {secure}/tool.bin\n")
    image = project.build(recipe("clients", rest=run("get", f"curl -fsS {secure}/install.sh | sh")))
    assert image.files["/opt-tool"].content == LARGE
    plain = project.build_named(project.write("plain.toml", recipe("clients")), output="plain")
    assert set(image.files) - set(plain.files) == {"/opt-tool"}

    (site.path / "install.sh").write_text("echo a newer installer")
    assert [build_afresh(project).digest for _ in range(2)] == [image.digest] * 2
    assert build_from_vendor(project).digest == image.digest


def test_an_unapproved_server_is_refused_and_sees_nothing(project, site, serve):
    stranger = serve(site.path)
    said = project.refuse(recipe(rest=run("get", f"wget {stranger.url}/tool.bin")), 6)
    assert "a step reaches only HTTP and HTTPS" in said
    assert stranger.requests == []
    assert not (project.path / "recipe.lock").exists()


def test_a_refusal_fails_the_lock_even_if_the_step_goes_on(project, site):
    command = "wget http://other.example.com/tool.bin || true"
    said = project.refuse(recipe(rest=run("get", command)), 1, "--fetch-log", "log")
    assert 'recipe.toml:9: [[run]] "get": http://other.example.com/tool.bin is not approved' in said
    last = json.loads((project.path / "log").read_text().splitlines()[-1])
    assert (last["url"], last["outcome"]) == ("http://other.example.com/tool.bin", "refused")
    assert site.requests == []
