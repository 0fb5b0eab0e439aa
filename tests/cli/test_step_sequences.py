"""A step that takes over the root of the one before gives what a fresh root would."""

import os
import random

import pytest

from support.machine import needs_root, sh, tool

pytestmark = needs_root

SEED = int(os.environ.get("IMGBUILD_TEST_SEED", "1"))
START = """\
FROM tiny:1
COPY bump /bin/
RUN mkdir -p /w/a/b /w/c /w/l && for f in a/1 a/b/2 c/3 4 l/5; do echo 1 > /w/$f; done \\
 && ln -s a /w/link && ln /w/l/5 /w/twin
"""
# It sees atimes before it reads anything. A folder's own would show that it had been listed.
LOOK = (
    "RUN busybox find /w ! -type d -exec stat -c '%N %f %u %h %s %X %Y' {} + > /tmp/seen"
    " && busybox find /w -type d -exec stat -c '%n %f %u %Y' {} + >> /tmp/seen"
    " && busybox find /w -type f -exec busybox md5sum {} + >> /tmp/seen; cat /tmp/seen >> /all\n"
)
CHANGES = [
    "echo 2 >> a/1",
    "bump a/b/2",
    "bump twin",
    "chmod 700 a; chown 7 c/3",
    "touch a c/3",
    "touch -a 4",
    "cat a/1 link/b/2 4",
    "rm -r c; mkdir c; echo 1 > c/3",
    "rm -r a/b; echo file > a/b",
    "rm -r a; ln -s c a",
    "rm -rf a; mkdir -p a/b; echo 1 > a/1; echo 1 > a/b/2",
    "mv a x; echo 3 >> x/1; mv c a; mv x c",
    "mkdir new; mv a new; bump new/a/1; mv new/a .; rm -r new",
    "mkdir new; ln 4 new/4; bump new/4; rm -r new",
    "mv l m; bump m/5; mv m l",
    "echo 4 >> twin; rm twin; cp l/5 twin",
    "mkfifo c/pipe; ln -sf c link",
    "touch passing; rm passing",
    "chmod 2775 c",
    "mv c /.imgbuild/c; bump /.imgbuild/c/3; mv /.imgbuild/c .",
    "busybox truncate -s 1 4; chown -h 5 link",
    "mkdir many; cd many; busybox seq 9000 | busybox xargs touch; cd ..; bump 4; rm -r many",
]
INSTRUCTIONS = [
    *(f"RUN cd /w; {change}; true\n" for change in CHANGES),
    "COPY bump /w/copied/bump\n",
    "COPY --chown=9 bump /w/4\n",
    "COPY bump /w/twin\n",
    "WORKDIR /w/made\n",
    "RUN --mount=type=tmpfs,target=/w/mounted/deep touch /w/mounted/deep/x\n",
]


@pytest.fixture
def bump(project):
    """Changes a file through a mapping, which on a tmpfs moves none of its times."""
    program = """
        #include <fcntl.h>
        #include <sys/mman.h>
        int main(int count, char **words) {
            int fd = open(words[count - 1], O_RDWR);
            char *first = mmap(0, 1, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
            if (first != MAP_FAILED) ++*(volatile char *)first;
        }
    """
    sh(tool("cc"), "-static", "-s", "-o", project.path / "bump", "-xc", "-", input=program)


@pytest.mark.parametrize("walk", range(3))
def test_any_order_of_changes(docker, bump, walk):
    """The second build lies on disk, where every step gets a fresh root and a whole scan."""
    steps = INSTRUCTIONS.copy()
    if walk:
        random.Random(SEED + walk).shuffle(steps)
    image = docker.build((START + LOOK.join(steps) + LOOK).encode(), "--check-reproducible")
    assert image.files["/all"].text.count("/w/4 ") >= len(steps)


def test_a_small_change_leaves_the_root_in_place(docker, bump):
    inode = "RUN stat -c %i /w/c >> /inodes\n"
    image = docker.build(f"{START}{inode}COPY bump /w/c/\nRUN rm -r /w/a\n{inode}".encode())
    first, second = image.files["/inodes"].text.split()
    assert first == second
