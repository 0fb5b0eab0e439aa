"""The examples in the gate's manual work as they are written."""

import re
from pathlib import Path

from support.gate import PASSING, files_recipe, pod, pods
from support.machine import ROOT, sh
from support.project import IMGBUILD

KUBECTL = """\
    #!/bin/sh
    case $1 in
    set) echo "${4#*=}" > deployed ;;
    get) sed "s|IMAGE|$(cat deployed)|" pods.json ;;
    esac
"""


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)


def test_the_walk_from_build_to_deployment(project, registry):
    project.write("sandbox.toml", files_recipe())
    project.write("policy.toml", examples("release-gate.md", "toml")[0])
    project.write("pods.json", pods(pod("IMAGE")))
    project.write("run-benchmark", f"#!/bin/sh\necho '{PASSING}'").chmod(0o755)
    project.write("kubectl", KUBECTL).chmod(0o755)
    script = "".join(examples("release-gate.md", "sh")).replace(
        "registry.example.com", registry.host
    )
    path = f"{project.path}:{Path(IMGBUILD).parent}:{project.env['PATH']}"
    shown = sh("sh", "-ec", script, cwd=project.path, env={**project.env, "PATH": path}).stdout
    assert "this image runs in 1 container\naccepted sha256:" in shown


def test_the_signing_program(project):
    project.run("keygen", "k")
    (project.path / "k.key").rename(project.path / "secret.pem")
    project.write("signer", examples("release-gate.md", "bash")[0]).chmod(0o755)
    project.build(files_recipe(), "--key", "exec:./signer")
    project.run("verify", "out", "--key", "k.pub")


def test_the_full_policy_loads(project):
    for name in ("build", "eval", "scan", "release"):
        project.run("keygen", name)
    project.write("policy.toml", examples("policy.md", "toml")[0])
    words = ["verify", "--policy", "policy.toml", "--deployed", "-"]
    assert "no container was found" in project.run(*words, input="", status=1).stdout
