"""rebuild and build --check-reproducible."""

import gzip
import shutil

import pytest

from support.debian import Deb, recipe
from support.gate import CYCLONEDX, KEYS, PROVENANCE, SIGNATURE, SOURCES, SPDX, files_recipe
from support.machine import needs_root

LOCAL_FILE = files_recipe(rest='[[file]]\npath = "/etc/app.conf"\nsource = "app.conf"')
RANDOM = "head -c 16 /dev/urandom >"
REBUILD = {"command": "rebuild", "policy": KEYS}


@pytest.fixture
def unstable(archive):
    archive.publish(Deb("dice", scripts={"postinst": f"{RANDOM} /etc/dice"}))
    return recipe("dice", rest=f'[[run]]\nname = "seed"\ncommand = "{RANDOM} /etc/seed"')


@needs_root
def test_an_image_is_rebuilt_from_its_registry_alone(gate, archive, registry):
    archive.publish(Deb("tool", scripts={"postinst": "echo made > /etc/made"}))
    gate.build(recipe("tool"), "--push", f"{registry.host}/app:1")
    shutil.rmtree(gate.project.cache)
    for name in ("recipe.toml", "recipe.lock"):
        (gate.path / name).unlink()
    said = gate.accepts(f"{registry.host}/app:1", **REBUILD)
    assert said.endswith("rebuild: building test again gave the same digest")


@needs_root
def test_rebuild_ignores_the_cache_and_names_what_differs(gate, unstable):
    gate.build(unstable)
    assert gate.rejects("out", **REBUILD).splitlines()[1:] == [
        "/etc/dice: content (scripts:apt)",
        "/etc/seed: content (run:seed)",
    ]


def test_each_platform_is_rebuilt(gate):
    gate.build(files_recipe(image='platforms = ["linux/amd64", "linux/arm64"]'))
    assert gate.accepts("out", **REBUILD).count("gave the same digest") == 2
    assert gate.accepts("out", "--platform", "arm64", **REBUILD).count("same digest") == 1


def test_local_files_come_from_the_source_folder(gate):
    gate.project.write("app.conf", "one")
    gate.build(LOCAL_FILE)
    (gate.path / "app.conf").unlink()
    assert "--source" in gate.project.run("rebuild", "out", "--key", "build.pub", status=3).stderr
    gate.project.write("src/app.conf", "one")
    gate.accepts("out", "--source", "src", **REBUILD)
    gate.project.write("src/app.conf", "two")
    verdict = gate.verdict("out", "--source", "src", accepted=False, **REBUILD)
    assert verdict["checks"][-1]["items"] == ["/etc/app.conf: content (file:/etc/app.conf)"]
    assert "app.conf is not one that the image was built from" in verdict["warnings"][0]


@pytest.mark.parametrize(
    ("key", "words"),
    [
        (None, "does not match its signature"),
        ("stranger", "rebuild: the recipe is signed by a key that is not trusted"),
        ("build", "rebuild: the attached recipe and lock are not those that the provenance names"),
    ],
)
def test_a_recipe_that_is_not_the_verified_one_is_never_built(gate, key, words):
    gate.build()
    gate.evidence().rewrite(SOURCES, "hello", "evil", key=key)
    said = gate.rejects("out", **REBUILD)
    assert words in said
    assert "came out as" not in said


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({}, None),
        ({"added": bytes(512)}, "layer 1: expected sha256:"),
        ({"annotations": {"run.oci.handler": "wasm"}}, "the manifest has other annotations"),
        ({"same_compressor": True}, "packed otherwise than zstd"),
    ],
)
def test_other_layers_are_accepted_only_as_another_compressors_work(gate, change, problem):
    image, evidence = gate.build(), gate.evidence()
    root, manifest = evidence.root, image.manifest
    statements = {
        k: evidence.statement(k) for k in (SIGNATURE, PROVENANCE, SPDX, CYCLONEDX, SOURCES)
    }
    if "same_compressor" not in change:
        definition = statements[PROVENANCE]["predicate"]["buildDefinition"]
        definition["internalParameters"]["compressor"] = "zlib 1.0"
    added = change.get("added", b"")
    manifest["annotations"] |= change.get("annotations", {})
    manifest["layers"] = [
        evidence.put("application/vnd.oci.image.layer.v1.tar+gzip", gzip.compress(tar + added))
        for tar in (image.open_layer(layer).read() for layer in image.layers)
    ]
    evidence.entries = [{**root, **evidence.put(root["mediaType"], manifest)}]
    subject = [{"digest": {"sha256": evidence.root["digest"][7:]}}]
    for kind, statement in statements.items():
        evidence.attach(kind, evidence.sign({**statement, "subject": subject}, "build"))
    shutil.rmtree(gate.path / "out/image")
    if problem:
        assert problem in gate.rejects("out", **REBUILD)
    else:
        assert "same content, other compressor: zlib 1.0 then" in gate.accepts("out", **REBUILD)


def test_a_wrong_isolation_is_refused_before_any_verdict(gate):
    gate.build(key=None)
    gate.project.run("rebuild", "out", "--key", "build.pub", "--isolation", "jail", status=2)


@needs_root
def test_check_reproducible_passes_without_using_the_cache(project, archive):
    first = project.build(recipe())
    checked = project.build(None, "--check-reproducible")
    assert "both builds gave one digest" in checked.result.stderr
    assert (checked.digest, checked.cached_stages) == (first.digest, [])


@needs_root
def test_check_reproducible_lists_each_file_with_its_origin(project, unstable):
    project.build(unstable, output="cached")
    said = project.refuse(None, 1, "--check-reproducible")
    assert "/etc/dice: content (scripts:apt)" in said
    assert "/etc/seed: content (run:seed)" in said
    assert not (project.path / "out").exists()
