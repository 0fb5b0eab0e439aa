"""Each way of passing for a trusted identity is rejected, by the check that is meant to."""

import base64
import json
import time

from cryptography.x509.oid import ExtendedKeyUsageOID

from support.gate import EVALUATION, FAILING, PROVENANCE, SIGNATURE, encode
from support.keyless import OURS, POLICY, ROOT, keyless_image, sign_build, trust
from support.sigstore import MAIN, REPOSITORY, Sigstore, identity, job
from support.tampering import Table

rejected_with = Table(keyless_image)

UNTRUSTED = "signature: the image signature is keyless, and names an identity that is not trusted"
ANY_BRANCH = ROOT + identity("builder", f"{REPOSITORY}/build.yml@*")
DAY = 86400


def edit_material(evidence, kind, **members):
    bundle = evidence.bundle(kind)
    bundle["verificationMaterial"] |= members
    evidence.replace(kind, bundle)


def add_failure(gate, evidence, shift=None, at=None):
    """Returns the bundles of the pass and of the failure, and leaves neither attached."""
    passed = evidence.bundle(EVALUATION)
    evidence.remove(EVALUATION)
    gate.evaluate(report=FAILING, shift=shift)
    failed = OURS.bundle(evidence.statement(EVALUATION), job("evaluate"), at)
    evidence.remove(EVALUATION)
    return passed, failed


@rejected_with(f"{UNTRUSTED}: {REPOSITORY}/release.yml@{MAIN}")
def another_workflow(gate, evidence):
    sign_build(gate, job("release"))


@rejected_with(f"{UNTRUSTED}: {REPOSITORY}/build.yml@{MAIN} of https://ci.example.org")
def another_issuer(gate, evidence):
    sign_build(gate, job("build", issuer="https://ci.example.org"))


@rejected_with(f"{UNTRUSTED}: {REPOSITORY}/build.yml@refs/heads/main-2")
def another_branch(gate, evidence):
    sign_build(gate, job("build", ref="refs/heads/main-2"))


@rejected_with("the evaluation is keyless, and names an identity that is not trusted")
def branch_named_to_end_like_the_pattern(gate, evidence):
    OURS.sign_again(evidence, EVALUATION, job("evaluate", ref=f"refs/heads/x@{MAIN}"))


@rejected_with("is keyless, and names an identity that is not trusted: nobody")
def subject_cut_short_by_a_nul(gate, evidence):
    sign_build(gate, job("build", subject=f"{REPOSITORY}/build.yml@{MAIN}\0.example.org"))


@rejected_with(f"the evaluation is signed by {REPOSITORY}/build.yml@{MAIN}, whose role is builder")
def builder_vouches_for_the_evaluation(gate, evidence):
    OURS.sign_again(evidence, EVALUATION, job("build"))


@rejected_with("no authority of the trusted root issued the certificate")
def right_name_from_another_authority(gate, evidence):
    forged = Sigstore("theirs").bundle(evidence.statement(SIGNATURE), job("build"))
    evidence.replace(SIGNATURE, OURS.stamped(forged, time.time()))


@rejected_with("the certificate is not for code signing")
def certificate_for_a_web_server(gate, evidence):
    OURS.sign_again(evidence, SIGNATURE, job("build"), use=ExtendedKeyUsageOID.SERVER_AUTH)


@rejected_with("the signature does not match the content")
def certificate_borrowed_from_a_real_record(gate, evidence):
    real = evidence.bundle(SIGNATURE)["verificationMaterial"]["certificate"]
    OURS.sign_again(evidence, PROVENANCE, job("release"))
    edit_material(evidence, PROVENANCE, certificate=real)


@rejected_with("the signature does not match the content")
def changed_payload(gate, evidence):
    evidence.rewrite(PROVENANCE, "builder:local", "builder:trusted")


@rejected_with("at the time of the timestamp: the certificate was valid from")
def key_used_after_its_certificate_expired(gate, evidence):
    old = OURS.bundle(evidence.statement(SIGNATURE), job("build"), time.time() - DAY)
    evidence.replace(SIGNATURE, OURS.stamped(old, time.time()))


@rejected_with("the timestamp: it is of another signature")
def timestamp_borrowed_from_another_record(gate, evidence):
    stamps = evidence.bundle(SIGNATURE)["verificationMaterial"]["timestampVerificationData"]
    edit_material(evidence, PROVENANCE, timestampVerificationData=stamps)


@rejected_with("the timestamp: no authority of the trusted root signed it")
def timestamp_from_another_authority(gate, evidence):
    evidence.replace(SIGNATURE, Sigstore("theirs").stamped(evidence.bundle(SIGNATURE), time.time()))


@rejected_with("the timestamp: it does not match its authority's signature")
def timestamp_with_an_edited_time(gate, evidence):
    bundle = OURS.stamped(evidence.bundle(SIGNATURE), 1893456000)
    (stamp,) = bundle["verificationMaterial"]["timestampVerificationData"]["rfc3161Timestamps"]
    now = time.strftime("%Y%m%d%H%M%SZ", time.gmtime()).encode()
    response = base64.b64decode(stamp["signedTimestamp"])
    stamp["signedTimestamp"] = encode(response.replace(b"20300101000000Z", now))
    evidence.replace(SIGNATURE, bundle)


@rejected_with("it is in no transparency log, and the trusted root lists one")
def signature_kept_out_of_the_log(gate, evidence):
    trust(gate, Sigstore(log=True))


@rejected_with("the certificate has no SCT")
def certificate_kept_out_of_the_log(gate, evidence):
    root = OURS.trusted_root() | {"ctlogs": Sigstore(log=True).trusted_root()["tlogs"]}
    gate.project.write("root.json", json.dumps(root))


@rejected_with("evaluation: the evaluation is about another image")
def evaluation_of_another_image(gate, evidence):
    statement = evidence.statement(EVALUATION)
    statement["subject"][0]["digest"]["sha256"] = "1" * 64
    evidence.replace(EVALUATION, OURS.bundle(statement, job("evaluate")))


@rejected_with("evidence: the attestation sha256:")
def failure_stripped_of_its_timestamp(gate, evidence):
    passed, failed = add_failure(gate, evidence)
    del failed["verificationMaterial"]["timestampVerificationData"]
    evidence.attach(EVALUATION, passed)
    evidence.attach(EVALUATION, failed)


@rejected_with("does not verify as signed by any identity: a certificate is not X.509")
def failure_with_a_spoiled_certificate(gate, evidence):
    passed, failed = add_failure(gate, evidence)
    failed["verificationMaterial"]["certificate"]["rawBytes"] = "MAA="
    evidence.attach(EVALUATION, passed)
    evidence.attach(EVALUATION, failed)


@rejected_with("evaluation: bench@2.0 failed 1 of 2 tests")
def pass_stamped_again_after_a_failure(gate, evidence):
    passed, failed = add_failure(gate, evidence, at=time.time() + 60)
    evidence.attach(EVALUATION, OURS.stamped(passed, time.time() + 120))
    evidence.attach(EVALUATION, failed)


@rejected_with("evaluation: bench@2.0 failed 1 of 2 tests")
def later_failure_dated_before_the_pass(gate, evidence):
    for bundle in add_failure(gate, evidence, shift="-1d", at=time.time() + 2):
        evidence.attach(EVALUATION, bundle)


@rejected_with("evaluation: bench@2.0 has expired")
def old_pass_dated_today(gate, evidence):
    OURS.sign_again(evidence, EVALUATION, job("evaluate"), at=time.time() - 91 * DAY)


@rejected_with(f"provenance: by its certificate, it was built from refs/heads/dev, not {MAIN}")
def provenance_that_lies_about_its_branch(gate, evidence):
    trust(gate, policy=f'{ANY_BRANCH}[provenance]\nref = "{MAIN}"\n')
    statement = evidence.statement(PROVENANCE)
    statement["predicate"]["buildDefinition"]["externalParameters"]["source"] = {"ref": MAIN}
    evidence.replace(PROVENANCE, OURS.bundle(statement, job("build", ref="refs/heads/dev")))


@rejected_with("provenance: by its certificate, its source is https://git.example.com/fork, not")
def shared_workflow_called_from_a_fork(gate, evidence):
    trust(gate, policy=f'{POLICY}[provenance]\nsource = "{REPOSITORY}"\n')
    statement = evidence.statement(PROVENANCE)
    source = {"repository": REPOSITORY}
    statement["predicate"]["buildDefinition"]["externalParameters"]["source"] = source
    fork = job("build", repository="https://git.example.com/fork")
    evidence.replace(PROVENANCE, OURS.bundle(statement, fork))


@rejected_with("built from commit bbbbbbbbbbbb, but its certificate is for a job at aaaaaaaaaaaa")
def job_on_the_right_branch_that_built_another_commit(gate, evidence):
    trust(gate, policy=f'{POLICY}[provenance]\nref = "{MAIN}"\n')
    statement = evidence.statement(PROVENANCE)
    statement["predicate"]["buildDefinition"]["externalParameters"]["source"] = {"commit": "b" * 40}
    evidence.replace(PROVENANCE, OURS.bundle(statement, job("build", commit="a" * 40)))


@rejected_with(f"{UNTRUSTED}: {REPOSITORY}/build.yml@{MAIN} of https://ci.example.com, in")
def identity_bound_to_another_repository(gate, evidence):
    trust(gate, policy=ROOT + identity("builder", "*", source="https://git.example.com/other"))


test_tampering_is_rejected = rejected_with.test()
