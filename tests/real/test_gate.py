"""The gate on a real Debian image: from a run's report to a rebuild and a changed file."""

from support.gate import POLICY, Gate
from support.machine import ROOT, needs_root, tool


@needs_root
def test_the_python_recipe_from_evaluation_to_rebuild(real_project):
    tool("runc")
    gate = Gate(real_project)
    gate.build((ROOT / "recipes/python.toml").read_text())
    real_project.run("run", "out", "--report", "run.json", "--", "python3", "-c", "import ssl")
    gate.evaluate("--limits", "run.json")
    policy = POLICY + 'contract_limits = true\n[packages]\ndeny = ["sudo"]'
    assert "again gave the same digest" in gate.accepts("out", command="rebuild", policy=policy)

    real_project.run("export", "out", "--format", "dir", "-o", "root")
    gate.accepts("out", "--rootfs", "root")
    (gate.path / "root/usr/bin/env").write_text("#!/bin/sh\n")
    assert gate.rejects("out", "--rootfs", "root").endswith("/usr/bin/env: content (deb:coreutils)")
