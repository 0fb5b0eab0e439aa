"""Workloads of one kind of input each."""

import json
import os
import random
import shutil
import tempfile
import tomllib

from bench.workload import Workload
from support.machine import ROOT, tool
from support.snapshot import debian_recipe

PACK = 'tar -C "$0" -c env | zstd -T0 > "$0/layer"'


class OnDebian(Workload):
    """imgbuild starts with Debian's packages in its cache, and both sides with the rest on disk."""

    def vendor(self, name, packages, table, mirror):
        self.real.write(f"{name}.toml", debian_recipe(packages, rest=table))
        self.real.run("vendor", f"{name}.toml", "-o", "vendor")
        vendor = self.real.path / "vendor"
        for approved in ("debian", "debian-security", mirror):
            self.project.approve(approved, vendor.as_uri())
        for recipe, rest in ((name, table), ("bare", "")):
            self.project.write(f"{recipe}.toml", debian_recipe(packages, rest=rest))
            shutil.copy(self.real.path / f"{name}.lock", self.project.path / f"{recipe}.lock")
        self.project.run("bare.toml")
        self.saved = self.save_cache()
        self.files = []
        for pin in self.real.lock(f"{name}.lock")["package"]:
            if pin["ecosystem"] != "deb":
                self.files.append(self.folder / "files" / pin["path"])
                self.files[-1].parent.mkdir(parents=True, exist_ok=True)
                os.link(vendor / "by-hash" / "sha256" / pin["sha256"], self.files[-1])

    def notes(self):
        size = sum(file.stat().st_size for file in self.files)
        yield f"{type(self).__name__}: {len(self.files)} files, {size / 1e6:.0f} MB"


class Wheels(OnDebian):
    def prepare(self):
        shipped = tomllib.loads((ROOT / "recipes" / "data-analysis.toml").read_text())
        python = f"[python]\npackages = {shipped['python']['packages']}"
        self.vendor("wheels", shipped["apt"]["packages"], python, "pypi")

    def round(self):
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            uv = [tool("uv"), "--no-config", "--offline", "--cache-dir", f"{out}/cache"]
            options = ["--python", f"{out}/env", "--compile-bytecode", "--no-deps"]
            self.timings.run(
                "uv",
                [*uv, "venv", "--python", "/usr/bin/python3", f"{out}/env"],
                [*uv, "pip", "install", *options, *self.files],
                ["sh", "-c", PACK, out],
            )
        self.restore_cache(self.saved)
        self.build("wheels", "wheels")

    def rows(self):
        yield self.timings.row("Wheels of `data-analysis`; uv, tar and zstd", "wheels", "uv")


class Conda(OnDebian):
    PACKAGES = ["python=3.11", "numpy", "pandas", "pytest"]

    def prepare(self):
        self.vendor("conda", [], f"[conda]\npackages = {json.dumps(self.PACKAGES)}", "conda")
        lines = "".join(f"{file.as_uri()}\n" for file in self.files)
        self.listing = self.project.write("explicit.txt", f"@EXPLICIT\n{lines}")

    def round(self):
        with tempfile.TemporaryDirectory(dir=self.folder) as out:
            options = ["--no-rc", "--yes", "--prefix", f"{out}/env", "--file", self.listing]
            self.timings.run(
                "micromamba",
                [tool("micromamba"), "create", *options],
                ["sh", "-c", PACK, out],
                env=os.environ | {"MAMBA_ROOT_PREFIX": f"{out}/root", "HOME": out},
            )
        self.restore_cache(self.saved)
        self.build("conda", "conda")

    def rows(self):
        case = "`[conda]` with Python, NumPy, pandas and pytest; micromamba, tar and zstd"
        yield self.timings.row(case, "conda", "micromamba")


class Secrets(Workload):
    """A file of 1 GiB. Random bytes are the quickest to compress, so the search shows most."""

    def prepare(self):
        generator = random.Random(0)
        with (self.project.path / "weights").open("wb") as file:
            for _ in range(1024):
                file.write(generator.randbytes(1 << 20))
        for name, setting in (("searched", ""), ("allowed", 'allow_secrets = ["/weights"]')):
            file = '[[file]]\npath = "/weights"\nsource = "weights"'
            self.lock(name, f'[image]\nname = "test"\n{setting}\n{file}')

    def round(self):
        for name in ("searched", "allowed"):
            self.restore_cache()
            shutil.rmtree(self.project.path / "out", ignore_errors=True)
            self.build(name, name)

    def notes(self):
        yield self.timings.ratio("1 GiB with the secret search, and without", "searched", "allowed")
