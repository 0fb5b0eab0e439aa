"""The licences of real wheels, which state them in every way that Python's metadata allows."""

from support.machine import needs_root

EXPECTED = {
    "chardet==5.2.0": "LGPL-2.0-or-later",
    "paramiko==4.0.0": "LGPL-2.1-only",
    "pymupdf==1.26.3": "AGPL-3.0-only OR LicenseRef-Artifex-Commercial-License",
    "requests==2.31.0": "Apache-2.0",
}


@needs_root
def test_licences_come_out_as_spdx_identifiers(real_project):
    image = real_project.build(
        '[image]\nname = "test"\n[apt]\nsuite = "bookworm"\npackages = ["python3"]\n'
        f"[python]\npackages = {list(EXPECTED)}\n"
    )
    declared = {
        f"{item['name'].lower()}=={item['versionInfo']}": item.get("licenseDeclared")
        for item in image.sbom("spdx")["packages"]
    }
    assert {pin: declared[pin] for pin in EXPECTED} == EXPECTED
