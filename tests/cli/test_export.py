"""`export` to archives, folders and bundles, and how it treats its output."""

import json
import os
import shlex
import shutil
import stat
import subprocess
import tarfile
import uuid

import pytest

from support.disks import awkward_members, member, read_folder, sha256, write_image
from support.image import read_tar
from support.machine import needs_root, sh, tool
from support.unprivileged import UID

SMALL = """
    [image]
    name = "small"
    version = "1.2"
    cmd = ["/hello"]
    [[file]]
    path = "/hello"
    text = "hello"
"""
SHELL = """
    [image]
    name = "shell"
    user = "agent"
    entrypoint = ["/bin/busybox"]
    [[user]]
    name = "agent"
    uid = 1000
    [[file]]
    path = "/bin/busybox"
    source = "busybox"
    mode = "0755"
    [contract]
    writable = ["/tmp"]
    disk = "1MiB"
    timeout = "1m"
"""


@pytest.fixture
def awkward(project):
    return write_image(project.path / "awkward", awkward_members())


def export(project, form, *flags, image="out", output="result", **options):
    return project.run("export", image, "--format", form, "-o", output, *flags, **options)


def tar_files(path):
    with path.open("rb") as stream:
        return {name: entry for name, entry in read_tar(stream) if name != "/."}


def test_tar_holds_exactly_the_tree(project, awkward):
    printed = export(project, "tar", image=awkward.layout).stdout
    result = project.path / "result"
    assert tar_files(result) == awkward.files
    assert printed == f"result@sha256:{sha256(result.read_bytes())}\n"
    with tarfile.open(result) as tar:
        assert tar.getmember("bin/perl5").islnk()


def test_later_layers_replace_and_delete(project):
    lower = [member("kept", b"1"), member("changed", b"1"), member("gone", b"1")]
    image = write_image(project.path / "two", lower, [member("changed", b"2"), member(".wh.gone")])
    export(project, "tar", image=image.layout)
    files = tar_files(project.path / "result")
    assert {path: entry.text for path, entry in files.items()} == {"/kept": "1", "/changed": "2"}


def test_a_pipe_gets_the_same_bytes_as_a_file(project, awkward):
    result = project.json("export", awkward.layout, "--format", "tar", "-o", "new/folder/a.tar")
    argv = [*project.program, "export", awkward.layout, "--format", "tar", "-o", "-"]
    piped = subprocess.check_output(argv, env=project.env)
    assert piped == (project.path / "new/folder/a.tar").read_bytes()
    assert (result["digest"], result["size"]) == (f"sha256:{sha256(piped)}", len(piped))
    assert result["image"] == awkward.digest


@needs_root
@pytest.mark.parametrize("output", ["result", "result/", "empty"])
def test_dir_holds_exactly_the_tree(project, awkward, output):
    (project.path / "empty").mkdir()
    export(project, "dir", image=awkward.layout, output=output)
    root = project.path / output
    assert read_folder(root) == awkward.files
    assert (root / "bin/perl").samefile(root / "bin/perl5")


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        ((), "small:1.2"),
        (("--name", "team/other"), "team/other:1.2"),
        (("--name", "registry.example.com:5000/a/b:c"), "registry.example.com:5000/a/b:c"),
    ],
)
def test_skopeo_reads_the_docker_archive(project, flags, name):
    image = project.build(SMALL)
    export(project, "docker-archive", *flags)
    sh(tool("skopeo"), "copy", f"docker-archive:result:{name}", "dir:copy", cwd=project.path)
    copy = json.loads((project.path / "copy/manifest.json").read_text())
    assert copy["config"]["digest"] == image.manifest["config"]["digest"]
    assert [layer["digest"] for layer in copy["layers"]] == image.config["rootfs"]["diff_ids"]


def test_a_repeated_layer_is_archived_once(project):
    image = write_image(project.path / "twice", [member("a")], [member("b")], [member("a")])
    export(project, "docker-archive", image=image.layout)
    with tarfile.open(project.path / "result") as tar:
        (manifest,) = json.load(tar.extractfile("manifest.json"))
        assert (len(manifest["Layers"]), len(tar.getnames())) == (3, 4)
    assert manifest["RepoTags"] == ["image:latest"]


@needs_root
@pytest.mark.parametrize("runtime", [["runc"], ["runsc", "--network=none"]], ids=lambda r: r[0])
def test_a_runtime_holds_the_bundle_to_the_contract(project, runtime):
    shutil.copy(tool("busybox"), project.path)
    project.build(SHELL)
    script = "id -u; echo scratch | tee /tmp/a; touch ~/a; dd if=/dev/zero of=/tmp/b bs=1M count=2"
    said = export(project, "bundle", "--", "sh", "-c", script).stderr
    assert "cannot enforce the contract's limit on timeout" in said
    argv = [tool(runtime[0]), *runtime[1:], "run", f"test-{uuid.uuid4().hex}"]
    result = sh(*argv, cwd=project.path / "result", check=False, input="")
    assert result.stdout == "1000\nscratch\n"
    assert "Read-only file system" in result.stderr
    assert "No space left" in result.stderr


def test_an_ordinary_user_can_run_their_bundle(unprivileged):
    user = unprivileged()
    shutil.copy(tool("busybox"), user.path)
    user.build(SHELL)
    export(user, "bundle", "--", "sh", "-c", "id -u; stat -c %u /bin/busybox /home/agent")
    as_user = user.program[:-1]
    argv = [*as_user, tool("runc"), "--root", user.home / "runc", "run", "-b", "result", "test"]
    assert sh(*argv, cwd=user.path, input="").stdout == "1000\n0\n1000\n"


def test_an_ordinary_users_dir_is_their_own(unprivileged):
    user = unprivileged(id_range=None)
    image = write_image(user.path / "awkward", awkward_members())
    assert "every file is yours" in export(user, "dir", image=image.layout).stderr
    files = read_folder(user.path / "result")
    assert {entry.uid for entry in files.values()} == {UID}
    assert files["/bin/su"].mode == 0o755
    assert {p: e.sha256 for p, e in files.items()} == {p: e.sha256 for p, e in image.files.items()}


@needs_root
def test_a_bundle_is_private_and_replaces_an_earlier_one(project):
    image = project.build(SMALL)
    export(project, "bundle")
    export(project, "bundle", "--", "/other")
    bundle = project.path / "result"
    assert json.loads((bundle / "config.json").read_text())["process"]["args"] == ["/other"]
    assert read_folder(bundle / "rootfs") == image.files
    assert stat.S_IMODE(bundle.stat().st_mode) == 0o700
    assert not list(project.path.glob(".*"))


@pytest.mark.parametrize(
    ("form", "output", "message"),
    [
        ("tar", "mine", "mine is a folder"),
        ("tar", "new/", "new/ is a folder"),
        ("tar", "pipe", "pipe is not a regular file"),
        ("dir", "mine", "is not an empty folder"),
        ("dir", "mine/notes", "is not an empty folder"),
        ("dir", "out", "is not an empty folder"),
        pytest.param("bundle", "mine", "imgbuild did not write it", marks=needs_root),
        pytest.param("bundle", "out", "the output of another command", marks=needs_root),
    ],
)
def test_what_is_in_the_way_stays(project, form, output, message):
    project.build(SMALL)
    project.write("mine/notes", "precious")
    os.mkfifo(project.path / "pipe")
    before = sorted(project.path.rglob("*"))
    assert message in export(project, form, output=output, status=5).stderr
    assert sorted(project.path.rglob("*")) == before
    assert (project.path / "mine/notes").read_text() == "precious"


def test_a_file_is_replaced_through_a_link(project):
    image = project.build(SMALL)
    target = project.write("elsewhere/old.tar", "old")
    (project.path / "result").symlink_to(target)
    export(project, "tar")
    assert (project.path / "result").is_symlink()
    assert tar_files(target) == image.files


@pytest.mark.parametrize("form", ["tar", "docker-archive", "kubernetes"])
def test_an_altered_layer_is_rejected_and_the_old_file_stays(project, awkward, form):
    layer = awkward.blob(awkward.layers[0])
    layer.write_bytes(layer.read_bytes()[:-1] + b"!")
    old = project.write("result", "old")
    assert "expected sha256:" in export(project, form, image=awkward.layout, status=1).stderr
    assert old.read_text() == "old"
    assert not list(project.path.glob(".*"))


@needs_root
@pytest.mark.parametrize("form", ["tar", "dir", "erofs"])
def test_a_full_disk_leaves_nothing_behind(project, awkward, form):
    script = 'mount -t tmpfs -o size=64k tmpfs small && "$@"; status=$?; ls -A small; exit $status'
    (project.path / "small").mkdir()
    project.program = ["unshare", "--mount", "sh", "-c", script, "sh", *project.program]
    result = export(project, form, image=awkward.layout, output="small/x", status=5)
    assert "No space left" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("-o x", 2, "export needs --format"),
        ("--format qcow2 -o x", 2, "the formats are tar, dir, docker-archive"),
        ("--format tar", 2, "--format tar needs -o PATH"),
        ("--format dir -o -", 2, "a folder cannot go to standard output"),
        ("--format tar -o - --json", 2, "cannot share standard output"),
        ("--format tar -o x --key k", 2, "--key goes with --format erofs, squashfs and ext4"),
        ("--format erofs -o x --size 1G", 2, "--size goes with --format ext4, not erofs"),
        ("--format ext4 -o x --size big", 2, "--size: "),
        ("--format ext4 -o x --size 0", 2, "--size: must be more than zero"),
        ("--format tar -o x -- true", 2, "a command goes with --format bundle and kubernetes"),
        ("--format docker-archive -o x --name 'A b'", 3, "give --name REPOSITORY[:TAG]"),
        (f"--format kubernetes -o x --name a@sha256:{'a' * 64}", 2, "--name takes no digest"),
        ("--format tar -o x --platform riscv", 3, "riscv"),
    ],
)
def test_a_wrong_command_line_is_explained(project, words, status, message):
    project.build(SMALL)
    assert message in project.run("export", "out", *shlex.split(words), status=status).stderr
    assert not (project.path / "x").exists()
