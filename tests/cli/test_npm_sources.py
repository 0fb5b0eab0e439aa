"""[npm] beyond a plain node_modules: global installs, workspaces, git, and what scripts see."""

import hashlib
import json
import shutil

import pytest

from support import debian
from support.debian import File
from support.forge import ForgeHandler, Repository
from support.machine import needs_root, tool
from support.npm import (
    MODULES,
    Package,
    Registry,
    installed,
    installed_by_npm,
    make_tarball,
    package_lock,
    recipe,
    run_npm,
)

AGENT = '[[user]]\nname = "agent"\nuid = 1000\n'
PROGRAM = File("#!/bin/sh\n", 0o755)


@pytest.fixture
def registry(project, serve, tmp_path):
    tool("npm")
    registry = Registry(serve(tmp_path / "nothing"))
    project.approve("npm", registry.url)
    return registry


def test_a_global_install_has_the_layout_of_npm_and_may_be_a_users(project, registry, tmp_path):
    registry.publish(
        Package("tool", files={"run": PROGRAM}, bin="run", dependencies={"dep": "1"}),
        Package("dep", files={"run": PROGRAM}, bin="run"),
    )
    image = project.build(recipe("tool", npm=f'global = true\nowner = "agent"\n{AGENT}'))
    theirs = tmp_path / "theirs"
    run_npm(project.path, "install", "--global", "--prefix", theirs, "tool", registry=registry)
    ours = {p.removeprefix("/opt/node/"): e for p, e in image.files.items() if "/opt/node/" in p}
    assert {path: entry.link or None for path, entry in ours.items()} == {
        str(path.relative_to(theirs)): str(path.readlink()) if path.is_symlink() else None
        for path in theirs.rglob("*")
    }
    assert {path for path, entry in ours.items() if entry.uid != 1000} == {"lib", "bin/tool"}
    env = image.config["config"]["Env"]
    assert "NPM_CONFIG_PREFIX=/opt/node" in env and env[0].startswith("PATH=/opt/node/bin:")
    assert "agent" in project.refuse(recipe("tool", npm='owner = "agent"'), 3)


def test_workspaces_are_linked_as_npm_links_them(project, registry):
    registry.publish(Package("dep"), Package("dep", "2.0.0"), Package("lint"))
    root = {"name": "app", "workspaces": ["packages/*"], "dependencies": {"dep": "2"}}
    member = {"name": "@app/cli", "version": "0.3.0", "bin": {"cli": "run"}}
    member |= {"dependencies": {"dep": "1"}, "devDependencies": {"lint": "1"}}
    project.write("app/package.json", json.dumps(root))
    project.write("app/packages/cli/package.json", json.dumps(member))
    project.write("app/packages/cli/run", "#!/bin/sh\n")
    run_npm(project.path / "app", "install", registry=registry)
    table = '[image]\nname = "test"\n[npm]\nlockfile = "app/package-lock.json"\n'
    copy = '[[file]]\npath = "/opt/node"\nsource = "app"\nexclude = ["node_modules"]\n'
    image = project.build(table + copy)
    assert installed(image) == installed_by_npm(project.path / "app")
    assert "1.0.0" in image.files["/opt/node/packages/cli/node_modules/dep/package.json"].text
    assert json.loads(image.files["/opt/node/package.json"].text) == root
    edges = {d["ref"]: d.get("dependsOn") for d in image.sbom("cdx")["dependencies"]}
    assert edges["pkg:npm/%40app/cli@0.3.0"] == ["pkg:npm/dep@1.0.0"]
    assert "lint" not in installed(project.build(f"{table}dev = false\n{copy}"))
    assert "the image has no /opt/node/packages/cli/package.json" in project.refuse(table, 3)


@pytest.mark.parametrize("listed", [{}, {"files": ["lib", "*.txt", "!lib/private.js"]}])
def test_a_git_dependency_is_packed_as_npm_packs_it(project, registry, serve, tmp_path, listed):
    registry.publish(Package("dep"))
    manifest = {"name": "tool", "version": "1.2.0", "main": "main.js", "bin": {"tool": "run"}}
    files = {
        "package.json": json.dumps(manifest | listed | {"dependencies": {"dep": "1"}}),
        ".gitignore": "lib\n",
        ".npmignore": "# not shipped\n*.log\n!keep.log\n/test/\n",
        "lib/.gitignore": "generated.js\n",
        **dict.fromkeys(["main.js", "run", "README.md", "a.txt", "a.log", "keep.log"], ""),
        **dict.fromkeys(["lib/a.js", "lib/private.js", "lib/generated.js", "test/a.js"], ""),
        **dict.fromkeys(["package-lock.json", "docs/b.txt"], "{}"),
    }
    repository = Repository(tmp_path / "forge" / "tool.git")
    commit = repository.commit(files)
    forge = serve(tmp_path / "forge", ForgeHandler)
    project.approve("forge", forge.url, replaces=["https://forge.example.com"])
    for name, text in files.items():
        project.write(f"checkout/{name}", text)
    packed = run_npm(project.path / "checkout", "pack", "--dry-run", "--json", registry=registry)
    theirs = {file["path"] for file in json.loads(packed.stdout)[0]["files"]}

    wanted = "tool@git+https://forge.example.com/tool.git#main"
    image = project.build(recipe(wanted))
    ours = {p for p, e in installed(image).items() if e.kind == "file" and p.startswith("tool/")}
    assert ours == {f"tool/{path}" for path in theirs}
    assert project.pins() == {"dep": "1.0.0", "tool": "1.2.0"}
    if listed:
        return
    repository.commit({"package.json": json.dumps(manifest | {"version": "2.0.0"})})
    project.build(recipe(wanted, "dep"))
    assert project.pins()["tool"] == "1.2.0"
    project.run("lock", "recipe.toml", "--verify")
    project.run("lock", "recipe.toml", "--update", "tool")
    assert project.pins()["tool"] == "2.0.0"

    entry = manifest | {"resolved": f"git+ssh://git@forge.example.com/tool.git#{commit}"}
    entries = {"tool": entry | {"dependencies": {"dep": "1"}}, "dep": Package("dep")}
    project.write("package-lock.json", package_lock(entries, dependencies={"tool": "*"}))
    project.write("recipe.toml", recipe())
    project.run("lock", "recipe.toml")
    shutil.rmtree(project.cache)
    assert project.build(None, "--locked").digest == image.digest
    elsewhere = recipe("a@git+https://other.example.com/a.git")
    assert "is on no approved mirror" in project.refuse(elsewhere, 1)


def test_another_version_inside_is_a_warning_if_the_registry_lists_that_file(project, registry):
    odd = Package("odd", files={"package.json": '{"name": "odd", "version": "1.0.2-1"}'})
    registry.publish(odd)
    project.write("package-lock.json", package_lock({"odd": odd}, dependencies={"odd": "1"}))
    image = project.build(recipe())
    assert "odd 1.0.0 calls itself 1.0.2-1" in image.result.stderr
    assert [c["version"] for c in image.components] == ["1.0.0", "1.0.2-1"]

    (project.path / "recipe.lock").unlink()
    listed = registry.index("odd").replace(odd.integrity.encode(), b"sha512-AAAA")
    registry.index = lambda _: listed
    assert "expected the integrity" in project.refuse(None, 1)


@needs_root
def test_scripts_get_npms_variables_and_a_downloaded_node(project, registry, archive, tmp_path):
    header = "".join(f"#define NODE_{n}_VERSION 7\n" for n in ("MAJOR", "MINOR", "PATCH"))
    node = make_tarball(
        {
            "bin/node": File('#!/bin/sh\necho "$@"\n', 0o755),
            "include/node/node_version.h": header,
        }
    )
    (tmp_path / "files").mkdir()
    (tmp_path / "files/node.tar.gz").write_bytes(node)
    project.approve("files", (tmp_path / "files").as_uri())
    shown = "$npm_config_user_agent $npm_package_config_a_b $npm_config_nodedir $NODE $SKIP"
    package = Package("a", config={"a": {"b": 5}}, scripts={"install": f"node {shown} >seen"})
    registry.publish(package)
    project.write("package-lock.json", package_lock({"a": package}, dependencies={"a": "1"}))
    image = project.build(
        debian.recipe(
            rest='[npm]\nlockfile = "package-lock.json"\nscripts = ["a"]\nenv = { SKIP = "yes" }\n'
            '[[download]]\nmirror = "files"\npath = "node.tar.gz"\nto = "/usr/local"\n'
            f'unpack = true\nsha256 = "{hashlib.sha256(node).hexdigest()}"\n'
        )
    )
    agent, node_version, *_, b, headers, program, skip = image.files[
        f"{MODULES}/a/seen"
    ].text.split()
    assert agent.startswith("npm/") and node_version == "node/v7.7.7"
    assert (b, headers, program, skip) == ("5", "/usr/local", "/usr/local/bin/node", "yes")
    assert not any("SKIP" in pair for pair in image.config["config"]["Env"])
