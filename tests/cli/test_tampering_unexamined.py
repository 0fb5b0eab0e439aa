"""Ways past the gate that rely on its passing something over, rather than on a forgery."""

import json

from support.checkout import ORIGIN, commit_recipe, git
from support.gate import EVALUATION, PASSING, POLICY, PROVENANCE, Evidence, pod, pods
from support.tampering import Table, other_image

rejected_with = Table()


def demand(gate, rule):
    gate.project.write("policy.toml", f"{POLICY}[provenance]\n{rule}")


def deployed(gate, document):
    gate.project.write("running.json", json.dumps(document))
    return ["out", "--deployed", "running.json"]


def restate(evidence, **changes):
    statement = evidence.statement(EVALUATION)
    statement["predicate"] |= changes
    evidence.replace(EVALUATION, evidence.sign(statement, "eval"))


@rejected_with("evaluation: no evaluation is attached")
def interrupted_test_run(gate, evidence):
    evidence.remove(EVALUATION)
    gate.evaluate(report=PASSING.replace(' name="b"', ""), status=3)


@rejected_with("evaluation: bench@2.0 failed 1 of 2 tests")
def failure_stated_only_in_an_attribute(gate, evidence):
    gate.evaluate(report=PASSING.replace('name="b"', 'name="b" status="failed"'))


@rejected_with("evaluation: bench@2.0 failed")
def crash_that_cut_the_report_short(gate, evidence):
    gate.evaluate("--result", "failed", report=PASSING[:-20])


@rejected_with("evaluation: bench@2.0 failed 3 of 5 tests")
def pass_whose_counts_hold_failures(gate, evidence):
    restate(evidence, counts={"passed": 2, "failed": 3, "skipped": 0})


@rejected_with("evaluation: bench@2.0 failed")
def pass_that_names_failed_tests(gate, evidence):
    restate(evidence, failedTests=["b"])


@rejected_with("evaluation: bench@2.0 failed")
def pass_in_which_every_test_was_skipped(gate, evidence):
    restate(evidence, counts={"passed": 0, "failed": 0, "skipped": 9})


@rejected_with('is unreadable: "platform" must be text')
def another_platform_in_another_spelling(gate, evidence):
    restate(evidence, platform={"os": "linux", "architecture": "s390x"})


@rejected_with("not understood: a statement of type https://in-toto.io/attestation/test-result/v9")
def evaluation_of_an_unknown_version(gate, evidence):
    evidence.rewrite(EVALUATION, "test-result/v0.1", "test-result/v9", key="eval")


@rejected_with("provenance: it was built from refs/heads/feature, not refs/heads/main")
def build_of_another_branch(gate, evidence):
    commit_recipe(gate)
    git(gate, "checkout", "-b", "feature")
    gate.build()
    demand(gate, f'source = "{ORIGIN}@refs/heads/main"')


@rejected_with("provenance: it does not say which ref was built")
def build_of_a_commit_on_no_branch(gate, evidence):
    commit_recipe(gate)
    git(gate, "checkout", "--detach")
    git(gate, "commit", "--allow-empty", "-m", "Unreviewed")
    gate.build()
    demand(gate, 'ref = "refs/heads/main"')


@rejected_with("provenance: it was not built from a clean git checkout")
def edit_hidden_from_git(gate, evidence):
    commit_recipe(gate)
    git(gate, "update-index", "--assume-unchanged", "recipe.toml")
    gate.build((gate.path / "recipe.toml").read_text() + "# edited\n")
    demand(gate, "clean = true")


@rejected_with("provenance: it does not say how the build was isolated")
def provenance_that_is_silent_on_isolation(gate, evidence):
    evidence.rewrite(PROVENANCE, '"isolation":"none",', "", key="build")


@rejected_with("folder: out/image lists sha256:")
def tagged_image_disguised_as_an_artifact(gate, evidence):
    intruder, plain = other_image(gate).root, Evidence(gate.path / "out/image", gate.path)
    plain.entries = [plain.root | {"annotations": {}}, intruder | {"artifactType": "text/plain"}]


@rejected_with("no container is running\nprod/web/c0 is not running (waiting: ErrImagePull)")
def pod_that_cannot_pull(gate, evidence):
    state = {"waiting": {"reason": "ErrImagePull"}}
    return deployed(gate, pod("", image="app@" + evidence.root["digest"], state=state))


@rejected_with("prod/web/c0 is not running (terminated: OOMKilled)")
def container_that_was_killed(gate, evidence):
    state = {"terminated": {"reason": "OOMKilled"}}
    return deployed(gate, json.loads(pods(pod(evidence.root["digest"], state=state))))


@rejected_with("prod/web/c0 is not running (not started)")
def pod_that_was_never_scheduled(gate, evidence):
    return deployed(gate, pod("", image="app@" + evidence.root["digest"]) | {"status": {}})


@rejected_with("prod/web/c0 is not running (in a Pod whose phase is Failed)")
def evicted_pod_with_a_stale_status(gate, evidence):
    evicted = pod(evidence.root["digest"], state={"running": {}})
    evicted["status"]["phase"] = "Failed"
    return deployed(gate, evicted)


@rejected_with("web is not running (exited)")
def stopped_docker_container(gate, evidence):
    state = {"Status": "exited", "Running": False}
    return deployed(gate, [{"Name": "/web", "Image": evidence.root["digest"], "State": state}])


test_tampering_is_rejected = rejected_with.test()
