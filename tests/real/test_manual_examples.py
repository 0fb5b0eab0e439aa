"""The manual's examples that need real packages, run as they are written."""

import re
import shutil

from support.machine import ROOT, needs_root, tool
from support.manual import examples, run_script


@needs_root
def test_running_and_exporting_the_python_recipe(real_project):
    tool("runc"), tool("runsc"), tool("mkfs.erofs")
    project = real_project
    shutil.copy(ROOT / "recipes/python.toml", project.path)
    project.run("keygen", "build")
    project.run("python.toml", "--key", "build.key")
    project.write("policy.toml", '[keys]\nbuilder = ["build.pub"]\n')
    project.write("task.py", "print('done')\n")

    assert run_script(project, examples(ROOT / "docs/guides/running.md", "sh")[0]) == "42\ndone\n"
    shown = run_script(
        project, "".join(examples(ROOT / "docs/guides/running.md", "sh", under="Exporting"))
    )
    assert "\n42\n" in shown and re.search(r"^ok +disk ", shown, re.MULTILINE)
