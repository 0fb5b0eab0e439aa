"""[base]: starting from an image in a registry."""

import gzip
import hashlib
import io
import json
import os
import re
import shutil
import tarfile

import pytest

from support.audit import advisory, database, package_changes
from support.debian import Deb, File, Link, make_tar, recipe
from support.machine import ARCH, needs_root
from support.registry import (
    BASIC,
    DOCKER_INDEX,
    DOCKER_MANIFEST,
    PASSWORD,
    USER,
    write_docker_config,
)

BASE = '[base]\nmirror = "images"\nimage = "team/base:1"\n'
RECIPE = f'[image]\nname = "app"\n{BASE}'
FLATTEN = "flatten = true\n"
OTHER_ARCH = "arm64" if ARCH == "amd64" else "amd64"


def publish(registry, *layers, tag="1", config=None, architecture=ARCH, lie=False):
    """Puts an image in Docker's own format into team/base. A layer is a tar or its files."""
    tars = [layer if isinstance(layer, bytes) else make_tar(layer) for layer in layers]
    diff_ids = ["sha256:" + hashlib.sha256(tar + b"!" * lie).hexdigest() for tar in tars]
    document = {
        "os": "linux",
        "architecture": architecture,
        "config": config or {},
        "rootfs": {"type": "layers", "diff_ids": diff_ids},
    }

    def put(content, kind):
        return registry.put_blob("team/base", content, f"application/vnd.docker.{kind}")

    manifest = {
        "schemaVersion": 2,
        "mediaType": DOCKER_MANIFEST,
        "config": put(json.dumps(document).encode(), "container.image.v1+json"),
        "layers": [put(gzip.compress(tar, mtime=0), "image.rootfs.diff.tar.gzip") for tar in tars],
    }
    descriptor = registry.put_manifest("team/base", tag, manifest)
    return {**descriptor, "platform": {"os": "linux", "architecture": architecture}}


def publish_index(registry, text):
    children = [
        publish(registry, {"/for": f"{text} {arch}"}, tag=arch, architecture=arch)
        for arch in ("s390x", "arm64", "amd64")
    ]
    index = {"schemaVersion": 2, "mediaType": DOCKER_INDEX, "manifests": children}
    return registry.put_manifest("team/base", "1", index)


@pytest.fixture
def images(project, registry):
    project.approve("images", registry.url)
    return registry


def empty_cache(project):
    shutil.rmtree(project.cache)


def test_layers_are_flattened_with_their_whiteouts(project, images):
    publish(
        images,
        {"/gone": "x", "/dir/old": "x", "/was-folder/f": "x", "/kept": File("k", 0o4750, 7, 8)},
        {"/.wh.gone": "", "/dir/new": "n", "/dir/.wh..wh..opq": "", "/was-folder": Link("dir")},
        {"/one": "same", "/two": Link("/one", hard=True)},
    )
    files = project.build(RECIPE + FLATTEN + '[[file]]\npath = "/was-folder/own"\ntext = "o"').files
    assert set(files) == {"/dir", "/dir/new", "/dir/own", "/kept", "/one", "/two", "/was-folder"}
    assert (files["/kept"].mode, files["/kept"].uid, files["/kept"].gid) == (0o4750, 7, 8)
    assert files["/two"] is files["/one"]


def test_a_symlink_may_have_several_names(project, images):
    publish(images, {"/first": Link("target"), "/second": Link("/first", hard=True)})
    files = project.build(RECIPE + FLATTEN).files
    assert files["/first"].link == files["/second"].link == "target"


@needs_root
def test_xattrs_of_the_machine_that_made_the_base_are_dropped(project, archive, images):
    names = ["com.apple.provenance", "security.selinux", "trusted.overlay.opaque", "user.kept"]
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        info = tarfile.TarInfo("marked")
        info.pax_headers = {f"SCHILY.xattr.{name}": "y" for name in names}
        tar.addfile(info)
    publish(images, stream.getvalue())
    for text in (recipe(rest=BASE + FLATTEN), RECIPE + FLATTEN):
        assert project.build(text).files["/marked"].xattrs == {"SCHILY.xattr.user.kept": "y"}
    project.run("export", f"{images.host}/team/base:1", "--format", "dir", "-o", "root")
    assert os.listxattr(project.path / "root" / "marked") == ["user.kept"]


def test_a_package_is_listed_whenever_its_files_are_there(project, images):
    states = ["installed", "unpacked", "half-configured", "triggers-pending", "config-files"]
    status = "".join(
        f"Package: {state}\nStatus: install ok {state}\nVersion: 1\nArchitecture: all\n\n"
        for state in states
    )
    status += "Package: gone\nStatus: purge ok not-installed\n"
    publish(images, {"/var/lib/dpkg/status": status})
    assert {c["name"] for c in project.build(RECIPE).components} == {"base", *states[:-1]}


def test_the_config_is_inherited_as_a_dockerfile_would(project, images):
    config = {
        "User": "7",
        "Env": ["PATH=/opt/bin", "A=base", "B=base"],
        "Entrypoint": ["/init"],
        "Cmd": ["serve"],
        "Labels": {"team": "platform"},
        "ExposedPorts": {"80/tcp": {}},
        "Volumes": {"/data": {}},
        "WorkingDir": "/srv",
        "StopSignal": "SIGINT",
    }
    publish(images, {"/srv/f": "x"}, config=config)
    assert project.build(RECIPE).config["config"] == config
    own = project.build(
        f'[image]\nname = "app"\nentrypoint = ["/own"]\nenv = {{B = "own"}}\n{BASE}'
    )
    del config["Cmd"]
    changed = {"Entrypoint": ["/own"], "Env": ["PATH=/opt/bin", "A=base", "B=own"]}
    assert own.config["config"] == config | changed


def test_each_blob_is_pinned_and_named_in_the_evidence(project, images):
    root = publish_index(images, "first")
    image = project.build(RECIPE)
    pins = {pin["name"]: pin for pin in project.lock()["package"]}
    assert set(pins) == {"team/base" + part for part in ("", "#manifest", "#config", "#layer-1")}
    assert "sha256:" + pins["team/base"]["sha256"] == root["digest"]
    assert images.host not in (project.path / "recipe.lock").read_text()
    materials = image.provenance["predicate"]["buildDefinition"]["resolvedDependencies"]
    assert {pin["sha256"] for pin in pins.values()} <= {m["digest"]["sha256"] for m in materials}
    for kind in ("cdx", "spdx"):
        assert f"pkg:oci/base@{root['digest']}" in json.dumps(image.sbom(kind)).replace("%3A", ":")


def test_a_moved_tag_changes_nothing_until_it_is_updated(project, images):
    publish_index(images, "first")
    first = project.build(RECIPE)
    project.run("lock", "recipe.toml", "--verify")
    moved = publish_index(images, "second")
    empty_cache(project)
    assert project.build(None, "--locked").digest == first.digest

    said = project.run("lock", "recipe.toml", "--verify", status=1).stderr
    assert f"team/base:1 is superseded: it names {moved['digest']}" in said
    assert (
        moved["digest"][7:19] in project.run("lock", "recipe.toml", "--update", "team/base").stdout
    )
    assert project.build().files["/for"].text == f"second {ARCH}"
    project.run("lock", "recipe.toml", "--verify")


@pytest.mark.parametrize("order", [("amd64", "arm64"), ("arm64", "amd64")], ids="+".join)
def test_a_new_platform_comes_from_the_index_that_is_locked(project, images, order):
    root = publish_index(images, "first")
    project.write("recipe.toml", RECIPE)
    project.run("lock", "recipe.toml", "--platform", order[0])
    publish_index(images, "second")
    project.run("lock", "recipe.toml", "--platform", order[1])
    (pin,) = [pin for pin in project.lock()["package"] if pin["name"] == "team/base"]
    assert "sha256:" + pin["sha256"] == root["digest"]
    for arch in order:
        assert project.build(None, "--platform", arch).files["/for"].text == f"first {arch}"


def test_the_variant_that_runs_everywhere_is_chosen(project, images):
    children = [publish(images, {"/for": name}, tag=name) for name in ("newer", "any")]
    children[0]["platform"]["variant"] = {"amd64": "v3", "arm64": "v9"}[ARCH]
    children[1]["platform"]["variant"] = {"amd64": "v1", "arm64": "v8"}[ARCH]
    index = {"schemaVersion": 2, "mediaType": DOCKER_INDEX, "manifests": children}
    images.put_manifest("team/base", "1", index)
    assert project.build(RECIPE).files["/for"].text == "any"


def test_a_digest_in_the_recipe_wins_over_the_tag(project, images):
    first = publish(images, {"/v": "1"})
    publish(images, {"/v": "2"})
    project.build(RECIPE.replace("base:1", f"base:1@{first['digest']}"))
    project.run("lock", "recipe.toml", "--update")
    assert project.build().files["/v"].text == "1"


def test_the_flattened_tree_is_cached_and_serves_offline(project, start_front, images):
    front = start_front()
    project.approve("images", front.url)
    publish(images, {"/a": "a"}, {"/b": "b"})
    first = project.build(RECIPE)
    assert first.cached_stages == []
    front.requests.clear()
    again = project.build(None, "--offline")
    assert (again.digest, again.cached_stages) == (first.digest, [f"linux/{ARCH} base"])
    empty_cache(project)
    assert "--offline" in project.refuse(None, 4, "--offline")
    assert front.requests == []


def test_a_vendor_folder_stands_in_for_the_registry(project, images):
    publish_index(images, "first")
    first = project.build(RECIPE)
    empty_cache(project)
    project.run("vendor", "recipe.toml", "-o", "vendor")
    images.close()
    empty_cache(project)
    assert project.build(None, "--offline", "--mirrors", "vendor").digest == first.digest


def test_the_mirrors_urls_are_tried_in_order_and_may_hold_a_namespace(project, images):
    publish(images, {"/a": "a"})
    for path in ("/team", "/v2/team/"):
        project.approve("images", f"{images.url}/elsewhere", images.url + path)
        (project.path / "recipe.lock").unlink(missing_ok=True)
        assert project.build(RECIPE.replace("team/base", "base")).files["/a"].text == "a"
        empty_cache(project)


def test_a_folder_of_layouts_serves_as_a_mirror(project):
    project.build('[image]\nname = "b"\n[[file]]\npath = "/a"\ntext = "a"', output="built/b")
    project.approve("images", (project.path / "built").as_uri())
    empty_cache(project)
    image = project.build(RECIPE.replace("team/base:1", "b/image"), "--fetch-log", "log")
    assert image.files["/a"].text == "a"
    assert '/built/b/image","outcome":"answered","status":200' in (project.path / "log").read_text()


@pytest.mark.parametrize("scheme", ["basic", "bearer"])
def test_only_the_mirrors_own_login_is_used(project, registry, start_registry, start_front, scheme):
    server = start_front(bearer=True) if scheme == "bearer" else start_registry(login=True)
    publish(registry if scheme == "bearer" else server, {"/a": "a"})
    write_docker_config(project, {"auths": {server.host: {"auth": BASIC}}})
    project.approve("images", server.url)
    assert 'give the mirror "images" a username' in project.refuse(RECIPE, 4)

    project.approve("images", server.url, username=USER, password_env="SECRET")
    assert "is wrong" in project.refuse(None, 4, env={"SECRET": "wrong"})
    image = project.build(None, "--verbose", "--fetch-log", "log", env={"SECRET": PASSWORD})
    written = [project.path / name for name in ("log", "recipe.lock", "out/provenance.json")]
    for text in (image.result.stderr, *(path.read_text() for path in written)):
        assert PASSWORD not in text and BASIC not in text


@pytest.mark.parametrize("errand", ["token", "blobs"])
def test_another_server_is_reached_only_once_approved(project, registry, start_front, errand):
    front, other = start_front(bearer=True, public=True), start_front(public=True)
    publish(registry, {"/a": "a"})
    if errand == "token":
        front.realm = other.realm
    else:
        front.intercept = lambda request: (
            "/blobs/" in request.path
            and "Authorization" in request.headers
            and request.answer(307, headers={"Location": other.url + request.path})
        )
    project.approve("images", front.url)
    assert re.search(f"{other.url}.* is not approved", project.refuse(RECIPE, 1))
    assert other.requests == []
    project.approve("images", front.url, hosts=[other.url])
    assert project.build().files["/a"].text == "a"
    assert set(other.authorizations) == {None}


def test_a_registry_may_redirect_to_storage_on_its_own_server(project, registry, start_front):
    def through_storage(request):
        if request.path.startswith("/storage/"):
            request.path = request.path.removeprefix("/storage")
            return request.forward()
        return "/blobs/" in request.path and request.answer(
            307, headers={"Location": f"/storage{request.path}"}
        )

    front = start_front()
    front.intercept = through_storage
    publish(registry, {"/a": "a"})
    project.approve("images", front.url)
    assert project.build(RECIPE).files["/a"].text == "a"


def test_an_edited_lock_is_rejected(project, images):
    publish(images, {"/a": "a"}, {"/b": "b"})
    project.build(RECIPE)
    lock = project.path / "recipe.lock"
    text, pins = lock.read_text(), {pin["name"]: pin for pin in project.lock()["package"]}
    swapped = text.replace(pins["team/base#layer-1"]["sha256"], pins["team/base#layer-2"]["sha256"])
    for edited, name in [
        (swapped, "team/base#layer-1"),
        (text[: text.rindex("[[package]]")], "team/base#layer-2"),
        (text.replace('version = "1@', 'version = "2@'), "team/base"),
    ]:
        lock.write_text(edited)
        assert f'pin "{name}" does not belong' in project.refuse(None, 1, "--locked")
        assert name in project.run("lock", "recipe.toml", "--verify", status=1).stderr


def test_a_layer_that_is_not_what_was_promised_is_rejected(project, images):
    publish(images, {"/a": "a"}, lie=True)
    assert "layer 1: expected sha256:" in project.refuse(RECIPE, 1)
    empty_cache(project)
    path = images.blob_path(images.manifest("team/base", "1")["layers"][0]["digest"])
    path.write_bytes(path.read_bytes()[::-1])
    assert re.search('"team/base#layer-1".*expected sha256:', project.refuse(None, 1))


def test_a_base_that_cannot_serve_is_explained(project, images):
    publish(images, {"/a": "a"}, tag="foreign", architecture=OTHER_ARCH)
    publish(images, {"../outside": "x"}, tag="climbing")
    for image, words in [
        ("team/base:absent", "holds no image named absent"),
        ("team/base:foreign", f"its platforms are linux/{OTHER_ARCH}"),
        ("team/base:climbing", 'layer 1: entry "./../"'),
        ("registry.example.com/team/base:1", "recipe.toml:5:1: a recipe names a mirror"),
        ("Team/base", "use lowercase letters"),
    ]:
        assert words in project.refuse(RECIPE.replace("team/base:1", image), 3)


def publish_debian(project, images, *packages):
    project.write("base.toml", recipe(*packages, name="base"))
    project.run("base.toml", "-o", "base")
    project.run("push", "base", f"{images.host}/team/base:1")


@needs_root
def test_the_bases_packages_are_in_the_sbom_and_known_to_the_solver(project, archive, images):
    old = Deb("libold", "1.0", {"/usr/lib/old": "1", "/usr/lib/dropped": "1"})
    kept = Deb("libkept", "1.0", {"/usr/lib/kept": "1"})
    archive.publish(old, kept)
    publish_debian(project, images, "libold", "libkept")
    alone = project.build(RECIPE)
    assert {"libold", "libkept", "dpkg"} <= {c["name"] for c in alone.components}
    assert "libkept" in project.run("why", "out", "/usr/lib/kept").stdout

    script = {"postinst": "cat /usr/lib/kept /usr/lib/old > /seen"}
    archive.publish(
        Deb("libold", "2.0", {"/usr/lib/old": "2"}),
        Deb("libkept", "1.1", {"/usr/lib/kept": "newer"}),
        Deb("tool", depends="libkept, libold (>= 2)", scripts=script),
    )
    image = project.build(recipe("tool", rest=BASE))
    assert {name for name in project.pins() if "/" not in name} == {"tool", "libold"}
    versions = {c["name"]: c["version"] for c in image.components}
    assert (versions["libkept"], versions["libold"], versions["tool"]) == ("1.0", "2.0", "1.0")
    assert image.files["/seen"].text == "12" and "/usr/lib/dropped" not in image.files
    assert image.layers[: len(alone.layers)] == alone.layers
    project.run("lock", "recipe.toml", "--verify")
    empty_cache(project)
    assert project.build().digest == image.digest


@needs_root
def test_updating_the_base_resolves_what_lies_on_it_again(project, archive, images):
    archive.publish(Deb("lib"), Deb("tool", depends="lib"))
    publish_debian(project, images, "lib")
    project.build(recipe("tool", rest=BASE))
    assert "lib" not in project.pins()
    publish_debian(project, images)
    project.run("lock", "recipe.toml", "--update", "team/base")
    assert "lib" in project.pins()
    assert "lib" in {c["name"] for c in project.build().components}


@needs_root
def test_the_audit_commands_see_through_the_base(project, archive, images):
    def build_on(version, output):
        archive.publish(Deb("lib", version, {"/usr/lib/lib": version}, source="libs"), Deb("tool"))
        (project.path / "base.lock").unlink(missing_ok=True)
        publish_debian(project, images, "lib")
        (project.path / "recipe.lock").unlink(missing_ok=True)
        project.build(recipe("tool", rest=BASE), output=output)

    build_on("1.0", "old")
    build_on("2.0", "out")
    db = database(project, advisory("CVE-1", "Debian:12", "libs", "introduced 0", "fixed 2.0"))
    for scanned, found in (("old", ["lib"]), ("old/sbom.spdx.json", ["lib"]), ("out", [])):
        findings = project.json("scan", scanned, "--db", db)["findings"]
        assert [finding["package"] for finding in findings] == found

    changes = project.json("diff", "old", "out", "--files")
    assert {change["name"] for change in package_changes(changes)} == {"lib", "base"}
    assert "/usr/lib/lib" in json.dumps(changes["files"])
    assert not package_changes(project.json("diff", "recipe.lock", "out"))

    for query in ("lib", "/usr/lib/lib"):
        said = project.run("why", "out", query).stdout
        assert "lib 2.0 (deb, source libs)" in said
        assert "part of the base image, named at recipe.toml:" in said
    assert {"lib", "tool"} <= {p["name"] for p in project.json("inspect", "out")["packages"]}
