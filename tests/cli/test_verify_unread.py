"""What is attached but decides nothing is still named."""

import pytest

from support.gate import (
    CYCLONEDX,
    EVALUATION,
    FAILING,
    KEYS,
    MANIFEST,
    POLICY,
    PROVENANCE,
    SIGNATURE,
    SPDX,
    TWO_PLATFORMS,
)

CERTIFICATE = {"certificate": {"rawBytes": "MAA="}}


def warnings(gate, **options):
    return gate.verdict("out", accepted=True, **options)["warnings"]


@pytest.mark.parametrize(
    ("key", "harness", "reason"),
    [
        ("stranger", "bench@2.0", "that attestation is signed by a key that is not trusted"),
        ("build", "bench@2.0", "that attestation is signed by build.pub, whose role is builder"),
        ("eval", "bench@2.0.0", "the policy does not ask for that one"),
        ("eval", "bench@2.0", "a later pass overrides that"),
    ],
)
def test_a_failure_that_does_not_count_is_a_warning(gate, key, harness, reason):
    gate.build()
    gate.evaluate("--harness", harness, key=key, report=FAILING)
    gate.evaluate("--harness", harness, key="stranger")
    gate.evaluate()
    (warning,) = warnings(gate)
    assert warning.startswith(f"{harness} failed 1 of 2 tests on ")
    assert f", but {reason}" in warning


def test_a_failure_that_the_gate_cannot_place_is_a_warning(gate):
    digest = gate.build().digest
    gate.evaluate(report=FAILING)
    evidence = gate.evidence()
    failure = evidence.statement(EVALUATION)
    evidence.rewrite(EVALUATION, digest[7:], digest, key="eval")
    evidence.attach("new", evidence.sign(failure | {"predicateType": EVALUATION + "1"}, "eval"))
    gate.evaluate()
    unread, unnamed = warnings(gate)
    assert unread.endswith("test-result/v0.11 is present but not understood")
    assert unnamed.endswith("but that attestation is about another image, unnamed")


def test_a_stranger_cannot_bury_the_verdict_in_warnings(gate):
    gate.build()
    gate.evaluate()
    for _ in range(22):
        gate.evaluate(key="stranger", report=FAILING)
    assert warnings(gate)[20:] == ["2 more evaluations do not count; `imgbuild inspect` lists all"]


def test_a_key_in_two_roles_is_a_warning(gate):
    gate.build()
    gate.evaluate()
    assert warnings(gate) == []
    gate.project.write("copy.pub", (gate.path / "build.pub").read_text())
    (warning,) = warnings(gate, policy=POLICY.replace('"eval.pub"', '"eval.pub", "copy.pub"'))
    assert warning.startswith("build.pub holds several roles (builder, evaluator)")


@pytest.mark.parametrize(
    ("kind", "spelling"),
    [
        (SPDX, SPDX + "/v2.3"),
        (CYCLONEDX, CYCLONEDX + "/v1.6"),
        (CYCLONEDX, "https://cyclonedx.org/schema"),
    ],
)
def test_an_sbom_type_may_carry_its_version(gate, kind, spelling):
    gate.build()
    evidence = gate.evidence()
    statement = evidence.statement(kind) | {"predicateType": spelling}
    evidence.replace(kind, evidence.sign(statement, "build"))
    assert "sbom: " in gate.accepts("out", policy=KEYS)


def test_a_keyless_signature_is_named(gate):
    gate.build()
    evidence = gate.evidence()
    keyless = evidence.sign(evidence.statement(SIGNATURE), "stranger")
    evidence.replace(SIGNATURE, keyless | {"verificationMaterial": CERTIFICATE})
    assert "the image signature is keyless" in gate.rejects("out", policy=KEYS)
    evidence.replace(SIGNATURE, {"verificationMaterial": CERTIFICATE, "messageSignature": {}})
    assert "present but not understood: a keyless signature" in gate.rejects("out")


def test_another_tools_artifact_is_named(gate):
    gate.build()
    gate.evidence().attach("notation", b"{}", "application/vnd.cncf.notary.signature")
    named = "not understood: an artifact of type application/vnd.cncf.notary.signature"
    assert named in gate.accepts("out", policy=KEYS)
    gate.evidence().remove(SIGNATURE)
    assert named in gate.rejects("out")


def test_a_buildkit_attestation_is_named(gate):
    gate.build(TWO_PLATFORMS)
    evidence = gate.evidence()
    index = evidence.read(evidence.root)
    annotations = {
        "vnd.docker.reference.type": "attestation-manifest",
        "vnd.docker.reference.digest": index["manifests"][0]["digest"],
    }
    unknown = {"os": "unknown", "architecture": "unknown"}
    attestation = evidence.put(MANIFEST, {"schemaVersion": 2, "layers": []})
    index["manifests"].append(attestation | {"platform": unknown, "annotations": annotations})
    evidence.entries = [evidence.put(evidence.root["mediaType"], index)]
    assert "present but not understood: a BuildKit attestation" in gate.rejects("out", policy=KEYS)
    assert "a BuildKit attestation" in gate.project.run("inspect", "out").stdout


def test_provenance_of_an_older_version_is_not_called_absent(gate):
    gate.build()
    gate.evidence().rewrite(PROVENANCE, "provenance/v1", "provenance/v0.2", key="stranger")
    assert "the provenance is signed by a key that is not" in gate.rejects("out", policy=KEYS)


def test_a_copy_without_its_evidence_says_how_to_restore_it(gate, registry):
    original, copy = f"{registry.host}/app:1", f"{registry.host}/copy"
    digest = gate.build(None, "--push", original).digest
    gate.project.run("push", "out/image", f"{copy}:1")
    said = gate.rejects(f"{copy}:1", policy=KEYS)
    assert f"`imgbuild push ORIGINAL {copy}@{digest}` restores it" in said
    gate.project.run("push", original, f"{copy}@{digest}")
    gate.accepts(f"{copy}:1")
