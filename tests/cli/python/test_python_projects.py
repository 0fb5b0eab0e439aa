"""What comes from no index: local projects, and requirements from git or a URL."""

import hashlib
import json
import shutil

import pytest

from support.debian import File, make_tar
from support.forge import ForgeHandler, Repository
from support.machine import needs_root
from support.python import (
    SITE,
    Sdist,
    Wheel,
    check,
    lock,
    metadata,
    python_pins,
    recipe,
    versions,
)

# A project is its METADATA and its modules. Only a running backend asks for "late".
BACKEND = """
import glob, hashlib, os, zipfile

def get_requires_for_build_wheel(*_):
    return ["late"]

def pack(folder, files):
    import late
    text = open("METADATA").read()
    text = text.replace("SCM", os.environ.get("SETUPTOOLS_SCM_PRETEND_VERSION", "0"))
    files["x-1.dist-info/METADATA"] = text
    files["x-1.dist-info/WHEEL"] = "Wheel-Version: 1.0"
    rows = [f"{n},sha256={hashlib.sha256(t.encode()).hexdigest()},\\n" for n, t in files.items()]
    files["x-1.dist-info/RECORD"] = "".join(rows)
    with zipfile.ZipFile(f"{folder}/x.whl", "w") as wheel:
        for name, text in files.items():
            wheel.writestr(name, text)
    return "x.whl"

def build_wheel(folder, *_):
    open("litter", "w").close()
    return pack(folder, {name: open(name).read() for name in glob.glob("*.py")})

def build_editable(folder, *_):
    open("generated.py", "w").write(f"TOOL = {os.path.exists('/compiler')}")
    open("/left-behind", "w").close()
    return pack(folder, {"x.pth": os.getcwd()})

get_requires_for_build_editable = get_requires_for_build_wheel
"""
BUILD_SYSTEM = '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"\n'
COPY = '[[file]]\npath = "/app"\nsource = "app"\n'
AGENT = '[[user]]\nname = "agent"\nuid = 1000\n'


def sources(name, version="1.0", requires=()):
    text = metadata(name, version, requires)
    return {"pyproject.toml": BUILD_SYSTEM, "METADATA": text, f"{name}.py": "X = 1\n"}


def write_app(project, *requires, version="0.1.dev3"):
    for name, text in sources("app", version, requires).items():
        project.write(f"app/{name}", text)


@pytest.fixture(autouse=True)
def backend(index):
    index.publish(Wheel("backend", files={"backend.py": BACKEND}), Wheel("late"), Wheel("a"))


@pytest.fixture
def forge(project, serve, tmp_path):
    """A folder of repositories and files, which answers for https://forge.example.com."""
    folder = tmp_path / "forge"
    folder.mkdir()
    git = serve(folder, ForgeHandler).url
    project.approve("forge", git, replaces=["https://forge.example.com"])
    project.approve("files", serve(folder).url, replaces=["https://files.example.com"])
    return folder


@needs_root
def test_an_editable_project_is_locked_installed_and_listed(project, index):
    index.publish(Wheel("plugin", requires=["app"]), Wheel("app", "9.0"), Wheel("unused"))
    write_app(project, "a", "plugin; extra == 'test'", "unused; extra == 'docs'")
    text = recipe(
        python='editable = ["/app[test]"]\nowner = "agent"',
        rest=f'{AGENT}{COPY}owner = "agent"\n'
        + check("import app, generated, plugin; assert app.__file__ == '/app/app.py'"),
    )
    image = project.build(text)
    assert versions(project) == {"a": "1.0", "plugin": "1.0"}
    assert versions(project, build_for="/app") == {"backend": "1.0", "late": "1.0"}
    assert "/left-behind" not in image.files
    for path in ("/app/generated.py", "/opt/venv", SITE, f"{SITE}/a.py"):
        assert image.files[path].uid == 1000
    record = json.loads(image.files[f"{SITE}/x-1.dist-info/direct_url.json"].text)
    assert record == {"url": "file:///app", "dir_info": {"editable": True}}
    edges = {d["ref"]: d.get("dependsOn") for d in image.sbom("cdx")["dependencies"]}
    assert edges["pkg:pypi/app@0.1.dev3"] == ["pkg:pypi/a@1.0", "pkg:pypi/plugin@1.0"]
    shutil.rmtree(project.cache)
    assert project.build(None, "--locked", output="cold").digest == image.digest


def test_a_plain_project_follows_edits_of_its_definition(project, index):
    index.publish(Wheel("b"))
    write_app(project, "a")
    image = project.build(recipe(python='projects = ["/app"]', rest=COPY))
    assert f"{SITE}/app.py" in image.files and "/app/litter" not in image.files
    project.write("app/app.py", "X = 2\n")
    lock(project, None, "--check")
    write_app(project, "a", "b")
    assert "has changed since it was locked" in project.refuse(None, 3, "--locked")
    project.write("app/pyproject.toml", BUILD_SYSTEM + "# now with b\n")
    assert "project /app" in project.refuse(None, 3, "--locked")
    lock(project)
    assert list(versions(project)) == ["a", "b"]


def test_a_lockfile_decides_the_dependencies_of_its_project(project, index):
    pinned = index.publish(Wheel("b"), Wheel("b", "2.0"))
    write_app(project, "b")
    project.write("requirements.txt", f"-e .\nb==1.0 \\\n  --hash=sha256:{pinned.sha256}\n")
    imported = 'lockfile = "requirements.txt"\n'
    assert "leaving out the project itself" in lock(project, recipe(python=imported))
    said = lock(project, recipe(python=imported + 'editable = ["/app"]', rest=COPY))
    assert "leaving out" not in said and versions(project) == {"b": "1.0"}


def test_build_tools_may_stay_in_another_stage(project):
    write_app(project)
    stage = (
        '[stage.tools]\napt = { suite = "test", updates = false, essential = false, '
        'scripts = false, packages = ["python3"] }\n'
        '[[stage.tools.file]]\npath = "/compiler"\ntext = ""\n'
    )
    image = project.build(
        recipe(python='editable = ["/app"]\nbuild_stage = "tools"', rest=COPY + stage)
    )
    assert image.files["/app/generated.py"].text == "TOOL = True"
    assert "/compiler" not in image.files

    # The stage's own copy gives the same cache key, and is still no project of the image.
    moved = recipe(
        python='editable = ["/app"]\nbuild_stage = "tools"',
        rest=stage + COPY.replace("[[file]]", "[[stage.tools.file]]"),
    )
    project.build(moved + '[[file]]\npath = "/app"\nsource = "/app"\nstage = "tools"\n')
    assert "the image has no such folder" in project.refuse(moved, 3)


def test_requirements_come_from_git_and_urls_on_approved_mirrors(project, forge):
    wheel = Wheel("w", requires=["a"])
    (forge / wheel.filename).write_bytes(wheel.content)
    place = f"https://files.example.com/{wheel.filename}"
    files = sources("tool", "SCM", [f"w @ {place}#md5={hashlib.md5(wheel.content).hexdigest()}"])
    repository = Repository(forge / "tool.git")
    commit = repository.commit({f"lib/{name}": text for name, text in files.items()})
    repository.git("tag", "v2.5", commit)
    url = "git+ssh://git@forge.example.com/tool.git@v2.5#subdirectory=lib"
    image = project.build(recipe(f"tool @ {url}", rest=check("import a, tool, w")))
    assert versions(project) == {"a": "1.0", "tool": "2.5", "w": "1.0"}
    pin = python_pins(project)["tool"]
    assert (pin["mirror"], pin["path"], pin["commit"]) == ("forge", "tool.git", commit)
    assert commit in image.files[f"{SITE}/x-1.dist-info/direct_url.json"].text
    lock(project, None, "--verify")

    repository.git("tag", "-f", "v2.5", repository.commit({"lib/pyproject.toml": "broken"}))
    lock(project, recipe(f"tool @ {url}", "a"))
    shutil.rmtree(project.cache)
    assert project.build(None, "--locked").digest == image.digest
    (forge / wheel.filename).write_bytes(Wheel("w", files={}).content)
    assert "does not have the pinned file" in lock(project, None, "--verify", status=1)


def test_imported_locks_bring_their_git_and_url_packages(project, forge):
    commit = Repository(forge / "tool").commit(sources("tool", "SCM"))
    sdist = Sdist("s", files=sources("s"))
    (forge / sdist.filename).write_bytes(sdist.content)
    git, url = "https://forge.example.com/tool", f"https://files.example.com/{sdist.filename}"
    tool, s = 'name = "tool"\nversion = "3.1"\n', 'name = "s"\nversion = "1.0"\n'
    texts = {
        "uv.lock": 'version = 1\n[[package]]\nname = "app"\nsource = { virtual = "." }\n'
        'dependencies = [{ name = "tool" }, { name = "s" }]\n'
        f'[[package]]\n{tool}source = {{ git = "{git}?branch=main#{commit}" }}\n'
        f'[[package]]\n{s}source = {{ url = "{url}" }}\n'
        f'sdist = {{ hash = "sha256:{sdist.sha256}" }}\n',
        "pylock.toml": f'lock-version = "1.0"\n[[packages]]\n{tool}'
        f'vcs = {{ type = "git", url = "{git}", commit-id = "{commit}" }}\n[[packages]]\n{s}'
        f'archive = {{ url = "{url}", hashes = {{ sha256 = "{sdist.sha256}" }} }}\n',
        "poetry.lock": 'metadata = { lock-version = "2.1", content-hash = "" }\n'
        f'[[package]]\n{tool}groups = ["main"]\n'
        f'source = {{ type = "git", url = "{git}", resolved_reference = "{commit}" }}\n'
        f'[[package]]\n{s}groups = ["main"]\nsource = {{ type = "url", url = "{url}" }}\n'
        f'files = [{{ file = "{sdist.filename}", hash = "sha256:{sdist.sha256}" }}]\n',
    }
    for name, text in texts.items():
        project.write(name, text)
        lock(project, recipe(python=f'lockfile = "{name}"'))
        assert versions(project) == {"s": "1.0", "tool": "3.1"}
        assert python_pins(project)["s"]["from"] == f"{url}#sha256={sdist.sha256}"
        path = project.path / "recipe.lock"
        path.write_text(path.read_text().replace(f'commit = "{commit}', f'commit = "{"1" * 40}'))
        assert f"which {name} does not allow" in project.refuse(None, 1, "--locked")
        path.unlink()


def test_an_index_never_stands_in_for_the_url_that_an_sdist_names(project, index):
    elsewhere = "a @ https://other.example.com/a-1.0-py3-none-any.whl ; extra == 'more'"
    index.publish(Sdist("s", files=sources("s"), requires=[elsewhere]))
    lock(project, recipe("s"))
    assert list(versions(project)) == ["s"]
    project.write("recipe.toml", recipe("s[more]"))
    result = project.run("lock", "recipe.toml", status=None)
    assert result.returncode and "other.example.com" in result.stderr


def test_an_sdist_needs_no_top_folder(project, index):
    flat = Sdist("flat")
    flat.content = make_tar({name: File(text) for name, text in sources("flat").items()})
    index.publish(flat)
    image = project.build(recipe("flat", python='build_packages = ["late"]'))
    assert f"{SITE}/flat.py" in image.files


@pytest.mark.parametrize(
    "packages, python, status, words",
    [
        ([], 'editable = ["."]', 3, '"." is not a folder of the image'),
        ([], 'editable = ["/a[x"]', 3, "is not a list of extras"),
        ([], 'editable = ["/a"]\nprojects = ["/a/"]', 3, "/a is listed twice"),
        ([], 'editable = ["/none"]', 3, "the project /none: the image has no such folder"),
        ([], 'projects = ["/usr"]', 3, "/usr has neither a pyproject.toml nor a setup.py"),
        (["a @ file:///a.whl"], "", 3, "only an https: or a git+https: URL"),
        (["a @ https://other.example.com/a.whl"], "", 1, "is on no approved mirror"),
        (["a @ https://files.example.com/w.whl?key=secret"], "", 3, "has a query"),
        (["a @ https://files.example.com/w.whl"], "", 3, 'calls itself "w"'),
        ([f"w @ https://files.example.com/w.whl#sha256={'1' * 64}"], "", 1, "1111"),
        ([f"w @ https://files.example.com/w.whl#sha512={'1' * 128}"], "", 1, "the SHA-512 is"),
        ([f"w @ https://files.example.com/w.whl#md5={'1' * 32}"], "", 1, "the MD5 is"),
        (["w @ https://files.example.com/w.whl#sha224=1"], "", 3, "cannot be checked"),
        ([f"w @ git+https://forge.example.com/w#sha256={'1' * 64}"], "", 3, "has no file whose"),
    ],
    ids=range(14),
)
def test_a_mistake_is_explained(project, forge, packages, python, status, words):
    (forge / "w.whl").write_bytes(Wheel("w").content)
    said = lock(project, recipe(*packages, python=python), status=status)
    assert words in said and "secret" not in said
