"""recipes/benchmark.toml gives one digest from two empty caches."""

from support.benchmark import RECIPE, publish_project


def test_two_empty_caches_give_one_digest(real_project, tmp_path):
    publish_project(real_project, tmp_path / "forge")
    real_project.write("recipe.toml", RECIPE)
    real_project.run("vendor", "recipe.toml", "-o", tmp_path / "vendor")
    flags = ["--locked", "--mirrors", tmp_path / "vendor", "--cache"]
    first = real_project.build(None, *flags, tmp_path / "first")
    second = real_project.build(None, *flags, tmp_path / "second", output="second", umask=0o077)
    assert first.digest == second.digest and second.cached_stages == []
