"""What `attest` records, and what it refuses to."""

import hashlib
import json
import shutil
import sys

import pytest

from support.gate import EVALUATION, FAILING, KEYS, PASSING, PROVENANCE, SPDX, Gate, files_recipe
from support.machine import sh

CONTRACT = '[contract]\nmemory = "512MiB"\ntimeout = "5m"\n'
SAME_LIMITS = KEYS + "[evaluation]\ncontract_limits = true"
CASE = '<testcase name="a"/>'
NESTED = """<?xml version="1.0" encoding="utf-8"?>
    <testsuites><testsuite tests="3"><testsuite tests="3">
      <testcase classname="m" name="a"><flakyFailure/></testcase>
      <testcase classname="m" name="b"><error/></testcase>
      <testcase classname="m" name="c"><skipped/></testcase>
    </testsuite></testsuite></testsuites>"""


@pytest.fixture
def gate(project):
    gate = Gate(project)
    gate.image = gate.build(files_recipe(rest=CONTRACT))
    return gate


def sha256(path):
    return {"sha256": hashlib.sha256(path.read_bytes()).hexdigest()}


def run_report(manifest, **limits):
    runtime = {"name": "runc", "version": "1.1.5"}
    return json.dumps({"manifest": manifest, "runtime": runtime, "limits": limits, "ended": "exit"})


def test_an_evaluation_binds_image_harness_report_lock_and_limits(gate):
    gate.project.write("limits.toml", 'memory = "1GiB"\ncpus = 2')
    said = gate.evaluate("--limits", "limits.toml", "--harness", "@lab/bench@2.0").stdout
    statement = gate.evidence().statement(EVALUATION)
    predicate = statement["predicate"]
    assert "attested that @lab/bench@2.0 passed" in said
    assert statement["subject"] == [{"name": "app", "digest": {"sha256": gate.image.digest[7:]}}]
    assert predicate["result"] == "PASSED"
    assert predicate["harness"] == {"name": "@lab/bench", "version": "2.0"}
    assert predicate["report"] == {"name": "report.xml", "digest": sha256(gate.path / "report.xml")}
    assert predicate["configuration"] == [
        {"name": "lock", "digest": sha256(gate.path / "recipe.lock")}
    ]
    assert predicate["limits"] == {"memory_bytes": 1 << 30, "cpus": 2}


@pytest.mark.parametrize(
    ("report", "result", "counts"),
    [
        (PASSING, "PASSED", (2, 0, 0)),
        (PASSING.encode("utf-16"), "PASSED", (2, 0, 0)),
        (PASSING.encode("utf-8-sig"), "PASSED", (2, 0, 0)),
        (FAILING, "FAILED", (1, 1, 0)),
        (NESTED, "FAILED", (1, 1, 1)),
        ('<testsuite tests="5" failures="0" skipped="1"/>', "PASSED", (4, 0, 1)),
        (
            '<testsuites errors="1"><testsuite><testcase name="a"/></testsuite></testsuites>',
            "FAILED",
            (0, 1, 0),
        ),
        (f"<testsuite>{CASE * 2}<error/></testsuite>", "FAILED", (1, 1, 0)),
        (f'<testsuite>{CASE}<testcase name="b" status="Failed"/></testsuite>', "FAILED", (1, 1, 0)),
        ('<testsuite><testcase status="failed"/></testsuite>', "FAILED", (0, 1, 0)),
        (
            '<testsuite><testcase status="run" result="interrupted"/></testsuite>',
            "FAILED",
            (0, 1, 0),
        ),
        (
            f'<testsuite>{CASE}<testcase name="b" status="skipped"/></testsuite>',
            "PASSED",
            (1, 0, 1),
        ),
        (f'<testsuite><testsuite failures="1">{CASE}</testsuite></testsuite>', "FAILED", (0, 1, 0)),
        (f'<testsuite tests="3" skipped="2">{CASE}</testsuite>', "PASSED", (1, 0, 2)),
        (f'<testsuite tests="3" skipped="2">{CASE * 3}</testsuite>', "PASSED", (1, 0, 2)),
        (
            f'<testsuite tests="1"><testsuite>{CASE * 2}</testsuite></testsuite>',
            "PASSED",
            (2, 0, 0),
        ),
    ],
)
def test_junit_supplies_its_own_result_and_counts(gate, report, result, counts):
    gate.evaluate(report=report)
    predicate = gate.evidence().statement(EVALUATION)["predicate"]
    assert predicate["result"] == result
    assert predicate["counts"] == dict(zip(("passed", "failed", "skipped"), counts, strict=True))


@pytest.mark.parametrize("report", ['{"score": 0.9}', "<html/>", b"\xff\x00", PASSING])
@pytest.mark.parametrize("result", ["passed", "failed"])
def test_any_report_takes_a_stated_result(gate, report, result):
    gate.evaluate("--result", result, report=report)
    gate.verdict("out", accepted=result == "passed")


@pytest.mark.parametrize(
    ("report", "flags", "status", "words"),
    [
        ('{"score": 0.9}', "", 2, "add --result passed or --result failed"),
        (PASSING[:-20], "--result passed", 3, "malformed on line 1"),
        (FAILING, "--result passed", 3, "cannot overrule"),
        (f'<testsuite tests="1">{CASE}<testcase/></testsuite>', "--result passed", 3, "no name"),
        (f'<testsuite tests="9">{CASE}</testsuite>', "--result passed", 3, "9 tests, but lists 1"),
        (f'<testsuites>{PASSING}<testsuite tests="7"/></testsuites>', "", 3, "did not finish"),
        ('<testsuites tests="9"><testsuite tests="2"/></testsuites>', "", 3, "did not finish"),
        (f'<testsuite tests="1">{CASE * 2}</testsuite>', "", 3, "in doubt: it declares 1"),
        (f'<testsuite failures="some">{CASE}</testsuite>', "", 3, "is not a count"),
        ('<testsuite><testcase name="a" status="odd"/></testsuite>', "", 3, "unknown status"),
        ("<testsuites/>", "", 3, "no test ran"),
        ("<testsuite><testcase><skipped/></testcase></testsuite>", "", 3, "no test ran"),
        (PASSING, "--result ok", 2, "passed or failed"),
        (PASSING, "--harness bench", 2, "NAME@VERSION"),
        (PASSING, "--platform linux/mips", 3, "mips"),
        (PASSING, "--limits policy.toml", 3, "unknown key"),
        (PASSING, "--predicate report.xml", 2, "either --evaluation"),
    ],
)
def test_a_doubtful_evaluation_is_not_attached(gate, report, flags, status, words):
    assert words in gate.evaluate(*flags.split(), report=report, status=status).stderr
    assert not gate.evidence().records(EVALUATION)


def test_skipped_tests_are_counted_and_shown(gate):
    skipped = '<testcase name="b"><skipped/></testcase>' * 88
    said = gate.evaluate(report=f'<testsuite tests="89">{CASE}{skipped}</testsuite>').stdout
    assert "passed 1 of 89 tests (88 skipped)" in said
    assert "passed 1 of 89 tests (88 skipped)" in gate.accepts("out")


def pytest_report(gate, tests):
    gate.project.write("suite/test_it.py", f"def test_first(): pass\n{tests}")
    words = ["-p", "no:cacheprovider", "--junitxml=report.xml"]
    sh(sys.executable, "-m", "pytest", *words, cwd=gate.path / "suite", check=False)
    return (gate.path / "suite/report.xml").read_text()


def test_an_interrupted_pytest_is_no_pass(gate):
    report = pytest_report(gate, "def test_second(): raise KeyboardInterrupt")
    assert "the run did not finish" in gate.evaluate(report=report, status=3).stderr


@pytest.mark.parametrize(
    ("report", "flags", "warning"),
    [
        (f'<testsuites name="pytest tests" tests="4">{PASSING}</testsuites>', "", "4 tests, but"),
        (f'<testsuite tests="1">{CASE * 2}</testsuite>', "--result passed", "1 tests, but"),
        ("", "--result passed", "is empty"),
        ("Running...\n" + FAILING, "--result passed", "JUnit XML, which was not read"),
    ],
)
def test_an_irregular_pass_is_pointed_out(gate, report, flags, warning):
    assert warning in gate.evaluate(*flags.split(), report=report).stderr
    gate.accepts("out")


@pytest.mark.parametrize("ended", ["timeout", "exit"])
def test_a_run_that_was_cut_short_is_pointed_out(gate, ended):
    path = gate.project.write("run.json", run_report(gate.image.digest).replace("exit", ended))
    assert ("may be partial" in gate.evaluate("--limits", path).stderr) == (ended == "timeout")


def test_an_evaluation_outlives_a_change_of_the_locks_text(gate):
    gate.evaluate(shift="-1m")
    lock = gate.path / "recipe.lock"
    lock.write_text(lock.read_text() + "# reviewed\n")
    assert gate.project.build(None, "--key", "build.key").digest == gate.image.digest
    (warning,) = gate.verdict("out", accepted=True)["warnings"]
    assert "an earlier build of the same digest, from another lock" in warning


@pytest.mark.parametrize(
    ("limits", "problem"),
    [
        (CONTRACT, None),
        ('memory = "512m"\ntimeout = "300s"', None),
        ('{"memory": "512MiB", "timeout": "5m", "writable": ["/tmp"]}', None),
        ('memory = "1GiB"\ntimeout = "5m"', "memory is 1"),
        ('memory = "512MiB"', "timeout is unlimited, not 5m"),
        (None, "does not state its limits"),
    ],
)
def test_a_policy_can_require_the_contracts_limits(gate, limits, problem):
    gate.evaluate(*(["--limits", gate.project.write("limits", limits)] if limits else []))
    if problem:
        assert problem in gate.rejects("out", policy=SAME_LIMITS)
    else:
        gate.accepts("out", policy=SAME_LIMITS)


def test_limits_come_from_the_report_of_a_run_of_this_image(gate):
    write, digest = gate.project.write, gate.image.digest
    gate.evaluate("--limits", write("run.json", run_report(digest, timeout_ms=300000)))
    assert "memory is unlimited" in gate.rejects("out", policy=SAME_LIMITS)
    write("run.json", run_report(digest, timeout_ms=300000, memory_bytes=512 << 20))
    gate.evaluate("--limits", "run.json")
    gate.accepts("out")
    write("run.json", run_report("sha256:" + "1" * 64))
    assert "a run of another image" in gate.evaluate("--limits", "run.json", status=1).stderr


def test_any_predicate_can_be_attested(gate):
    kind = "https://example.com/review/v1"
    words = ["attest", "out", "--key", "eval.key", "--predicate", "p.json", "--type"]
    predicate = {"approved": True, "score": 0.1, "ticket": 2**64 + 1, "notes": ["é"]}
    gate.project.write("p.json", json.dumps(predicate))
    assert gate.project.json(*words, kind) == {"digest": gate.image.digest, "type": kind}
    assert gate.evidence().statement(kind)["predicate"] == predicate
    assert "--type URI" in gate.project.run(*words, "review", status=2).stderr
    gate.project.write("p.json", "[]")
    assert "must be a JSON object" in gate.project.run(*words, kind, status=3).stderr


@pytest.mark.parametrize("platforms", [["linux/amd64"], ["linux/amd64", "linux/arm64"]])
def test_what_was_attested_outlives_a_build_of_the_same_digest(gate, platforms):
    image, kind = f"platforms = {json.dumps(platforms)}", "https://example.com/review/v1"
    gate.build(files_recipe(image=image))
    for platform in platforms:
        gate.evaluate("--platform", platform)
    review = ["--predicate", gate.project.write("p.json", "{}"), "--type", kind]
    gate.project.run("attest", "out", "--key", "eval.key", *review)

    said = gate.build(files_recipe(image=image)).result.stderr
    assert f"kept {len(platforms) + 1} earlier attestations" in said
    gate.accepts("out")
    evidence = gate.evidence()
    assert evidence.records(kind)
    assert len(evidence.records(PROVENANCE, evidence.root["digest"])) == 1

    gate.build(files_recipe("patched", image=image))
    assert not evidence.records(EVALUATION) + evidence.records(kind)


def test_an_attested_record_of_a_type_that_builds_write_is_kept_too(gate):
    words = ["--predicate", gate.project.write("p.json", "{}"), "--type", SPDX]
    gate.project.run("attest", "out", "--key", "eval.key", *words)
    for _ in range(2):
        assert "kept 1 earlier attestation" in gate.build(files_recipe(rest=CONTRACT)).result.stderr
    assert len(gate.evidence().records(SPDX)) == 2


def test_what_was_attested_outlives_a_pull_of_the_same_digest(gate, registry):
    gate.project.run("push", "out", f"{registry.host}/app:1")
    gate.evaluate()
    gate.project.run("pull", f"{registry.host}/app:1", "-o", "out")
    gate.accepts("out")


def test_a_pass_is_not_kept_without_the_failure_after_it(gate):
    gate.evaluate()
    evidence = gate.evidence()
    (passed,) = evidence.records(EVALUATION)
    gate.evaluate(report=FAILING)
    (failed,) = (record for record in evidence.records(EVALUATION) if record != passed)
    evidence.damage(evidence.read(failed)["layers"][0])
    shutil.rmtree(gate.project.cache)
    assert "damaged, so none is kept" in gate.build(files_recipe(rest=CONTRACT)).result.stderr
    assert gate.rejects("out") == "evaluation: no evaluation is attached"
