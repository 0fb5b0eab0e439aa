"""`scan --format sarif`."""

import json

import jsonschema
import pytest

from support.audit import CRITICAL, advisory, cyclonedx, database, named, package, rated, save
from support.machine import public_data


def sarif(project, *packages, flags=(), status=0):
    sbom = save(project, "my sboms/app.json", cyclonedx(*packages))
    words = "scan", f"./{sbom}", "--db", "db", "--format", "sarif", *flags
    return json.loads(project.run(*words, status=status).stdout)


@pytest.fixture
def log(project):
    unimportant = {"ecosystem_specific": {"urgency": "unimportant"}}
    database(
        project,
        advisory(
            "GHSA-1",
            "npm",
            "a",
            "introduced 0",
            "fixed 3.0.0",
            severity=rated(CRITICAL),
            aliases=["CVE-1"],
            summary="Runs code",
        ),
        advisory("MAL-1", "npm", "[b](x){0}"),
        advisory("DSA-1", "Debian:12", "c", severity=rated(CRITICAL), entry=unimportant),
        advisory("UNRATED", "Debian:12", "c"),
    )
    packages = [
        package("npm", "a", "1.0.0"),
        package("npm", "a", "2.0.0"),
        package("npm", "[b](x){0}", "1.0.0"),
        package("deb", "c", "1"),
        named("pkg:generic/tool@1"),
    ]
    return sarif(project, *packages, flags=["--fail-on", "high"], status=1)


def test_the_log_meets_the_schema(project, log):
    schema = json.loads((public_data("sarif-2.1.0-schema") / "sarif-schema-2.1.0.json").read_text())
    for document in log, sarif(project, package("npm", "clean", "1.0.0")):
        jsonschema.validate(document, schema, format_checker=jsonschema.FormatChecker())


def test_the_log_has_what_code_scanning_needs(log):
    (run,) = log["runs"]
    rules, results = run["tool"]["driver"]["rules"], run["results"]
    scores = {rule["id"]: rule["properties"].get("security-severity") for rule in rules}
    assert scores == {"GHSA-1": "9.8", "MAL-1": "9.5", "DSA-1": "2.0", "UNRATED": None}
    assert rules[0]["shortDescription"]["text"] == "CVE-1: Runs code"
    assert all(rule["fullDescription"]["text"] and rule["help"]["text"] for rule in rules)
    assert [result["level"] for result in results] == ["error"] * 3 + ["note", "warning"]
    assert results[0]["message"]["text"] == "a 1.0.0 has GHSA-1 (critical, fixed in 3.0.0)."
    assert results[2]["message"]["text"].startswith(r"\[b\](x){{0}} 1.0.0 has MAL-1")
    for result in results:
        assert rules[result["ruleIndex"]]["id"] == result["ruleId"]
        place = result["locations"][0]["physicalLocation"]
        assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (
            "my%20sboms/app.json",
            1,
        )
    assert len({r["partialFingerprints"]["primaryLocationLineHash"] for r in results}) == 5
    notes = [
        note["message"]["text"] for note in run["invocations"][0]["toolExecutionNotifications"]
    ]
    assert notes == [
        "Scanned 4 of 5 packages.",
        "Not scanned: tool: a download, git tree or loose file.",
    ]


def test_an_alert_outlives_an_update_that_does_not_mend_it(project, log):
    (later,) = sarif(project, package("npm", "a", "2.5.0"))["runs"][0]["results"]
    assert later["partialFingerprints"] == log["runs"][0]["results"][0]["partialFingerprints"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [(["--format", "xml"], "text, json or sarif"), (["--format", "sarif", "--json"], "cannot go")],
)
def test_a_wrong_format(project, flags, words):
    result = project.run("scan", "sbom.json", "--db", "db", *flags, status=2)
    assert words in result.stdout + result.stderr
