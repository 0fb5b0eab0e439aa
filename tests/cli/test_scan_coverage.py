"""A scan says what it did not examine, and never calls that clean."""

import pytest

from support.audit import (
    advisory,
    cyclonedx,
    database,
    deb_pin,
    diff,
    ids,
    named,
    package,
    save,
    scan,
    spdx,
    write_lock,
)
from support.gate import files_recipe
from support.layouts import write_layout

SIX = package("pypi", "six", "1.0")


def gaps(report):
    return {gap["subject"]: gap["reason"] for gap in report["coverage"]["gaps"]}


@pytest.fixture(autouse=True)
def records(project):
    database(
        project,
        advisory("OLD", "PyPI", "urllib3", "introduced 0", "fixed 1.0"),
        advisory("NPM", "npm", "a", "introduced 0", "fixed 0.1.0", modified="2025-01-01T00:00:00Z"),
    )


@pytest.mark.parametrize("write", [cyclonedx, spdx])
@pytest.mark.parametrize(
    ("purl", "version", "kind", "words"),
    [
        ("", "1.26.5", "unknown", "no purl"),
        ("urllib3", "1.26.5", "unknown", "no purl"),
        ("pkg:maven/urllib3@1.0", "1.0", "maven", "no purl"),
        ("pkg:pypi/urllib3", "", "pypi", "no exact version"),
        ("pkg:pypi/urllib3", ">=1.26,<1.26.6", "pypi", "no exact version"),
        ("pkg:pypi/urllib3", "NOASSERTION", "pypi", "no exact version"),
        ("pkg:pypi/urllib3", "1.26-patched", "pypi", "no exact version"),
        ("pkg:npm/urllib3", "^1.2.3", "npm", "no exact version"),
        ("pkg:npm/urllib3", "1.x", "npm", "no exact version"),
        ("pkg:npm/urllib3", "latest", "npm", "no exact version"),
        ("pkg:npm/urllib3", "0a1b2c3d4e5f6a7b8c9d", "npm", "no exact version"),
    ],
)
def test_a_package_that_cannot_be_matched_needs_a_waiver(
    project, write, purl, version, kind, words
):
    sbom = save(
        project, "s.json", write(SIX, {"name": "urllib3", "version": version, "purl": purl})
    )
    command = "scan", sbom, "--db", "db", "--fail-on", "unknown"
    error = project.json(*command, status=3)["error"]
    assert words in error["message"] and f"--waive {kind}:urllib3" in error["hint"]
    project.run(*command, "--waive", f"{kind}:six", status=3)
    for waiver in kind, f"{kind}:urllib3":
        report = project.json(*command, "--waive", waiver)
        assert (report["packages"], report["waived"], report["findings"]) == (1, [waiver], [])
        assert [gap["waived"] for gap in report["coverage"]["gaps"]] == [True]


def test_diff_says_what_it_did_not_scan(project):
    sbom = save(project, "s.json", cyclonedx(SIX, named("pkg:conda/zlib@1.3")))
    shown = project.run("diff", sbom, sbom, "--db", "db").stdout
    assert "Not scanned: zlib 1.3: OSV does not cover its type" in shown


def test_diff_calls_nothing_fixed_that_it_did_not_scan(project):
    old, loose = [package("pypi", "urllib3", "0.9")], [named("pkg:pypi/urllib3")]
    flags = "--db", "db", "--waive", "pypi"
    assert ids(diff(project, old, [SIX], *flags)["advisories"], "fixed") == ["OLD"]
    advisories = diff(project, old, loose, *flags)["advisories"]
    assert (advisories["fixed"], advisories["gaps"][0]["reason"]) == ([], "no-version")


def with_gap(kind, *packages):
    fact = {"name": "imgbuild:gap", "value": f"{kind} /damaged it is unreadable"}
    return cyclonedx(*packages) | {"metadata": {"component": {"name": "x", "properties": [fact]}}}


@pytest.mark.parametrize(
    ("document", "fixed"),
    [
        (with_gap("pypi", SIX), []),
        (with_gap("unknown", SIX), []),
        (cyclonedx(SIX, named("pkg:oci/base@1")), []),
        (cyclonedx(SIX, {"name": "URLlib3", "version": "0.9", "purl": ""}), []),
        (with_gap("npm", SIX), ["OLD"]),
        (with_gap("pypi", package("pypi", "urllib3", "1.0")), ["OLD"]),
    ],
)
def test_diff_calls_nothing_fixed_that_may_only_be_unlisted(project, document, fixed):
    old = save(project, "old.json", cyclonedx(package("pypi", "urllib3", "0.9")))
    new = save(project, "new.json", document)
    report = project.json("diff", old, new, "--db", "db", "--waive", "unknown")
    assert ids(report["advisories"], "fixed") == fixed


def test_each_stage_of_a_lock_is_matched_within_its_own_release(project):
    releases = {"Debian:12": "debian-12", "Debian:13": "debian-13", "Ubuntu:24.04": "ubuntu-24.04"}
    pins = [deb_pin("tool", "1.0", distribution=name, stage=name) for name in releases.values()]
    database(project, *(advisory(name, release, "tool") for release, name in releases.items()))
    report = project.json("scan", write_lock(project, *pins), "--db", "db")
    assert ids(report) == list(releases.values())


def test_a_deb_that_a_step_took_is_not_cleared_under_the_wrong_name(project):
    """The lock does not know that libssl3 is built from openssl."""
    database(project, advisory("X", "Debian:12", "openssl"))
    taken = deb_pin("libssl3", "3.0.1-1", url="https://example.com/libssl3_3.0.1-1_amd64.deb")
    lock = write_lock(project, deb_pin("tool", "1.0", distribution="debian-12"), taken)
    error = project.json("scan", lock, "--db", "db", status=3)["error"]
    assert "libssl3 cannot be matched" in error["message"]
    report = project.json("scan", lock, "--db", "db", "--waive", "deb:libssl3")
    assert gaps(report) == {"pkg:deb/debian/libssl3@3.0.1-1": "no-release"}


@pytest.mark.parametrize(
    "purl",
    [
        "pkg:pypi/urllib3@0.9?upstream=other",
        "pkg:deb/debian/libssl3@1.5?distro=debian-12&upstream=openssl%40NOASSERTION",
        "pkg:deb/debian/libssl3@1.5?distro=debian-12&upstream=openssl%40",
        "pkg:deb/debian/openssl@1.5?distro=debian-12&upstream=%401.5",
    ],
)
def test_a_meaningless_source_package_hides_no_finding(project, purl):
    database(project, advisory("X", "Debian:12", "openssl", "introduced 1", "fixed 2"))
    assert len(scan(project, [named(purl)])["findings"]) == 1


def test_the_described_package_is_scanned_by_the_version_in_its_purl(project):
    root = {"name": "urllib3", "purl": "pkg:pypi/urllib3@0.9"}
    sbom = save(project, "s.json", cyclonedx(SIX) | {"metadata": {"component": root}})
    assert ids(project.json("scan", sbom, "--db", "db")) == ["OLD"]


def test_a_waiver_hides_no_finding(project):
    assert ids(scan(project, [package("pypi", "urllib3", "0.9")], "--waive", "pypi")) == ["OLD"]


def test_each_gap_has_its_reason_and_each_ecosystem_its_date(project):
    database(project, advisory("GO", "Go", "other"))
    reasons = {
        "pkg:conda/zlib@1.3": "no-advisories",
        "pkg:generic/tool@1": "download",
        "pkg:github/team/tree@v1": "download",
        "pkg:golang/example.com/main": "unreleased",
        "pkg:oci/base@1": "image",
    }
    report = scan(project, [SIX, package("npm", "a", "1.0.0"), *map(named, reasons)])
    assert gaps(report) == reasons and report["unscanned"] == list(reasons)
    assert [tuple(facts.values()) for facts in report["coverage"]["ecosystems"]] == [
        ("npm", "npm", 1, 1, "2025-01-01T00:00:00Z"),
        ("PyPI", "pypi", 1, 1, "2024-05-01T00:00:00Z"),
    ]
    shown = project.run("scan", "sbom.json", "--db", "db").stdout
    assert "Scanned 2 of 7 packages" in shown
    assert "zlib 1.3: OSV does not cover its type" in shown


@pytest.mark.parametrize(
    "entry",
    [
        {"ranges": []},
        {"ranges": [{"type": "GIT", "events": [{"introduced": "0"}]}]},
        {"ranges": [{"type": "ECOSYSTEM", "events": [{"introduced": "0"}, {"fixed": "soon"}]}]},
        {"ranges": [], "versions": ["<= 2.0"]},
    ],
)
def test_an_advisory_without_versions_to_compare_is_a_gap(project, entry):
    database(project, advisory("X", "PyPI", "six", entry=entry))
    report = scan(project, [SIX])
    assert (gaps(report), report["findings"]) == ({"X in six 1.0": "undecided"}, [])


def test_a_distribution_without_its_packages_is_a_gap(project):
    document = cyclonedx(SIX)
    document["components"].append({"type": "operating-system", "name": "alpine", "version": "3.20"})
    report = project.json("scan", save(project, "s.json", document), "--db", "db")
    assert gaps(report) == {"the packages of alpine": "unidentified"}


def test_a_scan_that_matched_nothing_passes_no_threshold(project):
    write_layout(project.path / "foreign", [{"/bin/tool": "a program"}])
    conda = save(project, "conda.json", cyclonedx(named("pkg:conda/zlib@1.3")))
    for operand in "foreign", conda, save(project, "empty.json", cyclonedx()):
        project.run("scan", operand, "--db", "db")
        said = project.run("scan", operand, "--db", "db", "--fail-on", "high", status=1).stderr
        assert "no package was matched" in said
    project.run("scan", conda, "--db", "db", "--fail-on", "high", "--waive", "conda")
    project.build(files_recipe())
    assert project.json("scan", "out", "--db", "db", "--fail-on", "high")["packages"] == 0
