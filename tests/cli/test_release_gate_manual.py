"""The examples in the gate's manual work as they are written."""

from support.gate import Gate, files_recipe, pod, pods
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


def test_verifying_before_and_after_a_deployment(project, registry):
    gate = Gate(project)
    gate.build()
    gate.evaluate("--harness", "terminal-bench@2.0")
    project.env["image"] = project.run("push", "out", f"{registry.host}/sandbox").stdout.strip()
    project.write("policy.toml", examples(GATE, "toml")[0])
    project.write("pods.json", pods(pod("IMAGE")))
    project.write("kubectl", KUBECTL).chmod(0o755)
    shown = run_script(project, "".join(examples(GATE, "sh")))
    assert "this image runs in 1 container\naccepted sha256:" in shown


def test_the_signing_program(project):
    project.run("keygen", "k")
    (project.path / "k.key").rename(project.path / "secret.pem")
    project.write("signer", examples(ROOT / "docs/guides/signing.md", "bash")[0]).chmod(0o755)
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
