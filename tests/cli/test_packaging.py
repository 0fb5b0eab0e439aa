"""`make install`, `uninstall`, `deb` and `tarball`, and what they put in place."""

import os
import pty
import re
import select
import subprocess
import time
from pathlib import Path

import pytest

from support.machine import ARCH, sh, tool
from support.packaging import make, make_deb

TIMEOUT_SECONDS = 60
INSTALLED = {
    "bin/imgbuild",
    "share/bash-completion/completions/imgbuild",
    "share/doc/imgbuild/README.md",
    "share/doc/imgbuild/docs/reference/recipe.md",
    "share/doc/imgbuild/recipes/python.toml",
    "share/fish/vendor_completions.d/imgbuild.fish",
}


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install")
    make(folder, "install", f"PREFIX={folder}/prefix")
    return folder / "prefix"


@pytest.mark.parametrize("words", [[], ["PREFIX=/usr"]], ids=["default", "usr"])
def test_uninstall_removes_what_install_added_and_nothing_else(tmp_path, words):
    stage = tmp_path / "staged hére"
    prefix = stage / ("usr" if words else "usr/local")
    (prefix / "bin").mkdir(parents=True)
    (prefix / "bin/other").touch()

    make(tmp_path, "install", f"DESTDIR={stage}", *words)
    assert files_in(prefix) > INSTALLED | {"share/man/man1/imgbuild.1"}
    assert {path.stat().st_mode & 0o777 for path in prefix.glob("share/**/*")} == {0o644, 0o755}
    assert sh(prefix / "bin/imgbuild", "--version").stdout.startswith("imgbuild ")
    (completion,) = stage.rglob("_imgbuild")
    searched = sh(tool("zsh"), "-fc", "print -l $fpath").stdout.split()
    assert f"/{completion.parent.relative_to(stage)}" in searched

    make(tmp_path, "uninstall", f"DESTDIR={stage}", *words)
    assert files_in(stage) == {str((prefix / "bin/other").relative_to(stage))}


def test_the_manual_page_renders_without_warnings(prefix):
    page = sh(
        tool("groff"), "-man", "-ww", "-Tutf8", "-P-cbou", prefix / "share/man/man1/imgbuild.1"
    )
    assert page.stderr == "" and "--check-reproducible" in page.stdout
    assert {"NAME", "SYNOPSIS", "EXIT STATUS", "ENVIRONMENT"} <= set(page.stdout.splitlines())


# How each shell starts, and what it must be told to find completions beneath the prefix.
SHELLS = {
    "bash": (["--norc"], ". $PREFIX/share/bash-completion/completions/imgbuild"),
    "zsh": (["-f"], "fpath+=($PREFIX/share/zsh/site-functions); autoload compinit; compinit -uD"),
    "fish": (["--no-config"], "set fish_complete_path $PREFIX/share/fish/vendor_completions.d"),
}
COMPLETED = {
    "ins": "inspect",
    "release ro": "release rollback",
    "-q cache gc --max": "-q cache gc --max-size",
    "a.toml --isol": "a.toml --isolation",
    "lock sand": "lock sandbox.toml",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes(prefix, tmp_path, shell):
    """Each line is typed at a terminal and run, by a stand-in that shows its arguments."""
    (tmp_path / "sandbox.toml").touch()
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/imgbuild").write_text('#!/bin/sh\necho "<<$*>>"\n')
    (tmp_path / "bin/imgbuild").chmod(0o755)
    env = {"PATH": f"{tmp_path}/bin:/usr/bin", "HOME": tmp_path, "PREFIX": prefix, "TERM": "dumb"}
    flags, setup = SHELLS[shell]
    keyboard, terminal = pty.openpty()

    def enter(line):
        os.write(keyboard, f"{line}\n".encode())
        shown, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
        while not (ran := re.search(rb"<<(.*)>>", shown)):
            assert select.select([keyboard], [], [], max(0, deadline - time.monotonic()))[0], shown
            shown += os.read(keyboard, 4096)
        return ran[1].decode()

    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    command = ["setsid", "--ctty", tool(shell), *flags, "-i"]
    with subprocess.Popen(command, cwd=tmp_path, env=env, **streams) as process:
        try:
            enter(f"{setup}; imgbuild")
            assert {typed: enter(f"imgbuild {typed}\t") for typed in COMPLETED} == COMPLETED
        finally:
            process.kill()
            os.close(keyboard)
            os.close(terminal)


def test_the_deb_holds_the_program_and_declares_its_libraries(project, tmp_path):
    deb = make_deb(tmp_path)
    version = project.run("--version").stdout.split()[1]
    assert deb.name == f"imgbuild_{version}_{ARCH}.deb"
    owners = {line.split()[1] for line in sh("dpkg-deb", "--contents", deb).stdout.splitlines()}
    assert owners == {"root/root"}

    sh("dpkg-deb", "--extract", deb, tmp_path / "root")
    usr = tmp_path / "root/usr"
    assert files_in(usr) > INSTALLED | {
        "share/doc/imgbuild/copyright",
        "share/man/man1/imgbuild.1.gz",
        "share/zsh/vendor-completions/_imgbuild",
    }
    assert sh(usr / "bin/imgbuild", "--version").stdout.split()[1] == version
    readme = usr / "share/doc/imgbuild/README.md"
    links = re.findall(r"\]\(([^)#:]+)\)", readme.read_text())
    assert links and [link for link in links if not (readme.parent / link).exists()] == []

    declared = re.findall(r"[a-z][\w.+-]+", sh("dpkg-deb", "--field", deb, "Depends").stdout)
    shipped = {Path(path).name for path in sh("dpkg", "-L", *declared, check=False).stdout.split()}
    needed = re.findall(r"NEEDED +(\S+)", sh("objdump", "-p", usr / "bin/imgbuild").stdout)
    private = files_in(usr / "lib/imgbuild")
    assert needed and set(needed) <= shipped | private
    assert any(name.startswith("libgit2") for name in private) and not private & shipped
    assert not any(name.startswith(("libssl", "libcurl")) for name in private)
    assert f"=> {usr}/bin/../lib/imgbuild/libgit2" in sh("ldd", usr / "bin/imgbuild").stdout
