"""Each way of cheating the gate is rejected, by the check that is meant to catch it."""

import json
import shutil

from support.gate import (
    CYCLONEDX,
    EVALUATION,
    FAILING,
    IN_TOTO,
    PROVENANCE,
    SIGNATURE,
    SPDX,
    Evidence,
    encode,
    files_recipe,
    pod,
    pods,
)
from support.tampering import Table, accepted_image, other_image

rejected_with = Table()


def deployed(gate, *items):
    gate.project.write("pods.json", pods(*items))
    return ["out", "--deployed", "pods.json"]


@rejected_with("digests: a layer is damaged")
def changed_layer(gate, evidence):
    evidence.damage(evidence.read(evidence.root)["layers"][0])


@rejected_with("digests: a layer is damaged: out/evidence: the blob")
def missing_layer(gate, evidence):
    evidence.path(evidence.read(evidence.root)["layers"][0]).unlink()


@rejected_with("digests: image sha256:")
def changed_config(gate, evidence):
    evidence.damage(evidence.read(evidence.root)["config"])


@rejected_with("digests: out/evidence: expected sha256:")
def changed_manifest(gate, evidence):
    evidence.damage(evidence.root)


@rejected_with("provenance: no provenance is attached")
def changed_config_with_every_digest_made_right(gate, evidence):
    root, manifest = evidence.root, evidence.read(evidence.root)
    config = evidence.read(manifest["config"])
    config["config"]["Entrypoint"] = ["/evil"]
    manifest["config"] = evidence.put(manifest["config"]["mediaType"], config)
    forged = {**root, **evidence.put(root["mediaType"], manifest)}
    evidence.entries = [forged if entry == root else entry for entry in evidence.entries]


@rejected_with("folder: out/image: expected sha256:")
def changed_layer_in_the_plain_layout(gate, evidence):
    plain = Evidence(gate.path / "out/image", gate.path)
    plain.damage(plain.read(plain.root)["layers"][0])


@rejected_with("folder: out/image holds another image")
def swapped_plain_layout(gate, evidence):
    other_image(gate)
    shutil.rmtree(gate.path / "out/image")
    shutil.move(gate.path / "other/image", gate.path / "out/image")


@rejected_with("folder: out/sbom.spdx.json is not what the builder signed")
def edited_sbom_file(gate, evidence):
    path = gate.path / "out/sbom.spdx.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), "packages": []}))


@rejected_with("folder: out/provenance.json is not what the builder signed")
def edited_provenance_file(gate, evidence):
    path = gate.path / "out/provenance.json"
    path.write_text(path.read_text().replace("builder:local", "builder:trusted"))


@rejected_with("evidence: evidence sha256:")
def damaged_record(gate, evidence):
    evidence.damage(evidence.layer(SPDX))


@rejected_with("is missing")
def deleted_blob_of_a_failed_evaluation(gate, evidence):
    gate.evaluate(report=FAILING)
    evidence.path(evidence.read(evidence.records(EVALUATION)[-1])["layers"][0]).unlink()


@rejected_with("provenance: the provenance does not match its signature by build.pub")
def changed_payload(gate, evidence):
    evidence.rewrite(PROVENANCE, "builder:local", "builder:trusted")


@rejected_with("evaluation: the evaluation does not match its signature by eval.pub")
def failure_edited_into_a_pass(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(report=FAILING)
    evidence.rewrite(EVALUATION, "FAILED", "PASSED")


@rejected_with("does not match its signature by eval.pub")
def later_failure_spoiled_to_revive_a_pass(gate, evidence):
    passed = evidence.bundle(EVALUATION)
    evidence.remove(EVALUATION)
    gate.evaluate(report=FAILING)
    evidence.rewrite(EVALUATION, "bench", "other")
    evidence.attach(EVALUATION, passed)


@rejected_with("sbom: the SPDX SBOM does not match its signature")
def signature_from_another_record(gate, evidence):
    bundle = evidence.bundle(SPDX)
    bundle["dsseEnvelope"]["signatures"] = evidence.bundle(CYCLONEDX)["dsseEnvelope"]["signatures"]
    evidence.replace(SPDX, bundle)


@rejected_with("provenance: the provenance does not match its signature")
def emptied_signature(gate, evidence):
    bundle = evidence.bundle(PROVENANCE)
    bundle["dsseEnvelope"]["signatures"] = [{"sig": ""}]
    evidence.replace(PROVENANCE, bundle)


@rejected_with("provenance: the provenance is unsigned")
def stripped_envelope(gate, evidence):
    evidence.replace(PROVENANCE, evidence.statement(PROVENANCE), IN_TOTO)


@rejected_with("provenance: the provenance is unsigned")
def unsigned_build(gate, evidence):
    gate.build(key=None)
    gate.evaluate()


@rejected_with("signature: the image signature is signed by a key that is not trusted")
def wrong_key(gate, evidence):
    gate.build(key="stranger")
    gate.evaluate()


@rejected_with("provenance: the provenance does not match its signature by build.pub")
def stranger_who_claims_the_builders_key(gate, evidence):
    forged = evidence.sign(evidence.statement(PROVENANCE), "stranger")
    forged["verificationMaterial"] = evidence.bundle(PROVENANCE)["verificationMaterial"]
    evidence.replace(PROVENANCE, forged)


@rejected_with("the evaluation is signed by build.pub, whose role is builder, not evaluator")
def builder_vouches_for_the_evaluation(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(key="build")


@rejected_with("the provenance is signed by eval.pub, whose role is evaluator, not builder")
def evaluator_vouches_for_the_build(gate, evidence):
    gate.build(key="eval")
    gate.evaluate()


@rejected_with("evaluation: the evaluation is about another image")
def another_images_valid_evaluation(gate, evidence):
    evidence.replace(EVALUATION, other_image(gate).bundle(EVALUATION))


@rejected_with("provenance: the provenance is about another image")
def another_images_valid_provenance(gate, evidence):
    evidence.replace(PROVENANCE, other_image(gate).bundle(PROVENANCE))


@rejected_with("provenance: no provenance is attached")
def sbom_labelled_as_provenance(gate, evidence):
    evidence.replace(PROVENANCE, evidence.bundle(SPDX))


@rejected_with("evaluation: no evaluation is attached")
def swapped_predicate_type(gate, evidence):
    evidence.rewrite(EVALUATION, EVALUATION, "https://example.com/note/v1", key="eval")


@rejected_with("provenance: no provenance is attached")
def payload_of_another_type(gate, evidence):
    signed = evidence.sign(evidence.statement(PROVENANCE), "build", "application/json")
    evidence.replace(PROVENANCE, signed)


@rejected_with('is unreadable: invalid JSON: duplicate key "result"')
def duplicate_key_in_a_signed_statement(gate, evidence):
    passed = '"result":"PASSED"'
    evidence.rewrite(EVALUATION, passed, passed + ',"result":"FAILED"', key="eval")


@rejected_with('is unreadable: invalid JSON: duplicate key "payload"')
def duplicate_key_in_a_bundle(gate, evidence):
    text = json.dumps(evidence.bundle(PROVENANCE))
    text = text.replace('"payload":', f'"payload": "{encode(b"{}")}", "payload":')
    evidence.replace(PROVENANCE, text.encode())


@rejected_with("signature: no image signature is attached")
def missing_signature(gate, evidence):
    evidence.remove(SIGNATURE)


@rejected_with("sbom: no CycloneDX SBOM is attached")
def missing_sbom(gate, evidence):
    evidence.remove(CYCLONEDX)


@rejected_with("evaluation: no evaluation is attached")
def missing_evaluation(gate, evidence):
    evidence.remove(EVALUATION)


@rejected_with("evaluation: bench@2.0 failed 1 of 2 tests")
def later_failure(gate, evidence):
    gate.evaluate(report=FAILING)


@rejected_with("evaluation: bench@2.0 failed")
def old_pass_attached_again_after_a_failure(gate, evidence):
    passed = evidence.bundle(EVALUATION)
    gate.evaluate(report=FAILING)
    evidence.attach(EVALUATION, passed)


@rejected_with("evaluation: bench@2.0 has expired")
def expired_evaluation(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(shift="-91d")


@rejected_with("in the future")
def evaluation_dated_in_the_future(gate, evidence):
    gate.evaluate(shift="+1d")


@rejected_with("there is no trusted evaluation by bench@2.0, only by bench@2.0.1")
def another_version_of_the_harness(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate("--harness", "bench@2.0.1")


@rejected_with("evaluation: bench@2.0 ran on linux/s390x")
def evaluation_of_another_platform(gate, evidence):
    platform = evidence.statement(EVALUATION)["predicate"]["platform"]
    evidence.rewrite(EVALUATION, platform, "linux/s390x", key="eval")


@rejected_with("evaluation: bench@2.0 names another lock")
def evaluation_of_another_lock(gate, evidence):
    (lock,) = evidence.statement(EVALUATION)["predicate"]["configuration"]
    evidence.rewrite(EVALUATION, lock["digest"]["sha256"], "1" * 64, key="eval")


@rejected_with('evaluation: bench@2.0 is unreadable: "attestedOn"')
def undated_evaluation(gate, evidence):
    evidence.rewrite(EVALUATION, "attestedOn", "someTime", key="eval")


@rejected_with("deployed: no container was found")
def empty_pod_list(gate, evidence):
    return deployed(gate)


@rejected_with("deployed: no container is left to check")
def every_container_ignored(gate, evidence):
    return [*deployed(gate, pod(evidence.root["digest"])), "--ignore", "*"]


@rejected_with("deployed: prod/debug/c0 runs another image")
def debugging_container_beside_the_right_one(gate, evidence):
    intruder = pod("sha256:" + "1" * 64, name="debug", kind="ephemeralContainer")
    return deployed(gate, pod(evidence.root["digest"]), intruder)


@rejected_with("deployed: prod/web/c0 runs another image")
def spec_that_names_the_right_digest_while_another_runs(gate, evidence):
    return deployed(gate, pod("sha256:" + "1" * 64, image="app@" + evidence.root["digest"]))


test_tampering_is_rejected = rejected_with.test()


def test_a_moved_tag_is_rejected(gate, registry):
    accepted_image(gate)
    tag = f"{registry.host}/app:prod"
    gate.project.run("push", "out", tag)
    gate.accepts(tag)
    patched = gate.build(files_recipe("patched"), "--push", f"{registry.host}/app:next", output="b")
    registry.move_tag("app", "prod", patched.digest)
    assert gate.rejects(tag) == "evaluation: no evaluation is attached"


def test_a_record_that_the_registry_altered_is_rejected(gate, registry):
    accepted_image(gate)
    gate.project.run("push", "out", f"{registry.host}/app")
    stored = registry.blob_path(gate.evidence().layer(EVALUATION)["digest"])
    stored.write_bytes(stored.read_bytes().replace(b"payloadType", b"payloadTyqe"))
    assert "expected sha256:" in gate.rejects(f"{registry.host}/app:latest")
