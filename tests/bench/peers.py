"""The other builders of Dockerfiles. Each writes an OCI layout with gzip layers."""

import shutil
import subprocess
import time

from support.machine import sh, tool


class Buildah:
    name = "buildah"

    def __init__(self, folder):
        self.folder = folder
        storage = ["--root", folder / "root", "--runroot", folder / "run"]
        self.program = [tool("buildah"), *storage, "--storage-driver=overlay"]

    def start_empty(self):
        self.close()
        self.folder.mkdir()

    def commands(self, context):
        options = ["--layers", "--isolation=chroot", "--network=host", "--tls-verify=false"]
        options += ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
        return [
            [*self.program, "build", *options, "--tag=built", context],
            [*self.program, "push", "built", f"oci:{self.folder}/layout"],
        ]

    def close(self):
        sh("umount", self.folder / "root/overlay", check=False)
        shutil.rmtree(self.folder, ignore_errors=True)


class BuildKit:
    """Its daemon is started beforehand, on a socket in `folder`, and is not timed."""

    name = "BuildKit"

    def __init__(self, folder, registry):
        self.folder, self.registry, self.daemon = folder, registry, None
        self.address = f"--addr=unix://{folder}/socket"

    def start_empty(self):
        self.close()
        self.folder.mkdir()
        config = self.folder / "config.toml"
        config.write_text(f'[registry."{self.registry}"]\nhttp = true\n')
        options = [f"--config={config}", f"--root={self.folder}/root", self.address]
        options += [f"--otel-socket-path={self.folder}/otel", "--containerd-worker=false"]
        options += ["--oci-worker-net=host", "--oci-worker-snapshotter=overlayfs"]
        self.daemon = subprocess.Popen(["buildkitd", *options], stderr=subprocess.DEVNULL)
        while sh("buildctl", self.address, "debug", "workers", check=False).returncode:
            assert self.daemon.poll() is None, "buildkitd did not start"
            time.sleep(0.1)

    def commands(self, context):
        inputs = [f"--local=context={context}", f"--local=dockerfile={context}"]
        output = f"--output=type=oci,tar=false,compression=gzip,dest={self.folder}/layout"
        return [["buildctl", self.address, "build", "--frontend=dockerfile.v0", *inputs, output]]

    def close(self):
        if self.daemon:
            self.daemon.terminate()
            self.daemon.wait()
        shutil.rmtree(self.folder, ignore_errors=True)


def dockerfile_builders(folder, registry):
    builders = [Buildah(folder / "buildah")]
    if shutil.which("buildkitd"):
        builders.append(BuildKit(folder / "buildkit", registry))
    return builders
