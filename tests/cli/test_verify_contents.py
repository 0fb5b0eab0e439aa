"""What [vulnerabilities] and [packages] accept, and what they say they did not check."""

import pytest

from support.audit import CRITICAL, advisory, cyclonedx, named, package, rated, save
from support.contents import (
    HIGH,
    PACKAGES,
    SCANNED,
    days_ago,
    edit_scan,
    harmless,
    list_packages,
    sign_scan,
)
from support.gate import CYCLONEDX

SIX = package("pypi", "six", "1.0")
VITE = package("npm", "vite", "1.0.0")
COMPLETE = SCANNED + "complete = true"


@pytest.fixture
def gate(gate):
    gate.build()
    return gate


def warnings(gate, policy):
    return "\n".join(gate.verdict("out", accepted=True, policy=policy)["warnings"])


def test_an_image_of_only_the_recipes_files_has_nothing_to_miss(gate):
    sign_scan(gate, harmless("npm"))
    policy = COMPLETE + '\n[packages]\ndeny = ["sudo"]\nallow_licenses = ["MIT"]'
    assert "matched 0 packages" in gate.accepts("out", policy=policy)


@pytest.mark.parametrize(
    ("other", "flags", "words"),
    [
        (
            VITE,
            ["--waive", "npm"],
            "vite 1.0.0: the database has no advisories for its ecosystem (waived)",
        ),
        (named("pkg:pypi/loose"), ["--waive", "pypi:loose"], "loose: no exact version (waived)"),
        (named("pkg:conda/zlib@1.3"), [], "zlib 1.3: OSV does not cover its type"),
        (named("pkg:github/team/tree@v1"), [], "team/tree: a download, git tree or loose file"),
        (named("pkg:oci/base@1"), [], "base: an image whose packages are not listed"),
    ],
)
def test_a_gap_is_stated_and_complete_rejects_it(gate, other, flags, words):
    list_packages(gate, SIX, other)
    sign_scan(gate, harmless("PyPI"), flags=flags)
    assert warnings(gate, SCANNED) == f"the scan left out {words}"
    assert "; matched 1 of 2 packages" in gate.accepts("out")
    assert f"the scan left out {words}" in gate.rejects("out", policy=COMPLETE)


def test_what_a_finder_could_not_read_is_a_gap_in_both_checks(gate):
    gap = {"name": "imgbuild:gap", "value": "rpm /var/lib/rpm/Packages: an old database"}
    image = {"type": "container", "name": "app", "properties": [gap]}
    list_packages(
        gate, document={**cyclonedx({**SIX, "license": "MIT"}), "metadata": {"component": image}}
    )
    sign_scan(gate, harmless("PyPI"))
    for lenient, strict in (
        (SCANNED, COMPLETE),
        (PACKAGES + 'deny = ["sudo"]', PACKAGES + 'allow_licenses = ["MIT"]'),
    ):
        assert "/var/lib/rpm/Packages" in warnings(gate, lenient)
        assert "/var/lib/rpm/Packages" in gate.rejects("out", policy=strict)


def test_an_undecided_advisory_is_a_gap(gate):
    list_packages(gate, SIX)
    sign_scan(gate, advisory("X", "PyPI", "six", entry={"ranges": []}))
    assert "X in six 1.0: an advisory gives no versions" in gate.rejects("out", policy=COMPLETE)


def test_a_package_that_only_an_unscanned_sbom_lists_is_a_gap(gate):
    list_packages(gate, SIX)
    sign_scan(gate, harmless("PyPI"))
    gate.accepts("out", policy=COMPLETE)
    evidence = gate.evidence()
    fuller = {**evidence.statement(CYCLONEDX), "predicate": cyclonedx(SIX, VITE)}
    evidence.attach(CYCLONEDX, evidence.sign(fuller, "build"))
    assert "vite 1.0.0: listed only in another of the signed SBOMs" in gate.rejects("out")


@pytest.mark.parametrize("how", ["withdrawn", "rated anew", "suppressed"])
def test_a_scan_that_looks_again_has_the_last_word(gate, how):
    list_packages(gate, SIX, VITE)
    record = advisory("CVE-1", "PyPI", "six", modified=days_ago(2), **HIGH)
    sign_scan(gate, record, harmless("npm"), hours_ago=2)
    gate.rejects("out", policy=SCANNED)
    statement = {"vulnerability": "CVE-1", "products": ["pkg:pypi/six"], "status": "fixed"}
    vex = save(gate.project, "vex.json", {"statements": [statement] * (how == "suppressed")})
    changes = {
        "withdrawn": {"withdrawn": days_ago(1), "modified": days_ago(1)},
        "rated anew": {"database_specific": {"severity": "LOW"}, "modified": days_ago(1)},
    }
    sign_scan(
        gate, record | changes.get(how, {}), harmless("npm"), flags=["--vex", vex], hours_ago=1
    )
    assert ("VEX suppressed 1 finding" in gate.accepts("out")) is (how == "suppressed")
    sign_scan(gate, harmless("npm"), flags=["--waive", "pypi"])
    gate.accepts("out")


def test_only_the_ecosystems_in_use_must_be_fresh(gate):
    list_packages(gate, SIX)
    sign_scan(gate, harmless("PyPI"), harmless("npm", days=400))
    assert not warnings(gate, SCANNED + 'max_age = "7d"')
    edit_scan(gate, coverage=None)
    assert "dates its database only as a whole" in warnings(gate, None)


def test_what_the_distribution_calls_unimportant_passes(gate):
    list_packages(gate, package("deb", "libc6", "2.36", source="glibc"))
    unimportant = {"ecosystem_specific": {"urgency": "unimportant"}}
    sign_scan(
        gate, advisory("X", "Debian:12", "glibc", severity=rated(CRITICAL), entry=unimportant)
    )
    gate.accepts("out", policy=COMPLETE)


@pytest.mark.parametrize(
    ("license", "allowed"),
    [
        ("MIT", True),
        ("GPL-2.0-or-later", True),
        ("MIT OR SSPL-1.0", True),
        ("SSPL-1.0 OR MIT AND BSD-3-Clause", True),
        ("(SSPL-1.0 OR MIT) AND BSD-2-Clause", True),
        ("GPL-2.0-only WITH Classpath-exception-2.0", True),
        ("LicenseRef-ours", True),
        ("MIT AND SSPL-1.0", False),
        ("(MIT OR BSD-3-Clause) AND SSPL-1.0", False),
        ("SSPL-1.0 AND MIT OR Zlib", False),
        ("MIT-0", False),
        ("LicenseRef-MIT-like", False),
    ],
)
def test_an_allow_list_needs_one_way_to_meet_the_licence(gate, license, allowed):
    list_packages(gate, {**SIX, "license": license})
    policy = PACKAGES + 'allow_licenses = ["MIT", "BSD-*", "GPL-2.0", "LicenseRef-ours"]\n'
    gate.verdict("out", accepted=allowed, policy=policy)


@pytest.mark.parametrize("licenses", [("MIT", "AGPL-3.0-only"), ("AGPL-3.0-only", "MIT")])
def test_each_licence_of_a_package_that_is_listed_twice_counts(gate, licenses):
    list_packages(gate, *({**SIX, "license": license} for license in licenses))
    for rule in 'allow_licenses = ["MIT"]', 'deny_licenses = ["AGPL-3.0"]':
        assert "AGPL-3.0-only" in gate.rejects("out", policy=PACKAGES + rule)


def test_except_lifts_both_licence_lists_and_nothing_else(gate):
    list_packages(gate, package("pypi", "a_b", "1", license="AGPL-3.0-only"), VITE)
    rules = PACKAGES + 'allow_licenses = ["MIT"]\ndeny_licenses = ["AGPL-3.0"]\n'
    assert "vite 1.0.0 states no licence" in gate.rejects("out", policy=rules + 'except = ["a-b"]')
    assert not warnings(gate, rules + 'except = ["A.B", "vi*"]')
    assert "vite 1.0.0 is denied" in gate.rejects(
        "out", policy=rules + 'except = ["*"]\ndeny = ["vite"]'
    )


@pytest.mark.parametrize(
    ("license", "words"),
    [
        (
            "LicenseRef-GPL",
            "a licence that may be a denied one for 1 package: six 1.0 (LicenseRef-GPL)",
        ),
        ("LicenseRef-house-rules", "a licence without an SPDX identifier for 1 package: six 1.0"),
        ("", "no licence for 1 package: six 1.0"),
    ],
)
def test_a_licence_that_a_deny_list_cannot_judge_is_a_warning(gate, license, words):
    list_packages(gate, {**SIX, "license": license})
    assert warnings(gate, PACKAGES + 'deny_licenses = ["GPL-3.0"]') == f"the SBOM has {words}"


@pytest.mark.parametrize(
    ("denied", "listed"),
    [
        ("log4j-core", named("pkg:maven/org.example/log4j-core@2.0")),
        ("org.example:log4j-*", named("pkg:maven/org.example/log4j-core@2.0")),
        ("typing-extensions", {"name": "typing_extensions", "version": "4", "purl": ""}),
    ],
)
def test_a_name_is_denied_as_people_write_it(gate, denied, listed):
    list_packages(gate, listed)
    assert "is denied" in gate.rejects("out", policy=PACKAGES + f'deny = ["{denied}"]')


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("allow_licenses = []", "cannot be empty"),
        ('allow_licenses = ["Apache 2"]', "not an SPDX licence"),
        ('deny = ["sudo"]\nexcept = ["sudo"]', "applies only to"),
        ('deny_licenses = ["MIT"]\nexcept = ["bash=5"]', "without a version"),
    ],
)
def test_a_mistaken_rule_is_an_error(gate, rules, words):
    gate.project.write("policy.toml", PACKAGES + rules)
    assert words in gate.project.run("verify", "out", "--policy", "policy.toml", status=3).stderr
