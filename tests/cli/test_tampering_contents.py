"""Each way of getting a package past [vulnerabilities] or [packages] is rejected."""

from support.audit import CRITICAL, advisory, named, package, rated, save
from support.contents import (
    HIGH,
    PACKAGES,
    SCAN,
    SCANNED,
    days_ago,
    edit_scan,
    harmless,
    list_packages,
    sign_scan,
)
from support.gate import CYCLONEDX, SPDX, files_recipe
from support.installed import ALPINE, APK_DATABASE, ON_BASE, apk, dist_info, publish_base
from support.tampering import Table

POLICY = SCANNED + 'max_age = "7d"\nignore_unfixed = true\n'
TORCH = package("pypi", "torch", "2.1.0+cpu", license="MIT")
LIBC = package("deb", "libc6", "2.36", source="glibc", license="MIT")
CLEAN = harmless("PyPI"), harmless("Debian:12")


def scanned_image(gate):
    gate.build()
    list_packages(gate, TORCH, LIBC)
    sign_scan(gate, *CLEAN, hours_ago=3)
    gate.accepts("out", policy=POLICY)


rejected_with = Table(scanned_image)


def flaw(ecosystem="PyPI", name="torch", **fields):
    return advisory(
        "CVE-1", ecosystem, name, "introduced 0", "fixed 9", modified=days_ago(1), **fields or HIGH
    )


def relisted(gate, *packages, flags=()):
    gate.evidence().remove(SCAN)
    list_packages(gate, *packages)
    sign_scan(gate, *CLEAN, flags=flags)


def build_on(gate, files):
    publish_base(gate.project, files)
    gate.build(files_recipe(rest=ON_BASE))


def demand(gate, policy):
    gate.project.write("policy.toml", policy)


@rejected_with("vulnerabilities: the scan matched no package")
def base_of_which_nothing_is_known(gate, evidence):
    build_on(gate, {"/bin/sudo": "a program"})
    sign_scan(gate, *CLEAN)


@rejected_with("packages: the SBOM lists no package")
def denied_name_in_a_base_of_which_nothing_is_known(gate, evidence):
    build_on(gate, {"/bin/sudo": "a program"})
    demand(gate, PACKAGES + 'deny = ["sudo"]')


@rejected_with("packages: sudo 1.9-r0 is denied")
def denied_package_in_the_base(gate, evidence):
    build_on(gate, {**ALPINE, APK_DATABASE: apk("sudo", "1.9-r0")})
    demand(gate, PACKAGES + 'deny = ["sudo"]')


@rejected_with("CVE-1")
def vulnerable_package_in_the_base(gate, evidence):
    build_on(gate, dist_info("torch", "2.1.0"))
    sign_scan(gate, flaw())


@rejected_with("/var/lib/rpm/Packages")
def base_whose_database_cannot_be_read(gate, evidence):
    build_on(gate, {**dist_info("torch", "2.1.0"), "/var/lib/rpm/Packages": "Berkeley DB"})
    sign_scan(gate, *CLEAN)
    demand(gate, POLICY + "complete = true")


@rejected_with("vulnerabilities: the scan matched no package")
def another_tools_empty_sbom(gate, evidence):
    relisted(gate)


@rejected_with("packages: the SBOM lists no package")
def denied_name_behind_another_tools_empty_sbom(gate, evidence):
    list_packages(gate)
    demand(gate, PACKAGES + 'deny = ["sudo"]')


@rejected_with("vulnerabilities: there is no SBOM that the builder signed")
def scan_without_an_sbom(gate, evidence):
    evidence.remove(CYCLONEDX)
    evidence.remove(SPDX)
    sign_scan(gate, *CLEAN)


@rejected_with("vulnerabilities: the scan matched no package")
def every_ecosystem_waived(gate, evidence):
    sign_scan(gate, harmless("npm"), flags=["--waive", "pypi", "--waive", "deb"])


@rejected_with("the scan left out urllib3 1.26.5: no purl")
def package_without_a_purl_that_the_scan_passed_over(gate, evidence):
    unknown = {"name": "urllib3", "version": "1.26.5", "purl": ""}
    relisted(gate, LIBC, unknown, flags=["--waive", "unknown"])
    edit_scan(gate, waived=[], coverage=None)


@rejected_with("the scan left out urllib3 >=1.26: no exact version")
def range_that_the_scan_took_for_a_version(gate, evidence):
    ranged = {"name": "urllib3", "version": ">=1.26", "purl": "pkg:pypi/urllib3"}
    relisted(gate, LIBC, ranged, flags=["--waive", "pypi"])
    edit_scan(gate, waived=[], unscanned=[], packages=2, coverage=None)


@rejected_with("torch 2.1.0+cpu has CVE-1 (high, fixed in 9) by the scan of")
def waiver_after_a_finding(gate, evidence):
    sign_scan(gate, flaw(), *CLEAN, hours_ago=2)
    for hours in 1, 0:
        sign_scan(gate, harmless("Debian:12"), flags=["--waive", "pypi"], hours_ago=hours)


@rejected_with("torch 2.1.0+cpu has CVE-1 (high, fixed in 9) by the scan of")
def older_records_after_a_finding(gate, evidence):
    sign_scan(gate, flaw(), *CLEAN, hours_ago=2)
    sign_scan(gate, harmless("PyPI", days=2), harmless("Debian:12", days=0))


@rejected_with("torch 2.1.0+cpu has CVE-1 (high, fixed in 9) by the scan of")
def shorter_sbom_after_a_finding(gate, evidence):
    sign_scan(gate, flaw(), *CLEAN, hours_ago=2)
    fuller = evidence.bundle(CYCLONEDX)
    list_packages(gate, LIBC)
    sign_scan(gate, flaw(), *CLEAN)
    evidence.attach(CYCLONEDX, fuller)


@rejected_with("torch 2.1.0+cpu has CVE-1 (high, fixed in 9) by the scan of")
def older_and_milder_rating_after_a_finding(gate, evidence):
    sign_scan(gate, flaw(), *CLEAN, hours_ago=2)
    milder = flaw(database_specific={"severity": "LOW"}) | {"modified": days_ago(2)}
    sign_scan(gate, milder, harmless("Debian:12"))


@rejected_with("for PyPI, the scan's database has expired")
def expired_records_beside_fresh_ones_of_another_ecosystem(gate, evidence):
    sign_scan(gate, harmless("PyPI", days=8), harmless("Debian:12"), harmless("npm"))


@rejected_with("for Debian:12, the scan's database has expired")
def expired_records_beside_fresh_ones_of_another_release(gate, evidence):
    sign_scan(gate, harmless("PyPI"), harmless("Debian:12", days=8), harmless("Debian:13"))


@rejected_with("torch 2.1.0+cpu has MAL-1 (critical, malware)")
def malware_without_a_rating_or_a_fix(gate, evidence):
    sign_scan(gate, advisory("MAL-1", "PyPI", "torch"), *CLEAN)


@rejected_with("torch 2.1.0+cpu has MAL-1 (critical, malware)")
def malware_that_the_scan_left_unrated(gate, evidence):
    finding = {"id": "MAL-1", "package": "torch", "version": "2.1.0+cpu", "severity": "unknown"}
    edit_scan(gate, findings=[finding], coverage=None)


@rejected_with("has CVE-1 (critical, fixed in 9)")
def flaw_rated_only_by_cvss_4(gate, evidence):
    vector = "CVSS:4.0/AV:N/AC:L/AT:N/PR:N/UI:N/VC:H/VI:H/VA:H/SC:H/SI:H/SA:H"
    sign_scan(gate, flaw(severity=rated(vector)), *CLEAN)


@rejected_with("has CVE-1 (high, fixed in 9)")
def flaw_rated_only_by_cvss_2(gate, evidence):
    sign_scan(gate, flaw(severity=rated("AV:N/AC:L/Au:N/C:P/I:P/A:P")), *CLEAN)


@rejected_with("torch 2.1.0+cpu has CVE-1 (high, no fix)")
def local_build_of_the_last_affected_version(gate, evidence):
    record = advisory("CVE-1", "PyPI", "torch", "introduced 0", "last_affected 2.1.0", **HIGH)
    sign_scan(gate, record, *CLEAN)
    demand(gate, SCANNED)


@rejected_with("libc6 2.36 has CVE-1 (high, fixed in 9)")
def low_score_for_what_the_distribution_rates_high(gate, evidence):
    low = rated("CVSS:3.1/AV:P/AC:H/PR:H/UI:R/S:U/C:L/I:N/A:N")
    urgent = {"ecosystem_specific": {"urgency": "high"}}
    sign_scan(gate, flaw("Debian:12", "glibc", severity=low, entry=urgent), *CLEAN)


@rejected_with("libc6 2.36 has CVE-1 (critical, fixed in 9)")
def vex_for_another_release_and_distribution(gate, evidence):
    products = "pkg:deb/debian/libc6?distro=debian-13", "pkg:deb/ubuntu/libc6"
    statement = {"vulnerability": "CVE-1", "products": products, "status": "fixed"}
    vex = save(gate.project, "vex.json", {"statements": [statement]})
    record = flaw("Debian:12", "glibc", severity=rated(CRITICAL))
    sign_scan(gate, record, *CLEAN, flags=["--vex", vex])


@rejected_with("the scan left out tool: a download, git tree or loose file")
def download_where_the_scan_must_be_complete(gate, evidence):
    relisted(gate, LIBC, named("pkg:generic/tool@1"))
    gate.accepts("out")
    demand(gate, POLICY + "complete = true")


@rejected_with("packages: pdf 1 is under LicenseRef-")
def denied_licence_in_its_own_words(gate, evidence):
    list_packages(
        gate, package("pypi", "pdf", "1", license="LicenseRef-GNU-AFFERO-GPL-3.0-or-paid")
    )
    demand(gate, PACKAGES + 'deny_licenses = ["AGPL-3.0"]')


@rejected_with("packages: pdf 1 states no licence")
def licence_left_out_to_pass_an_allow_list(gate, evidence):
    list_packages(gate, LIBC, package("pypi", "pdf", "1"))
    demand(gate, PACKAGES + 'allow_licenses = ["MIT"]')


test_tampering_is_rejected = rejected_with.test()
