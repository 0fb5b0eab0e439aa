"""Several recipes in one command share cached operations, and fail alone."""

import io
import json

from support.debian import Deb, essential_set, recipe
from support.image import Image, read_tar
from support.machine import ARCH, needs_root, tool
from support.python import SITE, Index, Wheel, interpreter_files, python_debs

# Were dpkg to run a second time, even unannounced, this file would differ.
WITNESS = Deb("witness", scripts={"postinst": "head -c 16 /dev/urandom > /etc/dpkg-run"})
NAMES = [f"r{number}" for number in range(10)]


def publish_python(archive):
    """Without the libraries that the Essential set has, which dpkg would not overwrite."""
    python, minimal, _ = python_debs()
    theirs = {path for deb in essential_set() for path, _ in read_tar(io.BytesIO(deb.data_tar))}
    files = {path: file for path, file in interpreter_files().items() if path not in theirs}
    archive.publish(python, Deb(minimal.name, minimal.version, files), WITNESS)


def write_recipe(project, name, wheel):
    rest = f'[python]\npackages = ["{wheel}"]\n[[file]]\npath = "/name"\ntext = "{name}"'
    project.write(f"{name}.toml", recipe("python3", "witness", name=name, rest=rest))


@needs_root
def test_ten_that_differ_in_wheels_and_files_run_dpkg_once(project, archive, tmp_path):
    tool("uv")
    publish_python(archive)
    index = Index(tmp_path / "index")
    index.publish(*map(Wheel, NAMES))
    project.approve("pypi", index.url)
    for name in NAMES:
        write_recipe(project, name, wheel=name)
    write_recipe(project, "broken", wheel="absent")
    order = [*NAMES[:4], "broken", *NAMES[4:]]

    result = project.run(*(f"{name}.toml" for name in order), "--json", status=3)

    results = dict(zip(order, json.loads(result.stdout)["results"], strict=True))
    assert "absent" in json.dumps(results["broken"]["error"])
    assert sorted(path.name for path in (project.path / "out").iterdir()) == NAMES
    images = {name: Image(project.path / "out" / name) for name in NAMES}
    for name, image in images.items():
        assert results[name]["digest"] == image.digest
        assert image.files["/name"].text == name
        assert [other for other in NAMES if f"{SITE}/{other}.py" in image.files] == [name]
    assert len({image.files["/etc/dpkg-run"].content for image in images.values()}) == 1
    assert sum(f"linux/{ARCH} apt" not in images[name].cached_stages for name in NAMES) == 1
