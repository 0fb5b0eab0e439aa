"""Workloads of Dockerfiles."""

import random
import shutil
from pathlib import Path

from bench.peers import dockerfile_builders
from bench.workload import Workload
from support.debian import make_tar
from support.dockerfile import CONFIG, publish, tiny_layer
from support.machine import sh
from support.registry import Registry
from support.snapshot import AGENT, compressed_bytes, download, mmdebstrap_command

WARM_SAMPLES = 7  # in each round, since they are so short
# What Debian's official images set, and every builder gains from.
AS_OFFICIAL = [
    "--dpkgopt=force-unsafe-io",
    '--aptopt=DPkg::Post-Invoke { "rm -f /var/cache/apt/archives/*.deb || true"; }',
    '--aptopt=Dir::Cache::pkgcache ""',
    '--aptopt=Dir::Cache::srcpkgcache ""',
    '--aptopt=Acquire::Languages "none"',
]


class OnABase(Workload):
    def start_registry(self):
        self.registry = Registry(self.folder / "registry")
        self.cleanup.callback(self.registry.close)
        self.project.approve("images", self.registry.url, replaces=[self.registry.host])

    def publish(self, name, layers, config):
        publish(self.registry, name, "1", layers, config, self.folder / f"layout-{name}")
        return f"{self.registry.host}/{name}:1"

    def build_folder(self, case, name):
        words = ["build", name, "-o", f"out/{name}", "--key", "build.key"]
        self.timings.build(case, self.project, *words)


class Agent(OnABase):
    """*agent*'s packages on a Debian base, and then one small file."""

    def prepare(self):
        self.serve(*download(self.real, [*AGENT, "apt"]), suite="bookworm", essential=False)
        self.start_registry()
        base = self.publish("debian", [self.bootstrap()], {"Env": ["PATH=/usr/sbin:/usr/bin"]})
        self.context = self.project.path / "agent"
        self.project.write(
            "agent/Dockerfile",
            f"""\
            FROM {base}
            RUN apt-get update \\
             && apt-get install -y --no-install-recommends {" ".join(AGENT)} \\
             && rm -rf /var/lib/apt/lists/*
            COPY motd /etc/motd
            """,
        )
        self.edit()
        self.peers = dockerfile_builders(self.folder, self.registry.host)
        for peer in self.peers:
            self.cleanup.callback(peer.close)

    def bootstrap(self):
        tar, trusted = self.folder / "base.tar", "/etc/apt/trusted.gpg.d/test.gpg"
        hooks = [
            f"upload {self.signer.keyring} {trusted}",
            f'echo "deb {self.url} bookworm main" > "$1/etc/apt/sources.list"',
        ]
        options = [*AS_OFFICIAL, *(f"--customize-hook={hook}" for hook in hooks)]
        sh(*mmdebstrap_command(self.url, self.signer.keyring, ["apt"], tar, *options))
        return Path(tar).read_bytes()

    def edit(self):
        self.project.write("agent/motd", f"{random.random()}\n")

    def build_with(self, peer, case):
        self.timings.run(f"{peer.name} {case}", *peer.commands(self.context))

    def warm_cases(self):
        """They take turns, since the machine's speed drifts."""
        for case in ("edited", "unchanged") * WARM_SAMPLES:
            if case == "edited":
                self.edit()
            self.build_folder(f"Dockerfile {case}", "agent")
            for peer in self.peers:
                if peer.name == "BuildKit":
                    self.build_with(peer, case)

    def round(self):
        for lock in self.context.glob("Dockerfile.lock*"):
            shutil.rmtree(lock) if lock.is_dir() else lock.unlink()
        for case in ("first", "cold"):
            self.restore_cache()
            self.build_folder(f"Dockerfile {case}", "agent")
        for peer in self.peers:
            peer.start_empty()
            self.build_with(peer, "cold")
        self.warm_cases()

    def rows(self):
        row = self.timings.row
        for peer in self.peers:
            cold = f"{peer.name} cold"
            yield row(
                f"Dockerfile from its lock, empty cache; {peer.name}", "Dockerfile cold", cold
            )
            yield row(f"Its first build, which locks; {peer.name}", "Dockerfile first", cold)
            if peer.name == "BuildKit":
                yield row("Its last file edited; BuildKit", "Dockerfile edited", "BuildKit edited")
                yield row("Nothing changed; BuildKit", "Dockerfile unchanged", "BuildKit unchanged")

    def notes(self):
        image = self.image("agent")
        megabytes = compressed_bytes(image) / 1e6
        yield f"the Dockerfile: {megabytes:.1f} MB in {len(image.layers)} layers"


class Steps(OnABase):
    """Steps that each change one file, on a base of 15,000 or 150,000 files of 1 kB."""

    SIZES = (15_000, 150_000)
    MORE = 100

    def prepare(self):
        self.start_registry()
        for size in self.SIZES:
            files = {f"/opt/{n // 2500}/{n // 50}/{n}": f"{n:1000}" for n in range(size)}
            base = self.publish(f"files{size}", [tiny_layer(), make_tar(files)], CONFIG)
            for count in (0, 1, 1 + self.MORE):
                steps = "".join(f"RUN echo {n} > /opt/0/0/0\n" for n in range(count))
                self.project.write(f"{size}-{count}/Dockerfile", f"FROM {base}\n{steps}")
                self.project.run("lock", f"{size}-{count}")
        self.restore_cache()
        for size in self.SIZES:
            self.project.run("build", f"{size}-0", "-o", f"out/{size}-0")
        self.saved = self.save_cache()

    def round(self):
        for size in self.SIZES:
            for count in (0, 1, 1 + self.MORE):
                self.restore_cache(self.saved)
                self.build_folder(f"{count} steps on {size}", f"{size}-{count}")

    def notes(self):
        first, further = [], []
        for size in self.SIZES:
            none, one, many = (
                self.timings.median(f"{count} steps on {size}") for count in (0, 1, 1 + self.MORE)
            )
            first.append(one - none)
            further.append((many - one) / self.MORE)
            peak = self.timings.peak_mb[f"{1 + self.MORE} steps on {size}"]
            yield (
                f"on {size} files: no step {none:.3g} s, the first {first[-1]:.3g} s, "
                f"each further one {further[-1] * 1000:.1f} ms, {peak:.0f} MB"
            )
        for name, (few, many) in (("the first step", first), ("a further step", further)):
            yield f"{name}, on ten times the files: {many / few:.2f} times"
