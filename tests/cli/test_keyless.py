"""Identities in policies and flags, verify-blob, and what --key keyless hands to cosign."""

import hashlib
import json
import time

import pytest
from cryptography.hazmat.primitives.serialization import Encoding

from support.gate import EVALUATION, MANIFEST, PROVENANCE, SIGNATURE, files_recipe
from support.keyless import BUILDER, OURS, POLICY, ROOT, keyless_image, sign_build, trust
from support.sigstore import (
    ISSUER,
    MAIN,
    REPOSITORY,
    Sigstore,
    encode,
    identity,
    install_cosign,
    job,
    person,
    sha256,
    sign,
    token,
)

BUILD = job("build")["subject"]
TRUST = ["--certificate-oidc-issuer", ISSUER, "--trusted-root", "root.json"]


@pytest.mark.parametrize("log", [False, True], ids=["timestamps", "log"])
def test_a_policy_needs_no_key(gate, log):
    said = keyless_image(gate, Sigstore(log=log))
    assert f"signature: signed by {BUILD}\nidentified by {ISSUER}\n" in said
    assert f"in a job of {REPOSITORY} at {MAIN}" in said
    assert ("witnessed by entry 0 of https://log.example.com and a timestamp" in said) == log
    assert f"signed by {REPOSITORY}/evaluate.yml@{MAIN}" in said


def test_keys_and_identities_stand_together(gate):
    trust(gate, policy=ROOT + '[keys]\nevaluator = ["eval.pub"]\n' + BUILDER + "[evaluation]\n")
    gate.build()
    gate.evaluate()
    sign_build(gate)
    gate.evidence().attach(EVALUATION, Sigstore("theirs").bundle(b"{}", person("a@example.org")))
    assert "signed by eval.pub" in gate.accepts("out")


def test_the_certificate_states_the_source_where_the_provenance_does_not(gate):
    rules = f'[provenance]\nsource = "{REPOSITORY}.git"\nref = "main"\n'
    trust(gate, policy=ROOT + BUILDER + identity("builder", "*@example.com") + rules)
    gate.build()
    sign_build(gate)
    assert gate.verdict("out", accepted=True)["warnings"] == []

    sign_build(gate, person("dev@example.com"))
    assert "its source is not stated" in gate.rejects("out")
    statement = gate.evidence().statement(PROVENANCE)
    source = {"repository": REPOSITORY, "ref": MAIN}
    statement["predicate"]["buildDefinition"]["externalParameters"]["source"] = source
    text = json.dumps(statement, separators=(",", ":")).encode()
    gate.evidence().replace(PROVENANCE, OURS.bundle(text, person("dev@example.com")))
    gate.project.write("out/provenance.json", text)
    (warning,) = gate.verdict("out", accepted=True)["warnings"]
    assert "the certificate of dev@example.com names no repository" in warning


def test_cosigns_flags(gate):
    keyless_image(gate)
    run = gate.project.run
    run("verify", "out", *TRUST, "--certificate-identity", BUILD)
    run("verify", "out", *TRUST, "--certificate-identity", BUILD[:-1], status=1)
    run("verify", "out", *TRUST, "--certificate-identity", f"{REPOSITORY}/*", status=1)
    for regexp, status in {
        r"^https://git\.example\.com/(?:platform|ops)/[\w\-]+/build\.yml@": 0,
        r"^https://git\.example\.com/[[:alpha:]/]+\.yml@refs/heads/main\d*$": 0,
        r"^https://git\.example\.com/\d+": 1,
        r"^https://git\.example\.com/platform[\.]images": 1,
        r"(?i)^HTTPS": 2,
        r"^\pL": 2,
        "^(": 2,
        "^a\\": 2,
        "^[[:alpha": 2,
    }.items():
        run("verify", "out", *TRUST, "--certificate-identity-regexp", regexp, status=status)
    loose = run("verify", "out", *TRUST, "--certificate-identity-regexp", "example").stderr
    assert "trusts any name that contains a match" in loose


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["--certificate-identity", "a"], "give either --certificate-oidc-issuer or"),
        (TRUST, "give either --certificate-identity or"),
        ([*TRUST, "--certificate-identity="], "needs a value"),
        ([*TRUST[:2], "--certificate-identity", "a"], "needs --trusted-root"),
        ([*TRUST, "--certificate-identity", "a", "--key", "a.pub"], "give either --key"),
        (["--policy", "policy.toml", *TRUST[2:]], "a policy names its own"),
        (["--key", "keyless"], "keyless has no public key"),
    ],
)
def test_half_an_identity_is_refused(project, words, said):
    assert said in project.run("verify", "out", *words, status=2).stderr


@pytest.mark.parametrize(
    ("policy", "said"),
    [
        (BUILDER, "[[identity]] needs trusted_root"),
        (ROOT + identity("boss", "a"), 'a role is builder, evaluator, scanner or release, not "b'),
        (ROOT + identity([], "a"), '"role" cannot be empty'),
        (ROOT + identity("builder", "*"), "this trusts everyone who has an account"),
        (ROOT + identity("builder", ""), '"subject" cannot be empty'),
        (ROOT + identity("builder", "^https://a/.*"), "not a regular expression"),
        (ROOT + identity("builder", "a", issuer="https://*"), "exact URL"),
        (ROOT + identity("evaluator", "a"), "names no builder key"),
        (ROOT + '[[identity]]\nrole = "builder"\nsubject = "a"\n', "issuer"),
        (ROOT.replace("root.json", "none.json") + BUILDER, "none.json"),
    ],
)
def test_a_mistaken_identity_is_refused(project, policy, said):
    project.write("root.json", json.dumps(OURS.trusted_root()))
    project.write("policy.toml", policy)
    assert said in project.run("verify", "out", "--policy", "policy.toml", status=3).stderr


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"mediaType": "application/json"}, "this is not a Sigstore trusted root"),
        ({"tLogs": []}, '"tLogs" is no part of a trusted root'),
        ({"tlogs": {}}, '"tlogs"'),
        ({"tlogs": [{}]}, "the log (unnamed)"),
        ({"timestampAuthorities": []}, "neither a transparency log nor a timestamp authority"),
        ({"certificateAuthorities": [{}]}, "it has no certificate"),
    ],
)
def test_a_trusted_root_that_would_check_less_is_refused(project, change, said):
    project.write("root.json", json.dumps(OURS.trusted_root() | change))
    words = ["verify", "out", *TRUST, "--certificate-identity", BUILD]
    assert said in project.run(*words, status=3).stderr


@pytest.mark.parametrize("suffix", ["sig", "att"])
def test_cosign_2s_tags_with_a_log_entry(gate, registry, suffix):
    sigstore, now = Sigstore(log=True), time.time()
    trust(gate, sigstore, ROOT + BUILDER + "[provenance]\nrequired = false\n")
    image = gate.build(None, "--push", f"{registry.host}/app:1", key=None)
    key, certificate = sigstore.certify(job("build"), now)
    pem = certificate.public_bytes(Encoding.PEM)

    def hashed(content):
        return {"algorithm": "sha256", "value": sha256(content).hex()}

    if suffix == "sig":
        media_type, kind = "application/vnd.dev.cosign.simplesigning.v1+json", "hashedrekord"
        content = json.dumps({"critical": {"image": {"docker-manifest-digest": image.digest}}})
        signature = encode(sign(key, content := content.encode()))
        logged = {"content": signature, "publicKey": {"content": encode(pem)}}
        spec = {"data": {"hash": hashed(content)}, "signature": logged}
    else:
        media_type, kind, signature = "application/vnd.dsse.envelope.v1+json", "intoto", ""
        subject = [{"digest": {"sha256": image.digest[7:]}}]
        statement = {"_type": "https://in-toto.io/Statement/v0.1", "predicateType": SIGNATURE}
        envelope, payload, _ = sigstore.envelope(key, statement | {"subject": subject})
        content = json.dumps(envelope).encode()
        hashes = {"hash": hashed(content), "payloadHash": hashed(payload)}
        spec = {"content": hashes, "publicKey": encode(pem)}

    def publish(promise):
        annotations = {
            "dev.cosignproject.cosign/signature": signature,
            "dev.sigstore.cosign/certificate": pem.decode(),
            "dev.sigstore.cosign/bundle": json.dumps(promise),
        }
        layer = registry.put_blob("app", content, media_type) | {"annotations": annotations}
        config = registry.put_blob("app", b"{}", "application/vnd.oci.image.config.v1+json")
        manifest = {"schemaVersion": 2, "mediaType": MANIFEST, "config": config, "layers": [layer]}
        registry.put_manifest("app", f"{image.digest.replace(':', '-')}.{suffix}", manifest)

    promise = sigstore.promise(kind, spec, now)
    publish(promise)
    assert "witnessed by entry 0 of" in gate.accepts(f"{registry.host}/app:1")
    promise["Payload"]["integratedTime"] += 1
    publish(promise)
    assert "signed entry timestamp is not signed by" in gate.rejects(f"{registry.host}/app:1")


def test_verify_blob(gate):
    trust(gate)
    gate.project.write("tool", "#!/bin/sh\n")
    digest = sha256(b"#!/bin/sh\n").hex()
    statement = {"_type": "https://in-toto.io/Statement/v1", "predicateType": PROVENANCE}

    def verify(operand, *words, subject=None, status=0, **options):
        subjects = [{"digest": {"sha256": digest} if subject is None else subject}]
        bundle = OURS.bundle(statement | {"subject": subjects}, job("build"))
        gate.project.write("b.json", "\ufeff" + json.dumps(bundle, indent=1).replace("\n", "\r\n"))
        words = ["--bundle", "b.json", *TRUST, "--certificate-identity", BUILD, *words]
        return gate.project.run("verify-blob", operand, *words, status=status, **options).stdout

    assert f"accepted sha256:{digest}" in verify("tool", "--type", PROVENANCE)
    verify(f"sha256:{digest}")
    verify("-", input="#!/bin/sh\n")
    verify("tool", subject={"sha512": hashlib.sha512(b"#!/bin/sh\n").hexdigest()})
    verify("missing", status=3)
    assert f"is of type {PROVENANCE}, not" in verify("tool", "--type", EVALUATION, status=1)
    for subject in ({}, {"sha256": ""}, {"md5": "0"}, {"sha256": digest, "sha512": "0" * 128}):
        assert "is about another file" in verify("tool", subject=subject, status=1)
    gate.project.write(f"sha256:{digest}", "something else")
    assert "is about another file" in verify(f"sha256:{digest}", status=1)


def test_verify_blob_with_a_key(gate):
    trust(gate)
    image = gate.build()
    gate.project.write("b.json", json.dumps(gate.evidence().bundle(PROVENANCE)))
    words = ["verify-blob", image.digest, "--bundle", "b.json", "--key"]
    gate.project.run(*words, "build.pub")
    assert "does not match" in gate.project.run(*words, "eval.pub", status=1).stdout
    said = gate.project.run(*words, "build.pub", "--trusted-root", "root.json", status=1).stdout
    assert "it has no timestamp" in said


def as_job(name, **claims):
    return ["--key", "keyless", "--identity-token", token(job(name, **claims))]


def test_every_step_of_a_release_signs_through_cosign(gate, registry):
    project, channel = gate.project, f"{registry.host}/app:prod"
    trust(gate, policy=POLICY + identity("release", f"{REPOSITORY}/release.yml@{MAIN}"))
    install_cosign(project)
    project.env["TMPDIR"] = str(project.write("tmp/keep", "").parent)
    cache = ["--cache-to", f"{registry.host}/cache", "--cache-signing-key", "stranger.key"]
    gate.build(None, *as_job("build"), *cache, key=None)
    project.write("report.xml", '<testsuite><testcase name="a"/></testsuite>')
    report = ["--evaluation", "report.xml", "--harness", "bench@2.0", "--key", "keyless"]
    variable = {"TOKEN": token(job("evaluate"))}
    project.run("attest", "out", *report, "--identity-token", "env:TOKEN", env=variable)
    gate.accepts("out")

    promote = ["release", "promote", "out", "--to", channel, "--policy", "policy.toml"]
    refusal = project.run(*promote, *as_job("build"), status=1).stderr
    assert (
        "the policy would not trust the new attestation: it is signed as another identity"
        in refusal
    )
    assert registry.digest("app", "prod") is None
    project.run(*promote, *as_job("release"))
    history = project.json("release", "history", channel, "--policy", "policy.toml")
    assert [record["signer"] for record in history["records"]] == [job("release")["subject"]]

    deprecate = ["release", "deprecate", channel, "--policy", "policy.toml", "--reason", "old"]
    project.run(*deprecate, *as_job("evaluate"), status=1)
    gate.accepts(channel)
    project.run(*deprecate, *as_job("release"))
    assert "deprecated" in gate.rejects(channel)
    assert "=ey" not in (gate.path / "cosign.log").read_text()
    assert [path.name for path in (gate.path / "tmp").iterdir()] == ["keep"]


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["--key", "keyless"], 4, "no identity token"),
        (as_job("build", statement="{}"), 5, "cosign did not sign our statement"),
        (["--key", "keyless", "--identity-token", "no/file"], 3, "neither a file nor an OIDC"),
        (["--key", "keyless", "--identity-token", "env:UNSET"], 3, "UNSET holds no OIDC token"),
        (["--key", "keyless", "--signing-config", "recipe.toml"], 2, "needs --trusted-root"),
        (["--identity-token", "eyJ"], 2, "go with --key keyless"),
    ],
)
def test_a_build_that_cannot_be_signed_leaves_nothing(project, words, status, said):
    install_cosign(project)
    assert said in project.refuse(files_recipe(), status, *words)
    assert not (project.path / "out").exists()


def test_a_missing_cosign_is_found_before_the_build(project):
    said = project.refuse("not a recipe", 5, "--key", "keyless", env={"PATH": "/nonexistent"})
    assert "cosign is not installed" in said
