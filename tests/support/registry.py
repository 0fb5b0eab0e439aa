"""A real docker-registry on loopback."""

import base64
import hashlib
import json
import os
import re
import shutil
import ssl
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from support.machine import tool
from support.tls import make_certificate

USER, PASSWORD = "ci", "correct-horse"
BCRYPT = "$2b$04$jqP/7EU4vQzvHEQcmjT5n.q/hrboE6bF7GzerD4yOUQbEPUNATOzS"
BASIC = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
INDEX = "application/vnd.oci.image.index.v1+json"
MANIFEST = "application/vnd.oci.image.manifest.v1+json"
DOCKER_INDEX = "application/vnd.docker.distribution.manifest.list.v2+json"
DOCKER_MANIFEST = "application/vnd.docker.distribution.manifest.v2+json"
START_SECONDS = 120
THRIFT = {"GOGC": "800", "GOMAXPROCS": "1"}  # much of its time goes on collecting a tiny heap


def write_docker_config(project, config):
    path = Path(project.env["DOCKER_CONFIG"]) / "config.json"
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(config))
    return path


class Registry:
    """`host` is "ADDRESS:PORT". `prefix` wraps the server, as to enter a network namespace."""

    def __init__(self, folder, login=False, tls=False, prefix=(), address="127.0.0.1"):
        self.folder, self.address = Path(folder), address
        self.folder.mkdir(parents=True, exist_ok=True)
        self.certificate = self.folder / "ca.crt" if tls else None
        config = {
            "version": "0.1",
            "log": {"accesslog": {"disabled": True}},
            "storage": {
                "filesystem": {"rootdirectory": str(self.folder / "data")},
                "delete": {"enabled": True},
            },
            "http": {"addr": f"{address}:0", "relativeurls": True},
        }
        if login:
            (self.folder / "htpasswd").write_text(f"{USER}:{BCRYPT}\n")
            config["auth"] = {"htpasswd": {"realm": "test", "path": str(self.folder / "htpasswd")}}
        if tls:
            config["http"]["tls"] = self._make_certificate()
        (self.folder / "config.yml").write_text(json.dumps(config))
        self.log = self.folder / "log"
        with self.log.open("w") as log:
            command = [*prefix, tool("docker-registry"), "serve", self.folder / "config.yml"]
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env=os.environ | THRIFT
            )
        self.host = self._wait_for_address()
        self.url = f"{'https' if tls else 'http'}://{self.host}"

    def _make_certificate(self):
        certificate, key = make_certificate(self.folder, "tls", f"IP:{self.address}")
        certificate.rename(self.certificate)
        return {"certificate": str(self.certificate), "key": str(key)}

    def _wait_for_address(self):
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline and self.process.poll() is None:
            if found := re.search(r'listening on ([\d.]+:\d+)[",]', self.log.read_text()):
                return found[1]
            time.sleep(0.01)
        self.close()
        raise AssertionError(f"docker-registry did not start:\n{self.log.read_text()}")

    def close(self):
        self.process.kill()
        self.process.wait()

    def log_in(self, project):
        """Does what `docker login` would."""
        return write_docker_config(project, {"auths": {self.host: {"auth": BASIC}}})

    def request(self, method, path, body=None, media_type=None):
        """Returns the status, headers and body. `path` follows /v2/."""
        headers = {
            "Authorization": f"Basic {BASIC}",
            "Accept": ", ".join([INDEX, MANIFEST, DOCKER_INDEX, DOCKER_MANIFEST]),
            "Content-Type": media_type or "application/octet-stream",
        }
        handlers = [urllib.request.ProxyHandler({})]
        if self.certificate:
            context = ssl.create_default_context(cafile=self.certificate)
            handlers.append(urllib.request.HTTPSHandler(context=context))
        request = urllib.request.Request(f"{self.url}/v2/{path}", body, headers, method=method)
        try:
            response = urllib.request.build_opener(*handlers).open(request)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.headers, response.read()

    def digest(self, repository, tag):
        """None if there is no such tag."""
        status, headers, _ = self.request("HEAD", f"{repository}/manifests/{tag}")
        return headers["Docker-Content-Digest"] if status == 200 else None

    def manifest(self, repository, reference):
        status, _, body = self.request("GET", f"{repository}/manifests/{reference}")
        assert status == 200, body
        return json.loads(body)

    def tags(self, repository):
        return sorted(
            json.loads(self.request("GET", f"{repository}/tags/list")[2]).get("tags") or []
        )

    def put_manifest(self, repository, reference, document):
        """Takes bytes or a dict, and returns its descriptor."""
        body = document if isinstance(document, bytes) else json.dumps(document).encode()
        media_type = json.loads(body)["mediaType"]
        path = f"{repository}/manifests/{reference}"
        status, headers, answer = self.request("PUT", path, body, media_type)
        assert status == 201, answer
        digest = headers["Docker-Content-Digest"]
        return {"mediaType": media_type, "digest": digest, "size": len(body)}

    def put_blob(self, repository, content, media_type):
        digest = "sha256:" + hashlib.sha256(content).hexdigest()
        location = self.request("POST", f"{repository}/blobs/uploads/")[1]["Location"]
        path = f"{location.removeprefix('/v2/')}&digest={digest}"
        assert self.request("PUT", path, content)[0] == 201
        return {"mediaType": media_type, "digest": digest, "size": len(content)}

    def move_tag(self, repository, tag, digest):
        """Moves a tag by hand."""
        self.put_manifest(
            repository, tag, self.request("GET", f"{repository}/manifests/{digest}")[2]
        )

    def remove_tag(self, repository, tag):
        shutil.rmtree(self._storage / "repositories" / repository / "_manifests" / "tags" / tag)

    def stored(self, repository, shelf):
        """The digests under "_layers" or "_manifests/revisions", which no request can list."""
        folder = self._storage / "repositories" / repository / shelf / "sha256"
        return sorted(f"sha256:{path.name}" for path in folder.iterdir())

    def blob_path(self, digest):
        """Where the registry keeps a blob or manifest, for tests that damage one."""
        digits = digest.removeprefix("sha256:")
        return self._storage / "blobs" / "sha256" / digits[:2] / digits / "data"

    @property
    def _storage(self):
        return self.folder / "data" / "docker" / "registry" / "v2"


@pytest.fixture
def start_registry(tmp_path):
    """Call it with the options of Registry to get one that lasts as long as the test."""
    started = []

    def start(**options):
        started.append(Registry(tmp_path / f"registry-{len(started)}", **options))
        return started[-1]

    yield start
    for running in started:
        running.close()


@pytest.fixture
def registry(start_registry):
    """One that needs no login."""
    return start_registry()
