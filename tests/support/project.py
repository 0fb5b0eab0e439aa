"""A folder in which a test uses imgbuild as a person would."""

import json
import os
import textwrap
import tomllib
from pathlib import Path

from support.image import Image
from support.machine import ROOT, sh

IMGBUILD = os.environ.get("IMGBUILD", str(ROOT / "build" / "imgbuild"))


class Project:
    """It has its own cache and mirrors file, unless `adopt` lets it use the machine's mirrors."""

    def __init__(self, folder, cache=None, adopt=False):
        self.path = Path(folder) / "project"
        self.path.mkdir(parents=True)
        self.cache = Path(cache or Path(folder) / "cache")
        self.mirrors_file = Path(folder) / "mirrors.toml"
        self.mirrors = {}
        self.program = [IMGBUILD]
        self.env = {
            **{k: v for k, v in os.environ.items() if not k.startswith(("IMGBUILD_", "SOURCE_"))},
            "IMGBUILD_CACHE": str(self.cache),
            "XDG_CONFIG_HOME": str(Path(folder) / "config"),
            "DOCKER_CONFIG": str(Path(folder) / "docker"),
        }
        if not adopt:
            self.mirrors_file.write_text("")
            self.env["IMGBUILD_MIRRORS"] = str(self.mirrors_file)

    def approve(self, name, *urls, **settings):
        """Adds or replaces a mirror."""
        self.mirrors[name] = {"urls": list(urls), **settings}
        self.mirrors_file.write_text(
            "".join(
                f"[mirror.{mirror}]\n"
                + "".join(f"{key} = {json.dumps(value, default=str)}\n" for key, value in t.items())
                for mirror, t in self.mirrors.items()
            )
        )

    def write(self, name, content):
        """Writes bytes as they are, or text without its common indentation."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(textwrap.dedent(content).encode() if isinstance(content, str) else content)
        return path

    def run(self, *words, status=0, env=None, **options):
        """Runs imgbuild and checks its exit status, unless `status` is None."""
        options.setdefault("cwd", self.path)
        result = sh(*self.program, *words, check=False, env={**self.env, **(env or {})}, **options)
        assert status in (None, result.returncode), (
            f"exit {result.returncode}, not {status}: {words}\n{result.stdout}\n{result.stderr}"
        )
        return result

    def json(self, *words, **options):
        return json.loads(self.run("--json", *words, **options).stdout)

    def build(self, recipe=None, *flags, output="out", **options):
        """Builds recipe.toml, first writing `recipe` to it if one is given."""
        if recipe is not None:
            self.write("recipe.toml", recipe)
        return self.build_named("recipe.toml", *flags, output=output, **options)

    def build_named(self, path, *flags, output="out", **options):
        result = self.run(path, "-o", output, *flags, **options)
        return Image(self.path / output, result)

    def refuse(self, recipe, status, *flags, **options):
        """Expects a build to fail, and returns what it said."""
        if recipe is not None:
            self.write("recipe.toml", recipe)
        return self.run("recipe.toml", "-o", "out", *flags, status=status, **options).stderr

    def lock(self, name="recipe.lock"):
        return tomllib.loads((self.path / name).read_text())

    def pins(self):
        return {pin["name"]: pin["version"] for pin in self.lock().get("package", [])}
