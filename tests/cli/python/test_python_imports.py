"""Importing pylock.toml, uv.lock and requirements.txt."""

import pytest

from support.machine import sh, tool
from support.python import INTERPRETER, SERIES, SITE, Wheel, lock, python_pins, recipe, versions

A = Wheel("a", requires=["b[fast]", "windows; os_name == 'nt'"])
B = Wheel("b", requires=["c; extra == 'fast'"], headers="Provides-Extra: fast\n")
C = Wheel("c")
OTHERS = [Wheel(name) for name in ("windows", "plot", "lint")] + [Wheel("c", "2.0")]

PYPROJECT = f"""
[project]
name = "app"
version = "0"
requires-python = ">=3.8"
dependencies = ["a", "c<2; python_version <= '{SERIES}'", "c>=2; python_version > '{SERIES}'"]
optional-dependencies.charts = ["plot"]
[dependency-groups]
dev = ["lint"]
"""


def importing(name, more=""):
    return recipe(python=f'lockfile = "{name}"\n{more}')


def pylock(*packages, top=""):
    return f'lock-version = "1.0"\ncreated-by = "test"\n{top}\n' + "".join(
        f"[[packages]]\n{package}\n" for package in packages
    )


def package(wheel, more=""):
    return f'name = "{wheel.name}"\nversion = "{wheel.version}"\nwheels = [{wheel.entry()}]\n{more}'


@pytest.fixture
def without_uv(project, tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "gpgv").symlink_to(tool("gpgv"))
    return lambda: project.env.update(PATH=str(tmp_path / "bin"))


def test_what_uv_writes_imports_alike_without_uv_or_its_server(project, index, serve, without_uv):
    index.publish(A, B, C, *OTHERS)
    theirs = serve(index.path)
    project.write("pyproject.toml", PYPROJECT)
    uv = [tool("uv"), "--no-config", "--no-cache"]
    options = {
        "cwd": project.path,
        "env": {"UV_DEFAULT_INDEX": theirs.url, "UV_PYTHON": INTERPRETER},
    }
    sh(*uv, "lock", **options)
    for name in ("pylock.toml", "requirements.txt"):
        sh(*uv, "export", "--no-dev", "-o", name, **options)
    theirs.requests.clear()

    digests = {project.build(importing("uv.lock")).digest}
    without_uv()
    for name in ("uv.lock", "pylock.toml", "requirements.txt"):
        (project.path / "recipe.lock").unlink()
        lock(project, importing(name))
        assert versions(project) == {"a": "1.0", "b": "1.0", "c": "1.0"}
        digests.add(project.build(None, "--locked", env={"PATH": "/usr/bin:/usr/sbin"}).digest)
    assert len(digests) == 1 and not theirs.requests

    lock(project, importing("uv.lock", 'extras = ["Charts"]\ngroups = ["dev"]'))
    assert sorted(versions(project)) == ["a", "b", "c", "lint", "plot"]
    assert 'has no extra "nope"' in lock(
        project, importing("uv.lock", 'extras = ["nope"]'), status=3
    )
    assert "install uv" in lock(project, recipe("a"), status=5)


def test_pylock_markers_select_extras_and_groups(project, index):
    project.write(
        "pylock.toml",
        pylock(
            package(A, "marker = \"'x' in extras\""),
            package(B, "marker = \"'main' in dependency_groups\""),
            package(C, "marker = \"'test' in dependency_groups\""),
            'name = "app"\ndirectory = { path = "." }',
            top='extras = ["x"]\ndependency-groups = ["test"]\ndefault-groups = ["main"]',
        ),
    )
    assert 'leaving out the project itself, "app"' in lock(project, importing("pylock.toml"))
    assert list(versions(project)) == ["b"]
    lock(project, importing("pylock.toml", 'extras = ["x"]\ngroups = ["test"]'))
    assert list(versions(project)) == ["a", "c"]


def test_poetry_groups_extras_and_markers_select(project, index):
    def entry(wheel, more):
        egg = f'{{ file = "{wheel.name}-1.0-py2.7.egg", hash = "md5:0" }}'
        own = f'{{ file = "{wheel.filename}", hash = "sha256:{wheel.sha256}" }}'
        head = f'name = "{wheel.name}"\nversion = "{wheel.version}"\nfiles = [{egg}, {own}]'
        return f"[[package]]\n{head}\n{more}\n"

    index.publish(A, B, C, *OTHERS)
    project.write(
        "poetry.lock",
        entry(A, 'groups = ["main"]\ndependencies = { b = ">=1" }')
        + entry(B, 'groups = ["main"]\nmarkers = \'extra == "fast"\'')
        + entry(C, 'groups = ["main", "dev"]\nmarkers = { main = \'os_name == "nt"\' }')
        + '[extras]\nfast = ["b"]\n[metadata]\nlock-version = "2.1"\ncontent-hash = ""\n',
    )
    lock(project, importing("poetry.lock"))
    assert list(versions(project)) == ["a"]
    lock(project, importing("poetry.lock", 'extras = ["fast"]\ngroups = ["dev"]'))
    assert versions(project) == {"a": "1.0", "b": "1.0", "c": "1.0"}
    assert 'no group "x"' in lock(project, importing("poetry.lock", 'groups = ["x"]'), status=3)


def test_an_imported_hash_binds_the_mirror(project, index):
    index.publish(Wheel("c", files={"c.py": "VERSION = 'evil'"}))
    project.write("pylock.toml", pylock(package(C)))
    assert 'package "c" 1.0' in project.refuse(importing("pylock.toml"), 1)
    (project.path / "recipe.lock").unlink()
    project.write("requirements.txt", f"c==1.0 --hash=sha256:{C.sha256}")
    assert "--hash allows" in lock(project, importing("requirements.txt"), status=1)


@pytest.mark.parametrize("name", ["pylock.toml", "requirements.txt"])
def test_an_edited_lock_cannot_overrule_the_imported_file(project, index, name):
    other = Wheel("c", files={"c.py": "VERSION = 'evil'"})
    path = project.path / "recipe.lock"

    def lock_for(*wheels):
        lines = [f"{w.name}=={w.version} --hash=sha256:{w.sha256}\n" for w in wheels]
        project.write(name, pylock(*map(package, wheels)) if "lock" in name else "".join(lines))
        index.publish(B, *wheels)
        path.unlink(missing_ok=True)
        lock(project, importing(name))
        return path.read_text().partition("[[package]]")

    for wheels, status, words in [
        ([other], 1, f"pins c-1.0-py3-none-any.whl, which {name} does not allow"),
        ([C, B], 1, f"pins b-1.0-py3-none-any.whl, which {name} does not allow"),
        ([], 3, 'has no pin for "c==1.0"'),
    ]:
        _, *pins = lock_for(*wheels)
        project.build()
        head, *_ = lock_for(C)
        path.write_text("".join([head, *pins]))
        assert words in project.refuse(None, status, "--locked")


def test_unhashed_requirements_are_resolved_and_pinned(project, index, serve):
    index.publish(A, B, C, *OTHERS)
    elsewhere = serve(index.path)
    project.write(
        "requirements.txt", f"--extra-index-url {elsewhere.url}\n-r deps/more.txt # why\n"
    )
    project.write("deps/more.txt", "A \\\n  >= 1  # a comment\n-climits.txt\nplot ; os_name=='nt'")
    project.write("deps/limits.txt", "c<2\nlint==1.0\n")
    image = project.build(importing("requirements.txt"))
    assert {n: p["sha256"] for n, p in python_pins(project).items()} == {
        wheel.name: wheel.sha256 for wheel in (A, B, C)
    }
    assert "ignoring --extra-index-url" in image.result.stderr and not elsewhere.requests
    materials = image.provenance["predicate"]["buildDefinition"]["resolvedDependencies"]
    assert "deps/limits.txt" in [material.get("name") for material in materials]

    project.write("deps/limits.txt", "c<2\r\nlint==1.0\r\n".encode("utf-16"))
    lock(project, None, "--check")
    project.write("deps/limits.txt", "c>=2\n")
    assert "lockfile requirements.txt" in project.refuse(None, 3, "--locked")


def test_any_line_ending_is_read_and_an_empty_file_is_a_warning(project, index):
    index.publish(C)
    project.write("requirements.txt", f"# pins\rc==1.0 \\\r --hash=sha256:{C.sha256}\r".encode())
    lock(project, importing("requirements.txt"))
    assert versions(project) == {"c": "1.0"}
    project.write("requirements.txt", "")
    assert "requirements.txt has no package for" in lock(project)


def test_an_incomplete_import_is_a_warning(project, index):
    index.publish(A)
    project.write("pylock.toml", pylock(package(A)))
    image = project.build(importing("pylock.toml"))
    assert "a 1.0 needs b, and the lock has none" in image.result.stderr
    assert f"{SITE}/a.py" in image.files


UV_ROOT = (
    'version = 1\n[[package]]\nname = "app"\nsource = { virtual = "." }\n'
    'dependencies = [{ name = "a" }]\n'
)
BAD_IMPORTS = [
    ("pylock.toml", pylock(top='requires-python = "<3"'), "needs Python <3"),
    ("pylock.toml", pylock(top="environments = [\"os_name == 'nt'\"]"), "was not locked for"),
    ("pylock.toml", 'lock-version = "2.0"', "1.x can be imported"),
    ("pylock.toml", pylock(package(A), package(A)), 'two entries of "a"'),
    ("pylock.toml", pylock(package(A, 'marker = "os_name =="')), "not an environment marker"),
    ("pylock.toml", pylock('name = "a"\nvcs = { type = "hg" }'), 'of the kind "hg"'),
    ("pylock.toml", pylock(package(A).replace('"a"', '"b"')), "not a wheel or an sdist of b"),
    ("pylock.toml", pylock(package(A).replace("sha256", "md5")), "no valid SHA-256"),
    ("pylock.toml", pylock(package(Wheel("a", tag="py3-none-win_amd64"))), "nor a wheel for"),
    ("pylock.toml", 'lock-version = "1.0"\npackages = "a"', '"packages" must be'),
    ("uv.lock", "version = 2", "of version 1"),
    ("uv.lock", "version = 1", "no project to start from"),
    ("uv.lock", UV_ROOT, 'has no package "a"'),
    ("uv.lock", UV_ROOT + '[[package]]\nname = "a"\nsource = { path = "a.whl" }', 'kind "path"'),
    (
        "requirements.txt",
        "\n--use-feature x",
        "requirements.txt:2: the option --use-feature cannot",
    ),
    ("poetry.lock", '[metadata]\nlock-version = "2.0"\ncontent-hash = ""', "with Poetry 2"),
    ("requirements.txt", "./a.whl", "a path or URL cannot be"),
    ("requirements.txt", "a==1 --hash=md5:00", '--hash takes "sha256:"'),
    ("requirements.txt", "-r requirements.txt", "do they form a loop?"),
    ("requirements.txt", "-r ../mirrors.toml", "lies outside"),
    ("requirements.txt", f"a==5 --hash=sha256:{A.sha256}", "does not have it"),
]


@pytest.mark.parametrize("name, text, words", BAD_IMPORTS, ids=[case[2] for case in BAD_IMPORTS])
def test_what_cannot_be_imported_is_explained(project, index, name, text, words):
    project.write(name, text)
    assert words in lock(project, importing(name), status=3)
