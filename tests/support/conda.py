"""Generated conda packages, and a channel for them."""

import bz2
import hashlib
import io
import json
import tarfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

import zstandard

from support.debian import File, Link
from support.machine import ARCH

SUBDIR = {"amd64": "linux-64", "arm64": "linux-aarch64"}[ARCH]
PLACEHOLDER = "/build/_h_env" + "_placehold" * 20


@dataclass
class Relocated:
    """A file that holds PLACEHOLDER."""

    content: bytes | str
    mode: str = "text"
    placeholder: str = PLACEHOLDER


def as_bytes(content):
    return content.encode() if isinstance(content, str) else content


def make_tar(files):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, item in files.items():
            info, content = tarfile.TarInfo(name), b""
            if isinstance(item, Link):
                info.type, info.linkname = tarfile.SYMTYPE, item.target
            else:
                content = as_bytes(getattr(item, "content", item))
                info.mode = item.mode if isinstance(item, File) else 0o644
                info.size = len(content)
            tar.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def path_record(path, item):
    if isinstance(item, Link):
        return {"_path": path, "path_type": "softlink"}
    content = as_bytes(getattr(item, "content", item))
    record = {"_path": path, "path_type": "hardlink", "size_in_bytes": len(content)}
    record["sha256"] = hashlib.sha256(content).hexdigest()
    if isinstance(item, Relocated):
        record |= {"prefix_placeholder": item.placeholder, "file_mode": item.mode}
    return record


class Package:
    """`info` adds to or replaces the files of info/. Further keywords are fields of index.json."""

    def __init__(self, name, version="1.0", files=None, info=None, suffix=".conda", **fields):
        self.name, files = name, files or {f"share/{name}": version}
        subdir = "noarch" if "noarch" in fields else SUBDIR
        self.index = {"name": name, "version": version, "build": "0", "build_number": 0}
        self.index |= {"depends": [], "subdir": subdir, **fields}
        paths = {"paths": [path_record(*pair) for pair in files.items()], "paths_version": 1}
        info = {"index.json": self.index, "paths.json": paths, **(info or {})}
        info = {
            f"info/{name}": text if isinstance(text, str) else json.dumps(text)
            for name, text in info.items()
            if text is not None
        }
        stem = f"{name}-{version}-{self.index['build']}"
        self.path = f"{self.index['subdir']}/{stem}{suffix}"
        if suffix == ".conda":
            stream = io.BytesIO()
            with zipfile.ZipFile(stream, "w") as outer:
                outer.writestr(zipfile.ZipInfo("metadata.json"), '{"conda_pkg_format_version": 2}')
                for part, members in ("pkg", files), ("info", info):
                    packed = zstandard.compress(make_tar(members))
                    outer.writestr(zipfile.ZipInfo(f"{part}-{stem}.tar.zst"), packed)
            self.content = stream.getvalue()
        else:
            self.content = bz2.compress(make_tar(info | files))
        self.sha256 = hashlib.sha256(self.content).hexdigest()
        self.md5 = hashlib.md5(self.content).hexdigest()
        self.url = f"https://conda.example.com/t/secret-token/main/{self.path}"


class Channel:
    def __init__(self, folder):
        self.path, self.packages = Path(folder), {}
        self.publish()

    def publish(self, *packages):
        self.packages |= {package.path: package for package in packages}
        for subdir in "linux-64", "linux-aarch64", "noarch":
            index = {"info": {"subdir": subdir}, "packages": {}, "packages.conda": {}}
            (self.path / subdir).mkdir(parents=True, exist_ok=True)
            for path, package in self.packages.items():
                if not path.startswith(subdir):
                    continue
                (self.path / path).write_bytes(package.content)
                hashes = {"sha256": package.sha256, "md5": package.md5}
                group = index["packages.conda" if path.endswith(".conda") else "packages"]
                group[Path(path).name] = package.index | hashes | {"size": len(package.content)}
            (self.path / subdir / "repodata.json").write_text(json.dumps(index))


def explicit_list(*packages):
    return "@EXPLICIT\n" + "".join(f"{p.url}#{p.sha256}\n" for p in packages)
