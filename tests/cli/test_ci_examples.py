"""The jobs of examples/ci do what docs/guides/ci.md says, with stand-ins for the services."""

import json
import re

import pytest
import yaml

from support.machine import ROOT, needs_root
from support.manual import examples, run_script
from support.pipelines import EXAMPLES, GitHub, GitLab
from support.recording import LARGE, SITE

pytestmark = needs_root


@pytest.fixture(params=[GitHub, GitLab])
def ci(request, project, docker, site, start_registry):
    project.write("Dockerfile", f"FROM tiny:1\nRUN wget {SITE}/tool.bin\n")
    project.run("lock", "Dockerfile")
    return request.param(project, start_registry(login=True), site, site.path)


def test_the_commands_that_prepare_a_repository(project, docker, site):
    project.write("Dockerfile", f"FROM tiny:1\nRUN wget {SITE}/tool.bin\n")
    project.run("lock", "Dockerfile")
    (project.path / "ci").mkdir()
    project.write("cosign", "#!/bin/sh\n").chmod(0o755)  # the real one would ask Sigstore
    run_script(project, examples(ROOT / "docs/guides/ci.md", "bash")[0])
    mirrors = project.json("mirrors", "--mirrors", "ci/mirrors.toml")["mirrors"]
    assert sorted(m["urls"][0].rstrip("/") for m in mirrors) == [
        SITE,
        "https://registry.example.com/hub",
    ]
    assert (project.path / "ci/cache.pub").exists()


def test_builds_outlive_the_mirror_with_the_vendored_inputs(ci, site):
    mirrors = ci.project.path / "ci/mirrors.toml"
    vendor = f'vendor = ["docker://{ci.registry.host}/example/sandbox/inputs"]\n'
    mirrors.write_text(vendor + mirrors.read_text())
    ci.push()
    ci.run("build")

    (site.path / "tool.bin").unlink()
    ci.project.write("ci/cache.pub", (ci.project.path / "ci/eval.pub").read_text())  # no cache hits
    ci.push()
    assert "sandbox@sha256:" in ci.run("check")


def test_from_a_push_to_the_gate(ci):
    ci.run("build")
    digest = ci.registry.digest("example/sandbox", ci.commit)
    assert [tag for tag in ci.registry.tags("example/sandbox/inputs") if tag.startswith("lock-")]
    with pytest.raises(AssertionError, match="FAIL  evaluation"):
        ci.run("gate")
    ci.run("evaluate")
    assert ci.run("gate").endswith(f"accepted {digest}\n")

    # A pull request gets the same image from main's cache, with no key.
    assert ci.run("check", ref="refs/pull/1/merge").endswith(f"sandbox@{digest}\n")
    provenance = json.loads((ci.checkout / "out/sandbox/provenance.json").read_text())
    assert provenance["predicate"]["buildDefinition"]["internalParameters"]["registryCache"]

    # The report says that all passed, but the suite broke off.
    ci.run("evaluate", TESTS_STATUS="124")
    with pytest.raises(AssertionError, match="FAIL  evaluation +tests@1 failed"):
        ci.run("gate")


def test_the_gate_rejects_a_build_of_another_branch(ci):
    ci.run("build", ref="refs/heads/other")
    with pytest.raises(AssertionError, match="FAIL  signature"):
        ci.run("gate")


def test_the_weekly_update(ci, site):
    ci.run("update-lock")
    assert ci.git("-C", ci.remote, "branch", "--format=%(refname:short)") == "main\n"

    (site.path / "tool.bin").write_bytes(LARGE + b"new")
    ci.run("update-lock")
    changed = ci.git("-C", ci.remote, "diff", "--name-only", "main", "update-lock-7").split()
    assert {path.split("/")[0] for path in changed} == {"Dockerfile.lock", "Dockerfile.lock.d"}
    if isinstance(ci, GitHub):
        description = (ci.checkout.parent / "changes.md").read_text()
        assert "pr create --head update-lock-7" in (ci.root / "gh.log").read_text()
    else:
        description = ci.git("-C", ci.remote, "log", "-1", "--format=%b", "update-lock-7")
    assert "tool" in description


def test_a_pull_request_that_changes_the_lock_is_checked_against_the_mirrors(ci, site):
    ci.push()
    assert "the mirrors confirm" not in ci.run("check")

    (site.path / "tool.bin").write_bytes(LARGE + b"new")
    ci.project.run("lock", "Dockerfile", "--update")
    ci.push()
    assert "the mirrors confirm" in ci.run("check")

    (site.path / "tool.bin").write_bytes(LARGE)
    with pytest.raises(AssertionError, match="the mirrors do not confirm"):
        ci.run("check")


def test_a_tool_with_another_hash_stops_the_job(ci, site):
    (site.path / "cosign").write_text("#!/bin/sh\n")
    with pytest.raises(AssertionError, match="cosign: FAILED"):
        ci.run("build")


@pytest.mark.parametrize("file", ["image.yml", "evaluate.yml", "update-lock.yml"])
def test_workflows_pin_their_actions_and_paste_nothing_into_scripts(file):
    workflow = yaml.safe_load((EXAMPLES / "github" / file).read_text())
    assert workflow["permissions"] == {}
    for job in workflow["jobs"].values():
        for step in job.get("steps", ()):
            if "uses" in step:
                assert re.search("@[0-9a-f]{40}$", step["uses"])
            else:
                assert "${{" not in step["run"]
