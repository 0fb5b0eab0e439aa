"""Real Debian packages in a generated archive, so that a loopback mirror can serve them."""

import json
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support.image import read_tar
from support.machine import sh, tool

SMALL = ["ca-certificates", "python3"]
AGENT = [*SMALL, "python3-venv", "nodejs", "git", "curl", "build-essential", "jq", "ripgrep"]


def debian_recipe(packages, name="test", suite="bookworm", image="", apt="", rest=""):
    return (
        f'[image]\nname = "{name}"\n{image}\n'
        f'[apt]\nsuite = "{suite}"\npackages = {json.dumps(list(packages))}\n{apt}\n{rest}\n'
    )


@dataclass
class RealDeb:
    """What Archive.publish() needs of a .deb file."""

    file: Path

    def __post_init__(self):
        self.control = sh("dpkg-deb", "--field", self.file).stdout
        fields = dict(line.split(": ", 1) for line in self.control.splitlines() if ": " in line)
        self.name, self.version = fields["Package"], fields["Version"]
        self.architecture = fields["Architecture"]
        self.path = f"pool/{self.name}_{self.version.split(':')[-1]}_{self.architecture}.deb"

    @property
    def content(self):
        return self.file.read_bytes()


def download(project, packages, suite="bookworm"):
    """The Essential set, `packages` and their dependencies, through the project's mirrors."""
    project.write("download.toml", debian_recipe(packages, suite=suite))
    project.run("vendor", "download.toml", "-o", "downloaded")
    folder = project.path / "downloaded" / "by-hash" / "sha256"
    return [RealDeb(folder / pin["sha256"]) for pin in project.lock("download.lock")["package"]]


def next_version(deb, folder):
    """The package again, as a security update would be: a later version with other binaries."""
    version = deb.version + "+update1"
    with tempfile.TemporaryDirectory() as parent:
        root = Path(parent, "root")
        sh("dpkg-deb", "--raw-extract", deb.file, root)
        control = root / "DEBIAN" / "control"
        control.write_text(control.read_text().replace(deb.version, version))
        for path in root.rglob("*"):
            if path.is_file() and not path.is_symlink() and path.read_bytes()[:4] == b"\x7fELF":
                path.write_bytes(path.read_bytes() + version.encode())
        file = Path(folder, f"{deb.name}_{version}.deb")
        sh("dpkg-deb", "--root-owner-group", "--build", root, file)
    return RealDeb(file)


def mmdebstrap_command(url, keyring, packages, output, *options, suite="bookworm"):
    """The same system as imgbuild makes: the Essential set and `packages`, on a merged /usr."""
    keyring = shutil.copy(keyring, Path(output).with_suffix(".gpg"))
    return [
        tool("mmdebstrap"),
        "--quiet",
        "--mode=root",
        "--variant=essential",
        *(["--hook-dir=/usr/share/mmdebstrap/hooks/merged-usr"] if suite == "bookworm" else []),
        f"--include={','.join(packages)}",
        '--aptopt=APT::Sandbox::User "root"',
        *options,
        suite,
        output,
        f"deb [signed-by={keyring}] {url} {suite} main",
    ]


def tar_files(path):
    with open(path, "rb") as stream:
        return dict(read_tar(stream))


def shared_bytes(old, new):
    """The compressed bytes of the image `new` that someone who has `old` need not fetch."""
    had = {layer["digest"] for layer in old.layers}
    return sum(layer["size"] for layer in new.layers if layer["digest"] in had)


def compressed_bytes(image):
    return sum(layer["size"] for layer in image.layers)
