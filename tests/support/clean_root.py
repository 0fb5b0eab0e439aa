"""Clean Debian systems in a folder, and commands inside them."""

from support.machine import sh, tool

# What a machine needs to reach its mirrors, besides the list of them.
NETWORK_SETTINGS = ["/etc/hosts", "/etc/resolv.conf", "/usr/local/share/ca-certificates"]

# The kernel refuses a user namespace inside a chroot.
ENTER = """
mount --bind "$0" "$0"
cd "$0"
for folder in dev proc sys; do mount --rbind /$folder $folder; done
mount --bind "$1" root/.cache/imgbuild
pivot_root . mnt
umount --lazy /mnt
cd /root
exec env -i HOME=/root PATH=/usr/sbin:/usr/bin sh -ec "$2"
"""


def bootstrap(root, mirror, suite="bookworm", packages="mount"):
    """The Essential set, apt and `packages`, with this machine's way to the mirror."""
    settings = sh("apt-config", "dump", "Acquire").stdout.splitlines()
    options = [f"--aptopt={line}" for line in settings if "Proxy" in line or "Check-" in line]
    options += [
        '--aptopt=APT::Sandbox::User "root"',
        "--variant=apt",
        f"--include={packages}",
        "--quiet",
    ]
    sh("unshare", "--mount", tool("mmdebstrap"), *options, suite, root, mirror)
    sh("cp", "--recursive", "--dereference", "--parents", *NETWORK_SETTINGS, root)
    (root / "root/.cache/imgbuild").mkdir(parents=True)


def inside(root, cache, script, *wrapper):
    return sh(*wrapper, "unshare", "--mount", "sh", "-ec", ENTER, root, cache, script)
