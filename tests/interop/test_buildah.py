"""Dockerfiles give the files and the config that buildah gives."""

import gzip
import json
import lzma
import shutil
import zipfile

import pytest

from support.debian import File, Link, make_tar
from support.dockerfile import CONFIGS
from support.image import Image
from support.machine import needs_root, sh, tool

pytestmark = needs_root

# Where buildah departs from BuildKit, the case is in tests/cli/test_dockerfile.py instead.
# A first line "#! FLAGS" gives both builders those flags.
CASES = {
    "lines": """\
        # escape=`
        from tiny:1
          env A=c `
        # a comment
            B="x y"
        RUN echo "$A" `
            "$B" > /out
        """,
    "expansion": """\
        FROM tiny:1
        ENV P=/a/b/c.tar.gz E=
        ENV A=${NO:-d} B=${E:-d} C=${P:+set} D=${NO:+set} F="$P and '$HOME_OF'" G='$P' H=\\$P
        ENV I=${P#*/} K=${P%.*} L=${P%%.*} PATH=/opt:$PATH
        ENV P=new OLD=$P
        ENV SPACED a  b c
        LABEL "a b"="c d" from=$P
        """,
    "arguments": """\
        #! --build-arg GIVEN=flag --build-arg TAG=1 --label extra=yes
        ARG TAG=none
        ARG GLOBAL=g
        FROM tiny:${TAG}
        ARG GIVEN=default OWN=o UNSET
        RUN echo "$GIVEN|$OWN|${UNSET-unset}|${GLOBAL-unset}" > /before
        ARG GLOBAL TARGETOS TARGETARCH TARGETPLATFORM
        ENV OWN=env KEPT=$GIVEN
        RUN echo "$GLOBAL|$OWN|$TARGETOS|$TARGETARCH|$TARGETPLATFORM" > /after
        """,
    "config": """\
        FROM tiny:1
        MAINTAINER Some One
        EXPOSE 80 53/udp
        VOLUME ["/data", "/more"]
        STOPSIGNAL SIGQUIT
        HEALTHCHECK --interval=1m30s --timeout=0.5s --start-period=2s --retries=4 CMD cat /up
        CMD echo "$HOME_OF"
        SHELL ["/bin/sh", "-eu", "-c"]
        ENTRYPOINT ["env", "-i"]
        USER agent:staff
        ONBUILD RUN touch /later
        """,
    "inherited": "FROM tiny:2\nRUN echo $- $(id -u) $PWD > seen\nEXPOSE 2\n",
    "reset": 'FROM tiny:2\nENTRYPOINT ["cat"]\nHEALTHCHECK NONE\n',
    "emptied": "FROM tiny:2\nENTRYPOINT []\nCMD []\n",
    "users": """\
        FROM tiny:1
        WORKDIR /srv
        WORKDIR a/../b
        RUN ["sh", "-c", "echo $PWD $HOME > here"]
        USER agent
        RUN echo $(id -u) $(id -g) $(id -G | tr ' ' '\\n' | sort) $HOME > /tmp/agent
        USER 7:8
        RUN echo $(id -u) $(id -g) > /tmp/numbers
        """,
    "changes": """\
        FROM tiny:1
        RUN mkdir -p /a/b && echo 1 > /a/b/c && ln /a/b/c /a/d && mkfifo /a/p && chmod 4711 /a/d
        RUN rm /bin/wget && rm -r /home && mv /a/b /a/e && chown 5:6 /a/e
        """,
    "copy": """\
        FROM tiny:1
        COPY a.txt /one
        COPY a.txt run.sh /two/
        COPY a.txt /tmp
        COPY src /three
        COPY src/ /home/agent/
        COPY ["with space", "/four/"]
        COPY run.sh /bin/
        WORKDIR /five
        COPY a.txt .
        COPY src/sub ./deep/er
        COPY link /six
        """,
    "wildcards": """\
        FROM tiny:1
        COPY *.txt /txt/
        COPY s?c/*/*.[ch] /c/
        COPY src/* /flat/
        COPY a.txt nothing* /optional/
        """,
    "ignored": "FROM scratch\nCOPY . /\n",
    "flags": """\
        FROM tiny:1
        ARG WHO=agent
        COPY --chown=$WHO src /named
        COPY --chown=agent:staff a.txt /both/a
        COPY --chown=12 a.txt /number
        COPY --chmod=0750 run.sh a.txt /tmp/
        COPY --exclude=**/*.md --exclude=**/x.h src /excluded/
        COPY --parents src/sub/x.c a.txt /parents/
        COPY --parents src/./sub/*.h /pivot/
        COPY --link a.txt /linked/
        """,
    "archives": """\
        FROM tiny:1
        ADD plain.tar /plain
        ADD packed.tgz misnamed /packed/
        ADD text.gz files.zip /kept/
        COPY plain.tar /copied/
        ADD src /folder
        """,
    "heredocs": """\
        FROM tiny:1
        ENV V=value
        COPY <<one <<"two" /docs/
        $V "quoted"
        one
        $V
        two
        RUN <<EOF
        echo $V > /script
        echo more >> /script
        EOF
        RUN cat <<A > /a && cat <<-'B' > /b
        $V
        A
        \t$V
        \tB
        """,
    "stages": """\
        FROM tiny:1 AS build
        ENV STAGE=build
        RUN mkdir /out && echo 1 > /out/a && chown 3:4 /out/a && ln -s a /out/l
        FROM tiny:1 AS unused
        RUN exit 1
        FROM build AS more
        RUN echo $STAGE > /out/b
        FROM scratch
        COPY --from=more /out /more
        COPY --from=0 /out/l /followed
        COPY --from=build --chown=9:9 /out/* /owned/
        COPY --from=tiny:2 /etc/group /
        """,
    "target": "#! --target first\nFROM tiny:1 AS first\nUSER 1\nFROM first\nRUN exit 1\n",
    "triggers": "FROM tiny:onbuild\nRUN cat /ran > /after\n",
    "own triggers": """\
        FROM tiny:1 AS parent
        ONBUILD RUN echo ran >> /count
        FROM parent AS child
        FROM child
        """,
    "mounts": """\
        #! --secret id=key,src=../key
        FROM tiny:1 AS tools
        RUN mkdir /t && echo tool > /t/x
        FROM tiny:1
        RUN --mount=target=/tmp cat /tmp/a.txt > /context && ! touch /tmp/new
        RUN --mount=source=a.txt,target=/tmp/a cat /tmp/a > /file
        RUN --mount=from=tools,source=/t,target=/root,rw echo 2 >> /root/x && cp /root/x /stage
        RUN --mount=type=cache,target=/root touch /root/cached
        RUN --mount=type=tmpfs,target=/root touch /root/passing
        RUN --mount=type=secret,id=key stat -c '%a %s' /run/secrets/key > /secret
        RUN --network=none touch /offline
        """,
}
IGNORED = "**/*.log\nprivate\n!private/public\n*.t[ag][rz]\nDockerfile*\nout\n"


def write_context(project, name):
    for path in [
        "a.txt",
        "b.txt",
        "with space",
        "src/read.md",
        "src/sub/x.c",
        "src/sub/x.h",
        "src/sub/y.log",
    ]:
        project.write(path, f"{path}\n")
    project.write("private/key", "1")
    project.write("private/public/key", "2")
    project.write("run.sh", "#!/bin/sh\n").chmod(0o755)
    (project.path / "src/empty").mkdir()
    (project.path / "link").symlink_to("src/read.md")
    (project.path / "src/sub/up").symlink_to("../read.md")
    tar = make_tar(
        {"/d/f": File("f", 0o4750, 3, 4), "/g": "g", "/h": Link("/g", True), "/l": Link("d")}
    )
    project.write("plain.tar", tar)
    project.write("packed.tgz", gzip.compress(tar))
    project.write("misnamed", lzma.compress(make_tar({"/x": "x"})))
    project.write("text.gz", gzip.compress(b"no archive" * 100))
    with zipfile.ZipFile(project.path / "files.zip", "w") as archive:
        archive.writestr("z", "z")
    project.write("../key", "12345")
    if name == "ignored":
        project.write(".dockerignore", IGNORED)


class Buildah:
    """It has its own storage, and no network."""

    def __init__(self, folder):
        self.folder = folder

    def run(self, *words, **options):
        storage = ["--root", self.folder / "root", "--runroot", self.folder / "run"]
        command = [tool("buildah"), *storage, "--storage-driver=vfs", *words]
        return sh("unshare", "--net", *command, **options).stdout.strip()

    def build(self, context, flags):
        """Only Docker's format has a place for HEALTHCHECK, SHELL and ONBUILD."""
        options = ["--pull=never", "--isolation=chroot", "--format=docker", "--no-hosts"]
        options += ["--no-hostname", "--dns=none", "--identity-label=false", "--tag=built"]
        options += ["--ulimit=nofile=1024:1024", "--ulimit=nproc=1024:1024"]
        self.run("build", *options, *flags, ".", cwd=context)
        output = context.parent / "buildah"
        output.mkdir()
        self.run("push", "built", f"oci:{output}/image")
        return Image(output), json.loads(self.run("inspect", "--type=image", "built"))["Docker"]


@pytest.fixture(scope="module")
def buildah(tmp_path_factory, hub):
    buildah = Buildah(tmp_path_factory.mktemp("buildah"))
    for tag in CONFIGS:
        # As a folder in Docker's format, since the OCI one would lose those fields.
        layout, folder = hub.folder / tag, buildah.folder / tag
        shutil.copytree(layout / "blobs/sha256", folder)
        manifest = json.dumps(hub.manifest("library/tiny", tag))
        for oci, docker in (
            ("manifest.v1+json", "distribution.manifest.v2+json"),
            ("config.v1+json", "container.image.v1+json"),
            ("layer.v1.tar+gzip", "image.rootfs.diff.tar.gzip"),
        ):
            manifest = manifest.replace(f"oci.image.{oci}", f"docker.{docker}")
        (folder / "manifest.json").write_text(manifest)
        image = buildah.run("pull", "--quiet", f"dir:{folder}")
        buildah.run("tag", image, f"docker.io/library/tiny:{tag}")
    return buildah


def settings(document):
    """What is set in a config, without buildah's empty values and its notes to itself."""
    config = {key: value for key, value in document["config"].items() if value}
    for key in ("Hostname", "Image"):
        config.pop(key, None)
    config["Env"] = sorted(config["Env"])
    return config | {"author": document.get("author")}


@pytest.mark.parametrize("name", CASES)
def test_a_dockerfile_gives_what_buildah_gives(name, project, docker, buildah):
    text = CASES[name]
    flags = text.split("\n")[0].split()[1:] if text.lstrip().startswith("#! ") else []
    write_context(project, name)
    project.write("Dockerfile", text)
    theirs, their_config = buildah.build(project.path, flags)
    ours = docker.build(None, *flags)
    assert ours.files == theirs.files
    assert settings(ours.config) == settings(their_config)
