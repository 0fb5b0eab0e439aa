"""Packages without a wheel: resolved without running them, and built offline."""

import shutil

import pytest

from support.python import SITE, Sdist, Wheel, check, lock, python_pins, recipe, versions

# It checks that it is offline and leaves a trace, then hands over a wheel that the sdist carries.
BACKEND = """
import helper, shutil, socket

def build_wheel(folder, *_):
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    open("/left-behind", "w").close()
    shutil.copy("ready.whl", folder)
    return "ready.whl"
"""
BUILD_SYSTEM = '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n'


def source(name, version="1.0", files=None, declared=(), built=()):
    ready = Wheel(name, version, requires=built).content
    files = {"pyproject.toml": BUILD_SYSTEM, "ready.whl": ready, **(files or {})}
    return Sdist(name, version, files, requires=declared)


@pytest.fixture(autouse=True)
def backend(index):
    index.publish(
        Wheel("backend", files={"backend.py": BACKEND}, requires=["helper"]), Wheel("helper")
    )


def test_an_sdist_is_built_with_pinned_tools_that_stay_out_of_the_image(project, index):
    sdist = index.publish(source("a", declared=["b"], built=["b"]), Wheel("b"), Wheel("c"))
    image = project.build(recipe("a", rest=check("import a, b")))
    assert python_pins(project)["a"]["sha256"] == sdist.sha256
    assert versions(project, build_for="a") == {"backend": "1.0", "helper": "1.0"}
    assert not [p for p in image.files if "backend" in p or "left-behind" in p or "sdist" in p]
    assert [c["name"] for c in image.components if "pypi" in c["purl"]] == ["a", "b"]

    index.publish(Wheel("helper", "2.0"), source("a", "2.0"))
    warm = project.build(recipe("a", "c"))
    assert any(stage.endswith("wheel of a") for stage in warm.cached_stages)
    shutil.rmtree(project.cache)
    assert project.build(None, output="cold").digest == warm.digest
    lock(project, None, "--update", "helper")
    assert (versions(project)["a"], versions(project, "a")["helper"]) == ("1.0", "2.0")


def test_locking_runs_no_code_of_a_package(project, index, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    files = {"setup.py": trap, "a.egg-info/requires.txt": "b\n[:os_name == 'nt']\nc\n[x]\nd\n"}
    index.publish(Sdist("a", files=files), Wheel("setuptools", "70"), Wheel("b"), Wheel("d"))
    lock(project, recipe("a[x]"))
    assert list(versions(project)) == ["a", "b", "d"]
    assert versions(project, "a") == {"setuptools": "70"}
    assert not (tmp_path / "ran").exists()


def test_needing_an_sdist_does_not_hold_a_package_back(project, index):
    static = BUILD_SYSTEM + '[project]\ndependencies = ["c"]\n'
    index.publish(
        Wheel("a"),
        Wheel("a", "2.0", requires=["b<2"]),
        source("b", files={"pyproject.toml": static}),
        source("b", "2.0"),
        source("c"),
    )
    lock(project, recipe("a"))
    assert versions(project) == {"a": "2.0", "b": "1.0", "c": "1.0"}


def test_a_wheel_is_preferred_to_a_newer_sdist_unless_that_is_required(project, index):
    index.publish(Wheel("a"), source("a", "2.0"))
    lock(project, recipe("a"))
    assert versions(project) == {"a": "1.0"}
    lock(project, recipe("a>1"))
    assert python_pins(project)["a"]["path"] == "a/a-2.0.tar.gz"


def test_a_failed_build_shows_its_output_and_the_way_out(project, index):
    own = '[build-system]\nrequires = ["backend"]\nbuild-backend = "own"\nbackend-path = ["tools"]'
    files = {"pyproject.toml": own, "tools/own.py": "import undeclared\nfrom backend import *"}
    index.publish(source("a", files=files), Wheel("undeclared"))
    said = project.refuse(recipe("a"), 6)
    assert 'building "a" 1.0' in said and "No module named 'undeclared'" in said
    assert "build_packages" in said
    assert (
        f"{SITE}/a.py" in project.build(recipe("a", python='build_packages = ["undeclared"]')).files
    )


def test_a_dependency_that_only_the_built_wheel_shows_is_named(project, index):
    index.publish(source("a", built=["b>=1"]), Wheel("b"))
    assert 'add "b>=1" to your packages' in project.refuse(recipe("a"), 3)
    project.build(recipe("a", "b>=1"))


def test_a_build_is_held_to_the_limits(project, index):
    files = {
        "pyproject.toml": BUILD_SYSTEM + 'backend-path = ["."]',
        "backend.py": "while 1: print()",
    }
    index.publish(source("a", files=files))
    assert "hit the limit output" in project.refuse(
        recipe("a", rest='[limits]\noutput = "1KiB"'), 6
    )
