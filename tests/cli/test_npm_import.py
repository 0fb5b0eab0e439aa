"""[npm] with a `lockfile`, which needs no npm; and all that happens to pins afterwards."""

import hashlib
import json
import shutil

import pytest

from support import debian
from support.image import Image
from support.npm import MODULES, Package, Registry, installed, package_lock, recipe

A = Package("a", files={"index.js": "a"})


@pytest.fixture
def registry(project, serve, tmp_path):
    registry = Registry(serve(tmp_path / "nothing"))
    project.approve("npm", registry.url)
    return registry


@pytest.fixture
def importing(project, registry):
    """Publishes packages and lists each at the top of package-lock.json."""

    def prepare(*packages, wanted=None):
        registry.publish(*packages)
        wanted = dict.fromkeys(wanted or [packages[0].name], "*")
        entries = {package.name: package for package in packages}
        project.write("package-lock.json", package_lock(entries, dependencies=wanted))

    return prepare


def edit_lock(project, old, new):
    text = (project.path / "recipe.lock").read_text()
    assert old in text
    project.write("recipe.lock", text.replace(old, new))


@pytest.mark.parametrize("version", [2, 3])
@pytest.mark.parametrize("field", ["resolved", "no resolved", "no integrity"])
def test_files_come_from_the_named_mirror(project, registry, serve, tmp_path, version, field):
    other = serve(tmp_path / "nothing")
    registry.publish(A)
    entry = A.entry(resolved=f"{other.url}/elsewhere.tgz" if field == "resolved" else None)
    if field == "no integrity":
        del entry["integrity"]
    project.write("package-lock.json", package_lock({"a": entry}, version, dependencies={"a": "1"}))
    image = project.build(recipe(), env={"PATH": str(tmp_path)})
    assert installed(image)["a/index.js"].text == "a"
    assert not other.requests
    (pin,) = project.lock()["package"]
    assert (pin["path"], pin["integrity"], pin["locations"]) == (
        A.path,
        A.integrity,
        "node_modules/a",
    )


def test_a_registry_with_its_own_layout_gives_the_same_lock(project, registry, importing):
    moved = Package("a", files={"index.js": "a"})
    moved.path = "download/a/1.0.0/0123"
    importing(moved)
    first = project.build(recipe()).digest
    assert project.lock()["package"][0]["path"] == A.path
    shutil.rmtree(project.cache)
    assert project.build(None, "--locked").digest == first


def test_sboms_and_provenance_describe_every_package(project, importing):
    inner = json.dumps({"name": "inner", "version": "3.0.0", "license": "ISC"})
    app = Package(
        "@scope/app",
        files={"node_modules/inner/package.json": inner},
        dependencies={"old": "1", "inner": "3"},
        bundleDependencies=["inner"],
        license="mit OR Apache-2.0",
        author="App Team <team@example.com> (https://example.com)",
    )
    old = Package("old", licenses=[{"type": "MIT"}, {"type": "Ours"}], author={"name": "Old Team"})
    importing(app, old)
    image = project.build(recipe())
    purls = {c["name"].split("/")[-1]: c["purl"] for c in image.components}
    assert purls == {
        "app": "pkg:npm/%40scope/app@1.0.0",
        "inner": "pkg:npm/inner@3.0.0",
        "old": "pkg:npm/old@1.0.0",
    }
    spdx = {p["name"]: p for p in image.sbom("spdx")["packages"]}
    assert spdx["@scope/app"]["licenseDeclared"] == "MIT OR Apache-2.0"
    assert "App Team (team@example.com)" in spdx["@scope/app"]["supplier"]
    assert spdx["old"]["licenseDeclared"] == "MIT OR LicenseRef-Ours"
    assert spdx["inner"]["licenseDeclared"] == "ISC"
    edges = {d["ref"]: d.get("dependsOn") for d in image.sbom("cdx")["dependencies"]}
    assert edges[purls["app"]] == [purls["inner"], purls["old"]]
    materials = image.provenance["predicate"]["buildDefinition"]["resolvedDependencies"]
    hashes = {m.get("uri", m.get("name")): m["digest"].get("sha256") for m in materials}
    assert hashes[purls["app"]] == hashlib.sha256(app.content).hexdigest()
    lockfile = (project.path / "package-lock.json").read_bytes()
    assert hashes["package-lock.json"] == hashlib.sha256(lockfile).hexdigest()


def test_a_bundled_dependency_is_listed_but_not_fetched(project, registry):
    inner = Package("inner")
    files = {"node_modules/inner/package.json": json.dumps(inner.manifest)}
    outer = Package("outer", files=files, dependencies={"inner": "1"}, bundleDependencies=["inner"])
    registry.publish(outer, inner)
    entries = {"outer": outer, "outer/node_modules/inner": inner.entry(inBundle=True)}
    project.write("package-lock.json", package_lock(entries, dependencies={"outer": "1"}))
    image = project.build(recipe())
    assert [c["name"] for c in image.components] == ["inner", "outer"]
    assert registry.requests == [f"/{outer.path}"]
    assert list(project.pins()) == ["outer"]


def native_family():
    binaries = [
        Package(f"@tool/{system}-{cpu}{suffix}", os=[system], cpu=[cpu], **extra)
        for cpu in ("x64", "arm64")
        for system, suffix, extra in [
            ("linux", "-gnu", {"libc": ["glibc"]}),
            ("linux", "-musl", {"libc": ["musl"]}),
            ("darwin", "", {}),
        ]
    ]
    return Package("tool", optionalDependencies={b.name: "1.0.0" for b in binaries}), binaries


@pytest.mark.parametrize("omitted", [{}, {"libc": None}])
def test_each_platform_gets_only_its_own_binary(project, registry, omitted):
    main, binaries = native_family()
    registry.publish(main, *binaries)
    entries = {"tool": main, **{b.name: b.entry(optional=True, **omitted) for b in binaries}}
    project.write("package-lock.json", package_lock(entries, dependencies={"tool": "1"}))
    project.build(recipe(image='platforms = ["linux/amd64", "linux/arm64"]'))
    for architecture, cpu in [("amd64", "x64"), ("arm64", "arm64")]:
        files = installed(Image(project.path / "out", architecture=architecture))
        manifests = sorted(path for path in files if path.endswith("package.json"))
        assert manifests == [f"@tool/linux-{cpu}-gnu/package.json", "tool/package.json"]
    assert not any("darwin" in path for path in registry.requests)


def test_a_lockfile_without_the_targets_binary_is_refused(project, importing):
    main, binaries = native_family()
    importing(main, *(b for b in binaries if "arm64" not in b.name))
    said = project.refuse(recipe(image='platforms = ["linux/arm64"]'), 3)
    assert "tool needs @tool/linux-arm64-gnu on linux arm64" in said
    assert "made for another platform" in said


def test_development_packages_can_be_left_out(project, registry):
    linter = Package("linter")
    registry.publish(A, linter)
    entries = {"a": A, "linter": linter.entry(dev=True)}
    lock = package_lock(entries, dependencies={"a": "1"}, devDependencies={"linter": "1"})
    project.write("package-lock.json", lock)
    assert "linter" in installed(project.build(recipe()))
    assert "linter" not in installed(project.build(recipe(npm="dev = false")))


def with_a(entry, place="a"):
    return package_lock({place: entry}, dependencies={"a": "1"})


@pytest.mark.parametrize(
    "text, status, words",
    [
        ("# yarn lockfile v1\n", 3, "imgbuild reads npm's package-lock.json"),
        ('{"name": "a"}', 3, "not a package-lock.json"),
        ('{"lockfileVersion": 1}', 3, "--lockfile-version 3"),
        ('{"lockfileVersion": 3}', 3, "no entry for the project"),
        (with_a({"link": True, "resolved": "../a"}), 3, '"../a" is not a plain folder within'),
        (with_a(A, "../../etc"), 3, "not a plain folder within the project"),
        (with_a(A.entry(resolved="git+ssh://example.com/a.git")), 3, "names no commit"),
        (with_a(A.entry(resolved="file:a.tgz")), 3, "comes from a file: URL"),
        (with_a(A.entry(version="../1")), 3, "no valid name and version"),
        (with_a(A.entry(name="../b")), 3, "no valid name and version"),
        (with_a(A, "b"), 3, "the project needs a, which is missing"),
        (with_a(A.entry(os=["!linux"])), 3, "a 1.0.0 is required, but is not for linux"),
        (with_a(A.entry(integrity="md5-AAAA")), 3, "no hash that imgbuild knows"),
        (with_a(A.entry(integrity=Package("b").integrity)), 1, "expected the integrity sha512-"),
        (with_a(A.entry(version="2.0.0")), 4, "a-2.0.0.tgz: not found"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_lockfile_is_refused(project, registry, text, status, words):
    registry.publish(A)
    project.write("package-lock.json", text)
    assert words in project.refuse(recipe(), status)
    assert not (project.path / "recipe.lock").exists()


@pytest.mark.parametrize(
    "files, status, words",
    [
        ({"package.json": '{"name": "b", "version": "1.0.0"}'}, 1, "is b 1.0.0 by its own"),
        ({"package.json": "{"}, 3, "package.json is not a JSON object"),
        ({"../../up": "x"}, 3, 'a-1.0.0.tgz: entry "package/../../up"'),
        ({".wh.x": "x"}, 3, "is a whiteout"),
    ],
)
def test_a_bad_tarball_is_refused(project, importing, files, status, words):
    importing(Package("a", files=files))
    assert words in project.refuse(recipe(), status)


def test_a_package_json_is_read_as_node_reads_it(project, importing):
    text = '\ufeff{"name": "x", "name": "a", "version": "v1.0.0", "directories": {"bin": "./b"}}'
    importing(Package("a", files={"package.json": text, "b/run": "", "b/.hidden": ""}))
    files = installed(project.build(recipe()))
    assert {p: e.link for p, e in files.items() if e.link} == {".bin/run": "../a/b/run"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_only_a_change_of_meaning_makes_the_lock_stale(project, importing, encoding):
    importing(A)
    first = project.build(recipe()).digest
    text = (project.path / "package-lock.json").read_text()
    project.write("package-lock.json", text.replace("\n", "\r\n").encode(encoding))
    assert project.build(None, "--locked").digest == first
    importing(Package("a", "1.1.0"))
    assert "is stale" in project.refuse(None, 3, "--locked")


@pytest.mark.parametrize(
    "old, new, status, words",
    [
        ('version = "1.0.0"', 'version = "9.0.0"', 1, "is a 1.0.0 by its own package.json"),
        (A.integrity, Package("b").integrity, 1, "expected the integrity"),
        ('"node_modules/a"', '"node_modules/b"', 1, "which package-lock.json does not"),
        ('"node_modules/a"', '"node_modules/../../../etc"', 3, "not a free place"),
    ],
)
def test_an_edited_pin_is_refused_even_with_a_warm_cache(
    project, importing, old, new, status, words
):
    importing(A)
    project.build(recipe())
    edit_lock(project, old, new)
    assert words in project.refuse(None, status, "--locked")


def test_verify_holds_pins_against_the_registry(project, registry, importing):
    importing(A)
    project.build(recipe())
    project.run("lock", "recipe.toml", "--verify")
    for packages, words in [([Package("a")], "has another file"), ([], "does not list")]:
        registry.packages[:] = packages
        result = project.run("lock", "recipe.toml", "--verify", status=1)
        assert f'a 1.0.0: the mirror "npm" {words}' in result.stdout + result.stderr


def test_warm_empty_and_vendored_builds_agree(project, registry, importing, tmp_path):
    importing(Package("a", files={"x": "#!/bin/sh\r\n"}, bin="x"))
    first = project.build(recipe()).digest
    registry.requests.clear()
    assert project.build(None, "--offline").digest == first
    project.run("vendor", "recipe.toml", "-o", tmp_path / "vendor")
    shutil.rmtree(project.cache)
    project.approve("npm", (tmp_path / "vendor").as_uri())
    assert project.build(None, "--offline").digest == first
    assert not registry.requests


def scripted(*listed, rest=""):
    npm = f'[npm]\nlockfile = "package-lock.json"\nscripts = {json.dumps(listed)}\n'
    return debian.recipe(rest=npm + rest)


def test_only_listed_scripts_run_and_they_are_cached(project, archive, importing):
    log = 'echo "$npm_package_name $npm_lifecycle_event" >>../log'
    scripts = {
        "preinstall": log,
        "install": f"{log}; helper >made; echo junk >$HOME/junk",
        "postinstall": f"{log}; cat /proc/net/dev >links",
        "prepare": log,
    }
    importing(
        Package("listed", scripts=scripts, dependencies={"helper": "1", "native": "1"}),
        Package("helper", files={"h": "#!/bin/sh\necho helped"}, bin="h", scripts={"install": log}),
        Package("native", files={"binding.gyp": "{}"}),
    )
    image = project.build(scripted("listed"))
    files = installed(image)
    assert files["log"].text == "listed preinstall\nlisted install\nlisted postinstall\n"
    assert files["listed/made"].text == "helped\n"
    assert [line.split(":")[0].strip() for line in files["listed/links"].text.splitlines()[2:]] == [
        "lo"
    ]
    assert not any(path.endswith("junk") for path in image.files)
    assert "skipped the install scripts of helper, native" in image.result.stderr

    again = project.build(None, output="again")
    assert again.digest == image.digest
    assert any("npm scripts" in stage for stage in again.cached_stages)
    assert "skipped the install scripts" in again.result.stderr
    assert "helper install" in installed(project.build(scripted("listed", "helper")))["log"].text


def test_a_failing_or_unknown_script_stops_the_build(project, archive, importing):
    importing(Package("broken", scripts={"postinstall": "echo no compiler; exit 7"}))
    said = project.refuse(scripted("broken"), 6)
    assert "the postinstall script of broken 1.0.0" in said and "no compiler" in said
    assert 'did you mean "broken"' in project.refuse(scripted("brokn"), 3)
    assert f"{MODULES}/broken/package.json" in project.build(scripted()).files
