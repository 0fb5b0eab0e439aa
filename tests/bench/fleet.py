"""Workloads of many machines and many images."""

import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

from bench.workload import FILE, Workload
from support.registry import Registry
from support.snapshot import AGENT, SMALL, compressed_bytes, debian_recipe, download


class Runner(Workload):
    """*agent* with one file edited, built, signed and pushed by a runner with an empty store."""

    def prepare(self):
        self.serve(*download(self.real, AGENT), suite="bookworm", essential=False)
        self.registry = Registry(self.folder / "registry")
        self.cleanup.callback(self.registry.close)
        self.cache = f"{self.registry.host}/cache"
        self.edits = 0
        self.edit()
        words = ["agent.toml", "--key", "build.key", "--push", f"{self.registry.host}/agent"]
        self.project.run(*words, "--cache-to", self.cache)

    def edit(self):
        self.edits += 1
        apt = "updates = false\ndocs = true"
        text = debian_recipe(AGENT, name="agent", apt=apt, rest=FILE % self.edits)
        self.project.write("agent.toml", text)

    def push(self, case, repository, *flags):
        self.edit()
        self.restore_cache()
        words = ["agent.toml", "--key", "build.key", "--push", f"{self.registry.host}/{repository}"]
        self.timings.build(case, self.project, *words, *flags)

    def served_bytes(self):
        answers = re.findall(r"method=GET .*response\.written=(\d+)", self.registry.log.read_text())
        return sum(map(int, answers))

    def round(self):
        self.push("runner without a cache", "agent")
        before = self.served_bytes()
        self.push("runner", "agent", "--cache-from", self.cache, "--cache-to", self.cache)
        self.fetched = self.served_bytes() - before

    def rows(self):
        case = "An empty store, a file edited, pushed; the same without the registry cache"
        yield self.timings.row(case, "runner", "runner without a cache")

    def notes(self):
        share = self.fetched / compressed_bytes(self.image("agent"))
        yield f"the runner fetched {self.fetched / 1e6:.2f} MB: {share:.1%} of the image"


def memory_of(pid):
    """The proportional set size of a process and all beneath it, in bytes."""
    with suppress(OSError, TypeError):  # it has just ended
        own = re.search(r"^Pss: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)[1]
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        children = [child for listed in lists for child in listed.read_text().split()]
        return int(own) * 1024 + sum(map(memory_of, children))
    return 0


def disk_of(*paths):
    totals = subprocess.check_output(["du", "--summarize", "--total", "--block-size=1", *paths])
    return int(totals.splitlines()[-1].split()[0])


class Fleet(Workload):
    """Signed children of ten parents, each *small* with a file, once those are in the store."""

    COUNTS = (100, 1000)

    def prepare(self):
        self.serve(*download(self.real, SMALL), suite="bookworm", essential=False)
        for number in range(10):
            name = f"parent{number}"
            text = debian_recipe(SMALL, name=name, apt="updates = false", rest=FILE % name)
            self.project.write(f"parents/{name}.toml", text)
        self.recipes = [f"task{number}.toml" for number in range(max(self.COUNTS))]
        for number, path in enumerate(self.recipes):
            self.project.write(
                path,
                f'[image]\nname = "task{number}"\n'
                f'[base]\nrecipe = "parents/parent{number % 10}.toml"\n'
                f'[[file]]\npath = "/task"\ntext = "{number}"\n',
            )
        self.project.run("lock", *self.recipes)
        self.saved = self.save_cache()
        self.peak, self.disk = {}, {}

    def round(self):
        out = self.project.path / "out"
        for count in self.COUNTS:
            shutil.rmtree(out, ignore_errors=True)
            self.restore_cache(self.saved)
            before = disk_of(self.project.cache)
            words = [*self.project.program, "build", *self.recipes[:count], "--key", "build.key"]
            options = {"cwd": self.project.path, "env": self.project.env}
            started = time.perf_counter()
            with subprocess.Popen([*words, "--quiet"], stdout=subprocess.DEVNULL, **options) as run:
                while run.poll() is None:
                    self.peak[count] = max(self.peak.get(count, 0), memory_of(run.pid))
                    time.sleep(0.1)
            assert run.returncode == 0
            self.timings.seconds[f"fleet {count}"].append(time.perf_counter() - started)
            self.disk[count] = disk_of(self.project.cache, out) - before

    def rows(self):
        return []

    def notes(self):
        for count in self.COUNTS:
            times = self.timings.median(f"fleet {count}") / self.timings.median("fleet 100")
            yield (
                f"{count} images: {self.timings.spread(f'fleet {count}')}, {times:.1f} times, "
                f"{self.peak[count] / 1e6:.0f} MB in all processes, "
                f"{self.disk[count] / count / 1e6:.1f} MB of disk each"
            )
