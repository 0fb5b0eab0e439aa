"""`scan` against OSV records."""

import json
import zipfile

import pytest

from support.audit import (
    CRITICAL,
    advisory,
    cyclonedx,
    database,
    ids,
    named,
    package,
    rated,
    save,
    scan,
)
from support.debian import Deb, recipe
from support.machine import public_data

VITE = package("npm", "vite", "1.0.0")
MEDIUM = "CVSS:3.1/AV:N/AC:L/PR:N/UI:N/S:U/C:L/I:N/A:N"
CRITICAL_4 = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:N/SI:N/SA:N"
HIGH_2 = "AV:N/AC:L/Au:N/C:P/I:P/A:P"
LIBC = package("deb", "libc6", "1:2.36-9", source="glibc")


def microcode(version, release):
    return package("deb", "intel-microcode", version, release=release)


@pytest.mark.parametrize(
    ("subject", "expected"),
    [
        (microcode("3.20230512.1", "12"), ("DSA-5474-1", "3.20230808.1~deb12u1", "unknown")),
        (microcode("3.20230808.1~deb12u1", "12"), None),
        (
            microcode("3.20230808.1~deb11u1", "12"),
            ("DSA-5474-1", "3.20230808.1~deb12u1", "unknown"),
        ),
        (microcode("3.20230808.1~deb11u1", "11"), None),
        (microcode("3.20230512.1", "11.7"), ("DSA-5474-1", "3.20230808.1~deb11u1", "unknown")),
        (package("deb", "wget", "99", release="12"), ("CVE-2024-10524", None, "unknown")),
        (
            package("deb", "wget", "1.24.5-2", release="13"),
            ("CVE-2024-10524", "1.25.0-1", "unknown"),
        ),
        (package("deb", "wget", "1.25.0-1", release="trixie"), None),
        (package("deb", "dpkg", "1.18.25", release="9"), ("DLA-3022-1", "1.18.26", "unknown")),
        (package("deb", "dpkg", "1.18.26", release="9"), None),
        (package("deb", "dpkg", "1.18.25", release="12"), None),
        (package("npm", "vite", "4.3.9"), None),
        (package("npm", "vite", "4.4.0"), ("GHSA-92r3-m2mg-pj97", "4.4.12", "medium")),
        (package("npm", "vite", "4.4.12"), None),
        (package("npm", "vite", "4.5.0"), ("GHSA-92r3-m2mg-pj97", "4.5.1", "medium")),
        (package("npm", "vite", "5.0.0-beta.1"), None),
        (package("npm", "vite", "5.0.4"), ("GHSA-92r3-m2mg-pj97", "5.0.5", "medium")),
        (package("npm", "vite", "5.0.5"), None),
        (package("npm", "faker.js", "6.6.6"), None),
        (package("pypi", "py", "1.11.0"), ("PYSEC-2022-42969", None, "unknown")),
        (package("pypi", "py", "1.11.1"), None),
        (package("pypi", "redis", "0.6.0"), None),
        (package("pypi", "requests", "2.2.1"), None),
        (package("pypi", "Requests", "2.3.0"), ("PYSEC-2023-74", "2.31.0", "unknown")),
        (package("pypi", "requests", "2.31.0rc1"), ("PYSEC-2023-74", "2.31.0", "unknown")),
        (package("pypi", "requests", "2.31"), None),
    ],
)
def test_public_records_match_on_the_right_side_of_each_boundary(project, subject, expected):
    findings = scan(project, [subject], db=public_data("osv"))["findings"]
    assert [(f["id"], f["fixed"], f["severity"]) for f in findings] == [expected] * bool(expected)


@pytest.mark.parametrize(
    ("events", "affected"),
    [
        ("introduced 2.0.0, fixed 4.0.0", "2 3"),
        ("introduced 2.0.0, last_affected 4.0.0", "2 3 4"),
        ("introduced 3.0.0, last_affected 3.0.0", "3"),
        ("introduced 0, limit 3.0.0", "1 2"),
        ("introduced 4.0.0, limit *", "4 5"),
        ("fixed 5.0.0, introduced 4.0.0, fixed 2.0.0, introduced 0", "1 4"),
        ("introduced 0, fixed 2.0.0, introduced 2.0.0, fixed 3.0.0", "1 2"),
    ],
)
@pytest.mark.parametrize("kind", ["SEMVER", "ECOSYSTEM"])
def test_range_events(project, events, affected, kind):
    database(project, advisory("X", "npm", "a", *events.split(", "), kind=kind))
    report = scan(project, [package("npm", "a", f"{n}.0.0") for n in range(1, 6)])
    assert [finding["version"][0] for finding in report["findings"]] == affected.split()


def test_a_listed_version_matches_without_a_range(project):
    database(project, advisory("X", "PyPI", "A_b", entry={"ranges": [], "versions": ["1.0"]}))
    report = scan(project, [package("pypi", "a-b", "1.0.0"), package("pypi", "a-b", "1.1")])
    assert [finding["version"] for finding in report["findings"]] == ["1.0.0"]


def test_debian_matches_by_source_name_and_version(project):
    database(
        project,
        advisory("SOURCE", "Debian:12", "util-linux", "introduced 0", "fixed 2.38.1-6"),
        advisory("BINARY", "Debian:12", "bsdutils"),
    )
    bsdutils = package("deb", "bsdutils", "1:2.38.1-5+b1", source="util-linux@2.38.1-5")
    (finding,) = scan(project, [bsdutils])["findings"]
    assert (finding["id"], finding["package"], finding["source"]) == (
        "SOURCE",
        "bsdutils",
        "util-linux",
    )


def test_a_source_version_that_trivy_split_is_put_together(project):
    database(project, advisory("X", "Debian:12", "zlib", "introduced 1:1.2-3", "fixed 1:1.2-4"))
    document = cyclonedx(package("deb", "zlib1g", "1.2-3"))
    parts = {"Name": "zlib", "Version": "1.2", "Release": "3", "Epoch": "1"}
    document["components"][0]["purl"] += "&epoch=1"
    document["components"][0]["properties"] = [
        {"name": f"aquasecurity:trivy:Src{key}", "value": value} for key, value in parts.items()
    ]
    report = project.json("scan", save(project, "trivy.json", document), "--db", "db")
    assert [finding["version"] for finding in report["findings"]] == ["1:1.2-3"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"severity": rated(CRITICAL), "database_specific": {"severity": "LOW"}}, "critical"),
        ({"entry": {"severity": rated(CRITICAL)}}, "critical"),
        ({"severity": rated("CVSS:4.0/AV:N"), "database_specific": {"severity": "HIGH"}}, "high"),
        ({"database_specific": {"severity": "MODERATE"}}, "medium"),
        ({"entry": {"ecosystem_specific": {"urgency": "low**"}}}, "low"),
        ({"entry": {"ecosystem_specific": {"urgency": "not yet assigned"}}}, "unknown"),
        ({"severity": rated("CVSS:3.1/AV:N")}, "unknown"),
        ({"details": "a \0 byte"}, "unknown"),
        ({"severity": rated(CRITICAL_4)}, "critical"),
        ({"severity": rated(MEDIUM) + rated(CRITICAL_4)}, "critical"),
        ({"severity": rated(HIGH_2)}, "high"),
        ({"severity": rated(HIGH_2) + rated(MEDIUM)}, "medium"),
        ({"severity": rated(HIGH_2), "database_specific": {"severity": "CRITICAL"}}, "critical"),
        ({"severity": rated(f"{CRITICAL_4}/E:U")}, "high"),
        (
            {"severity": rated(f"{CRITICAL_4}/E:U"), "database_specific": {"severity": "CRITICAL"}},
            "critical",
        ),
        ({"severity": rated(CRITICAL), "summary": "Low: a heading"}, "critical"),
    ],
)
def test_severity(project, fields, expected):
    database(project, advisory("X", "npm", "vite", **fields))
    assert scan(project, [VITE])["findings"][0]["severity"] == expected


def priority(word):
    return [{"type": "Ubuntu", "score": word}]


RED_HAT_PAGE = "https://redhat.example.com/security/updates/classification/#moderate"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"entry": {"ecosystem_specific": {"urgency": "unimportant"}}}, "low"),
        ({"entry": {"ecosystem_specific": {"urgency": "medium*"}}}, "medium"),
        ({"entry": {"ecosystem_specific": {"urgency": "not yet assigned"}}}, "critical"),
        ({"entry": {"ecosystem_specific": {"urgency": "end-of-life"}}}, "critical"),
        ({"entry": {"ecosystem_specific": {"ubuntu_priority": "negligible"}}}, "low"),
        ({"severity": rated(CRITICAL) + priority("medium")}, "medium"),
        (
            {
                "severity": rated(CRITICAL) + priority("low"),
                "entry": {"severity": priority("high")},
            },
            "high",
        ),
        ({"severity": rated(CRITICAL) + priority("untriaged")}, "critical"),
        ({"summary": "Important: glibc security update"}, "high"),
        ({"references": [{"type": "ARTICLE", "url": RED_HAT_PAGE}]}, "medium"),
    ],
)
def test_a_distributions_rating_outranks_the_score_even_of_an_alias(project, fields, expected):
    own = advisory("DEBIAN-CVE-1", "Debian:12", "glibc", **{"severity": rated(CRITICAL), **fields})
    database(project, own, advisory("CVE-1", "Debian:12", "glibc", severity=rated(CRITICAL)))
    (finding,) = scan(project, [LIBC])["findings"]
    assert (finding["severity"], finding["score"]) == (expected, 9.8)
    assert finding["rated_by"] == ("advisory" if expected == "critical" else "distribution")


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("MAL-1", {}),
        ("MAL-1", {"entry": {"ranges": []}}),
        ("GHSA-1", {"aliases": ["MAL-1"], "severity": rated(MEDIUM)}),
        ("GHSA-1", {"database_specific": {"cwe_ids": ["CWE-506"], "severity": "LOW"}}),
        ("OWN-1", {"entry": {"database_specific": {"cwes": [{"cweId": "CWE-506"}]}}}),
        ("RUSTSEC-1", {"entry": {"database_specific": {"categories": ["malicious"]}}}),
    ],
)
def test_malware_is_critical_and_never_unfixed(project, name, fields):
    twin = advisory("A-1", "npm", "vite", aliases=[name], severity=rated(CRITICAL))
    database(project, advisory(name, "npm", "vite", **fields), twin)
    report = scan(project, [VITE], "--fail-on", "critical", "--ignore-unfixed", status=1)
    assert [(f["severity"], f["rated_by"]) for f in report["findings"]] == [("critical", "malware")]


def test_a_local_version_matches_as_its_public_one(project):
    def listed(name, version):
        return advisory(name, "PyPI", "a", entry={"ranges": [], "versions": [version]})

    database(
        project,
        advisory("FIXED-LATER", "PyPI", "a", "introduced 0", "fixed 2.2"),
        advisory("FIXED-HERE", "PyPI", "a", "introduced 0", "fixed 2.1"),
        advisory("FIXED-LOCALLY", "PyPI", "a", "introduced 0", "fixed 2.1+cpu"),
        advisory("LAST", "PyPI", "a", "introduced 0", "last_affected 2.1"),
        listed("LISTED", "2.1"),
        listed("OTHER-BUILD", "2.1+gpu"),
        listed("THIS-BUILD", "2.1+cpu"),
    )
    found = ids(scan(project, [package("pypi", "a", "2.1.0+cpu")]))
    assert found == ["FIXED-LATER", "LAST", "LISTED", "THIS-BUILD"]


def test_aliases_merge_and_keep_the_worst_severity(project):
    database(
        project,
        advisory("A-1", "npm", "vite", aliases=["CVE-1"]),
        advisory("B-1", "npm", "vite", aliases=["C-1"], severity=rated(CRITICAL)),
        advisory("C-1", "npm", "vite", "introduced 0", "fixed 2.0.0", upstream=["CVE-1"]),
    )
    (finding,) = scan(project, [VITE])["findings"]
    assert (finding["id"], finding["aliases"]) == ("A-1", ["B-1", "C-1", "CVE-1"])
    assert (finding["severity"], finding["score"], finding["fixed"]) == ("critical", 9.8, "2.0.0")


def test_an_advisory_for_several_cves_does_not_make_them_one(project):
    wget = [package("deb", "wget", "1")]
    database(
        project,
        advisory("DSA-1", "Debian:12", "wget", upstream=["CVE-1", "DEBIAN-CVE-1", "CVE-2"]),
        advisory("DEBIAN-CVE-1", "Debian:12", "wget", upstream=["CVE-1"]),
    )
    assert ids(scan(project, wget)) == ["DEBIAN-CVE-1", "DSA-1"]
    database(project, advisory("DEBIAN-CVE-2", "Debian:12", "wget"))
    assert {f["id"]: f["aliases"] for f in scan(project, wget)["findings"]} == {
        "DEBIAN-CVE-1": ["CVE-1", "DSA-1"],
        "DEBIAN-CVE-2": ["DSA-1"],
    }


@pytest.mark.parametrize(
    ("rating", "flags", "status", "words"),
    [
        ("HIGH", [], 0, ""),
        ("HIGH", ["--fail-on", "critical"], 0, ""),
        ("HIGH", ["--fail-on", "high"], 1, "rejected by --fail-on high: 1 high"),
        ("HIGH", ["--fail-on", "high", "--ignore-unfixed"], 0, ""),
        ("", ["--fail-on", "low"], 0, "1 finding of unknown severity passed"),
        ("", ["--fail-on", "unknown"], 1, "1 unknown"),
        ("", ["--fail-on", "bad"], 2, '"bad" is not a severity'),
        ("", ["--key", "k.key"], 2, "attaches the result to an image"),
    ],
)
def test_exit_statuses(project, rating, flags, status, words):
    database(project, advisory("X", "npm", "vite", database_specific={"severity": rating}))
    sbom = save(project, "sbom.json", cyclonedx(VITE))
    assert words in project.run("scan", sbom, "--db", "db", *flags, status=status).stderr


@pytest.mark.parametrize(
    ("other", "words"),
    [
        (package("pypi", "six", "1"), "no advisories for PyPI"),
        (package("deb", "jq", "1"), "no advisories for Debian:12"),
        ({"name": "jq", "version": "1", "purl": "pkg:deb/debian/jq@1"}, "names no release"),
        (package("cargo", "serde", "1.0.0"), "no advisories for crates.io"),
        (package("opam", "dune", "1.0.0"), "knows no advisories for opam"),
        (named("pkg:rpm/fedora/jq@1-1?distro=fedora-40"), "no advisories for its distribution"),
        (named("pkg:deb/ubuntu/jq@1"), "names no release of Ubuntu"),
    ],
)
def test_an_ecosystem_without_records_is_an_error_unless_waived(project, other, words):
    database(project, advisory("X", "npm", "vite"), advisory("OLD", "Debian:11", "jq"))
    error = scan(project, [VITE, other], status=3)["error"]
    assert words in error["message"]
    ecosystem = error["hint"].split("--waive ")[1]
    report = scan(project, [VITE, other], "--waive", ecosystem)
    assert (ids(report), report["waived"], report["packages"]) == (["X"], [ecosystem], 1)
    assert report["unscanned"] == [other["purl"]]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("db/README", "", "the database db is empty"),
        ("elsewhere", "", "does not exist"),
        ("db/a/x.json", "{", "db: a: x.json: invalid JSON"),
        ("db/x.json", "{}", "not an OSV advisory"),
        ("db/all.zip", "PK\3\4cut short", "all.zip"),
        ("db/x.json", json.dumps(advisory("X", "npm", "vite", "patched 1")), "an event is none of"),
        ("db/x.json", json.dumps(advisory("X", "npm", "vite", kind="DATE")), 'unknown type "DATE"'),
        *(
            ("db/x.json", json.dumps(record), words)
            for record, words in [
                (advisory("X", "npm", "a", modified="last week"), '"modified"'),
                (advisory("X", "npm", "a", modified=20240501), '"modified"'),
                (advisory("X", "npm", "vite", withdrawn="no"), '"withdrawn"'),
                (advisory("X", "npm", "vite", affected="vite"), '"affected"'),
                (advisory("X", "npm", "vite", "fixed 2.0.0"), 'no "introduced"'),
                (advisory("X", "npm", "vite", entry={"ranges": "<2"}), '"ranges"'),
                (advisory("X", "npm", "vite", entry={"versions": "1.0.0"}), '"versions"'),
                (advisory("X", "npm", "vite", entry={"versions": [1.0]}), "only strings"),
                (advisory("X", "npm", None), '"name"'),
                (advisory("X", "NPM", "vite"), 'no ecosystem "NPM"'),
            ]
        ),
    ],
)
def test_a_bad_database_is_never_a_clean_result(project, name, content, words):
    project.write(name, content)
    assert words in scan(project, [VITE], "--waive", "npm", status=3)["error"]["message"]


def test_a_zero_time_withdraws_nothing(project):
    database(project, advisory("X", "npm", "vite", withdrawn="0001-01-01T00:00:00Z"))
    assert ids(scan(project, [VITE])) == ["X"]


def test_folders_zips_and_mirrors_are_one_database(project, serve):
    newest = advisory("Y", "npm", "other", modified="2025-02-03T04:05:06.789Z")
    database(project, advisory("X", "npm", "vite"), newest)
    with zipfile.ZipFile(
        project.write("osv/npm/all.zip", b""), "w", zipfile.ZIP_DEFLATED
    ) as export:
        for name in "Y.json", "X.json":
            export.write(project.path / "db" / name, name)
    assert "mirrors add osv" in json.dumps(scan(project, [VITE], db="mirror:osv", status=3))
    project.approve("osv", serve(project.path / "osv").url)

    facts = scan(project, [VITE])["database"]
    assert (facts["date"], facts["records"]) == ("2025-02-03T04:05:06Z", 2)
    for db in "osv", "osv/npm/all.zip", "mirror:osv", "mirror:osv/npm/all.zip":
        report = scan(project, [VITE], db=db)
        assert (ids(report), report["database"]) == (["X"], facts)
    database(project, {**newest, "summary": "edited"})
    assert scan(project, [VITE])["database"]["digest"] != facts["digest"]


def vex(project, *statements):
    context = {"@context": "https://openvex.dev/ns/v0.2.0", "timestamp": "2024-01-01T00:00:00Z"}
    return "--vex", save(project, "vex.json", {**context, "statements": statements})


def waiver(name="CVE-1", product="pkg:npm/vite", **fields):
    return {
        "vulnerability": {"name": name},
        "products": [product if isinstance(product, dict) else {"@id": product}],
        "status": "not_affected",
        "justification": "vulnerable_code_not_in_execute_path",
        **fields,
    }


@pytest.mark.parametrize(
    ("statements", "suppressed"),
    [
        ([waiver()], True),
        ([waiver("X", "pkg:npm/vite@1.0.0")], True),
        ([waiver(product="pkg:npm/vite@1.0.1")], False),
        ([waiver(product="pkg:pypi/vite")], False),
        ([waiver(product="pkg:oci/another-image")], False),
        ([waiver("CVE-2")], False),
        ([waiver(status="under_investigation")], False),
        ([waiver(status="affected", timestamp="2025-01-01 00:00:00Z"), waiver()], False),
        ([waiver(status="affected"), waiver()], True),
    ],
)
def test_vex_suppresses_what_it_names(project, statements, suppressed):
    database(project, advisory("X", "npm", "vite", aliases=["CVE-1"]))
    flags = *vex(project, *statements), "--fail-on", "unknown"
    report = scan(project, [VITE], *flags, status=0 if suppressed else 1)
    reasons = [finding["reason"] for finding in report["suppressed"]]
    assert reasons == ["not_affected: vulnerable_code_not_in_execute_path"] * suppressed
    assert len(report["findings"]) == (not suppressed)


def within(product, *parts):
    return {"@id": product, "subcomponents": [{"@id": part} for part in parts]}


@pytest.mark.parametrize(
    ("product", "suppressed"),
    [
        ("pkg:deb/debian/libc6?distro=debian-12", True),
        ("pkg:deb/debian/libc6?distro=bookworm&arch=amd64", True),
        ("pkg:deb/debian/libc6@2.36-9?distro=debian-12.5&epoch=1", True),
        ("pkg:deb/debian/glibc?arch=source", True),
        ("pkg:deb/debian/libc6?distro=debian-13", False),
        ("pkg:deb/debian/glibc?distro=trixie", False),
        ("pkg:deb/ubuntu/libc6", False),
        ("pkg:deb/ubuntu/glibc?distro=noble", False),
        ("pkg:deb/debian/libc6?arch=arm64", False),
        ("pkg:deb/debian/libc6@2.36-9", False),
        ("pkg:deb/debian/libc6?epoch=2", False),
        ("pkg:deb/debian/libc6?upstream=musl", False),
        ("pkg:deb/debian/libc6?repository_url=mirror.example.com", False),
        ("pkg:deb/debian/libc6#usr/lib/gconv", False),
        ({"@id": "pkg:deb/debian/libc6", "hashes": {"sha-256": "1" * 64}}, False),
        (within("pkg:deb/debian/libc6", "pkg:deb/debian/zlib"), False),
        ("pkg:oci/app?tag=1&arch=amd64", True),
        ("pkg:oci/app?tag=2", False),
        ("pkg:oci/app?arch=arm64", False),
        ("pkg:oci/app?repository_url=registry.example.com/others/app", False),
        (f"pkg:oci/copy@sha256:{'a' * 64}?repository_url=registry.example.com/copy", True),
        (f"pkg:oci/app@sha256:{'b' * 64}", False),
        ({"@id": "pkg:oci/app", "hashes": {"sha-256": "b" * 64}}, False),
        (within("pkg:oci/app", "pkg:deb/debian/libc6"), True),
        (within("pkg:oci/app", "pkg:deb/debian/libc6?distro=debian-13"), False),
    ],
)
def test_vex_counts_only_for_the_product_that_it_names(project, product, suppressed):
    database(project, advisory("CVE-1", "Debian:12", "glibc"))
    image = {
        "type": "container",
        "name": "app",
        "version": "1",
        "purl": f"pkg:oci/app@sha256:{'a' * 64}?arch=amd64",
    }
    sbom = save(project, "sbom.json", {**cyclonedx(LIBC), "metadata": {"component": image}})
    report = project.json("scan", sbom, "--db", "db", *vex(project, waiver(product=product)))
    assert (len(report["suppressed"]), len(report["findings"])) == (suppressed, not suppressed)


def test_vex_settles_an_advisory_that_gives_no_versions(project):
    database(project, advisory("CVE-1", "npm", "vite", entry={"ranges": []}))
    report = scan(project, [VITE], *vex(project, waiver()))
    assert (ids(report, "suppressed"), report["coverage"]["gaps"]) == (["CVE-1"], [])


def test_vex_for_one_cve_leaves_an_advisory_for_two(project):
    database(project, advisory("X", "npm", "vite", aliases=["CVE-1", "CVE-2"]))
    assert ids(scan(project, [VITE], *vex(project, waiver()))) == ["X"]
    assert ids(scan(project, [VITE], *vex(project, waiver(), waiver("CVE-2")))) == []


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"justification": " "}, 'needs a "justification"'),
        ({"status": "ignored"}, 'the status "ignored"'),
        ({"products": []}, "names no product"),
        ({"vulnerability": {}}, "names no vulnerability"),
        ({"subcomponents": "pkg:npm/other"}, '"subcomponents"'),
        ({"timestamp": 1700000000}, "not an RFC 3339 time"),
    ],
)
def test_a_malformed_vex_statement_is_refused(project, fields, words):
    database(project, advisory("X", "npm", "vite"))
    message = scan(project, [VITE], *vex(project, waiver(**fields)), status=3)["error"]["message"]
    assert "vex.json: statement 1" in message and words in message


def test_an_image_is_scanned_and_the_signed_result_attached(project, archive):
    archive.publish(Deb("libtool1", "1:1.0", source="toolkit (1.0)"))
    project.run("keygen", "team")
    image = project.build(recipe("libtool1", apt="scripts = false"), "--key", "team.key")
    flaw = advisory(
        "CVE-1", "Debian:12", "toolkit", "introduced 0", "fixed 1.1", severity=rated(CRITICAL)
    )
    database(project, flaw)
    for operand in "out", "out/image", "out/sbom.spdx.json", "out/sbom.cdx.json":
        assert ids(project.json("scan", operand, "--db", "db")) == ["CVE-1"]
    project.write(
        "policy.toml",
        '[keys]\nbuilder = ["team.pub"]\nscanner = ["team.pub"]\n'
        '[vulnerabilities]\nfail_on = "high"\n',
    )

    project.run("scan", "out", "--db", "db", "--key", "team.key")
    assert "signed  1 critical" in project.run("inspect", "out").stdout
    assert "CVE-1" in project.run("verify", "out", "--policy", "policy.toml", status=1).stdout

    for part, expected in ("libc6", []), ("toolkit@1.0", ["CVE-1"]):
        product = {
            "@id": f"pkg:oci/test@{image.digest}",
            "subcomponents": [{"@id": f"pkg:deb/debian/{part}"}],
        }
        report = project.json("scan", "out", "--db", "db", *vex(project, waiver(product=product)))
        assert ids(report, "suppressed") == expected


def test_every_platform_of_an_image_is_scanned(project, archive):
    builds = Deb("tool", "1.1", architecture="amd64"), Deb("tool", "1.0", architecture="arm64")
    base = Deb(
        "base-files", files={"/etc/os-release": "ID=debian\nVERSION_ID=12\n"}, architecture="all"
    )
    archive.publish(
        *builds, base, suite="bookworm", essential=False, architectures=("amd64", "arm64")
    )
    platforms = 'platforms = ["linux/amd64", "linux/arm64"]'
    project.build(
        recipe(
            "tool", "base-files", image=platforms, apt="scripts = false\nessential = false"
        ).replace('suite = "test"', 'suite = "bookworm"')
    )
    project.run("keygen", "team")
    database(
        project,
        advisory("ARM", "Debian:12", "tool", "introduced 0", "fixed 1.1"),
        advisory("BOTH", "Debian:12", "base-files"),
    )
    assert ids(project.json("scan", "out", "--db", "db", "--key", "team.key")) == ["ARM", "BOTH"]
    assert ids(project.json("scan", "out", "--db", "db", "--platform", "amd64")) == ["BOTH"]
    assert ids(project.json("scan", "recipe.lock", "--db", "db")) == ["ARM", "BOTH"]
    assert ids(project.json("scan", "recipe.lock", "--db", "db", "--platform", "amd64")) == ["BOTH"]
    for platform, count in ("amd64", 1), ("arm64", 2):
        assert (
            f"signed    {count} unknown"
            in project.run("inspect", "out", "--platform", platform).stdout
        )
        assert project.json("diff", "recipe.lock", "out", "--platform", platform)["unchanged"] == 2
