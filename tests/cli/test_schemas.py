"""What a build writes is valid by the formats' own JSON schemas."""

import json

import pytest
from jsonschema.validators import validator_for
from referencing import Registry, Resource
from referencing.jsonschema import DRAFT4

from support.debian import Deb, recipe
from support.machine import public_data


def validate(document, data_set, name):
    folder = public_data(data_set)

    def retrieve(uri):
        schema = json.loads((folder / uri.rsplit("/", 1)[-1]).read_text())
        schema.pop("id", None)
        return Resource.from_contents(schema, default_specification=DRAFT4)

    schema = retrieve(name).contents
    validator = validator_for(schema)(schema, registry=Registry(retrieve=retrieve))
    validator.validate(document)
    assert not validator.is_valid(
        {"schemaVersion": "wrong", "bomFormat": 1, "imageLayoutVersion": 1}
    )


@pytest.fixture(params=["", "sbom_files = true"])
def image(project, archive, request):
    licence = "Format: copyright-format/1.0\n\nFiles: *\nLicense: public domain or GPL-3+\n"
    archive.publish(Deb("g++", files={"/usr/share/doc/g++/copyright": licence}, depends="libc6"))
    settings = f'labels = {{ a = "b" }}\nports = [80]\n{request.param}'
    return project.build(recipe("g++", image=settings, apt="scripts = false"))


def test_oci_documents(image):
    oci = "oci-image-spec-schema"
    validate(image.config, oci, "config-schema.json")
    for layout in (image.path / "image", image.path / "evidence"):
        index = json.loads((layout / "index.json").read_text())
        validate(index, oci, "image-index-schema.json")
        validate(json.loads((layout / "oci-layout").read_text()), oci, "image-layout-schema.json")
        for entry in index["manifests"]:
            manifest = layout / "blobs" / entry["digest"].replace(":", "/")
            validate(json.loads(manifest.read_text()), oci, "image-manifest-schema.json")


def test_sboms(image):
    validate(image.sbom("spdx"), "spdx-2.3-schema", "spdx-schema.json")
    validate(image.sbom("cdx"), "cyclonedx-1.6-schema", "bom-1.6.schema.json")
