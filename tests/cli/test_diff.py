"""`diff` of SBOMs, images and locks."""

import json
import os
import pty
import subprocess
from html.parser import HTMLParser

import pytest

from support.audit import (
    advisory,
    cyclonedx,
    database,
    deb_pin,
    diff,
    package,
    package_changes,
    save,
    spdx,
    write_lock,
)
from support.debian import Deb, recipe
from support.layouts import write_layout

UNPACK_ONLY = "scripts = false"


@pytest.mark.parametrize(
    ("kind", "old", "new", "expected"),
    [
        ("deb", "1.9-1", "1.10-1", "upgraded"),
        ("deb", "1:1.0-1", "2.0-1", "downgraded"),
        ("deb", "1.0-1", "1.0~rc1-1", "downgraded"),
        ("pypi", "1.0rc1", "1.0", "upgraded"),
        ("pypi", "1.0.post1", "1.0", "downgraded"),
        ("pypi", "1.0", "1.0.0", None),
        ("npm", "1.0.0-beta.11", "1.0.0-beta.2", "downgraded"),
        ("npm", "1.0.0-rc.1", "1.0.0", "upgraded"),
        ("npm", "1.0.0+a", "1.0.0+b", "replaced"),
        ("golang", "v1.9.0", "v1.10.0", "upgraded"),
        ("maven", "2.0-rc1", "2.0", "upgraded"),
        ("maven", "1.0-SNAPSHOT", "1.0", "upgraded"),
        ("maven", "1.0-sp1", "1.0", "downgraded"),
        ("apk", "1.2_rc1-r0", "1.2-r0", "upgraded"),
        ("apk", "1.2_p1-r0", "1.2-r0", "downgraded"),
        ("rpm", "1.0^git1-1", "1.0.1-1", "upgraded"),
        ("conda", "1.1a1", "1.1", "upgraded"),
        ("gem", "1.0.pre", "1.0", "upgraded"),
        ("nuget", "1.0.0.1-beta", "1.0.0.1", "upgraded"),
        ("julia", "2.0.0-rc1", "2.0.0", "upgraded"),
        ("generic", "2.0-1", "2.0", "downgraded"),
        ("npm", "^1.0.0", "^2.0.0", "replaced"),
        ("generic", "ffa1b2c3d4e5f6a7", "00a1b2c3d4e5f6a7", "replaced"),
    ],
)
def test_versions_are_ordered_as_their_ecosystem_orders_them(project, kind, old, new, expected):
    report = diff(project, [package(kind, "x", old)], [package(kind, "x", new)])
    changes = [(c["kind"], c["from"], c["to"]) for c in package_changes(report)]
    assert changes == ([(expected, old, new)] if expected else [])


@pytest.mark.parametrize(
    ("old", "new", "pairs", "added", "removed"),
    [
        ("3.0.0 4.1.0", "3.0.1 4.2.0", {"3.0.0": "3.0.1", "4.1.0": "4.2.0"}, [], []),
        ("3.0.0 4.1.0", "4.1.0", {}, [], ["3.0.0"]),
        ("4.1.0", "2.0.0 4.1.1 5.0.0", {"4.1.0": "4.1.1"}, ["2.0.0", "5.0.0"], []),
        ("1.0.0 2.0.0", "2.0.0 3.0.0", {"1.0.0": "3.0.0"}, [], []),
        ("0.1.0 0.2.0", "0.1.5", {"0.1.0": "0.1.5"}, [], ["0.2.0"]),
        ("1.0.0 2.0.0", "3.0.0", {"2.0.0": "3.0.0"}, [], ["1.0.0"]),
    ],
)
def test_several_versions_of_a_package_pair_up(project, old, new, pairs, added, removed):
    sides = ([package("npm", "@scope/x", v) for v in side.split()] for side in (old, new))
    report = diff(project, *sides)
    assert {c["from"]: c["to"] for c in report["changed"]} == pairs
    assert [c["version"] for c in report["added"]] == added
    assert [c["version"] for c in report["removed"]] == removed


def test_one_name_in_two_ecosystems_is_two_packages_and_two_spellings_are_one(project):
    old = [package("npm", "six", "1.0.0"), package("pypi", "Zope.Interface", "6.0")]
    new = [package("pypi", "six", "1.0.0"), package("pypi", "zope_interface", "6.0")]
    report = diff(project, old, new)
    assert [c["purl"] for c in package_changes(report)] == [
        "pkg:pypi/six@1.0.0",
        "pkg:npm/six@1.0.0",
    ]


def qualified(kind, qualifiers, **facts):
    return {**package(kind, "b", "1.9.0", **facts), "purl": f"pkg:{kind}/b@1.9.0?{qualifiers}"}


@pytest.mark.parametrize("gone", "az")
@pytest.mark.parametrize(
    ("kind", "name"),
    [("julia", "uuid"), ("maven", "classifier"), ("gem", "platform"), ("deb", "arch")],
)
def test_packages_that_differ_only_in_a_qualifier_are_two(project, kind, name, gone):
    kept, removed = (qualified(kind, f"{name}={value}") for value in ("m", gone))
    report = diff(project, [kept, removed], [kept])
    assert [change["purl"] for change in package_changes(report)] == [removed["purl"]]
    assert len(report["removed"]) == report["unchanged"] == 1


@pytest.mark.parametrize(
    ("kind", "name", "expected"),
    [
        ("julia", "uuid", ["added", "removed"]),
        ("conda", "build", ["replaced"]),
        ("conda", "subdir", []),
        ("npm", "package-id", ["rehashed"]),
    ],
)
def test_another_qualifier_explains_another_hash_only_if_it_names_another_file(
    project, kind, name, expected
):
    old, new = ([qualified(kind, f"{name}={c}", sha256=c * 64)] for c in "ab")
    report = diff(project, old, new)
    kinds = [side for side in ("added", "removed") if report[side]]
    assert kinds + [change["kind"] for change in report["changed"]] == expected


@pytest.mark.parametrize(("kind", "changes"), [("pypi", 0), ("generic", 1)])
def test_the_same_file_keeps_its_licence_unless_a_recipe_states_it(project, kind, changes):
    old, new = ([package(kind, "a", "1", sha256="a" * 64, license=x)] for x in ("LGPL", "MIT"))
    assert len(diff(project, old, new)["changed"]) == changes


def test_licence_and_size_changes_are_shown(project):
    old = [
        package("npm", "a", "1.0.0", license="MIT", size=1000),
        package("npm", "b", "1.0.0", license="MIT"),
    ]
    new = [
        package("npm", "a", "2.0.0", license="BUSL-1.1", size=3048),
        package("npm", "b", "1.0.0", license="MIT AND GPL-3.0-only"),
    ]
    upgraded, relicensed = diff(project, old, new)["changed"]
    assert (upgraded["license"], upgraded["size_change"]) == (
        {"from": "MIT", "to": "BUSL-1.1"},
        2048,
    )
    assert (relicensed["name"], relicensed["kind"]) == ("b", "relicensed")
    assert "+2 KiB  MIT -> BUSL-1.1" in project.run("diff", "a.json", "b.json").stdout


def test_what_only_one_side_states_is_no_change(project):
    full = package("npm", "a", "1.0.0", license="MIT", sha256="a" * 64, size=5)
    assert not package_changes(diff(project, [full], [package("npm", "a", "1.0.0")]))


@pytest.mark.parametrize("output", ["text", "markdown", "html"])
def test_the_same_version_with_another_hash_is_called_out(project, output):
    save(project, "a.json", spdx(package("deb", "sudo", "1.9", sha256="a" * 64)))
    save(project, "b.json", cyclonedx(package("deb", "sudo", "1.9", sha256="b" * 64)))
    shown = project.run("diff", "a.json", "b.json", "--format", output).stdout
    assert f"SAME VERSION, DIFFERENT HASH: sudo 1.9 was sha256:{'a' * 64}" in shown
    (change,) = project.json("diff", "a.json", "b.json")["changed"]
    assert (change["kind"], change["hash"]["to"]) == ("rehashed", "sha256:" + "b" * 64)


@pytest.mark.parametrize(("algorithm", "kinds"), [("SHA-512", ["rehashed"]), ("SHA-1", [])])
def test_other_kinds_of_hash_compare_only_with_their_own_kind(project, algorithm, kinds):
    for name, alg, digit in ("a.json", "SHA-512", "1"), ("b.json", algorithm, "2"):
        document = cyclonedx(package("npm", "x", "1.0.0"))
        document["components"][0]["hashes"] = [{"alg": alg, "content": digit * 128}]
        save(project, name, document)
    assert [c["kind"] for c in project.json("diff", "a.json", "b.json")["changed"]] == kinds


def test_another_architecture_is_expected_to_have_another_hash(project):
    old, new = (package("deb", "x", "1", sha256=digit * 64) for digit in "ab")
    new["purl"] = new["purl"].replace("amd64", "arm64")
    assert not package_changes(diff(project, [old], [new]))


def test_advisories_fixed_and_introduced(project):
    db = database(
        project,
        advisory("GONE", "Debian:12", "openssl", "introduced 0", "fixed 3.1"),
        advisory("STAYS", "Debian:12", "openssl"),
        advisory("NEW", "npm", "left-pad"),
    )
    old = [package("deb", "libssl3", "3.0", source="openssl")]
    new = [
        package("deb", "libssl3t64", "3.1", source="openssl"),
        package("npm", "left-pad", "1.0.0"),
    ]
    found = diff(project, old, new, "--db", db)["advisories"]
    assert [[f["id"] for f in found[key]] for key in ("fixed", "introduced")] == [["GONE"], ["NEW"]]
    shown = project.run("diff", "a.json", "b.json", "--db", db).stdout
    assert "Advisories fixed: 1 unknown" in shown and "Open in b.json: 2 unknown" in shown


HOSTILE = "<img src=x onerror=alert(1)></script>|[a](b)`*\x1b[31m\x9b\u202e\n# @team"


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.names, self.text = [], ""
        self.feed(page)

    def handle_starttag(self, tag, attrs):
        self.names.append(tag)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def hostile(project):
    """Runs a command on SBOMs and advisories in which every text is markup and escapes."""
    save(project, "a.json", cyclonedx(package("npm", HOSTILE, "1.0.0", sha256="a" * 64, size=1)))
    new = package("npm", HOSTILE, "1.0.0", sha256="b" * 64, size=9), package("npm", "b", "1.0.0")
    save(project, "b.json", cyclonedx(*new, package("generic", "c", HOSTILE)))
    save(project, "db/x.json", advisory(HOSTILE, "npm", "b", summary=HOSTILE))
    return lambda *words: project.run(*words).stdout


@pytest.mark.parametrize(
    "words",
    [
        *(
            ("diff", "a.json", "b.json", "--db", "db", "--format", f)
            for f in ("text", "json", "markdown", "html")
        ),
        ("scan", "b.json", "--db", "db"),
        ("scan", "b.json", "--db", "db", "--json"),
        ("why", "b.json", "c"),
    ],
)
def test_terminal_escapes_stay_text(hostile, words):
    shown = hostile(*words)
    assert "onerror" in shown
    assert not set(shown) & set("\x1b\x9b\u202e") and "\n# @" not in shown


def test_markup_stays_text(hostile):
    words = "diff", "a.json", "b.json", "--db", "db", "--format"
    page = Tags(hostile(*words, "html"))
    assert "img" not in page.names and page.names.count("script") == 1
    assert "<img src=x onerror=alert(1)></script>" in page.text
    markdown = hostile(*words, "markdown")
    assert r"&lt;/script&gt;\|\[a\](b)\`\*" in markdown
    assert "<img" not in markdown and "@team" not in markdown
    assert json.loads(hostile(*words, "json"))["changed"][0]["name"] == HOSTILE


@pytest.mark.parametrize(("no_color", "colored"), [("", True), ("1", False)])
def test_a_terminal_gets_colour(project, no_color, colored):
    diff(project, [], [package("npm", "a", "1.0.0")])
    ours, theirs = pty.openpty()
    env = {**project.env, "TERM": "xterm", "NO_COLOR": no_color}
    words = [*project.program, "diff", "a.json", "b.json"]
    subprocess.run(words, cwd=project.path, env=env, stdout=theirs, check=True)
    shown = os.read(ours, 65536)
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[32m  added" in shown) == colored


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["a.json", "a.json", "--exit-code"], 0, ""),
        (["a.json", "b.json", "--exit-code"], 1, ""),
        (["a.json", "b.json", "--format", "pdf"], 2, "text, json, markdown or html"),
        (["a.json", "b.json", "--json", "--format", "html"], 2, "cannot go with"),
        (["a.json", "b.json", "--files"], 2, "--files needs two images"),
        (["a.json", "missing.json"], 3, "missing.json"),
        (["a.json", "missing"], 3, "missing is not an image"),
    ],
)
def test_exit_statuses(project, flags, status, words):
    diff(project, [], [package("npm", "a", "1.0.0")])
    assert words in project.run("diff", *flags, status=status).stderr


def tool_package(version, **files):
    files = {f"/usr/share/tool/{name}": text for name, text in files.items()}
    return Deb("tool", version, files, source="toolkit")


@pytest.fixture
def releases(project, archive):
    """v1, v2 and their locks: a package is upgraded, one is dropped, and the settings change."""
    for name, debs, memory in [
        ("v1", [tool_package("1.0", data="x", old="x"), Deb("dropped")], "512MiB"),
        ("v2", [tool_package("1.1", data="x" * 5000, new="x")], "1GiB"),
    ]:
        archive.publish(*debs)
        text = recipe(
            *(deb.name for deb in debs),
            image=f'env = {{ RELEASE = "{name}" }}',
            apt=UNPACK_ONLY,
            rest=f'[contract]\nmemory = "{memory}"',
        )
        project.build(text, output=name)
        (project.path / "recipe.lock").rename(project.path / f"{name}.lock")


def test_images_sboms_and_locks_compare_in_any_mix(project, releases):
    forms = ["{}", "{}/image", "{}/sbom.spdx.json", "{}/sbom.cdx.json", "{}.lock"]
    for old in forms:
        for new in forms:
            assert not package_changes(project.json("diff", old.format("v1"), new.format("v1")))
            report = project.json("diff", old.format("v1"), new.format("v2"))
            changes = [(c["name"], c.get("to")) for c in package_changes(report)]
            assert changes == [("dropped", None), ("tool", "1.1")], (old, new)


def test_images_show_config_contract_sizes_and_files_by_package(project, releases):
    report = project.json("diff", "v1", "v2", "--files")
    assert report["changed"][0]["size_change"] == 4999
    assert report["config"] == [{"name": "env RELEASE", "from": "v1", "to": "v2"}]
    assert [change["name"] for change in report["contract"]] == ["memory"]
    assert 0 < report["download_size"] < report["to"]["compressed_size"]
    assert {f["path"]: f["change"] for f in report["files"] if f["origin"] == "deb:tool"} == {
        "/usr/share/tool/data": "content",
        "/usr/share/tool/new": "added",
        "/usr/share/tool/old": "removed",
    }
    assert "  deb:tool\n  content" in project.run("diff", "v1", "v2", "--files").stdout


def test_a_republished_package_is_called_out(project, archive):
    for name in "v1", "v2":
        archive.publish(tool_package("1.0", data=name))
        project.build(recipe("tool", apt=UNPACK_ONLY), output=name)
        (project.path / "recipe.lock").unlink()
    assert "SAME VERSION, DIFFERENT HASH: tool 1.0" in project.run("diff", "v1", "v2").stdout


def layered(layers, mode="0644", target="a"):
    files = f"""
        [[file]]
        path = "/srv/a"
        text = "a"
        mode = "{mode}"
        [[file]]
        path = "/srv/link"
        link = "{target}"
    """
    return recipe(image=f"layers = {layers}", apt=UNPACK_ONLY, rest=files)


def test_layering_is_no_change_but_a_mode_or_link_target_is(project, archive):
    two, three = project.build(layered(2), output="two"), project.build(layered(3), output="three")
    assert (len(two.layers), len(three.layers)) == (2, 3)
    assert project.json("diff", "two", "three", "--files", "--exit-code")["files"] == []

    project.build(layered(3, "0755", "b"), output="edited")
    files = project.json("diff", "two", "edited", "--files")["files"]
    assert [(f["path"], f["change"]) for f in files] == [
        ("/srv/a", "mode 0644 -> 0755"),
        ("/srv/link", "target a -> b"),
    ]
    assert "--files compares" in project.run("diff", "two", "edited").stdout
    assert "/srv/link" in project.run("diff", "two", "edited", "--exit-code", status=1).stdout


def test_an_image_without_an_sbom_is_searched_for_packages(project):
    files = {
        "/opt/lib/Flask-3.0.dist-info/METADATA": "Name: Flask\nVersion: 3.0\n\nName: text",
        "/app/node_modules/@a/b/package.json": '{"name": "@a/b", "version": "1.0.0"}',
        "/app/node_modules/@a/b/test/package.json": '{"name": "sample", "version": "1.0.0"}',
        "/node_modules/lax/package.json": '\ufeff{"name": "lax", "version": "1", "version": "2"}',
    }
    entries = (
        f'[[file]]\npath = "{path}"\ntext = {json.dumps(text)}\n' for path, text in files.items()
    )
    project.build('[image]\nname = "x"\n' + "".join(entries))
    result = project.run("diff", save(project, "none.json", cyclonedx()), "out/image", "--json")
    assert "out/image has no SBOM" in result.stderr
    purls = [c["purl"] for c in json.loads(result.stdout)["added"]]
    assert purls == ["pkg:npm/%40a/b@1.0.0", "pkg:npm/lax@2", "pkg:pypi/flask@3.0"]


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("healthcheck", {"Healthcheck": {"Test": ["CMD", "/bin/probe"]}}),
        ("shell", {"Shell": ["/bin/other", "-c"]}),
        ("onbuild", {"OnBuild": ["RUN make"]}),
    ],
)
def test_dockers_own_settings_are_compared(project, name, config):
    write_layout(project.path / "a", [{"/file": "x"}])
    write_layout(project.path / "b", [{"/file": "x"}], config)
    (change,) = project.json("diff", "a", "b", "--exit-code", status=1)["config"]
    assert (change["name"], json.loads(change["to"])) == (name, *config.values())


def test_a_lock_of_several_platforms_says_which_was_compared(project):
    lock = write_lock(project, deb_pin("tool", "1.0"), platforms=["linux/amd64", "linux/arm64"])
    command = "diff", lock, lock, "--platform", "arm64"
    assert "This is linux/arm64 only" in project.run(*command).stdout
    assert project.json(*command)["only_platform"] == "linux/arm64"


def test_the_two_sides_line_up_however_long_a_name_is(project):
    long = save(project, f"app@sha256-{'a' * 64}.json", cyclonedx())
    short = save(project, "b.json", cyclonedx())
    first, second = project.run("diff", long, short).stdout.splitlines()[:2]
    assert long in first and short in second
    assert first.index("0 packages") == second.index("0 packages")
