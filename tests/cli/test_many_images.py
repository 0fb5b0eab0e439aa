"""Several images in one command, and in shards."""

import random
import signal
import subprocess

import pytest

from support.gate import files_recipe
from support.machine import needs_root, wait_until

APT = '[apt]\nsuite = "test"\nupdates = false\n'


def write_family(project, parent, children, tables='[[file]]\npath = "/p"\ntext = "p"\n'):
    project.write(f"parents/{parent}.toml", f'[image]\nname = "{parent}"\n{tables}')
    for child in children:
        text = f'[image]\nname = "{child}"\n[base]\nrecipe = "parents/{parent}.toml"\n'
        project.write(f"{child}.toml", text + f'[[file]]\npath = "/c"\ntext = "{child}"\n')
    return [f"{child}.toml" for child in children]


def names(answer):
    return [result["name"] for result in answer["results"]]


@needs_root
def test_shared_work_runs_once_and_each_image_is_what_it_would_be_alone(project, archive):
    step = '[[run]]\nname = "shared"\ncommand = "echo I ran; touch /shared"\n'
    recipes = write_family(project, "parent", "abcd", APT + step)
    result = project.run("build", *recipes, "--jobs", "4", "--verbose")
    assert result.stderr.count("wrote parents/parent.lock") == 1
    assert sum(line.endswith("I ran") for line in result.stderr.splitlines()) == 1

    alone = [project.run(recipe, "--locked", "--cache", "empty").stdout for recipe in recipes]
    assert result.stdout == "".join(alone)


@needs_root
def test_outputs_share_their_large_layers_with_the_store(project, archive):
    recipes = write_family(project, "parent", "ab", APT)
    project.run("build", *recipes)
    layers = (project.path / "out/a/image/blobs/sha256").iterdir()
    largest = max(layers, key=lambda path: path.stat().st_size)
    clone = ["cp", "--reflink=always", largest, project.path / "clone"]
    has_reflinks = subprocess.run(clone, capture_output=True, check=False).returncode == 0
    assert has_reflinks or largest.samefile(project.cache / "blobs" / largest.name)


@needs_root
def test_a_killed_worker_fails_only_its_own_image(project, archive):
    project.write("good.toml", files_recipe())
    step = '[[run]]\nname = "wait"\ncommand = "echo waiting; sleep 60"\n'
    project.write("slow.toml", f'[image]\nname = "slow"\n{APT}{step}')
    words = [*project.program, "build", "slow.toml", "good.toml", "--verbose", "--jobs", "2"]
    options = {"cwd": project.path, "env": project.env, "text": True}
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as run:
        next(line for line in run.stderr if line.rstrip().endswith("waiting"))

        def workers():
            with open(f"/proc/{run.pid}/task/{run.pid}/children") as children:
                return children.read().split()

        wait_until(lambda: (project.path / "out/app").exists() and len(workers()) == 1)
        subprocess.run(["kill", f"-{signal.SIGKILL.value}", workers()[0]], check=True)
        assert "slow.toml: its build was ended by signal 9" in run.stderr.read()
        assert run.stdout.read().startswith("app@sha256:") and run.wait() == 5


def test_more_images_than_one_worker_takes(project):
    recipes = write_family(project, "parent", [f"n{number:02}" for number in range(40)])
    assert names(project.json("build", *recipes, "--jobs", "1")) == [r[:3] for r in recipes]


def test_shards_cover_every_image_once_and_keep_families_together(project):
    families = {"x": "adgjm", "y": "beh", "z": "cfik"}
    recipes = [r for parent, kin in families.items() for r in write_family(project, parent, kin)]
    for seed in (1, 2):
        random.Random(seed).shuffle(recipes)
        shards = [names(project.json("build", *recipes, "--shard", f"{i}/3")) for i in range(3)]
        assert ["".join(sorted(shard)) for shard in shards] == list(families.values())


def test_a_shard_may_be_empty_and_an_unreadable_recipe_fails_in_just_one(project):
    project.write("good.toml", files_recipe())
    project.write("bad.toml", "[image")
    words = ["build", "good.toml", "bad.toml", "-o", "all", "--shard"]
    statuses = [project.run(*words, f"{i}/3", status=None).returncode for i in range(3)]
    assert sorted(statuses) == [0, 0, 3] and (project.path / "all/app/image").exists()


@pytest.mark.parametrize("shard", ["3/3", "1", "0/0", "-1/2", "a/b", "/2"])
def test_a_shard_is_counted_from_zero(project, shard):
    assert "from 0/3 to 2/3" in project.refuse(files_recipe(), 2, f"--shard={shard}")


def test_a_namespace_takes_each_image_under_its_own_name(gate, registry):
    recipes = write_family(gate.project, "parent", "ab")
    words = ["build", *recipes, "--key", "build.key", "--push"]
    for result in gate.project.json(*words, f"{registry.host}/team/")["results"]:
        assert registry.digest(f"team/{result['name']}", "latest") == result["digest"]
    refusal = gate.project.run(*words, f"{registry.host}/team", status=2)
    assert "end it with a slash" in refusal.stderr


def test_a_parents_layer_is_sent_to_a_namespace_once(project, registry):
    project.write("parents/big", random.Random(1).randbytes(3 << 20))
    recipes = write_family(project, "parent", "abc", '[[file]]\npath = "/p"\nsource = "big"\n')
    said = project.run("build", *recipes, "--jobs", "1", "--push", f"{registry.host}/team/").stderr
    assert said.count("blobs copied (3.0 MiB)") == 1, said
    project.run("pull", f"{registry.host}/team/c", "-o", "c", "--cache", "empty")
