"""[[download]]: files, tars and zips from a mirror."""

import gzip
import hashlib
import io
import lzma
import shutil
import tarfile
import zipfile

import pytest

from support import faults
from support.debian import File, Link, make_tar
from support.image import Image


@pytest.fixture
def tools(project, serve, tmp_path):
    """Call it to put a file on the mirror "tools"."""
    folder = tmp_path / "tools"
    project.approve("tools", serve(folder).url)

    def publish(path, content):
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
        return hashlib.sha256(content).hexdigest()

    return publish


def table(path="tool", to="/opt/tool", more=""):
    return f'[[download]]\nmirror = "tools"\npath = "{path}"\nto = "{to}"\n{more}\n'


def recipe(*tables, image=""):
    return f'[image]\nname = "test"\n{image}\n' + "".join(tables)


def make_zip(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, (content, mode) in files.items():
            info = zipfile.ZipInfo(name)
            info.external_attr = mode << 16
            archive.writestr(info, content, zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def raw_tar(*members):
    """Each member is (name, type, link target), kept exactly as it is."""
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w") as tar:
        for name, kind, target in members:
            info = tarfile.TarInfo(name)
            info.type, info.linkname = kind, target
            tar.addfile(info)
    return stream.getvalue()


def test_a_file_is_pinned_placed_and_described(project, tools):
    sha256 = tools("v1/my tool", b"program")
    more = 'mode = "0755"\nname = "tool"\nversion = "1.2"\nlicense = "mit"\nsupplier = "Tool Team"'
    image = project.build(recipe(table("v1/my tool", more=more + '\nowner = "7:8"')))
    file = image.files["/opt/tool"]
    assert (file.content, file.mode, file.uid, file.gid) == (b"program", 0o755, 7, 8)
    (pin,) = project.lock()["package"]
    assert (pin["ecosystem"], pin["sha256"], pin["size"]) == ("download", sha256, 7)
    (component,) = image.components
    assert component["purl"] == f"pkg:generic/tool@1.2?checksum=sha256:{sha256}"
    package = next(p for p in image.sbom("spdx")["packages"] if p["name"] == "tool")
    assert package["licenseDeclared"] == "MIT" and "Tool Team" in package["supplier"]
    materials = image.provenance["predicate"]["buildDefinition"]["resolvedDependencies"]
    assert {"sha256": sha256} in [
        m["digest"] for m in materials if m.get("uri") == component["purl"]
    ]


@pytest.mark.parametrize("compress", [bytes, gzip.compress, lzma.compress])
def test_a_tar_is_unpacked_as_a_user_would(project, tools, compress):
    files = {
        "top/bin/run": File("run", 0o4777, uid=501),
        "top/bin/again": Link("/top/bin/run", hard=True),
        "top/soft": Link("bin/run"),
        "top/empty/": File(mode=0o750),
    }
    tools("tool", compress(make_tar(files)))
    image = project.build(recipe(table(more="unpack = true\nstrip = 1")))
    assert {p: (e.mode, e.uid, e.link) for p, e in image.files.items() if "/tool/" in p} == {
        "/opt/tool/bin": (0o755, 0, None),
        "/opt/tool/bin/again": (0o755, 0, None),
        "/opt/tool/bin/run": (0o755, 0, None),
        "/opt/tool/empty": (0o750, 0, None),
        "/opt/tool/soft": (0o777, 0, "bin/run"),
    }
    assert "/opt/tool/bin/run loses its setuid" in image.result.stderr
    assert project.build(None, "--offline").digest == image.digest


def test_a_zip_is_unpacked_into_a_folder_that_keeps_its_mode(project, tools):
    tools(
        "tool", make_zip({"in/": ("", 0o40755), "in/run": ("run", 0o100755), "a": ("a", 0o100666)})
    )
    folder = '[[file]]\npath = "/opt/tool/in"\ndirectory = true\nmode = "0700"\n'
    files = project.build(recipe(folder, table(more="unpack = true"))).files
    assert [files[f"/opt/tool/{p}"].mode for p in ("in", "in/run", "a")] == [0o700, 0o755, 0o644]
    assert files["/opt/tool/in/run"].text == "run"


BIG = b"\0" * (3 << 20)


@pytest.mark.parametrize(
    "content, words",
    [
        (raw_tar(("a/../../up", tarfile.REGTYPE, "")), 'entry "a/../../up"'),
        (make_zip({"../up": ("", 0o100644)}), 'entry "../up"'),
        (raw_tar(("null", tarfile.CHRTYPE, "")), 'entry "null": is a device'),
        (raw_tar(("sda", tarfile.BLKTYPE, "")), 'entry "sda": is a device'),
        (raw_tar(("etc/.wh.passwd", tarfile.REGTYPE, "")), 'entry "etc/.wh.passwd": is a whiteout'),
        (raw_tar(("h", tarfile.LNKTYPE, "/etc/passwd")), 'entry "h": links to /etc/passwd'),
        (make_zip({"big": (BIG, 0o100644)}), 'entry "big": expands past the limit of 1'),
        (gzip.compress(make_tar({"big": BIG})), 'entry "./big": expands past the limit of 1'),
        (gzip.compress(make_tar({"a": "a" * 9000}))[:-20], "cannot read the archive"),
        (b"<html>Sign in</html>", "cannot read the archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_is_refused_by_name(project, tools, content, words):
    tools("bad.archive", content)
    more = 'unpack = true\nmax_unpacked_size = "1MiB"'
    said = project.refuse(recipe(table("bad.archive", more=more)), 3)
    assert "bad.archive: " in said and words in said
    assert ("max_unpacked_size" in said) == ("limit" in words)
    assert not (project.path / "out").exists()


def test_an_owner_may_be_a_number(project, tools):
    tools("tool", b"program")
    assert project.build(recipe(table(more="owner = 7"))).files["/opt/tool"].uid == 7


def test_a_limit_holds_with_a_warm_cache(project, tools):
    tools("tool", make_zip({"big": (BIG, 0o100644)}))
    project.build(recipe(table(more="unpack = true")))
    project.refuse(recipe(table(more='unpack = true\nmax_unpacked_size = "1MiB"')), 3)


def test_links_resolve_inside_the_image(project, tools, tmp_path):
    host = tmp_path / "host"
    host.mkdir()
    tools("tool", raw_tar(("out", tarfile.SYMTYPE, str(host)), ("out/file", tarfile.REGTYPE, "")))
    image = project.build(recipe(table(more="unpack = true")))
    assert f"{host}/file" in image.files and not any(host.iterdir())
    assert f"lands at {host}/file in the image" in image.result.stderr


def test_a_pin_moves_only_when_asked(project, tools):
    old = tools("a/tool", b"one")
    tools("b/tool", b"other")
    project.build(recipe(table("a/tool")))
    new = tools("a/tool", b"two")
    both = recipe(table("a/tool"), table("b/tool", "/opt/other"))
    assert project.build(both).files["/opt/tool"].text == "one"
    result = project.run("lock", "recipe.toml", "--verify", status=1)
    assert f"has sha256:{new}, not sha256:{old}" in result.stdout + result.stderr
    shutil.rmtree(project.cache)
    assert "--update a/tool" in project.refuse(None, 1)
    project.run("lock", "recipe.toml", "--update", "a/tool")
    project.run("lock", "recipe.toml", "--verify")
    assert project.build().files["/opt/tool"].text == "two"


def test_a_stated_hash_binds_the_mirror_and_the_lock(project, tools):
    right, wrong = tools("tool", b"right"), tools("other", b"wrong")
    assert "expected sha256:" in project.refuse(recipe(table(more=f'sha256 = "{"1" * 64}"')), 1)
    stated = recipe(table(more=f'sha256 = "{right}"\nversion = "1"'))
    first = project.build(stated).digest
    (project.path / "recipe.lock").unlink()
    assert project.build().digest == first  # now found in the store
    lock = (project.path / "recipe.lock").read_text()
    tools("tool", b"wrong")
    project.write("recipe.lock", lock.replace(f'sha256 = "{right}"', f'sha256 = "{wrong}"'))
    assert 'no pin for "tool" as the recipe describes it' in project.refuse(None, 3)


def test_each_platform_may_have_its_own_file(project, tools):
    tables = []
    for name in ("amd64", "arm64"):
        tools(name, name.encode())
        tables.append(table(name, more=f'name = "tool"\nplatforms = ["linux/{name}"]'))
    project.build(recipe(*tables, image='platforms = ["linux/amd64", "linux/arm64"]'))
    for name in ("amd64", "arm64"):
        assert Image(project.path / "out", architecture=name).files["/opt/tool"].text == name


@pytest.mark.parametrize(
    "tables, status, words",
    [
        (table("https://example.com/a"), 3, "a path beneath the mirror, not a URL"),
        (table("../a"), 3, '".."'),
        (table("absent"), 4, 'mirror "tools": absent: not found'),
        (table(more="strip = 1"), 3, '"strip" goes with unpack = true'),
        (table(more="unpack = true\nstrip = 2"), 3, "no entry left with strip = 2"),
        (table(more=f'sha256 = "{"0" * 64}"'), 3, "all zeros"),
        (table(to="/"), 3, '"/" names a folder'),
        (table(to="/usr/local/bin/"), 3, '"/usr/local/bin/" names a folder'),
        (table(more="unpack = true") + table(), 3, "/opt/tool is a folder"),
        (table() + table(more="unpack = true"), 3, "/opt/tool is a file, not a folder"),
        (table() + table("b", more='name = "tool"'), 3, 'already named "tool"'),
    ],
)
def test_a_wrong_table_is_refused(project, tools, tables, status, words):
    tools("tool", make_tar({"a/b": "c"}))
    assert words in project.refuse(recipe(tables), status)


@pytest.mark.parametrize("asked", [True, False], ids=["when resuming", "unasked"])
def test_a_part_of_a_file_is_never_pinned_as_the_whole(project, serve, tmp_path, asked):
    content, step = bytes(range(256)) * 40, 3000
    server = serve(tmp_path)

    def in_parts(handler):
        start = int(handler.headers.get("Range", "bytes=0-")[6:-1])
        part = content[start : start + step]
        if asked and not start:
            faults.begin(handler, 200, len(content), etag='"1"')
            handler.wfile.write(part)
            return faults.hang_up(handler)
        extent = f"bytes {start}-{start + len(part) - 1}/{len(content)}"
        return faults.answer(206, part, content_range=extent, etag='"1"')(handler)

    server.intercept = in_parts
    project.approve("tools", server.url, retries=0)
    if asked:
        assert project.build(recipe(table())).files["/opt/tool"].content == content
    else:
        assert "the server sent only a part" in project.refuse(recipe(table()), 4)
