"""verify --deployed and --rootfs: is what runs what was evaluated?"""

import json
import os
import stat
import struct

import pytest

from support.debian import Deb, recipe
from support.gate import FAILING, KEYS, POLICY, TWO_PLATFORMS, files_recipe, pod, pods
from support.machine import needs_root, sh
from support.podman import LOW_LIMITS

OTHER = "sha256:" + "1" * 64
WITH_CONTRACT = files_recipe(
    rest='[[file]]\npath = "/bin/sh"\nlink = "busybox"\n'
    '[[file]]\npath = "/bin/busybox"\ntext = "x"\n'
    '[contract]\nwritable = ["/work"]'
)


def released(gate, *arguments, **options):
    image = gate.build(*arguments, **options)
    gate.evaluate(image=options.get("output", "out"))
    return image


def piped(text):
    return {"input": text if isinstance(text, str) else json.dumps(text)}


def test_every_spelling_of_the_running_image_matches(gate):
    image = gate.build(TWO_PLATFORMS)
    for platform in ("amd64", "arm64"):
        gate.evaluate("--platform", platform)
    index, child = image.digest, image.document(image.root)["manifests"][0]["digest"]
    config = image.manifest["config"]["digest"]
    for running in [
        pods(pod(f"app@{index}", f"docker-pullable://app@{child}", config, f"docker://{config}")),
        pod(index, kind="initContainer"),
        pods(pod(index), pod("", image=f"app:1@{index}")),
        [{"Name": "/web", "Image": config, "Config": {"Image": "app:1"}}],
        [{"Name": "web", "Image": config[7:], "ImageDigest": index, "ImageName": "app:1"}],
        [f"app@{index}"],
        f"# running now\r\napp@{index} app:1@{child}\r\n",
    ]:
        assert "deployed: this image runs in" in gate.accepts(
            "out", "--deployed", "-", **piped(running)
        )


@pytest.mark.parametrize(
    "running",
    [
        pod(""),
        pod("app:latest"),
        {"kind": "Pod", "spec": {"containers": [{"image": "app:1"}]}},
        "app:1",
    ],
)
def test_a_tag_alone_is_unknown(gate, running):
    released(gate)
    assert " an unknown image" in gate.rejects("out", "--deployed", "-", **piped(running))


def test_an_evaluation_counts_only_for_its_platform(gate):
    image = gate.build(TWO_PLATFORMS)
    amd64, arm64 = (child["digest"] for child in image.document(image.root)["manifests"])
    gate.evaluate("--platform", "amd64")
    words, unevaluated = (
        ["out", "--deployed", "-"],
        "evaluation (linux/arm64): no evaluation is attached",
    )
    gate.accepts(*words, **piped(pod(amd64)))
    assert gate.rejects(*words, **piped(pod(amd64, arm64))) == unevaluated
    assert gate.rejects(*words, **piped(pod(image.digest))) == unevaluated
    gate.accepts(*words, "--platform", "amd64", **piped(pod(image.digest)))
    assert "another image" in gate.rejects(*words, "--platform", "amd64", **piped(pod(arm64)))


def test_deployed_requires_an_evaluation_unless_waived(gate):
    words = ["out", "--key", "build.pub", "--deployed", "-"]
    running = piped(pod(gate.build().digest))
    assert gate.rejects(*words, **running) == "evaluation: no evaluation is attached"
    gate.accepts(*words, "--no-evaluation", **running)


def test_ignore_exempts_only_what_it_names(gate):
    running = piped(pods(pod(released(gate).digest), pod(OTHER, name="mesh", image="proxy:2")))
    words = ["out", "--deployed", "-", "--ignore"]
    for pattern in ("proxy", "proxy:*", "prod/mesh/*"):
        assert "1 container (1 more ignored)" in gate.accepts(*words, pattern, **running)
    assert "prod/mesh/c0 runs another image" in gate.rejects(*words, "prox", **running)


def test_ignore_goes_by_what_runs_and_not_by_what_the_pod_asks_for(gate):
    edited = pod(f"rogue@{OTHER}", name="mesh", image="rogue:1")
    edited["spec"]["containers"][0]["image"] = "proxy:2"
    running = piped(pods(pod(released(gate).digest), edited))
    words = ["out", "--deployed", "-", "--ignore"]
    assert "prod/mesh/c0 runs another image" in gate.rejects(*words, "proxy", **running)
    gate.accepts(*words, f"rogue@{OTHER}", **running)


@pytest.mark.parametrize(
    ("running", "words"),
    [
        ('{"kind": "List", "items": [{"kind": "Deployment"}]}', "a Deployment is not a pod"),
        ('{"kind": "Pod", "metadata": {"name": "web"}}', "the pod web lists no container"),
        ('{"items": [], "metadata": {"continue": "x"}}', "only one page"),
        ('{"items": [], "items": []}', "duplicate key"),
        ('{"kind": "List", "items": [', "invalid JSON"),
        ('# pods\n{"items": []}', "line 2: "),
        ("apiVersion: v1\nkind: List", "-o json"),
    ],
)
def test_a_list_that_cannot_be_read_is_an_error(gate, running, words):
    flags = ["--key", "build.pub", "--deployed", "-"]
    assert words in gate.project.run("verify", *flags, input=running, status=3).stderr


def test_without_an_image_each_digest_is_verified_from_its_registry(gate, registry):
    name = f"{registry.host}/app"
    good, bad = released(gate), gate.build(files_recipe("unevaluated"), output="bad")
    gate.project.run("push", "out", f"{name}:1")
    gate.project.run("push", "bad", f"{name}:2")
    words, config = ["--deployed", "-"], good.manifest["config"]["digest"]

    replicas = [pod(f"{name}@{good.digest}", name=f"web-{n}") for n in range(3)]
    assert "prod/web-0/c0, and 2 more, runs" in gate.accepts(*words, **piped(pods(*replicas)))
    said = gate.rejects(*words, **piped(pods(*replicas, pod(f"{name}@{bad.digest}"))))
    assert said.endswith("which fails the policy\nevaluation: no evaluation is attached")
    assert "cannot be found" in gate.rejects(*words, **piped(f"{name}@{OTHER}"))
    assert "no container was found" in gate.rejects(*words, **piped(""))

    docker = piped([{"Name": "/web", "Image": config, "Config": {"Image": f"{name}:1"}}])
    gate.accepts(*words, **docker)
    registry.move_tag("app", "1", bad.digest)
    assert "now names another image" in gate.rejects(*words, **docker)


def test_only_running_containers_are_counted_but_all_are_checked(gate):
    digest, words = released(gate).digest, ["out", "--deployed", "-"]
    done = {"kind": "initContainer", "name": "setup", "state": {"terminated": {"reason": "Done"}}}
    running = pod(digest, state={"running": {}})
    said = gate.accepts(*words, **piped(pods(running, pod(digest, **done))))
    assert said.endswith("runs in 1 container\nprod/setup/c0 is not running (terminated: Done)")
    said = gate.rejects(*words, **piped(pods(running, pod(OTHER, **done))))
    assert "prod/setup/c0 is not running (terminated: Done), and has another image" in said


def test_an_image_volume_is_said_to_be_unchecked(gate):
    running = pod(released(gate).digest)
    running["spec"]["volumes"] = [{"name": "data", "image": {"reference": "weights:1"}}]
    verdict = gate.verdict("out", "--deployed", "-", accepted=True, **piped(running))
    assert verdict["warnings"] == ["the image volume weights:1 is not checked"]


@pytest.mark.parametrize("image", [[], ["out"]])
@pytest.mark.parametrize("withdrawal", ["deprecation", "evaluation"])
def test_every_repository_that_names_a_container_is_asked(gate, registry, image, withdrawal):
    gate.project.write("policy.toml", POLICY.replace("[eval", 'release = ["stranger.pub"]\n[eval'))
    digest, words = released(gate).digest, [*image, "--deployed", "-"]
    first_pulled, own = (f"{registry.host}/{name}@{digest}" for name in ("staging", "prod"))
    running = piped(pod(first_pulled, image=own))
    gate.project.run("push", "out", first_pulled)
    gate.accepts(*words, **running)  # a repository that knows nothing of it objects to nothing
    gate.project.run("push", "out/image", own)
    if withdrawal == "evaluation":
        gate.evaluate(image=own, report=FAILING)
    else:
        signing = ["--policy", "policy.toml", "--key", "stranger.key"]
        gate.project.run("release", "deprecate", own, "--reason", "leaks", *signing)
    said = gate.rejects(*words, **running)
    assert f"fails the policy by the attestations in {registry.host}/prod\n{withdrawal}: " in said


def test_a_repository_that_cannot_be_asked_is_never_passed_over(gate, registry, start_front):
    digest, front = released(gate).digest, start_front()
    gate.project.run("push", "out", f"{registry.host}/app:1")
    front.intercept = lambda request: request.answer(503)
    running = piped(pod(f"{registry.host}/app@{digest}", image=f"{front.host}/prod:1"))
    words = ["verify", "--policy", "policy.toml", "--deployed", "-"]
    assert "cannot be asked" in gate.project.run(*words, status=4, **running).stderr
    front.intercept = lambda request: request.answer(403)
    assert "cannot be asked" in gate.project.run(*words, "out", **running).stderr


def test_without_an_image_something_must_run_too(gate, registry):
    name = f"{registry.host}/app@{released(gate).digest}"
    gate.project.run("push", "out", name)
    waiting = pod("", image=name, state={"waiting": {"reason": "ImagePullBackOff"}})
    assert "no container is running" in gate.rejects("--deployed", "-", **piped(waiting))


def write(path, text="planted"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def relink(path, target):
    path.unlink(missing_ok=True)
    path.symlink_to(target)


@pytest.fixture(params=["folder", "tar", "tar.gz"])
def check_rootfs(request, gate):
    """Call it with an edit of the extracted image to get the differences that verify lists."""

    def check(edit, *flags, accepted=False):
        root = gate.build(WITH_CONTRACT).extract(gate.path / "folder")
        edit(root)
        if request.param != "folder":
            sh("tar", "-caf", f"root.{request.param}", "--xattrs", "-C", root, ".", cwd=gate.path)
        path = "folder" if request.param == "folder" else f"root.{request.param}"
        verdict = gate.verdict("out", "--rootfs", path, *flags, accepted=accepted, policy=KEYS)
        assert verdict["checks"][-1]["name"] == "rootfs"
        return verdict["checks"][-1].get("items")

    return check


@needs_root
def test_writable_paths_and_what_runtimes_inject_are_ignored(check_rootfs):
    def run(root):
        for path in ("work/a/b", "etc/hosts", "etc/resolv.conf", ".dockerenv", "dev/console"):
            write(root / path)
        write(root / "run/.containerenv")
        write(root / "var/run/secrets/kubernetes.io/serviceaccount/token")
        relink(root / "etc/mtab", "/proc/mounts")

    check_rootfs(run, accepted=True)


@needs_root
def test_every_other_difference_is_listed_with_its_origin(check_rootfs):
    def meddle(root):
        write(root / "etc/motd", "HELLO")
        (root / "bin/busybox").chmod(0o4755)
        relink(root / "bin/sh", "/work/sh")
        (root / "etc/imgbuild/contract.json").unlink()
        for path in ("workshop", "etc/hosts/x", "tmp/x", "etc/mtab"):
            write(root / path)
        os.mknod(root / "bin/disk", stat.S_IFCHR | 0o600, os.makedev(1, 3))

    lines = check_rootfs(meddle)
    assert lines.pop(5).startswith("/etc/imgbuild/contract.json: removed (contract:")
    assert lines == [
        "/bin/busybox: mode 0644 -> 4755 (file:/bin/busybox)",
        "/bin/disk: added",
        "/bin/sh: target busybox -> /work/sh (file:/bin/sh)",
        "/etc/hosts: added",
        "/etc/hosts/x: added",
        "/etc/motd: content (file:/etc/motd)",
        "/etc/mtab: added",
        "/tmp/x: added",
        "/workshop: added",
    ]


@needs_root
def test_an_exempt_path_cannot_become_something_else(check_rootfs):
    def meddle(root):
        (root / "work").rmdir()
        relink(root / "work", "/etc")
        write(root / "sys")
        write(root / "etc/hosts")
        may_set_uid = struct.pack("<5I", 0x2000001, 1 << 7, 0, 0, 0)
        os.setxattr(root / "etc/hosts", "security.capability", may_set_uid)

    assert [line.split(":")[0] for line in check_rootfs(meddle)] == ["/etc/hosts", "/sys", "/work"]


@needs_root
@pytest.mark.parametrize("flags", [[], ["--ignore-owners"]])
def test_owners_count_unless_waived(check_rootfs, flags):
    lines = check_rootfs(
        lambda root: os.chown(root / "etc/motd", 7, 7), *flags, accepted=bool(flags)
    )
    assert flags or lines == ["/etc/motd: owner 0:0 -> 7:7 (file:/etc/motd)"]


@pytest.mark.parametrize("path", ["absent", "policy.toml"])
def test_a_rootfs_that_cannot_be_read_is_an_error(gate, path):
    gate.build()
    said = gate.project.run(
        "verify", "out", "--key", "build.pub", "--rootfs", path, status=3
    ).stderr
    assert f"{path}: " in said


@needs_root
def test_a_real_container_from_evaluation_to_drift(gate, archive, registry, podman):
    tag = f"{registry.host}/agent:prod"

    def release(version, output):
        archive.publish(Deb("solver", version, files={"/usr/share/solver/rules": version}))
        rest = '[contract]\nwritable = ["/tmp"]'
        gate.build(recipe("solver", rest=rest), "--push", tag, output=output)

    def deploy(name):
        podman("pull", "--tls-verify=false", tag)
        podman("run", "-d", "--network=none", *LOW_LIMITS, f"--name={name}", tag, "sleep", "3600")
        return {"input": podman("inspect", name)}

    def exported(name):
        podman("export", "-o", gate.path / "root.tar", name)
        return ["a", "--rootfs", "root.tar"]

    release("1.0", "a")
    running = deploy("first")
    assert podman("exec", "first", "cat", "/usr/share/solver/rules") == "1.0"
    for place in ("a", tag):
        gate.evaluate(image=place)
    gate.accepts("a", "--deployed", "-", **running)
    gate.accepts("--deployed", "-", **running)

    release("1.1", "b")
    running = deploy("second")
    said = gate.rejects("a", "--deployed", "-", **running)
    assert said.startswith("deployed: second runs another image")
    assert said.endswith("1 upgraded\n~ solver 1.0 -> 1.1")
    assert "no evaluation is attached" in gate.rejects("--deployed", "-", **running)

    podman("exec", "first", "sh", "-c", "echo scratch > /tmp/notes")
    gate.accepts(*exported("first"))
    podman("exec", "first", "sh", "-c", "echo 6.6 > /usr/share/solver/rules")
    assert gate.rejects(*exported("first")).splitlines() == [
        "rootfs: root.tar differs from the image: 1 changed, 0 added, 0 removed",
        "/usr/share/solver/rules: content (deb:solver)",
    ]
