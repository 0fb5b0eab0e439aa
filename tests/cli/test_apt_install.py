"""Package scripts in the sandbox, and what stands in for dpkg."""

import random
import socket

import pytest

from support.debian import Deb, File, Link, recipe
from support.machine import ARCH, needs_root, sh, tool

pytestmark = needs_root


def test_pre_depends_are_configured_before_a_preinst_runs(project, archive):
    archive.publish(
        Deb("app", pre_depends="helper", scripts={"preinst": "cat /etc/helper > /etc/app"}),
        Deb("helper", depends="lib", scripts={"postinst": "cat /usr/lib/word > /etc/helper"}),
        Deb("lib", files={"/lib/word": "ready"}),
    )
    image = project.build(recipe("app"))
    assert image.files["/etc/app"].text == "ready"
    assert image.files["/lib"].link == "usr/lib"
    assert "/usr/sbin/policy-rc.d" not in image.files


@pytest.mark.parametrize("script", ["preinst", "postinst"])
def test_a_failing_script_names_its_package_and_last_words(project, archive, script):
    archive.publish(
        Deb("bad", scripts={script: "seq 1000; printf 'last \\033[2Jwords\\n'; exit 7"}),
        Deb("good"),
    )
    said = project.refuse(recipe("bad", "good"), 6)
    assert 'package "bad"' in said and "last \\x1b[2Jwords" in said and "| 500\n" not in said
    assert not (project.path / "out").exists()
    assert list((project.cache / "work").iterdir()) == []


@pytest.mark.parametrize("isolation", ["namespaces", "chroot", "rootless"])
def test_a_script_finds_no_network_host_file_or_host_variable(
    project, archive, unprivileged, isolation
):
    if isolation == "rootless":
        project = unprivileged()
    secret = project.write("host-file", "on the host")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        postinst = f"""
            exec > /report 2>/dev/null
            echo hello | nc -w 2 127.0.0.1 {listener.getsockname()[1]} || echo no network
            cat {secret} /proc/1/root{secret} || echo no file
            (env; cat /proc/*/environ /proc/*/cmdline) |
                grep -e host-valu[e] -e recipe.tom[l] || echo no variable
        """
        archive.publish(Deb("curious", scripts={"postinst": postinst}))
        if isolation == "rootless":
            project.use(archive)
        flags = ["--isolation", isolation.replace("rootless", "namespaces")]
        image = project.build(recipe("curious"), *flags, env={"HOST_VARIABLE": "host-value"})
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert image.files["/report"].text == "no network\nno file\nno variable\n"
    assert (
        image.provenance["predicate"]["buildDefinition"]["internalParameters"]["isolation"]
        == flags[1]
    )


def test_root_without_namespaces_falls_back_to_a_chroot(project, archive):
    expected = project.build(recipe()).digest
    project.program = [tool("setpriv"), "--bounding-set=-sys_admin", *project.program]
    image = project.build()
    assert "falling back to the weaker --isolation chroot" in image.result.stderr
    assert image.digest == expected and not image.cached_stages
    assert "scripts = false needs no sandbox" in project.refuse(
        None, 5, "--isolation", "namespaces"
    )


def test_a_user_without_subordinate_ids_can_still_unpack(archive, unprivileged):
    project = unprivileged(id_range=None)
    project.use(archive)
    said = project.refuse(recipe(), 5)
    assert "usermod --add-subuids" in said and "scripts = false" in said
    assert project.build(recipe(apt="scripts = false")).files["/etc/shadow"].uid == 0


def varied_packages(scripts):
    docs = {
        "/usr/share/doc/a/README": "r",
        "/usr/share/doc/a/copyright": "c",
        "/usr/share/doc/b": Link("a"),
        "/usr/share/man/man1/a.1": "m",
        "/usr/share/man/de/man1/a.1": "m",
        "/usr/share/info/a.info": "i",
    }
    files = {
        "/bin/a": "a",
        "/bin/setuid": File("s", 0o4755),
        "/bin/a2": Link("/bin/a", hard=True),
        "/srv/private/": File(mode=0o700),
        "/usr/share/watched/a": "a",
        **docs,
    }
    watcher = {
        "triggers": "interest-noawait /usr/share/watched\n",
        "postinst": 'echo "$1" $(ls /usr/share/watched) >> /etc/seen',
    }
    return [
        Deb(
            "a",
            files=files,
            scripts={**scripts, "shlibs": "x\n"},
            pre_depends="watcher",
            multi_arch="same",
        ),
        Deb(
            "b",
            files={"/usr/share/diverted": "b", "/srv/owned": File("o", uid=65534)},
            scripts=scripts,
        ),
        Deb("c", files={"/usr/share/fought": "c"}, scripts=scripts),
        Deb("d", files={"/usr/share/fought": "d"}, scripts=scripts, replaces="c"),
        Deb(
            "watcher",
            files={"/usr/share/watched/": File(mode=0o755)},
            scripts={**watcher, "preinst": "dpkg-divert --no-rename --add /usr/share/diverted"},
        ),
    ]


@pytest.mark.parametrize("docs", ["true", "false"])
def test_unpacking_without_dpkg_gives_what_dpkg_gives(project, archive, docs):
    trees, unpacked = [], []
    for scripts in ({}, {"preinst": ":"}):  # a preinst makes dpkg unpack the package
        archive.publish(*varied_packages(scripts))
        (project.path / "recipe.lock").unlink(missing_ok=True)
        image = project.build(recipe(*"abcd", apt=f"docs = {docs}"), "--verbose")
        trees.append(
            {path: entry for path, entry in image.files.items() if not path.endswith(".preinst")}
        )
        unpacked.append(f"Unpacking a:{ARCH}" in image.result.stderr)
    assert unpacked == [False, True]
    assert trees[0] == trees[1]
    assert trees[0]["/etc/seen"].text == "configure\ntriggered a\n"
    assert trees[0]["/usr/share/diverted.distrib"].text == "b"
    assert trees[0]["/usr/share/fought"].text == "d"
    assert "/usr/share/doc/a/copyright" in trees[0]
    assert ("/usr/share/doc/a/README" in trees[0]) == (docs == "true")


def test_without_scripts_dpkg_still_reads_the_database(project, archive, tmp_path):
    archive.publish(
        Deb(
            "app",
            files={"/etc/app.conf": "x\n"},
            scripts={"postinst": "exit 1", "conffiles": "/etc/app.conf\n"},
        )
    )
    image = project.build(recipe("app", apt="essential = false\nscripts = false"))
    query = ["dpkg-query", f"--admindir={image.extract(tmp_path / 'root')}/var/lib/dpkg"]
    listed = sh(*query, "-Wf", "${Package} ${Status}${Conffiles}").stdout
    assert listed == "app install ok installed /etc/app.conf 401b30e3b8b5d629635a5c613cdb7919"
    assert sh(*query, "-S", "/etc/app.conf").stdout == "app: /etc/app.conf\n"
    assert "scanners cannot tell its release" in image.result.stderr
    assert "scripts = false" in project.refuse(recipe("app", apt="essential = false"), 3)


def test_debconf_answers_come_before_the_package_that_asks(project, archive):
    debconf = Deb(
        "debconf",
        files={"/usr/bin/debconf-set-selections": File("#!/bin/sh\ncat > /etc/answers\n", 0o755)},
    )
    archive.publish(
        debconf, Deb("app", depends="debconf", scripts={"preinst": "cp /etc/answers /etc/app"})
    )
    for answer in ("app app/colour select red", "app app/colour select blue"):
        image = project.build(recipe("app", apt=f'debconf = ["{answer}"]'))
        assert image.files["/etc/app"].text == answer + "\n"


def test_each_edit_reruns_only_what_it_must(project, archive):
    archive.publish(Deb("a", depends="lib", scripts={"postinst": "touch /a"}), Deb("lib"), Deb("b"))

    def batches_run(text):
        return project.build(text).result.stderr.count("installing ")

    assert batches_run(recipe("a")) == 2
    assert (
        batches_run(recipe("a", image="layers = 3", rest='[[file]]\npath = "/x"\ntext = "x"')) == 0
    )
    added = project.build(recipe("a", "b"), "--verbose").result.stderr
    assert "Setting up b" in added and "Setting up a" not in added
    warm = project.build()
    assert warm.cached_stages == [f"linux/{ARCH} apt"]
    assert project.build(None, "--cache", "empty", output="cold").digest == warm.digest


def test_updating_a_large_package_reruns_no_script_of_the_light_ones(project, archive):
    def logged(name, *version, **fields):
        return Deb(name, *version, scripts={"postinst": f"echo {name} | tee -a /order"}, **fields)

    bulk = {"/bulk": random.Random(1).randbytes(5 << 20)}
    others = [logged("a-tool", depends="large"), logged("light"), Deb("plain")]
    archive.publish(*others, logged("large", files=bulk, depends="plain"))
    first = project.build(recipe("a-tool", "light"), "--verbose")
    assert first.files["/order"].text == "light\nlarge\na-tool\n"
    assert "Setting up light" in first.result.stderr
    archive.publish(*others, logged("large", "2.0", files=bulk, depends="plain"))
    project.run("lock", "recipe.toml", "--update", "large")
    second = project.build(None, "--verbose")
    assert "Setting up large (2.0)" in second.result.stderr
    assert "Setting up light" not in second.result.stderr
    assert second.digest == project.build(None, "--cache", "empty").digest


def test_an_edited_pin_gives_the_same_with_any_cache(project, archive):
    looks = {"postinst": "ls /usr/lib/b >/seen || true"}
    archive.publish(Deb("a", scripts=looks), b := Deb("b", files={"/usr/lib/b": "b"}))
    path = project.path / "recipe.lock"
    assert project.build(recipe("a", "b")).files["/seen"].text == ""
    text = path.read_text()
    path.write_text(text.replace('name = "a"\n', 'name = "a"\ndepends = "b"\n'))
    assert project.build().files["/seen"].text == "/usr/lib/b\n"
    path.write_text(text.replace(f"size = {len(b.content)}\n", f"size = {len(b.content) + 1}\n"))
    assert f"but the file has {len(b.content)}" in project.refuse(None, 1)
