"""A cluster of one node on which Pods really run: a kubelet, a scheduler and the controllers."""

import json
import shutil
from contextlib import contextmanager

from support.enclosure import ADDRESS
from support.kubernetes import Cluster
from support.machine import tool
from support.project import Project
from support.runtimes import SOCKET, start_host

PODS = "/api/v1/namespaces/default/pods"
CONTROLLERS = "job,nodelifecycle,persistentvolume-binder,garbagecollector"
NETWORK = {
    "cniVersion": "1.0.0",
    "name": "pods",
    "type": "ptp",
    "ipam": {"type": "host-local", "subnet": "198.51.100.0/24", "routes": [{"dst": "0.0.0.0/0"}]},
}
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1",
    "kind": "KubeletConfiguration",
    "containerRuntimeEndpoint": f"unix://{SOCKET}",
    "enableServer": False,
    "authentication": {"webhook": {"enabled": False}},
    "authorization": {"mode": "AlwaysAllow"},
    "cgroupDriver": "cgroupfs",
    "cgroupsPerQOS": False,
    "enforceNodeAllocatable": [],
    "evictionHard": {"nodefs.available": "1%"},
    "failSwapOn": False,
    "imageGCHighThresholdPercent": 100,
    "makeIPTablesUtilChains": False,
    "oomScoreAdj": 0,
    "protectKernelDefaults": True,  # refuse to start rather than set a sysctl
    "resolvConf": "",
    "volumePluginDir": "/var/lib/volume-plugins",
}
PAUSE = """
[image]
name = "pause"
entrypoint = ["/busybox", "sleep", "inf"]

[[file]]
path = "/busybox"
source = "busybox"
"""


class Node:
    """Its objects are in the namespace "default"."""

    def __init__(self, host, cluster):
        self.host, self.cluster, self.registry = host, cluster, host.registry
        self.wait_until = host.enclosure.wait_until
        self._push_pause_image()
        kubeconfig = self._write_kubeconfig()
        common = {"kubeconfig": kubeconfig, "leader_elect": "false", "secure_port": 0}
        cluster.namespace("default")
        cluster.spawn("kube-scheduler", **common)
        cluster.spawn("kube-controller-manager", controllers=CONTROLLERS, **common)
        (host.folder / "kubelet.json").write_text(json.dumps(KUBELET))
        host.enclosure.spawn(
            tool("kubelet"),
            f"--config={host.folder / 'kubelet.json'}",
            f"--kubeconfig={kubeconfig}",
            f"--node-ip={ADDRESS}",
            "--hostname-override=node",
            env=host.env,
        )
        self.wait_until(self._takes_pods, "the node is ready")

    def _push_pause_image(self):
        project = Project(self.host.folder / "pause")
        self.host.admit(project)
        shutil.copy(tool("busybox"), project.path)
        project.build(PAUSE, "--push", f"{self.registry.host}/pause")

    def _write_kubeconfig(self):
        path, authority = self.cluster.folder / "kubeconfig", self.cluster.folder / "cert.pem"
        server = {"server": self.cluster.url, "certificate-authority": str(authority)}
        config = {
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": "test", "user": {"token": self.cluster.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        path.write_text(json.dumps(config))
        return path

    def _takes_pods(self):
        return any(not node["spec"].get("taints") for node in self.get("/api/v1/nodes")["items"])

    def get(self, path):
        status, answer = self.cluster.request("GET", path)
        assert status == 200, answer
        return json.loads(answer)

    def create(self, document):
        status, answer = self.cluster.create({"apiVersion": "v1", **document}, "default")
        assert status == 201, answer

    def pods(self, selector):
        return self.get(f"{PODS}?labelSelector={selector}")["items"]

    def wait_for_pod(self, name, *phases):
        def reached():
            pod = self.get(f"{PODS}/{name}")
            return pod["status"]["phase"] in phases and pod

        return self.wait_until(reached, f"{name} is {' or '.join(phases)}")

    def log(self, pod):
        """Both streams, without the runtime's time and stream before each line."""
        files = self.host.folder.glob(f"log/pods/*_{pod['metadata']['uid']}/*/0.log")
        lines = (line for file in files for line in file.read_text().splitlines(keepends=True))
        return "".join(line.split(" ", 3)[-1] for line in lines)


@contextmanager
def start_node(folder):
    networks = folder / "host/lib/networks"
    networks.mkdir(parents=True)
    (networks / "pods.conf").write_text(json.dumps(NETWORK))
    with start_host(folder) as host, Cluster(folder) as cluster:
        yield Node(host, cluster)
