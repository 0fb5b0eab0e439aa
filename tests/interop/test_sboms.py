"""Other tools accept our SBOMs, and theirs of the same image show no change."""

import itertools
import shutil

import pytest

from support.audit import package_changes
from support.debian import Deb, recipe
from support.machine import ROOT
from support.scanners import Grype, Trivy, offline

# The benchmark environment is a template, whose repository the user names.
RECIPES = sorted(path for path in ROOT.glob("recipes/*.toml") if path.stem != "benchmark")
BSDUTILS = Deb(
    "bsdutils", "1:2.38.1-5+b1", source="util-linux (2.38.1-5)", homepage="https://example.com/"
)


def validate(image):
    from cyclonedx.schema import SchemaVersion
    from cyclonedx.validation.json import JsonStrictValidator
    from spdx_tools.spdx.parser.parse_anything import parse_file
    from spdx_tools.spdx.validation.document_validator import validate_full_spdx_document

    problems = validate_full_spdx_document(parse_file(str(image.path / "sbom.spdx.json")))
    assert [problem.validation_message for problem in problems] == []
    validator = JsonStrictValidator(SchemaVersion.V1_6)
    assert validator.validate_str((image.path / "sbom.cdx.json").read_text()) is None


@pytest.mark.parametrize("path", RECIPES, ids=lambda path: path.stem)
def test_the_sboms_of_each_shipped_recipe_are_valid_and_agree_with_the_lock(real_project, path):
    shutil.copytree(path.parent, real_project.path, dirs_exist_ok=True)
    validate(real_project.build(path.read_text()))
    for other in "out/sbom.cdx.json", "recipe.lock":
        report = real_project.json("diff", "out/sbom.spdx.json", other)
        assert package_changes(report) == [] and report["unchanged"]


def test_the_python_recipes_sbom_has_the_ntia_elements_and_nearly_every_licence(real_project):
    from ntia_conformance_checker import SbomChecker

    vendor = '[image]\nlabels = { "org.opencontainers.image.vendor" = "Example Corp" }'
    image = real_project.build(
        (ROOT / "recipes/python.toml").read_text().replace("[image]", vendor)
    )
    verdict = SbomChecker(str(image.path / "sbom.spdx.json"))
    assert verdict.compliant, verdict.output_json()
    unlicensed = [item["name"] for item in image.components if "licenses" not in item]
    assert len(unlicensed) <= 0.05 * len(image.components), unlicensed
    assert len(image.components) > 50


def test_file_level_sboms_are_valid(project, archive):
    archive.publish(BSDUTILS)
    validate(project.build(recipe("bsdutils", image="sbom_files = true", apt="scripts = false")))


def test_syfts_sboms_of_a_real_image_show_no_change(real_project, tmp_path):
    image = real_project.build((ROOT / "recipes/python.toml").read_text())
    outputs = {
        "spdx-json": tmp_path / "syft.spdx.json",
        "spdx-tag-value": tmp_path / "syft.spdx",
        "cyclonedx-json": tmp_path / "syft.cdx.json",
        "cyclonedx-xml": tmp_path / "syft.cdx.xml",
    }
    flags = (f"--output={kind}={path}" for kind, path in outputs.items())
    offline(tmp_path, "syft", f"oci-dir:{image.layout}", *flags, SYFT_CHECK_FOR_APP_UPDATE="false")
    for pair in itertools.combinations(["out", *outputs.values()], 2):
        report = real_project.json("diff", *pair)
        assert (package_changes(report), report["unchanged"]) == ([], len(image.components))


@pytest.mark.parametrize("output", ["spdx-json", "spdx", "cyclonedx"])
def test_trivys_sboms_show_no_change(project, archive, tmp_path, output):
    archive.publish(BSDUTILS)
    image = project.build(recipe("bsdutils", apt="scripts = false"))
    flags = "--skip-version-check", "--disable-telemetry", "--offline-scan", "--format", output
    theirs = offline(tmp_path, "trivy", "image", *flags, "--input", image.layout)
    report = project.json("diff", "out", project.write("trivy.json", theirs.encode()))
    assert (package_changes(report), report["unchanged"]) == ([], len(image.components))


@pytest.mark.parametrize("scanner", [Grype, Trivy])
def test_scanners_find_an_advisory_through_the_source_package(project, archive, tmp_path, scanner):
    """The binary's own version is past the fix, by its epoch, so only the source's can match."""
    archive.publish(BSDUTILS)
    image = project.build(recipe("bsdutils", apt="scripts = false"))
    planted = scanner(tmp_path, "util-linux", "2.38.1-6")
    for kind in "spdx", "cdx":
        assert planted.affected(image.path / f"sbom.{kind}.json") == ["bsdutils"]
