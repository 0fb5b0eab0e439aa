"""Installing wheels: their layout, their bytecode, and what is refused."""

import csv
import posixpath
import shutil

import pytest

from support.debian import Deb, File
from support.machine import needs_root, sh, tool
from support.python import SERIES, SITE, Wheel, check, lock, python_debs, recipe, record_hash

TAG = f"cpython-{SERIES.replace('.', '')}"

TOOL = Wheel(
    "my-tool",
    files={
        "my_tool/__init__.py": "class Cli:\n    def main():\n        print('ran')\n",
        "my_tool/helper": File("#!/bin/sh\n", 0o700),
        'my_tool/a, "b".txt': File("quoted", 0o600),
        "my_tool/cafe\u0301.txt": "decomposed",
        "INFO/entry_points.txt": "[console_scripts]\nmy-tool = my_tool:Cli.main [x]\n[b]\na=b\n",
        "DATA/scripts/legacy": "#!pythonw -u\r\nprint('legacy')\n",
        "DATA/scripts/shell": "#!/bin/sh\n",
        "DATA/data/share/jupyter/template": "data",
        "DATA/headers/tool.h": "header",
        "DATA/platlib/native.py": "",
    },
)


def test_a_wheel_is_laid_out_as_a_working_environment(project, index):
    index.publish(TOOL)
    image = project.build(
        recipe(
            "My.Tool",
            rest=check(
                "import sys, native, subprocess\n"
                "assert sys.prefix == '/opt/venv'\n"
                "assert subprocess.check_output('my-tool') == b'ran\\n'\n"
                "assert subprocess.check_output('legacy') == b'legacy\\n'"
            ),
        )
    )
    files = image.files
    assert files["/opt/venv/share/jupyter/template"].text == "data"
    assert files[f"/opt/venv/include/site/python{SERIES}/my-tool/tool.h"].text == "header"
    assert files["/opt/venv/bin/legacy"].text.startswith("#!/opt/venv/bin/python -u")
    assert files["/opt/venv/bin/shell"].mode == files[f"{SITE}/my_tool/helper"].mode == 0o755
    assert files[f'{SITE}/my_tool/a, "b".txt'].mode == 0o644
    assert files[f"{SITE}/my_tool/cafe\u0301.txt"].text == "decomposed"
    assert "VIRTUAL_ENV=/opt/venv" in image.config["config"]["Env"]

    record = f"{SITE}/my_tool-1.0.dist-info/RECORD"
    rows = {
        posixpath.normpath(f"{SITE}/{path}"): (digest, size)
        for path, digest, size in csv.reader(files[record].text.splitlines())
    }
    assert rows.pop(record) == ("", "")
    assert len(rows) == 14
    for path, row in rows.items():
        assert row == (record_hash(files[path].content), str(len(files[path].content)))


def test_the_prefix_moves_everything(project, index):
    index.publish(TOOL)
    image = project.build(
        recipe("my-tool", python='prefix = "/srv/env"', rest=check("import native"))
    )
    assert image.files["/srv/env/bin/my-tool"].text.startswith("#!/srv/env/bin/python\n")
    assert not any(path.startswith("/opt") for path in image.files)


def test_bytecode_is_hash_checked_and_accepted_without_compiling(project, index):
    modules = {
        "plain.py": "VALUE = {'a', 'b', 'c'}\nassert VALUE is not 1\n",
        "encoded.py": "# coding: shift_jis\nVALUE = '日本'\n".encode("shift_jis"),
        "named.py": "VALUE = ﬁ = '\\N{SNOWMAN}'\n",
        "python2.py": "print 'no'\n",
        f"__pycache__/plain.{TAG}.pyc": b"stale",
    }
    index.publish(Wheel("a", files=modules))
    forbid = "import importlib.machinery as m; m.SourceFileLoader.source_to_code = None\n"
    code = "import plain, encoded, named; assert encoded.VALUE + named.fi == '日本☃'"
    files = project.build(recipe("a", rest=check(forbid + code))).files
    assert files[f"{SITE}/__pycache__/plain.{TAG}.pyc"].content[4:8] == b"\3\0\0\0"
    assert f"{SITE}/__pycache__/python2.{TAG}.pyc" not in files


def test_an_added_wheel_compiles_alone_and_the_cache_changes_nothing(project, index):
    # Interning "é" as a name changes how a process marshals the constant from then on.
    index.publish(
        Wheel("a", files={"a.py": "VALUE = 'é'\n"}),
        Wheel("b", files={"b.py": "é = 1\n" + "# larger\n" * 999}),
    )
    project.build(recipe("a"))
    warm = project.build(recipe("a", "b"))
    assert [stage.split(" ", 1)[1] for stage in warm.cached_stages] == ["apt", "bytecode of a"]
    shutil.rmtree(project.cache)
    assert project.build(None, "--jobs", "1", output="cold").digest == warm.digest


@needs_root
def test_a_chroot_compiles_the_same_bytecode(project, index):
    index.publish(Wheel("a"))
    digest = project.build(recipe("a")).digest
    in_chroot = project.build(None, "--isolation", "chroot")
    assert in_chroot.digest == digest
    assert not any("bytecode" in stage for stage in in_chroot.cached_stages)


def test_an_added_debian_package_recompiles_nothing(project, index, archive):
    archive.publish(*python_debs(), Deb("extra", files={"/usr/lib/libx.so.1": ""}), essential=False)
    index.publish(Wheel("a"))
    project.build(recipe("a"))
    stages = project.build(recipe("a", debs=["extra"])).cached_stages
    assert [stage.split(" ", 1)[1] for stage in stages] == ["bytecode of a"]


def test_without_bytecode_no_sandbox_is_used(project, index):
    index.publish(Wheel("a", algorithm="sha512"))
    image = project.build(recipe("a", python="bytecode = false"))
    assert f"{SITE}/a.py" in image.files and f"{SITE}/__pycache__" not in image.files
    assert (
        image.provenance["predicate"]["buildDefinition"]["internalParameters"]["isolation"]
        == "none"
    )


def test_different_files_collide_and_identical_ones_do_not(project, index):
    index.publish(
        Wheel("a", files={"cv/__init__.py": "", "cv/core.py": "a = 1"}),
        Wheel("b", files={"cv/__init__.py": "", "cv/core.py": "b = 1"}),
        Wheel("c", files={"cv/__init__.py": ""}),
    )
    project.build(recipe("a", "c"))
    said = project.refuse(recipe("a", "b"), 3)
    assert '"a"' in said and '"b"' in said and f"both install {SITE}/cv/core.py" in said
    removed = project.build(recipe("a", "b", image=f'remove = ["{SITE}/cv"]'))
    assert f"{SITE}/cv" not in removed.files


def test_a_missing_shared_library_is_a_warning_every_time(project, index, tmp_path):
    def library(name, *needed):
        flags = ["-shared", "-nostdlib", "-Wl,--no-as-needed", f"-Wl,-soname,{name}"]
        sh(tool("cc"), *flags, "-o", name, *needed, "-xc", "-", input="int x;", cwd=tmp_path)
        return (tmp_path / name).read_bytes()

    library("libGL.so.1")
    files = {
        "a.libs/libown.so.2": library("libown.so.2"),
        "a/native.so": library("native.so", "libGL.so.1", "libown.so.2"),
        "a/damaged.so": library("damaged.so")[:100],
    }
    index.publish(Wheel("a", files=files))
    for _ in range(2):
        said = project.build(recipe("a")).result.stderr
        assert f"a needs libGL.so.1, which the image lacks, as in {SITE}/a/native.so" in said
        assert 'add "libgl1" to [apt]' in said


@pytest.mark.parametrize(
    "options, words",
    [
        ({"smuggled": {"a.py": "other"}}, "a.py does not have the hash that RECORD gives"),
        ({"smuggled": {"more.txt": "x"}}, "RECORD does not list more.txt"),
        ({"algorithm": "md5"}, "RECORD has no SHA-2 hash"),
    ],
)
def test_a_wrong_record_is_a_warning_every_time(project, index, options, words):
    index.publish(Wheel("a", **options))
    for _ in range(2):
        image = project.build(recipe("a", python="bytecode = false"))
        assert "a 1.0 is irregular" in image.result.stderr and words in image.result.stderr
    written = record_hash(image.files[f"{SITE}/a.py"].text.encode())
    assert f"a.py,{written}" in image.files[f"{SITE}/a-1.0.dist-info/RECORD"].text


def test_a_collision_that_no_program_depends_on_is_a_warning(project, index):
    def strays(name, padding=""):
        shared = "__path__ = __import__('pkgutil').extend_path(__path__, __name__)"
        texts = {"LICENSE": name, "tests/a.py": name, "ns/__init__.py": f"{shared} # {name}"}
        return Wheel(name, files={**texts, f"{name}{padding}.txt": ""})

    index.publish(strays("a"), strays("b", padding="x" * 50))
    image = project.build(recipe("a", "b"))
    assert f'{SITE}/LICENSE and other files; that of "b" is kept' in image.result.stderr
    assert image.files[f"{SITE}/LICENSE"].text == image.files[f"{SITE}/tests/a.py"].text == "b"


BAD_WHEELS = [
    ({"files": {"../../evil": ""}}, 3, 'entry "../../evil"'),
    ({"files": {"a/.wh.b": ""}}, 3, "whiteout"),
    ({"files": {"DATA/other/x": ""}}, 3, "none of purelib"),
    ({"files": {"DATA/data/pyvenv.cfg": "home = /"}}, 3, '"python:venv" and "a" both install'),
    ({"files": {"INFO/WHEEL": "Wheel-Version: 2.0\n"}}, 3, "Wheel-Version 2.0"),
    ({"files": {"b-1.dist-info/METADATA": ""}}, 3, "more than one .dist-info"),
    ({"files": {"DATA/purelib/b-1.dist-info/METADATA": "Name: b\nVersion: 1"}}, 1, "wheel is b 1"),
    ({"files": {"INFO/METADATA": "Name: a\nVersion: 2.0\n"}}, 1, "but the wheel is a 2.0"),
    ({"files": {"INFO/entry_points.txt": "[gui_scripts]\n../x = a:b"}}, 3, "entry_points.txt"),
    ({"files": {"INFO/entry_points.txt": "[gui_scripts]\nx = a:b;c"}}, 3, "entry_points.txt"),
]


@pytest.mark.parametrize("options, status, words", BAD_WHEELS)
def test_a_bad_wheel_is_refused_by_name(project, index, options, status, words):
    wheel = index.publish(Wheel("a", **options))
    project.write("requirements.txt", f"a==1.0 --hash=sha256:{wheel.sha256}")
    said = project.refuse(recipe(python='lockfile = "requirements.txt"'), status)
    assert wheel.filename in said or "both install" in said
    assert words in said
    assert not (project.path / "out").exists()


def test_an_edited_lock_cannot_rename_a_cached_wheel(project, index):
    index.publish(Wheel("a", "7.7"))
    project.build(recipe("a"))
    path = project.path / "recipe.lock"
    path.write_text(path.read_text().replace("7.7", "9.9"))
    assert "the lock says a 9.9, but the wheel is a 7.7" in project.refuse(None, 1)
    assert "does not list a-9.9" in lock(project, None, "--verify", status=1)


def test_an_edited_lock_cannot_drop_or_replace_what_the_recipe_names(project, index):
    index.publish(Wheel("a", "1.0"), Wheel("a", "2.0"))
    path = project.path / "recipe.lock"
    lock(project, recipe("a==1.0"))
    text = path.read_text().replace("a==1.0", "a>=2")
    project.write("recipe.toml", recipe("a>=2"))
    for edited in (text, text + 'build_for = "other"\n', text[: text.rindex("[[package]]")]):
        path.write_text(edited)
        assert 'has no pin for "a>=2"' in project.refuse(None, 3, "--locked")


def test_components_have_licences_suppliers_and_the_edges_that_apply(project, index):
    index.publish(
        Wheel(
            "app",
            requires=["b[fast]; extra == 'more'", "c; os_name == 'nt'"],
            headers="License-Expression: mit OR Apache-2.0\nProvides-Extra: more\n"
            'Author-email: "The App Team" <app@example.com>, Others <o@example.com>\n',
        ),
        Wheel(
            "b",
            "1.0+cpu",
            requires=["c; extra == 'fast'"],
            headers="Provides-Extra: fast\nClassifier: License :: OSI Approved :: MIT License\n",
        ),
        Wheel("c", headers="License: Some\n        Licence\n"),
    )
    image = project.build(recipe("app[more]"))
    found = {c["name"]: c for c in image.components if c["purl"].startswith("pkg:pypi/")}
    licences = {
        p["name"]: p["licenseDeclared"]
        for p in image.sbom("spdx")["packages"]
        if p["name"] in found
    }
    edges = {d["ref"]: d.get("dependsOn", []) for d in image.sbom("cdx")["dependencies"]}
    assert licences == {"app": "MIT OR Apache-2.0", "b": "MIT", "c": "LicenseRef-Some-Licence"}
    assert found["app"]["supplier"]["name"] == "The App Team"
    assert edges["pkg:pypi/app@1.0"] == ["pkg:pypi/b@1.0%2Bcpu"]
    assert edges["pkg:pypi/b@1.0%2Bcpu"] == ["pkg:pypi/c@1.0"]
    materials = image.provenance["predicate"]["buildDefinition"]["resolvedDependencies"]
    assert "pkg:pypi/c@1.0" in [material.get("uri") for material in materials]
