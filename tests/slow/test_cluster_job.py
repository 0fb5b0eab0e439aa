"""recipes/imgbuild/job.yaml on a real kubelet, with the image of recipes/imgbuild/imgbuild.toml."""

import base64
import json
import re
import shutil
import time
from pathlib import Path

import pytest
import yaml

from support.debian import Archive, Deb, File, recipe
from support.gate import KEYS, PROVENANCE, Gate
from support.machine import ROOT, needs_root
from support.node import start_node
from support.project import Project

pytestmark = needs_root

SHIPPED = ROOT / "recipes/imgbuild"
MANIFEST = (SHIPPED / "job.yaml").read_text()
PARENTS, CHILDREN = 6, 5
# Owners and modes that only a root with all of the Pod's capabilities can reproduce.
ODD_FILES = {
    "/usr/bin/wall": File("#!/bin/sh\n", 0o2755, gid=100),
    "/var/private/": File(mode=0o700, uid=65534, gid=65534),
    "/var/private/note": File("mine\n", 0o600, uid=65534, gid=65534),
}
CHILD = """
[image]
name = "{name}"

[base]
recipe = "parents/{parent}.toml"

[[run]]
name = "look around"
command = '''
set -e
sleep 1 # so that a shard can be caught halfway
test ! -e /secrets
(echo {name}; cat /etc/family; stat -c '%a %u %g %n' /usr/bin/wall /var/private/note) >/seen
'''
"""


def write_recipes(project, archive):
    """Returns the names of the images."""
    names, packages = [], []
    for parent in (f"family{number}" for number in range(PARENTS)):
        scripts = {"postinst": f"echo {parent} >/etc/family"}
        packages.append(Deb(parent, files=ODD_FILES, scripts=scripts))
        project.write(f"recipes/parents/{parent}.toml", recipe(parent, name=parent))
        for name in (f"{parent}-{number}" for number in range(CHILDREN)):
            project.write(f"recipes/{name}.toml", CHILD.format(name=name, parent=parent))
            names.append(name)
    archive.publish(*packages)
    return names


def secret(name, kind, files):
    data = {key: base64.b64encode(path.read_bytes()).decode() for key, path in files.items()}
    return {"kind": "Secret", "metadata": {"name": name}, "type": kind, "data": data}


class Farm:
    """A cluster with all that the manifest expects, and the digests of a build outside it."""

    def __init__(self, folder, node, own_release, signer):
        self.node, self.team = node, f"{node.registry.host}/team"
        self.gate = Gate(Project(folder))
        self.project = project = self.gate.project
        node.host.admit(project)
        archive = Archive(folder / "archive", signer)
        project.approve("debian", archive.url, keyring=signer.keyring)
        recipes = [f"recipes/{name}.toml" for name in write_recipes(project, archive)]
        results = project.json("build", *recipes)["results"]
        self.digests = {result["name"]: result["digest"] for result in results}
        project.run("vendor", *recipes, "--locked", "-o", f"docker://{self.team}/inputs")
        shutil.rmtree(archive.path)
        project.run("push", own_release.evidence / "imgbuild", f"{self.team}/imgbuild")
        self._create_secrets_and_claim()

    def _create_secrets_and_claim(self):
        node, path = self.node, self.project.path
        key = {"build.key": path / "build.key", "ca.crt": node.registry.certificate}
        login = {".dockerconfigjson": Path(self.project.env["DOCKER_CONFIG"]) / "config.json"}
        node.create(secret("imgbuild-key", "Opaque", key))
        node.create(secret("imgbuild-login", "kubernetes.io/dockerconfigjson", login))
        name, modes = {"name": "imgbuild-recipes"}, {"accessModes": ["ReadOnlyMany"]}
        volume = {"capacity": {"storage": "1Gi"}, "hostPath": {"path": str(path / "recipes")}}
        claim = {"resources": {"requests": {"storage": "1Gi"}}}
        node.create({"kind": "PersistentVolume", "metadata": name, "spec": volume | modes})
        node.create({"kind": "PersistentVolumeClaim", "metadata": name, "spec": claim | modes})

    def job(self):
        """The manifest, with only this registry's name and certificate put in."""
        job = yaml.safe_load(MANIFEST.replace("registry.example.com/team", self.team))
        container_of(job)["env"].append({"name": "SSL_CERT_FILE", "value": "/secrets/key/ca.crt"})
        return job

    def pushed(self):
        digest = self.node.registry.digest
        return {name: digest(f"team/images/{name}", "latest") for name in self.digests}

    def try_pod(self, name, security=(), edits=()):
        """Builds one image from nothing in a Pod like the Job's. Returns its digest and the log."""
        job = self.job()
        container = container_of(job)
        container["securityContext"].update(security)
        container["env"].append({"name": "JOB_COMPLETION_INDEX", "value": "0"})
        alone = {"*.toml": "family0-0.toml", "$SHARDS": "1", "/images/": f"/{name}/"}
        alone |= {'--cache-from "$REGISTRY/cache" --cache-to "$REGISTRY/cache"': "-o /scratch/out"}
        for old, new in {**alone, **dict(edits)}.items():
            assert old in container["command"][-1]
            container["command"][-1] = container["command"][-1].replace(old, new)
        spec = job["spec"]["template"]["spec"]
        self.node.create({"kind": "Pod", "metadata": {"name": name}, "spec": spec})
        log = self.node.log(self.node.wait_for_pod(name, "Succeeded", "Failed"))
        return self.node.registry.digest(f"team/{name}/family0-0", "latest"), log


def container_id(pod):
    return pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")


def container_of(job):
    (container,) = job["spec"]["template"]["spec"]["containers"]
    return container


@pytest.fixture(scope="module")
def farm(tmp_path_factory, own_release, signer):
    with start_node(tmp_path_factory.mktemp("node")) as node:
        yield Farm(tmp_path_factory.mktemp("farm"), node, own_release, signer)


def reused_entries(farm, name):
    """By any of the builds of that image, as their provenance says."""
    farm.project.run("pull", f"{farm.team}/images/{name}", "-o", "pulled")
    evidence = farm.gate.evidence("pulled")
    for record in evidence.records(PROVENANCE):
        envelope = evidence.read(evidence.read(record)["layers"][0])["dsseEnvelope"]
        build = json.loads(base64.b64decode(envelope["payload"]))["predicate"]["buildDefinition"]
        yield from (entry["name"] for entry in build["internalParameters"].get("registryCache", []))


def kill_a_pod_halfway(node):
    """Returns the images that it had pushed."""

    def has_cached_an_image():
        for pod in node.pods("job-name=imgbuild"):
            assert pod["status"]["phase"] != "Failed", node.log(pod)
            if pod["status"]["phase"] == "Running" and re.search(r"cached \d+ res", node.log(pod)):
                return pod
        return None

    pod = node.wait_until(has_cached_an_image, "a shard has finished an image")
    node.host.ctr("--namespace=k8s.io", "tasks", "kill", "--signal=SIGKILL", container_id(pod))
    pod = node.wait_for_pod(pod["metadata"]["name"], "Succeeded", "Failed")
    assert pod["status"]["containerStatuses"][0]["state"]["terminated"]["exitCode"] == 137
    return re.findall(r"pushed \S+/(\S+):latest", node.log(pod))


def wait_for_job(node):
    """Returns its status and its Pods' logs. It may take any time while they say something new."""

    def look():
        status = node.get("/apis/batch/v1/namespaces/default/jobs/imgbuild")["status"]
        return status, [node.log(pod) for pod in node.pods("job-name=imgbuild")]

    status, logs = seen = look()
    while not {"Complete", "Failed"} & {c["type"] for c in status.get("conditions", [])}:
        status, logs = seen = node.wait_until(
            lambda before=seen: (now := look()) != before and now, "the Job gets further"
        )
        time.sleep(1)
    return seen


def test_three_shards_build_thirty_images_although_a_pod_is_killed(farm):
    warming = ["--key", "build.key", "--cache-to", f"{farm.team}/cache"]
    farm.project.run("recipes/parents/family0.toml", *warming)
    farm.node.create(farm.job())
    before_the_kill = kill_a_pod_halfway(farm.node)
    assert 0 < len(before_the_kill) < 10

    status, logs = wait_for_job(farm.node)
    assert (status["completedIndexes"], status["failed"]) == ("0-2", 1), logs
    assert len(logs) == 4 and not any("warning" in log for log in logs), logs
    assert len(farm.digests) == 30 and farm.pushed() == farm.digests
    policy = KEYS + "[provenance]\nallow_chroot = false\nallow_adopted_mirrors = false\n"
    for name in farm.digests:
        farm.gate.accepts(f"{farm.team}/images/{name}", policy=policy)

    assert "apt" in reused_entries(farm, "family0-0")  # from the build outside the cluster
    assert any("run look around" in reused_entries(farm, name) for name in before_the_kill)


CAPABILITIES = container_of(yaml.safe_load(MANIFEST))["securityContext"]["capabilities"]["add"]
MOUNT = "mount -t proc -o ro,nosuid,nodev,noexec proc /mnt"
WITHOUT = {
    "SYS_ADMIN": "/mnt: permission denied",
    "SETUID": "uid_map",
    "SETGID": "gid_map",
    "SETFCAP": "uid_map",
    "CHOWN": "cannot give",
    "DAC_OVERRIDE": "Permission denied",
    "FOWNER": "cannot set the mode",
    "FSETID": "FSETID",
}


def only(capabilities):
    return {"capabilities": {"drop": ["ALL"], "add": list(capabilities)}}


@pytest.mark.parametrize("missing", CAPABILITIES)
def test_each_capability_is_needed(farm, missing):
    name = "without-" + missing.lower().replace("_", "-")
    digest, log = farm.try_pod(name, only(set(CAPABILITIES) - {missing}))
    assert not digest and WITHOUT[missing] in log, log


def test_a_masked_proc_forbids_the_sandbox(farm):
    digest, log = farm.try_pod("masked", edits={MOUNT: ""})
    assert not digest and "cannot mount /proc" in log, log


def test_a_user_namespace_does_not_spare_sys_admin(farm):
    edits = {MOUNT: "", "exec ": "exec unshare --map-root-user "}
    digest, log = farm.try_pod("nested", only(set(CAPABILITIES) - {"SYS_ADMIN"}), edits)
    assert not digest and "cannot mount /proc" in log, log

    job = farm.job()
    container_of(job)["securityContext"]["procMount"] = "Unmasked"
    status, answer = farm.node.cluster.create(job, "default", dry_run=True)
    assert status == 422 and "hostUsers" in answer, answer


def test_a_limit_that_needs_a_cgroup_is_a_warning(farm):
    child = CHILD.format(name="family0-0", parent="family0").replace("parents/", "../parents/")
    farm.project.write("recipes/limited/child.toml", child + '[limits]\nmemory = "1GiB"\n')
    farm.project.run("lock", "recipes/limited/child.toml")
    digest, log = farm.try_pod("limited", edits={"*.toml": "limited/child.toml"})
    assert digest == farm.digests["family0-0"] and "cannot enforce memory" in log, log


def test_the_runtimes_seccomp_profile_lacks_two_calls(farm):
    digest, log = farm.try_pod("confined", {"seccompProfile": {"type": "RuntimeDefault"}})
    assert not digest and "leave the host's root" in log, log

    container = container_id(farm.node.wait_for_pod("confined", "Failed"))
    info = farm.node.host.ctr("--namespace=k8s.io", "containers", "info", "--spec", container)
    profile = json.loads(info.stdout)["linux"]["seccomp"]
    folder = farm.node.host.folder / "lib/kubelet/seccomp"
    folder.mkdir(exist_ok=True)

    def allow(call):
        name = call.replace("_", "-")
        profile["syscalls"].append({"names": [call], "action": "SCMP_ACT_ALLOW"})
        (folder / name).write_text(json.dumps(profile))
        chosen = {"type": "Localhost", "localhostProfile": name}
        digest, log = farm.try_pod(name, {"seccompProfile": chosen})
        assert digest == farm.digests["family0-0"], log
        return log

    assert "warning" in allow("pivot_root")
    assert "warning" not in allow("pidfd_getfd")


def test_a_chroot_meets_the_baseline_standard_and_the_gate_rejects_it(farm):
    defaults = {"capabilities": None, "appArmorProfile": None}
    defaults["seccompProfile"] = {"type": "RuntimeDefault"}
    digest, log = farm.try_pod("chroot", defaults, {MOUNT: "", "namespaces": "chroot"})
    assert digest == farm.digests["family0-0"], log
    image = f"{farm.team}/chroot/family0-0"
    assert "chroot" in farm.gate.rejects(image, policy=KEYS)
    farm.gate.accepts(image, policy=KEYS + "[provenance]\nallow_chroot = true\n")

    cluster = farm.node.cluster
    cluster.namespace("baseline", {"pod-security.kubernetes.io/enforce": "baseline"})
    spec = farm.job()["spec"]["template"]["spec"]
    pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "probe"}, "spec": spec}
    assert cluster.create(pod, "baseline", dry_run=True)[0] == 403
    spec["containers"][0]["securityContext"] |= defaults
    assert cluster.create(pod, "baseline", dry_run=True)[0] == 201
