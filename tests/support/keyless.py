"""An image whose every record is signed under a certificate, and a policy without a key."""

import json

from support.gate import CYCLONEDX, EVALUATION, PROVENANCE, SIGNATURE, SOURCES, SPDX
from support.sigstore import MAIN, REPOSITORY, Sigstore, identity, job

OURS = Sigstore()
BUILD_RECORDS = (SIGNATURE, PROVENANCE, SOURCES, SPDX, CYCLONEDX, "urn:imgbuild:origins:v1")
ROOT = 'trusted_root = "root.json"\n'
BUILDER = identity("builder", f"{REPOSITORY}/build.yml@{MAIN}")
EVALUATOR = identity("evaluator", f"{REPOSITORY}/eval*@{MAIN}")
POLICY = ROOT + BUILDER + EVALUATOR + '[evaluation]\nharness = ["bench@2.0"]\nmax_age = "90d"\n'


def trust(gate, sigstore=OURS, policy=POLICY):
    gate.project.write("root.json", json.dumps(sigstore.trusted_root()))
    gate.project.write("policy.toml", policy)


def sign_build(gate, claims=None, sigstore=OURS, **options):
    for kind in BUILD_RECORDS:
        sigstore.sign_again(gate.evidence(), kind, claims or job("build"), **options)


def keyless_image(gate, sigstore=OURS):
    """Leaves an image in out/ that policy.toml accepts."""
    trust(gate, sigstore)
    gate.build()
    gate.evaluate()
    sign_build(gate, sigstore=sigstore)
    sigstore.sign_again(gate.evidence(), EVALUATION, job("evaluate"))
    return gate.accepts("out")
