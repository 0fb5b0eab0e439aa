"""A tiny base image for Dockerfiles, and building one."""

import json
from functools import cache
from pathlib import Path

import pytest

from support.debian import File, Link, make_tar
from support.image import Image
from support.layouts import write_layout
from support.machine import sh, tool
from support.registry import Registry

APPLETS = "cat chmod chown cp echo env id ln ls mkdir mkfifo mv rm sh sort stat touch tr wget"
CONFIG = {"Env": ["PATH=/bin", "HOME_OF=tiny"], "Cmd": ["sh"], "Labels": {"from": "tiny"}}
TRIGGERS = ["ENV TRIGGERED=$HOME_OF", "COPY a.txt /triggered/", "RUN echo $TRIGGERED > /ran"]
# By tag. "2" has all that an image can hand down.
CONFIGS = {
    "1": CONFIG,
    "2": CONFIG
    | {
        "Entrypoint": ["env"],
        "ExposedPorts": {"1/tcp": {}},
        "Healthcheck": {"Test": ["CMD", "id"], "Retries": 2},
        "Shell": ["/bin/sh", "-ec"],
        "StopSignal": "SIGINT",
        "User": "agent",
        "WorkingDir": "/home/agent",
    },
    "onbuild": CONFIG | {"OnBuild": TRIGGERS},
}


@cache
def tiny_layer():
    busybox = tool("busybox")
    assert set(APPLETS.split()) <= set(sh(busybox, "--list").stdout.split())
    folder = File(mode=0o755)
    return make_tar(
        {
            "/usr/bin/busybox": File(Path(busybox).read_bytes(), 0o755),
            **{f"/usr/bin/{name}": Link("busybox") for name in APPLETS.split()},
            "/bin": Link("usr/bin"),
            "/etc/passwd": "root:x:0:0::/root:/bin/sh\nagent:x:1000:1001::/home/agent:/bin/sh\n",
            "/etc/group": "root:x:0:\nagent:x:1001:\nstaff:x:50:agent\n",
            "/home/agent/": File(mode=0o700, uid=1000, gid=1001),
            "/tmp/": File(mode=0o1777),
            **{f"/{name}/": folder for name in ("dev", "proc", "root", "run", "sys")},
        }
    )


def publish(registry, repository, tag, layers, config, folder, **fields):
    manifest = write_layout(folder, layers, config, tag, **fields)
    for blob in (manifest["config"], *manifest["layers"]):
        content = (folder / "blobs" / blob["digest"].replace(":", "/")).read_bytes()
        registry.put_blob(repository, content, blob["mediaType"])
    return registry.put_manifest(repository, tag, json.dumps(manifest).encode())


@pytest.fixture(scope="session")
def hub(tmp_path_factory):
    """A registry with library/tiny, which is also in the layouts `folder / TAG`."""
    registry = Registry(tmp_path_factory.mktemp("hub"))
    for tag, config in CONFIGS.items():
        publish(registry, "library/tiny", tag, [tiny_layer()], config, registry.folder / tag)
    yield registry
    registry.close()


class Docker:
    """Builds the Dockerfile of a project."""

    def __init__(self, project):
        self.project = project

    def build(self, text=None, *flags, **options):
        result = self._run(text, *flags, **options)
        return Image(self.project.path / "out", result)

    def refuse(self, text, status, *flags):
        return self._run(text, *flags, status=status).stderr

    def _run(self, text, *flags, **options):
        if text is not None:
            self.project.write("Dockerfile", text)
        return self.project.run("Dockerfile", "-o", "out", *flags, **options)


@pytest.fixture
def docker(project, hub):
    """`FROM tiny:1` works in `project`."""
    project.approve("images", hub.url, replaces=["docker.io"])
    return Docker(project)
