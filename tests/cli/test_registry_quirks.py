"""Registries that bend the protocol, Docker Hub's names, and podman's logins."""

import json
import os
import threading

import pytest

from support.admission import Channel
from support.gate import EVALUATION, FAILING, TWO_PLATFORMS, files_recipe
from support.quirky_registry import digest_of, error
from support.registry import BASIC, PASSWORD, USER, write_docker_config

KIB = 1024
LARGE = '[[file]]\npath = "/data"\nsource = "data"'


def log_in(project, registry):
    write_docker_config(project, {"auths": {registry.host: {"auth": BASIC}}})


def push(project, registry, *flags, **options):
    return project.run("push", "out", f"{registry.host}/app", *flags, **options)


def token_scopes(registry):
    asked = [line for line in registry.requests if line.startswith("GET /token")]
    return ["push" if "push" in line else "pull" for line in asked]


@pytest.fixture
def hub(project, start_quirky):
    hub = start_quirky(tokens="plain")
    hub.stand_in(project, "registry-1.docker.io", "index.docker.io", "auth.docker.io")
    hub.realm = "https://auth.docker.io/token"
    project.build(files_recipe())
    return hub


HUB_KEY = "https://index.docker.io/v1/"
HUB_LOGINS = {
    "docker": {"auths": {HUB_KEY: {"auth": BASIC}}},
    "docker, with web tokens": {
        "auths": {f"{HUB_KEY}access-token": {"auth": "eDp5"}, HUB_KEY: {"auth": BASIC}}
    },
    "podman": {"auths": {"docker.io": {"auth": BASIC}}},
    "podman, by namespace": {
        "auths": {HUB_KEY: {"auth": "eDp5"}, "docker.io/library": {"auth": BASIC}}
    },
    "docker's helper": {"credsStore": "docker"},
    "podman's helper": {"credHelpers": {"docker.io": "podman"}},
}


@pytest.mark.parametrize("login", HUB_LOGINS)
def test_docker_hub_has_its_own_host_namespace_and_key(project, hub, login):
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    for name, key in [("docker", HUB_KEY), ("podman", "docker.io")]:
        script = f"""#!/bin/sh
            [ "$(cat)" = {key} ] && echo '{answer}' || {{ echo credentials not found; exit 1; }}"""
        project.write(f"bin/docker-credential-{name}", script).chmod(0o755)
    project.env["PATH"] = f"{project.path}/bin:{project.env['PATH']}"
    write_docker_config(project, HUB_LOGINS[login])
    assert project.json("push", "out", "docker.io/app:1")["repository"] == "docker.io/library/app"
    assert ("library/app", "1") in hub.tags
    assert hub.tunnels == {"registry-1.docker.io:443", "auth.docker.io:443"}


def test_docker_hubs_login_goes_to_no_other_host(project, hub):
    hub.stand_in(project, "docker.io.example.com", "auth.docker.io")
    write_docker_config(project, HUB_LOGINS["docker"])
    assert "log in first" in project.run("push", "out", "docker.io.example.com/a", status=4).stderr


@pytest.mark.parametrize("variable", ["XDG_CONFIG_HOME", "HOME"])
def test_podmans_lasting_login_is_found(project, start_quirky, variable):
    registry = start_quirky(tokens="plain")
    project.build(files_recipe())
    project.env |= {"XDG_CONFIG_HOME": "", "HOME": str(project.path / "empty")}
    assert "log in first" in push(project, registry, status=4).stderr
    project.env[variable] = str(project.path / "home")
    folder = "home/.config" if variable == "HOME" else "home"
    login = {"auths": {registry.host: {"auth": BASIC}}}
    project.write(f"{folder}/containers/auth.json", json.dumps(login))
    push(project, registry)


QUIRKS = [
    *({"referrers": kind} for kind in ("api", "quay", "header only", "empty list", "empty body")),
    *({"referrers": status} for status in (400, 404, 405, 406)),
    *({"tokens": kind} for kind in ("new repository hidden", "challenge names pull", "403")),
]


@pytest.mark.parametrize("quirk", QUIRKS, ids=lambda quirk: str(*quirk.values()))
def test_the_whole_life_of_an_image(project, start_quirky, quirk):
    registry = start_quirky(**quirk)
    log_in(project, registry)
    channel = Channel(project, registry)
    digest = channel.promote("a")
    channel.gate.accepts(channel.name)
    copy = f"{registry.host}/copy:1"
    assert project.run("push", channel.name, copy).stderr.count("warning") == 0
    channel.gate.accepts(copy)
    channel.gate.evaluate(image=copy, report=FAILING)
    assert "bench@2.0 failed" in channel.gate.rejects(copy)
    channel.deprecate(digest)
    history = json.loads(channel.release("history", channel.name, "--json").stdout)
    assert [record["action"] for record in history["records"]] == ["deprecate", "promote"]
    uses_tags = any(".record-" in tag for _, tag in registry.tags)
    assert uses_tags == (registry.referrers not in ("api", "quay"))


def is_evidence(request):
    return request.command == "PUT" and EVALUATION.encode() in request.body


@pytest.mark.parametrize("referrers", ["api", 404])
def test_a_push_fails_if_its_evidence_cannot_be_read_back(gate, start_quirky, referrers):
    registry = start_quirky(referrers=referrers)
    gate.build()
    gate.evaluate()
    registry.intercept = lambda request: (
        is_evidence(request) and request.answer(201, headers={"OCI-Subject": "taken"})
    )
    assert "but does not list it" in push(gate.project, registry, status=4).stderr
    assert ("app", "latest") not in registry.tags


def test_a_manifest_that_the_registry_rewrites_fails_the_push(project, start_quirky):
    registry = start_quirky()
    project.build(files_recipe())
    registry.intercept = lambda request: (
        request.route.endswith("/manifests/latest")
        and request.answer(201, headers={"Docker-Content-Digest": digest_of(b"converted")})
    )
    assert "changed the manifest" in push(project, registry, status=1).stderr


UNUSABLE_LISTS = {
    "referrers denied": ("/referrers/", error(403, "denied"), 4),
    "referrers not JSON": ("/referrers/", (200, b"<html>Sign in</html>"), 3),
    "referrers without a list": ("/referrers/", (200, {"schemaVersion": 2}), 3),
    "referrers in part": ("/referrers/", (206, {"manifests": []}), 4),
    "tags denied": ("/tags/", error(403, "denied"), 4),
    "tags without a list": ("/tags/", (200, {"name": "app"}), 3),
    "tags that are not text": ("/tags/", (200, {"tags": [{"name": "a"}]}), 3),
}


def test_a_list_that_cannot_be_used_gives_no_verdict(gate, start_quirky):
    registry = start_quirky()
    gate.build()
    gate.evaluate()
    push(gate.project, registry)
    verify = ["verify", f"{registry.host}/app", "--policy", "policy.toml"]
    for part, answer, status in UNUSABLE_LISTS.values():
        registry.intercept = lambda r, p=part, a=answer: p in r.route and r.answer(*a)
        assert "accepted" not in gate.project.run(*verify, status=status).stdout
    registry.intercept = lambda request: "/tags/" in request.route and request.answer(404)
    assert "does not list its tags" in gate.project.run(*verify).stderr


def test_with_the_referrers_api_tags_need_not_be_listed(gate, start_quirky):
    registry = start_quirky(referrers="api")
    registry.intercept = lambda request: "/tags/" in request.route and request.answer(403)
    gate.build()
    gate.evaluate()
    push(gate.project, registry)
    gate.accepts(f"{registry.host}/app")


def test_only_commands_that_write_ask_to_push(project, start_quirky):
    registry = start_quirky(tokens="plain")
    log_in(project, registry)
    channel = Channel(project, registry)
    channel.promote("a")
    assert token_scopes(registry) == ["push"]
    dry_run = ["promote", "out", "--to", channel.name, "--key", "release.key", "--dry-run"]
    for action, scopes in [
        (lambda: channel.gate.accepts(channel.name), ["pull"]),
        (lambda: channel.release(*dry_run), ["pull"]),
        (lambda: channel.gate.evaluate(image=channel.name), ["pull", "push"]),
        (lambda: project.run("push", channel.name, f"{registry.host}/copy"), ["pull", "push"]),
    ]:
        registry.count(action)
        assert token_scopes(registry) == scopes


def test_threads_that_are_refused_together_go_on_with_the_same_token(project, start_quirky):
    """Their rights have run out, and the token that renews them has the same text."""
    registry = start_quirky(tokens="plain", constant_token=True)
    log_in(project, registry)
    project.build(files_recipe())
    meeting, arrivals = threading.Barrier(3), []

    def refuse_three_at_once(request):
        with registry.mutex:
            is_early = request.command == "POST" and len(arrivals) < meeting.parties
            if is_early:
                arrivals.append(request.path)
        if not is_early:
            return False
        meeting.wait(60)
        challenge = f'Bearer realm="{registry.realm}",scope="repository:app:pull,push"'
        return request.answer(401, headers={"WWW-Authenticate": challenge})

    registry.intercept = refuse_three_at_once
    push(project, registry)
    assert len(arrivals) == meeting.parties and ("app", "latest") in registry.tags


def test_an_immutable_tag_takes_its_own_digest_and_no_other(project, start_quirky):
    registry = start_quirky(immutable="latest")
    image = project.build(files_recipe())
    for _ in range(2):
        push(project, registry)
    (project.path / "recipe.lock").unlink()
    project.build(files_recipe("other"))
    said = push(project, registry, status=4).stderr
    assert f"the tag names {image.digest}, and may be immutable" in said


def test_evidence_can_be_added_where_every_tag_is_immutable(gate, start_quirky):
    registry = start_quirky(immutable=".*")
    gate.build()
    gate.evaluate()
    for _ in range(2):
        assert "warning" not in push(gate.project, registry).stderr
    said = gate.evaluate(image=f"{registry.host}/app", report=FAILING).stderr
    assert "cosign and oras will miss the new attestations" in said
    assert "bench@2.0 failed" in gate.rejects(f"{registry.host}/app")


def test_a_second_channel_starts_beside_an_immutable_root(project, start_quirky):
    channel = Channel(project, start_quirky(immutable=r"imgbuild\.channels"))
    channel.promote("a")
    channel.promote("a", to=f"{channel.repository}:testing")


@pytest.fixture
def layer(project):
    """Of 1.2 MB, in out/."""
    project.write("data", os.urandom(1_200_000))
    image = project.build(files_recipe(rest=LARGE))
    return image.blob(image.layers[-1]).read_bytes()


def hang_up(request):
    request.close_connection = True
    return True


@pytest.mark.parametrize("give_up", [hang_up, lambda r: r.answer(504)], ids=["hang up", "504"])
def test_a_blob_that_arrived_unanswered_is_not_sent_again(project, start_quirky, layer, give_up):
    registry, sent = start_quirky(), []

    def commit_and_give_up(request):
        if request.body != layer:
            return False
        sent.append(request.decide())
        return give_up(request)

    registry.intercept = commit_and_give_up
    push(project, registry)
    assert sent == [(201,)]


def chunks_taken(registry):
    sizes = []

    def note(request):
        if request.command == "PATCH" and len(request.body) <= registry.body_limit:
            sizes.append(len(request.body))

    registry.intercept = note
    return sizes


@pytest.mark.parametrize(("smallest", "chunk"), [(None, 256 * KIB), (290_000, 290_000)])
def test_a_limit_on_bodies_is_met_with_chunks(project, start_quirky, layer, smallest, chunk):
    registry = start_quirky(body_limit=300_000, smallest_chunk=smallest)
    sizes = chunks_taken(registry)
    push(project, registry)
    assert registry.blobs["app", digest_of(layer)] == layer
    assert sizes == [chunk] * (len(layer) // chunk) + [len(layer) % chunk]


def test_a_proxy_that_cuts_large_bodies_off_is_met_with_chunks(project, start_quirky, layer):
    registry = start_quirky()
    registry.intercept = lambda request: len(request.body) > 1024 * KIB and hang_up(request)
    push(project, registry)
    assert registry.blobs["app", digest_of(layer)] == layer


def test_a_limit_that_no_chunk_meets_is_explained(project, start_quirky, layer):
    said = push(project, start_quirky(body_limit=50 * KIB), status=4).stderr
    assert "answered 413" in said and "raise the limit" in said


@pytest.mark.parametrize("recipe", [None, TWO_PLATFORMS], ids=["manifest", "index"])
def test_an_image_under_the_index_tag_is_passed_over_and_mended(gate, start_quirky, recipe):
    registry = start_quirky()
    name, trust = f"{registry.host}/app", ["--key", "build.pub"]
    digest = gate.build(recipe).digest
    push(gate.project, registry)
    index_tag = registry.index_tag("app", digest)
    index = registry.manifest(*index_tag)
    registry.tags = {("app", "latest"): digest, index_tag: digest}  # as `cosign copy` leaves it
    result = gate.project.run("verify", name, *trust, status=1)
    assert result.stderr.count("`imgbuild push` mends that") == 1
    assert "no provenance is attached" in result.stdout
    push(gate.project, registry)
    assert registry.manifest(*index_tag) == index
    assert "warning" not in gate.project.run("verify", name, *trust).stderr


def test_a_listed_manifest_with_no_such_subject_is_not_copied(project, start_quirky):
    registry = start_quirky()
    image = project.build(files_recipe())
    push(project, registry)
    index_tag = registry.index_tag("app", image.digest)
    index = registry.manifest(*index_tag)
    stray = json.dumps({**image.manifest, "annotations": {"by": "them"}}).encode()
    entry = {**image.root, "digest": registry.put("app", None, stray), "size": len(stray)}
    registry.put(*index_tag, {**index, "manifests": [*index["manifests"], entry]})
    assert "not its subject" in project.run("pull", f"{registry.host}/app", "-o", "pulled").stderr
    assert project.json("inspect", "pulled")["digest"] == image.digest


def test_an_ordinary_release_suits_kyverno(project, start_quirky):
    """It refuses an image with over 50 referrers, and reads only typed bundles of up to 10 MB."""
    registry = start_quirky()
    channel = Channel(project, registry)
    digest = channel.promote("a")
    channel.release("promote", "out", "--to", f"{channel.repository}:next", "--key", "release.key")
    listed = registry.manifest(*registry.index_tag("team/app", digest))["manifests"]
    assert len(listed) == 7  # the figures in docs/reference/registries.md
    for entry in listed:
        (layer,) = registry.manifest("team/app", entry["digest"])["layers"]
        assert entry["artifactType"].startswith("application/vnd.dev.sigstore.bundle")
        assert layer["mediaType"] == entry["artifactType"]
