"""A real recipe builds from its vendor folder alone."""

import shutil

from support.machine import ROOT, needs_root, tool


@needs_root
def test_coding_agent_builds_with_no_network_and_an_empty_cache(real_project, tmp_path):
    tool("npm")
    project = real_project
    shutil.copy(ROOT / "recipes/coding-agent.toml", project.path / "recipe.toml")
    digest = project.build().digest
    project.run("vendor", "recipe.toml", "--locked", "-o", "vendor")

    # A user namespace of one id, as without_network() makes, cannot hold a real system.
    project.program = [tool("unshare"), "--net", *project.program]
    flags = ["--locked", "--mirrors", "vendor", "--cache", tmp_path / "empty"]
    image = project.build(None, *flags, output="air-gapped")
    assert image.digest == digest
    assert image.cached_stages == []
