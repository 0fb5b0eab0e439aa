"""Runs a command in an extracted image under runc, with none of imgbuild's own code."""

import json
import tempfile
import uuid
from pathlib import Path

from support.machine import sh, tool


def run_under_runc(image, root, *argv, check=True, writable=("/tmp",)):
    """As the image's user, on a read-only `root` from Image.extract(), without a network."""
    config = image.config["config"]
    accounts = [line.split(":") for line in (root / "etc/passwd").read_text().splitlines()]
    account = next(a for a in accounts if config.get("User", "root") in (a[0], a[2]))
    with tempfile.TemporaryDirectory() as bundle:
        sh(tool("runc"), "spec", cwd=bundle)
        spec = json.loads(Path(bundle, "config.json").read_text())
        spec["root"] = {"path": str(root), "readonly": True}
        spec["process"].update(
            terminal=False,
            args=list(argv),
            env=config["Env"],
            cwd=config.get("WorkingDir", "/"),
            user={"uid": int(account[2]), "gid": int(account[3])},
        )
        for path in writable:
            spec["mounts"].append(
                {"destination": path, "type": "tmpfs", "source": "tmpfs", "options": ["mode=1777"]}
            )
            Path(root, path.lstrip("/")).chmod(0o1777)  # runc copies the mount point's mode
        Path(bundle, "config.json").write_text(json.dumps(spec))
        return sh(
            tool("runc"), "run", f"test-{uuid.uuid4().hex}", cwd=bundle, check=check, input=""
        )
