"""Running imgbuild as an ordinary user with subordinate ids, from tests that run as root."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from support.machine import tool
from support.project import IMGBUILD, Project

UID = 64123


class UnprivilegedProject(Project):
    """The user exists only in a private mount namespace, so the machine's accounts stay as they
    are. Whatever it must read, such as an archive and its keyring, belongs beneath `home`."""

    def __init__(self, home, id_range="200000:65536", **options):
        super().__init__(home, **options)
        self.home = Path(home)
        etc = self.home / "etc"
        etc.mkdir()
        passwd = Path("/etc/passwd").read_text() + f"tester:x:{UID}:{UID}::{home}:/bin/sh\n"
        (etc / "passwd").write_text(passwd)
        for name in ("subuid", "subgid"):
            (etc / name).write_text(f"tester:{id_range}\n" if id_range else "")
        script = (
            'for f in passwd subuid subgid; do mount --bind "$0/$f" "/etc/$f" || exit 99; done; '
            f'exec setpriv --reuid={UID} --regid={UID} --clear-groups "$@"'
        )
        program = shutil.copy(IMGBUILD, self.home / "imgbuild")
        self.program = ["unshare", "--mount", "sh", "-c", script, etc, program]
        self.env.update(HOME=str(home), PATH="/usr/local/bin:/usr/bin:/bin")

    def run(self, *words, **options):
        for path in (self.home, *self.home.rglob("*")):
            if path.lstat().st_uid == 0 and path.parent != self.home / "etc":
                os.lchown(path, UID, UID)
        return super().run(*words, **options)

    def use(self, archive):
        """Approves a copy of a generated archive as the mirror "debian"."""
        copy = shutil.copytree(archive.path, self.home / "archive", dirs_exist_ok=True)
        keyring = shutil.copy(archive.signer.keyring, self.home / "archive.gpg")
        self.approve("debian", Path(copy).as_uri(), keyring=keyring)


@pytest.fixture
def unprivileged():
    """Call it, with Project's options or an `id_range`, to get an UnprivilegedProject."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to become another user")
    tool("newuidmap")
    with tempfile.TemporaryDirectory() as folder:  # pytest's own is closed to other users
        os.chmod(folder, 0o755)
        yield lambda **options: UnprivilegedProject(tempfile.mkdtemp(dir=folder), **options)
