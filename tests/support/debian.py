"""Generated Debian packages and signed repositories."""

import gzip
import hashlib
import io
import tarfile
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from support.machine import ARCH, libraries_of, sh, tool

RELEASE_DATE = "Sat, 10 Jun 2023 08:53:33 UTC"


@dataclass
class Link:
    target: str
    hard: bool = False


@dataclass
class File:
    content: bytes | str = b""
    mode: int = 0o644
    uid: int = 0
    gid: int = 0


def make_tar(files):
    """`files` maps a path to text, bytes, a File or a Link. One ending in "/" is a folder."""
    stream, folders = io.BytesIO(), set()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as tar:
        for path, item in {"": File(mode=0o755), **files}.items():
            parts = path.strip("/").split("/")
            for parent in ("/".join(parts[:n]) for n in range(1, len(parts))):
                if parent not in folders:
                    folders.add(parent)
                    info = tarfile.TarInfo(f"./{parent}")
                    info.type, info.mode = tarfile.DIRTYPE, 0o755
                    tar.addfile(info)
            info, content = tarfile.TarInfo("./" + path.strip("/")), b""
            if isinstance(item, Link):
                info.type = tarfile.LNKTYPE if item.hard else tarfile.SYMTYPE
                info.linkname = "." + item.target if item.hard else item.target
            else:
                item = item if isinstance(item, File) else File(item)
                content = item.content.encode() if isinstance(item.content, str) else item.content
                info.mode, info.uid, info.gid, info.size = (
                    item.mode,
                    item.uid,
                    item.gid,
                    len(content),
                )
                if not path or path.endswith("/"):
                    info.type = tarfile.DIRTYPE
                    folders.add(path.strip("/"))
            tar.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def make_ar(members):
    return b"!<arch>\n" + b"".join(
        f"{name:<16}{0:<12}{0:<6}{0:<6}{100644:<8}{len(content):<10}`\n".encode()
        + content
        + b"\n" * (len(content) % 2)
        for name, content in members.items()
    )


class Deb:
    """Further keywords are control fields: `pre_depends="a"` gives "Pre-Depends: a"."""

    def __init__(self, name, version="1.0", files=None, scripts=None, **fields):
        self.name, self.version, self.files = name, version, files or {}
        fields = {
            "package": name,
            "version": version,
            "architecture": ARCH,
            "maintainer": "Test Maintainers <tests@example.com>",
            **fields,
        }
        fields["description"] = fields.pop("description", f"the {name} test package")
        self.architecture = fields["architecture"]
        self.control = "".join(f"{k.replace('_', '-').title()}: {v}\n" for k, v in fields.items())
        control_files = {"control": self.control, "md5sums": ""}
        for script, text in (scripts or {}).items():
            is_program = script.endswith(("inst", "rm", "config"))
            control_files[script] = (
                File(f"#!/bin/sh\nset -e\n{text}\n", 0o755) if is_program else text
            )
        self.control_tar, self.data_tar = make_tar(control_files), make_tar(files or {})
        self.content = make_ar(
            {
                "debian-binary": b"2.0\n",
                "control.tar.gz": gzip.compress(self.control_tar, 1, mtime=0),
                "data.tar.gz": gzip.compress(self.data_tar, 1, mtime=0),
            }
        )
        self.path = f"pool/{name}_{version.split(':')[-1]}_{self.architecture}.deb"


@cache
def essential_set(libc_version="1.0"):
    """A tiny working system from this machine's own dpkg and a static busybox."""
    helpers = ["dpkg", "dpkg-deb", "dpkg-divert", "dpkg-query", "dpkg-split", "dpkg-trigger", "tar"]
    programs = {f"/usr/bin/{name}": File(Path(tool(name)).read_bytes(), 0o755) for name in helpers}
    libraries = {
        path: File(Path(path).read_bytes(), 0o755) for path in libraries_of(*map(tool, helpers))
    }
    applets = set(sh(tool("busybox"), "--list").stdout.split()) - {*helpers, "busybox"}
    busybox = {f"/bin/{name}": Link("busybox") for name in sorted(applets)}
    busybox["/bin/busybox"] = File(Path(tool("busybox")).read_bytes(), 0o755)
    busybox["/sbin/ldconfig"] = File("#!/bin/sh\n", 0o755)
    base = {
        "/etc/passwd": "root:x:0:0:root:/root:/bin/sh\n"
        "nobody:x:65534:65534::/nonexistent:/bin/false\n",
        "/etc/group": "root:x:0:\nusers:x:100:\nnogroup:x:65534:\n",
        "/etc/shadow": File("root:*:19000:0:99999:7:::\n", 0o640),
        "/etc/debian_version": "12.0\n",
        "/usr/lib/os-release": 'ID=debian\nVERSION_ID="12"\nVERSION_CODENAME=test\n',
        "/etc/os-release": Link("../usr/lib/os-release"),
        "/tmp/": File(mode=0o1777),
        **{f"/{name}/": File(mode=0o755) for name in ("dev", "proc", "root", "run", "var/log")},
    }
    programs["/var/lib/dpkg/updates/"] = File(mode=0o755)
    return (
        Deb("base-files", files=base, essential="yes"),
        Deb("busybox", files=busybox, essential="yes"),
        Deb("dpkg", files=programs, essential="yes", depends="libc6"),
        Deb("libc6", libc_version, libraries, source="glibc"),
    )


class Signer:
    """An OpenPGP key, as an archive has."""

    def __init__(self, folder, algorithm="ed25519"):
        self.home = Path(folder)
        self.home.chmod(0o700)
        self.keyring = self.home / "archive.gpg"
        self.gpg(
            "--quick-generate-key", "Test Archive <archive@example.com>", algorithm, "sign", "never"
        )
        self.gpg("--output", self.keyring, "--export")

    def gpg(self, *words, **options):
        batch = ["--batch", "--yes", "--pinentry-mode=loopback", "--passphrase="]
        return sh(tool("gpg"), "--homedir", self.home, *batch, *words, **options).stdout

    def close(self):
        sh("gpgconf", "--homedir", self.home, "--kill", "gpg-agent")


class Archive:
    """A signed repository in a folder. Its default suite is "test"."""

    def __init__(self, folder, signer, for_apt=False):
        self.lists_plain_index = for_apt  # apt looks for that name first, then for its endings
        self.path, self.signer = Path(folder), signer
        self.url = self.path.as_uri()

    def publish(self, *debs, suite="test", essential=True, architectures=(ARCH,), **fields):
        """Replaces a suite's index. Further keywords are fields of its Release file."""
        debs = (*essential_set(), *debs) if essential else debs
        (self.path / "pool").mkdir(parents=True, exist_ok=True)
        for deb in debs:
            (self.path / deb.path).write_bytes(deb.content)
        dists = self.path / "dists" / suite
        fields = {
            "origin": "Test",
            "suite": suite,
            "codename": suite,
            "date": RELEASE_DATE,
            **fields,
        }
        release = "".join(f"{k.replace('_', '-').title()}: {v}\n" for k, v in fields.items())
        release += f"Architectures: {' '.join(architectures)}\nComponents: main\nSHA256:\n"
        for architecture in architectures:
            index = "".join(
                f"{deb.control}Filename: {deb.path}\nSize: {len(deb.content)}\n"
                f"SHA256: {hashlib.sha256(deb.content).hexdigest()}\n\n"
                for deb in debs
                if deb.architecture in (architecture, "all")
            )
            name, packed = (
                f"main/binary-{architecture}/Packages.gz",
                gzip.compress(index.encode(), mtime=0),
            )
            (dists / name).parent.mkdir(parents=True, exist_ok=True)
            (dists / name).write_bytes(packed)
            release += f" {hashlib.sha256(packed).hexdigest()} {len(packed)} {name}\n"
            if self.lists_plain_index:
                plain = index.encode()
                release += f" {hashlib.sha256(plain).hexdigest()} {len(plain)} {name[:-3]}\n"
        (dists / "InRelease").write_text(self.signer.gpg("--clearsign", input=release))


def recipe(*packages, image="", apt="", rest="", name="test"):
    """A recipe for the suite "test", with further lines for [image], for [apt] and after it."""
    names = ", ".join(f'"{package}"' for package in packages)
    return (
        f'[image]\nname = "{name}"\n{image}\n'
        f'[apt]\nsuite = "test"\nupdates = false\npackages = [{names}]\n{apt}\n{rest}\n'
    )
