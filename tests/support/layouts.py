"""OCI layouts as another tool would write them, to serve as base images."""

import gzip
import hashlib
import json
from pathlib import Path

from support.debian import make_tar
from support.machine import ARCH

MEDIA = "application/vnd.oci.image"


def sha256(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def write_layout(folder, layers, config=None, tag="1", **fields):
    """A layer is a tar, or the files of one. Further keywords are fields of the configuration."""
    folder = Path(folder)
    (folder / "blobs/sha256").mkdir(parents=True, exist_ok=True)

    def put(kind, content):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        (folder / "blobs" / sha256(content).replace(":", "/")).write_bytes(content)
        return {"mediaType": f"{MEDIA}.{kind}", "digest": sha256(content), "size": len(content)}

    tars = [layer if isinstance(layer, bytes) else make_tar(layer) for layer in layers]
    rootfs = {"type": "layers", "diff_ids": [sha256(tar) for tar in tars]}
    document = {"architecture": ARCH, "os": "linux", "config": config or {}, "rootfs": rootfs}
    manifest = {
        "schemaVersion": 2,
        "mediaType": f"{MEDIA}.manifest.v1+json",
        "config": put("config.v1+json", document | fields),
        "layers": [put("layer.v1.tar+gzip", gzip.compress(tar, 1, mtime=0)) for tar in tars],
    }
    root = put("manifest.v1+json", manifest)
    root["annotations"] = {"org.opencontainers.image.ref.name": tag}
    (folder / "index.json").write_text(json.dumps({"schemaVersion": 2, "manifests": [root]}))
    (folder / "oci-layout").write_text('{"imageLayoutVersion":"1.0.0"}')
    return manifest
