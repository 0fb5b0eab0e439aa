"""cosign and oras accept our evidence, and we theirs, through a real registry."""

import base64
import json

import pytest

from support.cosign import OFFLINE_SIGNING, Enclave, cosign_verifications
from support.debian import recipe
from support.gate import (
    CYCLONEDX,
    EVALUATION,
    PROVENANCE,
    SIGNATURE,
    SOURCES,
    SPDX,
    Gate,
    files_recipe,
    openssl,
)

FOREIGN_PROVENANCE = {
    "buildDefinition": {
        "buildType": "https://ci.example.com/build/v1",
        "externalParameters": {"workflow": {"repository": "https://git.example.com/team/app"}},
    },
    "runDetails": {"builder": {"id": "https://ci.example.com/runner"}},
}
FOREIGN_POLICY = """
    [keys]
    builder = ["cosign.pub"]
    evaluator = ["eval.pub"]
    [provenance]
    source = "https://git.example.com/team/app"
    builder_id = "https://ci.example.com/runner"
"""


@pytest.fixture(params=[False, True], ids=["open", "login"])
def enclave(request, project):
    with Enclave(project, login=request.param) as enclave:
        yield enclave


def test_cosign_and_oras_accept_a_pushed_build(enclave, archive):
    gate, reference = Gate(enclave.project), f"{enclave.registry.host}/team/app:1"
    gate.build(recipe(apt="scripts = false"), "--push", reference)
    gate.evaluate(image=reference)

    signature, *attestations = (
        enclave.run("cosign", *words).stdout
        for words in cosign_verifications(reference, "build.pub")
    )
    assert SIGNATURE in signature
    statements = [json.loads(base64.b64decode(json.loads(a)["payload"])) for a in attestations]
    assert [s["predicateType"] for s in statements] == [PROVENANCE, SPDX, CYCLONEDX]
    evaluation = ["verify-attestation", "--insecure-ignore-tlog", "--type", EVALUATION, reference]
    enclave.run("cosign", *evaluation, "--key", "eval.pub")
    assert enclave.run("cosign", *evaluation, "--key", "build.pub", check=False).returncode

    listed = enclave.run("oras", "discover", "--plain-http", "--format", "json", reference).stdout
    for kind in (SIGNATURE, PROVENANCE, SPDX, CYCLONEDX, SOURCES, EVALUATION):
        assert f'"{kind}"' in listed
    gate.accepts(reference)


@pytest.mark.parametrize("algorithm", ["ed25519", "rsa"])
def test_cosign_accepts_the_other_kinds_of_key(project, algorithm):
    with Enclave(project) as enclave:
        reference = f"{enclave.registry.host}/app:1"
        project.write("k.key", openssl("genpkey", "-quiet", "-algorithm", algorithm))
        project.write("k.pub", openssl("pkey", "-pubout", "-in", project.path / "k.key"))
        Gate(project).build(None, "--push", reference, key="k")
        enclave.run("cosign", *cosign_verifications(reference, "k.pub")[1])


@pytest.mark.parametrize("layout", ["--new-bundle-format=true", "--new-bundle-format=false"])
def test_an_image_that_cosign_attested_is_gated(enclave, layout):
    gate, name = Gate(enclave.project), f"{enclave.registry.host}/foreign"
    digest = gate.build(key=None).digest
    reference = f"{name}@{digest}"
    enclave.run(
        "oras", "cp", "--from-oci-layout", "--to-plain-http", "out/image:latest", name + ":1"
    )
    enclave.run("cosign", "generate-key-pair")
    signing = [*OFFLINE_SIGNING, layout, "--key", "cosign.key"]
    assert "no image signature is attached" in gate.rejects(reference, "--key", "cosign.pub")

    enclave.run("cosign", "sign", *signing, reference)
    assert gate.rejects(reference, "--key", "cosign.pub") == "provenance: no provenance is attached"
    signed_only = '[keys]\nbuilder = ["cosign.pub"]\n[provenance]\nrequired = false'
    assert "signed by cosign.pub" in gate.accepts(reference, policy=signed_only)

    enclave.project.write("provenance.json", json.dumps(FOREIGN_PROVENANCE))
    predicate = ["--type", "slsaprovenance1", "--predicate", "provenance.json"]
    enclave.run("cosign", "attest", *signing, *predicate, reference)
    assert "built by https://ci.example.com/runner" in gate.accepts(
        reference, policy=FOREIGN_POLICY
    )
    assert "not trusted" in gate.rejects(reference, "--key", "stranger.pub")
    tags = enclave.run("oras", "repo", "tags", "--plain-http", name).stdout
    assert (".att" in tags and ".sig" in tags) == layout.endswith("false")

    assert "no evaluation" in gate.rejects(reference, "--deployed", "-", input=reference)
    gate.evaluate(image=reference)
    gate.accepts("--deployed", "-", input=reference)


def test_cosigns_older_provenance_on_an_index_covers_its_platforms(project):
    with Enclave(project) as enclave:
        gate, reference = Gate(project), f"{enclave.registry.host}/foreign:1"
        gate.build(files_recipe(image='platforms = ["linux/amd64", "linux/arm64"]'), key=None)
        project.run("push", "out/image", reference)
        provenance = {
            "buildType": "https://ci.example.com/build/v0",
            "builder": {"id": "https://ci.example.com/runner"},
            "invocation": {
                "configSource": {"uri": "git+https://git.example.com/team/app@refs/heads/main"}
            },
        }
        project.write("provenance.json", json.dumps(provenance))
        enclave.run("cosign", "generate-key-pair")
        predicate = ["--type", "slsaprovenance02", "--predicate", "provenance.json"]
        enclave.run(
            "cosign", "attest", *OFFLINE_SIGNING, "--key", "cosign.key", *predicate, reference
        )
        gate.accepts(reference, policy=FOREIGN_POLICY)
        assert "its source is" in gate.rejects(
            reference, policy=FOREIGN_POLICY.replace("team", "x")
        )


def test_a_push_mends_what_cosign_copy_leaves(project, enclave):
    gate = Gate(project)
    source, copy = (f"{enclave.registry.host}/{name}:1" for name in ("app", "copy"))
    gate.build(None, "--push", source)
    enclave.run("cosign", "copy", source, copy)
    said = project.run("verify", copy, "--key", "build.pub", status=None).stderr
    assert "`imgbuild push` mends that" in said
    project.run("push", source, copy)
    gate.accepts(copy, "--key", "build.pub")
    enclave.run("cosign", *cosign_verifications(copy, "build.pub")[0])
