"""Each ecosystem's packages are matched as OSV's records name them, in its own version order."""

import zipfile

import pytest

from support.audit import advisory, database, ids, named, scan

# A purl with a hole for its version, the record's ecosystem and name, and then three versions:
# one that is affected, the record's fix, and one that has it.
CASES = [
    (
        "deb/ubuntu/libc6@{}?distro=ubuntu-22.04&upstream=glibc",
        "Ubuntu:22.04:LTS",
        "glibc",
        "2.35-0ubuntu3.9 2.35-0ubuntu3.10 2.35-0ubuntu3.10",
    ),
    ("deb/ubuntu/xrdp@{}?distro=noble", "Ubuntu:Pro:24.04:LTS", "xrdp", "1-4 1-4u0.1~esm1 1-4u0.1"),
    ("deb/ubuntu/jq@{}?distro=ubuntu-25.10", "Ubuntu:25.10", "jq", "1.0~rc1 1.0 1.0"),
    (
        "apk/alpine/libssl3@{}?distro=alpine-3.20.1&upstream=openssl",
        "Alpine:v3.20",
        "openssl",
        "3.3_rc1-r0 3.3-r0 3.3_p1-r0",
    ),
    ("apk/alpine/zlib@{}?distro=3.19.0", "Alpine:v3.19", "zlib", "1.3-r9 1.3-r10 1.3-r10"),
    (
        "apk/wolfi/libssl3@{}?distro=wolfi-20230201&upstream=openssl",
        "Wolfi",
        "libssl3",
        "3-r1 3-r2 3-r2",
    ),
    (
        "rpm/redhat/openssl-libs@{}?distro=rhel-9.4&epoch=1&upstream=openssl-3-1.src.rpm",
        "Red Hat:enterprise_linux:9::baseos",
        "openssl-libs",
        "3.0-9.el9 1:3.0-25.el9 3.0-25.el9",
    ),
    (
        "rpm/redhat/jq@{}?distro=redhat-10.1",
        "Red Hat:enterprise_linux:10.0",
        "jq",
        "9-1 1:1-1 1:1-1",
    ),
    (
        "rpm/almalinux/dhcp@{}?distro=almalinux-8.9",
        "AlmaLinux:8",
        "dhcp",
        "12:4.3~b-1 12:4.3-1 12:4.3^1-1",
    ),
    (
        "rpm/rocky/libs@{0}?distro=rocky-9.3&epoch=2&upstream=vim-{0}.src.rpm",
        "Rocky Linux:9",
        "vim",
        "8-1 2:8-2 8-2",
    ),
    (
        "rpm/rocky/perl-Errno@1.30-1?distro=rocky-9.3&upstream=perl-{}.src.rpm",
        "Rocky Linux:9",
        "perl",
        "5.32-1 4:5.32-2 5.32-2",
    ),
    ("rpm/mageia/vim@{}?distro=mageia-9&epoch=2", "Mageia:9", "vim", "8-1 8-2 8-2"),
    ("rpm/opensuse/jq@{}?distro=opensuse-leap-15.5", "openSUSE:Leap 15.5", "jq", "1-1 1-2 1-2"),
    (
        "rpm/opensuse/jq@{}?distro=opensuse-tumbleweed-20250101",
        "openSUSE:Tumbleweed",
        "jq",
        "1-1 1-2 1-2",
    ),
    (
        "rpm/suse/jq@{}?distro=sles-15.5",
        "SUSE:Linux Enterprise Server 15 SP5-LTSS",
        "jq",
        "1-1 1-2 1-2",
    ),
    (
        "rpm/suse/jq@{}?distro=sles-15.6",
        "SUSE:Linux Enterprise Module for Python 3 15 SP6",
        "jq",
        "1-1 1-2 1-2",
    ),
    (
        "rpm/openeuler/jq@{}?distro=openEuler-22.03-LTS-SP4",
        "openEuler:22.03-LTS-SP4",
        "jq",
        "1-1 1-2 1-2",
    ),
    ("golang/stdlib@{}", "Go", "stdlib", "go1.21.9 1.21.10 go1.21.10"),
    ("golang/stdlib@{}", "Go", "stdlib", "1.22rc1 1.22.0-rc.2 1.22rc2"),
    ("golang/stdlib@{}", "Go", "stdlib", "v1.22.0-rc.2 1.22.0 v1.22.0"),
    (
        "golang/example.com/burnt/toml@{}",
        "Go",
        "example.com/Burnt/toml",
        "v1.0.1-0.20200101000000-abcdefabcdef 1.0.1 v1.0.1",
    ),
    (
        "golang/example.com/a/sdk@{}#service/s3",
        "Go",
        "example.com/a/sdk/service/s3",
        "v1.0.0 1.1.0 v1.1.0",
    ),
    ("cargo/serde_json@{}", "crates.io", "serde_json", "1.0.0-rc.1 1.0.0 1.0.0"),
    ("maven/org.example/core@{}", "Maven", "org.example:core", "2.0-rc1 2.0 2.0-sp1"),
    (
        "maven/org.example/core@{}",
        "Maven:https://maven.example.com",
        "org.example:core",
        "1.0-SNAPSHOT 1.0.0.Final 1",
    ),
    ("npm/%40scope/a@{}", "npm", "@scope/a", "1.9.0 1.10.0 1.10.0"),
    ("gem/rack@{}", "RubyGems", "rack", "2.0.0.beta1 2.0.0 2.0"),
    ("nuget/newtonsoft.json@{}", "NuGet", "Newtonsoft.Json", "13.0.1-beta 13.0.1 13.0.1.0"),
    ("composer/vendor/a@{}", "Packagist", "vendor/a", "v2.0.0-RC1 2.0.0 v2.0.0"),
    ("hex/plug@{}", "Hex", "plug", "1.0.0-rc.1 1.0.0 1.0.0"),
    ("pub/archive@{}", "Pub", "archive", "3.3.7 3.3.8 3.3.8"),
    ("swift/example.com/a/nio@{}", "SwiftURL", "example.com/a/nio", "1.1.0 1.2.0 1.2.0"),
    ("cran/readxl@{}", "CRAN", "readxl", "1.0-9 1.0-10 1.0.10"),
    ("hackage/aeson@{}", "Hackage", "aeson", "2.0.0.9 2.0.1.0 2.0.1.0"),
]


@pytest.mark.parametrize(("purl", "ecosystem", "name", "versions"), CASES)
def test_a_package_is_affected_until_its_fix(project, purl, ecosystem, name, versions):
    affected, fix, mended = versions.split()
    database(project, advisory("X", ecosystem, name, "introduced 0", f"fixed {fix}"))
    for version, expected in (affected, [fix]), (mended, []):
        report = scan(project, [named("pkg:" + purl.format(version))])
        assert [finding["fixed"] for finding in report["findings"]] == expected
        assert (report["packages"], report["coverage"]["gaps"]) == (1, [])


@pytest.mark.parametrize(
    ("purl", "ecosystem"),
    [
        ("deb/ubuntu/a@1?distro=ubuntu-22.04", "Ubuntu:24.04:LTS"),
        ("deb/ubuntu/a@1?distro=ubuntu-22.04", "Ubuntu:Pro:FIPS-updates:22.04:LTS"),
        ("deb/ubuntu/a@1?distro=ubuntu-22.04", "Ubuntu:22.04:LTS:for:NVIDIA:BlueField"),
        ("deb/ubuntu/a@1?distro=ubuntu-22.04", "Debian:12"),
        ("apk/alpine/a@1?distro=alpine-3.2.0", "Alpine:v3.20"),
        ("rpm/redhat/a@1?distro=rhel-9.2", "Red Hat:rhel_eus:9.2::baseos"),
        ("rpm/rocky/a@1?distro=rocky-9.2", "AlmaLinux:9"),
        ("rpm/suse/a@1?distro=sles-15.5", "SUSE:Linux Enterprise Server 15"),
    ],
)
def test_another_release_or_product_vouches_for_nothing(project, purl, ecosystem):
    database(project, advisory("X", ecosystem, "a"))
    assert (
        "has no advisories for"
        in scan(project, [named(f"pkg:{purl}")], status=3)["error"]["message"]
    )


def test_each_package_of_a_mixed_sbom_has_its_own_release(project):
    database(
        project,
        advisory("OLD", "Debian:11", "a"),
        advisory("NEW", "Debian:12", "a"),
        advisory("JAMMY", "Ubuntu:22.04:LTS", "a"),
        advisory("EVERY", "Debian", "a"),
    )
    purls = (
        "debian/a@11?distro=debian-11",
        "debian/a@12?distro=bookworm",
        "ubuntu/a@22?distro=jammy",
    )
    findings = scan(project, [named(f"pkg:deb/{purl}") for purl in purls])["findings"]
    found = sorted(f"{finding['version']} {finding['id']}" for finding in findings)
    assert found == ["11 EVERY", "11 OLD", "12 EVERY", "12 NEW", "22 JAMMY"]


def test_a_mirror_is_asked_for_each_export_by_osvs_name(project, serve):
    for ecosystem in "Red Hat:enterprise_linux:9::baseos", "crates.io":
        folder = ecosystem.split(":")[0]
        database(project, advisory(folder, ecosystem, "a"))
        with zipfile.ZipFile(project.write(f"osv/{folder}/all.zip", b""), "w") as export:
            export.write(project.path / f"db/{folder}.json", "record.json")
    project.approve("osv", serve(project.path / "osv").url)
    packages = [named("pkg:rpm/redhat/a@1-1?distro=rhel-9.4"), named("pkg:cargo/a@1.0.0")]
    assert ids(scan(project, packages, db="mirror:osv")) == ["Red Hat", "crates.io"]
