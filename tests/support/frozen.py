"""What the frozen fixtures and their generators share: a listing, and a registry kept as files."""

import base64
import json
import re
import shutil

from support.image import Image

ARCHITECTURES = ("amd64", "arm64")
REPOSITORY = "team/frozen"
CHANNEL = f"registry.example.com/{REPOSITORY}:stable"
SIGNED_AT = 1_720_000_000  # in the past on every clock, since the gate rejects future evidence
SOURCES = {"recipe": "recipe/recipe.toml", "dockerfile": "dockerfile/Dockerfile"}  # of format 2


def listing(output, architecture):
    """The config's digest, which covers all content, and then all that it covers."""
    image = Image(output, architecture=architecture)
    lines = [f"content {image.manifest['config']['digest']}", json.dumps(image.config, indent=2)]
    for layer, diff_id in zip(image.layers, image.config["rootfs"]["diff_ids"], strict=True):
        lines.append(f"\nlayer {layer['annotations']['imgbuild.layer']} {diff_id}")
        for path, entry in image.layer_entries(layer):
            holds = f"-> {entry.link}" if entry.link else (entry.sha256 or "")[:16]
            line = f"{entry.kind:6} {entry.mode:04o} {entry.uid}:{entry.gid} {path} {holds}"
            lines.append(line.rstrip())
    return "\n".join(lines) + "\n"


def serve_channel_host(project, registry):
    """A channel's records bind its host. As the proxy, a loopback registry can have that name."""
    project.env |= {"HTTP_PROXY": registry.url, "NO_PROXY": "", "no_proxy": ""}


def save_registry(registry, folder):
    """manifests.json maps each tag, and the digest of each manifest without one, to a digest."""
    manifests = registry.stored(REPOSITORY, "_manifests/revisions")
    (folder / "blobs").mkdir(parents=True)
    for digest in registry.stored(REPOSITORY, "_layers") + manifests:
        shutil.copy(registry.blob_path(digest), folder / "blobs" / digest.removeprefix("sha256:"))
    tags = {tag: registry.digest(REPOSITORY, tag) for tag in registry.tags(REPOSITORY)}
    untagged = {d: d for d in manifests if d not in tags.values()}
    (folder / "manifests.json").write_text(json.dumps(untagged | tags, indent=2) + "\n")


def load_registry(registry, folder):
    blobs = {f"sha256:{path.name}": path.read_bytes() for path in (folder / "blobs").iterdir()}
    manifests = json.loads((folder / "manifests.json").read_text())
    for digest in blobs.keys() - manifests.values():
        registry.put_blob(REPOSITORY, blobs[digest], None)
    # A registry takes an index only after the manifests that it lists.
    for name in sorted(manifests, key=lambda name: b'"manifests"' in blobs[manifests[name]]):
        registry.put_manifest(REPOSITORY, name, blobs[manifests[name]])


def checks(verdict, passed):
    return {check["name"] for check in verdict["checks"] if check["passed"] is passed}


def assert_anonymous(folder):
    texts = [path.read_bytes() for path in folder.glob("*/**/*") if path.is_file()]
    bundles = [json.loads(text) for text in texts if b'"dsseEnvelope"' in text]
    texts += [base64.b64decode(bundle["dsseEnvelope"]["payload"]) for bundle in bundles]
    assert bundles
    for text in texts:
        assert not re.search(rb"PRIVATE KEY|file://|/tmp/\w|127\.0\.0\.1", text)
