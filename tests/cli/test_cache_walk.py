"""After each of a seeded series of edits, a warm cache gives the digest that an empty one does."""

import os
import random
import shutil

import pytest

from support.debian import Deb, recipe
from support.limits import table
from support.machine import needs_root, tool

pytestmark = needs_root

SEED = int(os.environ.get("IMGBUILD_TEST_SEED", "1"))
# Each leaves in the image what it saw, so that a stale result shows.
COMMANDS = [
    "find /data /w* -type f -exec md5sum {} + >/tmp/sums; true",
    "echo $(id -u) $PWD $A >>/tmp/seen",
    "cat /data/* >/tmp/joined; ls -l /tmp/joined | cut -c1-10 >/tmp/mode",
    "rm -f /tmp/seen; ln -sf sums /tmp/link",
    "ls /tmp /var/lib/dpkg/info >/tmp/listed 2>&1; true",
]
SOURCES = {"data/a": ["1", "2", "22"], "data/b": [None, "1", "2"]}
RECIPE_CHOICES = {
    **SOURCES,
    "packages": [[], ["plain"], ["scripted"], ["plain", "scripted"]],
    "env": ["x", "y"],
    "layers": [2, 4, 32],
    "compression": ["gzip", "zstd"],
    "owner": ["root", "agent"],
    "first": COMMANDS,
    "second": COMMANDS,
    "user": ["root", "agent"],
    "workdir": ["/", "/tmp"],
    "remove": [[], ["/data/a"]],
}
DOCKERFILE_CHOICES = {
    **SOURCES,
    "variable": ["ENV A=x", "ENV A=y", "ARG A=x", "ARG A=z"],
    "copy": ["data /data", "--chown=7 data /data", "--chmod=700 data /data", "data/a /data/c"],
    "workdir": ["/", "/w1", "/w2"],
    "first": COMMANDS,
    "second": COMMANDS,
    "mount": ["", "--mount=type=bind,source=data,target=/w3", "--mount=type=tmpfs,target=/data"],
    "last": ["FROM build", "FROM tools\nCOPY --from=build /tmp /tmp\nCOPY data /data"],
}


def write_recipe(project, chosen):
    image = (
        table("", **{key: chosen[key] for key in ("layers", "compression", "remove")})
        + f'env.A = "{chosen["env"]}"'
    )
    second = {key: chosen[key] for key in ("user", "workdir")}
    rest = [
        table("[[user]]", name="agent", uid=1000),
        table("[[file]]", path="/data", source="data", owner=chosen["owner"]),
        table("[[run]]", name="first", command=f"umask 0; {chosen['first']}"),
        table("[[run]]", name="second", command=f"({chosen['second']}); true", **second),
    ]
    project.write("recipe.toml", recipe(*chosen["packages"], image=image, rest="".join(rest)))
    return "recipe.toml"


def write_dockerfile(project, chosen):
    shutil.copy(tool("busybox"), project.path / "busybox")
    lines = """\
        FROM scratch AS tools
        COPY busybox /bin/
        RUN ["/bin/busybox", "sh", "-c", "busybox --install -s /bin; mkdir -p /tmp"]
        FROM tools AS build
        {variable}
        COPY {copy}
        WORKDIR {workdir}
        RUN {mount} {first}
        """.format(**chosen)
    project.write("Dockerfile", f"{lines}\n{chosen['last']}\nRUN {chosen['second']}\n".encode())
    return "Dockerfile"


@pytest.mark.parametrize(
    ("choices", "write", "edits"),
    [(RECIPE_CHOICES, write_recipe, 8), (DOCKERFILE_CHOICES, write_dockerfile, 16)],
    ids=["recipe", "Dockerfile"],
)
def test_a_warm_cache_changes_no_digest(project, archive, tmp_path, choices, write, edits):
    scripted = Deb("scripted", scripts={"postinst": "ls /w* >/saw 2>&1 || true"})
    archive.publish(Deb("plain", files={"/w0/plain": "p"}), scripted)
    rng = random.Random(SEED)
    chosen = {key: rng.choice(values) for key, values in choices.items()}
    digests, hits = set(), 0
    for _ in range(edits):
        for key in rng.sample(sorted(choices), rng.randint(1, 2)):
            chosen[key] = rng.choice([value for value in choices[key] if value != chosen[key]])
        for name in SOURCES:
            (project.path / name).unlink(missing_ok=True)
            if chosen[name]:
                os.utime(project.write(name, chosen[name]), (0, 0))
        path = write(project, chosen)
        warm = project.build_named(path, output=tmp_path / "warm")
        cold = project.build_named(path, "--cache", tmp_path / "empty", output=tmp_path / "cold")
        shutil.rmtree(tmp_path / "empty")
        assert warm.digest == cold.digest, chosen
        digests.add(warm.digest)
        hits += bool(warm.cached_stages)
    assert len(digests) > edits / 3 and hits > edits / 3
