"""Images with chosen SBOMs, and signed scans of them, for the gate's checks of contents."""

import json
import shutil
import time

from support.audit import advisory, cyclonedx, database
from support.gate import CYCLONEDX, SPDX
from support.machine import tool

KEYS = '[keys]\nbuilder = ["build.pub"]\n'
SCAN = "urn:imgbuild:scan:v1"
SCANNED = KEYS + 'scanner = ["eval.pub"]\n[vulnerabilities]\nfail_on = "high"\n'
PACKAGES = KEYS + "[packages]\n"
HIGH = {"database_specific": {"severity": "HIGH"}}


def days_ago(days):
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - days * 86400))


def harmless(ecosystem, days=1):
    """A record that is about the ecosystem, and about none of the image's packages."""
    return advisory(f"NONE-{ecosystem}", ecosystem, "absent", modified=days_ago(days))


def list_packages(gate, *packages, document=None):
    """Makes these the SBOMs that the builder signed for out/, as another tool might write them."""
    evidence = gate.evidence()
    for kind in CYCLONEDX, SPDX:
        statement = {**evidence.statement(kind), "predicate": document or cyclonedx(*packages)}
        evidence.replace(kind, evidence.sign(statement, "build"))
    for name in "sbom.cdx.json", "sbom.spdx.json":
        (gate.path / "out" / name).unlink(missing_ok=True)


def sign_scan(gate, *records, flags=(), hours_ago=0):
    shutil.rmtree(gate.path / "db", ignore_errors=True)
    database(gate.project, *records)
    program = gate.project.program
    if hours_ago:
        gate.project.program = [tool("faketime"), "-f", f"-{hours_ago}h", *program]
    try:
        return gate.project.run("scan", "out", "--db", "db", "--key", "eval.key", *flags)
    finally:
        gate.project.program = program


def edit_scan(gate, **members):
    """Signs the one scan anew. Without "coverage", it is as imgbuild 0.1 wrote it."""
    evidence = gate.evidence()
    statement = evidence.statement(SCAN)
    edited = {**statement["predicate"], **members}
    statement["predicate"] = {key: value for key, value in edited.items() if value is not None}
    evidence.replace(SCAN, evidence.sign(json.dumps(statement).encode(), "eval"))
