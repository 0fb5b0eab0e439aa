"""A build's output: the layout, its layers, the SBOMs and the provenance."""

import hashlib
import json
import os
import pty
import random
import subprocess
import zlib

import pytest

from support.debian import Deb, File, Link, recipe
from support.machine import ARCH, needs_root, sh, tool

UNPACKED = "scripts = false"
COPYRIGHT = """Format: https://www.debian.org/doc/packaging-manuals/copyright-format/1.0/

Files: *
License: GPL-2+ or Expat

Files: doc/*
License: beerware-ish
 Do as you please.
"""


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def test_the_config_holds_the_recipes_settings(project):
    image = project.build("""
        [image]
        name = "team/app"
        version = "1.2"
        user = 1234
        workdir = "/srv/app"
        entrypoint = ["/app"]
        cmd = "serve --all"
        env = { B = "2", A = "1" }
        labels = { "org.example.team" = "platform" }
        ports = [8080, "53/udp"]
    """)
    assert image.result.stdout == f"team/app@{image.digest}\n"
    assert image.root["annotations"] == {"org.opencontainers.image.ref.name": "1.2"}
    assert image.config["created"] == "1980-01-02T00:00:00Z"
    assert image.config["config"] == {
        "User": "1234",
        "WorkingDir": "/srv/app",
        "Entrypoint": ["/app"],
        "Cmd": ["/bin/sh", "-c", "serve --all"],
        "Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", "A=1", "B=2"],
        "Labels": {"org.example.team": "platform"},
        "ExposedPorts": {"8080/tcp": {}, "53/udp": {}},
    }
    assert image.files["/srv/app"].uid == 1234


@pytest.mark.parametrize("compression", ["zstd", "gzip"])
def test_every_digest_in_the_layout_is_right(project, archive, compression):
    long_name = "/opt/" + "ü" * 80
    archive.publish(
        Deb(
            "odd",
            files={
                long_name: "long",
                "/opt/twin": Link(long_name, hard=True),
                "/opt/big-id": File("x", uid=3_000_000),
            },
        )
    )
    image = project.build(recipe("odd", image=f'compression = "{compression}"', apt=UNPACKED))

    for blob in (image.layout / "blobs" / "sha256").iterdir():
        assert sha256(blob.read_bytes()) == blob.name
    for layer, diff_id in zip(image.layers, image.config["rootfs"]["diff_ids"], strict=True):
        assert layer["mediaType"].endswith(compression)
        assert f"sha256:{sha256(image.open_layer(layer).read())}" == diff_id
    assert image.files[long_name] is image.files["/opt/twin"]
    assert image.files["/opt/big-id"].uid == 3_000_000


def test_a_gzip_layer_is_one_member(project, archive):
    image = project.build(recipe(image='compression = "gzip"', apt=UNPACKED))
    for layer in image.layers:
        member = zlib.decompressobj(wbits=31)
        member.decompress(image.blob(layer).read_bytes())
        assert member.eof and not member.unused_data


def test_gzip_runs_join_wherever_their_last_block_ends(project):
    """The sizes end runs on each bit of a byte, and with each kind of block."""
    generator = random.Random(0)
    words = [generator.randbytes(generator.randrange(1, 9)) for _ in range(500)]
    files = {f"text{n}": b"".join(generator.choices(words, k=n * n * 3)) for n in range(1, 40)}
    files["noise"] = generator.randbytes(2 << 20)
    files["mixed"] = b"".join(files.values()) + bytes(3 << 20)
    tables = ""
    for name, content in files.items():
        project.write(name, content)
        tables += f'[[file]]\npath = "/{name}"\nsource = "{name}"\n'
    image = project.build(f'[image]\nname = "a"\ncompression = "gzip"\n{tables}')
    (layer,) = image.layers
    member = zlib.decompressobj(wbits=31)
    tar = member.decompress(image.blob(layer).read_bytes())
    assert member.eof and not member.unused_data
    assert all(content in tar for content in files.values())


def test_any_layer_budget_gives_the_same_tree(project, archive):
    debs = [
        Deb(f"p{n}", files={f"/usr/share/p{n}/data": os.urandom(4_100_000 if n < 3 else 9)})
        for n in range(300)
    ]
    archive.publish(*debs)
    trees = []
    for budget in (1, 2, 5, 16):
        text = recipe(
            *(deb.name for deb in debs),
            image=f"layers = {budget}",
            apt=UNPACKED,
            rest='[[file]]\npath = "/tmp/note"\ntext = "x"',
        )
        image = project.build(text)
        assert len(image.layers) <= budget
        for layer in image.layers:
            entries = image.layer_entries(layer)
            assert len(dict(entries)) == len(entries)
            assert dict(entries).get("/tmp", image.files["/tmp"]).mode == 0o1777
        trees.append(image.files)
    assert all(tree == trees[0] for tree in trees) and len(trees[0]) > 900
    assert {"p0", "p1", "p2"} < {layer["annotations"]["imgbuild.layer"] for layer in image.layers}


@needs_root
def test_root_and_an_ordinary_user_build_the_same_bytes(project, archive, unprivileged):
    postinst = (
        "touch /etc/made; chown 65534:100 /etc/made; chmod 2750 /etc/made; ls /usr > /etc/listing"
    )
    archive.publish(
        Deb(
            "app", files={"/usr/share/doc/app/copyright": COPYRIGHT}, scripts={"postinst": postinst}
        )
    )
    text = recipe("app", rest='[[user]]\nname = "agent"\nuid = 1000')
    first = project.build(text, "--jobs", "4")
    other = unprivileged()
    other.use(archive)
    again = [
        project.build(output="warm"),
        project.build(None, "--isolation", "chroot", output="chroot"),
        other.build(
            text, "--jobs", "1", umask=0o077, env={"TZ": "Asia/Tokyo", "LC_ALL": "C.UTF-8"}
        ),
    ]
    made = first.files["/etc/made"]
    assert (made.uid, made.gid, made.mode) == (65534, 100, 0o2750)
    for image in again:
        assert image.digest == first.digest
        for name in ("sbom.spdx.json", "sbom.cdx.json"):
            assert (image.path / name).read_bytes() == (first.path / name).read_bytes()


def test_the_sboms_describe_each_package(project, archive):
    tool_deb = Deb(
        "tool",
        "1:2.0-1+b1",
        {"/usr/share/doc/tool/copyright": COPYRIGHT},
        source="toolkit (2.0-1)",
        depends="missing | prose",
        homepage="https://tool.example.com/",
    )
    archive.publish(
        tool_deb,
        Deb("prose", files={"/usr/share/doc/prose/copyright": "Under the GPL, probably.\n"}),
    )
    image = project.build(recipe("tool", apt=UNPACKED))
    purl = f"pkg:deb/debian/tool@1:2.0-1%2Bb1?arch={ARCH}&distro=debian-12&upstream=toolkit%402.0-1"
    expression = "(GPL-2.0-or-later OR MIT) AND LicenseRef-beerware-ish"

    components = {c["name"]: c for c in image.components}
    assert components["tool"]["purl"] == purl
    assert components["tool"]["licenses"] == [{"expression": expression}]
    assert components["tool"]["hashes"] == [{"alg": "SHA-256", "content": sha256(tool_deb.content)}]
    assert components["tool"]["supplier"] == {
        "name": "Test Maintainers",
        "contact": [{"email": "tests@example.com"}],
    }
    assert "licenses" not in components["prose"]
    assert {"ref": purl, "dependsOn": [components["prose"]["purl"]]} in image.sbom("cdx")[
        "dependencies"
    ]

    spdx = image.sbom("spdx")
    packages = {p["name"]: p for p in spdx["packages"]}
    assert packages["tool"]["licenseDeclared"] == expression
    assert packages["tool"]["sourceInfo"] == "built package from: toolkit 2.0-1"
    assert packages["prose"]["licenseDeclared"] == "NOASSERTION"
    assert [i["licenseId"] for i in spdx["hasExtractedLicensingInfos"]] == [
        "LicenseRef-beerware-ish"
    ]
    assert {
        "spdxElementId": packages["tool"]["SPDXID"],
        "relationshipType": "DEPENDS_ON",
        "relatedSpdxElement": packages["prose"]["SPDXID"],
    } in spdx["relationships"]


def test_provenance_lists_every_input_and_the_commit(project, archive):
    project.write("motd", "hello\n")
    project.write(".gitignore", "out\n")
    project.write(
        "recipe.toml", recipe(apt=UNPACKED, rest='[[file]]\npath = "/etc/motd"\nsource = "motd"')
    )
    project.run("lock", "recipe.toml")
    git = [
        tool("git"),
        "-C",
        project.path,
        "-c",
        "user.name=Test",
        "-c",
        "user.email=test@example.com",
    ]
    sh(*git, "init", "-q")
    sh(*git, "remote", "add", "origin", "https://ci:hunter2@git.example.com/images.git")
    sh(*git, "add", "recipe.toml", "recipe.lock", ".gitignore")
    sh(*git, "commit", "-qm", "Add a recipe")

    def source():
        return project.build().provenance["predicate"]["buildDefinition"]["externalParameters"][
            "source"
        ]

    assert source()["dirty"], "an input is not tracked"
    sh(*git, "add", "motd")
    sh(*git, "commit", "-qm", "Add its file")
    commit = sh(*git, "rev-parse", "HEAD").stdout.strip()
    assert source() == {
        "repository": "https://git.example.com/images.git",
        "commit": commit,
        "path": "recipe.toml",
        "ref": sh(*git, "symbolic-ref", "HEAD").stdout.strip(),
        "dirty": False,
    }
    project.write("motd", "edited\n")
    assert source()["dirty"]

    image = project.build()
    definition = image.provenance["predicate"]["buildDefinition"]
    local = [
        sha256((project.path / name).read_bytes())
        for name in ("recipe.toml", "recipe.lock", "motd")
    ]
    listed = {d["digest"].get("sha256", commit) for d in definition["resolvedDependencies"]}
    assert listed == {commit, *local, *(pin["sha256"] for pin in project.lock()["package"])}
    assert image.provenance["subject"] == [{"name": "test", "digest": {"sha256": image.digest[7:]}}]
    assert definition["internalParameters"]["isolation"] == "none"
    assert definition["internalParameters"]["compressor"].startswith("zstd 1.")
    assert str(project.path) not in json.dumps(image.provenance)


def test_offline_uses_only_the_cache(project, archive, serve):
    server = serve(archive.path)
    project.approve("debian", server.url, keyring=archive.signer.keyring)
    project.write("recipe.toml", recipe(apt=UNPACKED))
    project.run("lock", "recipe.toml")
    assert "--offline" in project.refuse(None, 4, "--offline")
    online = project.build()
    server.requests.clear()
    assert project.build(recipe(apt=UNPACKED + "\ndocs = true"), "--offline").files == online.files
    assert server.requests == []


def test_progress_is_live_only_on_a_terminal(project, archive):
    project.write("recipe.toml", recipe(apt=UNPACKED))
    controller, terminal = pty.openpty()
    with subprocess.Popen(
        [*project.program, "recipe.toml"],
        cwd=project.path,
        env={**project.env, "TERM": "xterm"},
        stdout=subprocess.DEVNULL,
        stderr=terminal,
    ):
        os.close(terminal)
        shown = b""
        with open(controller, "rb", buffering=0) as stream, pytest.raises(OSError):
            while True:
                shown += stream.read(4096)
    assert b"\r\x1b[Kdownloaded 4 files" in shown
    plain = project.build(None, "--cache", "another", output="again").result.stderr
    assert "fetching 4 files" in plain and "\x1b" not in plain and "\r" not in plain
