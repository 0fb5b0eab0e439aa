"""Commands that write evidence into out/, and what they leave there."""

import json

from support.gate import EVALUATION, FAILING

REVIEW = "https://example.com/review/v1"
ADVISORY = {
    "id": "TEST-1",
    "modified": "2024-01-01T00:00:00Z",
    "affected": [{"package": {"ecosystem": "PyPI", "name": "absent"}, "versions": ["1"]}],
}
WRITERS = {
    EVALUATION: "attest out --key eval.key --evaluation failing.xml --harness bench@2.0",
    REVIEW: f"attest out --key eval.key --predicate review.json --type {REVIEW}",
    "urn:imgbuild:scan:v1": "scan out --db osv --key eval.key",
    "urn:imgbuild:disk:v1": "export out --format squashfs -o disk --key build.key",
}
REBUILD = "recipe.toml -o out --key build.key"


def prepare(gate):
    gate.build()
    gate.project.write("failing.xml", FAILING)
    gate.project.write("review.json", "{}")
    gate.project.write("osv/TEST-1.json", json.dumps(ADVISORY))
