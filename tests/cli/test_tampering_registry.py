"""A registry that hides, in part, what would make the gate reject."""

import base64
import json

import pytest

from support.admission import POLICY
from support.gate import EVALUATION, FAILING, Gate, encode, files_recipe
from support.quirky_registry import QuirkyRegistry, digest_of
from support.tampering import Table

RELEASE = "urn:imgbuild:release:v1"


class Published(Gate):
    """`name` is a channel in `registry`, which has no referrers API at first."""

    def __init__(self, project, registry):
        super().__init__(project)
        self.registry, self.name = registry, f"{registry.host}/app:stable"
        project.run("keygen", "release")
        project.write("policy.toml", f'{POLICY}[release]\nchannel = "{self.name}"\n')

    def release(self, *words, **options):
        flags = ["--policy", "policy.toml", "--key", "release.key"]
        return self.project.run("release", *words, *flags, **options)

    def promote(self, text):
        self.digest = self.build(files_recipe(text)).digest
        self.evaluate()
        self.release("promote", "out", "--to", self.name)

    def deprecate(self):
        """Returns the digest of the manifest of the history's new record."""
        self.release("deprecate", self.name, "--reason", "leaks")
        return self.newest(RELEASE)

    def fail(self):
        """Returns the digest of the manifest of a failed evaluation."""
        self.evaluate(image=self.name, report=FAILING)
        return self.newest(EVALUATION)

    def newest(self, predicate_type):
        return [
            digest
            for (_, digest), text in self.registry.manifests.items()
            if predicate_type in json.loads(text).get("annotations", {}).values()
        ][-1]

    def unlist(self, record):
        """Drops a record from its subject's index, and returns the key of its own tag."""
        subject = self.registry.manifest("app", record)["subject"]["digest"]
        index_tag = self.registry.index_tag("app", subject)
        index = self.registry.manifest(*index_tag)
        rest = [entry for entry in index["manifests"] if entry["digest"] != record]
        self.registry.put(*index_tag, {**index, "manifests": rest})
        return self.registry.record_tag("app", subject, record)

    def withhold(self, record):
        del self.registry.tags[self.unlist(record)]

    def put_blob(self, descriptor, document):
        content = json.dumps(document).encode()
        self.registry.blobs["app", digest_of(content)] = content
        return {**descriptor, "digest": digest_of(content), "size": len(content)}

    def alter(self, record, old, new):
        """Replaces a record by one whose statement differs, with every digest made right."""
        manifest = self.registry.manifest("app", record)
        (layer,) = manifest["layers"]
        bundle = json.loads(self.registry.blobs["app", layer["digest"]])
        payload = base64.b64decode(bundle["dsseEnvelope"]["payload"])
        assert old in payload
        bundle["dsseEnvelope"]["payload"] = encode(payload.replace(old, new))
        manifest["layers"] = [self.put_blob(layer, bundle)]
        self.withhold(record)
        forged = self.registry.put("app", None, manifest)
        tag = self.registry.record_tag("app", manifest["subject"]["digest"], forged)
        self.registry.tags[tag] = forged

    @property
    def packs_tag(self):
        (key,) = (key for key in self.registry.tags if key[1].endswith(".packs"))
        return key


@pytest.fixture
def gate(project):
    registry = QuirkyRegistry()
    yield Published(project, registry)
    registry.close()


def released_image(gate):
    gate.promote("a")
    gate.accepts("out")
    gate.accepts(gate.name)


rejected_with = Table(released_image)


@rejected_with("evaluation: bench@2.0 failed")
def failure_that_a_new_referrers_api_does_not_list(gate, evidence):
    gate.fail()
    gate.registry.referrers = "api"
    gate.project.run("push", "out", gate.name)
    return [gate.name]


@rejected_with("evaluation: bench@2.0 failed")
def failure_behind_an_api_that_lists_nothing(gate, evidence):
    gate.unlist(gate.fail())
    gate.registry.referrers = "empty list"
    return [gate.name]


@rejected_with("evaluation: bench@2.0 failed")
def failure_hidden_by_cosign_copy_and_an_older_push(gate, evidence):
    gate.fail()
    gate.registry.tags[gate.registry.index_tag("app", gate.digest)] = gate.digest
    gate.project.run("push", "out", gate.name)
    return [gate.name]


@rejected_with("evaluation: bench@2.0 failed")
def failure_on_a_page_of_tags_that_no_link_leads_to(gate, evidence):
    gate.unlist(gate.fail())
    gate.registry.tags |= {("app", f"build-{number}"): gate.digest for number in range(2000)}
    return [gate.name]


@rejected_with("is missing")
def failure_whose_tag_is_listed_but_not_served(gate, evidence):
    failure = gate.fail()
    gate.unlist(failure)
    del gate.registry.manifests["app", failure]
    return [gate.name]


@rejected_with("is missing")
def failure_whose_tag_was_moved_to_the_pass(gate, evidence):
    passed = gate.newest(EVALUATION)
    gate.registry.tags[gate.unlist(gate.fail())] = passed
    return [gate.name]


@rejected_with("is missing or altered")
def newest_record_spoiled_to_undo_a_deprecation(gate, evidence):
    gate.alter(gate.deprecate(), b"leaks", b"fine")


@rejected_with("is missing or altered")
def deprecation_withheld_from_the_middle_although_packed(gate, evidence):
    deprecation = gate.deprecate()
    gate.promote("b")
    gate.withhold(deprecation)


@rejected_with("deprecated since")
def packs_from_before_a_deprecation(gate, evidence):
    stale = gate.registry.tags[gate.packs_tag]
    gate.deprecate()
    gate.registry.tags[gate.packs_tag] = stale


@rejected_with("deprecated since")
def packs_rewritten_to_undo_a_deprecation(gate, evidence):
    gate.deprecate()
    manifest = gate.registry.manifest(*gate.packs_tag)
    for layer in manifest["layers"]:
        texts = json.loads(gate.registry.blobs["app", layer["digest"]])
        layer |= gate.put_blob(layer, [text.replace("payload", "padding") for text in texts])
    gate.registry.put(*gate.packs_tag, manifest)


@rejected_with("deprecated since")
def channel_left_out_of_the_list_that_a_deprecation_reads(gate, evidence):
    anchor = gate.registry.manifest("app", gate.newest(RELEASE))["subject"]["digest"]
    gate.withhold(anchor)
    gate.release("deprecate", f"{gate.name}@{gate.digest}", "--reason", "leaks")


@rejected_with("no history that a release key signed")
def history_hidden_behind_a_refusing_api(gate, evidence):
    gate.registry.tags = {("app", "stable"): gate.digest}
    gate.registry.referrers = 400


test_tampering_is_rejected = rejected_with.test()


def test_an_altered_record_can_be_put_on_record_as_lost(gate):
    gate.promote("a")
    gate.alter(gate.deprecate(), b"leaks", b"fine")
    assert "--accept-gap" in gate.release("promote", "out", "--to", gate.name, status=1).stderr
    gate.release("promote", "out", "--to", f"{gate.name}-next", status=1)  # the notice still stands
    gate.build(files_recipe("b"))
    gate.evaluate()
    gate.release("promote", "out", "--to", gate.name, "--accept-gap")
    gate.accepts("out")


def test_history_notices_a_record_that_only_a_pack_still_holds(gate):
    gate.promote("a")
    del gate.registry.manifests["app", gate.newest(RELEASE)]
    gate.accepts("out")
    words = ["release", "history", gate.name, "--policy", "policy.toml"]
    assert "is missing" in gate.project.run(*words, status=1).stderr
