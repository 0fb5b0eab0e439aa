"""Real packages that other image tools get wrong, built twice under unlike conditions."""

import re
import sysconfig
import time

import pytest

from support.debian import Archive, Deb
from support.machine import needs_root
from support.project import Project
from support.runc import run_under_runc
from support.snapshot import debian_recipe, download

pytestmark = needs_root

PACKAGES = [
    "ca-certificates",
    "dbus",
    "default-jre-headless",
    "fontconfig",
    "iputils-ping",
    "libblas3",
    "mawk",
    "openssh-server",
    "python3",
    "python3-requests",
    "ssl-cert",
]
TRIPLET = sysconfig.get_config_var("MULTIARCH")

# From the first script on, the clock inside runs years ahead, by another amount in each build.
CLOCK = Deb(
    "0clock",
    essential="yes",
    depends="libfaketime",
    scripts={
        "preinst": f"""
            echo "+$((400 + $(od -An -N3 -tu4 /dev/urandom) % 3000))d" > /etc/faketimerc
            # libfaketime's first stat() leaves an errno, so update-alternatives needs one to spare.
            update-alternatives --install /usr/bin/spare spare /usr/bin/true 1
            echo /usr/lib/{TRIPLET}/faketime/libfaketime.so.1 > /etc/ld.so.preload
            echo "the clock inside says $(date +%s)"
        """
    },
)
# libfaketime shifts file times too, which no real clock does, so it ends before the font caches.
CLOCK_OFF = Deb(
    "clock-off",
    depends=", ".join(PACKAGES),
    scripts={"postinst": "rm /etc/ld.so.preload /etc/faketimerc"},
)
RECIPE = debian_recipe(
    ["clock-off"],
    image='user = "agent"',
    apt="updates = false",
    rest='[[user]]\nname = "agent"\nuid = 1000',
)


@pytest.fixture(scope="module")
def mirror(tmp_path_factory, real_cache, signer):
    folder = tmp_path_factory.mktemp("mirror")
    debs = download(Project(folder, cache=real_cache, adopt=True), [*PACKAGES, "libfaketime"])
    archive = Archive(folder / "archive", signer)
    archive.publish(*debs, CLOCK, CLOCK_OFF, suite="bookworm", essential=False)
    return archive


@pytest.fixture(scope="module")
def built(tmp_path_factory, mirror):
    project = Project(tmp_path_factory.mktemp("root"))
    project.approve("debian", mirror.url, keyring=mirror.signer.keyring)
    return project, project.build(RECIPE, "--jobs", "4", "--verbose")


@pytest.fixture(scope="module")
def image(built):
    return built[1]


@pytest.fixture(scope="module")
def inside(image, tmp_path_factory):
    root = image.extract(tmp_path_factory.mktemp("rootfs"))
    return lambda *argv: run_under_runc(image, root, *argv)


def clock_inside(image):
    return int(re.search(r"the clock inside says (\d+)", image.result.stderr)[1])


def test_nothing_about_the_builder_changes_a_byte(built, mirror, unprivileged):
    project, first = built
    other = unprivileged()
    other.use(mirror)
    settings = {"TZ": "Pacific/Kiritimati", "LC_ALL": "C.UTF-8", "LANG": "tr_TR.UTF-8"}
    second = other.build(RECIPE, "--jobs", "1", "--verbose", env=settings, umask=0o077)
    warm = project.build(output="warm")

    assert time.time() + 399 * 86400 < clock_inside(first) != clock_inside(second)
    assert [p for p in first.files if first.files[p] != second.files.get(p)] == []
    assert warm.cached_stages and not first.cached_stages and not second.cached_stages
    for again in (second, warm):
        assert again.digest == first.digest
        for name in ("sbom.spdx.json", "sbom.cdx.json"):
            assert (again.path / name).read_bytes() == (first.path / name).read_bytes()

    ping = second.files["/usr/bin/ping"]
    assert "SCHILY.xattr.security.capability" in ping.xattrs
    assert ping.mode == 0o755


def test_alternatives_resolve(inside):
    assert inside("awk", "BEGIN { print 6 * 7 }").stdout == "42\n"
    assert inside("readlink", "-e", f"/usr/lib/{TRIPLET}/libblas.so.3").stdout.startswith(
        f"/usr/lib/{TRIPLET}/blas/"
    )


def test_lib_stays_a_link_in_every_layer(image):
    for layer in image.layers:
        for path, entry in image.layer_entries(layer):
            assert not path.startswith(("/lib/", "/bin/", "/sbin/", "/lib64/"))
            assert path != "/lib" or entry.link == "usr/lib"
    assert image.files["/lib"].link == "usr/lib"
    assert f"/usr/lib/{TRIPLET}/libc.so.6" in image.files


def test_java_reads_its_certificates(inside):
    listing = inside("keytool", "-list", "-cacerts", "-storepass", "changeit").stdout
    assert listing.count("trustedCertEntry") > 100


def test_font_caches_are_valid(inside):
    said = inside("fc-cache", "--system-only", "--verbose").stdout
    assert "existing cache is valid" in said
    assert "invalid cache" not in said


def test_no_key_or_identity_is_baked_in(image):
    assert [path for path, e in image.files.items() if "machine-id" in path and e.content] == []
    assert [path for path in image.files if "ssh_host_" in path or "snakeoil" in path] == []
    keys = [
        p
        for p, e in image.files.items()
        if p.startswith(("/etc/", "/var/")) and b"PRIVATE KEY-----" in (e.content or b"")
    ]
    assert keys == []


def test_a_debian_python_package_is_listed_once(image):
    assert [c["purl"].split("@")[0] for c in image.components if "requests" in c["name"]] == [
        "pkg:deb/debian/python3-requests"
    ]


def test_source_names_and_versions_are_kept(image):
    components = {c["name"]: c for c in image.components}
    sources = {
        name: [p["value"] for p in c["properties"] if ":Src" in p["name"]]
        for name, c in components.items()
    }
    assert sources["libssl3"] == ["openssl", components["libssl3"]["version"]]
    assert components["libssl3"]["purl"].endswith("&distro=debian-12&upstream=openssl")
    assert components["bsdutils"]["version"].startswith("1:")
    assert sources["bsdutils"] == [
        "util-linux",
        components["bsdutils"]["version"].removeprefix("1:").split("+b")[0],
    ]
    assert "&upstream=util-linux%402." in components["bsdutils"]["purl"]
