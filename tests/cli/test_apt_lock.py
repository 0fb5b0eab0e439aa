"""Choosing Debian packages, and keeping the lock."""

import gzip
import json

import pytest

from support.debian import Deb, essential_set, recipe
from support.machine import ARCH

ESSENTIAL = {deb.name for deb in essential_set()}


def lock(project, text=None, *flags, **options):
    if text:
        project.write("recipe.toml", text)
    result = project.run("lock", "recipe.toml", *flags, **options)
    return result.stdout + result.stderr


def chosen(project):
    return {name: version for name, version in project.pins().items() if name not in ESSENTIAL}


CHOICES = {
    "the first alternative": (
        [Deb("app", depends="zebra | aardvark"), Deb("zebra"), Deb("aardvark")],
        {"zebra"},
    ),
    "the real package before a provider": (
        [Deb("app", depends="libz"), Deb("libz"), Deb("alt", provides="libz", priority="required")],
        {"libz"},
    ),
    "the provider of highest priority": (
        [
            Deb("app", depends="awk"),
            Deb("gawk", provides="awk"),
            Deb("mawk", provides="awk", priority="required"),
        ],
        {"mawk"},
    ),
    "what is needed anyway": (
        [Deb("app", depends="one | two, lib"), Deb("lib", depends="two"), Deb("one"), Deb("two")],
        {"lib", "two"},
    ),
    "a later alternative when the first conflicts": (
        [Deb("app", depends="one | two"), Deb("one", conflicts="app"), Deb("two")],
        {"two"},
    ),
    "only a versioned provider for a versioned need": (
        [
            Deb("app", depends="api (>= 2)"),
            Deb("a", provides="api"),
            Deb("b", provides="api (= 2)"),
        ],
        {"b"},
    ),
    "nothing that is only recommended": (
        [Deb("app", recommends="extra", pre_depends="py:any"), Deb("extra"), Deb("py")],
        {"py"},
    ),
}


@pytest.mark.parametrize("debs, expected", CHOICES.values(), ids=CHOICES)
def test_the_solver_takes(project, archive, debs, expected):
    archive.publish(*debs)
    lock(project, recipe("app"))
    assert chosen(project).keys() == {"app", *expected}


MISTAKES = [
    (recipe("cirl"), ["recipe.toml:7:13", 'no package "cirl"', 'did you mean "curl"']),
    (recipe("curl=9"), ['no suite has version 9 of "curl"', "on offer: 1.0"]),
    (recipe("curl wget"), ['"curl wget" is not a package']),
    (recipe("mta"), ["virtual package", "exim, postfix"]),
    (recipe("exim", "postfix"), ["conflicts with", "exim is wanted", "postfix is wanted"]),
    (
        recipe("curl", apt='exclude = ["libcurl"]'),
        ["curl 1.0 needs libcurl", "the recipe excludes"],
    ),
    (recipe("old"), ["old 1.0 needs libcurl", "but libcurl is at 1.0"]),
    (recipe().replace('suite = "test"', 'suite = "tset"'), ['has no suite "tset"']),
    (recipe().replace("updates = false", ""), ['no suite "test-updates"', "updates = false"]),
    (recipe(apt='components = ["contrib"]'), [f"has no contrib/binary-{ARCH}"]),
    (recipe(apt='mirror = "other"'), ['"other" is not approved', "imgbuild mirrors add other"]),
]


def test_mistakes_are_explained_and_write_no_lock(project, archive):
    mailers = [Deb(name, provides="mta", conflicts="mta") for name in ("exim", "postfix")]
    archive.publish(
        Deb("curl", depends="libcurl"),
        Deb("libcurl"),
        Deb("old", depends="libcurl (<< 1)"),
        *mailers,
    )
    for text, words in MISTAKES:
        said = lock(project, text, status=3)
        assert all(word in said for word in words), said
        assert not (project.path / "recipe.lock").exists()


def curl(version):
    return [
        Deb("curl", version, depends=f"libcurl (= {version})"),
        Deb("libcurl", version, source="curl"),
    ]


def test_pins_move_only_when_asked(project, archive):
    archive.publish(*curl("1.0"), Deb("jq", "1.0"))
    lock(project, recipe("curl", "jq"), env={"SOURCE_DATE_EPOCH": "1000000000"})
    archive.publish(
        *curl("2.0"), Deb("jq", "2.0"), Deb("git"), Deb("dev", depends="libcurl (>= 2)")
    )

    assert "+ git 1.0" in lock(project, recipe("curl", "jq", "git"))
    assert chosen(project) == {"curl": "1.0", "libcurl": "1.0", "jq": "1.0", "git": "1.0"}
    assert "--update curl libcurl" in lock(project, recipe("curl", "jq", "dev"), status=3)
    assert 'did you mean "curl"' in lock(project, None, "--update", "crul", status=3)

    said = lock(project, None, "--update", "curl")
    assert "~ libcurl 1.0 -> 2.0" in said and "- git 1.0" in said
    assert chosen(project) == {"curl": "2.0", "libcurl": "2.0", "jq": "1.0", "dev": "1.0"}
    assert project.lock()["epoch"] == 1000000000

    assert [c["name"] for c in project.json("lock", "recipe.toml", "--update")["changed"]] == ["jq"]
    assert project.lock()["epoch"] == 1686387213, "the Release file's date"


def test_an_exact_version_takes_its_siblings_along(project, archive):
    archive.publish(*curl("1.0"), *curl("2.0"))
    lock(project, recipe("curl"))
    assert chosen(project) == {"curl": "2.0", "libcurl": "2.0"}
    lock(project, recipe("curl=1.0"))
    assert chosen(project) == {"curl": "1.0", "libcurl": "1.0"}


def test_updates_and_security_count_but_backports_wait(project, archive):
    archive.publish(*(Deb(name, "1") for name in "abc"))
    archive.publish(Deb("a", "2"), suite="test-updates", essential=False)
    archive.publish(Deb("b", "2"), suite="test-security", essential=False)
    archive.publish(
        Deb("c", "2"), Deb("d", "2"), suite="test-backports", essential=False, notautomatic="yes"
    )
    project.approve("debian-security", archive.url, keyring=archive.signer.keyring)
    lock(
        project,
        recipe(*"abcd", rest='[[apt.source]]\nsuite = "test-backports"').replace(
            "updates = false", ""
        ),
    )
    assert chosen(project) == {"a": "2", "b": "2", "c": "1", "d": "2"}


def test_security_only_moves_nothing_else(project, archive):
    archive.publish(*curl("1.0"), Deb("jq", "1.0"))
    archive.publish(suite="test-updates", essential=False)
    archive.publish(suite="test-security", essential=False)
    project.approve("debian-security", archive.url, keyring=archive.signer.keyring)
    lock(
        project, recipe("curl", "jq").replace("updates = false", ""), env={"SOURCE_DATE_EPOCH": "5"}
    )
    archive.publish(*curl("2.0"), Deb("jq", "2.0"))
    archive.publish(*curl("1.0+sec1"), suite="test-security", essential=False)

    summary = project.run(
        "lock", "recipe.toml", "--update", "--security-only", "--format", "markdown"
    ).stdout
    assert chosen(project) == {"curl": "1.0+sec1", "libcurl": "1.0+sec1", "jq": "1.0"}
    assert project.lock()["epoch"] == 5
    rows = [line for line in summary.splitlines() if line.startswith("|") and "curl" in line]
    assert len(rows) == 2 and all("sec1" in row for row in rows) and "jq" not in summary


def test_an_advisory_moves_a_pin_that_no_security_suite_has(project, archive):
    archive.publish(*curl("1.0"), Deb("jq", "1.0"), suite="bookworm")
    lock(project, recipe("curl", "jq").replace('suite = "test"', 'suite = "bookworm"'))
    archive.publish(*curl("2.0"), Deb("jq", "2.0"), suite="bookworm")
    ranges = [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "2.0"}]}]
    affected = [{"package": {"ecosystem": "Debian:12", "name": "curl"}, "ranges": ranges}]
    record = {"id": "TEST-1", "modified": "2024-01-01T00:00:00Z", "affected": affected}
    project.write("osv/TEST-1.json", json.dumps(record))

    summary = lock(project, None, "--update", "--security-only", "--db", "osv", "--format=markdown")
    assert chosen(project) == {"curl": "2.0", "libcurl": "2.0", "jq": "1.0"}
    assert "TEST-1" in summary.replace("\\", "")


def test_a_stale_lock_is_reported_and_left_alone(project, archive):
    archive.publish(Deb("jq"))
    assert "does not exist" in lock(project, recipe(), "--check", status=3)
    lock(project)
    before = (project.path / "recipe.lock").read_text()
    assert "up to date" in lock(project, recipe(apt="docs = true"), "--check")
    assert 'now has "package jq"' in lock(project, recipe("jq"), "--check", status=3)
    assert "imgbuild lock recipe.toml" in project.refuse(None, 3, "--locked")
    assert (project.path / "recipe.lock").read_text() == before
    assert str(archive.path) not in before


def test_verify_holds_pins_against_the_signed_index(project, archive):
    archive.publish(Deb("a"), Deb("b"))
    lock(project, recipe("a", "b"))
    assert "confirm all 6 pins" in lock(project, None, "--verify")
    archive.publish(Deb("a", files={"/other": ""}), Deb("b", "2.0"))
    said = lock(project, None, "--verify", status=1)
    assert "a 1.0 differs" in said and "b 1.0 is no longer" in said


@pytest.mark.parametrize(
    "old, new", [('"0.9"', '"1.1"'), ('name = "old"', 'name = "old"\nsource = "x"')]
)
def test_an_edited_lock_cannot_rename_a_file(project, archive, old, new):
    archive.publish(Deb("old", "0.9"))
    project.build(recipe("old", apt="scripts = false"))
    path = project.path / "recipe.lock"
    path.write_text(path.read_text().replace(old, new))
    assert "the file calls itself old 0.9" in project.refuse(None, 1)


def test_an_edited_size_is_refused_with_any_cache(project, archive):
    project.build(recipe(apt="scripts = false"))
    path = project.path / "recipe.lock"
    path.write_text(path.read_text().replace("size = ", "size = 1"))
    for flags in ([], ["--cache", "empty"]):
        assert "the lock says" in project.refuse(
            recipe(apt="scripts = false\ndocs = true"), 1, *flags
        )


def test_an_index_edited_after_signing_is_rejected(project, archive):
    index = archive.path / f"dists/test/main/binary-{ARCH}/Packages.gz"
    index.write_bytes(gzip.compress(gzip.decompress(index.read_bytes()).replace(b"1.0", b"1.1")))
    assert "Packages.gz" in lock(project, recipe(), status=1)


def test_text_outside_the_signed_part_is_never_read(project, archive):
    path = archive.path / "dists/test/InRelease"
    forged = (
        "Valid-Until: Thu, 01 Jan 1970 00:00:00 UTC\n"
        f"SHA256:\n {'1' * 64} 5 main/binary-{ARCH}/Packages.xz\n"
    )
    path.write_text(forged + path.read_text() + forged)
    lock(project, recipe())
    assert project.pins().keys() == ESSENTIAL


def test_only_a_current_release_signed_for_this_suite_is_trusted(project, archive):
    path = archive.path / "dists/test/InRelease"
    path.write_text(path.read_text().replace("Origin: Test", "Origin: Evil"))
    assert "signature" in lock(project, recipe(), status=1)
    archive.publish(valid_until="Sun, 11 Jun 2023 00:00:00 UTC")
    assert "expired on 2023-06-11" in lock(project, status=1)
    archive.publish(suite="other", origin="Debian")
    path.write_bytes((archive.path / "dists/other/InRelease").read_bytes())
    assert 'it is for "other"' in lock(project, status=1)
    archive.publish()
    project.approve("debian", archive.url)
    assert "debian-archive-keyring" in lock(project, status=1)
