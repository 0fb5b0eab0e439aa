"""Reading other tools' SBOMs, and what ours hold."""

import base64
import hashlib
import json

import pytest

from support.audit import cyclonedx, package, package_changes, save, spdx
from support.debian import Deb, recipe
from support.machine import public_data

JQ = package("deb", "jq", "1:1.6-2+b1")


def listed(project, path):
    return project.json("diff", save(project, "none.json", cyclonedx()), path)["added"]


@pytest.mark.parametrize(
    "document",
    [spdx(JQ, version=v) for v in ("2.2", "2.3")]
    + [cyclonedx(JQ, version=f"1.{n}") for n in range(2, 8)],
)
def test_each_supported_version_loads(project, document):
    (found,) = listed(project, save(project, "sbom.json", document))
    assert (found["name"], found["version"]) == ("jq", "1:1.6-2+b1")


def statement(predicate, kind="https://spdx.dev/Document"):
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "predicateType": kind,
        "predicate": predicate,
    }


def envelope(predicate):
    payload = base64.b64encode(json.dumps(statement(predicate)).encode()).decode()
    return {"payloadType": "application/vnd.in-toto+json", "payload": payload}


@pytest.mark.parametrize("write", [spdx, cyclonedx])
@pytest.mark.parametrize(
    "wrap",
    [
        statement,
        envelope,
        lambda document: {"dsseEnvelope": envelope(document)},
        lambda document: statement({"Data": json.dumps(document)}),
    ],
)
def test_wrapped_documents_load(project, write, wrap):
    assert [c["name"] for c in listed(project, save(project, "x.json", wrap(write(JQ))))] == ["jq"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_document_saved_on_windows_loads(project, encoding):
    project.write("x.json", json.dumps(spdx(JQ), indent=1).replace("\n", "\r\n").encode(encoding))
    assert len(listed(project, "x.json")) == 1


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("spdxVersion: SPDX-2.3\n", "this is SPDX YAML"),
        ('<rdf:RDF xmlns:spdx="urn:x"/>', "this is SPDX as XML or RDF"),
        ({"@context": "", "@graph": []}, "this is JSON-LD without SPDX 3"),
        (spdx(version="2.1"), "this is SPDX 2.1"),
        (cyclonedx(version="2.0"), "this is CycloneDX 2.0"),
        ({"artifacts": [], "descriptor": {}}, "this is syft's own JSON"),
        (statement({}, "urn:other"), "a statement of type urn:other"),
        ([], 'neither "spdxVersion" nor "bomFormat"'),
        ({"payload": "?"}, "not base64"),
        ({**cyclonedx(), "components": {}}, '"components"'),
        ({**spdx(), "packages": [{}]}, 'package 1: "name"'),
        ('{"spdxVersion": "SPDX-2.3", "packages": [', "invalid JSON"),
        ("", "there is no text"),
    ],
)
def test_anything_else_is_refused_by_name(project, content, words):
    project.write("input", content if isinstance(content, str) else json.dumps(content))
    assert words in project.run("diff", "input", "input", status=3).stderr


def test_nested_components_and_those_without_a_purl_count_but_files_do_not(project):
    inner = [
        {"type": "library", "name": "FatFS", "version": "r0.12"},
        {"type": "file", "name": "/a"},
    ]
    document = cyclonedx(JQ)
    document["components"][0]["components"] = inner
    assert [c["name"] for c in listed(project, save(project, "x.json", document))] == [
        "jq",
        "FatFS",
    ]


def test_every_public_sample_loads_with_all_its_purls(project):
    samples = sorted(public_data("sboms").glob("*.json"))
    assert samples
    for path in samples:
        document = json.loads(path.read_text())
        purls = {c["purl"] for c in document.get("components", []) if "purl" in c} | {
            reference["referenceLocator"]
            for item in document.get("packages", [])
            for reference in item.get("externalRefs", [])
            if reference["referenceType"] == "purl"
        }
        found = [c for c in listed(project, path) if c["ecosystem"] != "unknown"]
        assert len(found) == len({p for p in purls if not p.startswith("pkg:generic")}) > 0, path
        assert not package_changes(project.json("diff", path, path))


def test_another_tools_two_formats_of_one_image_agree(project):
    paths = (public_data("sboms") / f"syft-alpine.{kind}.json" for kind in ("spdx", "cdx"))
    report = project.json("diff", *paths)
    assert (package_changes(report), report["unchanged"]) == ([], 14)


def build(project, archive, image=""):
    archive.publish(Deb("tool", files={"/usr/share/tool/data": "data"}, depends="libc6"))
    motd = '[[file]]\npath = "/etc/motd"\ntext = "hello"'
    return project.build(recipe("tool", image=image, apt="scripts = false", rest=motd))


def test_files_are_listed_only_on_request_and_under_their_package(project, archive):
    plain = build(project, archive)
    assert "files" not in plain.sbom("spdx") and '"file"' not in json.dumps(plain.sbom("cdx"))
    save(project, "plain.json", plain.sbom("spdx"))

    image = build(project, archive, "sbom_files = true")
    assert image.digest == plain.digest
    document = image.sbom("spdx")
    files = {file["fileName"][1:]: file for file in document["files"]}
    hashes = {path: file["checksums"][1]["checksumValue"] for path, file in files.items()}
    assert hashes == {path: e.sha256 for path, e in image.files.items() if e.kind == "file"}
    owners = {r["relatedSpdxElement"]: r["spdxElementId"] for r in document["relationships"]}
    (tool,) = (p for p in document["packages"] if p["name"] == "tool")
    assert owners[files["/usr/share/tool/data"]["SPDXID"]] == tool["SPDXID"]
    assert owners[files["/etc/motd"]["SPDXID"]] == "SPDXRef-Image"
    code = hashlib.sha1(hashlib.sha1(b"data").hexdigest().encode()).hexdigest()
    assert tool["packageVerificationCode"]["packageVerificationCodeValue"] == code
    (tool,) = (c for c in image.components if c["name"] == "tool")
    assert [file["name"] for file in tool["components"]] == ["/usr/share/tool/data"]
    for kind in "spdx", "cdx":
        assert not package_changes(project.json("diff", "plain.json", f"out/sbom.{kind}.json"))


@pytest.mark.parametrize("files", ["true", "false"])
def test_the_ntia_minimum_elements_are_there(project, archive, files):
    vendor = 'labels = { "org.opencontainers.image.vendor" = "Example" }'
    image = build(project, archive, f"sbom_files = {files}\n{vendor}")
    document, bom = image.sbom("spdx"), image.sbom("cdx")
    assert "Organization: Example" in document["creationInfo"]["creators"]
    assert document["creationInfo"]["created"] == bom["metadata"]["timestamp"]
    related = {r["relatedSpdxElement"] for r in document["relationships"]}
    for item in document["packages"]:
        assert item["name"] and item["versionInfo"] and item["SPDXID"] in related
        assert item["supplier"].startswith("Organization: ")
        assert item["primaryPackagePurpose"] == "OPERATING_SYSTEM" or item["externalRefs"]
    assert bom["metadata"]["authors"] == [{"name": "Example"}]
    edges = {d["ref"]: d["dependsOn"] for d in bom["dependencies"]}
    for item in [bom["metadata"]["component"], *image.components]:
        assert (
            item["name"] and item["version"] and item["supplier"]["name"] and item["purl"] in edges
        )
