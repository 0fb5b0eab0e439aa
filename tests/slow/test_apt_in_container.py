"""The image's user can install more with apt, under podman and under `run --dev`."""

import shutil

from support.debian import Archive, Deb, File
from support.machine import needs_root

RECIPE = """
[image]
name = "roomy"
user = "agent"

[apt]
suite = "bookworm"
packages = ["apt", "sudo"]
sources = ["URL"]

[[user]]
name = "agent"
uid = 1000

[[file]]
path = "/etc/sudoers.d/agent"
mode = "0440"
text = "agent ALL=(ALL) NOPASSWD: ALL\\n"

[[file]]
path = "/etc/apt/trusted.gpg.d/test.gpg"
source = "test.gpg"
"""
SCRIPT = """
set -e
sudo apt-get update --error-on=any >&2
sudo apt-get install --yes greeter >&2
id -un
greet
"""


@needs_root
def test_sudo_apt_get_install(real_project, tmp_path, signer, serve, podman):
    greeter = Deb(
        "greeter",
        files={"/usr/bin/greet": File("#!/bin/sh\ncat /etc/greeting\n", 0o755)},
        scripts={"postinst": "echo hello >/etc/greeting"},
        depends="libc6",
    )
    archive = Archive(tmp_path / "archive", signer, for_apt=True)
    archive.publish(greeter, suite="bookworm", essential=False)
    archive.publish(suite="bookworm-updates", essential=False)
    shutil.copy(signer.keyring, real_project.path / "test.gpg")
    real_project.build(RECIPE.replace("URL", serve(archive.path).url))

    image = podman("pull", "--quiet", "oci:out/image", cwd=real_project.path).strip()
    limits = ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
    shown = podman("run", "--rm", "--network=host", *limits, image, "sh", "-c", SCRIPT)
    assert shown == "agent\nhello\n"
    flags = ["--dev", "--network", "host"]
    assert (
        real_project.run("run", "out", *flags, "--", "sh", "-c", SCRIPT, input="").stdout == shown
    )
