"""The Python recipes, and real packages that other image tools get wrong."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import pytest

from support.machine import ROOT, needs_root, sh, tool
from support.project import Project
from support.python import check, python_pins, versions
from support.runc import run_under_runc

INSTALLER_METADATA = re.compile(
    r".*\.dist-info/(INSTALLER|RECORD|REQUESTED|direct_url.json|uv_cache.json)"
)
SITE = "/opt/venv/lib/python3.11/site-packages"


def recipe(packages, rest="", debs='"python3"'):
    return (
        f'[image]\nname = "test"\n[apt]\nsuite = "bookworm"\npackages = [{debs}]\n'
        f"[python]\npackages = [{packages}]\n{rest}"
    )


def shipped(name):
    return (ROOT / "recipes" / f"{name}.toml").read_text()


def installed_files(prefix):
    """Maps what the packages' RECORD files list to its hash and whether it is executable."""
    site = next(prefix.glob("lib/*/site-packages"))
    paths = {path for path in site.rglob("*") if path.is_file()}
    for record in site.glob("*.dist-info/RECORD"):
        outside = re.findall(r"^(\.\./.*?),", record.read_text(), re.MULTILINE)
        paths |= {Path(os.path.normpath(site / name)) for name in outside}
    files = {}
    for path in paths:
        content = path.read_bytes()
        if path.parent.name == "bin" and b"sys.exit(" in content and len(content) < 600:
            content = re.search(rb"from \S+ import \w+", content)[0]  # a launcher's target
        content = content.replace(bytes(prefix), b"/opt/venv")
        if not INSTALLER_METADATA.fullmatch(str(path)) and path.suffix != ".pyc":
            digest = hashlib.sha256(content).hexdigest()
            files[str(path.relative_to(prefix))] = (digest, os.access(path, os.X_OK))
    return files


def assert_equals_uv(project, root, folder):
    """uv installs the very wheels that the lock pins, from a vendor folder."""
    project.run("vendor", "recipe.toml", "-o", folder / "vendor")
    wheels = []
    for pin in python_pins(project).values():
        wheels.append(folder / Path(pin["path"]).name)
        wheels[-1].hardlink_to(folder / "vendor/by-hash/sha256" / pin["sha256"])
    uv = [tool("uv"), "--no-config", "--offline", "--cache-dir", folder / "uv-cache"]
    sh(*uv, "venv", "--python", "3.11", folder / "venv")
    sh(*uv, "pip", "install", "--python", folder / "venv", *wheels)
    theirs = installed_files(folder / "venv")
    for name in ("_virtualenv.py", "_virtualenv.pth"):
        theirs.pop(f"lib/python3.11/site-packages/{name}", None)
    assert len(theirs) > 1000
    assert installed_files(root / "opt/venv") == theirs


@pytest.fixture(scope="module")
def analysis(tmp_path_factory, real_cache):
    folder = tmp_path_factory.mktemp("analysis")
    project = Project(folder, cache=real_cache, adopt=True)
    image = project.build(shipped("data-analysis"))
    yield project, image, image.extract(folder / "root")
    shutil.rmtree(folder)


@needs_root
def test_data_analysis_plots_a_png_from_a_parquet_file(analysis):
    _, image, root = analysis
    code = (
        "import os, pandas\n"
        "assert os.getuid() == 1000 and not os.access('/opt/venv', os.W_OK)\n"
        "pandas.DataFrame({'y': [1, 4, 9]}).to_parquet('/tmp/t.parquet')\n"
        "pandas.read_parquet('/tmp/t.parquet').plot().figure.savefig('/tmp/t.png')\n"
        "print(open('/tmp/t.png', 'rb').read(4))"
    )
    assert run_under_runc(image, root, "python", "-c", code).stdout == "b'\\x89PNG'\n"


@needs_root
def test_sympy_imports_on_a_read_only_root_without_compiling(analysis):
    _, image, root = analysis
    log = run_under_runc(image, root, "python", "-v", "-c", "import sympy").stderr
    loaded = re.findall(r"# code object from '?(/opt/venv/[^'\n]*)", log)
    assert len(loaded) > 300 and all(path.endswith(".pyc") for path in loaded)


@needs_root
def test_data_analysis_equals_what_uv_installs_and_satisfies_pip(analysis, tmp_path):
    project, image, root = analysis
    assert_equals_uv(project, root, tmp_path)
    assert "warning" not in image.result.stderr
    pip = Path(pytest.importorskip("pip").__file__).parent
    shutil.copytree(pip, root / "srv/pip")
    said = run_under_runc(image, root, "env", "PYTHONPATH=/srv", "python", "-m", "pip", "check")
    assert "No broken requirements" in said.stdout


@needs_root
@pytest.mark.parametrize("name", ["data-analysis", "wasm"])
def test_an_empty_cache_gives_the_same_digest(name, real_project, tmp_path):
    """The second build has only the downloads of the first, through a vendor folder."""
    first = real_project.build(shipped(name))
    real_project.run("vendor", "recipe.toml", "-o", tmp_path / "vendor")
    second = Project(tmp_path / "second")
    for mirror in ("debian", "debian-security", "pypi"):
        second.approve(mirror, (tmp_path / "vendor").as_uri())
    shutil.copy(real_project.path / "recipe.lock", second.path)
    rebuilt = second.build(shipped(name), "--locked", "--offline")
    assert rebuilt.digest == first.digest and not rebuilt.cached_stages


@needs_root
def test_wasm_runs_a_wasi_module_as_its_user(real_project, tmp_path):
    image = real_project.build(shipped("wasm"))
    root = image.extract(tmp_path / "root")
    said = run_under_runc(image, root, "run-wasi", "/usr/local/share/wasm/hello.wat")
    assert said.stdout == "hello from WASI\n"


@needs_root
def test_nbconvert_has_its_data_and_commands(real_project, tmp_path):
    convert = (
        '[[check]]\nname = "convert"\ncommand = """set -e; cd /tmp; pip check; '
        "python -c 'import nbformat as n; n.write(n.v4.new_notebook(), \"a.ipynb\")'; "
        'jupyter nbconvert --to html a.ipynb; test -s a.html; bash -lc "pip3.11 -V" """\n'
    )
    image = real_project.build(recipe('"nbconvert", "pip"', convert, '"python3", "libstdc++6"'))
    root = image.extract(tmp_path / "root")
    assert (root / "opt/venv/share/jupyter/nbconvert/templates/lab/index.html.j2").is_file()
    assert_equals_uv(real_project, root, tmp_path)


def test_two_opencvs_collide_and_one_names_the_library_that_it_lacks(real_project):
    both = recipe('"opencv-python", "opencv-python-headless"', "bytecode = false")
    said = real_project.refuse(both, 3)
    assert f'"opencv-python" and "opencv-python-headless" both install {SITE}/cv2/' in said
    said = real_project.build(recipe('"opencv-python"', "bytecode = false")).result.stderr
    assert re.search(r"warning: opencv-python needs .*libGL\.so\.1", said)


def test_a_setuptools_sdist_is_built_offline_and_reproducibly(real_project):
    text = recipe('"docopt"', check("import docopt"))
    image = real_project.build(text, "--check-reproducible")
    assert python_pins(real_project)["docopt"]["path"].endswith(".tar.gz")
    assert "setuptools" in versions(real_project, build_for="docopt")
    assert f"{SITE}/setuptools" not in image.files


@needs_root
def test_debian_13s_python_takes_our_bytecode(real_project):
    probe = """
import importlib.util, idna
stored = open(idna.__cached__, "rb").read()
assert stored[:4] == importlib.util.MAGIC_NUMBER
assert stored[8:16] == importlib.util.source_hash(open(idna.__file__, "rb").read())
"""
    image = real_project.build(recipe('"idna"', check(probe)).replace("bookworm", "trixie"))
    assert any(path.endswith("idna/__pycache__/core.cpython-313.pyc") for path in image.files)
