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


TRAPS = """
[[run]]
name = "a step starts in /, as root"
command = "test $PWD = / && test $(id -u) = 0"

[[check]]
name = "no Recommends, no host keys and no apt"
command = '''
set -e
test ! -e /usr/sbin/update-ca-certificates
test -e /etc/ssh/sshd_config
test ! -e /etc/ssh/ssh_host_ed25519_key
test ! -e /usr/bin/apt-get
'''

[[check]]
name = "python and pip come only from [python]"
command = '''
set -e
test ! -e /usr/bin/python
test ! -e /usr/bin/pip
python -m pytest --version
pip --version
'''
"""


@needs_root
def test_the_converted_recipe_and_its_traps(real_project):
    tool("uv")
    recipe = examples(ROOT / "docs/guides/dockerfile-to-recipe.md", "toml")[0]
    real_project.write("tools/tool", "")
    real_project.write("recipe.toml", recipe.replace('"git"', '"git", "openssh-server"') + TRAPS)
    assert real_project.run("recipe.toml").stdout.startswith("sandbox@sha256:")
