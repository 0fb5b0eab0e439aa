"""Recipes whose steps download, and what every such lock must be able to do."""

import shutil
from functools import cache
from pathlib import Path

import pytest

from support.debian import Deb, File, Link, essential_set
from support.forge import ForgeHandler
from support.machine import libraries_of, sh, tool
from support.server import Handler

SITE = "http://files.example.com"
SECURE_SITE = "https://files.example.com"
LARGE = bytes(range(256)) * 400  # too large to be kept beside the lock


@pytest.fixture
def site(project, archive, serve, tmp_path):
    """A server for the folder `site.path`, which answers for files.example.com."""
    server = serve(tmp_path / "site", ForgeOrFiles)
    server.path = tmp_path / "site"
    server.path.mkdir()
    (server.path / "tool.bin").write_bytes(LARGE)
    (server.path / "other.bin").write_bytes(LARGE[::-1])
    project.approve("files", server.url, replaces=[SITE, SECURE_SITE])
    return server


class ForgeOrFiles(ForgeHandler):
    def do_GET(self):
        (ForgeHandler if ".git/" in self.path else Handler).do_GET(self)

    do_POST = do_GET


def run(name, command, *lines):
    """A [[run]] table with a network."""
    return f"[[run]]\nname = \"{name}\"\nnetwork = true\ncommand = '''{command}'''\n" + "".join(
        f"{line}\n" for line in lines
    )


def with_libraries(*programs):
    """The files of this machine's programs, but for those that the Essential set has."""
    present = {path for deb in essential_set() for path in deb.files}
    paths = {*map(str, programs), *libraries_of(*programs)} - present
    return {path: File(Path(path).read_bytes(), 0o755) for path in sorted(paths)}


@cache
def clients():
    """This machine's curl and git as a package, without any CA bundle."""
    helpers = Path(sh(tool("git"), "--exec-path").stdout.strip())
    files = with_libraries(tool("curl"), tool("git"), helpers / "git-remote-http")
    files[f"{helpers}/git-remote-https"] = Link("git-remote-http")
    files[f"{helpers}/git"] = Link(tool("git"))
    files["/usr/share/git-core/templates/"] = File(mode=0o755)
    return Deb("clients", files=files)


@cache
def apt():
    """This machine's apt-get as a package."""
    methods = [f"/usr/lib/apt/methods/{name}" for name in ("http", "gpgv", "store", "copy")]
    files = with_libraries(*map(tool, ("apt-get", "apt-config", "apt-key", "gpgv")), *methods)
    for table in Path("/usr/share/dpkg").glob("*table"):
        files[str(table)] = table.read_bytes()
    folders = ["/etc/apt/apt.conf.d", "/etc/apt/preferences.d", "/var/log/apt"]
    folders += ["/var/lib/apt/lists/partial", "/var/cache/apt/archives/partial"]
    files |= {f"{folder}/": File(mode=0o755) for folder in folders}
    files["/etc/apt/apt.conf"] = 'APT::Sandbox::User "root";\n'
    return Deb("apt", files=files)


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
        return project.build(
            None, "--locked", *flags, env={"IMGBUILD_CACHE": str(cache)}, **options
        )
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
