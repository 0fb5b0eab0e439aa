"""Each input limit of docs/reference/limits.md has its own message, within caps on resources."""

import hashlib
import io
import json
import lzma
import os
import tarfile
import warnings
import zipfile

import pytest
import zstandard

from support import debian, npm, python
from support.gate import Gate
from support.limits import shell_recipe, table
from support.machine import ARCH, needs_root, sh, tool
from support.sanitizers import IS_SANITIZED

MIB, GIB = 1 << 20, 1 << 30
IMAGE = table("[image]", name="test")
OCI = "application/vnd.oci.image."


@pytest.fixture(autouse=True)
def caps(project):
    if IS_SANITIZED:
        warnings.warn("no caps under sanitizers, which reserve terabytes", stacklevel=1)
        return
    project.program = [
        tool("prlimit"),
        f"--as={GIB}",
        "--cpu=20",
        "--nofile=1024",
        *project.program,
    ]
    project.env["MALLOC_ARENA_MAX"] = "1"  # each thread's would reserve 64 MiB


def refusal(project, *words):
    return project.run(*words, status=3).stderr


def member(name, kind=tarfile.REGTYPE, **fields):
    """A tar header."""
    info = tarfile.TarInfo(name)
    info.type = kind
    for field, value in fields.items():
        setattr(info, field, value)
    return info.tobuf()


def repeated(content, count, head=b""):
    """A small zstd stream that expands to `count` copies."""
    return zstandard.compress(head) + zstandard.compress(content) * count


def download(project, content, **settings):
    """A recipe that unpacks `content`."""
    project.approve("files", project.write("mirror/archive", content).parent.as_uri())
    return IMAGE + table(
        "[[download]]", mirror="files", path="archive", to="/to", unpack=True, **settings
    )


def layout(project, *tars, manifests=1):
    """Writes an image of those layers and returns its name."""

    def put(content, kind):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        sha256 = hashlib.sha256(content).hexdigest()
        project.write(f"layout/blobs/sha256/{sha256}", content)
        return {"mediaType": OCI + kind, "digest": f"sha256:{sha256}", "size": len(content)}

    diff_ids = [f"sha256:{hashlib.sha256(tar).hexdigest()}" for tar in tars]
    config = {"os": "linux", "architecture": ARCH, "rootfs": {"diff_ids": diff_ids}}
    manifest = {
        "config": put(config, "config.v1+json"),
        "layers": [put(zstandard.compress(tar), "layer.v1.tar+zstd") for tar in tars],
    }
    index = put({"manifests": [put(manifest, "manifest.v1+json")] * manifests}, "index.v1+json")
    project.write("layout/index.json", json.dumps({"manifests": [index]}))
    project.write("layout/oci-layout", '{"imageLayoutVersion": "1.0.0"}')
    return "layout"


@pytest.mark.parametrize(
    ("words", "limit"),
    [
        ("build huge", "4 MiB"),
        ("--mirrors huge mirrors", "32 MiB"),
        ("verify out --policy huge", "32 MiB"),
        ("verify out --key huge", "64 KiB"),
        ("verify out --key build.pub --deployed huge", "512 MiB"),
        ("diff huge huge", "512 MiB"),
        ("scan out --db huge", "64 MiB"),
        ("scan out --db huge --vex huge", "64 MiB"),
        ("attest out --key eval.key --harness h@1 --evaluation huge", "1 GiB"),
    ],
)
def test_a_huge_file(project, words, limit):
    Gate(project).build()
    os.truncate(project.write("huge", ""), 100 * GIB)
    assert f"larger than the limit of {limit}" in refusal(project, *words.split())


def test_a_stream_without_end(project):
    assert "larger than the limit of 4 MiB" in refusal(project, "build", "/dev/zero")


@pytest.mark.parametrize(
    ("start", "piece", "count", "words"),
    [
        ("", "a.", 100_000, "more than 64 dotted parts"),
        ("[", "'a'.", 100_000, "more than 64 dotted parts"),
        ("", "a = {", 100_000, "more than 16 { are open"),
        ("a = ", "[", 100_000, "depth of 256"),
        ("a = [", "0,", 15_000_000, "more than 2000000 values"),
        ("", "[[a]]\n", 1_000_000, "more than 200000 headers and dotted keys"),
    ],
)
def test_toml(project, start, piece, count, words):
    project.write("recipe.lock", (start + piece * count).encode())
    assert words in project.refuse(IMAGE, 3)


@pytest.mark.parametrize(
    ("start", "piece", "count", "words"),
    [
        ("", "[", 100_000, "nested more than 200 deep"),
        ("[", "0,", 26_000_000, "more than 25000000 values"),
    ],
)
def test_json(project, start, piece, count, words):
    project.write("sbom.json", (start + piece * count).encode())
    assert words in refusal(project, "diff", "sbom.json", "sbom.json")


def test_junit_reports(project):
    gate = Gate(project)
    gate.build()
    nested = "<testsuite>" + "<a>" * 10_000_000
    assert "nested more than 200 deep" in gate.evaluate(report=nested, status=3).stderr
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    laughs = f'<!DOCTYPE testsuite [<!ENTITY e0 "ha">{entities}]><testsuite>&e12;</testsuite>'
    assert "limit on input amplification" in gate.evaluate(report=laughs, status=3).stderr


def test_pod_lists(project):
    Gate(project).build()
    words = ["verify", "out", "--key", "build.pub", "--deployed", "pods"]
    project.write("pods", b"a:1 " * 10_000_000)
    assert "more than 1000000 containers" in refusal(project, *words)
    project.write("pods", json.dumps({"spec": {"containers": [{}] * 1001}}))
    assert "a pod has more than 1000 containers" in refusal(project, *words)


def zip_of_zeros():
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("zeros", bytes(32 * MIB))
    return stream.getvalue()


ZEROS = member("zeros", size=1024 * GIB)
BOMBS = {
    "zstd": lambda: repeated(bytes(16 * MIB), 65_536, head=ZEROS),
    "xz": lambda: lzma.compress(ZEROS) + lzma.compress(bytes(16 * MIB), preset=0) * 4096,
    "zstd within zstd": lambda: zstandard.compress(BOMBS["zstd"]()),
    "zip": zip_of_zeros,
}


@pytest.mark.parametrize("kind", BOMBS)
def test_expansion(project, kind):
    said = project.refuse(download(project, BOMBS[kind](), max_unpacked_size="20MiB"), 3)
    assert 'entry "zeros": expands past the limit of 20 MiB' in said


ARCHIVES = {
    "more than 512 levels deep": lambda: member("a/" * 513),
    "longer than 4094 bytes": lambda: member("long/" * 1000),
    "is longer than 4095 bytes": lambda: member("a", tarfile.SYMTYPE, linkname="x" * 4096),
    "links form a loop": lambda: member("a", tarfile.SYMTYPE, linkname="a") + member("a/b"),
    "there are more than 2000000 entries": lambda: repeated(
        member("a", tarfile.DIRTYPE) * 10_001, 200
    ),
    "take more than the limit of 256 MiB": lambda: repeated(
        member("a", pax_headers={"SCHILY.xattr.user.a": "x" * 60_000}), 5000
    ),
}


@pytest.mark.parametrize("words", ARCHIVES)
def test_archives(project, words):
    assert words in project.refuse(download(project, ARCHIVES[words]()), 3)


def test_folders_that_an_archive_only_implies_count_too(project):
    tar = b"".join(member(f"{n}/" + "sevens/" * 500 + "file") for n in range(2000))
    assert "take more than the limit of 256 MiB" in project.refuse(download(project, tar), 3)


def test_images(project):
    empty = bytes(1024)
    assert "more than 1024 layers" in refusal(project, "inspect", layout(project, *[empty] * 1025))
    assert "more than 64 entries" in refusal(project, "inspect", layout(project, manifests=65))
    heavy = member("/".join(["long" * 60] * 16)) * 1000
    said = refusal(project, "why", layout(project, *[heavy] * 100), "/a")
    assert "with the other layers: names and attributes take more than" in said


def test_many_whiteouts_take_linear_time(project):
    count = 60_000
    lower = b"".join(member(f"{n}/file") for n in range(count))
    upper = b"".join(member(f".wh.{n}") for n in range(1, count))
    image = layout(project, lower, upper)
    assert "/0/file" in project.run("why", image, "/0/file").stdout
    assert project.run("why", image, "/1/file", status=None).returncode > 0


def test_a_deep_source_folder(project, request):
    request.addfinalizer(lambda: sh("rm", "-r", project.path / "d"))  # too deep for Python
    recipe = IMAGE + table("[[file]]", path="/d", source="d")
    sh("mkdir", "-p", "d/" * 512, cwd=project.path)
    assert "/d" * 512 in project.build(recipe).files
    sh("mkdir", "-p", "d/" * 1950, cwd=project.path)
    assert "more than 512 levels deep" in project.refuse(recipe, 3)


@needs_root
def test_a_step_that_makes_deep_folders_leaves_none_behind(project):
    def recipe(command):
        return shell_recipe(project, table("[[run]]", name="dig", command=command), user="root")

    assert "/d" * 512 in project.build(recipe("mkdir -p " + "d/" * 512)).files
    assert "more than 512 levels deep" in project.refuse(recipe("mkdir -p " + "d/" * 600), 3)
    tower = "e/" * 1000
    grow = f"mkdir -p {tower}; busybox mv d {tower}; busybox mv e d"
    stack = f"mkdir d; for i in $(busybox seq 20); do {grow}; done"
    assert "more than 512 levels deep" in project.refuse(recipe(stack), 3)
    assert not list((project.cache / "work").iterdir())


def test_debian_indexes_and_packages(project, archive):
    recipe = debian.recipe("a", apt="essential = false\nscripts = false")
    deb = debian.Deb("a")
    deb.content = debian.make_ar({"control.tar.zst": BOMBS["zstd"](), "data.tar": deb.data_tar})
    archive.publish(deb, essential=False)
    assert "expands past the limit of 256 MiB" in project.refuse(recipe, 3)

    (project.path / "recipe.lock").unlink()
    archive.publish(debian.Deb("a", description="x" * 20 * MIB), essential=False)
    assert "entry is larger than the limit of 16 MiB" in project.refuse(recipe, 3)

    deb.control = (
        "Package: a\nVersion: 1\nArchitecture: all\nFilename: a\n\n" * 1_000_000 + deb.control
    )
    archive.publish(deb, essential=False)
    assert "more than 1000000 packages" in project.refuse(recipe, 3)


def test_python_inputs(project, archive):
    archive.publish(*python.python_debs(), essential=False)
    project.approve("pypi", python.Index(project.path / "index").url)
    marker = "(" * 100_000 + "os_name == 'posix'"
    assert "nested more than 64 deep" in project.refuse(python.recipe(f"a; {marker}"), 3)

    project.write("loop.txt", "-r loop.txt")
    assert "more than 100 files" in project.refuse(python.recipe(python='lockfile = "loop.txt"'), 3)

    project.write("uv.lock", "version = 1\n" + "[[package]]\n" * 10_001)
    said = project.refuse(python.recipe(python='lockfile = "uv.lock"'), 3)
    assert "more than 10000 packages" in said


def test_npm_locks(project):
    def chain(count):
        """Each package needs the next, and the last is for another system."""
        entries = {
            f"p{n}": {"version": "1.0.0", "dependencies": {f"p{n + 1}": "1"}} for n in range(count)
        }
        entries[f"p{count}"] = {"version": "1.0.0", "os": ["win32"]}
        project.write(
            "package-lock.json", npm.package_lock(entries, dependencies={"p0": "1"}).encode()
        )

    project.approve("npm", project.path.as_uri())
    chain(99_999)
    assert "p99999 1.0.0 is required, but is not for linux" in project.refuse(npm.recipe(), 3)
    chain(100_000)
    assert "more than 100000 packages" in project.refuse(npm.recipe(), 3)
