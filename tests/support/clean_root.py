"""Clean Debian systems in a folder, and commands inside them."""

import shutil
import tempfile
from pathlib import Path

from support.machine import sh, tool
from support.project import Project

SUITES = ["bookworm", "trixie"]
USER = "tester"

# What a machine needs to reach its mirrors, besides the list of them.
NETWORK_SETTINGS = ["/etc/hosts", "/etc/resolv.conf", "/usr/local/share/ca-certificates"]

# The kernel refuses a user namespace inside a chroot.
ENTER = """
mount --bind "$0" "$0"
cd "$0"
mkdir -p dev proc sys mnt
for folder in dev proc sys; do mount --rbind /$folder $folder; done
while [ "$1" != -- ]; do
    mkdir -p ".$2"
    mount --bind "$1" ".$2"
    shift 2
done
shift
pivot_root . mnt
umount -l /mnt
exec env -i HOME=/root PATH=/usr/sbin:/usr/bin:/bin "$@"
"""


def machine_mirrors():
    """The first URL of each mirror that imgbuild adopts here."""
    with tempfile.TemporaryDirectory() as folder:
        mirrors = Project(folder, adopt=True).json("mirrors")["mirrors"]
    return {mirror["name"]: mirror["urls"][0] for mirror in mirrors}


class Root:
    """Any folder that holds sh, env and umount."""

    def __init__(self, path):
        self.path = Path(path)

    def command(self, script, user=None, mounts=None):
        """`mounts` maps folders outside to where they are seen inside."""
        shell = (
            ["su", "--login", user, "-c", f"set -e; {script}"] if user else ["sh", "-ec", script]
        )
        pairs = [path for pair in (mounts or {}).items() for path in pair]
        return ["unshare", "--mount", "sh", "-ec", ENTER, self.path, *pairs, "--", *shell]

    def run(self, script, wrapper=(), **options):
        return sh(*wrapper, *self.command(script, **options))

    def install(self, deb):
        """With no more than it declares."""
        shutil.copy(deb, self.path / "tmp/it.deb")
        self.run("apt-get update -qq; apt-get install -qq --no-install-recommends /tmp/it.deb")


def bootstrap(path, suite, *packages):
    """The Essential set, apt, `packages` and USER, with this machine's way to Debian's mirrors."""
    mirrors = machine_mirrors()
    settings = sh("apt-config", "dump", "Acquire").stdout.splitlines()
    options = [f"--aptopt={line}" for line in settings if "Proxy" in line or "Check-" in line]
    options += [
        '--aptopt=APT::Sandbox::User "root"',
        "--variant=apt",
        f"--include={','.join(['mount', 'passwd', *packages])}",
        "--quiet",
    ]
    security = f"deb {mirrors['debian-security']} {suite}-security main"
    sh("unshare", "--mount", tool("mmdebstrap"), *options, suite, path, mirrors["debian"], security)
    sh("cp", "--recursive", "--dereference", "--parents", *NETWORK_SETTINGS, path)
    root = Root(path)
    root.run(
        f"""
        useradd --create-home {USER}
        if command -v update-ca-certificates; then update-ca-certificates; fi
        # The network is the host's, so no package may start its service.
        printf '#!/bin/sh\\nexit 101\\n' >/usr/sbin/policy-rc.d
        chmod +x /usr/sbin/policy-rc.d
        """
    )
    return root
