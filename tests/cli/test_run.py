"""`run`, under runc and under gVisor."""

import json
import os
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.limits import GREEDY, Witness, own_cgroups, shell_recipe, table
from support.machine import needs_root, sh, tool, wait_until
from support.terminal import on_terminal

pytestmark = needs_root

ROOMY = {"timeout": "10m", "memory": "512MiB", "processes": 64, "disk": "8MiB", "inodes": 100}


@pytest.fixture(params=["runc", "runsc"])
def runtime(request):
    tool(request.param)
    return request.param


def build(project, *tables, user="agent", **contract):
    contract = table("[contract]", **{"writable": ["/tmp", "/workspace"], **contract})
    return project.build(shell_recipe(project, *tables, contract, user=user, workdir="/workspace"))


def words(runtime, script, *flags):
    flags = ("--runtime", runtime, "--report", "report.json", *flags)
    return ["run", "out", *flags, "--", "sh", "-c", script]


def report_of(project):
    return json.loads((project.path / "report.json").read_text())


def run(project, runtime, script, *flags, status=0, input=""):
    result = project.run(*words(runtime, script, *flags), status=status, input=input)
    return result, report_of(project)


def start(project, runtime, script, *flags, **options):
    argv = [*project.program, *words(runtime, script, *flags)]
    return subprocess.Popen(
        argv, cwd=project.path, env=project.env, stdin=subprocess.DEVNULL, **options
    )


def test_the_streams_and_the_status_are_the_commands(project, runtime):
    build(project, **ROOMY)
    text = "line\n" * 50_000
    script = "cat; echo $GREETING $HOME $PWD $(id -u) > /dev/stderr; exit 7"
    result, report = run(project, runtime, script, "-e", "GREETING=hi", status=7, input=text)
    assert (result.stdout, result.stderr) == (text, "hi /home/agent /workspace 1000\n")
    assert (report["ended"], report["exit_status"]) == ("exit", 7)


def test_a_terminal_is_told_of_the_unpacking_and_then_left_to_the_command(project):
    tool("runc")
    build(project)
    status, shown = on_terminal(project, *words("runc", "echo started"))
    assert status == 0 and "unpacking" in shown and "\r\033[Kstarted" in shown


def test_the_report_names_the_image_the_runtime_and_the_limits(project, runtime):
    image = build(project, cpus=1.5, open_files=64, output="1MiB", **ROOMY)
    _, report = run(project, runtime, "true")
    contract = json.loads(image.config["config"]["Labels"]["imgbuild.contract"])
    assert report["digest"] == report["manifest"] == image.digest
    assert report["runtime"]["name"] == runtime
    assert f"version {report['runtime']['version']}\n" in sh(tool(runtime), "--version").stdout
    assert (report["limits"], report["unenforced"]) == (contract["limits"], [])
    assert report["command"] == ["sh", "-c", "true"]


def test_a_policy_tells_by_the_report_whether_the_contracts_limits_held(project, unprivileged):
    for someone, status in ((project, 0), (unprivileged(), 1)):
        build(someone, cpus=1.5, **ROOMY)
        someone.run("keygen", "own")
        someone.run("recipe.toml", "-o", "out", "--key", "own.key")
        run(someone, tool("runc"), "true")
        evaluation = ["--evaluation", "report.json", "--harness", "suite@1", "--result", "passed"]
        someone.run("attest", "out", "--key", "own.key", *evaluation, "--limits", "report.json")
        keys = table("[keys]", builder=["own.pub"], evaluator=["own.pub"])
        someone.write("policy.toml", keys + table("[evaluation]", contract_limits=True))
        verdict = someone.run("verify", "out", "--policy", "policy.toml", status=status)
        assert ("memory is unlimited" in verdict.stdout + verdict.stderr) == bool(status)


def test_even_root_is_confined(project, runtime):
    build(project, user="root", persistent=["/data"], open_files=32)
    script = """
        for path in /new /etc/imgbuild/contract.json /data/new; do touch $path; done 2>&1
        grep -E 'Cap(Eff|Bnd)|Seccomp:' /proc/self/status
        unshare -U true 2>&1
        echo files $(ulimit -Hn)
    """
    said = run(project, runtime, script)[0].stdout
    assert said.count("Read-only file system") == 3
    assert said.count("\t0000000000000000\n") == 2
    assert "Seccomp:\t2" in said
    assert "Operation not permitted" in said
    assert "files 32" in said


def test_there_is_only_a_loopback_of_its_own(project, runtime, serve):
    project.write("site/index.html", "hello")
    url = serve(project.path / "site").url
    assert sh(tool("busybox"), "wget", "-Y", "off", "-qO-", url).stdout == "hello"
    build(project)
    script = f"ip -o link; grep localhost /etc/hosts >&2; wget -qO- {url}"
    result, _ = run(project, runtime, script, status=1)
    assert [line.split()[1] for line in result.stdout.splitlines()] == ["lo:"]
    assert "Connection refused" in result.stderr
    assert "127.0.0.1 localhost" in result.stderr


@pytest.mark.parametrize("limit", [name for name in GREEDY if name != "cpu_time"])
def test_each_limit_ends_in_its_own_state(project, runtime, limit):
    value, command = GREEDY[limit]
    build(project, **{**ROOMY, limit: value})
    result, report = run(project, runtime, command, status=124 if limit == "timeout" else 137)
    assert (report["ended"], report["exit_status"]) == (limit, result.returncode)
    assert f"the run hit the limit {limit} = " in result.stderr
    assert len(result.stdout) == (64 << 10 if limit == "output" else 0)
    assert not list((project.cache / "work").iterdir())


def test_root_cannot_exceed_the_processes_either(project, runtime):
    build(project, user="root", **{**ROOMY, "processes": 16})
    assert run(project, runtime, GREEDY["processes"][1], status=137)[1]["ended"] == "processes"


def test_the_writable_folders_share_one_quota(project, runtime):
    build(project, disk="1MiB")
    script = "head -c 524288 /dev/zero > /tmp/a; head -c {} /dev/zero > /workspace/b"
    assert run(project, runtime, script.format(524288))[1]["ended"] == "exit"
    assert run(project, runtime, script.format(524289), status=137)[1]["ended"] == "disk"


def test_an_end_that_no_counter_explains_is_unknown(project, runtime):
    build(project, **ROOMY)
    script = "echo Out of memory; sh -c 'kill -KILL $$'; exit $?"
    assert run(project, runtime, script, status=137)[1]["ended"] == "unknown"


def test_a_tighter_limit_from_outside_still_binds_and_is_not_taken_for_the_contracts(project):
    home = next((g for g in own_cgroups() if (g / "memory.limit_in_bytes").exists()), None)
    if not home:
        pytest.skip("needs the memory controller of cgroup version 1")
    build(project, memory="1GiB")
    outer = Path(tempfile.mkdtemp(dir=home))
    try:
        (outer / "memory.limit_in_bytes").write_text("128M")
        join = ["sh", "-c", 'echo 0 > "$0/cgroup.procs" && exec "$@"', outer]
        project.program = [*join, *project.program]
        assert run(project, "runc", "tail /dev/zero", status=137)[1]["ended"] == "unknown"
    finally:
        outer.rmdir()


def test_scratch_starts_as_the_image_has_it_and_is_dropped(project, runtime):
    build(project, table("[[file]]", path="/workspace/seed", text="seed\n", owner="agent"))
    for _ in range(2):
        result, _ = run(project, runtime, "ls; cat seed; echo changed > seed; touch new")
        assert result.stdout == "seed\nseed\n"


def test_a_persistent_path_is_kept_in_the_named_folder(project, runtime):
    build(project, persistent=["/data"])
    for _ in range(2):
        _, report = run(project, runtime, "echo run >> /data/log", "--persist", "/data/=kept/data")
    assert (project.path / "kept/data/log").read_text() == "run\nrun\n"
    assert report["persistent"] == ["/data"]
    result, report = run(project, runtime, "ls /data")
    assert (result.stdout, report["persistent"]) == ("", [])


def test_a_folder_that_the_user_cannot_write_is_reported_and_left_alone(project):
    build(project, persistent=["/data"])
    (project.path / "mine").mkdir(mode=0o755)
    result, _ = run(project, "runc", "true", "--persist", "/data=mine")
    assert "the image's user (1000:1000) cannot write to mine" in result.stderr
    assert (project.path / "mine").stat().st_uid == 0


def test_runs_at_the_same_time_do_not_meet(project, runtime):
    build(project, **ROOMY)
    script = "ls /tmp; touch /tmp/mine; echo up; sleep 4000"
    runs = [start(project, runtime, script, stdout=subprocess.PIPE) for _ in range(3)]
    said = [running.stdout.readline() for running in runs]
    for running in runs:
        running.terminate()
        running.communicate()
    assert said == [b"up\n"] * 3


def children(pid):
    found = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [int(child) for child in found]


def members(namespace):
    """The live processes of a PID namespace."""
    found = []
    for link in Path("/proc").glob("[0-9]*/ns/pid_for_children"):
        try:
            found += [link] * (link.readlink() == namespace)
        except OSError:
            continue
    return found


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_the_container_ends_with_imgbuild(project, runtime, number):
    build(project, **ROOMY)
    with start(project, runtime, "echo up; sleep 4000", stdout=subprocess.PIPE) as running:
        assert running.stdout.readline() == b"up\n"
        (supervisor,) = children(running.pid)
        namespace = Path(f"/proc/{supervisor}/ns/pid").readlink()
        assert members(namespace)
        running.send_signal(number)
    wait_until(lambda: not members(namespace))
    if number == signal.SIGTERM:
        assert (running.returncode, report_of(project)["ended"]) == (143, "interrupted")


def test_cpus_is_set_in_a_cgroup_that_goes_with_the_run(project):
    build(project, cpus=0.5, **ROOMY)
    witness = Witness()
    with start(project, "runc", "sleep 4000", "-e", witness.mark) as running:
        try:
            names = ("cpu.cfs_quota_us", "cpu.max")
            quota = wait_until(
                lambda: [f for g in witness.cgroups() for n in names for f in g.glob(n)]
            )
            groups = witness.cgroups()
            assert quota[0].read_text().split()[0] == "50000"
        finally:
            running.terminate()
    assert not witness.processes()
    assert not any(group.exists() for group in groups)


def test_a_reader_that_stalls_does_not_hold_off_the_timeout(project):
    build(project, timeout="5s")
    with start(project, "runc", "yes", stdout=subprocess.PIPE) as running:
        wait_until(lambda: children(running.pid) and running.stdout.peek(1))
        wait_until(lambda: not children(running.pid))
        running.stdout.read()
    assert running.returncode == 124


def test_the_root_is_unpacked_once_and_again_if_it_is_changed(project):
    image = build(project)
    root = project.cache / "roots" / image.digest.removeprefix("sha256:") / "rootfs"

    def was_unpacked():
        result, _ = run(project, "runc", "ls /bin | grep -c extra; cat /etc/group", "--verbose")
        assert result.stdout == "0\nroot:x:0:\nagent:x:1000:\n"
        return "was unpacked" in result.stderr

    assert [was_unpacked(), was_unpacked()] == [True, False]
    for damaged in ("etc/group", "bin/extra"):
        (root / damaged).write_text("changed")
        assert [was_unpacked(), was_unpacked()] == [True, False]


def test_a_run_that_fails_to_start_leaves_no_earlier_report(project):
    build(project)
    run(project, "runc", "true")
    project.run("run", "out", "--report", "report.json", "--", "absent", status=125, input="")
    assert not (project.path / "report.json").exists()


def test_a_report_takes_the_place_only_of_a_regular_file(project):
    build(project)
    os.mkfifo(project.path / "report.json")
    said = project.run(*words("runc", "true"), status=125, input="").stderr
    assert "--report needs a regular file" in said
    assert (project.path / "report.json").is_fifo()


def test_output_that_cannot_be_saved_is_a_failure(project):
    build(project)
    with Path("/dev/full").open("w") as full:
        running = start(project, "runc", "echo hello", stdout=full, stderr=subprocess.PIPE)
    assert b"cannot pass on the command's output: No space" in running.communicate()[1]
    assert running.returncode == 125


def test_json_keeps_standard_output_for_the_report(project):
    build(project)
    result, report = run(project, "runc", "echo hello", "--json")
    assert (json.loads(result.stdout), result.stderr) == (report, "hello\n")


def test_an_image_without_a_contract_runs_confined_with_a_warning(project):
    project.build(shell_recipe(project))
    result, report = run(project, "runc", "touch /tmp/a && ! touch /home/agent/a")
    assert "the image has no contract" in result.stderr
    assert report["limits"] == {}
    for form in ("bundle", "kubernetes"):
        exported = project.run("export", "out", "--format", form, "-o", form, "--", "true")
        assert "the image has no contract" in exported.stderr


def test_a_user_without_cgroups_is_told_which_limits_do_not_hold(unprivileged, runtime):
    project = unprivileged()
    project.env["PATH"] += ":" + str(Path(tool(runtime)).parent)
    build(project, **ROOMY)
    result, report = run(project, runtime, "id -u; " + GREEDY["disk"][1], status=137)
    assert (result.stdout, report["ended"]) == ("1000\n", "disk")
    assert "warning: cannot enforce memory = 512 MiB on this machine" in result.stderr
    assert report["unenforced"][0]["limit"] == "memory"
    assert "memory_bytes" not in report["limits"]


def test_a_bundle_exported_without_root_runs_without_root(unprivileged):
    project = unprivileged()
    build(project, disk="1MiB")
    project.run(
        "export", "out", "--format=bundle", "-o", "bundle", "--", "sh", "-c", "id -u > a; cat a"
    )
    project.program[-1] = tool("runc")
    ran = project.run("--root", project.home / "state", "run", "-b", "bundle", "test", input="")
    assert ran.stdout == "1000\n"


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["out", "--runtime", "docker"], "must be runc, crun or runsc"),
        (["out", "--runtime", "/nowhere/runc"], "/nowhere/runc is not installed"),
        (["out", "--", "python3"], 'no program "python3"'),
        (["out", "--", "ls /"], "sh -c 'ls /'"),
        (["out", "--runtime", "runc", "--", "/bin/missing"], "imgbuild: runc: "),
        (["out", "--runtime", "runsc", "--", "/bin/missing"], "imgbuild: runsc: "),
        (["out", "--persist", "/tmp=here"], "does not list /tmp as persistent"),
        (["out", "--persist", "here:/data"], "--persist takes PATH=FOLDER"),
        (["out", "--persist", "/data=busybox"], "busybox is not a folder"),
        (["out", "--env", "NAME"], "--env takes NAME=VALUE"),
        (["out", "--report", "missing/report.json"], "cannot write missing/report.json"),
        (["out", "--platform", "s390x"], "unknown platform"),
        (["missing/"], "missing"),
    ],
)
def test_its_own_failures_exit_with_125(project, arguments, said):
    tool("runsc")
    build(project, persistent=["/data"])
    assert said in project.run("run", *arguments, status=125, input="").stderr


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"limits": {"gpus": 1}}, 'unknown limit "gpus"'),
        ({"limits": {"cpu_time_ms": 1}}, "cannot limit cpu_time"),
        ({"writable": ["/settings"]}, "/settings leads to /etc"),
    ],
)
def test_a_label_that_no_recipe_could_have_written_is_refused(project, keys, said):
    contract = {"format": 1, "network": "none", "writable": [], "persistent": [], "evidence": []}
    label = json.dumps(json.dumps({**contract, "limits": {}, **keys}))
    labels = f'[image.labels]\n"imgbuild.contract" = {label}\n'
    project.build(shell_recipe(project, labels, table("[[file]]", path="/settings", link="etc")))
    assert said in project.run("run", "out", "--", "true", status=125, input="").stderr
    bundle = ["export", "out", "--format", "bundle", "-o", "bundle", "--", "true"]
    assert said in project.run(*bundle, status=3).stderr
