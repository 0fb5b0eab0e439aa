"""Recipes whose steps download, and what every such lock must be able to do."""

import re
import shutil
from functools import cache
from pathlib import Path

from support.debian import Deb, File, Link, essential_set
from support.machine import sh, tool


def run(name, command, *lines):
    """A [[run]] table with a network."""
    return f"[[run]]\nname = \"{name}\"\nnetwork = true\ncommand = '''{command}'''\n" + "".join(
        f"{line}\n" for line in lines
    )


@cache
def clients():
    """This machine's curl and git as a package, without any CA bundle."""
    helpers = Path(sh(tool("git"), "--exec-path").stdout.strip())
    programs = {
        "/usr/bin/curl": tool("curl"),
        "/usr/bin/git": tool("git"),
        f"{helpers}/git-remote-http": helpers / "git-remote-http",
    }
    present = {path for deb in essential_set() for path in deb.files}
    libraries = {
        path: path
        for program in programs.values()
        for path in re.findall(r"(/\S+) \(0x", sh("ldd", program).stdout)
        if path not in present
    }
    files = {
        path: File(Path(source).read_bytes(), 0o755)
        for path, source in {**programs, **libraries}.items()
    }
    files[f"{helpers}/git-remote-https"] = Link("git-remote-http")
    files[f"{helpers}/git"] = Link("/usr/bin/git")
    files["/usr/share/git-core/templates/"] = File(mode=0o755)
    return Deb("clients", files=files)


def recorded_pins(project):
    """The files that the steps took, by name."""
    return {pin["name"]: pin for pin in project.lock()["package"] if "url" in pin}


def kept_text(project):
    """The lock and all of its folder."""
    files = [project.path / "recipe.lock", *(project.path / "recipe.lock.d").iterdir()]
    return "".join(file.read_text(errors="replace") for file in files)


def build_afresh(project, *flags, **options):
    """Builds from the committed files and an empty cache."""
    cache = project.path.parent / "empty-cache"
    try:
        return project.build(None, "--locked", *flags, env={"IMGBUILD_CACHE": str(cache)}, **options)
    finally:
        shutil.rmtree(cache, ignore_errors=True)


def build_from_vendor(project):
    """The same from a vendor folder, with no network."""
    project.run("vendor", "recipe.toml", "-o", "vendor", "--locked")
    program, project.program = project.program, ["unshare", "--net", *project.program]
    try:
        return build_afresh(project, "--mirrors", "vendor")
    finally:
        project.program = program
