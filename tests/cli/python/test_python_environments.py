"""Which interpreter is used, how many environments there are, and which index serves what."""

import pytest

from support.machine import tool
from support.python import (
    INTERPRETER,
    SERIES,
    SITE,
    Index,
    Sdist,
    Wheel,
    check,
    interpreter_files,
    lock,
    python_pins,
    recipe,
    versions,
)

HOME = "/opt/own"
PATCHLEVEL = f'#define PY_VERSION              "{SERIES}.99"\n'


@pytest.fixture
def own_python(project):
    """A [[file]] that puts an interpreter, which no package knows of, beneath HOME."""
    for path, file in interpreter_files().items():
        moves = ".so" not in path or "/python3" in path
        place = path.replace("/usr", HOME, 1) if moves else path
        project.write(f"root{place}", file.content).chmod(0o755)
    project.write(f"root{HOME}/include/python{SERIES}/patchlevel.h", PATCHLEVEL)
    project.write(f"root{HOME}/lib/python{SERIES}/site-packages/README", "")
    return '[[file]]\npath = "/"\nsource = "root"\n'


def test_the_interpreter_may_be_named_or_found_on_path(project, index, own_python):
    index.publish(Wheel("a", requires=[f"b; python_full_version == '{SERIES}.99'"]), Wheel("b"))
    program = f"{HOME}/bin/{INTERPRETER.name}"
    head = '[image]\nname = "test"\n'
    named = f'{head}[python]\npackages = ["a"]\ninterpreter = "{program}"\n{own_python}'
    image = project.build(named + check(f"import b, sys; assert sys.base_prefix == '{HOME}'"))
    assert image.files["/opt/venv/bin/python"].link == program

    stage = "[stage.own]\n" + own_python.replace("[[file", "[[stage.own.file")
    on_path = f'{head}env = {{ PATH = "{HOME}/bin" }}\n[base]\nstage = "own"\n{stage}'
    image = project.build(f'{on_path}[python]\npackages = ["a"]\nprefix = "{HOME}"\n')
    assert f"{HOME}/lib/python{SERIES}/site-packages/b.py" in image.files
    assert not [path for path in image.files if "pyvenv" in path]

    for wrong, words in [("/none", "is not in the image"), (HOME, "is not a CPython 3")]:
        assert words in lock(project, named.replace(program, wrong), status=3)


def test_each_environment_has_its_own_pins_and_the_first_is_on_path(project, index):
    index.publish(Wheel("a"), Wheel("b"))
    lock(project, recipe("a"))
    index.publish(Wheel("a", "2.0"))
    second = '[[python]]\nprefix = "/opt/tool"\npackages = ["a", "b"]\n'
    text = recipe("a", rest=second + check("import a; assert a.VERSION == '1.0'"))
    image = project.build(text.replace("\n[python]", "\n[[python]]"))
    pins = [p for p in project.lock()["package"] if p["ecosystem"] == "pypi"]
    assert [(p["name"], p["version"], p["environment"]) for p in pins] == [
        ("a", "1.0", "/opt/venv"),
        ("a", "2.0", "/opt/tool"),
        ("b", "1.0", "/opt/tool"),
    ]
    assert "2.0" in image.files[SITE.replace("venv", "tool") + "/a.py"].text
    assert [c["version"] for c in image.components if c["name"] == "a"] == ["1.0", "2.0"]
    assert "recipe.toml:" in project.run("why", "out", "b").stdout
    twice = text.replace("\n[python]", "\n[[python]]").replace("/opt/tool", "/opt/venv/x")
    assert "already has /opt/venv" in lock(project, twice, status=3)


@pytest.fixture
def cpu(project, serve, tmp_path):
    """A second index, which answers 403 for what it lacks."""
    cpu = Index(tmp_path / "cpu")
    server = serve(cpu.path)

    def forbid(handler):
        is_missing = not (cpu.path / handler.path[1:]).exists()
        return is_missing and (handler.send_error(403) or True)

    server.intercept = forbid
    cpu.url = server.url
    project.approve("cpu", cpu.url)
    return cpu


BOTH = 'mirrors = ["cpu", "pypi"]\n'


def test_the_first_index_that_has_a_project_serves_it(project, index, cpu):
    cpu.publish(Wheel("lib", "1.0+cpu", requires=["other"]))
    index.publish(Wheel("lib", "99.0"), Wheel("other"))
    image = project.build(recipe("lib", python=BOTH))
    assert {n: (p["version"], p["mirror"]) for n, p in python_pins(project).items()} == {
        "lib": ("1.0+cpu", "cpu"),
        "other": ("1.0", "pypi"),
    }
    assert 'mirror "cpu" answers 403' in image.result.stderr
    assert 'mirrors "cpu" and "pypi"' in lock(project, recipe("lib>2", python=BOTH), status=3)

    project.approve("cpu", cpu.url, token_env="TOKEN")
    project.env["TOKEN"] = "expired"
    assert "403" in lock(project, recipe("other", python=BOTH), status=4)
    project.approve("cpu", cpu.url, client_cert="expired.pem")
    assert "403" in lock(project, recipe("other", python=BOTH), status=4)


def test_each_file_of_an_imported_lock_comes_from_its_own_index(project, index, cpu):
    lib = cpu.publish(Wheel("lib", "1.0+cpu"), Wheel("other", "0.9"))
    other = index.publish(Wheel("other"), Wheel("lib"))
    packages = "".join(
        f'[[package]]\nname = "{w.name}"\nversion = "{w.version}"\n'
        f'source = {{ registry = "https://{w.name}.example.com" }}\n'
        f'wheels = [{{ url = "https://example.com/{w.filename}", hash = "sha256:{w.sha256}" }}]\n'
        for w in (lib, other)
    )
    project.write(
        "uv.lock",
        'version = 1\n[[package]]\nname = "app"\nsource = { virtual = "." }\n'
        'dependencies = [{ name = "lib" }, { name = "other" }, { name = "shared" }]\n'
        f'[[package]]\nname = "shared"\nsource = {{ editable = "../shared" }}\n{packages}',
    )
    project.write(
        "requirements.txt",
        "".join(f"{w.name}=={w.version} --hash=sha256:{w.sha256}\n" for w in (lib, other)),
    )
    assert '"mirrors"' in lock(project, recipe(python='lockfile = "uv.lock"'), status=4)
    for name in ("requirements.txt", "uv.lock"):
        said = lock(project, recipe(python=f'{BOTH}lockfile = "{name}"'))
        assert [pin["mirror"] for pin in python_pins(project).values()] == ["cpu", "pypi"]
    assert 'warning: uv.lock: leaving out the local project "../shared"' in said


def test_packages_join_a_lockfile_without_moving_it(project, index):
    old = index.publish(Wheel("a"), Wheel("a", "2.0"))
    index.publish(Wheel("b", requires=["a"]), Wheel("b", "2.0", requires=["a>=2"]))
    project.write("requirements.txt", f"a==1.0 --hash=sha256:{old.sha256}")
    imported = 'lockfile = "requirements.txt"\npackages = '
    project.build(recipe(python=imported + '["b"]'))
    assert versions(project) == {"a": "1.0", "b": "1.0"}
    assert "no versions" in lock(project, recipe(python=imported + '["b>=2"]'), status=3)


def test_the_lock_does_not_depend_on_what_uv_says(project, index, tmp_path):
    index.publish(Wheel("a"), Wheel("a", "2.0", requires=["b"]), Wheel("setuptools", "70"))
    index.publish(Sdist("b", requires=["c>1", "d"]), Wheel("c"), Sdist("c", "2.0"))
    index.publish(Wheel("d"), Sdist("d", "2.0"))
    mute = tmp_path / "bin" / "uv"
    mute.parent.mkdir()
    mute.write_text(f'#!/bin/sh\nexec {tool("uv")} "$@" 2>/dev/null\n')
    mute.chmod(0o755)
    project.env["PATH"] = f"{mute.parent}:{project.env['PATH']}"
    lock(project, recipe("a>1"))
    assert versions(project) == {"a": "2.0", "b": "1.0", "c": "2.0", "d": "1.0"}
