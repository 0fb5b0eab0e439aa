"""Small images with a shell, commands that hit each limit, and what a command may leave behind."""

import json
import os
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.machine import tool

APPLETS = (
    "sh cat dd find grep head id ip ls mkdir nc rm seq sleep tail touch true unshare wc wget yes"
)

# For each limit: a small value, and a command that cannot stay within it.
GREEDY = {
    "timeout": ("1s", "sleep 4000 & sleep 4000"),
    "cpu_time": ("300ms", "(while :; do :; done) & sleep 4000"),
    "memory": ("64MiB", "tail /dev/zero; true"),
    "processes": (16, "while :; do sleep 4000 & done"),
    "disk": ("2MiB", "cat /dev/zero > /tmp/big; true"),
    "inodes": (40, "for i in $(seq 200); do touch /tmp/$i; done; true"),
    "output": ("64KiB", "yes"),
}


def table(header, **values):
    return f"{header}\n" + "".join(f"{k} = {json.dumps(v)}\n" for k, v in values.items())


def shell_recipe(project, *tables, user="agent", **image):
    """A recipe that needs no mirror: a static busybox, the user "agent" and /tmp."""
    shutil.copy(tool("busybox"), project.path / "busybox")
    return "".join(
        [
            table("[image]", name="shell", user=user, **image),
            table("[[user]]", name="agent", uid=1000),
            table("[[file]]", path="/tmp", directory=True, mode="1777"),
            table("[[file]]", path="/bin/busybox", source="busybox"),
            *(table("[[file]]", path=f"/bin/{name}", link="busybox") for name in APPLETS.split()),
            *tables,
        ]
    )


def own_cgroups():
    """This process's group in each hierarchy that has one of the limits."""
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        yield Path("/sys/fs/cgroup", controllers, path.lstrip("/"))


@contextmanager
def memory_limited(size):
    """Yields the words that run a command two cgroups down, of which the upper has the limit."""
    homes = [home for home in own_cgroups() if (home / "memory.limit_in_bytes").exists()]
    if not homes:
        pytest.skip("needs a version 1 memory cgroup")
    inner = homes[0] / f"limited-{os.urandom(4).hex()}" / "inner"
    inner.mkdir(parents=True)
    try:
        (inner.parent / "memory.limit_in_bytes").write_text(str(size))
        yield ["sh", "-c", 'echo $$ >"$0" && exec "$@"', inner / "cgroup.procs"]
    finally:
        inner.rmdir()
        inner.parent.rmdir()


class Witness:
    """Recognises one test's processes by a variable that they inherit."""

    def __init__(self):
        self.mark = f"WITNESS={os.urandom(8).hex()}"

    def processes(self):
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if self.mark.encode() in (process / "environ").read_bytes():
                    found.append(process)
            except OSError:
                continue
        return found

    def cgroups(self):
        """The groups that imgbuild made for those processes."""
        names = {
            line.rsplit("/", 1)[1]
            for process in self.processes()
            for line in (process / "cgroup").read_text().splitlines()
            if "/imgbuild-" in line
        }
        return [home / name for home in own_cgroups() for name in names if (home / name).exists()]
