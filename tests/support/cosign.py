"""cosign, oras, imgbuild and a real registry, together in a network that has only loopback."""

import os
import subprocess

from support.machine import sh, tool, without_network
from support.registry import Registry

ATTESTATION_TYPES = ("slsaprovenance1", "spdxjson", "cyclonedx")
OFFLINE_SIGNING = ("--yes", "--use-signing-config=false", "--tlog-upload=false")


class Enclave:
    """`prefix` runs any command inside, as `project` now does. Use it in a `with` block."""

    def __init__(self, project, login=False):
        self.project = project
        holder = without_network("sh", "-c", "echo ready && exec cat")
        self.holder = subprocess.Popen(holder, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        target = f"--target={self.holder.pid}"
        self.prefix = [tool("nsenter"), target, "--user", "--net", "--preserve-credentials"]
        self.registry = Registry(project.path.parent / "enclave", login=login, prefix=self.prefix)
        project.program = [*self.prefix, *project.program]
        if login:
            self.registry.log_in(project)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.registry.close()
        self.holder.communicate()

    def run(self, program, *words, **options):
        env = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.project.path.parent),
            "DOCKER_CONFIG": self.project.env["DOCKER_CONFIG"],
            "COSIGN_PASSWORD": "",
        }
        return sh(*self.prefix, tool(program), *words, cwd=self.project.path, env=env, **options)


def cosign_verifications(reference, public_key):
    """The arguments of the four cosign runs that cover what one `imgbuild verify` checks."""
    trust = ["--key", public_key, "--insecure-ignore-tlog"]
    attestations = [
        ["verify-attestation", *trust, "--type", t, reference] for t in ATTESTATION_TYPES
    ]
    return [["verify", *trust, reference], *attestations]
