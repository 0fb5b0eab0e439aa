"""Generated npm packages, a loopback registry for them, and npm itself as the yardstick."""

import base64
import gzip
import hashlib
import io
import json
import os
import stat
import tarfile
from pathlib import Path
from urllib.parse import unquote

from support.debian import File, Link
from support.image import Entry
from support.machine import sh, tool

MODULES = "/opt/node/node_modules"


def make_tarball(files):
    """`files` maps a member's whole name to text, a File or a Link."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, item in files.items():
            info, content = tarfile.TarInfo(name), b""
            if isinstance(item, Link):
                info.type = tarfile.LNKTYPE if item.hard else tarfile.SYMTYPE
                info.linkname = item.target
            else:
                item = item if isinstance(item, File) else File(item)
                content = item.content.encode()
                info.type = tarfile.DIRTYPE if name.endswith("/") else tarfile.REGTYPE
                info.mode, info.uid, info.size = item.mode, item.uid, len(content)
            tar.addfile(info, io.BytesIO(content))
    return gzip.compress(stream.getvalue(), mtime=0)


class Package:
    """Further keywords are fields of its package.json."""

    def __init__(self, name, version="1.0.0", files=None, top="package", **fields):
        self.name, self.version = name, version
        self.manifest = {"name": name, "version": version, **fields}
        files = {"package.json": json.dumps(self.manifest), **(files or {})}
        self.content = make_tarball({f"{top}/{path}": item for path, item in files.items()})
        self.path = f"{name}/-/{name.split('/')[-1]}-{version}.tgz"

    @property
    def integrity(self):
        return "sha512-" + base64.b64encode(hashlib.sha512(self.content).digest()).decode()

    def entry(self, **changes):
        """As a package-lock.json would list it. A change to None leaves that field out."""
        entry = {**self.manifest, "integrity": self.integrity, **changes}
        return {key: value for key, value in entry.items() if value is not None}


def package_lock(entries, version=3, **project):
    """`entries` maps "a", or "a/node_modules/b", to a Package or to its entry()."""
    packages = {
        f"node_modules/{place}": entry.entry() if isinstance(entry, Package) else entry
        for place, entry in entries.items()
    }
    return json.dumps({"lockfileVersion": version, "packages": {"": project, **packages}}, indent=2)


class Registry:
    """`packages` may be edited while it serves. A package's last version is its latest."""

    def __init__(self, server):
        self.server, self.url, self.requests = server, server.url, server.requests
        self.packages = []
        server.intercept = self.answer

    def publish(self, *packages):
        self.packages.extend(packages)

    def index(self, name):
        versions = {
            p.version: {
                **p.manifest,
                "dist": {"tarball": f"{self.url}/{p.path}", "integrity": p.integrity},
            }
            for p in self.packages
            if p.name == name
        }
        latest = list(versions)[-1:]
        document = {"name": name, "versions": versions, "dist-tags": {"latest": "".join(latest)}}
        return json.dumps(document).encode() if versions else None

    def answer(self, handler):
        path = unquote(handler.path[1:])
        tarball = next((p.content for p in self.packages if p.path == path), None)
        body = tarball or self.index(path)
        if not body:
            return False
        handler.send_response(200)
        handler.send_header("Content-Type", "application/" + ("gzip" if tarball else "json"))
        handler.send_header("Content-Length", str(len(body)))
        handler.end_headers()
        handler.wfile.write(body)
        return True


def recipe(*packages, npm="", image=""):
    """Without packages, it imports package-lock.json."""
    source = f"packages = {json.dumps(packages)}" if packages else 'lockfile = "package-lock.json"'
    return f'[image]\nname = "test"\n{image}\n[npm]\n{source}\n{npm}\n'


def run_npm(folder, *words, registry=None):
    """With a loopback `registry`, none of the machine's settings apply."""
    env = dict(os.environ)
    if registry:
        home = Path(folder).parent / "npm-home"
        env = {
            "PATH": env["PATH"],
            "HOME": str(home),
            "npm_config_globalconfig": str(home / "none"),
            "npm_config_registry": registry.url,
        }
    quiet = ["--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]
    return sh(tool("npm"), *words, *quiet, cwd=folder, env=env, umask=0o022)


def installed_by_npm(folder):
    """All of node_modules but npm's own record of it, and the scopes that it left empty."""
    modules, found = Path(folder) / "node_modules", {}
    for path in modules.rglob("*"):
        mode = stat.S_IMODE(path.lstat().st_mode)
        if path.is_symlink():
            entry = Entry("link", mode, 0, 0, link=os.readlink(path))
        elif path.is_dir():
            entry = Entry("folder", mode, 0, 0)
            if path.name.startswith("@") and not any(path.iterdir()):
                continue
        else:
            entry = Entry("file", mode, 0, 0, sha256=hashlib.sha256(path.read_bytes()).hexdigest())
        found[str(path.relative_to(modules))] = entry
    del found[".package-lock.json"]
    return found


def installed(image):
    prefix = MODULES + "/"
    return {p.removeprefix(prefix): e for p, e in image.files.items() if p.startswith(prefix)}
