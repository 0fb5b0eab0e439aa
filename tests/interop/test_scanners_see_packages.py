"""dpkg's database, syft and our SBOM agree on what an image holds."""

import json
import re

import pytest

from support.machine import ROOT, needs_root, sh, tool, without_network


@pytest.mark.parametrize("name", [pytest.param("python", marks=needs_root), "distroless"])
def test_all_three_list_the_same_packages(real_project, name):
    image = real_project.build((ROOT / "recipes" / f"{name}.toml").read_text())
    status = image.files["/var/lib/dpkg/status"].text
    in_database = set(
        re.findall(r"^Package: (\S+)\nS?.*?^Version: (\S+)", status, re.MULTILINE | re.DOTALL)
    )
    report = sh(*without_network(tool("syft"), "--quiet", "-o", "json", f"oci-dir:{image.layout}"))
    found = json.loads(report.stdout)

    assert ("libc6", real_project.pins()["libc6"]) in in_database
    assert {
        (a["name"], a["version"]) for a in found["artifacts"] if a["type"] == "deb"
    } == in_database
    assert {(c["name"], c["version"]) for c in image.components} == in_database
    assert found["distro"]["versionID"].split(".")[0] == "12"
    shells = [path for path in image.files if path.endswith(("bin/sh", "bin/bash", "bin/dash"))]
    assert bool(shells) == (name == "python")
