"""Scores: reading harnesses' reports, what a policy demands, and how they changed."""

import json

import pytest

from support.gate import EVALUATION, KEYS, Gate, files_recipe
from support.project import Project
from support.reports import (
    harbor,
    inspect_archive,
    inspect_log,
    scoring,
    swe_bench,
    terminal_bench,
)

REQUIRE = '[evaluation.require."bench@2.0"]\n'
HARBOR = harbor({"a": [1, 0], "x__b": [1, 1]}, errors=["c"])
TERMINAL_BENCH = terminal_bench({"a": True, "b": False, "c": None, "d": True})
FINISHED = {"dataset_size": 4, "n_attempts": 1}
INSPECT = inspect_log("CPIC")
INSPECT_TASKS = {"1": 1, "2": 0.5, "3": 0, "4": 1}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    gate = Gate(Project(tmp_path_factory.mktemp("scores")))
    gate.build()
    return gate


def attest(gate, report, *flags, metadata=FINISHED, status=0):
    """Returns the answer in JSON, and the messages."""
    (gate.path / "run_metadata.json").unlink(missing_ok=True)
    if metadata:
        gate.project.write("run_metadata.json", json.dumps(metadata))
    report = json.dumps(report) if isinstance(report, dict) else report
    result = gate.evaluate("--json", *flags, report=report, status=status)
    return json.loads(result.stdout), result.stdout + result.stderr


@pytest.mark.parametrize(
    ("report", "value", "errors", "tasks"),
    [
        (HARBOR, 0.6, 1, {"a": 0.5, "x__b": 1, "c": 0}),
        (json.dumps(HARBOR, indent=1).encode("utf-16"), 0.6, 1, {"a": 0.5, "x__b": 1, "c": 0}),
        (TERMINAL_BENCH, 0.5, 1, {"a": 1, "b": 0, "c": 0, "d": 1}),
        (swe_bench("a", "bc", "d"), 0.25, 1, {"a": 1, "b": 0, "c": 0, "d": 0}),
        (INSPECT, 0.625, 0, INSPECT_TASKS),
        (inspect_archive(INSPECT), 0.625, 0, INSPECT_TASKS),
    ],
    ids=["harbor", "utf-16", "terminal-bench", "swe-bench", "inspect", "eval"],
)
def test_a_report_gives_its_score(built, report, value, errors, tasks):
    answer, _ = attest(built, report)
    score = answer["score"]
    assert answer["result"] == "passed"
    assert (score["value"], score["tests"], score["errors"]) == (value, len(tasks), errors)
    assert score["tasks"] == tasks


REFUSED = {
    "4 of 9 trials are complete": harbor({"a": [1] * 4}, n_total_trials=9),
    "it has no finished_at": HARBOR | {"finished_at": None},
    "trials were cancelled": json.dumps(HARBOR).replace("AgentSetupError", "CancelledError"),
    "is not a number": json.dumps(HARBOR).replace('"1.0"', '"nan"'),
    "no task ran": harbor({}),
    "of Harbor that is cut short": json.dumps(HARBOR)[:-30],
    "it has 1 trials, for 1 attempts at 4 tasks": terminal_bench({"a": True}),
    "is not that of its trials": TERMINAL_BENCH | {"accuracy": 0.9},
    "of Terminal-Bench that is cut short": json.dumps(TERMINAL_BENCH)[:100],
    "no task ran, so": swe_bench(""),
    "counts 3 resolved instances, but lists 1": swe_bench("aaa"),
    "counts 1 instances, but lists 2": swe_bench("a", "b", total_instances=1),
    "its status is cancelled": INSPECT | {"status": "cancelled"},
    "marked as invalid": INSPECT | {"invalidated": True},
    "report of Inspect has no score": inspect_log("C", scorers=()),
    "the log has no header.json": inspect_archive(INSPECT, finished=False),
    "add --result failed": inspect_archive(INSPECT)[:250],
}


@pytest.mark.parametrize("reason", REFUSED)
def test_an_empty_or_unfinished_report_is_never_a_pass(built, reason):
    assert reason in attest(built, REFUSED[reason], "--result", "passed", status=3)[1]
    answer, _ = attest(built, REFUSED[reason], "--result", "failed")
    assert answer["result"] == "failed" and "score" not in answer


@pytest.mark.parametrize(
    ("report", "doubt", "value", "tests"),
    [
        (TERMINAL_BENCH, "nothing says that the run finished", 0.5, 4),
        (swe_bench("a", "b", total_instances=10), "8 of its 10 instances had no", 0.1, 2),
        (inspect_log("CC", total=5), "only 2 of its 5 samples completed", 1, 2),
        (json.dumps(HARBOR).replace("0.6", "0.75"), "but its trials give 0.6", 0.75, 3),
    ],
    ids=["terminal-bench", "swe-bench", "inspect", "harbor"],
)
def test_a_doubtful_score_needs_a_result(built, report, doubt, value, tests):
    assert doubt in attest(built, report, metadata=None, status=3)[1]
    answer, said = attest(built, report, "--result", "passed", metadata=None)
    assert doubt in said and (answer["score"]["value"], answer["score"]["tests"]) == (value, tests)


def test_a_score_of_zero_is_a_failure(built):
    for report in (scoring(), harbor({}, errors="ab")):
        answer, _ = attest(built, report)
        assert (answer["result"], answer["score"]["value"]) == ("failed", 0)
    assert "nothing was solved" in attest(built, scoring(), "--result", "passed")[1]


def test_one_of_several_scores_must_be_chosen(built):
    log = inspect_log("CI", scorers=("match", "judge"))
    assert "one of: match/accuracy, judge/accuracy" in attest(built, log, status=2)[1]
    attest(built, log, "--metric", "judge/stderr", status=2)
    assert attest(built, log, "--metric", "judge/accuracy")[0]["score"]["value"] == 0.5


def test_a_score_by_hand(built):
    answer, _ = attest(built, "62%", "--score", "0.62", "--tests", "80")
    assert answer["score"] == {"value": 0.62, "tests": 80, "errors": 0}
    for score, tests in [("62", 80), ("nan", 80), ("-0.1", 80), ("0.6.", 80), ("0.6", 0)]:
        attest(built, "62%", f"--score={score}", "--tests", tests, status=2)
    attest(built, "62%", "--score", "0.62", status=2)
    attest(built, "", "--score", "0.62", "--tests", "80", status=3)
    assert "cannot overrule" in attest(built, HARBOR, "--score", "1", "--tests", "3", status=2)[1]


@pytest.mark.parametrize(
    ("rules", "said"),
    [
        ("[evaluation]\napprovals = 2", "demands 2 approvals, but names only 1"),
        ("[evaluation]\nmax_attempts = 0", "cannot be zero"),
        ('[evaluation]\nbaseline = "registry.example.com/a:prod"', "names no release key"),
        ("[evaluation.require]\nmin_score = 0.4", "belongs in a table such as"),
        (REQUIRE + 'min_score = "40%"', "must be a number"),
        (REQUIRE + "min_score = nan", "must be a number"),
        (REQUIRE + "max_regression = 5", "must be below 1"),
        (REQUIRE + "minimum = 1", "min_score"),
    ],
)
def test_a_mistaken_demand_is_refused(built, rules, said):
    built.project.write("policy.toml", KEYS + rules)
    assert said in built.project.run("verify", "out", "--policy", "policy.toml", status=3).stderr


def test_verify_shows_every_attempt(gate):
    gate.build()
    gate.evaluate(report=scoring("a"))
    (warning,) = gate.verdict("out", accepted=True)["warnings"]
    assert "the policy sets no min_score" in warning
    gate.evaluate(report=scoring("a", "b"))
    evidence = gate.evidence()
    evidence.attach(EVALUATION, evidence.read(evidence.read(evidence.entries[-1])["layers"][0]))
    policy = f"{KEYS}[evaluation]\nmax_attempts = 2\n{REQUIRE}min_score = 0.4\nmin_tests = 5\n"
    said = gate.accepts("out", policy=policy)
    assert "attempt 1: bench@2.0 scored 0.2 on 5 tasks" in said
    assert "attempt 2: bench@2.0 scored 0.4 on 5 tasks" in said and "attempt 3" not in said


def test_diff_shows_the_tasks_that_flipped(gate):
    for name, report in (("old", scoring("a", "b", "c")), ("new", scoring("a", "d", of="abcdf"))):
        gate.build(files_recipe(name), output=name)
        gate.evaluate(image=name, report=report)
    gate.evaluate("--harness", "extra@1", image="new", report=scoring("a"))
    change, extra = gate.project.json("diff", "old", "new")["scores"]
    assert (change["from"]["value"], change["to"]["value"], change["unmatched"]) == (0.6, 0.4, 2)
    assert [(flip["task"], flip["to"]) for flip in change["flipped"]] == [
        ("b", 0),
        ("c", 0),
        ("d", 1),
    ]
    assert (extra["harness"], extra["from"]) == ("extra@1", None)
    for style in ("text", "markdown", "html"):
        said = gate.project.run("diff", "old", "new", "--format", style).stdout
        assert "2 tasks worse, 1 better, 2 run on one side only" in said


def test_a_promotion_is_held_to_the_current_score(gate, registry):
    project, channel = gate.project, f"{registry.host}/app:prod"
    keys, rules = KEYS + 'release = ["stranger.pub"]\n', REQUIRE + "max_regression = 0.2\n"
    project.write("policy.toml", keys + rules)
    signing = ["--policy", "policy.toml", "--key", "stranger.key"]

    def promote(name, report, *flags, status=0):
        gate.build(files_recipe(name), output=name)
        gate.evaluate(*flags, image=name, report=report)
        result = project.run("release", "promote", name, "--to", channel, *signing, status=status)
        return result.stdout + result.stderr

    assert "has no release yet" in promote("first", scoring("a"))
    promote("good", scoring("a", "b", "c", "d"))
    said = promote("bad", scoring("a", "b"), status=1)
    assert f"fell by more than 0.2 against {channel}: 0.8 -> 0.4" in said and "c: 1 -> 0" in said
    by_hand = ["--score", "0.9", "--tests", "5"]
    assert "cannot be compared" in promote("hand", "90%", *by_hand, status=1)
    assert "there is no score" in promote("none", "fine", "--result", "passed", status=1)
    said = promote("fair", scoring("a", "b", "e"))
    assert "bench@2.0 0.8 -> 0.6 (-0.2); 2 tasks worse, 1 better\n  - c 1 -> 0\n" in said

    assert "it needs baseline" in gate.rejects("good")
    baseline = f'[evaluation]\nbaseline = "{channel}"\n'
    assert "0.6 -> 0.8" in gate.accepts("good", policy=keys + baseline + rules)
    assert "fell by more" in gate.rejects("first")
    typo = keys + baseline.replace("prod", "prud") + rules
    assert "has no history" in gate.rejects("good", policy=typo)
    gate.evaluate("--harness", "bench@3", image="good", report=scoring("a"))
    newer = keys + baseline + rules.replace("@2.0", "@3")
    assert "has no trusted score by bench@3" in gate.rejects("good", policy=newer)

    project.write("policy.toml", keys + rules)
    project.run("release", "rollback", channel, *signing)
    assert "0.8 -> 0.2" in project.run("release", "rollback", channel, *signing).stdout
