"""The Debian packages that sandboxes install are reproducible, and still work."""

import re

import pytest

from support.limits import table
from support.machine import needs_root, public_data

pytestmark = needs_root

GROUP_SIZE = 78
ALONE = ["mailman3"]  # known to fail, and halving its group would only cost time
# For each package that needs a clean-up, a command that shows it working afterwards.
WORKING = {
    "ddclient": "grep -x '# generated from debconf' /etc/default/ddclient",
    "git-lfs": "git config --system filter.lfs.process | grep filter-process",
    "munge": "test ! -e /etc/munge/munge.key && mungekey && test -s /etc/munge/munge.key",
    "postfix": "postalias -q postmaster /etc/aliases | grep root",
    "postgresql": "service postgresql start && runuser -u postgres -- psql -c 'CREATE TABLE t ()'"
    " && service postgresql restart && runuser -u postgres -- psql -c 'TABLE t'",
    "texlive-latex-base": r"cd /tmp && pdflatex '\documentclass{article}\begin{document}a"
    r"\end{document}' && test -s texput.pdf",
}


def debian(packages, suite="bookworm"):
    return table("[image]", name="packages") + table("[apt]", suite=suite, packages=packages)


@pytest.mark.parametrize("package", WORKING)
def test_it_is_reproducible_and_works(real_project, package):
    check = table("[[check]]", name="works", command=WORKING[package])
    image = real_project.build(debian([package]) + check, "--check-reproducible")
    assert "seems to hold a secret" not in image.result.stderr


def test_debian_11s_python_is_reproducible(real_project):
    real_project.build(debian(["python3"], "bullseye") + "updates = false", "--check-reproducible")


def test_a_generated_password_is_reported(real_project):
    said = real_project.build(debian(["mailman3"])).result.stderr
    assert "/etc/mailman3/mailman.cfg seems to hold a secret" in said


def irreproducible(project, packages):
    """Halves a group that fails, since its packages may also conflict with one another."""
    (project.path / "recipe.lock").unlink(missing_ok=True)
    project.write("recipe.toml", debian(packages))
    result = project.run("recipe.toml", "-o", "out", "--check-reproducible", status=None)
    if result.returncode == 0:
        return {}
    if len(packages) == 1:
        return {packages[0]: result.stderr.splitlines()[-12:]}
    half = len(packages) // 2
    return irreproducible(project, packages[:half]) | irreproducible(project, packages[half:])


def test_nearly_all_that_public_sandboxes_install(real_project):
    """The data set is a list of names, one on each line."""
    names = re.findall(r"^[a-z0-9]\S+", public_data("sandbox-packages.txt").read_text(), re.M)
    groups = [names[start : start + GROUP_SIZE] for start in range(0, len(names), GROUP_SIZE)]
    failed = {}
    for group in groups:
        failed |= irreproducible(real_project, [name for name in group if name not in ALONE])
    for name in ALONE:
        failed |= irreproducible(real_project, [name])
    assert len(failed) <= 0.01 * len(names), failed
