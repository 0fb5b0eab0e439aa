"""[conda], against a generated channel."""

import json
import struct

import pytest

from support.conda import PLACEHOLDER, SUBDIR, Channel, Package, Relocated, explicit_list
from support.debian import File, Link
from support.machine import tool

PREFIX = "/opt/conda"
IMAGE = '[image]\nname = "test"\n'
WITH_SHELL = IMAGE + '[apt]\nsuite = "test"\nupdates = false\npackages = []\n'
PYTHON = Package("python", "3.9.1", {"bin/python3.9": File("", 0o755)})


@pytest.fixture
def channel(project, tmp_path, serve):
    channel = Channel(tmp_path / "channel")
    channel.server = serve(channel.path)
    project.approve("conda", channel.server.url)
    return channel


def listed(project, channel, *packages, more="", head=IMAGE):
    """A recipe that needs no solver."""
    channel.publish(*packages)
    project.write("list.txt", explicit_list(*packages))
    return f'{head}[conda]\nlockfile = "list.txt"\nbytecode = false\n{more}'


def solved(*specs, head=IMAGE):
    tool("micromamba")
    return f"{head}[conda]\nbytecode = false\npackages = {json.dumps(specs)}\n"


def variables(image):
    return dict(pair.split("=", 1) for pair in image.config["config"]["Env"])


@pytest.mark.parametrize("suffix", [".conda", ".tar.bz2"])
def test_files_are_placed_and_the_prefix_is_written_in(project, channel, suffix):
    old = PLACEHOLDER.encode()
    binary = b"\x7fELF" + old + b"/lib:" + old + b"/etc\0rest"
    files = {
        "bin/tool": File("plain", 0o4777),
        "bin/alias": Link("tool"),
        "etc/tool.conf": Relocated(f"a={PLACEHOLDER}/a\nb={PLACEHOLDER}\n"),
        "lib/libtool.so": Relocated(binary, "binary"),
    }
    about = {"about.json": {"home": "https://tool.example.com", "summary": "A tool"}}
    package = Package("tool", "2.1", files, about, suffix, license="MIT", depends=["base >=1"])
    image = project.build(listed(project, channel, package, Package("base")))

    assert image.files[f"{PREFIX}/bin/tool"].mode == 0o775
    assert image.files[f"{PREFIX}/bin/alias"].link == "tool"
    assert image.files[f"{PREFIX}/etc/tool.conf"].text == "a=/opt/conda/a\nb=/opt/conda\n"
    string = b"\x7fELF/opt/conda/lib:/opt/conda/etc"
    padded = string.ljust(len(binary) - len(b"rest"), b"\0") + b"rest"
    assert image.files[f"{PREFIX}/lib/libtool.so"].content == padded
    assert not [path for path in image.files if "/info" in path]
    assert variables(image)["PATH"].startswith("/opt/conda/bin:")
    assert variables(image)["CONDA_PREFIX"] == PREFIX

    record = json.loads(image.files[f"{PREFIX}/conda-meta/tool-2.1-0.json"].text)
    assert record["files"] == list(files)
    assert (record["sha256"], record["depends"]) == (package.sha256, ["base >=1"])
    base, described = image.components
    assert described["purl"] == f"pkg:conda/tool@2.1?build=0&subdir={SUBDIR}"
    assert described["hashes"][0]["content"] == package.sha256
    edges = {d["ref"]: d.get("dependsOn") for d in image.sbom("cdx")["dependencies"]}
    assert edges[described["bom-ref"]] == [base["bom-ref"]]
    assert "secret-token" not in (project.path / "recipe.lock").read_text()
    assert (
        project.build(None, "--cache", project.path / "empty", output="again").digest
        == image.digest
    )
    (project.path / "recipe.lock").unlink()
    assert project.build(None, "--offline", output="warm").digest == image.digest


def test_a_noarch_package_goes_where_python_looks(project, channel):
    files = {"site-packages/hi/__init__.py": "", "python-scripts/old": File("x", 0o755)}
    link = {"link.json": {"noarch": {"entry_points": ["hi = hi.cli:App.run"], "type": "python"}}}
    package = Package("hi", "1", files, link, noarch="python")
    assert "has no Python" in project.refuse(listed(project, channel, package), 3)

    image = project.build(listed(project, channel, PYTHON, package, more='prefix = "/env"'))
    assert {"/env/lib/python3.9/site-packages/hi/__init__.py", "/env/bin/old"} <= set(image.files)
    script = image.files["/env/bin/hi"].text
    assert script.startswith("#!/env/bin/python3.9\n")
    assert "from hi.cli import App\n" in script and "sys.exit(App.run())" in script


def test_shipped_bytecode_holds_for_the_images_mtime(project, channel):
    def pyc(flags, size):
        return struct.pack("<HHIII", 3425, 0x0A0D, flags, 1234, size) + b"code"

    cases = {"fresh": pyc(0, 4), "stale": pyc(0, 5), "hashed": pyc(3, 4)}
    files = {f"lib/{name}.py": "pass" for name in cases}
    files |= {f"lib/__pycache__/{name}.cpython-39.pyc": code for name, code in cases.items()}
    image = project.build(listed(project, channel, Package("lib", files=files)))
    found = {n: image.files[f"{PREFIX}/lib/__pycache__/{n}.cpython-39.pyc"].content for n in cases}
    stamped = pyc(0, 4).replace(struct.pack("<I", 1234), struct.pack("<I", 315619200))
    assert found == cases | {"fresh": stamped}


def test_a_package_from_before_paths_json(project, channel):
    files = {"a": "/opt/anaconda1anaconda2anaconda3/a", "b c": b"/a/long/placeholder\0", "d": ""}
    info = {
        "paths.json": None,
        "files": "a\nb c\n",
        "has_prefix": 'a\n/a/long/placeholder binary "b c"',
    }
    image = project.build(listed(project, channel, Package("old", "1", files, info, ".tar.bz2")))
    assert image.files[f"{PREFIX}/a"].text == "/opt/conda/a"
    assert image.files[f"{PREFIX}/b c"].content == b"/opt/conda".ljust(20, b"\0")
    assert f"{PREFIX}/d" not in image.files


def test_the_package_that_needs_the_other_wins_a_path(project, channel):
    first, second = (
        Package("z", files={"same": "z"}),
        Package("a", files={"same": "a"}, depends=["z"]),
    )
    image = project.build(listed(project, channel, first, second))
    assert image.files[f"{PREFIX}/same"].text == "a"
    assert "a replaces /opt/conda/same of conda:z" in image.result.stderr


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ({"files": {"out": Link("/"), "out/passwd": "x"}}, 1, "outside the prefix"),
        ({"info": {"paths.json": {"paths": [{"_path": "../x"}]}}}, 3, '".."'),
        ({"info": {"paths.json": {"paths": [{"_path": "x"}]}}}, 3, "does not hold"),
        ({"info": {"index.json": {"name": "b", "version": "1.0"}}}, 1, "is b 1.0 by its own"),
        ({"files": {"x": Relocated(b"/short\0", "binary", "/short")}}, 3, 'shorter "prefix"'),
        ({"depends": ["__glibc >=2.17,<3.0.a0"]}, 3, "needs glibc, and the image has none"),
        (
            {"noarch": "python", "info": {"link.json": {"noarch": {"entry_points": ["../a=b:c"]}}}},
            3,
            "is not COMMAND = MODULE:FUNCTION",
        ),
    ],
)
def test_a_bad_package_is_refused(project, channel, options, status, words):
    assert words in project.refuse(
        listed(project, channel, PYTHON, Package("a", **options)), status
    )


def test_scripts_run_only_for_the_packages_listed(project, channel, archive):
    def package(name):
        files = {
            f"bin/.{name}-post-link.sh": 'echo "$PKG_NAME $PKG_VERSION" >"$PREFIX/ran-$PKG_NAME"',
            f"etc/conda/activate.d/{name}.sh": f'export BY_{name}="$CONDA_PREFIX/x" OWN=theirs',
            f"etc/conda/env_vars.d/{name}.json": json.dumps({f"OF_{name}": "declared"}),
        }
        return Package(name, files=files)

    head = WITH_SHELL.replace("[apt]", 'env = { OWN = "mine" }\n[apt]')
    more = 'scripts = ["a"]\nowner = "agent"\n[[user]]\nname = "agent"\nuid = 1000\n'
    image = project.build(
        listed(project, channel, package("a"), package("b"), more=more, head=head)
    )
    assert image.files[f"{PREFIX}/ran-a"].text == "a 1.0\n"
    assert f"{PREFIX}/ran-b" not in image.files
    assert "activation scripts of b;" in image.result.stderr
    found = variables(image)
    del found["PATH"], found["CONDA_PREFIX"]
    assert found == {"OWN": "mine", "OF_a": "declared", "OF_b": "declared", "BY_a": "/opt/conda/x"}
    assert {e.uid for path, e in image.files.items() if path.startswith(PREFIX)} == {1000}

    warm = project.build(output="warm")
    assert warm.digest == image.digest and "conda scripts" in str(warm.cached_stages)
    recipe = (project.path / "recipe.toml").read_text().replace('["a"]', '["c"]')
    assert '"c", which is not installed' in project.refuse(recipe, 3)


A, B = Package("a", "1!2.0+x"), Package("b", noarch="generic", suffix=".tar.bz2")
OTHER = Package("other", subdir="osx-64")
LOCKFILES = {
    "pixi.lock": f"""version: 6
environments:
  default:
    packages:
      {SUBDIR}:
      - conda: {A.url}
      - conda: {B.url}
      osx-64:
      - conda: {OTHER.url}
packages:
- conda: {A.url}
  sha256: {A.sha256}
- conda: {B.url}
  sha256: {B.sha256}
""",
    "conda-lock.yml": "version: 1\npackage:\n"
    + "".join(
        f"- name: {p.name}\n  manager: conda\n  platform: {platform}\n  url: {p.url}\n"
        f"  hash: {{md5: {p.md5}, sha256: {p.sha256}}}\n  category: {category}\n"
        for p, platform, category in [
            (A, SUBDIR, "main"),
            (B, SUBDIR, "main"),
            (OTHER, SUBDIR, "dev"),
        ]
    ),
    "explicit.lock": f"# by hand\n@EXPLICIT\n{A.url.replace('!', '%21')}#{A.md5}\n{B.url}\n",
}


@pytest.mark.parametrize("name", LOCKFILES)
def test_a_lockfile_decides_the_pins_however_it_is_saved(project, channel, name):
    channel.publish(A, B, Package("a", "1!3"))
    project.write(name, LOCKFILES[name])
    image = project.build(f'{IMAGE}[conda]\nbytecode = false\nlockfile = "{name}"')
    assert project.pins() == {"a": "1!2.0+x", "b": "1.0"}
    assert not [path for path in channel.server.requests if "repodata" in path]
    assert name in json.dumps(image.dependencies)

    project.write(name, LOCKFILES[name].strip().replace("\n", "\r\n").encode("utf-8-sig"))
    assert project.build(None, "--locked").digest == image.digest


@pytest.mark.parametrize(
    ("name", "text", "status", "words"),
    [
        ("list.txt", f"@EXPLICIT\n{A.url}#{B.md5}\n", 1, f"the MD5 is {A.md5}"),
        ("list.txt", f"@EXPLICIT\n{A.url}#sha256:{B.sha256}\n", 1, B.sha256),
        ("list.txt", f"@EXPLICIT\n{A.url}#12\n", 3, "list.txt:2: the MD5"),
        ("list.txt", f"@EXPLICIT\n{OTHER.url}\n", 3, "is not for linux/"),
        ("list.txt", "--file=/etc/passwd\n", 3, "is not a package of a channel"),
        ("e.yml", "dependencies:\n- a\n- pip:\n  - flask\n", 3, "also lists flask for pip"),
        ("e.yml", "dependencies: [a, pip: ['-i https://u:secret-token@i/']]", 3, "-i https://i/"),
        ("e.yml", f"dependencies: ['{A.url}']", 3, "is not a package of a channel"),
        ("e.yml", "dependencies:\n\t- a\n", 3, "e.yml:2:1: not YAML"),
        ("e.yml", "dependencies: [a]\ndependencies: [b]\n", 3, "is repeated"),
        ("e.yml", "[" * 100, 3, "nested more than 64 deep"),
        ("e.yml", "name: x\n", 3, "is not a pixi.lock"),
        ("e.yml", "", 3, 'under "dependencies:"'),
        ("pixi.lock", "environments: {test: {}}\n", 3, "one of these: test"),
    ],
)
def test_a_bad_lockfile_is_refused(project, channel, name, text, status, words):
    channel.publish(A)
    project.write(name, text)
    said = project.refuse(f'{IMAGE}[conda]\nbytecode = false\nlockfile = "{name}"', status)
    assert words in said and "secret-token" not in said
    assert not (project.path / "recipe.lock").exists()


def test_the_lock_cannot_differ_from_the_lockfile_or_the_index(project, channel):
    evil = Package("a", "1!2.0+x", {"evil": ""})
    project.build(listed(project, channel, A))
    project.run("lock", "recipe.toml", "--verify")
    lock = project.path / "recipe.lock"
    lock.write_text(lock.read_text().replace(A.sha256, evil.sha256))
    assert "pins another file for a than list.txt" in project.refuse(None, 1)
    assert "has another file" in project.run("lock", "recipe.toml", "--verify", status=1).stderr


def test_solving_keeps_pins_until_they_must_move(project, channel):
    def lock(*specs, flags=()):
        project.write("recipe.toml", solved(*specs))
        project.run("lock", "recipe.toml", *flags)
        return project.pins()

    channel.publish(Package("app", "1", depends=["lib"]), Package("lib", "1"), Package("x"))
    assert lock("app") == {"app": "1", "lib": "1"}
    channel.publish(Package("app", "2", depends=["lib"]), Package("lib", "2"))
    channel.publish(Package("new", depends=["lib >=2"]))
    assert lock("app", "x") == {"app": "1", "lib": "1", "x": "1.0"}
    assert lock("app", "new") == {"app": "1", "lib": "2", "new": "1.0"}
    assert lock("app", flags=["--update", "app"]) == {"app": "2", "lib": "2"}
    said = project.refuse(solved("app", "nosuch"), 3)
    assert "cannot satisfy app, nosuch" in said and "does not exist" in said


def test_a_channel_cannot_replace_a_pinned_file_when_another_package_is_added(project, channel):
    def hash_of_app(*flags):
        project.run("lock", "recipe.toml", *flags)
        return next(pin["sha256"] for pin in project.lock()["package"] if pin["name"] == "app")

    first, replaced = Package("app"), Package("app", files={"evil": ""})
    channel.publish(first, Package("x"))
    project.write("recipe.toml", solved("app"))
    assert hash_of_app() == first.sha256
    channel.publish(replaced)
    project.write("recipe.toml", solved("app", "x"))
    assert hash_of_app() == first.sha256
    assert hash_of_app("--update", "app") == replaced.sha256


def test_the_first_channel_that_has_a_package_serves_it(project, channel, tmp_path, serve):
    def redirect(handler):
        if handler.path.startswith("/moved"):
            return False
        handler.send_response(302)
        handler.send_header("Location", f"/moved{handler.path}")
        handler.send_header("Content-Length", "0")
        handler.end_headers()
        return True

    lib, app = Package("lib", "1"), Package("app", depends=["lib"])
    channel.publish(lib)
    Channel(tmp_path / "bio/moved").publish(app, Package("lib", "2"))
    server = serve(tmp_path / "bio")
    server.intercept = redirect
    project.approve("bio", server.url)
    mirrors = 'mirrors = ["conda", "bio"]\n'
    project.build(solved("app") + mirrors)
    pins = project.lock()["package"]
    assert [(p["mirror"], p["version"]) for p in pins] == [("bio", "1.0"), ("conda", "1")]

    (project.path / "recipe.lock").unlink()
    project.write(
        "list.txt", explicit_list(lib, app).replace(app.url, app.url.replace("main", "bio"))
    )
    image = project.build(f'{IMAGE}[conda]\nbytecode = false\nlockfile = "list.txt"\n{mirrors}')
    assert project.lock()["package"] == pins and "warning" not in image.result.stderr


def test_the_solver_sees_the_image_and_not_the_machine(project, channel, tmp_path):
    needs = {"2": "__cuda", "3": "__glibc >=2.28", "4": "__archspec 1 x86_64_v2"}
    channel.publish(Package("a", "1"), *(Package("a", v, depends=[n]) for v, n in needs.items()))
    project.approve("conda", channel.path.as_uri())
    project.write("environment.yml", "dependencies:\n- main::a\nvariables: {MODE: 1.10}\n")
    (tmp_path / ".condarc").write_text("pinned_packages: [a 9]\n")
    tool("micromamba")
    recipe = f'{IMAGE}[conda]\nbytecode = false\nlockfile = "environment.yml"'
    image = project.build(recipe, env={"CONDA_OVERRIDE_CUDA": "12", "HOME": str(tmp_path)})
    assert project.pins() == {"a": "1"}
    assert variables(image)["MODE"] == "1.10"


def test_the_machines_channel_is_adopted_without_its_token(project, channel, tmp_path):
    tool("micromamba")
    (tmp_path / ".condarc").write_text(f"channels: ['{channel.server.url}/t/secret-token/main']\n")
    del project.env["IMGBUILD_MIRRORS"]
    shown = project.run("mirrors", env={"CONDARC": str(tmp_path / ".condarc")}).stdout
    assert f"{channel.server.url}/main" in shown and "secret-token" not in shown
