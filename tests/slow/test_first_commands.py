"""The README's two commands, for an ordinary user with sudo on a new machine.

They run in a clone, so they test the last commit and not the working tree.
"""

import re

import pytest

from support import clean_root
from support.clean_root import SUITES, USER
from support.machine import ROOT, needs_root, sh

pytestmark = needs_root

ONLY_FOR_TESTS = ["clang", "fish", "npm", "podman", "python3", "qemu-system-x86_64", "zsh"]


@pytest.fixture(scope="module", params=SUITES)
def root(request, tmp_path_factory):
    path = tmp_path_factory.mktemp(request.param, numbered=False)
    root = clean_root.bootstrap(path, request.param, "ca-certificates", "git", "make", "sudo")
    (path / "etc/sudoers.d/tester").write_text(f"{USER} ALL=(ALL) NOPASSWD: ALL\n")
    if pypi := clean_root.machine_mirrors().get("pypi"):
        settings = f"index-url = {pypi}\ncert = /etc/ssl/certs/ca-certificates.crt\n"
        (path / "etc/pip.conf").write_text(f"[global]\n{settings}")
    sh("git", "clone", "--bare", "--no-local", ROOT, path / "srv/imgbuild.git")
    root.run(f"chown -R {USER} /srv/imgbuild.git")
    root.run("git clone file:///srv/imgbuild.git", user=USER)
    return root


def test_the_demo_needs_none_of_the_tests_tools(root):
    # As for an account that useradd did not make.
    for name in ("subuid", "subgid"):
        (root.path / "etc" / name).write_text("other:100000:65536\n")

    said = root.run("cd imgbuild; make setup demo", user=USER)
    assert re.search(r"^python@sha256:[0-9a-f]{64}$", said.stdout, re.MULTILINE)
    assert [name for name in ONLY_FOR_TESTS if (root.path / "usr/bin" / name).exists()] == []
    for name in ("subuid", "subgid"):
        assert (root.path / "etc" / name).read_text().split()[1:] == [f"{USER}:165536:65536"]

    # Once nothing is missing, nobody is asked for a password.
    root.run("mkdir ~/bin; ln -s /bin/false ~/bin/sudo", user=USER)
    root.run("cd imgbuild; PATH=~/bin:$PATH make setup all; rm -r ~/bin", user=USER)


def test_the_tests_pass(root):
    said = root.run("cd imgbuild; make setup test", user=USER)
    assert re.search(r"^\d+ passed", said.stdout, re.MULTILINE)
