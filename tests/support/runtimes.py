"""Real containerd and Docker in an enclosure, with a registry that wants TLS and a login."""

import os
from contextlib import closing, contextmanager

import pytest

from support.enclosure import ADDRESS, Enclosure
from support.machine import ROOT, tool
from support.registry import PASSWORD, USER, Registry

UNPACKED = ROOT / "build/tools/runtimes/usr"
SOCKET = "/run/containerd/containerd.sock"
DOCKER_SOCKET = "unix:///run/enclosed-docker.sock"
CONFIG = """
version = 2

[plugins."io.containerd.internal.v1.opt"]
path = "/var/lib/opt"

[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "{registry}/pause:latest"
restrict_oom_score_adj = true
disable_apparmor = true
cni = {{ bin_dir = "{plugins}", conf_dir = "/var/lib/networks" }}
registry.configs."{registry}".auth = {{ username = "{user}", password = "{password}" }}
"""


def unpacked(name):
    """Never the machine's own program of that name."""
    if not (UNPACKED / name).exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("run `make setup-slow` first")
    return UNPACKED / name


class Host:
    """A machine on which containerd runs."""

    def __init__(self, enclosure, registry):
        self.enclosure, self.registry, self.folder = enclosure, registry, enclosure.folder
        self.env = {
            "PATH": f"{unpacked('bin')}:{os.path.dirname(tool('runc'))}:{os.environ['PATH']}",
            "HOME": str(self.folder),
            "SSL_CERT_FILE": str(registry.certificate),
        }
        settings = {"user": USER, "password": PASSWORD, "plugins": unpacked("lib/cni")}
        config = self.folder / "containerd.toml"
        config.write_text(CONFIG.format(registry=registry.host, **settings))
        enclosure.spawn(unpacked("bin/containerd"), "--config", config, env=self.env)
        enclosure.wait_until(lambda: self.ctr("version", check=False).returncode == 0, "it is up")

    def admit(self, project):
        """Lets a project use the registry."""
        project.env["SSL_CERT_FILE"] = str(self.registry.certificate)
        self.registry.log_in(project)

    def ctr(self, *words, **options):
        program = [unpacked("bin/ctr"), "--address", SOCKET]
        return self.enclosure.run(*program, *words, env=self.env, **options)

    def docker(self, *words, **options):
        program = [unpacked("bin/docker"), "--host", DOCKER_SOCKET]
        return self.enclosure.run(*program, *words, env=self.env, **options)

    def start_docker(self):
        (self.folder / "daemon.json").write_text('{"deprecated-key-path": "/var/lib/key.json"}')
        no_network = ["iptables", "ip6tables", "ip-forward", "ip-masq"]
        self.enclosure.spawn(
            unpacked("sbin/dockerd"),
            f"--config-file={self.folder / 'daemon.json'}",
            f"--host={DOCKER_SOCKET}",
            f"--containerd={SOCKET}",
            f"--init-path={unpacked('bin/tini-static')}",
            "--bridge=none",
            *(f"--{name}=false" for name in no_network),
            env=self.env,
        )
        self.enclosure.wait_until(
            lambda: self.docker("version", check=False).returncode == 0, "dockerd is up"
        )
        self.docker("login", "-u", USER, "--password-stdin", self.registry.host, input=PASSWORD)


@contextmanager
def start_host(folder):
    with Enclosure(folder / "host") as enclosure:
        registry = Registry(folder / "registry", login=True, tls=True, address=ADDRESS)
        with closing(registry):
            yield Host(enclosure, registry)
