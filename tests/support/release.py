"""`make release` in a copy of the working tree, and clean systems that have its .deb."""

import os
import shutil
from pathlib import Path

import pytest

from support import clean_root
from support.machine import ROOT, sh, tool
from support.project import IMGBUILD, Project


class Release:
    """What `make release` left in a build folder."""

    def __init__(self, build):
        self.files, self.evidence = Path(build, "release"), Path(build, "release-evidence")

    def file(self, pattern):
        (found,) = self.files.glob(pattern)
        return found


def make_release(folder, *words, cache=None, **options):
    project = Project(folder, cache=cache, adopt=True)
    listed = sh("git", "ls-files", "--cached", "--others", "--exclude-standard", "-z", cwd=ROOT)
    names = [name for name in listed.stdout.split("\0") if (ROOT / name).is_file()]
    sh("cp", "--parents", *names, project.path, cwd=ROOT, **options)
    sh("install", "-D", IMGBUILD, project.path / "build/imgbuild")
    command = [tool("make"), "--old-file=build/imgbuild", "release", *words]
    sh(*command, cwd=project.path, env={**project.env, "MAKEFLAGS": ""}, **options)
    return Release(project.path / "build")


@pytest.fixture(scope="session")
def own_release(tmp_path_factory, real_cache):
    """A full compile, unless IMGBUILD_TEST_RELEASE names the build folder of an earlier one."""
    if earlier := os.environ.get("IMGBUILD_TEST_RELEASE"):
        return Release(Path(earlier).resolve())
    return make_release(tmp_path_factory.mktemp("release"), cache=real_cache)


@pytest.fixture(scope="session")
def hosts_with_deb(tmp_path_factory, own_release):
    """A clean Root for each suite."""
    folder, roots = tmp_path_factory.mktemp("hosts"), {}
    for suite in clean_root.SUITES:
        roots[suite] = clean_root.bootstrap(folder / suite, suite, "uidmap")
        roots[suite].install(own_release.file("*.deb"))
    yield roots
    shutil.rmtree(folder)
