"""What a Dockerfile means. tests/interop/test_buildah.py has the cases that buildah agrees on."""

import os
import py_compile
from pathlib import Path

import pytest

from support.debian import File, make_tar
from support.dockerfile import CONFIG, publish, tiny_layer
from support.layouts import sha256
from support.machine import ARCH, needs_root

TREE_MTIME = 315619200
OTHER_ARCH = "arm64" if ARCH == "amd64" else "amd64"


def added(image, folder):
    return {
        path.removeprefix(folder): (entry.mode, entry.uid, entry.gid)
        for path, entry in image.files.items()
        if path.startswith(folder)
    }


def test_variables_come_from_the_base_and_the_later_of_arg_and_env_wins(docker):
    config = docker.build(
        """\
        FROM tiny:1 AS parent
        ARG INHERITED=arg HOME_OF=shadowed
        LABEL shadowed=$HOME_OF
        FROM parent
        ARG V=1.22.3 PORTS="81 80-81"
        ENV SEEN=$INHERITED-$HOME_OF PLAIN=${V//./} FIRST=${V/./_} COLONLESS=${NO-d}${V+e}
        ENV V=env
        ARG V=again
        LABEL v=$V
        EXPOSE $PORTS
        SHELL ["bash", "-c"]
        CMD echo $V
        """
    ).config["config"]
    assert config["Env"][2:] == [
        "SEEN=arg-tiny",
        "PLAIN=1223",
        "FIRST=1_22.3",
        "COLONLESS=de",
        "V=env",
    ]
    assert config["Labels"] == {"from": "tiny", "shadowed": "shadowed", "v": "again"}
    assert list(config["ExposedPorts"]) == ["80/tcp", "81/tcp"]
    assert config["Cmd"] == ["bash", "-c", "echo $V"]


def test_copy_gives_owners_and_modes_as_buildkit_does(docker, project):
    project.write("src/a.md", "a")
    project.write("src/sub/b.md", "b")
    project.write("src/sub/run", "c").chmod(0o775)
    image = docker.build(
        """\
        FROM tiny:1
        COPY --chmod=u=rwX,g=rX,o= --exclude=*.md src /x/symbolic
        COPY --chmod=700 --chown=agent src/a.md /x/number/a
        COPY --chown=nobody src/a.md /x/unknown
        COPY --parents src/./**/b.* /x/stars/
        USER agent
        WORKDIR /x/own
        """
    )
    assert added(image, "/x/") == {
        "symbolic": (0o755, 0, 0),
        "symbolic/sub": (0o750, 0, 0),
        "symbolic/sub/b.md": (0o640, 0, 0),
        "symbolic/sub/run": (0o750, 0, 0),
        "number": (0o700, 1000, 1001),
        "number/a": (0o700, 1000, 1001),
        "unknown": (0o644, 0, 0),
        "stars": (0o755, 0, 0),
        "stars/sub": (0o755, 0, 0),
        "stars/sub/b.md": (0o644, 0, 0),
        "own": (0o755, 1000, 1001),
    }
    assert 'Dockerfile:4: /etc/passwd has no "nobody"' in image.result.stderr


def test_add_unpacks_unless_told_not_to(docker, project):
    project.write("a.tar", make_tar({"/f": File("f", 0o600, 3, 4)}))
    text = "FROM scratch\nADD --chown=5 a.tar /x/owned\nADD --unpack=false a.tar /x/\n"
    assert added(docker.build(text), "/x/") == {
        "owned": (0o755, 5, 5),
        "owned/f": (0o600, 5, 5),
        "a.tar": (0o644, 0, 0),
    }


def test_nothing_outside_the_context_is_reached(docker, project):
    outside = project.write("../outside", "outside")
    project.write("outside", "inside")
    (project.path / "up").symlink_to("../outside")
    (project.path / "absolute").symlink_to(outside)
    (project.path / "parent").symlink_to("..")
    (project.path / "loop").symlink_to("loop")
    files = docker.build("FROM scratch\nCOPY up /a\nCOPY ../outside /b\nCOPY parent/o* /c/\n").files
    assert [files[path].text for path in ("/a", "/b", "/c/outside")] == ["inside"] * 3
    for name in ("absolute", "loop"):
        assert f"the context has no {name}" in docker.refuse(f"FROM scratch\nCOPY {name} /", 3)


def test_the_umask_the_folder_comments_and_our_own_files_change_no_digest(docker, project):
    project.write("a", "a")
    project.write(".dockerignore", "Dockerfile\n")
    first = docker.build("FROM tiny:1\nCOPY . /app\n")
    assert list(added(first, "/app/")) == [".dockerignore", "a"]
    project.run("lock", "Dockerfile", "--lock", "other.lock")
    project.write("Dockerfile.lock.d/index", "cut down")
    (project.path / "a").chmod(0o600)
    project.path = project.path.rename(project.path.with_name("Another Name"))
    second = docker.build("# why\nFROM tiny:1\n\nCOPY  .  /app\n", "--no-cache")
    assert second.result.stdout == f"another-name@{first.digest}\n"
    assert "a is private here" in second.result.stderr


def test_a_dockerfiles_own_ignore_file_wins(docker, project):
    project.write(".dockerignore", "a\n")
    project.write("Dockerfile.dockerignore", "\ufeffb\r\n")
    project.write("a", "a")
    project.write("b", "b")
    assert "/a" in docker.build("FROM scratch\nCOPY a /\n").files
    assert "Dockerfile.dockerignore leaves it out" in docker.refuse("FROM scratch\nCOPY b /\n", 3)


def test_copying_git_and_keys_is_warned_of(docker, project):
    project.write(".git/HEAD", "ref")
    project.write("key", "-----BEGIN PRIVATE KEY-----\n" + "A" * 64 + "\n")
    image = docker.build("FROM scratch\nCOPY . /\n")
    assert "/.git/HEAD" in image.files
    assert ".git differs from clone to clone" in image.result.stderr
    assert "/key, from file:COPY . /, holds" in image.result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_image(docker, project, encoding):
    text = "FROM scratch\nENV A=1 \\\n B=2\nCOPY <<EOF /a\né\nEOF\n"
    plain = docker.build(text)
    project.write("Dockerfile", text.replace("\n", "\r\n").encode(encoding))
    assert docker.build(None, "--locked").digest == plain.digest


@needs_root
def test_lower_case_and_tabs_change_neither_the_image_nor_the_lock(docker, project):
    plain = docker.build("FROM tiny:1 AS a\nRUN echo 1 >/a\nFROM a\nCOPY --from=a /a /b\n")
    typed = b"from\ttiny:1\tas\ta\n\trun\techo 1 >/a\nFrom  a\n\tcopy\t--from=a\t/a\t/b"
    project.write("Dockerfile", typed)
    assert docker.build(None, "--locked").digest == plain.digest
    assert "from file:COPY --from=a /a /b" in project.run("why", "out", "/b").stdout


def test_lone_carriage_returns_end_lines_too(docker, project):
    project.write("private", "")
    project.write(".dockerignore", b"# comment\r*\r!.dockerignore\r")
    project.write("Dockerfile", b"# comment\rFROM scratch\rCOPY . /x\r")
    assert list(added(docker.build(), "/x/")) == [".dockerignore"]


@needs_root
def test_a_heredoc_may_name_its_interpreter_and_mount_points_do_not_stay(docker):
    files = docker.build(
        """\
        FROM tiny:1
        RUN --mount=type=cache,target=/new/cache,uid=7,mode=700 <<EOF
        #!/bin/sh -e
        echo $0 $(stat -c '%u %a' /new/cache) > /seen
        EOF
        """
    ).files
    assert files["/seen"].text == "/dev/pipes/EOF 7 700\n"
    assert "/new" not in files and "/dev/pipes" not in files


@needs_root
def test_a_step_may_gain_privileges_but_only_those_of_root(docker):
    files = docker.build("FROM tiny:1\nUSER agent\nRUN cp /proc/self/status /tmp/status\n").files
    status = dict(line.split(":\t") for line in files["/tmp/status"].text.splitlines())
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("0", "2")
    assert (int(status["CapEff"], 16), int(status["CapBnd"], 16)) == (0, 0x800004FB)


@needs_root
def test_bytecode_of_a_file_that_no_step_wrote_is_checked_by_its_hash(docker, project):
    source = project.write("app/a.py", "print(1)\n")
    os.utime(source, (TREE_MTIME, TREE_MTIME))
    modes = py_compile.PycInvalidationMode
    timed, hashed = (
        Path(py_compile.compile(source, project.path / mode.name, invalidation_mode=mode))
        for mode in (modes.TIMESTAMP, modes.CHECKED_HASH)
    )
    path = "/app/__pycache__/a.cpython-311.pyc"
    text = f"FROM tiny:1\nCOPY . /\nRUN mkdir /app/__pycache__ && cp /{timed.name} {path}\n"
    assert docker.build(text).files[path].content[:16] == hashed.read_bytes()[:16]


@needs_root
def test_a_cache_mount_starts_empty_every_time(docker):
    step = "RUN --mount=type=cache,target=/c ls /c >> /seen && touch /c/file\n"
    first = docker.build(f"FROM tiny:1\n{step}{step}")
    assert first.files["/seen"].text == ""
    assert docker.build(None, "--no-cache").digest == first.digest
    said = docker.refuse(f"FROM tiny:1\n{step}RUN --mount=type=cache,target=/c cat /c/file\n", 6)
    assert "the cache at /c starts empty" in said


@needs_root
def test_a_step_runs_again_when_what_it_mounts_has_changed(docker, project):
    text = "FROM tiny:1\nRUN --mount=source=a,target=/a cp /a /b\n"
    for content in ("one", "two"):
        project.write("a", content)
        assert docker.build(text).files["/b"].text == content


@needs_root
def test_a_secret_reaches_only_its_step(docker, project):
    secret = "correct-horse-battery"
    project.write("../key", secret)
    text = """\
        FROM tiny:1
        RUN --mount=type=secret,id=file,required --mount=type=secret,id=variable,env=V \\
            --mount=type=secret,id=optional echo $(stat -c '%n %s' /run/secrets/*) ${#V} > /seen
        RUN echo ${V-unset} $(ls /run) >> /seen
        """
    assert 'Dockerfile:2: the secret "file" is required' in docker.refuse(text, 3)
    flags = ["--secret", "id=file,src=../key", "--secret", "id=variable,env=KEY"]
    image = docker.build(text, *flags, env={"KEY": secret})
    assert image.files["/seen"].text == "/run/secrets/file 21 21\nunset\n"
    for path in (*project.path.rglob("*"), *project.cache.rglob("*")):
        assert not path.is_file() or secret.encode() not in path.read_bytes(), path
    project.write("../key", "rotated")
    assert docker.build(text, *flags, env={"KEY": "rotated"}).digest == image.digest


def test_a_secret_in_the_context_is_not_copied(docker, project):
    project.write("key", "correct-horse")
    said = docker.refuse("FROM scratch\nCOPY . /\n", 1, "--secret", "id=k,src=key")
    assert 'holds the secret "k"' in said and "correct-horse" not in said


@needs_root
def test_the_triggers_of_an_earlier_stage_may_take_files_from_another(docker):
    image = docker.build(
        """\
        FROM scratch AS files
        COPY <<EOF /a
        a
        EOF
        FROM tiny:1 AS parent
        ONBUILD COPY --from=files /a /
        ONBUILD RUN <<EOF
        cp /a /b
        EOF
        FROM parent
        """
    )
    assert image.files["/b"].text == "a\n" and "OnBuild" not in image.config["config"]


def test_a_bases_trigger_is_held_to_the_same_rules(docker, hub, tmp_path):
    for tag, trigger, words in (
        ("host", "RUN --network=host id", "cannot be hermetic"),
        ("from", "COPY --from=other /a /", '"other", which is not locked'),
        ("run", "RUN id", "add the line RUN true"),
    ):
        config = CONFIG | {"OnBuild": [trigger]}
        publish(hub, "library/triggers", tag, [tiny_layer()], config, tmp_path / tag)
        said = docker.refuse(f"FROM triggers:{tag}\n", 3)
        assert f"Dockerfile:1: the base's ONBUILD {trigger}" in said and words in said


@pytest.mark.parametrize(
    ("year", "epoch"), [("2024", 1704067200), ("1970", TREE_MTIME), ("2999", TREE_MTIME)]
)
def test_the_epoch_is_the_bases_date(docker, project, hub, tmp_path, year, epoch):
    created = f"{year}-01-01T00:00:00.123456789Z"
    publish(hub, "library/dated", year, [tiny_layer()], CONFIG, tmp_path / year, created=created)
    docker.build(f"FROM dated:{year}\n")
    assert project.lock("Dockerfile.lock")["epoch"] == epoch


def test_the_platform_arguments_follow_the_target_and_never_the_host(docker):
    text = """\
        FROM --platform=$BUILDPLATFORM scratch AS last
        ARG TARGETARCH BUILDPLATFORM TARGETSTAGE
        LABEL for="$TARGETARCH $BUILDPLATFORM $TARGETSTAGE"
        """
    labels = docker.build(text, "--platform", OTHER_ARCH).config["config"]["Labels"]
    assert labels == {"for": f"{OTHER_ARCH} linux/{OTHER_ARCH} last"}


def test_from_may_choose_the_platform_or_depend_on_it(docker):
    fixed = f"FROM --platform=linux/{OTHER_ARCH} scratch\n"
    assert docker.build(fixed).config["architecture"] == OTHER_ARCH
    assert "is for no other" in docker.refuse(fixed, 3, "--platform", ARCH)
    stages = "".join(f"FROM scratch AS on-{arch}\nUSER {arch}\n" for arch in (ARCH, OTHER_ARCH))
    text = f"{stages}FROM on-$TARGETARCH\n"
    for arch in (ARCH, OTHER_ARCH):
        assert docker.build(text, "--platform", arch).config["config"]["User"] == arch
    assert "one --platform at a time" in docker.refuse(text, 3, "--platform", "amd64,arm64")


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("RUN --network=host a", "--network=host cannot be hermetic"),
        ("RUN --security=insecure a", "--security=insecure cannot be hermetic"),
        ("RUN --device=gpu a", "--device cannot be hermetic"),
        ("RUN --mount=type=ssh,id=$KEY a", "over SSH cannot be recorded"),
        ("RUN --network=bridge a", "--network is default or none"),
        ("RUN --mount=type=cache a", 'no "target"'),
        ("RUN []", "no command"),
        ("RUN\u00a0true", "a no-break space"),
        ("RUN <<EOF\ntrue\nEOF ", "the blanks around EOF on line 4"),
        ("ADD git@example.com:a/b.git /", "only git over HTTP is recorded"),
        ("ADD https://example.com/a.git?tags=1 /", 'no parameter "tags"'),
        ("ADD --checksum=v1 https://example.com/a.git /", "a commit's id"),
        ("ADD --checksum=00 https://example.com/a /", "64 hexadecimal digits"),
        ("COPY https://example.com/a /", "use ADD"),
        ("ADD --checksum=sha256:00 a /", "one source, a URL"),
        ("COPY mising.txt /", 'did you mean "missing.txt"?'),
        ("COPY --chmod=999 missing.txt /", "is not a mode"),
        ("COPY --from=$X a /", "a stage of its own"),
        ("COPY --from=0 a /", "does not come before this one"),
        ("COPY --from=Not:A:Name a /", "Not:A:Name"),
        ('ENV A="$B', 'the closing " is missing'),
        ("EXPOSE http", "is not a port"),
        ("STOPSIGNAL STOPPED", "is not a signal"),
        ("HEALTHCHECK --interval=30 CMD a", "--interval"),
        ("FROM $NOTHING", "declare its ARG before the first FROM"),
        ("FROM --platform=linux/s390x tiny:1", "unknown platform"),
    ],
)
def test_a_line_is_refused_before_anything_is_fetched(project, serve, line, words):
    server = serve(project.path)
    project.approve("images", server.url, replaces=["docker.io"])
    project.write("missing.txt", "")
    project.write("Dockerfile", f"FROM tiny:1\n{line}\n")
    said = project.run("Dockerfile", status=3).stderr
    assert "Dockerfile:2: " in said and words in said
    assert not server.requests and sorted(os.listdir(project.path)) == ["Dockerfile", "missing.txt"]


def test_add_pins_a_url_and_checks_its_checksum(docker, project, serve):
    tar = make_tar({"/inside": "1"})
    server = serve(project.write("../served/a b.tar", tar).parent)
    project.approve("files", server.url, replaces=["https://files.example.com"])
    text = f"""\
        FROM scratch
        ARG URL=https://files.example.com/a%20b.tar
        ADD --checksum={sha256(tar)} $URL /x/
        ADD --unpack $URL /x/unpacked
        """
    first = docker.build(text)
    assert added(first, "/x/") == {
        "a b.tar": (0o600, 0, 0),
        "unpacked": (0o755, 0, 0),
        "unpacked/inside": (0o644, 0, 0),
    }
    asked = len(server.requests)
    assert docker.build(None, "--locked", "--offline").digest == first.digest
    assert len(server.requests) == asked
    assert "Dockerfile:3: --checksum" in docker.refuse(text.replace(sha256(tar), sha256(b"")), 1)


@needs_root
def test_a_run_is_recorded_unless_it_has_no_network(docker, project, serve):
    server = serve(project.write("../served/a", "first").parent)
    project.approve("files", server.url, replaces=["http://files.example.com"])
    text = "FROM tiny:1\nARG NAME=a\nRUN wget http://files.example.com/$NAME\n"
    assert docker.build(text).files["/a"].text == "first"
    project.write("../served/a", "second")
    assert docker.build(None, "--locked", "--no-cache").files["/a"].text == "first"
    said = docker.refuse(None, 3, "--locked", "--build-arg", "NAME=b")
    assert "Dockerfile:3" in said and "files.example.com/b" in said
    asked = len(server.requests)
    assert "Dockerfile:3" in docker.refuse(text.replace("RUN", "RUN --network=none"), 6)
    assert len(server.requests) == asked
