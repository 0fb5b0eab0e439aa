"""The README's first command, from this machine's own Debian mirror."""

import re
import tempfile

from support.machine import ROOT, needs_root, sh, tool
from support.runc import run_under_runc


@needs_root
def test_the_python_recipe_runs_with_tls_roots(real_project, tmp_path):
    image = real_project.build((ROOT / "recipes" / "python.toml").read_text())
    assert re.fullmatch(r"python@sha256:[0-9a-f]{64}\n", image.result.stdout)
    assert "adopted from apt" in image.result.stderr
    assert image.digest in real_project.run("inspect", "out").stdout

    root = image.extract(tmp_path / "rootfs")
    script = "import os, ssl; print(os.getuid(), len(ssl.create_default_context().get_ca_certs()))"
    uid, roots = run_under_runc(image, root, "python3", "-c", script).stdout.split()
    assert uid == "1000" and int(roots) > 100
    audit = sh("chroot", root, "dpkg", "--audit")
    assert audit.stdout + audit.stderr == ""

    assert image.digest in sh(tool("skopeo"), "inspect", f"oci:{image.layout}").stdout
    with tempfile.TemporaryDirectory() as state:  # podman wants a short path
        podman = [
            tool("podman"),
            f"--root={state}/root",
            f"--runroot={state}/run",
            "--storage-driver=vfs",
            "--cgroup-manager=cgroupfs",
            "--events-backend=none",
        ]
        pulled = sh(*podman, "pull", "--quiet", "oci:out/image", cwd=real_project.path).stdout
    assert f"sha256:{pulled.strip()}" == image.manifest["config"]["digest"]
