"""One program gives one manifest digest, whatever the host's release, user and memory."""

import re
import shutil
from pathlib import Path

import pytest

from support import clean_root
from support.limits import memory_limited, shell_recipe, table
from support.machine import ROOT, needs_root, sh
from support.project import IMGBUILD, Project

pytestmark = needs_root

RECIPES = sorted(path.stem for path in (ROOT / "recipes").glob("*.toml"))


def install(root):
    """The program, and the libraries that this system lacks. It has its own zlib and zstd."""
    shutil.copy(IMGBUILD, root / "usr/local/bin/imgbuild")
    for library in map(Path, re.findall(r"=> (/\S+)", sh("ldd", IMGBUILD).stdout)):
        if not any(root.glob(f"usr/lib/*/{library.name}")):
            shutil.copy(library, root / "usr/local/lib")


@pytest.fixture(scope="module", params=["bookworm", "trixie"])
def root(request, tmp_path_factory, real_cache):
    folder = tmp_path_factory.mktemp(request.param)
    mirrors = Project(folder, adopt=True).json("mirrors")["mirrors"]
    (url,) = (mirror["urls"][0] for mirror in mirrors if mirror["name"] == "debian")
    clean_root.bootstrap(folder / "root", url, request.param, "mount,uidmap,passwd")
    install(folder / "root")
    real_cache.mkdir(parents=True, exist_ok=True)
    clean_root.inside(folder / "root", real_cache, "ldconfig; useradd --create-home builder")
    yield folder / "root"
    shutil.rmtree(folder)


@pytest.mark.parametrize("name", RECIPES)
def test_a_shipped_recipe(real_project, root, name):
    expected = real_project.build((ROOT / f"recipes/{name}.toml").read_text()).digest
    real_project.run("vendor", "recipe.toml", "-o", "vendor")
    shutil.copytree(real_project.path, root / f"srv/{name}", ignore=shutil.ignore_patterns("out"))
    build = f"imgbuild /srv/{name}/recipe.toml --locked --mirrors /srv/{name}/vendor"
    script = f"cd $(mktemp -d); {build} --cache cache; rm -rf $PWD || true"
    rootless = (
        f"chmod -R a+rX /srv; runuser -u builder -- sh -ec 'PATH=/usr/local/bin:$PATH; {script}'"
    )
    with memory_limited(2 << 30) as small:
        for words, wrapper in ((f"PATH=/usr/local/bin:$PATH; {script}", small), (rootless, [])):
            said = clean_root.inside(root, real_project.cache, words, *wrapper)
            assert said.stdout.split("@")[-1].strip() == expected, said.stderr


def test_a_step_that_outgrows_the_memory_starts_over_on_disk(project):
    command = "dd if=/dev/zero of=/large bs=1M count=4600 && rm /large && touch /done"
    with memory_limited(4300 << 20) as wrapper:
        project.program = [*wrapper, *project.program]
        image = project.build(shell_recipe(project, table("[[run]]", name="fill", command=command)))
    assert "/done" in image.files and "starting over on disk" in image.result.stderr
