"""The programs that the frozen sandboxed build runs: this machine's own dpkg, shell and Python.

The repository holds no binaries, so their packages are made anew and put in place of the lock's.
The recipe removes their files at the end, which leaves only what they wrote.
"""

import hashlib
import re
import shutil

from support.debian import Deb, Link, essential_set
from support.machine import tool
from support.python import interpreter_files

NAMES = ("busybox", "dpkg", "libc6", "python3.11-minimal")


def debs():
    base_files, busybox, dpkg, libc = essential_set(libc_version="2.36-9")
    files = {path: file for path, file in interpreter_files().items() if path not in libc.files}
    minimal = Deb("python3.11-minimal", "3.11.2-6", files, depends="libc6")
    link = {"/usr/bin/python3": Link("python3.11")}
    python = Deb("python3", "3.11.2-1", link, depends=minimal.name)
    return [base_files, busybox, dpkg, libc, minimal, python]


def substitute(lock, vendor):
    """Pins this machine's packages in `lock`, and adds them to the vendor folder."""
    text = lock.read_text()
    for deb in (deb for deb in debs() if deb.name in NAMES):
        digest = hashlib.sha256(deb.content).hexdigest()
        (vendor / "by-hash/sha256" / digest).write_bytes(deb.content)
        text, count = re.subn(
            rf'(path = "{re.escape(deb.path)}"\n)sha256 = .*\nsize = .*',
            rf'\1sha256 = "{digest}"\nsize = {len(deb.content)}',
            text,
        )
        assert count == 1
    lock.write_text(text)


def add_shell(folder):
    """What the frozen Dockerfile mounts at /bin, so that neither its lock nor its image has it."""
    folder.mkdir()
    shutil.copy(tool("busybox"), folder / "busybox")
    for name in ("mkdir", "rm", "sh", "wget"):
        (folder / name).symlink_to("busybox")
