"""[npm] with `packages`, which npm resolves against a loopback registry."""

import json

import pytest

from support.debian import Deb, File, Link
from support.debian import recipe as debian_recipe
from support.machine import ARCH, needs_root, tool
from support.npm import MODULES, Package, Registry, installed, installed_by_npm, recipe, run_npm


@pytest.fixture
def registry(project, serve, tmp_path):
    tool("npm")
    registry = Registry(serve(tmp_path / "nothing"))
    project.approve("npm", registry.url)
    return registry


def awkward_packages():
    script = "#!/usr/bin/env node\n"
    rival = File(script, 0o755)  # npm's versions differ on the mode of one that is not linked
    inner = json.dumps({"name": "inner", "version": "3.0.0", "bin": "run.js", "license": "ISC"})
    return [
        Package("shared", "1.0.0", {"cli.js": rival}, bin="cli.js"),
        Package("shared", "2.0.0", {"cli.js": rival}, bin="./cli.js", top="other-top"),
        Package("old_user", dependencies={"shared": "^1"}, peerDependencies={"@scope/peer": "*"}),
        Package("@scope/peer", files={"p.js": script}, bin="p.js"),
        Package("old-user", files={"x": rival}, bin={"twin": "x"}),
        Package("old_twin", files={"x": rival}, bin={"twin": "x"}),
        Package(
            "modes",
            files={
                "private": File("a", 0o600, uid=501),
                "open": File("b", 0o777),
                "owner-runs": File("c", 0o700),
                "empty/": File("", 0o700),
                "soft": Link("/etc/passwd"),
                "hard": Link("package/open", hard=True),
                ".gitignore": "renamed",
                "sub/.npmignore": "kept",
                "sub/.gitignore": "dropped",
                "dos.js": "#!/usr/bin/env node\r\nsecond\r\n",
                "caf\u00e9.txt": "accent",
            },
            bin={"dos": "dos.js", "../up": "../../private", "absent": "none.js"},
            optionalDependencies={"mac-only": "*"},
        ),
        Package("mac-only", os=["darwin"], dependencies={"mac-helper": "*"}),
        Package("mac-helper"),
        Package(
            "bundler",
            files={"node_modules/inner/package.json": inner, "node_modules/inner/run.js": script},
            dependencies={"inner": "3"},
            bundleDependencies=["inner"],
        ),
    ]


def test_files_equal_what_npm_ci_installs_and_npm_ls_is_clean(project, registry, tmp_path):
    registry.publish(*awkward_packages())
    wanted = ["shared@2", "old_user", "old-user", "old_twin", "modes@latest", "bundler"]
    wanted.append("one@npm:shared@1")
    reference = tmp_path / "reference"
    reference.mkdir()
    (reference / "package.json").write_text("{}")
    run_npm(reference, "install", "--package-lock-only", *wanted, registry=registry)
    run_npm(reference, "ci", registry=registry)

    resolved = project.build(recipe(*wanted))
    assert installed(resolved) == installed_by_npm(reference)
    assert "old_user/node_modules/shared/cli.js" in installed(resolved)
    assert "has a program of the same name" in resolved.result.stderr
    assert resolved.config["config"]["Env"][0].startswith(f"PATH={MODULES}/.bin:")
    run_npm(resolved.extract(tmp_path / "root") / "opt/node", "ls", "--all", registry=registry)

    project.write("package-lock.json", (reference / "package-lock.json").read_bytes())
    assert project.build(recipe(), output="imported").digest == resolved.digest


def test_pins_stay_until_they_are_asked_to_move(project, registry):
    registry.publish(
        Package("app", dependencies={"deep": "^1", "clash": "^1"}),
        Package("deep"),
        Package("clash"),
        Package("clash", "2.0.0"),
        Package("late", dependencies={"deep": "^1"}),
    )
    project.write("recipe.toml", recipe("app", "clash@2"))
    project.run("lock", "recipe.toml")
    registry.publish(
        Package("app", "1.1.0", dependencies={"deep": "^1", "clash": "^1"}),
        Package("deep", "1.1.0"),
        Package("clash", "1.1.0"),
    )

    def pinned(*flags):
        project.run("lock", "recipe.toml", *flags)
        return " ".join(f"{p['name']}@{p['version']}" for p in project.lock()["package"])

    project.write("recipe.toml", recipe("app", "clash@2", "late"))
    assert pinned() == "app@1.0.0 clash@1.0.0 clash@2.0.0 deep@1.0.0 late@1.0.0"
    assert pinned("--update", "app") == "app@1.1.0 clash@1.0.0 clash@2.0.0 deep@1.0.0 late@1.0.0"
    assert pinned("--update", "deep") == "app@1.1.0 clash@1.0.0 clash@2.0.0 deep@1.1.0 late@1.0.0"
    assert pinned("--update") == "app@1.1.0 clash@1.1.0 clash@2.0.0 deep@1.1.0 late@1.0.0"
    project.write("recipe.toml", recipe("late"))
    assert pinned() == "deep@1.1.0 late@1.0.0"


def test_an_optional_or_aliased_pin_moves_like_any_other(project, registry):
    registry.publish(Package("app", optionalDependencies={"extra": "*", "unpublished": "1"}))
    registry.publish(Package("extra"), Package("real"))
    project.write("recipe.toml", recipe("app", "alias@npm:real"))
    project.run("lock", "recipe.toml")
    registry.publish(Package("extra", "2.0.0"), Package("real", "2.0.0"))
    project.run("lock", "recipe.toml", "--update", "extra", "real")
    assert project.pins() == {"app": "1.0.0", "extra": "2.0.0", "real": "2.0.0"}
    assert project.lock()["package"][1]["locations"] == "node_modules/extra"


def test_an_added_platform_gets_the_versions_that_are_pinned(project, registry):
    def release(version):
        binaries = [Package(f"tool-linux-{cpu}", version, cpu=[cpu]) for cpu in ("arm64", "x64")]
        optional = {binary.name: version for binary in binaries}
        registry.publish(Package("tool", version, optionalDependencies=optional), *binaries)

    release("1.0.0")
    project.write("recipe.toml", recipe("tool", image='platforms = ["linux/amd64"]'))
    project.run("lock", "recipe.toml")
    release("2.0.0")
    project.write("recipe.toml", recipe("tool", image='platforms = ["linux/amd64", "linux/arm64"]'))
    project.run("lock", "recipe.toml")
    assert [(pin["name"], pin["version"]) for pin in project.lock()["package"]] == [
        (name, "1.0.0") for name in ("tool", "tool-linux-arm64", "tool-linux-x64")
    ]


def test_a_pin_cannot_stand_in_for_the_package_that_was_asked_for(project, registry):
    registry.publish(Package("a"), Package("b"))
    project.build(recipe("a", "b"))
    lock = (project.path / "recipe.lock").read_text()
    swapped = lock.replace("modules/a", "@").replace("modules/b", "modules/a")
    project.write("recipe.lock", swapped.replace("node_@", "node_modules/b"))
    assert 'no pin for "a"' in project.refuse(None, 3)


def test_no_setting_of_the_user_or_project_reaches_npm(project, registry, serve, tmp_path):
    other, marker = serve(tmp_path / "nothing"), tmp_path / "ran"
    registry.publish(Package("@scope/a", scripts={"preinstall": f"touch {marker}"}))
    settings = f"registry={other.url}\n@scope:registry={other.url}\nignore-scripts=false\n"
    for folder in (project.path, tmp_path):  # the second is HOME, and lies above the cache
        (folder / ".npmrc").write_text(settings)
        (folder / "package.json").write_text('{"workspaces": ["**"]}')
    env = {"HOME": str(tmp_path), "npm_config_registry": other.url}
    project.build(recipe("@scope/a"), env=env)
    assert project.pins() == {"@scope/a": "1.0.0"}
    assert not other.requests and not marker.exists()
    assert "127.0.0.1" not in (project.path / "recipe.lock").read_text()


@pytest.mark.parametrize("spec, status", [("{}/a.tgz", 1), ("git+{}/a.git", 3)])
def test_a_dependency_cannot_approve_a_host(project, registry, serve, tmp_path, spec, status):
    other = serve(tmp_path / "nothing")
    registry.publish(Package("app", dependencies={"a": spec.format(other.url)}))
    assert other.url.removeprefix("http://") in project.refuse(recipe("app"), status)
    assert not other.requests


def test_versions_are_chosen_for_the_images_node_and_platform(project, registry):
    architecture, cpu = ("arm64", "arm64") if ARCH == "amd64" else ("amd64", "x64")
    registry.publish(
        Package("tool", "1.0.0", engines={"node": ">=12"}),
        Package("tool", "1.1.0", engines={"node": ">=14"}),
        Package("tool", "2.0.0"),
        Package("foreign", cpu=[cpu]),
    )
    image = f'platforms = ["linux/{architecture}"]'
    project.build(recipe("tool@1", "foreign", npm='node = "12.22.0"', image=image))
    assert project.pins() == {"tool": "1.0.0", "foreign": "1.0.0"}


@pytest.mark.parametrize(
    "packages, words",
    [
        (["@scope/absent"], 'the mirror "npm" has no package @scope/absent'),
        (["a@9"], "No matching version found for a@9"),
        (["a@1", "picky"], 'peer a@"2"'),
    ],
)
def test_what_cannot_be_resolved_is_explained(project, registry, packages, words):
    registry.publish(
        Package("a"), Package("a", "2.0.0"), Package("picky", peerDependencies={"a": "2"})
    )
    assert words in project.refuse(recipe(*packages), 3)
    assert not (project.path / "recipe.lock").exists()


def test_without_npm_the_error_says_how_to_get_it(project, registry, tmp_path):
    assert "apt-get install npm" in project.refuse(recipe("a"), 5, env={"PATH": str(tmp_path)})


@pytest.mark.parametrize(
    "table, words",
    [
        ("", "exactly one of packages and lockfile"),
        ('packages = []\nlockfile = "a"', "exactly one of packages and lockfile"),
        ('packages = ["a", "a@2"]', '"a" is named twice'),
        ('packages = ["user/repo"]', "not a package of a registry"),
        ('packages = ["a@file:../b"]', "not a package of a registry"),
        ('packages = ["a@.."]', "not a package of a registry"),
        ('packages = ["a@npm:b@https://example.com/b"]', "not a package of a registry"),
        ('packages = [""]', "not a package of a registry"),
        ("packages = []\ndev = false", '"dev" goes with a "lockfile"'),
        ('packages = []\nnode = "22"', "a whole version"),
        ('lockfile = "absent.json"', 'cannot find "absent.json"'),
    ],
)
def test_a_wrong_table_is_refused(project, table, words):
    assert words in project.refuse(f'[image]\nname = "test"\n[npm]\n{table}\n', 3)


@needs_root
def test_a_login_shell_finds_the_programs_too(project, registry, archive):
    profile = "PATH=/usr/bin:/bin\nfor part in /etc/profile.d/*.sh; do . $part; done\n"
    archive.publish(Deb("profile", files={"/etc/profile": profile, "/etc/profile.d/": File()}))
    registry.publish(Package("tool", files={"run": "#!/bin/sh\n"}, bin="run"))
    npm = '[npm]\npackages = ["tool"]\nprefix = "/opt/it\'s $here"\n'
    check = '[[check]]\nname = "login"\ncommand = ["sh", "-lc", "tool"]\n'
    assert "check: login" in project.build(debian_recipe("profile", rest=npm + check)).result.stderr
    assert "cannot be on PATH" in project.refuse(recipe("tool", npm='prefix = "/a:b"'), 3)
