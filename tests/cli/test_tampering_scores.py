"""Each way of getting a poor score past the gate is rejected."""

import json

from support.gate import EVALUATION, PASSING
from support.reports import harbor, scoring
from support.tampering import Table

POLICY = """
[keys]
builder = ["build.pub"]
evaluator = ["eval.pub", "second.pub", "eval.pub"]
[evaluation]
approvals = 2
max_attempts = 2
[evaluation.require."bench@2.0"]
min_score = 0.6
min_tests = 5
"""
GOOD, POOR = scoring("a", "b", "c"), scoring("a", "b")


def approved_image(gate):
    gate.project.run("keygen", "second")
    gate.build()
    gate.evaluate(report=GOOD)
    gate.evaluate(report=GOOD, key="second")
    assert "signed by second.pub and eval.pub" in gate.accepts("out", policy=POLICY)


rejected_with = Table(approved_image)


@rejected_with("bench@2.0 scored 0.4, and min_score is 0.6")
def later_run_scores_less(gate, evidence):
    gate.evaluate(report=POOR)


@rejected_with("does not match its signature by eval.pub")
def edited_score(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(report=POOR)
    evidence.rewrite(EVALUATION, '"value":0.4', '"value":0.9')


@rejected_with("bench@2.0 has no score to hold against min_score")
def pass_without_a_score(gate, evidence):
    gate.evaluate(report=PASSING)


@rejected_with('is unreadable: the score\'s "value" must be a number')
def score_that_is_no_number(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(report=POOR)
    evidence.rewrite(EVALUATION, '"value":0.4', '"value":1e999', key="eval")


@rejected_with("is unreadable: the score lists another number of tasks than it counts")
def more_tests_claimed_than_listed(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(report=scoring("a", of="a"))
    evidence.rewrite(EVALUATION, '"tests":1', '"tests":5', key="eval")


@rejected_with("bench@2.0 ran 1 test, and min_tests is 5")
def one_easy_task_many_times(gate, evidence):
    gate.evaluate(report=json.dumps(harbor({"a": [1] * 5})))


@rejected_with("bench@2.0 scored 0.4")
def good_score_by_another_version(gate, evidence):
    gate.evaluate(report=POOR)
    gate.evaluate("--harness", "bench@1.0", report=GOOD)


@rejected_with("bench@2.0 scored 0.4")
def good_score_from_the_builder(gate, evidence):
    gate.evaluate(report=POOR)
    gate.evaluate(report=GOOD, key="build")


@rejected_with("bench@2.0 was run 3 times, and max_attempts is 2")
def rerun_until_good(gate, evidence):
    gate.evaluate(report=POOR)
    gate.evaluate(report=GOOD)


@rejected_with("bench@2.0 was run 3 times, and max_attempts is 2")
def reruns_spread_over_evaluators(gate, evidence):
    gate.evaluate(report=scoring("a", "b", "d"))
    gate.evaluate(report=scoring("a", "b", "e"), key="second")


@rejected_with("needs 2 approvals, and has only that of eval.pub")
def one_evaluator_approves_twice(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(report=GOOD)
    gate.evaluate(report=GOOD)


@rejected_with("needs 2 approvals, and has only that of eval.pub")
def approval_withdrawn_by_a_poor_run(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(report=GOOD, key="second")
    gate.evaluate(report=POOR, key="second")
    gate.evaluate(report=GOOD)


test_tampering_is_rejected = rejected_with.test()
