"""A base image keeps its own layers, and means what other tools take it to mean."""

import io
import json
import os
import random
import stat
import tarfile

import pytest

from support.debian import Deb, File, Link, make_tar, recipe
from support.layouts import write_layout
from support.machine import needs_root, sh, tool

BASE = '[base]\nmirror = "images"\nimage = "base:1"\n'
LOWER = {"/etc/kept": "kept", "/etc/secret": "old", "/dir/a": "a", "/link": Link("dir")}


def on_base(base="", image="", rest=""):
    return f'[image]\nname = "app"\n{image}\n{BASE}{base}\n{rest}'


@pytest.fixture
def publish(project, tmp_path):
    project.approve("images", (tmp_path / "images").as_uri())

    def publish(*layers, config=None, **fields):
        return write_layout(tmp_path / "images/base", layers, config, **fields)

    return publish


def digests(layers):
    return [layer["digest"] for layer in layers]


def base_description(image):
    components = image.sbom("cdx")["components"]
    return next(c["description"] for c in components if c.get("purl", "").startswith("pkg:oci"))


def test_its_layers_and_history_come_first_and_ours_hold_only_what_changed(project, publish):
    history = [{"created_by": "one"}, {"created_by": "ENV", "empty_layer": True}, {"comment": "2"}]
    base = publish(LOWER, {"/second": "2"}, history=history)
    image = project.build(on_base(rest='[[file]]\npath = "/etc/secret"\ntext = "new"'))
    assert digests(image.layers[:-1]) == digests(base["layers"])
    assert image.config["history"][:-1] == history
    assert [path for path, _ in image.layer_entries(image.layers[-1])] == ["/etc", "/etc/secret"]
    assert "still hold 1 file that this image deletes or replaces" in base_description(image)

    untouched = project.build(on_base())
    assert digests(untouched.layers) == digests(base["layers"])
    assert "still hold" not in base_description(untouched)


@pytest.mark.parametrize(
    ("lines", "said"),
    [
        ({"base": "flatten = true"}, ""),
        ({"image": 'remove = ["/etc/sec*"]'}, "must be really gone"),
        ({"image": "layers = 2"}, "it has 2 layers, and the image may have 2"),
    ],
)
def test_it_is_flattened_where_a_promise_needs_that(project, publish, lines, said):
    base = publish(LOWER, {"/dir/.wh.a": ""})
    image = project.build(on_base(**lines))
    assert len(image.layers) == 1 and image.layers[0]["digest"] not in digests(base["layers"])
    assert "/dir/a" not in dict(image.layer_entries(image.layers[0]))
    assert said in image.result.stderr and "still hold" not in base_description(image)


def test_a_budget_counts_the_bases_layers_and_gzip_means_every_layer(project, publish):
    publish(LOWER, {"/second": "2"})
    files = '[[file]]\npath = "/x"\ntext = "x"\n[[user]]\nname = "a"\nuid = 7'
    assert len(project.build(on_base(image="layers = 3", rest=files)).layers) == 3
    project.write("parent.toml", on_base(rest=files).replace('"app"', '"parent"'))
    image = project.build(
        'image = { name = "app", compression = "gzip" }\nbase.recipe = "parent.toml"'
    )
    assert all(layer["mediaType"].endswith("gzip") for layer in image.layers)


def test_an_opaque_folder_over_a_link_hides_nothing_behind_the_link(project, publish):
    upper = {"/alias/": File(mode=0o755), "/alias/.wh..wh..opq": "", "/alias/added": "n"}
    publish({"/data/keep": "k", "/alias": Link("/data")}, upper)
    files = project.build(on_base("flatten = true")).files
    assert set(files) == {"/alias", "/alias/added", "/data", "/data/keep"}


def test_a_hard_link_may_lead_to_a_lower_layer(project, publish):
    publish({"/first": "x"}, {"/second": Link("/first", hard=True)})
    files = project.build(on_base("flatten = true")).files
    assert files["/second"] is files["/first"] and files["/first"].text == "x"
    publish({"/first": "x"}, {"/second": Link("/absent", hard=True)})
    (project.path / "recipe.lock").unlink()
    assert "no file of this layer or a lower one" in project.refuse(None, 3)


def test_the_healthcheck_and_the_shell_are_inherited(project, publish):
    config = {"Healthcheck": {"Test": ["CMD", "/probe"], "Interval": 30 * 10**9}, "Shell": ["sh"]}
    publish(LOWER, config=config | {"OnBuild": ["RUN x"]})
    inherited = project.build(on_base()).config["config"]
    assert {key: inherited.get(key) for key in config} == config and "OnBuild" not in inherited


def test_a_base_without_dpkg_gets_a_hint_that_works(project, archive, publish):
    status = "Package: netbase\nVersion: 6.4\nArchitecture: all\nDescription: x\n"
    publish({"/etc/os-release": "ID=debian\n", "/var/lib/dpkg/status.d/netbase": status})
    archive.publish(Deb("jq", files={"/usr/bin/jq": "jq"}, depends="netbase"))
    assert "set scripts = false" in project.refuse(recipe("jq", rest=BASE), 3)
    image = project.build(recipe("jq", apt="scripts = false", rest=BASE))
    assert {c["name"] for c in image.components} == {"base", "jq", "netbase"}


def test_a_language_of_the_base_never_has_a_digest_for_its_version(project, publish):
    publish({"/usr/bin/perl": File("perl", 0o755)})
    labels = project.build(on_base(rest="[contract]")).config["config"]["Labels"]
    (contract,) = labels.values()
    assert json.loads(contract)["languages"] == [{"name": "perl", "command": "/usr/bin/perl"}]


def on_disk(root):
    """Each path's type, mode, content and the first of its names."""
    found, names = {}, {}
    for path in sorted(root.rglob("*")):
        info = path.lstat()
        content = os.readlink(path) if path.is_symlink() else path.is_file() and path.read_text()
        first = names.setdefault(info.st_ino, path.relative_to(root))
        found[str(path.relative_to(root))] = (
            oct(info.st_mode),
            content,
            stat.S_ISREG(info.st_mode) and first,
        )
    return found


def unpacked_by_umoci(layout, tag, folder):
    sh(tool("umoci"), "raw", "unpack", "--image", f"{layout}:{tag}", folder)
    return on_disk(folder)


def random_layer(chance):
    """As a builder would write it: whiteouts first, and each folder before what is in it."""
    stream = io.BytesIO()

    def add(path, kind=tarfile.REGTYPE, content=b"", link=""):
        info = tarfile.TarInfo(path)
        info.type, info.size, info.linkname = kind, len(content), link
        info.mode = chance.choice([0o755, 0o700])
        tar.addfile(info, io.BytesIO(content))

    def fill(folder, depth):
        if folder and chance.random() < 0.3:
            add(f"{folder}.wh..wh..opq")
        for name in chance.sample("abc", chance.randint(1, 3)):
            path, kind = folder + name, chance.choice("dddfflwh" if depth else "fflwh")
            if kind == "d":
                add(path, tarfile.DIRTYPE)
                fill(f"{path}/", depth - 1)
            elif kind == "l":
                add(path, tarfile.SYMTYPE, link=chance.choice(["/a", "/b", "c", "../a"]))
            elif kind == "w":
                add(f"{folder}.wh.{name}")
            elif kind == "h":
                add(path, tarfile.LNKTYPE, link="anchor")
            else:
                add(path, content=str(chance.random()).encode())

    with tarfile.open(fileobj=stream, mode="w") as tar:
        fill("", 2)
    return stream.getvalue()


@needs_root
@pytest.mark.parametrize("first_seed", [0, 25])
def test_flattening_agrees_with_umoci_on_random_layers(project, publish, tmp_path, first_seed):
    for seed in range(first_seed, first_seed + 25):
        chance = random.Random(seed)
        publish(make_tar({"/anchor": "x"}), *(random_layer(chance) for _ in range(4)))
        (project.path / "recipe.lock").unlink(missing_ok=True)
        image = project.build(on_base("flatten = true", 'compression = "gzip"'))
        theirs = unpacked_by_umoci(tmp_path / "images/base", "1", tmp_path / f"theirs-{seed}")
        assert unpacked_by_umoci(image.layout, "latest", tmp_path / f"ours-{seed}") == theirs, seed


@needs_root
def test_what_a_step_does_to_a_base_unpacks_as_the_flattened_image_does(project, archive, tmp_path):
    prepare = (
        "mkdir -p /d/sub /to-file /emptied;"
        " echo x | tee /d/sub/f /to-file/f /to-dir /emptied/f /one /mode;"
        " ln /one /two; ln -s d /link"
    )
    change = (
        "rm -r /d /to-file /to-dir /link /emptied/f; echo >/to-file; mkdir /to-dir /link;"
        "ln /one /three; chmod 600 /mode; chmod 700 /root"
    )
    gzip = 'compression = "gzip"'
    step = "[[run]]\nname = 'step'\ncommand = '{}'\n".format
    project.write("parent.toml", recipe(image=gzip, rest=step(prepare), name="parent"))
    trees = []
    for flatten in ("false", "true"):
        base = f'[base]\nrecipe = "parent.toml"\nflatten = {flatten}\n'
        image = project.build(f'[image]\nname = "app"\n{gzip}\n{base}{step(change)}')
        sh(tool("umoci"), "raw", "unpack", "--image", f"{image.layout}:latest", tmp_path / flatten)
        sh("rm", "-r", tmp_path / flatten / "usr")
        trees.append(on_disk(tmp_path / flatten))
        assert (
            project.json("why", "out", "/to-file")["matches"][0]["recipe"]["file"] == "recipe.toml"
        )
    assert trees[0] == trees[1] and "d" not in trees[0]
    assert trees[0]["three"][2] == trees[0]["two"][2]
