"""[limits]: each is enforced by the host, named by its counters, and leaves nothing behind."""

import json
import subprocess
from pathlib import Path

import pytest

from support.debian import Deb, recipe
from support.limits import GREEDY, Witness, shell_recipe, table
from support.machine import needs_root, wait_until

pytestmark = needs_root


def step(project, command, *, kind="run", env=(), **limits):
    step = table(f"[[{kind}]]", name="greedy", command=command, env=list(env))
    return shell_recipe(project, step, table("[limits]", **limits))


def failure(project, text, *flags):
    project.write("recipe.toml", text)
    result = project.run("recipe.toml", "-o", "out", "--json", *flags, status=6)
    assert not (project.path / "out").exists()
    return json.loads(result.stdout)["error"], result.stderr


@pytest.mark.parametrize("limit", GREEDY)
def test_a_step_that_hits_a_limit_is_stopped_with_its_name(project, limit):
    (value, command), witness = GREEDY[limit], Witness()
    error, said = failure(project, step(project, command, env=[witness.mark], **{limit: value}))
    assert error["reason"] == limit
    assert f'[[run]] "greedy": hit the limit {limit} = ' in said
    assert "[limits]" in error["hint"]
    assert not witness.processes()
    assert not list((project.cache / "work").iterdir())
    assert str(project.cache) not in Path("/proc/self/mountinfo").read_text()


@pytest.mark.parametrize("limit", ["timeout", "cpu_time", "memory", "processes", "output"])
def test_a_chroot_has_the_same_limits(project, limit):
    (value, command), witness = GREEDY[limit], Witness()
    text = step(project, command, env=[witness.mark], **{limit: value})
    assert failure(project, text, "--isolation", "chroot")[0]["reason"] == limit
    assert not witness.processes()


def test_checks_and_package_scripts_are_limited_too(project, archive):
    value, command = GREEDY["inodes"]
    check = step(project, command, kind="check", inodes=value)
    assert failure(project, check)[0]["reason"] == "inodes"
    archive.publish(Deb("greedy", scripts={"postinst": "cat /dev/zero > /tmp/big"}))
    package = recipe("greedy", rest=table("[limits]", disk="64MiB"))
    assert failure(project, package)[0]["reason"] == "disk"


ALL = {"cpu_time": "1m", "memory": "128MiB", "processes": 3, "disk": "1MiB", "inodes": 3}


def test_a_step_may_use_all_that_the_limits_allow(project):
    command = "head -c 1048576 /dev/zero > /a; touch /b /c; sleep 0.2 & sleep 0.2; wait"
    image = project.build(step(project, command, **ALL))
    assert len(image.files["/a"].content) == 1 << 20
    assert "warning" not in image.result.stderr


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("head -c 1048577 /dev/zero > /a", "disk"),
        ("touch /a /b /c /d", "inodes"),
        ("sleep 4000 & sleep 4000 & sleep 4000 & wait", "processes"),
        ("echo 'Out of memory: No space left on device'; exit 137", "exit"),
    ],
)
def test_the_counters_decide_and_not_the_command(project, command, reason):
    assert failure(project, step(project, command, **ALL))[0]["reason"] == reason


def test_a_step_cannot_open_more_files_than_allowed(project):
    command = "ulimit -n 100 || echo refused; exec 3</bin/sh 4</bin/sh; exec 9</bin/sh"
    error, _ = failure(project, step(project, command, open_files=8))
    assert "refused" in error["detail"]
    project.build(step(project, command, open_files=100))


def start_build(project, witness):
    text = step(project, "sleep 4000", env=[witness.mark], **ALL)
    project.write("recipe.toml", text)
    build = subprocess.Popen([*project.program, "recipe.toml"], cwd=project.path, env=project.env)
    return build, wait_until(witness.cgroups)


def test_the_cgroups_go_with_the_step(project):
    witness = Witness()
    build, groups = start_build(project, witness)
    subprocess.run(["kill", "-KILL", *(process.name for process in witness.processes())])
    assert build.wait() == 6
    assert not any(group.exists() for group in groups)


def test_a_killed_build_leaves_no_process_and_the_next_sweeps_its_cgroups(project):
    witness = Witness()
    build, groups = start_build(project, witness)
    build.kill()
    build.wait()
    wait_until(lambda: not witness.processes())
    project.build(step(project, "sleep 0.5", **ALL))
    project.build(step(project, "true", **ALL))
    assert not any(group.exists() for group in groups)


def test_a_chroot_says_that_it_has_no_quota(project):
    text = step(project, "head -c 2000000 /dev/zero > /a", disk="1MiB")
    said = project.build(text, "--isolation", "chroot").result.stderr
    assert "warning: cannot enforce disk = 1 MiB on this machine" in said


def test_a_user_without_cgroups_is_warned_once_and_keeps_the_other_limits(unprivileged):
    project = unprivileged()
    first = table("[[run]]", name="first", command="true")
    error, said = failure(project, first + step(project, GREEDY["disk"][1], **ALL))
    assert error["reason"] == "disk"
    for limit in ("memory = 128 MiB", "processes = 3", "cpu_time = 1m"):
        assert said.count(f"warning: cannot enforce {limit} on this machine: ") == 1


@pytest.mark.parametrize(
    ("limits", "words"),
    [
        ({"memory": 512}, "no program can start in 512 B of memory"),
        ({"timeout": 30}, "a duration with a unit"),
        ({"processes": -1}, "cannot be negative"),
        ({"inodes": 2**60}, '"inodes" is too large'),
        ({"cpus": 2}, 'unknown key "cpus"'),
    ],
)
def test_a_mistaken_limit_is_refused(project, limits, words):
    assert words in project.refuse(step(project, "true", **limits), 3)
