"""Real Docker, containerd and a kubelet run our images, and the gate reads what they say."""

import json
import shutil
from types import SimpleNamespace

import pytest

from support.gate import Gate
from support.machine import needs_root, tool
from support.node import PODS, start_node
from support.project import Project
from support.registry import PASSWORD, USER

pytestmark = needs_root

RECIPE = """
[image]
name = "app"
user = "agent"
workdir = "/workspace"
env = {{ FLAVOUR = "{flavour}" }}
entrypoint = ["/bin/busybox", "sh", "-c"]
cmd = ["echo $FLAVOUR $(busybox id -un) $PWD $(busybox cat /etc/motd)"]
compression = "{compression}"

[[user]]
name = "agent"
uid = 1000

[[file]]
path = "/bin/busybox"
source = "busybox"

[[file]]
path = "/etc/motd"
text = "hello"

[contract]
network = "none"
writable = ["/tmp"]
memory = "64MiB"
"""
WAIT = "exec busybox sleep 3600"


def greeting(flavour):
    return f"{flavour} agent /workspace hello\n"


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with start_node(tmp_path_factory.mktemp("node")) as node:
        yield node


@pytest.fixture(scope="module")
def gate(tmp_path_factory, node):
    gate = Gate(Project(tmp_path_factory.mktemp("gate")))
    node.host.admit(gate.project)
    shutil.copy(tool("busybox"), gate.path)
    return gate


@pytest.fixture(scope="module")
def images(node, gate):
    """References by digest. All are signed, and all but `untested` have passed an evaluation."""
    found = {}
    for flavour in ("gzip", "zstd", "untested"):
        text = RECIPE.format(flavour=flavour, compression=flavour.replace("untested", "gzip"))
        image = gate.build(text, "--push", f"{node.registry.host}/app:{flavour}", output=flavour)
        found[flavour] = f"{node.registry.host}/app@{image.digest}"
        if flavour != "untested":
            gate.evaluate(image=found[flavour])
    return SimpleNamespace(**found)


@pytest.fixture(scope="module")
def docker(node):
    node.host.start_docker()
    return node.host.docker


def start(docker, image):
    return docker("run", "--detach", "--network=none", image, WAIT).stdout.strip()


def test_docker_pulls_and_runs_gzip_layers(docker, images):
    assert docker("run", "--rm", "--network=none", images.gzip).stdout == greeting("gzip")


def test_docker_before_23_cannot_pull_zstd_layers_but_loads_an_export(docker, gate, images):
    assert docker("version", "--format={{.Server.Version}}").stdout.startswith("20.")
    assert "invalid tar header" in docker("pull", images.zstd, check=False).stderr

    gate.project.run("export", "zstd", "--format", "docker-archive", "-o", "app.tar")
    docker("load", "--input", gate.path / "app.tar")
    running = docker("inspect", start(docker, "app:latest")).stdout
    gate.accepts(images.zstd, "--deployed", "-", input=running)


def test_the_gate_reads_docker_inspect(docker, gate, images):
    good, bad = start(docker, images.gzip), start(docker, images.untested)
    running = docker("inspect", good).stdout
    assert "runs in 1 container" in gate.accepts(images.gzip, "--deployed", "-", input=running)
    gate.accepts("--deployed", "-", input=running)

    both = docker("inspect", good, bad).stdout
    assert "runs another image" in gate.rejects(images.gzip, "--deployed", "-", input=both)
    assert "evaluation" in gate.rejects("--deployed", "-", input=both)

    docker("kill", good)
    docker("wait", good)
    stopped = docker("inspect", good).stdout
    assert "running" in gate.rejects(images.gzip, "--deployed", "-", input=stopped)


def test_the_gate_reads_docker_export(docker, gate, images):
    container, tar = start(docker, images.gzip), gate.path / "root.tar"
    docker("export", "--output", tar, container)
    gate.accepts(images.gzip, "--rootfs", tar)

    docker("exec", "--user=0", container, "busybox", "sh", "-c", "echo changed >/etc/motd")
    docker("export", "--output", tar, container)
    assert "/etc/motd: content" in gate.rejects(images.gzip, "--rootfs", tar)


@pytest.mark.parametrize("flavour", ["gzip", "zstd"])
def test_containerd_pulls_and_runs_and_the_gate_reads_its_list(node, gate, images, flavour):
    image = getattr(images, flavour)

    def ctr(*words):
        return node.host.ctr("--namespace", flavour, *words).stdout

    ctr("images", "pull", "--user", f"{USER}:{PASSWORD}", image)
    assert ctr("run", image, "greeter") == greeting(flavour)
    used = json.loads(ctr("containers", "info", "greeter"))["Image"]
    gate.accepts("--deployed", "-", input=used)
    assert "another image" in gate.rejects(images.untested, "--deployed", "-", input=used)


def test_the_exported_pod_runs_under_its_contract(node, gate, images):
    script = "echo $(busybox id -u) >/tmp/id; busybox cat /tmp/id; echo >/workspace/x"
    words = ["export", images.zstd, "--format", "kubernetes", "--", script]
    _, pod = node.cluster.apply(gate.project.run(*words).stdout, "default")
    said = node.log(node.wait_for_pod(pod["metadata"]["name"], "Succeeded", "Failed"))
    assert "1000\n" in said and "/workspace/x: Read-only file system" in said


def test_the_gate_reads_a_kubelets_statuses(node, gate, images):
    def start_pod(name, tag):
        container = {"name": "main", "image": f"{node.registry.host}/app:{tag}", "args": [WAIT]}
        first = {**container, "name": "first", "args": ["true"]}
        spec = {"initContainers": [first], "containers": [container]}
        spec["automountServiceAccountToken"] = False
        node.create(
            {"kind": "Pod", "metadata": {"name": name, "labels": {"web": ""}}, "spec": spec}
        )
        node.wait_for_pod(name, "Running")
        return json.dumps(node.get(f"{PODS}?labelSelector=web"))

    pods = start_pod("good", "zstd")
    gate.accepts(images.zstd, "--deployed", "-", input=pods)
    gate.accepts("--deployed", "-", input=pods)

    pods = start_pod("bad", "untested")
    said = gate.rejects(images.zstd, "--deployed", "-", input=pods)
    assert "default/bad/main runs another image" in said and "default/good" not in said
    assert "evaluation" in gate.rejects("--deployed", "-", input=pods)
