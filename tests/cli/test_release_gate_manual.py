"""The examples in the gate's manual work as they are written."""

import yaml

from support.gate import PASSING, Gate, files_recipe, pod, pods
from support.image import Image
from support.machine import ROOT
from support.manual import examples, run_script

GATE, RELEASES = ROOT / "docs/guides/verifying.md", ROOT / "docs/guides/releasing.md"
KUBECTL = """\
    #!/bin/sh
    case $1 in
    set) echo "${4#*=}" > deployed ;;
    get) sed "s|IMAGE|$(cat deployed)|" pods.json ;;
    esac
"""


def test_the_walk_from_build_to_deployment(project, registry):
    project.write("sandbox.toml", files_recipe())
    project.write("policy.toml", examples(GATE, "toml")[0])
    project.write("pods.json", pods(pod("IMAGE")))
    project.write("run-benchmark", f"#!/bin/sh\necho '{PASSING}'").chmod(0o755)
    project.write("kubectl", KUBECTL).chmod(0o755)
    script = "".join(examples(GATE, "sh")).replace("registry.example.com", registry.host)
    shown = run_script(project, script)
    assert "this image runs in 1 container\naccepted sha256:" in shown


def test_the_ci_job_records_a_harness_that_broke_off_as_a_failure(gate):
    gate.build()
    script = "\n".join(yaml.safe_load(examples(GATE, "yaml")[0])["evaluate"]["script"])
    gate.project.env |= {"IMAGE": "out", "EVAL_KEY": (gate.path / "eval.key").read_text()}
    for status, outcome in ((0, "passed 2 of 2"), (124, "failed")):
        harness = f"#!/bin/sh\necho '{PASSING}'\nexit {status}"
        gate.project.write("run-benchmark", harness).chmod(0o755)
        assert f"terminal-bench@2.0 {outcome}" in run_script(gate.project, script)


def test_the_signing_program(project):
    project.run("keygen", "k")
    (project.path / "k.key").rename(project.path / "secret.pem")
    project.write("signer", examples(GATE, "bash")[0]).chmod(0o755)
    project.build(files_recipe(), "--key", "exec:./signer")
    project.run("verify", "out", "--key", "k.pub")


def test_the_life_of_a_channel(project, registry):
    def local(text):
        return text.replace("registry.example.com", registry.host)

    gate = Gate(project)
    project.run("keygen", "release")
    project.write("policy.toml", local(examples(RELEASES, "toml")[0]))
    for output in ("earlier", "out/sandbox"):
        gate.build(files_recipe(output), output=output)
        gate.evaluate("--harness", "terminal-bench@2.0", image=output)
    script = local(examples(RELEASES, "sh")[0])
    run_script(project, "\n".join(script.splitlines()[:2]).replace("out/sandbox", "earlier"))
    run_script(project, script)
    assert registry.digest("sandbox", "stable") == Image(project.path / "earlier").digest
