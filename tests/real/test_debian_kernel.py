"""Limits and emulation on Debian 12's own kernel, in a virtual machine.

It has what the machine that runs the tests may lack: only cgroup version 2, which crun needs, and
a kernel too old to give a sandbox its own binfmt_misc table.
"""

import re
import shutil
from pathlib import Path

import pytest

from support.foreign import GREET, GREETING, arm64_recipe
from support.kernel import boot, pack_initramfs, unpack_kernel
from support.limits import GREEDY, shell_recipe, table
from support.machine import ARCH, libraries_of, tool
from support.project import IMGBUILD, Project

pytestmark = pytest.mark.skipif(ARCH != "amd64", reason="microvm is an x86 machine")

# pivot_root() refuses the initramfs itself, so the files move to a tmpfs first.
INIT = """#!/bin/busybox sh
/bin/busybox --install -s /bin
mkdir /new && mount -t tmpfs root /new && cp -a /bin /lib* /usr /project /new
mkdir /new/dev /new/proc /new/sys
exec switch_root /new /bin/sh /project/cases
"""
PRELUDE = """
export PATH=/usr/bin:/bin IMGBUILD_CACHE=/cache IMGBUILD_MIRRORS=/dev/null
mount -t devtmpfs dev /dev; mount -t proc proc /proc; mount -t sysfs sys /sys
groups=/sys/fs/cgroup; mount -t cgroup2 none $groups
echo +memory +pids +cpu > $groups/cgroup.subtree_control; mkdir $groups/scope
alone() { sh -c 'echo 0 > /sys/fs/cgroup/scope/cgroup.procs && exec "$@"' sh "$@"; }
cd /project
"""
RUN = "imgbuild run shell --json --runtime {} -- sh -c '{}'"
CASES = {
    **{
        f"step {limit}": f"alone imgbuild {limit}.toml --json"
        for limit in ("cpu_time", "memory", "processes", "disk")
    },
    **{
        f"{runtime} {limit}": "alone " + RUN.format(runtime, GREEDY[limit][1])
        for runtime, limit in [("runc", "memory"), ("crun", "memory"), ("crun", "processes")]
    },
    "root group": RUN.format("crun", "touch /new 2>&1; grep CapBnd /proc/self/status; exit 7"),
    "shared group": "alone sh -c 'imgbuild processes.toml; true'",
    "left": "find $groups -mindepth 1 -type d; cat $groups/scope/cgroup.subtree_control",
    "old kernel": "insmod binfmt_misc.ko; imgbuild arm64.toml",
    "host emulator": "mount -t binfmt_misc none /proc/sys/fs/binfmt_misc;"
    "cat qemu-aarch64.conf > /proc/sys/fs/binfmt_misc/register; imgbuild arm64.toml --verbose",
}


def install(root, program, path):
    libraries = libraries_of(program)
    for source, target in [(program, path), *zip(libraries, libraries, strict=True)]:
        (root / target[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, root / target[1:])


def write_recipes(project):
    for limit in ("cpu_time", "memory", "processes", "disk"):
        value, command = GREEDY[limit]
        command = "for i in $(seq 40); do sleep 4000 & done" if limit == "processes" else command
        step = table("[[run]]", name="greedy", command=command)
        limits = table("[limits]", **{limit: value})
        project.write(f"{limit}.toml", shell_recipe(project, step, limits))
    project.write("arm64.toml", arm64_recipe(project, GREET))
    contract = table("[contract]", cpus=1, memory="64MiB", processes=16)
    project.build(shell_recipe(project, contract), output="shell")


@pytest.fixture(scope="module")
def said(tmp_path_factory, real_cache):
    """What each of CASES printed."""
    workshop = Project(tmp_path_factory.mktemp("kernel"), cache=real_cache, adopt=True)
    kernel, files = unpack_kernel(workshop)
    root = tmp_path_factory.mktemp("initramfs")
    project = Project(root)
    write_recipes(project)
    install(root, tool("busybox"), "/bin/busybox")
    install(root, IMGBUILD, "/usr/bin/imgbuild")
    for name in ("runc", "crun", "qemu-aarch64-static"):
        install(root, tool(name), f"/usr/bin/{name}")
    shutil.copy(next(files.rglob("binfmt_misc.ko")), project.path)
    rule = Path("/usr/lib/binfmt.d/qemu-aarch64.conf").read_text()
    project.write("qemu-aarch64.conf", rule)
    install(root, tool("qemu-aarch64-static"), rule.split(":")[-2])
    cases = "".join(f"echo '@@{name}'\n{line}\n" for name, line in CASES.items())
    project.write("cases", f"{PRELUDE}{cases}echo @@end; reboot -f\n")
    (root / "init").write_text(INIT)
    (root / "init").chmod(0o755)
    console = boot(kernel, pack_initramfs(root), "loglevel=0", megabytes=1024)
    assert "@@end" in console, console
    return dict(part.split("\n", 1) for part in console.split("@@")[1:])


@pytest.mark.parametrize("case", [name for name in CASES if name.split()[-1] in GREEDY])
def test_each_limit_is_told_by_the_counters_of_version_2(said, case):
    assert re.search(f'"(reason|ended)": "{case.split()[1]}"', said[case]), said[case]
    assert "cannot enforce" not in said[case]


def test_crun_confines_the_command(said):
    for words in ("Read-only", "CapBnd:\t0000000000000000", '"exit_status": 7', '"cpus": 1'):
        assert words in said["root group"]


def test_a_group_shared_with_other_processes_is_reported(said):
    assert "cannot enforce processes = 16 on this machine: other processes" in said["shared group"]


def test_the_groups_are_left_as_they_were(said):
    assert said["left"].split() == ["/sys/fs/cgroup/scope"]


def test_an_old_kernel_needs_the_hosts_emulator(said):
    assert "only on Linux 6.7 or later" in said["old kernel"]
    assert GREETING.decode() in said["host emulator"]
