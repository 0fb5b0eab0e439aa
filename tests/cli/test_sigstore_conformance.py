"""The Sigstore project's own test bundles, and one that GitHub Actions made."""

import base64
import json

import pytest

from support.gate import describe
from support.machine import public_data

GITHUB = "https://token.actions.githubusercontent.com"
BEACON = (
    "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon"
    "/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main"
)
EXPIRED = "the certificate was valid from"
MALFORMED_CHECKPOINT = "checkpoint does not start with an origin, a size and a root hash"

# Each case whose name ends in "_fail", with our words for the reason that its README gives.
FAILURES = {
    "bundle-empty-certificate-chain": "certificate chain is empty",
    "bundle-from-wrong-instance": "from a log that the trusted root does not list",
    "bundle-invalid-base64-signature": '"signature" is not base64',
    "bundle-malformed-json": "invalid JSON",
    "bundle-negative-log-index": '"logIndex" is -1',
    "bundle-unknown-version": "the bundle's version is unknown",
    "bundle-with-root-cert": "brings its own root certificate",
    "checkpoint-bad-keyhint": "checkpoint has no signature by",
    "checkpoint-wrong-roothash": "checkpoint is of another tree",
    "dsse-invalid-sig": "the signature does not match",
    "dsse-mismatch-envelope": "log entry: it records other content",
    "dsse-mismatch-sig": "log entry: it records another signature",
    "inclusion-proof-corrupted-hash": "proof does not lead to the root hash",
    "incorrect-public-key": "log entry: it records another certificate or key",
    "integrated-time-in-future": f"at the time of the log entry: {EXPIRED}",
    "intoto-expired-certificate": f"{EXPIRED} 2030",
    "intoto-log-entry-mismatch": "log entry: it records another signature",
    "intoto-missing-inclusion-proof": "it has no inclusion proof",
    "intoto-set-outside-signing-cert-validity": f"at the time of the log entry: {EXPIRED}",
    "intoto-tsa-timestamp-outside-cert-validity": f"at the time of the timestamp: {EXPIRED}",
    "invalid-checkpoint-signature": "checkpoint does not match its signature",
    "invalid-ct-key": "no SCT from a certificate log of the trusted root",
    "invalid-inclusion-proof": "proof does not lead to the root hash",
    "managed-key-no-key": "it is signed with a key, and has no certificate",
    "managed-key-wrong-key": "key.pub is not a public key",  # its point is not on the curve
    "message-digest-mismatch": "the bundle states the digest of another file",
    "rekor2-checkpoint-missing-log-signature": "checkpoint has no signature by",
    "rekor2-checkpoint-missing-origin": MALFORMED_CHECKPOINT,
    "rekor2-checkpoint-missing-root-hash": MALFORMED_CHECKPOINT,
    "rekor2-checkpoint-missing-size": MALFORMED_CHECKPOINT,
    "rekor2-checkpoint-no-matching-signature": "checkpoint does not match its signature",
    "rekor2-dsse-invalid-sig": "the signature does not match",
    "rekor2-dsse-mismatch-envelope": "log entry: it records other content",
    "rekor2-dsse-mismatch-sig": "log entry: it records another signature",
    "rekor2-no-inclusion-proof": "it has no inclusion proof",
    "rekor2-no-timestamp": "it has no timestamp",
    "rekor2-timestamp-outside-trust-root-tsa-validity": "does not trust the authority",
    "rekor2-timestamp-outside-tsa-cert-validity": f"signature: the timestamp: {EXPIRED}",
    "rekor2-timestamp-payload-mismatch": "the timestamp: it is of another signature",
    "rekor2-timestamp-untrusted-tsa-with-embedded-cert": "the timestamp: no authority",
    "rekor2-timestamp-untrusted-tsa-without-embedded-cert": "the timestamp: no authority",
    "rekor2-timestamp-with-incorrect-time": f"at the time of the timestamp: {EXPIRED}",
    "set-invalid-signature": "signed entry timestamp is not signed by",
    "signature-mismatch": "the signature does not match",
    "trust-root-tlog-missing-validity-start": '"validFor": "start" is missing',
    "wrong-hashedrekord-artifact": "log entry: it records other content",
    "wrong-hashedrekord-cert-and-sig": "log entry: it records another signature",
    "wrong-hashedrekord-entry": "log entry: it records other content",
    "wrong-material": "the signature does not match",
}


def verify(project, case):
    def own(name, default=None):
        return case / name if (case / name).exists() else default

    def text(name, default):
        return own(name).read_text().strip() if own(name) else default

    signer = ["--certificate-identity", text("identity", BEACON)]
    signer += ["--certificate-oidc-issuer", text("issuer", GITHUB)]
    root = own("trusted_root.json", case.parent / "public-good.trusted_root.json")
    return project.run(
        *("verify-blob", own("artifact", case.parent / "a.txt"), "--json", "--trusted-root", root),
        *("--bundle", case / "bundle.sigstore.json"),
        *(["--key", own("key.pub")] if own("key.pub") else signer),
        status=None,
    )


def test_every_valid_case_is_accepted(project):
    cases = [path for path in public_data("sigstore-conformance").iterdir() if path.is_dir()]
    valid = [case for case in cases if not case.name.endswith("_fail")]
    assert len(valid) == 21 and len(cases) == len(valid) + len(FAILURES)
    results = {case.name: verify(project, case) for case in valid}
    assert {name: result.stdout for name, result in results.items() if result.returncode} == {}


@pytest.mark.parametrize("name", FAILURES)
def test_an_invalid_case_fails_for_its_reason(project, name):
    result = verify(project, public_data("sigstore-conformance") / f"{name}_fail")
    answer = json.loads(result.stdout)
    failed = describe(check for check in answer.get("checks", []) if not check["passed"])
    assert result.returncode == (1 if failed else 3)
    assert FAILURES[name] in (failed or answer["error"]["message"])


def test_provenance_from_github_actions(project):
    bundle = public_data("slsa-provenance") / "github-actions.sigstore.json"
    statement = json.loads(
        base64.b64decode(json.loads(bundle.read_text())["dsseEnvelope"]["payload"])
    )
    words = ["verify-blob", "sha256:" + statement["subject"][0]["digest"]["sha256"]]
    words += ["--bundle", bundle, "--certificate-oidc-issuer", GITHUB, "--trusted-root"]
    words += [public_data("sigstore-conformance") / "public-good.trusted_root.json"]
    builder = statement["predicate"]["runDetails"]["builder"]["id"]
    said = project.run(*words, "--certificate-identity", builder).stdout
    workflow = statement["predicate"]["buildDefinition"]["externalParameters"]["workflow"]
    assert f"in a job of {workflow['repository']} at {workflow['ref']}" in said
    assert "witnessed by entry 188622862 of" in said
    said = project.run(*words, "--certificate-identity", BEACON, status=1).stdout
    assert f"it is signed as another identity, {builder}" in said
