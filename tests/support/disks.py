"""An image with every kind of entry, and folders and disks read back without imgbuild's code."""

import gzip
import hashlib
import io
import json
import os
import random
import stat
import struct
import tarfile
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from support.image import Entry, Image
from support.machine import ARCH, sh

DISK_TOOLS = {"erofs": "mkfs.erofs", "squashfs": "mksquashfs", "ext4": "mke2fs"}
MTIME = 315619200
CAP_NET_RAW = struct.pack("<5I", 0x02000001, 1 << 13, 0, 0, 0)
NOBODY = 0xFFFFFFFF
ACL = struct.pack("<I", 2) + b"".join(
    struct.pack("<HHI", *entry)
    for entry in [(1, 7, NOBODY), (4, 5, NOBODY), (8, 5, 4), (16, 5, NOBODY), (32, 5, NOBODY)]
)
PAX = "SCHILY.xattr."


def member(name, content=b"", kind=tarfile.REGTYPE, mode=0o644, owner=(0, 0), **more):
    """A header and its content. `more` may hold `link` and `xattrs`."""
    info = tarfile.TarInfo(name)
    info.type, info.mode, info.size, (info.uid, info.gid) = kind, mode, len(content), owner
    info.linkname = more.get("link", "")
    info.pax_headers = pax_xattrs(more.get("xattrs", {}))
    return info, content


def pax_xattrs(xattrs):
    return {PAX + name: value.decode(errors="surrogateescape") for name, value in xattrs.items()}


def folder(name, mode=0o755, **more):
    return member(name, kind=tarfile.DIRTYPE, mode=mode, **more)


def awkward_members():
    acls = {"system.posix_acl_default": ACL, "system.posix_acl_access": ACL}
    return [
        folder("bin"),
        member("bin/ping", b"ping", mode=0o755, xattrs={"security.capability": CAP_NET_RAW}),
        member("bin/su", b"su", mode=0o4755),
        member("bin/chage", b"chage", mode=0o2755, owner=(0, 42)),
        member("bin/perl", random.Random(1).randbytes(300_000), mode=0o755),
        member("bin/perl5", kind=tarfile.LNKTYPE, link="bin/perl", mode=0o755),
        member("bin/sh", kind=tarfile.SYMTYPE, link="/etc/passwd", mode=0o777, owner=(7, 8)),
        member("bin/far", kind=tarfile.SYMTYPE, link="../" * 60 + "away", mode=0o777),
        folder("home", 0o700, owner=(1000, 1000)),
        member("home/secret", b"secret", mode=0o000, owner=(65534, 65534)),
        member("home/empty", owner=(1000, 100)),
        member("home/zeros", bytes(1 << 20) + b"end" + bytes(1 << 18)),
        member('home/ "naïve"\n-' + "x" * 200, b"name"),
        member("home/pipe", kind=tarfile.FIFOTYPE, mode=0o600),
        folder("journal", 0o2755, owner=(0, 101), xattrs=acls),
        member("journal/plain", b"inherits no ACL"),
        folder("notes", 0o555),
        *(
            member(f"notes/{n}", b"%d" % n, xattrs={"user.a": b"%d" % (n % 7), "user.bb": b"b"})
            for n in range(300)
        ),
        folder("tmp", 0o1777),
    ]


def write_image(path, *layers):
    """Writes a folder that support.image.Image reads. Each layer is a list of member()s."""
    blobs = Path(path, "image", "blobs", "sha256")
    blobs.mkdir(parents=True)

    def put(kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        digest = hashlib.sha256(content).hexdigest()
        (blobs / digest).write_bytes(content)
        media_type = f"application/vnd.oci.image.{kind}"
        return {"mediaType": media_type, "digest": f"sha256:{digest}", "size": len(content)}

    tars = [pack(members) for members in layers]
    rootfs = {"type": "layers", "diff_ids": [f"sha256:{sha256(tar)}" for tar in tars]}
    config = {"os": "linux", "architecture": ARCH, "config": {}, "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "config": put("config.v1+json", config),
        "layers": [put("layer.v1.tar+gzip", gzip.compress(tar, 1, mtime=0)) for tar in tars],
    }
    index = {"schemaVersion": 2, "manifests": [put("manifest.v1+json", manifest)]}
    Path(path, "image", "index.json").write_text(json.dumps(index))
    Path(path, "image", "oci-layout").write_text('{"imageLayoutVersion": "1.0.0"}')
    return Image(path)


def pack(members):
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w", format=tarfile.PAX_FORMAT) as tar:
        for info, content in members:
            tar.addfile(info, io.BytesIO(content))
    return stream.getvalue()


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def read_entry(path):
    info = os.lstat(path)
    kinds = {stat.S_IFDIR: "folder", stat.S_IFLNK: "link", stat.S_IFIFO: "pipe"}
    kind = kinds.get(stat.S_IFMT(info.st_mode), "file")
    entry = Entry(kind, stat.S_IMODE(info.st_mode), info.st_uid, info.st_gid)
    assert info.st_mtime == MTIME, path
    if kind == "link":
        entry.link = os.readlink(path)
    else:
        with suppress(OSError):  # a squashfs that has no xattrs at all refuses to list them
            entry.xattrs = pax_xattrs({n: os.getxattr(path, n) for n in os.listxattr(path)})
    if kind == "file":
        entry.sha256 = sha256(Path(path).read_bytes())
    return entry


def read_folder(root):
    """Everything beneath `root`, in the form of Image.files."""
    return {
        "/" + os.path.relpath(Path(parent, name), root): read_entry(Path(parent, name))
        for parent, folders, files in os.walk(root)
        for name in folders + files
    }


def files_on(disk_format, image):
    """What a disk of `image` must hold: everything, except that squashfs has no ACLs."""
    lost = PAX + "system." if disk_format == "squashfs" else "nothing"
    return {
        path: replace(e, xattrs={k: v for k, v in e.xattrs.items() if not k.startswith(lost)})
        for path, e in image.files.items()
    }


@contextmanager
def mounted(disk, options="ro"):
    with tempfile.TemporaryDirectory() as point:
        sh("mount", "-o", f"loop,{options}", disk, point)
        try:
            yield Path(point)
        finally:
            sh("umount", point)
