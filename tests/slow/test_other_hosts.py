"""The released .deb gives one manifest digest, whatever the host's release, user and memory."""

import itertools
import shutil

import pytest

from support import benchmark
from support.clean_root import SUITES, USER
from support.image import Image
from support.limits import memory_limited, shell_recipe, table
from support.machine import ROOT, needs_root, sh

pytestmark = needs_root

RECIPES = sorted(path.stem for path in (ROOT / "recipes").glob("*.toml"))
HOSTS = list(itertools.product(SUITES, ["root", USER], ["2GiB", "all"]))
# Each recipe meets two hosts that differ in every respect, and four recipes meet all eight hosts.
PAIRS = list(zip(RECIPES, itertools.cycle(zip(HOSTS[:4], reversed(HOSTS), strict=False))))


def build_on(root, user, memory, source, scratch):
    """Returns the digest that the vendored recipe in `source` gives, from an empty cache."""
    scratch.mkdir()
    scratch.chmod(0o777)
    script = "imgbuild /srv/recipe.toml --locked --mirrors /srv/vendor --cache /work/c -o /work/out"
    with memory_limited(2 << 30) as small:
        wrapper = small if memory == "2GiB" else []
        root.run(script, wrapper, user=user, mounts={source: "/srv", scratch: "/work"})
    assert ((scratch / "out").stat().st_uid == 0) == (user == "root")
    digest = Image(scratch / "out").digest
    shutil.rmtree(scratch)
    return digest


@pytest.mark.parametrize(("name", "hosts"), PAIRS, ids=RECIPES)
def test_a_shipped_recipe(real_project, hosts_with_deb, tmp_path, name, hosts):
    recipe = (ROOT / f"recipes/{name}.toml").read_text()
    if name == "benchmark":
        benchmark.publish_project(real_project, tmp_path / "forge")
        recipe = benchmark.RECIPE
    real_project.write("recipe.toml", recipe)
    real_project.run("vendor", "recipe.toml", "-o", "vendor")
    sh("chmod", "-R", "a+rX", real_project.path)

    first, second = (
        build_on(hosts_with_deb[suite], user, memory, real_project.path, tmp_path / "scratch")
        for suite, user, memory in hosts
    )
    assert first == second


def test_a_step_that_outgrows_the_memory_starts_over_on_disk(project):
    command = "dd if=/dev/zero of=/large bs=1M count=4600 && rm /large && touch /done"
    with memory_limited(4300 << 20) as wrapper:
        project.program = [*wrapper, *project.program]
        image = project.build(shell_recipe(project, table("[[run]]", name="fill", command=command)))
    assert "/done" in image.files and "starting over on disk" in image.result.stderr
