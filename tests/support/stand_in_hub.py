"""Real Debian as `debian:12-slim`, for tests that cannot reach Docker Hub."""

import json

# Like the official image: the Essential set and apt in one gzip layer, without manuals.
SLIM = """
[image]
name = "debian"
cmd = ["bash"]
compression = "gzip"
layers = 1

[apt]
suite = "bookworm"
packages = ["apt"]
sources = {sources}
"""


def serve_debian(project, registry):
    """Approves this machine's mirrors in `project`, and `registry` as Docker Hub's."""
    urls = {m["name"]: m["urls"][0] for m in project.json("mirrors")["mirrors"]}
    sources = json.dumps([urls["debian"], urls["debian-security"]])
    project.write("../base/debian.toml", SLIM.format(sources=sources))
    project.run("../base/debian.toml", "-o", "../base/out")
    project.run("push", "../base/out", f"{registry.host}/library/debian:12-slim")
    project.run("mirrors", "adopt")
    project.run("mirrors", "add", "hub", registry.url, "--replaces", "docker.io")
