"""`export` to root disks: their contents, their digests and their signatures."""

import os
import re
import shutil
import tempfile

import pytest

from support.disks import (
    ACL,
    DISK_TOOLS,
    awkward_members,
    files_on,
    folder,
    member,
    mounted,
    read_entry,
    read_folder,
    sha256,
    write_image,
)
from support.gate import KEYS, Gate, files_recipe
from support.image import Entry
from support.machine import needs_root, sh, tool
from support.unprivileged import UID

pytestmark = needs_root


@pytest.fixture(params=DISK_TOOLS)
def form(request):
    tool(DISK_TOOLS[request.param])
    return request.param


@pytest.fixture
def image(project):
    return write_image(project.path / "awkward", awkward_members())


def export(project, image, form, *flags, output="disk", **options):
    """Returns the disk's path."""
    words = ["export", image.layout, "--format", form, "-o", output, *flags]
    printed = project.run(*words, **options).stdout
    disk = project.path / output
    assert printed == f"{output}@sha256:{sha256(disk.read_bytes())}\n"
    return disk


def test_a_disk_mounts_to_exactly_the_tree(project, image, form):
    with mounted(export(project, image, form)) as root:
        assert read_folder(root) == files_on(form, image)
        assert (root / "bin/perl").samefile(root / "bin/perl5")
        assert (root / "bin/perl").stat().st_nlink == 2
        assert read_entry(root) == Entry("folder", 0o755, 0, 0)


@pytest.mark.parametrize("form", ["squashfs", "ext4"])
def test_the_images_own_lost_and_found_is_kept(project, form):
    members = [folder("lost+found", 0o711, owner=(5, 6)), member("lost+found/a", owner=(70000, 1))]
    image = write_image(project.path / "found", members)
    with mounted(export(project, image, form)) as root:
        assert read_folder(root) == files_on(form, image)


@pytest.mark.parametrize(
    ("entry", "status", "message"),
    [
        (folder("lost+found"), 0, "leaves out the folder /lost+found"),
        (member("lost+found/a"), 3, "would leave out /lost+found/a"),
        (member("man/lost+found.8"), 3, "would leave out /man/lost+found.8"),
    ],
)
def test_erofs_loses_nothing_silently(project, entry, status, message):
    image = write_image(project.path / "found", [entry])
    words = ["export", image.layout, "--format", "erofs", "-o", "disk"]
    assert message in project.run(*words, status=status).stderr


def test_two_exports_have_one_digest(project, image, form):
    first = export(project, image, form, "--jobs", "1").read_bytes()
    with tempfile.TemporaryDirectory(dir="/dev/shm") as cache:  # another filesystem
        os.chown(cache, 0, 9)
        os.chmod(cache, 0o2755)
        os.setxattr(cache, "system.posix_acl_default", ACL)
        env = {"TZ": "Asia/Tokyo", "LC_ALL": "C.UTF-8", "SOURCE_DATE_EPOCH": "1700000000"}
        flags = ["--jobs", "4", "--cache", cache]
        second = export(project, image, form, *flags, output="odd?name", env=env, umask=0o077)
    assert sha256(second.read_bytes()) == sha256(first)


def test_an_ordinary_user_gets_the_disk_that_root_gets(project, unprivileged, image, form):
    user = unprivileged()
    disk = export(user, write_image(user.path / "awkward", awkward_members()), form)
    assert sha256(disk.read_bytes()) == sha256(export(project, image, form).read_bytes())
    assert disk.stat().st_uid == UID
    assert not list((user.cache / "work").iterdir())


@pytest.mark.parametrize(
    ("options", "message"),
    [({"id_range": None}, "usermod --add-subuids"), ({}, "cannot give /far to 70000:0")],
)
def test_owners_are_never_faked(unprivileged, options, message):
    user = unprivileged(**options)
    image = write_image(user.path / "far", [member("far", owner=(70000, 0))])
    words = ["export", image.layout, "--format", "ext4", "-o", "disk"]
    assert message in user.run(*words, status=5).stderr
    assert not (user.path / "disk").exists()


def test_squashfs_says_that_it_drops_acls(project, image):
    tool("mksquashfs")
    said = project.run("export", image.layout, "--format", "squashfs", "-o", "disk").stderr
    assert "squashfs cannot hold system.posix_acl_default of /journal" in said


@pytest.mark.parametrize("count", [0, 20_000])
def test_ext4_is_sized_for_its_inodes(project, count):
    members = [member(f"{n // 100}/{n}") for n in range(count)]
    disk = export(project, write_image(project.path / "many", members), "ext4")
    sh(tool("e2fsck"), "-fn", disk)
    with mounted(disk) as root:
        assert len(list(root.glob("*/*"))) == count


def test_ext4_with_a_size_is_sparse_and_has_room_to_write(project, image):
    disk = export(project, image, "ext4", "--size", "300MiB")
    assert disk.stat().st_size == 300 << 20
    assert disk.stat().st_blocks * 512 < 30 << 20
    assert "has_journal" in sh(tool("dumpe2fs"), "-h", disk).stdout
    sh(tool("e2fsck"), "-fn", disk)
    with mounted(disk, "rw") as root:
        assert shutil.disk_usage(root).free > 250 << 20
        (root / "tmp/new").write_text("written")


def test_ext4_names_the_size_that_would_fit(project, image):
    words = ["export", image.layout, "--format", "ext4", "-o", "disk", "--size", "1MiB"]
    said = project.run(*words, status=3).stderr
    assert "the image does not fit in 1" in said
    assert not (project.path / "disk").exists()
    export(project, image, "ext4", *re.search(r"give (--size) (\w+)", said).groups())


def test_a_failing_maker_leaves_the_old_disk(project, image):
    project.write("bin/mkfs.erofs", "#!/bin/sh\necho partial >disk; echo broken >&2; exit 9\n")
    (project.path / "bin/mkfs.erofs").chmod(0o755)
    old = project.write("disk", "old")
    words = ["export", image.layout, "--format", "erofs", "-o", "disk"]
    said = project.run(*words, status=5, env={"PATH": str(project.path / "bin")}).stderr
    assert "mkfs.erofs failed with status 9" in said
    assert "broken" in said
    assert old.read_text() == "old"


def test_a_missing_maker_is_named_with_its_package(project, image):
    words = ["export", image.layout, "--format", "erofs", "-o", "disk"]
    said = project.run(*words, status=5, env={"PATH": "/nonexistent"}).stderr
    assert "install the package erofs-utils" in said


@pytest.fixture
def gate(project):
    gate = Gate(project)
    project.write("policy.toml", KEYS)
    gate.build()
    return gate


def sign_disk(gate, *flags, form="ext4", image="out", key="build"):
    words = ["export", image, "--format", form, "-o", "disk", "--key", f"{key}.key", *flags]
    return gate.project.json(*words)


def test_a_signed_disk_verifies_until_a_bit_flips(gate, form):
    result = sign_disk(gate, form=form)
    assert f"disk: disk is the image's {form} disk" in gate.accepts("out", "--disk", "disk")
    statement = gate.evidence().statement("urn:imgbuild:disk:v1")
    content = bytearray((gate.path / "disk").read_bytes())
    subjects = [subject["digest"]["sha256"] for subject in statement["subject"]]
    assert subjects == [result["image"].removeprefix("sha256:"), sha256(content)]
    assert re.fullmatch(rf"{DISK_TOOLS[form]} \d[\d.]+", statement["predicate"]["maker"])
    content[-1] ^= 1
    (gate.path / "disk").write_bytes(content)
    assert "is not a signed disk of this image" in gate.rejects("out", "--disk", "disk")


@pytest.mark.parametrize("key", ["stranger", "eval"])
def test_only_a_builders_signature_counts(gate, key):
    sign_disk(gate, key=key)
    assert gate.rejects("out", "--disk", "disk").startswith("disk: ")


def test_a_statement_moved_to_another_image_does_not_count(gate):
    sign_disk(gate)
    gate.build(files_recipe("other"), output="other")
    kind = "urn:imgbuild:disk:v1"
    gate.evidence("other").attach(kind, gate.evidence().bundle(kind))
    assert "disk: " in gate.rejects("other", "--disk", "disk")


def test_the_statement_reaches_a_registry(gate, registry):
    reference = f"{registry.host}/app:1"
    gate.project.run("push", "out", reference, "--plain-http")
    sign_disk(gate, "--plain-http", image=reference)
    assert "ext4 disk" in gate.accepts(reference, "--disk", "disk", "--plain-http")


def test_each_platform_has_its_own_disk(gate):
    gate.build(files_recipe(image='platforms = ["linux/amd64", "linux/arm64"]'))
    sign_disk(gate, "--platform", "arm64")
    assert "ext4 disk for linux/arm64" in gate.accepts("out", "--disk", "disk")
    said = gate.rejects("out", "--disk", "disk", "--platform", "amd64")
    assert "disk for linux/arm64, which is not among the platforms" in said


@pytest.mark.parametrize(("path", "message"), [("gone", "does not exist"), ("out", "not a disk")])
def test_verify_explains_a_wrong_disk_path(gate, path, message):
    sign_disk(gate)
    words = ["verify", "out", "--key", "build.pub", "--disk", path]
    assert message in gate.project.run(*words, status=3).stderr
