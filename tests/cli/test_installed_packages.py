"""Packages that no table of the recipe names: a base's, a step's, and another builder's."""

import json

import pytest

from support.audit import advisory, database, ids, package_changes
from support.debian import Deb, File, Link, recipe
from support.installed import (
    ALPINE,
    APK_DATABASE,
    ON_BASE,
    ROCKY,
    RPM_DATABASE,
    SITE,
    apk,
    dist_info,
    elf,
    gaps,
    go_program,
    jar,
    publish_base,
    purls,
    rpm_database,
    rpm_header,
    rust_program,
)
from support.machine import needs_root

APP = f'[image]\nname = "app"\n{ON_BASE}'
STATUS = "Package: {}\nStatus: install ok {}\nVersion: 1\nArchitecture: all\nMaintainer: {}\n\n"
GO = go_program("mod example.com/tool (devel)", "dep example.com/a v1.2.3 h1:x")
IN_GO = {"golang/stdlib@1.22.1", "golang/example.com/tool", "golang/example.com/a@v1.2.3"}
SUDO = rpm_header("sudo", "1.9", "2.el9")


def manifest(name):
    return json.dumps({"name": name, "version": "1.0.0"})


def nested(depth):
    return jar(f"g:a{depth}:1", members={f"a{depth - 1}-1.jar": nested(depth - 1)} if depth else {})


FOUND = {
    "dpkg": (
        {
            "/var/lib/dpkg/status": STATUS.format("a", "installed", "A")
            + STATUS.format("unconfigured", "unpacked", "A")
            + STATUS.format("removed", "config-files", "A"),
            "/var/lib/dpkg/status.d/b": STATUS.format("b", "installed", "A"),
            "/var/lib/dpkg/status.d/b.md5sums": "0  usr/bin/b\n",
        },
        {"deb/debian/a@1", "deb/debian/unconfigured@1", "deb/debian/b@1"},
    ),
    "apk, through a link": (
        {**ALPINE, "/lib": Link("usr/lib"), f"/usr{APK_DATABASE}": apk("sudo", "1.9_p5-r0")},
        {"apk/alpine/sudo@1.9_p5-r0"},
    ),
    "rpm": (
        {**ROCKY, RPM_DATABASE: rpm_database(SUDO, rpm_header("gpg-pubkey", "ab", "cd"))},
        {"rpm/rocky/sudo@1.9-2.el9"},
    ),
    "python": (
        {
            **dist_info("a", "1.0"),
            **dist_info("b", "1.0", "/var/task"),
            **dist_info("vendored", "1.0", f"{SITE}/setuptools/_vendor"),
            f"{SITE}/c-1.0.egg-info/PKG-INFO": "\ufeffName: C\r\nVersion: 1.0",
            f"{SITE}/d-1.0.egg-info": b"Name: d\nVersion: 1.0\nAuthor: Ren\xe9\n",
            f"{SITE}/e-1.0.egg/EGG-INFO/PKG-INFO": "Name: e\nVersion: 1.0\n",
        },
        {f"pypi/{name}@1.0" for name in "abcde"},
    ),
    "npm": (
        {
            "/app/node_modules/a/package.json": manifest("a"),
            "/app/node_modules/a/node_modules/@s/b/package.json": manifest("@s/b"),
            "/app/node_modules/a/dist/package.json": manifest("part"),
            "/app/node_modules/a/test/node_modules/broken/package.json": "{",
            "/app/node_modules/linked": Link("../packages/c"),
            "/app/packages/c/package.json": manifest("c"),
            "/app/package.json": manifest("project"),
        },
        {"npm/a@1.0.0", "npm/%40s/b@1.0.0", "npm/c@1.0.0"},
    ),
    "conda": (
        {"/opt/conda/conda-meta/zlib-1.3-h0.json": '{"name": "zlib", "version": "1.3"}'},
        {"conda/zlib@1.3"},
    ),
    "go, with replacements": (
        {
            "/tool": go_program(
                *("dep example.com/a v1.0.0", "=> example.com/fork v1.1.0"),
                *("dep example.com/b v1.0.0", "=> ../b (devel)"),
                toolchain="go1.21.0 X:boringcrypto",
            )
        },
        {"golang/stdlib@1.21.0", "golang/example.com/fork@v1.1.0", "golang/example.com/b"},
    ),
    "go, in every form": (
        {
            f"/{n}": go_program(f"dep example.com/m{n} v1.0.0", **form)
            for n, form in enumerate(
                [
                    {"stripped": True},
                    {"inline": False},
                    {"inline": False, "bits": 32},
                    {"inline": False, "order": ">"},
                ]
            )
        },
        {"golang/stdlib@1.22.1", *(f"golang/example.com/m{n}@v1.0.0" for n in range(4))},
    ),
    "cargo-auditable": (
        {
            "/tool": rust_program(
                {"name": "serde", "version": "1.0.1"},
                {"name": "cc", "version": "1.0.0", "kind": "build"},
            )
        },
        {"cargo/serde@1.0.1"},
    ),
    "jars": (
        {
            "/app-1.war": jar("g:app:1", "g:shaded:2", members={"lib/b-3.jar": jar("g:b:3")}),
            "/boot.jar": b"#!/bin/sh\nexec java -jar $0\n" + jar("g:boot:4"),
            "/root/.m2/repository/org/g/c/5/c-5.jar": jar(),
        },
        {"maven/g/app@1", "maven/g/shaded@2", "maven/g/b@3", "maven/g/boot@4", "maven/org.g/c@5"},
    ),
    "what dpkg owns": (
        {
            "/var/lib/dpkg/status": STATUS.format("own", "installed", "Debian Go Team")
            + STATUS.format("third", "installed", "Example Corp"),
            "/var/lib/dpkg/info/own.list": "/bin/own\n/empty.egg-info\n",
            "/empty.egg-info/": "",
            "/var/lib/dpkg/info/third.list": "/bin/third\n",
            "/bin/own": go_program("dep example.com/patched v1.0.0"),
            "/bin/third": GO,
        },
        {"deb/debian/own@1", "deb/debian/third@1", *IN_GO},
    ),
    "what apk owns": (
        {
            **ALPINE,
            **dist_info("a", "1"),
            APK_DATABASE: apk("py3-a", "1-r0", files=dist_info("a", "1")),
        },
        {"apk/alpine/py3-a@1-r0"},
    ),
    "what rpm owns": (
        {
            **ROCKY,
            **dist_info("a", "1"),
            "/bin/third": GO,
            RPM_DATABASE: rpm_database(
                rpm_header("own", "1", "1", files=[*ROCKY, *dist_info("a", "1")]),
                rpm_header("third", "1", "1", vendor="Example Corp", files=["/bin/third"]),
            ),
        },
        {"rpm/rocky/own@1-1", "rpm/rocky/third@1-1", *IN_GO},
    ),
}


@pytest.mark.parametrize("case", FOUND)
def test_a_bases_packages_are_listed_alike_with_and_without_the_sbom(project, case):
    files, expected = FOUND[case]
    publish_base(project, files)
    image = project.build(APP)
    assert (purls(image), gaps(image)) == ({f"pkg:{purl}" for purl in expected}, [])
    changes = package_changes(project.json("diff", "out", "out/image"))
    assert [change["ecosystem"] for change in changes] == ["oci"]


UNREAD = {
    "/var/lib/dpkg/status": ("Package: a\n", "lacks a valid version"),
    APK_DATABASE: ("P:sudo\n", "sudo has no usable version"),
    RPM_DATABASE: (b"no database" * 100, "cannot read RPM's database"),
    "/usr/share/rpm/rpmdb.sqlite": (rpm_database(SUDO[:-1]), "header is damaged"),
    "/usr/lib/sysimage/rpm/rpmdb.sqlite": (
        rpm_database(schema="VIEW Packages AS SELECT zeroblob(8) AS blob"),
        "cannot read RPM's database",
    ),
    "/var/lib/rpm/Packages": ("x", "not as Berkeley DB"),
    f"{SITE}/a-1.dist-info/RECORD": ("", "it has no METADATA"),
    f"{SITE}/b-1.dist-info/METADATA": (f"Name: {'b' * 1025}\nVersion: 1\n", "no usable name"),
    "/node_modules/a/package.json": ("{", "JSON"),
    "/conda-meta/a-1-0.json": ('{"name": "a"}', "a has no usable version"),
    "/cut": (elf({".go.buildinfo": b"\xff Go buildinf:"}), "build information is damaged"),
    "/old": (elf({".gopclntab": b"x", ".text": b"x"}), "has no build information"),
    "/packed": (elf({".text": b"UPX!"}), "packed with UPX"),
    "/rust": (elf({".dep-v0": b"plain"}), "not compressed with zlib"),
    "/bomb": (rust_program({"name": " " * (9 << 20)}), "past the limit of 8 MiB"),
    "/text.jar": ("text", "not a zip archive"),
    "/gradle-1.0.jar": (jar(), "does not state its Maven coordinates"),
    "/a5-1.jar": (nested(5), "nested past the limit of 4"),
    "/usr/lib/ruby/gems/3.1.0/specifications/a-1.gemspec": ("", "does not read Ruby's gems"),
    "/chroot/var/lib/dpkg/status": ("", "the dpkg database of another root"),
}


def test_what_cannot_be_read_is_a_gap_and_hides_nothing_else(project):
    publish_base(project, {"/tool": GO} | {path: case[0] for path, case in UNREAD.items()})
    image = project.build(APP)
    stated = gaps(image)
    for path, (_, reason) in UNREAD.items():
        place = path.removesuffix("/RECORD")
        assert any(place in gap and reason in gap for gap in stated), (path, stated)
    assert len(stated) == len(UNREAD)
    assert purls(image) >= {f"pkg:{purl}" for purl in IN_GO}
    assert "the SBOM may lack packages of" in image.result.stderr
    assert project.build().sbom("cdx") == image.sbom("cdx")


def test_a_jars_licence_is_its_poms(project):
    pom = "<project><licenses><license><name>MIT License</name></license></licenses></project>"
    publish_base(project, {"/a-1.jar": jar("g:a:1", members={"META-INF/maven/g/a/pom.xml": pom})})
    (found,) = (p for p in project.build(APP).sbom("spdx")["packages"] if "g/a" in p["name"])
    assert found["licenseDeclared"] == "MIT"


def test_a_scan_matches_them_by_their_source_and_epoch(project):
    library = rpm_header("openssl-libs", "3.0", "1.el9", epoch=1, source="openssl")
    layout = publish_base(project, {**ROCKY, RPM_DATABASE: rpm_database(library), "/tool": GO})
    db = database(
        project,
        advisory("RPM-1", "Rocky Linux:9", "openssl", "introduced 0", "fixed 1:3.0-2.el9"),
        advisory("RPM-2", "Rocky Linux:9", "openssl", "introduced 0", "fixed 0:9.0-1.el9"),
        advisory("GO-1", "Go", "stdlib", "introduced 0", "fixed 1.22.2", kind="SEMVER"),
    )
    project.build(APP)
    for operand in ("out", layout):
        assert sorted(ids(project.json("scan", operand, "--db", db))) == ["GO-1", "RPM-1"]


def child(kind, remove):
    """A recipe that stands on the base by way of a stage or of another recipe."""
    image = f'[image]\nname = "child"\nremove = {json.dumps(remove)}\n'
    if kind == "recipe":
        return f'{image}[base]\nrecipe = "parent.toml"\n'
    return f'{image}[base]\nstage = "s"\n' + ON_BASE.replace("[base]", "[stage.s.base]")


@pytest.mark.parametrize("kind", ["stage", "recipe"])
def test_a_child_has_its_parents_packages_and_gaps_while_it_has_their_files(project, kind):
    files = {"/var/lib/rpm/Packages": "x", "/text.jar": "x", "/tool": GO}
    publish_base(project, files | {APK_DATABASE: apk("sudo", "1-r0")})
    project.write("parent.toml", APP)
    whole = project.build(child(kind, []))
    assert purls(whole) == {f"pkg:{purl}" for purl in ["apk/alpine/sudo@1-r0", *IN_GO]}
    assert len(gaps(whole)) == 2

    # Deleting a distribution's database removes none of its packages.
    bare = project.build(child(kind, [*files, APK_DATABASE]))
    assert purls(bare) == {"pkg:apk/alpine/sudo@1-r0"}
    assert ["/var/lib/rpm/Packages" in gap for gap in gaps(bare)] == [True]


@needs_root
def test_what_a_step_installs_is_listed_and_what_it_deletes_is_not(project, archive):
    archive.publish(Deb("kit", files={"/kit/tool": GO, "/kit/gone.jar": File(jar("g:gone:1"))}))
    ((path, text),) = dist_info("a", "1.0").items()
    script = f"mkdir -p {path.rpartition('/')[0]}; printf '{text}' >{path}; rm /kit/gone.jar"
    text = recipe("kit", rest=f'[[run]]\nname = "install"\ncommand = {json.dumps(script)}')
    found = {purl for purl in purls(project.build(text)) if not purl.startswith("pkg:deb/")}
    assert found == {f"pkg:{purl}" for purl in ["pypi/a@1.0", *IN_GO]}
    assert "install" in project.run("why", "out", "a").stdout


def test_the_signed_release_file_names_the_release_of_an_image_without_os_release(project, archive):
    archive.publish(Deb("tool"), origin="Debian", version="12.5")
    image = project.build(recipe("tool", apt="scripts = false\nessential = false"))
    assert "/etc/os-release" not in image.files
    db = database(project, advisory("A", "Debian:12", "tool"), advisory("B", "Debian:13", "tool"))
    for operand in ("out", "recipe.lock"):
        assert ids(project.json("scan", operand, "--db", db)) == ["A"]
