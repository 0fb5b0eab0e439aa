"""A real kube-apiserver and etcd on loopback. No Pod starts without support/node.py."""

import json
import socket
import ssl
import subprocess
import urllib.error
import urllib.request
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

import yaml

from support.machine import TIMEOUT, sh, tool, wait_until

PLURALS = {
    "ConfigMap": "configmaps",
    "Job": "jobs",
    "Namespace": "namespaces",
    "NetworkPolicy": "networkpolicies",
    "PersistentVolume": "persistentvolumes",
    "PersistentVolumeClaim": "persistentvolumeclaims",
    "Pod": "pods",
    "RuntimeClass": "runtimeclasses",
    "Secret": "secrets",
    "ServiceAccount": "serviceaccounts",
    "ValidatingAdmissionPolicy": "validatingadmissionpolicies",
    "ValidatingAdmissionPolicyBinding": "validatingadmissionpolicybindings",
}
NAMESPACED = {"ConfigMap", "Job", "NetworkPolicy", "PersistentVolumeClaim", "Pod", "Secret"}
NAMESPACED |= {"ServiceAccount"}


def free_ports(count):
    with ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [listener.getsockname()[1] for listener in sockets]


def eventually(condition, what):
    """The server loads policies and their parameters in the background."""
    wait_until(condition, what, pause=0.2)


def path_of(document, namespace):
    version, kind = document["apiVersion"], document["kind"]
    namespace = document["metadata"].get("namespace", namespace)
    scope = f"/namespaces/{namespace}" if kind in NAMESPACED else ""
    group = "apis" if "/" in version else "api"
    return f"/{group}/{version}{scope}/{PLURALS[kind]}"


class Cluster:
    """Use it in a `with` block. Requests come from an administrator."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.token = uuid.uuid4().hex
        self.processes = []

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self.processes):
            process.kill()
            process.wait()

    def spawn(self, program, **flags):
        argv = [tool(program), *(f"--{k.replace('_', '-')}={v}" for k, v in flags.items())]
        with (self.folder / f"{program}.log").open("w") as log:
            self.processes.append(subprocess.Popen(argv, cwd=self.folder, stdout=log, stderr=log))

    def start(self):
        client, peer, port = (f"127.0.0.1:{number}" for number in free_ports(3))
        self.url = f"https://{port}"
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,1,system:masters\n")
        request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
        names = "subjectAltName=IP:127.0.0.1"
        sh(tool("openssl"), *request.split(), "-addext", names, cwd=self.folder)
        context = ssl.create_default_context(cafile=self.folder / "cert.pem")
        self.opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context)
        )
        self.spawn(
            "etcd",
            data_dir="etcd",
            listen_client_urls=f"http://{client}",
            advertise_client_urls=f"http://{client}",
            listen_peer_urls=f"http://{peer}",
            initial_advertise_peer_urls=f"http://{peer}",
            initial_cluster=f"default=http://{peer}",
        )
        self.spawn(
            "kube-apiserver",
            etcd_servers=f"http://{client}",
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port.split(":")[1],
            endpoint_reconciler_type="none",
            service_cluster_ip_range="192.0.2.0/24",
            tls_cert_file="cert.pem",
            tls_private_key_file="key.pem",
            token_auth_file="tokens.csv",
            authorization_mode="RBAC",
            feature_gates="ImageVolume=true",
            service_account_issuer=self.url,
            service_account_key_file="key.pem",
            service_account_signing_key_file="key.pem",
        )
        eventually(self.is_ready, "the API server is ready")

    def is_ready(self):
        assert all(p.poll() is None for p in self.processes), f"see the logs in {self.folder}"
        with suppress(OSError):
            paths = ("/readyz", "/api/v1/namespaces/kube-system")
            return all(self.request("GET", path)[0] == 200 for path in paths)
        return False

    def request(self, method, path, body=None, content_type="application/json"):
        """Returns the status and the text of the answer."""
        text = body if body is None or isinstance(body, str) else json.dumps(body)
        headers = {"Authorization": f"Bearer {self.token}", "Content-Type": content_type}
        request = urllib.request.Request(
            self.url + path, text and text.encode(), headers, method=method
        )
        try:
            with self.opener.open(request, timeout=TIMEOUT) as response:
                return response.status, response.read().decode()
        except urllib.error.HTTPError as error:
            return error.code, error.read().decode()

    def create(self, document, namespace=None, dry_run=False):
        query = "?fieldValidation=Strict" + ("&dryRun=All" if dry_run else "")
        return self.request("POST", path_of(document, namespace) + query, document)

    def apply(self, text, namespace=None):
        """Like `kubectl apply --server-side`: the server's own parser reads the YAML."""
        stored = []
        for source in text.split("\n---\n"):
            document = yaml.safe_load(source)
            path = f"{path_of(document, namespace)}/{document['metadata']['name']}"
            query = "?fieldManager=test&fieldValidation=Strict"
            status, answer = self.request(
                "PATCH", path + query, source + "\n", "application/apply-patch+yaml"
            )
            assert status in (200, 201), answer
            stored.append(json.loads(answer))
        return stored

    def delete(self, text):
        for document in yaml.safe_load_all(text):
            path = f"{path_of(document, None)}/{document['metadata']['name']}"
            status, answer = self.request("DELETE", path)
            assert status == 200, answer

    def namespace(self, name, labels=None):
        """Makes one, with the service account that a controller would have added."""
        namespace = {"kind": "Namespace", "metadata": {"name": name, "labels": labels or {}}}
        account = {"kind": "ServiceAccount", "metadata": {"name": "default"}}
        for document in (namespace, account):
            status, answer = self.create({"apiVersion": "v1", **document}, name)
            assert status in (201, 409), answer
        return name
