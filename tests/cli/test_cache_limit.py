"""A store that trims itself, or says that it has grown."""

import random

import pytest

RECIPE = '[image]\nname = "app"\n[[file]]\npath = "/data"\nsource = "data"\n'
GIB = 1 << 30


def build_with_new_data(project, seed):
    project.write("data", random.Random(seed).randbytes(100_000))
    return project.build(RECIPE).result.stderr


def test_it_stays_within_its_limit_and_keeps_what_the_last_build_used(project):
    project.run("cache", "limit", "1MiB")
    said = "".join(build_with_new_data(project, seed) for seed in range(8))
    usage = project.json("cache")
    assert "trimmed the cache by" in said
    assert 300_000 < usage["bytes"] <= usage["max_size"] == 1 << 20

    project.run("cache", "limit", "none")
    assert "trimmed" not in "".join(build_with_new_data(project, seed) for seed in range(8, 12))
    assert project.json("cache")["bytes"] > 1 << 20


def test_without_a_limit_it_says_once_that_it_has_grown_large(project):
    build_with_new_data(project, 0)
    with (project.cache / "blobs" / ("0" * 64)).open("wb") as sparse:
        sparse.truncate(10 * GIB)
    (project.cache / "size").write_text(f"{10 * GIB - 1}\n")
    assert "has grown to 10.0 GiB; `imgbuild cache gc`" in build_with_new_data(project, 1)
    assert "has grown" not in build_with_new_data(project, 2)


@pytest.mark.parametrize("size", ["0", "much", "-1"])
def test_a_limit_is_a_size(project, size):
    assert "like 20GiB" in project.run("cache", "limit", "--", size, status=2).stderr
