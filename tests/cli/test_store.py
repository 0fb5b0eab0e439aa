"""Nothing that happens to a build or to the store spoils an output or the next build."""

import hashlib
import json
import os
import random
import re
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from support import faults
from support.debian import recipe
from support.image import Image
from support.machine import needs_root, sh, tool, wait_until
from support.pinned import HELLO, RECIPE

FILE = '[[file]]\npath = "/note"\ntext = "{}"\n'


def start(project, *words, prefix=()):
    return subprocess.Popen(
        [*prefix, *project.program, *words],
        cwd=project.path,
        env=project.env,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )


def digest_if_whole(output):
    for blob in output.glob("*/blobs/sha256/*"):
        assert hashlib.sha256(blob.read_bytes()).hexdigest() == blob.name
    for name in ("provenance.json", "sbom.spdx.json", "sbom.cdx.json", "evidence/index.json"):
        json.loads((output / name).read_text())
    image = Image(output)
    assert image.files["/hello"].sha256
    assert image.digest.removeprefix("sha256:") in (output / "provenance.json").read_text()
    return image.digest


def debris(project):
    return [*project.path.glob(".*"), *project.cache.glob("work/*")]


def stored(project):
    return sorted([*project.cache.glob("blobs/*"), *project.cache.glob("records/*")])


@pytest.fixture
def scripted(project, archive):
    """A build that runs dpkg, and so leaves every kind of file in the store. Gives its digest."""
    archive.publish(HELLO)
    step = '[[run]]\nname = "step"\ncommand = "echo made > /made"\n'
    return project.build(recipe("hello", rest=FILE.format("a") + step)).digest


class Tracer:
    """Runs a build under strace, which can fail or kill it at the nth of any system call."""

    CALLS = r"^(openat|write|rename.*|linkat|mkdir.*|unlinkat|utimensat|flock)$"

    def __init__(self, project):
        self.project, self.log = project, project.path.parent / "trace"

    def build(self, *options):
        prefix = [
            tool("strace"),
            "-f",
            "-qq",
            "-o",
            self.log,
            "-e",
            f"trace=/{self.CALLS}",
            *options,
        ]
        words = ["recipe.toml", "-o", "out", "--locked", "--jobs", "1"]
        return sh(
            *prefix,
            *self.project.program,
            *words,
            cwd=self.project.path,
            env={**self.project.env, "LSAN_OPTIONS": "detect_leaks=0"},  # it needs ptrace itself
            check=False,
        )

    def points(self):
        """Each (call, n) of a build from the moment it has read its recipe. n counts by thread."""
        assert self.build().returncode == 0
        counts, points, has_begun = {}, set(), False
        for line in self.log.read_text().splitlines():
            thread, text = line.split(None, 1)
            call = text.partition("(")[0]
            if re.match(self.CALLS, call):
                counts[thread, call] = counts.get((thread, call), 0) + 1
                has_begun |= "recipe.toml" in text
                points |= {(call, counts[thread, call])} if has_begun else set()
        return sorted(points)


@pytest.fixture
def changed(pinned, tmp_path):
    """`out` holds one image, and the recipe now gives another. `reset()` returns to that state."""
    project, old = pinned.project, tmp_path / "old"
    shutil.copytree(project.path / "out", old)
    pinned.old_digest = pinned.digest
    pinned.digest = project.build(RECIPE + FILE.format("new")).digest

    def reset():
        pinned.empty_cache()
        shutil.rmtree(project.path / "out")
        shutil.copytree(old, project.path / "out")

    pinned.reset = reset
    reset()
    return pinned


def test_sigkill_at_fifty_points(changed):
    project, tracer = changed.project, Tracer(changed.project)
    points, killed, left_debris = tracer.points(), 0, 0
    random.Random(6).shuffle(points)
    points.sort(key=lambda point: point[0] != "renameat2")  # the exchange itself is always one
    for call, n in points:
        changed.reset()
        result = tracer.build("-e", f"inject={call}:signal=KILL:when={n}")
        killed += result.returncode == -signal.SIGKILL
        left_debris += bool(list(project.path.glob(".*")))
        assert digest_if_whole(project.path / "out") in (changed.old_digest, changed.digest)
        changed.builds()
        assert digest_if_whole(project.path / "out") == changed.digest
        assert debris(project) == []
        if killed == 50:
            break
    assert killed == 50
    assert left_debris


def test_sigkill_while_a_step_runs(project, scripted):
    slow = recipe("hello", rest='[[run]]\nname = "slow"\ncommand = "echo begun; sleep 600"\n')
    project.write("slow.toml", slow)
    with start(project, "slow.toml", "-o", "out", "-v") as build:
        next(line for line in build.stderr if "begun" in line)
        build.kill()
    assert digest_if_whole(project.path / "out") == scripted
    assert project.build().digest == scripted
    assert debris(project) == []


def test_a_full_disk_at_any_write(changed):
    project, tracer = changed.project, Tracer(changed.project)
    points = [point for point in tracer.points() if re.match("write|mkdir|rename", point[0])]
    refusals = 0
    for call, n in random.Random(6).sample(points, 20):
        changed.reset()
        result = tracer.build("-e", f"inject={call}:error=ENOSPC:when={n}")
        if result.returncode:
            refusals += 1
            assert result.returncode == 5, result.stderr
        is_replaced = not result.returncode or "cannot write the result" in result.stderr
        expected = changed.digest if is_replaced else changed.old_digest
        assert digest_if_whole(project.path / "out") == expected
        assert debris(project) == []
        changed.builds()
    assert refusals >= 10


@needs_root
def test_a_cache_on_a_disk_that_is_really_full(changed):
    script = """
        mkdir -p "$IMGBUILD_CACHE" && mount -t tmpfs -o size=300k small "$IMGBUILD_CACHE" || exit
        "$0" recipe.toml -o out; echo "status $?"
        "$0" cache verify && "$0" cache gc --max-size 0 && cp -r out after
        mount -o remount,size=64m "$IMGBUILD_CACHE" && "$0" recipe.toml -o out
    """
    project = changed.project
    result = sh(
        *("unshare", "--mount", "sh", "-c", script, *project.program),
        cwd=project.path,
        env=project.env,
    )
    assert "status 5" in result.stdout
    assert "No space left on device" in result.stderr
    assert "imgbuild cache gc" in result.stderr
    assert digest_if_whole(project.path / "after") == changed.old_digest
    assert digest_if_whole(project.path / "out") == changed.digest


def flipped(path):
    content = bytearray(path.read_bytes() or b"\0")
    content[len(content) // 2] ^= 1
    return bytes(content)


DAMAGE = {
    "a flipped bit": lambda path, old: path.write_bytes(flipped(old)),
    "cut short": lambda path, old: path.write_bytes(old.read_bytes()[:-1] or b"?"),
    "a folder": lambda path, old: (path / "inside").mkdir(parents=True),
    "a pipe": lambda path, old: os.mkfifo(path),
    "a link": lambda path, old: path.symlink_to(old.parent / "nowhere"),
    "gone": lambda path, old: None,
}


def damage(path, kind):
    old = path.rename(path.parent.parent / "old")
    DAMAGE[kind](path, old)
    old.unlink()


@pytest.mark.parametrize("kind", DAMAGE)
def test_a_wholly_damaged_store_mends_itself(pinned, kind):
    pinned.builds()
    for folder in ("blobs", "records"):
        for path in list(pinned.project.cache.glob(f"{folder}/*")):
            damage(path, kind)
        assert digest_if_whole(pinned.project.path / "out") == pinned.digest
        pinned.builds()
        assert digest_if_whole(pinned.project.path / "out") == pinned.digest


def test_each_file_of_a_scripted_build_may_be_damaged(project, scripted):
    for path in stored(project):
        if not path.exists():
            continue
        damage(path, "a flipped bit")
        assert project.build().digest == scripted, path
    assert digest_if_whole(project.path / "out") == scripted


def test_verify_finds_damage_that_kept_size_and_time(pinned):
    project = pinned.project
    pinned.builds()
    assert "no damage" in project.run("cache", "verify").stdout
    blob = project.cache / "blobs" / hashlib.sha256(HELLO.content).hexdigest()
    record, before = next(project.cache.glob("records/*")), blob.stat()
    damage(blob, "a flipped bit")
    damage(record, "cut short")
    os.utime(blob, ns=(before.st_atime_ns, before.st_mtime_ns))
    found = project.json("cache", "verify", status=1)
    assert found["damaged"] == [f"blobs/{blob.name}", f"records/{record.name}"]
    assert not blob.exists()
    assert list(project.cache.glob("records/*")) == []
    project.run("cache", "verify")
    pinned.builds()


def test_gc_takes_the_least_recently_used_first(project):
    def build(name):
        project.write(name, random.Random(name).randbytes(300_000))
        text = f'[image]\nname = "{name}"\n[[file]]\npath = "/a"\nsource = "{name}"\n'
        (layer,) = project.build(text).manifest["layers"]
        return project.cache / "blobs" / layer["digest"].removeprefix("sha256:")

    first, second, third = build("a"), build("b"), build("c")
    build("a")
    project.run("cache", "verify")
    before = project.json("cache")
    assert before["bytes"] == sum(path.stat().st_size for path in stored(project))
    limit = before["bytes"] * 5 // 8
    done = project.json("cache", "gc", "--max-size", f"{limit}B")
    assert done["kept"]["bytes"] == project.json("cache")["bytes"] <= limit
    assert [path.exists() for path in (first, second, third)] == [True, False, True]


def test_gc_touches_nothing_that_is_not_its_own(project):
    foreign = [project.write(project.cache / name, "mine") for name in ("blobs/a", "work/b/c", "d")]
    project.run("cache", "gc", "--max-size", "0")
    assert all(path.exists() for path in foreign)
    assert "--max-size" in project.run("cache", "gc", "--max-size", "lots", status=2).stderr


def test_gc_takes_an_unpacked_root_unless_it_is_running(project):
    idle, running = (project.cache / "roots" / (digit * 64) for digit in "12")
    for root in idle, running:
        project.write(root / "rootfs/file", "12345")
    assert project.json("cache")["roots"] == {"files": 2, "bytes": 10}
    project.program = [tool("flock"), "--shared", running, *project.program]
    project.run("cache", "gc", "--max-size", "0")
    assert (idle.exists(), running.exists()) == (False, True)


def test_eight_builds_share_a_store_beside_gc(project, scripted):
    shutil.rmtree(project.cache)
    finished, removed = threading.Event(), []

    def collect():
        while not finished.wait(0.02):
            removed.append(project.json("cache", "gc", "--max-size", "0")["removed"]["files"])

    def build(n):
        return project.json("recipe.toml", "--locked", "-o", f"out{n % 4}")["digest"]

    with ThreadPoolExecutor(9) as pool:
        collector = pool.submit(collect)
        try:
            assert list(pool.map(build, range(8))) == [scripted] * 8
            wait_until(lambda: collector.done() or not stored(project), pause=0.005)
        finally:
            finished.set()
        collector.result()
    assert sum(removed)
    assert {digest_if_whole(project.path / f"out{n}") for n in range(4)} == {scripted}
    assert debris(project) == []


def test_gc_spares_what_a_running_build_has_used(project, archive, serve):
    archive.publish(HELLO)
    project.build(recipe(apt="scripts = false"))
    unused = project.write(project.cache / "blobs" / ("0" * 63 + "1"), "old")
    os.utime(unused, (1, 1))
    server, asked, go = serve(archive.path), threading.Event(), threading.Event()
    server.intercept = faults.on("hello", lambda _: asked.set() or not go.wait(600))
    project.approve("debian", server.url, keyring=archive.signer.keyring, timeout="10m")
    project.write("recipe.toml", recipe("hello", apt="scripts = false"))
    with start(project, "recipe.toml") as build:
        assert asked.wait(120)
        assert project.json("cache")["processes"] == 1
        assert "running commands" in project.run("cache", "gc", "--max-size", "0").stderr
        go.set()
        assert build.wait() == 0, build.stderr.read()
    assert not unused.exists()
    assert [path for path in server.requests if "pool" in path] == [f"/{HELLO.path}"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_an_interrupted_download_leaves_nothing(pinned, serve, number):
    server = serve(pinned.archive.path)
    server.intercept = faults.stall
    pinned.use(server.url)
    with start(
        pinned.project, "recipe.toml", "-o", "out", prefix=["env", "--default-signal"]
    ) as build:
        wait_until(lambda: server.requests)
        build.send_signal(number)
        assert "interrupted" in build.stderr.read()
    assert build.returncode == -number
    assert debris(pinned.project) == []
    assert digest_if_whole(pinned.project.path / "out") == pinned.digest


def test_ctrl_c_while_the_output_is_written_leaves_nothing(changed):
    # The first comes when a blob is copied into the new folder.
    tracer = Tracer(changed.project)
    result = tracer.build("-y", "-e", "trace=sendfile", "-e", "inject=sendfile:signal=TERM:when=1")
    assert result.returncode == -signal.SIGTERM and "/.out." in tracer.log.read_text()
    assert debris(changed.project) == []
    assert digest_if_whole(changed.project.path / "out") == changed.old_digest


@pytest.mark.parametrize(
    "how", ["namespaces", pytest.param("chroot", marks=needs_root), "rootless"]
)
def test_ctrl_c_ends_a_running_step(project, archive, request, how):
    if how == "rootless":
        project = request.getfixturevalue("unprivileged")()
        project.use(archive)
    word = f"600.{os.getpid()}"
    step = f'[[run]]\nname = "slow"\ncommand = "trap \'\' TERM; sleep {word} & echo begun; wait"\n'
    project.write("recipe.toml", recipe(rest=step))
    project.run("lock", "recipe.toml")
    words = ["recipe.toml", "-v", "--isolation", how.replace("rootless", "namespaces")]
    with start(project, *words, prefix=["env", "--default-signal"]) as build:
        next(line for line in build.stderr if line.strip().endswith("begun"))
        build.send_signal(signal.SIGINT)
    assert build.returncode == -signal.SIGINT
    assert debris(project) == []
    assert word not in sh(tool("ps"), "-eo", "args").stdout


def test_a_folder_that_imgbuild_did_not_write_is_never_replaced(pinned):
    shutil.rmtree(pinned.project.path / "out")
    mine = pinned.project.write("out/mine", "precious")
    assert "imgbuild did not write it" in pinned.fails(5)
    assert list(mine.parent.iterdir()) == [mine]


def test_the_output_is_replaced_where_names_cannot_be_exchanged(changed):
    assert Tracer(changed.project).build("-e", "inject=renameat2:error=EINVAL").returncode == 0
    assert digest_if_whole(changed.project.path / "out") == changed.digest
    assert debris(changed.project) == []
