"""The benchmark of docs/performance.md. Run it as root, with `make bench`, on a quiet machine."""

import argparse
import os
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path

import zstandard

from bench.dockerfiles import Agent, Steps
from bench.fleet import Fleet, Runner
from bench.inputs import Conda, Secrets, Wheels
from bench.timing import Timings
from bench.workload import FILE, Workload
from support.cosign import Enclave, cosign_verifications
from support.debian import Deb, Signer, make_ar, make_tar, recipe
from support.machine import tool, without_network
from support.snapshot import (
    AGENT,
    SMALL,
    RealDeb,
    compressed_bytes,
    debian_recipe,
    download,
    mmdebstrap_command,
    next_version,
    shared_bytes,
)


class Debian(Workload):
    # What an update reruns depends on the batch that its packages are in.
    UPDATES = {"curl": ["curl", "libcurl4"], "git": ["git"], "sed": ["sed"]}

    def prepare(self):
        debs = download(self.real, [*AGENT, "tree"])
        self.serve(*debs, suite="bookworm", essential=False)
        self.first_url = self.url
        for name, packages in (("small", SMALL), ("agent", AGENT), ("added", [*AGENT, "tree"])):
            self.lock(name, self.recipe(packages))
        self.lock("gzip", self.recipe(AGENT, image='compression = "gzip"'))
        updated = {name for names in self.UPDATES.values() for name in names}
        updates = [next_version(deb, self.folder) for deb in debs if deb.name in updated]
        self.serve(*debs, *updates, name="later", suite="bookworm", essential=False)
        for name in ("edited", *self.UPDATES):
            self.project.write(f"{name}.toml", self.recipe(AGENT))
            shutil.copy(self.project.path / "agent.lock", self.project.path / f"{name}.lock")
        self.project.write("edited.toml", self.recipe(AGENT, motd="edited"))
        for name, packages in self.UPDATES.items():
            self.project.run("lock", f"{name}.toml", "--update", *packages)

    def recipe(self, packages, motd="hello", **options):
        return debian_recipe(
            packages, apt="updates = false\ndocs = true", rest=FILE % motd, **options
        )

    def peers(self, name, packages):
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            tar, layout = f"{out}/root.tar", f"{out}/layout"
            command = mmdebstrap_command(self.first_url, self.signer.keyring, packages, tar)
            self.timings.run(
                f"mmdebstrap {name}", command, env={**os.environ, "TMPDIR": "/dev/shm"}
            )
            if name != "agent":
                return
            sboms = ["-o", f"spdx-json={out}/spdx.json", "-o", f"cyclonedx-json={out}/cdx.json"]
            self.timings.run(
                "pipeline",
                [tool("umoci"), "init", "--layout", layout],
                [tool("umoci"), "new", "--image", f"{layout}:image"],
                [tool("umoci"), "raw", "add-layer", "--image", f"{layout}:image", tar],
                without_network(tool("syft"), "--quiet", *sboms, f"oci-dir:{layout}"),
                env={**os.environ, "SYFT_CHECK_FOR_APP_UPDATE": "false"},
            )
            self.timings.seconds["pipeline"][-1] += self.timings.seconds["mmdebstrap agent"][-1]

    def round(self):
        for name, packages in (("gzip", None), ("small", SMALL), ("agent", AGENT)):
            if packages:
                self.peers(name, packages)
            self.restore_cache()
            self.build(name, name)
        self.build("unchanged", "agent")
        self.build("edited", "edited")
        saved = self.save_cache()
        for name in ("added", *self.UPDATES):
            self.restore_cache(saved)
            self.build(name, name)

    def rows(self):
        row = self.timings.row
        yield row("*small*, empty cache; mmdebstrap", "small", "mmdebstrap small")
        yield row("Empty cache; mmdebstrap", "agent", "mmdebstrap agent")
        yield row("Empty cache; mmdebstrap, umoci and syft", "agent", "pipeline")
        yield row("Empty cache, gzip layers; mmdebstrap", "gzip", "mmdebstrap agent")
        yield row("One package added; mmdebstrap", "added", "mmdebstrap agent")
        yield row("`curl` and `libcurl4` updated; mmdebstrap", "curl", "mmdebstrap agent")
        yield row("`git` updated, which has scripts; mmdebstrap", "git", "mmdebstrap agent")
        yield row("`sed` updated, which is Essential; mmdebstrap", "sed", "mmdebstrap agent")
        yield row("One recipe file edited; mmdebstrap", "edited", "mmdebstrap agent")
        yield row("Nothing changed; mmdebstrap", "unchanged", "mmdebstrap agent")

    def notes(self):
        small, agent, updated, gzipped = map(self.image, ("small", "agent", "curl", "gzip"))
        for name, image in (("small", small), ("agent", agent), ("agent with gzip", gzipped)):
            yield f"{name}: {compressed_bytes(image) / 1e6:.1f} MB in {len(image.layers)} layers"
        kept = shared_bytes(agent, updated) / compressed_bytes(updated)
        shared = shared_bytes(agent, small) / compressed_bytes(small)
        yield self.timings.ratio("empty cache, gzip and zstd", "gzip", "agent")
        yield f"re-shipped by the update: {1 - kept:.1%}"
        yield f"small's bytes that agent shares: {shared:.1%}"


class Verify(Workload):
    """A signed *agent* in a real registry, on a loopback of its own."""

    def prepare(self):
        self.real.write("agent.toml", debian_recipe(AGENT))
        self.real.run(
            "agent.toml", "--key", self.project.path / "build.key", "-o", self.project.path / "out"
        )
        self.enclave = self.cleanup.enter_context(Enclave(self.project))
        self.reference = f"{self.enclave.registry.host}/agent:latest"
        self.project.run("push", "out", self.reference)

    def round(self):
        _, *attestations = cosign_verifications(self.reference, "build.pub")
        commands = [[*self.enclave.prefix, tool("cosign"), *words] for words in attestations]
        self.timings.run("cosign", *commands, cwd=self.project.path)
        self.restore_cache()
        self.timings.build("verify", self.project, "verify", self.reference, "--key", "build.pub")

    def rows(self):
        yield self.timings.row(
            "`verify` from a registry; cosign, for three attestations", "verify", "cosign"
        )


class Scale(Workload):
    """Generated packages cut from real binaries: 600 MB in 15,000 files, and ten times either."""

    SHAPES = {"base": (20, 750, 40_000), "bytes": (200, 75, 400_000), "files": (200, 750, 4_000)}

    def prepare(self):
        self.sample = Path(tool("podman")).read_bytes()
        shapes = {
            shape: [self.generate(f"{shape}{n}", files, size) for n in range(count)]
            for shape, (count, files, size) in self.SHAPES.items()
        }
        self.serve(*(deb for debs in shapes.values() for deb in debs))
        for shape, debs in shapes.items():
            self.lock(shape, recipe(*(deb.name for deb in debs)))

    def generate(self, name, count, size):
        starts = (n * size % (len(self.sample) - size) for n in range(count))
        files = {
            f"/opt/{name}/{n // 50}/{n}": f"{name} {n}".encode() + self.sample[start : start + size]
            for n, start in enumerate(starts)
        }
        members = {
            "debian-binary": b"2.0\n",
            "control.tar": Deb(name).control_tar,
            "data.tar.zst": zstandard.compress(make_tar(files), 1),
        }
        path = self.folder / f"{name}.deb"
        path.write_bytes(make_ar(members))
        return RealDeb(path)

    def round(self):
        for shape in self.SHAPES:
            self.restore_cache()
            self.build(shape, shape)

    def notes(self):
        for shape in self.SHAPES:
            times = self.timings.median(shape) / self.timings.median("base")
            spread, peak = self.timings.spread(shape), self.timings.peak_mb[shape]
            yield f"scale, {shape}: {spread}, {times:.1f} times the base, {peak:.0f} MB"


WORKLOADS = {
    "dockerfile": Agent,
    "steps": Steps,
    "debian": Debian,
    "wheels": Wheels,
    "conda": Conda,
    "secrets": Secrets,
    "verify": Verify,
    "scale": Scale,
    "runner": Runner,
    "fleet": Fleet,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", action="append", choices=WORKLOADS)
    options = parser.parse_args()
    timings, rows, notes = Timings(), [], []
    with tempfile.TemporaryDirectory() as home:
        signer = Signer(home)
        try:
            for name in options.only or WORKLOADS:
                with tempfile.TemporaryDirectory() as folder, ExitStack() as cleanup:
                    workload = WORKLOADS[name](Path(folder), signer, timings, cleanup)
                    for _ in range(options.rounds):
                        workload.round()
                    rows += workload.rows()
                    notes += workload.notes()
        finally:
            signer.close()
    print("\n| Case; peer | imgbuild | Peer | Faster | Peak memory |\n|---|---|---|---|---|")
    print(*rows, "", *notes, sep="\n")


if __name__ == "__main__":
    main()
