"""The same packages, installed by imgbuild and by mmdebstrap, give the same system."""

import os
from fnmatch import fnmatch

import pytest

from support.debian import Archive
from support.machine import needs_root, sh
from support.project import Project
from support.snapshot import AGENT, SMALL, debian_recipe, download, mmdebstrap_command, tar_files

# docs/reference/packages.md explains each of these.
ONLY_THEIRS = [
    "/.",
    "/dev/*",
    "/etc/fstab",
    "/etc/hostname",
    "/etc/resolv.conf",
    "/var/lib/dpkg/arch",
    "/etc/apt*",
    "/etc/dpkg/dpkg.cfg.d/99mmdebstrap",
    "/var/cache/apt*",
    "/var/lib/apt*",
    "/var/log/apt",
    "/etc/ssh/ssh_host_*",
    "/etc/ssl/*snakeoil*",
    "/etc/ssl/certs/*.0",
    "/var/cache/debconf/*-old",
    "/var/lib/dpkg/*-old",
    "/var/log/fontconfig.log",
]
ONLY_OURS = ["/run/*", "/var/cache/fontconfig/*"]
UNLIKE = ["/etc/machine-id", "/etc/ssl/certs/java/cacerts", "/var/cache/man/*index.db"]
REORDERED = "/var/lib/dpkg/triggers/File"

SERVICES = [
    "dbus",
    "default-jre-headless",
    "fontconfig",
    "iputils-ping",
    "libblas3",
    "locales",
    "man-db",
    "openssh-server",
    "ssl-cert",
    "systemd",
]

WITHOUT_DOCS = [
    *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "man", "info")),
    "--dpkgopt=path-include=/usr/share/doc/*/copyright",
    "--dpkgopt=path-include=/usr/share/man/man[1-9]",
]


def is_explained(path, ours, theirs):
    if path == REORDERED:
        return sorted(ours.text.splitlines()) == sorted(theirs.text.splitlines())
    if fnmatch(path, "/etc/ssl/certs/*.0") and "snakeoil" not in (theirs or ours).link:
        return False
    patterns = ONLY_THEIRS if not ours else ONLY_OURS if not theirs else UNLIKE
    return any(fnmatch(path, pattern) for pattern in patterns)


@needs_root
@pytest.mark.parametrize(
    "suite, packages, docs",
    [("bookworm", AGENT, True), ("bookworm", SERVICES, True), ("trixie", SMALL, False)],
    ids=["agent", "services", "debian-13-without-docs"],
)
def test_the_tree_equals_mmdebstraps(real_project, signer, serve, tmp_path, suite, packages, docs):
    archive = Archive(tmp_path / "archive", signer, for_apt=True)
    archive.publish(*download(real_project, packages, suite), suite=suite, essential=False)
    url = serve(archive.path).url
    project = Project(tmp_path / "ours")
    project.approve("debian", url, keyring=signer.keyring)

    ours = project.build(
        debian_recipe(packages, suite=suite, apt=f"updates = false\ndocs = {str(docs).lower()}")
    ).files
    options = [] if docs else WITHOUT_DOCS
    sh(
        *mmdebstrap_command(
            url, signer.keyring, packages, tmp_path / "theirs.tar", *options, suite=suite
        ),
        env={
            **os.environ,
            "SOURCE_DATE_EPOCH": str(project.lock()["epoch"]),
            "PYTHONDONTWRITEBYTECODE": "1",
            "TMPDIR": str(tmp_path),
        },
    )
    theirs = tar_files(tmp_path / "theirs.tar")

    differing = {path for path in ours.keys() | theirs.keys() if ours.get(path) != theirs.get(path)}
    unexplained = sorted(p for p in differing if not is_explained(p, ours.get(p), theirs.get(p)))
    print(f"{len(ours)} paths, {len(differing)} of them differ")
    assert len(ours) > 3000
    assert not unexplained, "\n".join(
        f"{p}\n  {ours.get(p)}\n  {theirs.get(p)}" for p in unexplained[:150]
    )
