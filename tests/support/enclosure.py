"""Namespaces and cgroups in which container daemons run without touching this machine."""

import ctypes
import os
import subprocess
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from support.machine import sh, tool, wait_until

ADDRESS = "192.0.2.1"  # on loopback, and reachable from Pods
CGROUPS = Path("/sys/fs/cgroup")
CLONE_NEWNET = 0x40000000

# What the kubelet and dockerd would set for the whole kernel. They get files that already say so.
SYSCTLS = {
    "vm/overcommit_memory": 1,
    "vm/panic_on_oom": 0,
    "kernel/panic": 10,
    "kernel/panic_on_oops": 1,
    "kernel/keys/root_maxkeys": 1_000_000,
    "kernel/keys/root_maxbytes": 25_000_000,
}


def own_cgroups():
    """This process's folder in each hierarchy of version 1, by the hierarchy's mount options."""
    lines = (line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines())
    return {
        options: CGROUPS / options.removeprefix("name=") / path.lstrip("/")
        for _, options, path in lines
        if options
    }


def remove_cgroup(top):
    for folder, _, _ in os.walk(top, topdown=False):
        with suppress(OSError):  # busy until its last process is gone
            os.rmdir(folder)
    return not top.exists()


def join_network(namespace):
    assert ctypes.CDLL(None).setns(namespace.fileno(), CLONE_NEWNET) == 0


@contextmanager
def in_network_of(pid):
    with open("/proc/thread-self/ns/net") as home, open(f"/proc/{pid}/ns/net") as theirs:
        join_network(theirs)
        try:
            yield
        finally:
            join_network(home)


class Enclosure:
    """
    Within a `with` block, this thread and all that it starts have only a private loopback. A
    command that begins with `prefix` also has the enclosure's processes, mounts and cgroups, and
    ends with the block. Its /var/lib and /var/log are `lib` and `log` in `folder`.
    """

    def __init__(self, folder):
        self.folder = Path(folder)
        name = f"imgbuild-test-{uuid.uuid4().hex[:8]}"
        self.cgroups = {options: own / name for options, own in own_cgroups().items()}
        self.daemons = {}
        if "memory" not in self.cgroups:
            pytest.skip("the daemons are enclosed only under cgroups of version 1")

    def __enter__(self):
        with ExitStack() as stack:
            for cgroup in self.cgroups.values():
                cgroup.mkdir()
                stack.callback(wait_until, lambda top=cgroup: remove_cgroup(top), "cgroups empty")
                for name in ("cpuset.cpus", "cpuset.mems"):
                    if (cgroup / name).exists():
                        (cgroup / name).write_text((cgroup.parent / name).read_text())
            stack.callback(lambda: [daemon.wait() for daemon in self.daemons.values()])
            first = self._start_first_process(stack)
            stack.enter_context(in_network_of(first))
            self.prefix = [*self._into_cgroups(), "nsenter", "--all", f"--target={first}"]
            self.stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.stack.close()

    def _into_cgroups(self):
        moves = "".join(f"echo $$ >{cgroup}/cgroup.procs; " for cgroup in self.cgroups.values())
        return ["sh", "-ec", moves + 'exec "$@"', "sh"]

    def _setup_script(self):
        yield f"ip link set lo up; ip address add {ADDRESS}/32 dev lo"
        yield "mount --make-rshared /; mount -t tmpfs tmpfs /run"
        for name in ("lib", "log"):
            yield f"mkdir -p {name}; mount --bind {name} /var/{name}"
        for name, value in SYSCTLS.items():
            yield f"file=$(mktemp -p /run); echo {value} >$file"
            yield f"mount --bind $file /proc/sys/{name}"
        yield f"umount --recursive {CGROUPS}; mount -t tmpfs tmpfs {CGROUPS}"
        for options in self.cgroups:
            point = CGROUPS / options.removeprefix("name=")
            options = f"none,{options}" if options.startswith("name=") else options
            yield f"mkdir {point}; mount -t cgroup -o {options} cgroup {point}"
        # As the first process it reaps orphans, and takes all the others along when its input ends.
        yield "echo ready; cat; exit"

    def _start_first_process(self, stack):
        self.folder.mkdir(parents=True, exist_ok=True)
        kinds = ["--cgroup", "--ipc", "--mount", "--net", "--pid", "--uts"]
        unshare = [tool("unshare"), *kinds, "--fork", "--mount-proc", "--propagation=private"]
        argv = [*self._into_cgroups(), *unshare, "bash", "-ec", "\n".join(self._setup_script())]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        holder = stack.enter_context(subprocess.Popen(argv, cwd=self.folder, text=True, **pipes))
        assert holder.stdout.readline() == "ready\n"
        return int(Path(f"/proc/{holder.pid}/task/{holder.pid}/children").read_text())

    def run(self, *argv, **options):
        return sh(*self.prefix, *argv, **options)

    def spawn(self, program, *words, env=None):
        name = Path(program).name
        with (self.folder / f"{name}.log").open("w") as log:
            argv = [*self.prefix, program, *words]
            self.daemons[name] = subprocess.Popen(argv, stdout=log, stderr=log, env=env)

    def wait_until(self, condition, what):
        """Gives up at once if a daemon has ended."""

        def holds():
            for name, daemon in self.daemons.items():
                assert daemon.poll() is None, (self.folder / f"{name}.log").read_text()[-4000:]
            return condition()

        return wait_until(holds, what, pause=0.5)
