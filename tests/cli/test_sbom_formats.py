"""SBOMs that are not plain JSON, and those that tell less than all."""

import json

import pytest

from support.audit import advisory, cyclonedx, database, package, save, spdx
from support.machine import ROOT

SAMPLES = ROOT / "tests/fuzz/corpus/sbom"
XML, TAG_VALUE, SPDX_3 = (
    (SAMPLES / name).read_text() for name in ("cyclonedx.xml", "tag-value.spdx", "spdx3.json")
)
EVERY_FORM = pytest.mark.parametrize("text", [XML, TAG_VALUE, SPDX_3], ids=["xml", "tags", "3"])
LIB = package("pypi", "lib", "1.0")


def read(project, content):
    """The packages, and the reasons why there may be more."""
    project.write("input", json.dumps(content) if isinstance(content, dict) else content)
    report = project.json("diff", save(project, "none.json", cyclonedx()), "input")
    return report["added"], [gap["reason"] for gap in report["to"].get("gaps", [])]


def purls(project, content):
    packages, gaps = read(project, content)
    assert gaps == []
    return [item["purl"] for item in packages]


def described(document, *ids):
    return {**document, "documentDescribes": ids}


@EVERY_FORM
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_each_form_gives_the_same_packages_however_it_was_saved(project, text, encoding):
    saved = text.replace("UTF-8", encoding[:6]).replace("\n", "\r\n").encode(encoding)
    packages, gaps = read(project, saved)
    facts = [
        (item["purl"], sorted(item["license"].split()), item.get("size_change"))
        for item in packages
    ]
    assert facts == [
        ("pkg:npm/inner@2.0.0", ["ISC", "MIT", "OR"], None),
        ("pkg:pypi/outer@1.0", ["Apache-2.0"], 10),
    ]
    assert gaps == []


@EVERY_FORM
def test_each_form_gives_dependencies_and_hashes(project, text):
    project.write("old", text)
    project.write("new", text.replace("da39a3ee", "00000000"))
    assert [c["kind"] for c in project.json("diff", "old", "new")["changed"]] == ["rehashed"]
    assert "outer" in project.run("why", "old", "inner").stdout


@EVERY_FORM
def test_each_form_is_scanned_inside_a_statement_of_any_version(project, text):
    predicate = json.loads(text) if text == SPDX_3 else text
    statement = {"predicateType": "https://spdx.dev/Document/v2.3", "predicate": predicate}
    db = database(project, advisory("A-1", "PyPI", "outer"), advisory("A-2", "npm", "inner"))
    report = project.json("scan", save(project, "x.json", statement), "--db", db)
    assert sorted(finding["id"] for finding in report["findings"]) == ["A-1", "A-2"]


def test_githubs_wrapper_is_taken_off(project):
    assert purls(project, {"sbom": spdx(LIB)}) == [LIB["purl"]]


BROKEN = {
    "line 7: no element found": XML[: XML.index('<component type="library"')],
    "junk after document element": XML + XML[XML.index("<bom") :],
    "<component> has a second <purl>": XML.replace("<pedigree>", "<purl/><pedigree>"),
    "<Component> does not belong in <components>": XML.replace(
        "<components>", "<components><Component/>"
    ),
    "<component> does not belong in <bom>": XML.replace("<metadata>", "<component/><metadata>"),
    'component 1: "name"': XML.replace("<name>outer</name>", ""),
    "has no DOCTYPE": XML.replace("<bom", '<!DOCTYPE bom [<!ENTITY a "b">]><bom'),
    "nested more than 200 deep": XML.replace("<pedigree>", "<a>" * 200),
    "this is CycloneDX 2.0": XML.replace("bom/1.6", "bom/2.0"),
    "the root is <list>": f"<list>{XML[XML.index('<bom') :]}</list>",
    "SPDXVersion is repeated": TAG_VALUE * 2,
    "line 22: SPDXID is repeated": TAG_VALUE.replace("PackageName: inner", "PackageNme: inner"),
    "PackageVersion comes before any PackageName": "SPDXVersion: SPDX-2.3\nPackageVersion: 1",
    'line 10: expected "Tag: value"': TAG_VALUE.replace("PackageVersion:", "PackageVersion"),
    "ExternalRef is incomplete": TAG_VALUE.replace("purl pkg:npm", "pkg:npm"),
    "line 4: <text> is never closed": TAG_VALUE[: TAG_VALUE.index("quoted")],
    "there is no SPDXVersion line": "# " + TAG_VALUE,
    'element 2 has no "type"': SPDX_3.replace('"type": "Tool",', ""),
    "this is SPDX 4.0": SPDX_3.replace("rdf/3.0.1", "rdf/4.0"),
    "two SBOM formats at once": json.dumps(spdx() | cyclonedx(LIB)),
    "more text after the document": f"{json.dumps(spdx())}\n{json.dumps(spdx(LIB))}",
}


@pytest.mark.parametrize("words", BROKEN)
def test_what_could_hide_a_package_is_refused(project, words):
    project.write("input", BROKEN[words])
    assert words in project.run("diff", "input", "input", status=3).stderr


def system(version):
    return {"type": "operating-system", "name": "debian", "version": version}


def with_components(*components):
    return {**cyclonedx(), "components": components}


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ({"bomFormat": "CycloneDX", "specVersion": "1.6"}, "no list of packages"),
        ({"spdxVersion": "SPDX-2.3", "Packages": spdx(LIB)["packages"]}, "no list of packages"),
        (with_components({"type": "file", "name": "a.jar"}), "no list of packages"),
        ("SPDXVersion: SPDX-2.3\n", "no list of packages"),
        (TAG_VALUE.replace("ON SPDXRef-b", "ON DocumentRef-x:SPDXRef-b"), "DocumentRef-x"),
        (described(spdx(LIB), "SPDXRef-0", "SPDXRef-gone"), "such as SPDXRef-gone"),
        (SPDX_3.replace('"to": "urn:b"', '"to": "urn:other"'), "such as urn:other"),
        (SPDX_3.replace('"to": "urn:b"', '"to": [], "completeness": "incomplete"'), "incomplete"),
        (XML.replace('<dependency ref="b"', '<dependency ref="urn:cdx:x/1#b"'), "urn:cdx:x/1#b"),
        (
            XML.replace(
                "<pedigree>",
                '<externalReferences><reference type="bom"><url>more.xml</url></reference>'
                "</externalReferences><pedigree>",
            ),
            "such as more.xml",
        ),
        ({**cyclonedx(LIB), "compositions": [{"aggregate": "incomplete"}]}, "is incomplete"),
        (
            with_components(system("11"), system("12"), {"type": "library", **LIB}),
            "several operating systems",
        ),
    ],
    ids=lambda value: value if len(value) < 30 and isinstance(value, str) else "",
)
def test_a_partial_document_is_said_to_be_one(project, content, words):
    (reason,) = read(project, content)[1]
    assert words in reason
    assert reason in project.run("diff", "input", "input").stdout


def test_an_empty_list_says_that_there_are_no_packages(project):
    assert purls(project, cyclonedx()) == purls(project, spdx()) == []


def spdx_with(**fields):
    return {**spdx(), "packages": [{"SPDXID": "SPDXRef-0", "name": "lib", **fields}]}


def references(*locators):
    return [{"referenceType": "purl", "referenceLocator": purl} for purl in locators]


@pytest.mark.parametrize(
    ("document", "purl"),
    [
        (described(spdx_with(versionInfo="1.0"), "SPDXRef-0"), "pkg:unknown/lib@1.0"),
        (spdx_with(primaryPackagePurpose="APPLICATION"), "pkg:unknown/lib"),
        (spdx_with(externalRefs=references("pypi/lib")), "pkg:unknown/lib"),
        (spdx_with(externalRefs=references("pkg:github/a/lib", LIB["purl"])), LIB["purl"]),
        (
            spdx_with(
                primaryPackagePurpose="OPERATING-SYSTEM", externalRefs=references(LIB["purl"])
            ),
            LIB["purl"],
        ),
        (with_components({"type": "application", "name": "lib"}), "pkg:unknown/lib"),
        (with_components({"type": "operating-system", **LIB}), LIB["purl"]),
        (with_components({"type": "data", "name": "lib"}), "pkg:generic/lib"),
        ({**cyclonedx(), "metadata": {"component": LIB}}, LIB["purl"]),
    ],
)
def test_no_package_is_passed_over_for_where_it_stands(project, document, purl):
    assert purls(project, document) == [purl]


def test_a_licence_set_that_holds_itself_ends(project):
    packages, _ = read(project, SPDX_3.replace('["urn:mit",', '["urn:choice", "urn:choice",'))
    assert "LicenseRef-" in packages[0]["license"]
