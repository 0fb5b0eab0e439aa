"""The cache in a registry: a hit spares work, and nothing there can make a wrong image."""

import base64
import json
import random
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import faults
from support.debian import Deb, File, recipe
from support.gate import BUNDLE, KEYS
from support.layouts import write_layout
from support.machine import needs_root
from support.pinned import UNPACK_ONLY
from support.quirky_registry import digest_of

BIG = random.Random(1).randbytes(2_000_000)
COPYRIGHT = "Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/\n\n"
PACKAGE = Deb(
    "big",
    files={
        "/usr/bin/big": File(BIG, 0o755),
        "/usr/share/doc/big/copyright": COPYRIGHT + "Files: *\nLicense: MIT\n",
    },
)


def with_motd(text, apt=UNPACK_ONLY, rest=""):
    return recipe("big", apt=apt, rest=f'[[file]]\npath = "/etc/motd"\ntext = "{text}"\n{rest}')


class Fleet:
    """Runners that share a registry, and each start with an empty store."""

    def __init__(self, project, registry):
        self.project, self.registry = project, registry
        self.cache = f"{registry.host}/cache"

    def build(self, text, *flags, key="build"):
        shutil.rmtree(self.project.cache, ignore_errors=True)
        self.registry.requests.clear()
        return self.project.build(text, "--key", f"{key}.key", *flags)

    def write(self, text=None, *flags, **options):
        return self.build(text, "--cache-to", self.cache, *flags, **options)

    def read(self, text=None, *flags, **options):
        return self.build(text, "--cache-from", self.cache, *flags, **options)

    def push(self, text):
        shutil.rmtree(self.project.cache)
        self.registry.requests.clear()
        self.project.write("recipe.toml", text)
        words = ["--key", "build.key", "--cache-from", self.cache]
        return self.project.json("recipe.toml", *words, "--push", f"{self.registry.host}/app:1")

    def entries(self):
        """Their tags, by their labels."""
        tags = [tag for name, tag in self.registry.tags if name == "cache"]
        manifests = {tag: self.registry.manifest("cache", tag) for tag in tags}
        return {m["annotations"]["org.opencontainers.image.title"]: t for t, m in manifests.items()}

    def entry(self, label):
        return self.registry.manifest("cache", self.entries()[label])

    def replace(self, label, manifest):
        self.registry.put("cache", self.entries()[label], manifest)

    def downloaded(self):
        wanted = [r.split()[1].split("/") for r in self.registry.requests if r.startswith("GET")]
        keys = [(w[2], w[4]) for w in wanted if len(w) == 5 and w[3] == "blobs"]
        return sum(len(self.registry.blobs.get(key, b"")) for key in keys)


@pytest.fixture
def fleet(gate, archive, start_quirky):
    archive.publish(PACKAGE)
    return Fleet(gate.project, start_quirky(referrers="api"))


@needs_root
def test_another_machine_builds_the_same_image_without_the_work_or_a_mirror(fleet, archive):
    step = '[[run]]\nname = "stamp"\ncommand = "echo made >/stamp"'
    first = fleet.write(with_motd("one", apt="", rest=step))
    assert "cached " in first.result.stderr and not first.reused
    shutil.rmtree(archive.path)

    second = fleet.read(None, "--verbose")
    assert second.digest == first.digest and second.sbom("cdx") == first.sbom("cdx")
    assert "run stamp: from the registry cache" in second.result.stderr
    assert {"apt", "run stamp", "layer steps"} <= second.reused.keys()
    fleet.project.run("verify", "out", "--key", "build.pub")


@needs_root
def test_a_step_after_a_hit_finds_all_the_files(fleet):
    fleet.write(with_motd("one", apt=""))
    step = '[[run]]\nname = "copy"\ncommand = "cp /usr/bin/big /copy"'
    image = fleet.read(with_motd("one", apt="", rest=step))
    assert "apt" in image.reused and image.files["/copy"].sha256 == digest_of(BIG)[7:]
    assert image.digest == fleet.build(None).digest


def test_a_push_after_an_edit_downloads_no_layer_that_the_destination_has(fleet):
    fleet.write(with_motd("one"), "--push", f"{fleet.registry.host}/app:1")
    result = fleet.push(with_motd("two"))
    assert fleet.downloaded() < len(BIG) / 20
    assert "output" not in result

    local = fleet.build(None)
    assert result["digest"] == local.digest
    fleet.project.run("pull", result["pushed"], "-o", "pulled")
    fleet.project.run("verify", "pulled", "--key", "build.pub")
    packages = fleet.project.run("inspect", "pulled", "--json").stdout
    assert "MIT" in packages


def test_a_push_to_an_empty_repository_brings_the_layers_from_the_cache(fleet):
    first = fleet.write(with_motd("one"))
    assert fleet.push(with_motd("one"))["digest"] == first.digest
    fleet.project.run("verify", f"{fleet.registry.host}/app:1", "--key", "build.pub")


def test_a_base_that_the_destination_has_is_not_downloaded(fleet, tmp_path):
    base = write_layout(tmp_path / "images/base", [{"/big": File(BIG, 0o755)}])
    fleet.project.approve("images", (tmp_path / "images").as_uri())
    text = '[image]\nname = "app"\n[base]\nmirror = "images"\nimage = "base:1"\n'
    text += '[[file]]\npath = "/motd"\ntext = "%s"\n'
    fleet.write(text % "one", "--push", f"{fleet.registry.host}/app:1")
    (tmp_path / "images/base/blobs/sha256" / base["layers"][0]["digest"][7:]).unlink()
    fleet.push(text % "two")
    assert fleet.downloaded() < len(BIG) / 20


def test_provenance_names_each_entry_and_its_signer_and_a_policy_can_forbid_them(fleet):
    project = fleet.project
    project.write("policy.toml", KEYS + "[provenance]\nallow_registry_cache = false\n")
    fleet.write(with_motd("one"))
    project.run("verify", "out", "--policy", "policy.toml")

    entry = fleet.read().reused["apt"]
    assert entry["manifest"] == fleet.registry.tags["cache", fleet.entries()["apt"]]
    pem = (project.path / "build.pub").read_text().splitlines()[1:-1]
    assert entry["signer"] == digest_of(base64.b64decode("".join(pem)))
    refusal = project.run("verify", "out", "--policy", "policy.toml", status=1)
    assert "allow_registry_cache is false" in refusal.stdout


def test_an_entry_never_passes_for_the_stores_own(fleet):
    fleet.write(with_motd("one"))
    fleet.read()
    again = fleet.project.build(None, "--cache-from", fleet.cache, "--key", "build.key")
    assert "apt" in again.reused
    assert not fleet.project.build(None).cached_stages


def test_rebuild_and_no_cache_ask_for_no_entry(fleet):
    fleet.write(with_motd("one"))
    assert not fleet.read(None, "--no-cache").reused
    fleet.read()
    fleet.registry.requests.clear()
    fleet.project.run("rebuild", "out", "--key", "build.pub")
    assert not fleet.registry.requests


def test_only_trusted_keys_count_and_the_cache_may_have_a_key_of_its_own(fleet):
    fleet.write(with_motd("one"), "--cache-signing-key", "eval.key")
    assert not fleet.read().reused
    assert (
        "apt" in fleet.read(None, "--cache-key", "stranger.pub", "--cache-key", "eval.pub").reused
    )


def with_bundle(fleet, change):
    manifest = fleet.entry("apt")
    bundle = json.loads(fleet.registry.blobs["cache", manifest["config"]["digest"]])
    content = json.dumps(change(bundle) or bundle).encode()
    fleet.registry.blobs["cache", digest_of(content)] = content
    config = {"mediaType": BUNDLE, "digest": digest_of(content), "size": len(content)}
    fleet.replace("apt", manifest | {"config": config})


def altered(fleet):
    def change(bundle):
        statement = json.loads(base64.b64decode(bundle["dsseEnvelope"]["payload"]))
        statement["predicate"]["blobs"].pop()
        bundle["dsseEnvelope"]["payload"] = base64.b64encode(
            json.dumps(statement).encode()
        ).decode()

    with_bundle(fleet, change)


def without_signatures(fleet):
    with_bundle(fleet, lambda bundle: bundle["dsseEnvelope"].update(signatures=[]))


def unsigned(fleet):
    manifest = fleet.entry("apt")
    manifest["config"]["mediaType"] = "application/vnd.in-toto+json"
    fleet.replace("apt", manifest)


def foreign(fleet):
    ours = fleet.entries()["apt"]
    fleet.write(key="stranger")
    theirs = fleet.entries()["apt"]
    assert theirs != ours
    fleet.registry.tags["cache", ours] = fleet.registry.tags.pop(("cache", theirs))


def swapped(fleet):
    tags = fleet.entries()
    fleet.registry.tags["cache", tags["apt"]] = fleet.registry.tags["cache", tags["layer recipe"]]


def damage(fleet, layer):
    key = "cache", layer["digest"]
    fleet.registry.blobs[key] = fleet.registry.blobs[key][:-1] + b"?"


TAMPERINGS = [
    (altered, "not signed by build.key"),
    (without_signatures, "sign"),
    (unsigned, "it is not signed"),
    (foreign, "not signed by build.key"),
    (swapped, 'the result of other work, "layer recipe"'),
    (lambda fleet: damage(fleet, fleet.entry("apt")["layers"][0]), ""),
]


@pytest.mark.parametrize(("tamper", "reason"), TAMPERINGS)
def test_an_entry_that_cannot_be_trusted_is_a_miss_with_a_warning(fleet, tamper, reason):
    first = fleet.write(with_motd("one"))
    tamper(fleet)
    second = fleet.read()
    warning = next(line for line in second.result.stderr.splitlines() if "not using" in line)
    assert warning.startswith('warning: not using the entry for "apt"') and reason in warning
    assert second.digest == first.digest and "apt" not in second.reused


def test_writing_mends_an_entry_that_cannot_be_trusted(fleet):
    fleet.write(with_motd("one"))
    swapped(fleet)
    assert "cached 1 result" in fleet.write().result.stderr
    assert "apt" in fleet.read().reused


@pytest.mark.parametrize("is_lost", [False, True])
def test_a_blob_that_fails_midway_starts_the_build_again_without_the_cache(fleet, is_lost):
    first = fleet.write(with_motd("one"))
    for key, content in list(fleet.registry.blobs.items()):
        if len(content) > len(BIG) and is_lost:
            del fleet.registry.blobs[key]
        elif len(content) > len(BIG):
            damage(fleet, {"digest": key[1]})
    second = fleet.read(None, "--cache-to", fleet.cache)
    assert "building again without" in second.result.stderr
    assert second.digest == first.digest and not second.reused
    if is_lost:
        assert fleet.read().reused


@pytest.mark.parametrize("fault", [faults.answer(403), faults.answer(200, b"<html>")])
def test_a_registry_that_fails_only_slows_the_build(fleet, fault):
    first = fleet.write(with_motd("one"))
    fleet.registry.intercept = fault
    second = fleet.read(None, "--cache-to", fleet.cache)
    assert second.digest == first.digest and "warning: " in second.result.stderr


def test_a_registry_that_is_down_is_asked_once(fleet):
    first = fleet.write(with_motd("one"))
    fleet.registry.close()
    second = fleet.read(None, "--cache-to", fleet.cache)
    assert second.digest == first.digest
    assert second.result.stderr.count("building without the cache") == 1
    assert second.result.stderr.count("is not written") <= 1


@pytest.mark.parametrize("immutable", ["", "cache-.*"])
def test_many_writers_at_once_lose_nothing(fleet, immutable):
    project, fleet.registry.immutable = fleet.project, immutable
    for number in range(4):
        project.write(f"{number}.toml", with_motd(number))
        project.run("lock", f"{number}.toml")

    def build(number, *flags):
        words = [f"{number}.toml", "-o", f"out/{number}", "--key", "build.key", *flags]
        return project.json(*words, "--cache", f"store-{number}-{flags[0]}")

    with ThreadPoolExecutor(4) as pool:
        written = list(pool.map(lambda n: build(n, "--cache-to", fleet.cache), range(4)))
    for number, first in enumerate(written):
        fleet.registry.requests.clear()
        second = build(number, "--cache-from", fleet.cache, "--cache-to", fleet.cache)
        assert second["digest"] == first["digest"] and second["cached_stages"]
        assert not [request for request in fleet.registry.requests if request.startswith("PUT")]


def test_a_real_registry_takes_the_entries(gate, archive, registry):
    archive.publish(PACKAGE)
    fleet = Fleet(gate.project, registry)
    registry.requests = []
    first = fleet.write(with_motd("one"))
    assert fleet.push(with_motd("one"))["digest"] == first.digest
    # The large layer was linked from the cache's repository, and never came here.
    assert sum(blob.stat().st_size for blob in (gate.project.cache / "blobs").iterdir()) < len(BIG)
    gate.project.run("verify", f"{registry.host}/app:1", "--key", "build.pub")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--cache-to", "r.example.com/c"], "--cache-to needs a key"),
        (["--cache-from", "r.example.com/c"], "with --cache-key"),
        (["--cache-from", "r.example.com/c:1", "--key", "build.key"], "leave out the tag"),
        (["--cache-from", "r.example.com/c", "--offline"], "--offline forbids"),
        (["--cache-key", "build.pub"], "only with --cache-from"),
    ],
)
def test_a_mistake_in_the_flags_is_refused_before_building(gate, flags, message):
    assert message in gate.project.refuse('[image]\nname = "app"\n', 2, *flags)
    assert not (gate.path / "recipe.lock").exists()
