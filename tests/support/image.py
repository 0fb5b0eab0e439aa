"""Reads a build's output without any of imgbuild's own code."""

import gzip
import hashlib
import json
import subprocess
import tarfile
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import zstandard

KINDS = {tarfile.DIRTYPE: "folder", tarfile.SYMTYPE: "link", tarfile.FIFOTYPE: "pipe"}
KEPT_SIZE = 1 << 20


@dataclass
class Entry:
    kind: str
    mode: int
    uid: int
    gid: int
    link: str | None = None
    sha256: str | None = None
    xattrs: dict = field(default_factory=dict)
    content: bytes | None = field(default=None, compare=False, repr=False)  # if it is small

    @property
    def text(self):
        return self.content.decode()


def read_tar(stream):
    """Yields (path, Entry) for each member. A hard link reads as the file that it names."""
    files = {}
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        for member in tar:
            path = "/" + member.name.removeprefix("./").strip("/")
            entry = Entry(KINDS.get(member.type, "file"), member.mode, member.uid, member.gid)
            entry.xattrs = {k: v for k, v in member.pax_headers.items() if "SCHILY.xattr" in k}
            if member.issym():
                entry.link = member.linkname
            elif member.islnk():
                entry = files["/" + member.linkname.removeprefix("./")]
            elif member.isreg():
                content = tar.extractfile(member).read()
                entry.sha256 = hashlib.sha256(content).hexdigest()
                entry.content = content if len(content) <= KEPT_SIZE else None
                files[path] = entry
            yield path, entry


class Image:
    def __init__(self, output, result=None, architecture=None):
        self.path = Path(output)
        self.result = result
        self.layout = self.path / "image"
        (self.root,) = json.loads((self.layout / "index.json").read_text())["manifests"]
        self.digest = self.root["digest"]
        self.manifest = self.document(self.root)
        if "manifests" in self.manifest:
            self.manifest = self.document(
                next(
                    child
                    for child in self.manifest["manifests"]
                    if architecture in (None, child["platform"]["architecture"])
                )
            )
        self.config = self.document(self.manifest["config"])
        self.layers = self.manifest["layers"]

    def blob(self, descriptor):
        return self.layout / "blobs" / descriptor["digest"].replace(":", "/")

    def document(self, descriptor):
        return json.loads(self.blob(descriptor).read_bytes())

    def open_layer(self, layer):
        if layer["mediaType"].endswith("gzip"):
            return gzip.open(self.blob(layer))
        return zstandard.ZstdDecompressor().stream_reader(
            self.blob(layer).open("rb"), read_across_frames=True
        )

    def layer_entries(self, layer):
        with self.open_layer(layer) as stream:
            return list(read_tar(stream))

    @cached_property
    def files(self):
        """Maps each path, such as "/etc/passwd", to its Entry."""
        files = {}

        def hide(folder):
            for path in [path for path in files if path.startswith(f"{folder}/")]:
                del files[path]

        for layer in self.layers:
            entries = self.layer_entries(layer)
            for folder, _, name in (path.rpartition("/") for path, _ in entries):
                if name == ".wh..wh..opq":
                    hide(folder)
                elif name.startswith(".wh."):
                    files.pop(f"{folder}/{name[4:]}", None)
                    hide(f"{folder}/{name[4:]}")
            for path, entry in entries:
                if entry.kind != "folder" and path in files and files[path].kind == "folder":
                    hide(path)
                if "/.wh." not in path and path not in ("/", "/."):
                    files[path] = entry
        return files

    def extract(self, folder):
        Path(folder).mkdir(parents=True, exist_ok=True)
        Path(folder).chmod(0o755)
        for layer in self.layers:
            options = ["--numeric-owner", "--xattrs", "--xattrs-include=*", "--warning=none"]
            options.append("--delay-directory-restore")  # as runtimes do
            subprocess.run(["tar", "-xpf", self.blob(layer), "-C", folder, *options], check=True)
        return Path(folder)

    def sbom(self, kind):
        """`kind` is "spdx" or "cdx"."""
        return json.loads((self.path / f"sbom.{kind}.json").read_text())

    @property
    def components(self):
        return [c for c in self.sbom("cdx")["components"] if c["type"] == "library"]

    @property
    def provenance(self):
        return json.loads((self.path / "provenance.json").read_text())

    @property
    def dependencies(self):
        return self.provenance["predicate"]["buildDefinition"]["resolvedDependencies"]

    @property
    def cached_stages(self):
        return self.provenance["predicate"]["buildDefinition"]["internalParameters"]["cachedStages"]

    @property
    def reused(self):
        """The entries of a cache in a registry that the build used, by name."""
        parameters = self.provenance["predicate"]["buildDefinition"]["internalParameters"]
        return {entry["name"]: entry for entry in parameters.get("registryCache", [])}
