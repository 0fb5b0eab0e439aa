"""push and pull against a real registry, with a front for what that one lacks."""

import hashlib
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.image import Image
from support.machine import sh, tool
from support.registry import BASIC, DOCKER_MANIFEST, PASSWORD, USER, write_docker_config
from support.registry_front import REFRESH_TOKEN

RECIPE = """
    [image]
    name = "app"
    version = "1.0"
    compression = "gzip"
    {platforms}
    [[file]]
    path = "/data"
    source = "data"
"""
TWO_PLATFORMS = 'platforms = ["linux/amd64", "linux/arm64"]'


def build(project, platforms="", output="out"):
    project.write("data", os.urandom(300_000))
    return project.build(RECIPE.format(platforms=platforms), output=output)


@pytest.fixture
def image(project):
    return build(project)


def contents(layout):
    """Every blob of a layout, and every entry of its index."""
    entries = json.loads((layout / "index.json").read_text())["manifests"]
    blobs = {path.name for path in (layout / "blobs" / "sha256").iterdir()}
    return blobs, {entry["digest"] for entry in entries}


def pull(project, reference, *flags, **options):
    """Pulls through an empty cache, so that every byte comes from the registry."""
    cache = project.path / f"cache-{os.urandom(4).hex()}"
    return project.run("pull", reference, "-o", "pulled", "--cache", cache, *flags, **options)


def assert_pulls_whole(project, reference, image):
    pull(project, reference)
    for name in ("image", "evidence"):
        assert contents(project.path / "pulled" / name) == contents(image.path / name)


def install_helper(project, name, script):
    project.write(f"bin/docker-credential-{name}", f"#!/bin/sh\n{script}\n").chmod(0o755)
    project.env["PATH"] = f"{project.path}/bin:{project.env['PATH']}"


def is_upload(request):
    return request.command == "PUT" and "/blobs/uploads/" in request.path


@pytest.mark.parametrize("platforms", ["", TWO_PLATFORMS], ids=["manifest", "index"])
def test_an_image_and_its_evidence_survive_the_round_trip(project, registry, platforms):
    image = build(project, platforms)
    result = project.run("push", "out", f"{registry.host}/team/app")
    assert result.stdout == f"{registry.host}/team/app@{image.digest}\n"
    assert registry.digest("team/app", "1.0") == image.digest
    assert_pulls_whole(project, f"{registry.host}/team/app:1.0", image)
    assert Image(project.path / "pulled").files == image.files


def test_skopeo_reads_what_was_pushed_and_we_read_its_docker_manifest(project, registry, image):
    project.run("push", "out", f"{registry.host}/app:oci")
    options = ["--src-tls-verify=false", "--dest-tls-verify=false", "--format=v2s2"]
    ends = [f"docker://{registry.host}/app:{tag}" for tag in ("oci", "docker")]
    sh(tool("skopeo"), "--insecure-policy", "copy", *options, *ends)
    pull(project, ends[1])
    pulled = Image(project.path / "pulled")
    assert pulled.root["mediaType"] == DOCKER_MANIFEST
    assert pulled.files == image.files


def test_blobs_that_the_registry_has_are_not_sent_again(project, start_front, image):
    front = start_front()
    first = project.json("push", "out", f"{front.host}/app")["copied"]
    assert first["blobs"] > 0 == first["present"]
    for source, target in [("out", "app:again"), (f"{front.host}/app:1.0", "other")]:
        front.requests.clear()
        again = project.json("push", source, f"{front.host}/{target}")["copied"]
        assert again == {**first, "blobs": 0, "bytes": 0, "present": first["blobs"]}
        assert not [line for line in front.requests if line.startswith("PUT") and "/blobs/" in line]


def test_uploads_run_in_parallel(project, start_front, image):
    front, meeting, arrivals = start_front(), threading.Barrier(3), []

    def hold_the_first_three(request):
        if is_upload(request):
            with front.mutex:
                arrivals.append(request.path)
                is_early = len(arrivals) <= meeting.parties
            if is_early:
                meeting.wait(30)

    front.intercept = hold_the_first_three
    project.run("push", "out", f"{front.host}/app")
    assert len(arrivals) >= meeting.parties and not meeting.broken


def test_the_tag_moves_last_so_a_broken_push_can_be_repeated(project, registry, start_front, image):
    front = start_front()
    front.intercept = lambda request: b'"subject"' in request.body and request.answer(400)
    assert "answered 400" in project.run("push", "out", f"{front.host}/app", status=4).stderr
    assert registry.digest("app", "1.0") is None
    front.intercept = None
    project.run("push", "out", f"{front.host}/app")
    assert front.requests[-1] == "PUT /v2/app/manifests/1.0"
    assert_pulls_whole(project, f"{front.host}/app:1.0", image)


def test_a_push_by_digest_sets_no_tag_and_must_name_the_image(project, registry, image):
    wrong = project.run("push", "out", f"{registry.host}/app@sha256:{'1' * 64}", status=1)
    assert "names another image" in wrong.stderr
    assert "tag" not in project.json("push", "out", f"{registry.host}/app@{image.digest}")
    assert all(tag.startswith("sha256-") for tag in registry.tags("app"))
    assert_pulls_whole(project, f"docker://{registry.host}/app@{image.digest}", image)


LOGINS = {
    "auth": lambda host: {"auths": {host: {"auth": BASIC}}},
    "url key": lambda host: {"auths": {f"https://{host}/v1/": {"auth": BASIC}}},
    "user and password": lambda host: {"auths": {host: {"username": USER, "password": PASSWORD}}},
    "longest namespace": lambda host: {
        "auths": {host: {"auth": "eDp5"}, f"{host}/team": {"auth": BASIC}, f"{host}/team/a": {}}
    },
    "store": lambda host: {"auths": {host: {}}, "credsStore": "good"},
    "helper over store": lambda host: {"credHelpers": {host: "good"}, "credsStore": "empty"},
    "empty store": lambda host: {"auths": {host: {"auth": BASIC}}, "credsStore": "empty"},
}


@pytest.mark.parametrize("login", LOGINS)
def test_basic_login_comes_from_dockers_settings(project, start_registry, image, login):
    registry = start_registry(login=True)
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    install_helper(project, "good", f"[ \"$1 $(cat)\" = 'get {registry.host}' ] && echo '{answer}'")
    install_helper(project, "empty", "echo credentials not found in native keychain; exit 1")
    write_docker_config(project, LOGINS[login](registry.host))
    result = project.run("push", "out", f"{registry.host}/team/app", "--verbose")
    assert registry.digest("team/app", "1.0") == image.digest
    assert PASSWORD not in result.stderr and BASIC not in result.stderr


BAD_LOGINS = [
    (lambda host: {}, 4, "log in first: docker login 127.0.0.1:"),
    (lambda host: {"auths": {host[:-1]: {"auth": BASIC}}}, 4, "log in first"),
    (lambda host: {"auths": {host: {"auth": "eDp5"}}}, 4, "config.json is wrong"),
    (lambda host: {"auths": {host: {"auth": PASSWORD + "!"}}}, 3, "USER:PASSWORD in base64"),
    (lambda host: {"credsStore": "absent"}, 5, "docker-credential-absent is not installed"),
    (lambda host: {"credsStore": "../x"}, 3, "cannot be a credential helper's name"),
    (lambda host: {"credsStore": "failing"}, 5, "docker-credential-failing failed with status 3"),
    (lambda host: {"credsStore": "chatty"}, 5, "did not answer with a Username and a Secret"),
]


def test_a_failed_login_says_why_and_shows_no_secret(project, start_registry, image):
    registry = start_registry(login=True)
    install_helper(project, "failing", f"echo {PASSWORD}; exit 3")
    install_helper(project, "chatty", f"echo {PASSWORD}")
    for config, status, words in BAD_LOGINS:
        write_docker_config(project, config(registry.host))
        said = project.run("push", "out", f"{registry.host}/app", status=status).stderr
        assert words in said and PASSWORD not in said


@pytest.mark.parametrize("entry", [{"auth": BASIC}, {"identitytoken": REFRESH_TOKEN}], ids=str)
def test_bearer_login_outlives_its_tokens(project, start_front, image, entry):
    front = start_front(bearer=True)
    write_docker_config(project, {"auths": {front.host: entry}})

    def expire_at_the_first_upload(request):
        front.token_era |= is_upload(request)

    front.intercept = expire_at_the_first_upload
    project.run("push", "out", f"{front.host}/app")
    assert front.token_era == 1
    assert len([line for line in front.requests if " /token" in line]) <= 4
    for line, authorization in zip(front.requests, front.authorizations, strict=True):
        assert " /token" in line or not (authorization or "").startswith("Basic")
    assert_pulls_whole(project, f"{front.host}/app:1.0", image)


def test_an_anonymous_token_pulls_but_does_not_push(project, registry, start_front, image):
    front = start_front(bearer=True, public=True)
    project.run("push", "out", f"{registry.host}/app")
    assert_pulls_whole(project, f"{front.host}/app:1.0", image)
    assert "log in first" in project.run("push", "out", f"{front.host}/new", status=4).stderr
    write_docker_config(project, {"auths": {front.host: {"auth": "eDp5"}}})
    said = pull(project, f"{front.host}/app:1.0", status=4).stderr
    assert "cannot log in: the registry answered 401 (bad password)" in said


def test_the_login_does_not_follow_a_redirect_to_storage(project, registry, start_front, image):
    front, storage = start_front(bearer=True), start_front()
    write_docker_config(project, {"auths": {front.host: {"auth": BASIC}}})
    project.run("push", "out", f"{registry.host}/app")
    front.intercept = lambda request: (
        "/blobs/" in request.path
        and request.answer(307, headers={"Location": storage.url + request.path})
    )
    assert_pulls_whole(project, f"{front.host}/app:1.0", image)
    assert set(storage.authorizations) == {None}


@pytest.mark.parametrize("referrers_api", [True, False], ids=["api", "tags"])
def test_evidence_is_found_across_pages(project, registry, start_front, image, referrers_api):
    front = start_front(referrers_api=referrers_api, page_size=2)
    project.run("push", "out", f"{front.host}/app")
    if referrers_api:
        assert registry.tags("app") == ["1.0"]
    else:
        registry.remove_tag("app", image.digest.replace(":", "-"))
    assert_pulls_whole(project, f"{front.host}/app:1.0", image)

    front.intercept = lambda request: "from" in request.query and request.answer(404)
    assert "cannot list" in pull(project, f"{front.host}/app:1.0", status=4).stderr


def test_two_concurrent_attestations_are_both_found(project, registry, start_front, image):
    """Both read the fallback index before either writes it, so one write undoes the other."""
    front, meeting, writes = start_front(), threading.Barrier(2), []
    index_tag = image.digest.replace(":", "-")
    project.run("push", "out", f"{front.host}/app")
    project.run("keygen", "k")
    project.write("predicate.json", "{}")

    def race(request):
        if request.route.endswith("/tags/list") and len(writes) < 2:
            return request.answer(200, {"tags": []})
        if request.command == "PUT" and request.path.endswith(index_tag):
            with front.mutex:
                writes.append(request.body)
                is_racing = len(writes) <= 2
            if is_racing:
                meeting.wait(120)
            with front.mutex:
                return request.forward()
        return False

    def attest(kind):
        options = ["--key", "k.key", "--predicate", "predicate.json", "--type", kind]
        project.run("attest", f"{front.host}/app:1.0", *options)

    kinds = {"https://example.com/one", "https://example.com/two"}
    front.intercept = race
    with ThreadPoolExecutor() as pool:
        list(pool.map(attest, kinds))
    lossy = [body for body in writes[:2] if sum(kind.encode() in body for kind in kinds) == 1]
    assert len(lossy) == 2
    assert all(kind in json.dumps(registry.manifest("app", index_tag)) for kind in kinds)

    registry.put_manifest("app", index_tag, lossy[0])  # as if the repair had been interrupted
    evidence = project.json("inspect", f"{registry.host}/app:1.0")["evidence"]
    assert kinds <= {record["type"] for record in evidence}


def test_tags_of_cosign_2_travel_but_replace_nothing(project, registry, image):
    tag = image.digest.replace(":", "-") + ".sig"
    project.run("push", "out", f"{registry.host}/app")
    ours = registry.put_manifest("app", tag, {**image.manifest, "annotations": {"by": "us"}})
    pull(project, f"{registry.host}/app:1.0")
    project.run("push", "pulled", f"{registry.host}/copy")
    assert registry.digest("copy", tag) == ours["digest"]
    theirs = registry.put_manifest("copy", tag, {**image.manifest, "annotations": {"by": "them"}})
    assert "left as it is" in project.run("push", "pulled", f"{registry.host}/copy").stderr
    assert registry.digest("copy", tag) == theirs["digest"]


def hang_up(request):
    request.close_connection = True
    return True


FAULTS = {
    "503": lambda request: request.answer(503, headers={"Retry-After": 0}),
    "429": lambda request: request.answer(429, headers={"Retry-After": 0}),
    "hang up": hang_up,
}


@pytest.mark.parametrize("fault", FAULTS)
def test_passing_faults_are_retried(project, start_front, image, fault):
    front, seen = start_front(), set()

    def fail_each_kind_once(request):
        kind = (request.command, request.route.split("/")[3:4] or None)
        if kind[1] and str(kind) not in seen:
            seen.add(str(kind))
            return FAULTS[fault](request)
        return False

    front.intercept = fail_each_kind_once
    project.run("push", "out", f"{front.host}/app")
    assert str(("PUT", ["blobs"])) in seen
    assert_pulls_whole(project, f"{front.host}/app:1.0", image)


def test_a_download_that_breaks_off_is_taken_up_again(project, registry, start_front, image):
    front, layer = start_front(), image.layers[0]
    project.run("push", "out", f"{registry.host}/app")

    def send_half(request):
        if not request.path.endswith(layer["digest"]):
            return False
        front.intercept = None
        half = image.blob(layer).read_bytes()[: layer["size"] // 2]
        return request.answer(200, half, {"Content-Length": layer["size"]}) and hang_up(request)

    front.intercept = send_half
    assert_pulls_whole(project, f"{front.host}/app:1.0", image)
    assert front.intercept is None


def test_a_lasting_fault_ends_as_unavailable(project, start_front):
    front = start_front()
    front.intercept = FAULTS["503"]
    assert "answered 503" in pull(project, f"{front.host}/app:1.0", status=4).stderr
    assert front.requests.count("GET /v2/app/manifests/1.0") == 5


def test_altered_content_is_rejected_and_nothing_is_written(project, registry, image):
    project.run("push", "out", f"{registry.host}/app")
    for part in (image.layers[0], image.manifest["config"], image.root):
        path = registry.blob_path(part["digest"])
        original = path.read_bytes()
        altered = original.replace(b'"app"', b'"App"') if part is image.root else original[::-1]
        path.write_bytes(altered)
        said = pull(project, f"{registry.host}/app@{image.digest}", status=1).stderr
        assert part["digest"] in said and hashlib.sha256(altered).hexdigest() in said
        assert not list(project.path.glob("*pulled*"))
        path.write_bytes(original)


def test_a_blob_damaged_in_the_cache_is_not_pushed(project, registry, image):
    cached = project.cache / "blobs" / image.layers[0]["digest"].removeprefix("sha256:")
    before, content = cached.stat(), cached.read_bytes()
    cached.unlink()  # the output folder has a hard link to it
    cached.write_bytes(content[::-1])
    os.utime(cached, ns=(before.st_atime_ns, before.st_mtime_ns))
    project.run("push", "out", f"{registry.host}/app")
    assert registry.blob_path(image.layers[0]["digest"]).read_bytes() == content


def test_pull_keeps_a_folder_that_is_not_its_own(project, registry, image):
    project.run("push", "out", f"{registry.host}/app")
    notes = project.write("pulled/notes", "mine")
    assert "did not write it" in pull(project, f"{registry.host}/app:1.0", status=5).stderr
    assert notes.read_text() == "mine"


def test_tls_needs_a_trusted_certificate(project, start_registry, image):
    registry = start_registry(tls=True)
    target = f"{registry.host}/app"
    assert (
        "for a private CA, set SSL_CERT_FILE" in project.run("push", "out", target, status=4).stderr
    )
    project.run("push", "out", target, env={"SSL_CERT_FILE": str(registry.certificate)})
    project.write(f"../docker/certs.d/{registry.host}/ca.crt", registry.certificate.read_bytes())
    assert_pulls_whole(project, f"{target}:1.0", image)


def test_beyond_loopback_plain_http_needs_its_flag(project, registry, start_front, image):
    """The front serves as the proxy, so the name is never looked up."""
    proxy = start_front()
    project.run("push", "out", f"{registry.host}/app")
    project.env |= dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY"], proxy.url)
    project.env |= {"NO_PROXY": "", "no_proxy": ""}

    def strip_the_host(request):
        request.path = request.path.removeprefix("http://registry.test")

    proxy.intercept = strip_the_host
    assert "CONNECT" in pull(project, "registry.test/app:1.0", status=4).stderr
    assert proxy.requests == []
    pull(project, "registry.test/app:1.0", "--plain-http")
    assert Image(project.path / "pulled").digest == image.digest


def test_a_name_that_is_both_a_folder_and_a_reference_is_refused(project, registry, image):
    name = f"{registry.host}/app"
    project.run("push", "out", f"{name}:latest")
    local = build(project, output=name)
    said = project.run("inspect", name, status=2).stderr
    assert f"write oci:{name} or docker://{name}" in said
    assert project.json("inspect", f"oci:{name}")["digest"] == local.digest
    assert project.json("inspect", f"./{name}")["digest"] == local.digest
    assert project.json("inspect", f"docker://{name}")["digest"] == image.digest


def test_a_wrong_reference_is_explained(project, registry):
    for reference, words in [
        ("debian:12", "names no registry"),
        (f"https://{registry.host}/app", "neither a scheme nor a login"),
        (f"{USER}:{PASSWORD}@{registry.host}/app", "neither a scheme nor a login"),
        (f"{registry.host}/App", "use lowercase letters"),
        (f"{registry.host}/app", "holds no image named latest"),
    ]:
        said = pull(project, reference, status=3).stderr
        assert words in said and PASSWORD not in said
