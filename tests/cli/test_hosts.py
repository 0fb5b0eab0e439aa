"""Whatever differs between hosts gives the same image, or a refusal that names the cause."""

import hashlib
import os
import re
import shutil
from pathlib import Path

import pytest

from support.debian import Deb, recipe
from support.limits import memory_limited, shell_recipe, table
from support.machine import needs_root, sh, tool

pytestmark = needs_root

ON_DISK = table("[limits]", memory="1GiB")  # under which the sandbox does not lie in memory
PLAIN = '[image]\nname = "plain"\n[[file]]\npath = "/a"\ntext = "a"\n'
READER = r"""
    #define _GNU_SOURCE
    #include <assert.h>
    #include <dirent.h>
    #include <errno.h>
    #include <fcntl.h>
    #include <pthread.h>
    #include <stdio.h>
    #include <string.h>
    #include <unistd.h>

    static int shared;

    static void *count(void *total) {
        char room[64];
        for (long len; (len = getdents64(shared, room, sizeof(room))) > 0;)
            for (long at = 0; at < len; at += ((struct dirent64 *)(room + at))->d_reclen)
                __atomic_add_fetch((int *)total, 1, __ATOMIC_SEQ_CST);
        return 0;
    }

    static const char *next(DIR *folder) { return readdir(folder)->d_name; }

    int main(void) {
        char name[16];
        int total = 0, removed = 0;
        pthread_t threads[3];

        for (int n = 0; n < 3000; n++) {
            sprintf(name, "%04d", n * 7 % 3000);
            close(creat(name, 0644));
        }
        shared = open(".", O_RDONLY);
        assert(getdents64(shared, name, 8) < 0 && errno == EINVAL);
        assert(getdents64(shared, (void *)8, 64) < 0 && errno == EFAULT);
        assert(getdents64(99, name, 16) < 0 && errno == EBADF);
        assert(getdents64(open("0000", O_RDONLY), name, 16) < 0 && errno == ENOTDIR);
        for (int n = 0; n < 3; n++) pthread_create(&threads[n], 0, count, &total);
        for (int n = 0; n < 3; n++) pthread_join(threads[n], 0);
        assert(total == 3002);

        DIR *folder = opendir(".");
        assert(!strcmp(next(folder), ".") && !strcmp(next(folder), ".."));
        assert(!strcmp(next(folder), "0000"));
        long place = telldir(folder);
        while (readdir(folder)) {}
        seekdir(folder, place);
        assert(!strcmp(next(folder), "0001"));
        rewinddir(folder);
        for (struct dirent *entry; (entry = readdir(folder));)
            removed += entry->d_type == DT_REG && unlink(entry->d_name) == 0;
        assert(removed == 3000);
    }
"""


def step(command, **values):
    return table("[[run]]", name="step", command=command, **values)


def within(project, *wrapper):
    project.program = [*wrapper, *project.program]


def in_own_mounts(project, script):
    within(project, "unshare", "--mount", "sh", "-c", f'{script} && exec "$@"', "sh")


LISTING = "mkdir /tmp/d; cd /tmp/d; touch m z a B; busybox tar cf /tmp/d.tar .; find >/tmp/order"


@pytest.mark.parametrize("where", ["in memory", "on disk", "chroot", "rootless"])
def test_a_step_sees_a_folder_sorted_by_name(project, unprivileged, where):
    project = unprivileged() if where == "rootless" else project
    text = shell_recipe(project, step(LISTING, user="agent"), ON_DISK * (where == "on disk"))
    image = project.build(text, *["--isolation=chroot"] * (where == "chroot"))
    assert image.files["/tmp/order"].text.split() == [".", "./B", "./a", "./m", "./z"]
    assert "order of folders" not in image.result.stderr


def test_a_package_script_does_too(project, archive):
    script = "mkdir /d; touch /d/m /d/z /d/a; find /d -type f >/order"
    archive.publish(Deb("lister", scripts={"postinst": script}))
    assert project.build(recipe("lister")).files["/order"].text == "/d/a\n/d/m\n/d/z\n"


def test_format_1_makes_each_folders_names_in_order(project):
    """Its steps see the order of tmpfs, which is that of their making, or its reverse."""
    names = ["a", "b/x", "b/y", "c", *(f"d{n:03}" for n in range(100)), "e/z", "f", "g"]
    for name in names:
        project.write(f"data/{name}", name)
    data = table("[[file]]", path="/data", source="data")
    project.write(
        "recipe.toml", shell_recipe(project, data, step("find /data -type f >/tmp/order"))
    )
    project.run("lock", "recipe.toml")
    lock = project.path / "recipe.lock"
    text = re.sub(r"compressors = \[[^]]*]", "", lock.read_text())
    lock.write_text(text.replace("format = 2", "format = 1"))
    order = project.build(None, "--locked").files["/tmp/order"].text.split()
    assert [path.removeprefix("/data/") for path in order] in (names, names[::-1])


def test_the_number_of_threads_changes_no_inode_number(project):
    for n in range(800):
        project.write(f"data/{n // 8}/{n}", "")
    data = table("[[file]]", path="/data", source="data")
    text = shell_recipe(project, data, step("busybox ls -Ri /data >/tmp/inodes"))
    assert len({project.build(text, "--no-cache", f"--jobs={n}").digest for n in (1, 2, 8)}) == 1


def test_a_file_that_a_script_only_opens_keeps_its_package(project, archive):
    """Even where another package's file would lie, were it not diverted."""
    divert = "dpkg-divert --package first --no-rename --add /shared"
    archive.publish(
        Deb("first", files={"/shared": "1"}, scripts={"preinst": divert}),
        Deb(
            "second",
            files={"/shared": "2"},
            scripts={"postinst": ": >>/shared"},
            pre_depends="first",
        ),
    )
    for limits in ("", ON_DISK):
        project.build(recipe("second", rest=limits))
        assert "comes from first" in project.run("why", "out", "/shared").stdout


@pytest.mark.parametrize("limits", ["", ON_DISK], ids=["in memory", "on disk"])
def test_reading_a_folder_otherwise_works_as_the_kernel_has_it(project, limits):
    sh(tool("cc"), "-static", "-pthread", "-o", project.path / "reader", "-xc", "-", input=READER)
    reader = table("[[file]]", path="/reader", source="reader")
    command = step("mkdir /d && cd /d && /reader && ls /proc | grep self >/seen")
    assert (
        "self" in project.build(shell_recipe(project, reader, command, limits)).files["/seen"].text
    )


def test_a_host_that_cannot_fix_the_order_says_so(project):
    within(project, "setpriv", "--bounding-set=-sys_ptrace")
    image = project.build(shell_recipe(project, step(LISTING, user="agent")), "--isolation=chroot")
    assert "SYS_PTRACE" in image.result.stderr
    assert len(image.files["/tmp/order"].text.split()) == 5


def test_uname_and_soft_limits_are_not_the_hosts(project):
    within(project, "prlimit", "--stack=16777216:", "--nofile=300:", "--sigpending=2000:")
    command = "busybox uname -snrv; ulimit -s; ulimit -i"
    seen = project.build(shell_recipe(project, step(f"({command}) >/seen"))).files["/seen"].text
    assert seen.splitlines() == ["Linux localhost 5.12.0 #1 SMP", "8192", "1024"]


def test_the_check_varies_what_is_not_fixed_and_quotes_the_difference(project):
    facts = {
        "clock": "busybox date +%s",
        "scratch": "busybox stat -f -c %b /",
        "limits": "echo same; grep processes /proc/self/limits",
        "addresses": "head -n 3 /proc/self/maps | busybox cut -d- -f1; grep stack /proc/self/maps",
        "processors": "busybox nproc",
        "key": "head -c 9 /dev/urandom | busybox base64; busybox chmod 600 /key",
    }
    command = "; ".join(f"({fact}) >/{name}" for name, fact in facts.items())
    said = project.refuse(shell_recipe(project, step(command)), 1, "--check-reproducible")
    del facts["addresses"]
    if len(os.sched_getaffinity(0)) == 1:
        del facts["processors"]
    assert set(re.findall(r"/(\w+): content \(run:step\)", said)) == set(facts)
    assert re.search(r"/limits: .*\n[ |]+- 2: Max processes.*\n[ |]+\+ 2: Max processes", said)
    assert re.search(r"/key: .*\n[ |]+/limits", said)  # a file that may be secret is not quoted


def test_files_that_outgrow_a_nested_cgroup_are_built_on_disk(project):
    large = "dd if=/dev/zero of=/large bs=1M count=200 && rm /large"
    with memory_limited(96 << 20) as wrapper:
        within(project, *wrapper)
        assert "/large" not in project.build(shell_recipe(project, step(large))).files


def test_an_ignored_sigchld_and_a_small_stack_do_no_harm(project):
    text = shell_recipe(project, step("touch /made"))
    within(project, "env", "--ignore-signal=CHLD", "prlimit", "--stack=262144:")
    assert "/made" in project.build(text).files
    within(project, "prlimit", "--stack=262144")
    assert "the stack is limited to 256 KiB" in project.refuse(None, 5)


def test_a_setgid_bit_is_not_lost_for_want_of_a_capability(project):
    wall = table("[[file]]", path="/wall", text="", mode="2755", owner="0:5")
    within(project, "setpriv", "--bounding-set=-fsetid")
    said = project.refuse(shell_recipe(project, wall, step("true")), 5)
    assert "the setgid bit of /wall" in said and "FSETID" in said
    assert "FSETID" in project.refuse(shell_recipe(project, step("true")), 5, "--isolation=chroot")
    project.build()


def test_a_chroot_without_mknod_names_the_capability(project):
    within(project, "setpriv", "--bounding-set=-mknod")
    assert "MKNOD" in project.refuse(shell_recipe(project, step("true")), 5, "--isolation=chroot")


def test_a_noexec_cache_builds_in_memory_or_is_named(project):
    project.cache.mkdir()
    in_own_mounts(project, f"mount -t tmpfs -o noexec none {project.cache}")
    assert "/made" in project.build(shell_recipe(project, step("touch /made"), ON_DISK)).files
    said = project.refuse(None, 5, "--isolation=chroot")
    assert "mounted with noexec" in said and "--cache" in said


def test_an_old_cache_and_an_emptied_output_stay_out_of_the_image(project):
    text = '[image]\nname = "a"\n[[file]]\npath = "/src"\nsource = "."\nexclude = ["/*.lock"]\n'
    project.write("kept/out/file", "x")
    (project.path / "empty").mkdir()
    first = project.build(text, "--cache", ".cache/old", output="out/a")
    shutil.rmtree(project.path / "out/a")
    second = project.build(output="out/a")
    assert second.digest == first.digest
    assert {"/src/empty", "/src/kept/out/file"} <= set(second.files)


def test_files_where_the_sandbox_has_its_own_outlive_a_step(project):
    files = (table("[[file]]", path=path, text="x") for path in ("/dev/sub/a", "/proc/b"))
    image = project.build(shell_recipe(project, *files, step("touch /made")))
    assert (image.files["/dev/sub/a"].text, image.files["/proc/b"].text) == ("x", "x")


def test_the_program_brings_its_own_compressors_and_the_lock_names_them(project):
    assert not re.search(
        r"lib(z|zstd|deflate)\.so", sh(tool("readelf"), "-d", project.program[0]).stdout
    )
    image = project.build(PLAIN)
    used = image.provenance["predicate"]["buildDefinition"]["internalParameters"]["compressor"]
    assert used in project.lock()["compressors"] and "expects" not in image.result.stderr
    lock = project.path / "recipe.lock"
    lock.write_text(lock.read_text().replace(used, "zstd 0.1 level 3"))
    said = project.build(None, "--locked").result.stderr
    assert f"zstd 0.1 level 3, but this imgbuild has {used}" in said
    project.run("lock", "recipe.toml", "--update")
    assert used in project.lock()["compressors"]


def test_blobs_that_a_power_cut_left_empty_are_noticed(project, tmp_path):
    first = project.build(PLAIN)
    for blob in (project.cache / "blobs").iterdir():
        before = blob.stat()
        blob.write_bytes(bytes(before.st_size))
        os.utime(blob, ns=(before.st_atime_ns, before.st_mtime_ns))
    (tmp_path / "boot_id").write_text("another boot\n")
    in_own_mounts(project, f"mount --bind {tmp_path}/boot_id /proc/sys/kernel/random/boot_id")
    second = project.build(output="again")
    assert (second.digest, second.files["/a"].text) == (first.digest, "a")
    for blob in Path(second.path).glob("*/blobs/sha256/*"):
        assert hashlib.sha256(blob.read_bytes()).hexdigest() == blob.name


def test_writing_into_an_output_leaves_the_store_whole(project):
    for blob in project.build(PLAIN).path.glob("*/blobs/sha256/*"):
        blob.write_bytes(b"spoilt")
    project.run("cache", "verify")


def test_what_scripts_generate_is_settled_or_reported(project, archive):
    random_word = "$(head -c 200 /dev/urandom | sha256sum | head -c 8)aB3xK9qZ2mW7vR4t"
    script = f"""
        mkdir /etc/munge
        printf '[filter "lfs"]\\n\\tb = 2\\n\\ta = 1\\n' >/etc/gitconfig
        printf '[user]\\n\\tz = 1\\n\\ty = 1\\n' >>/etc/gitconfig
        (printf '123456789012a\\25\\6'; head -c 37 /dev/zero; head -c 20 /dev/urandom) >/etc/a.db
        echo "admin_pass = aB3xK9qZ2mW7vR4t" >/etc/app.ini; echo "id = aB3xK9qZ2mW7vR4t" >/etc/id
        umask 077
        head -c 64 /dev/urandom | tee /etc/munge/munge.key >/etc/app.key
        echo "password: {random_word}" | tee /etc/app.conf >/etc/allowed.conf
        echo "listen = averyveryverylongname2" >/etc/plain.conf
    """
    archive.publish(Deb("daemon", scripts={"postinst": script}))
    text = recipe("daemon", image='allow_secrets = ["/etc/allowed.conf"]')
    image = project.build(text)
    reported = re.findall(r"(\S+) seems to hold", image.result.stderr)
    assert reported == ["/etc/app.conf", "/etc/app.ini", "/etc/app.key"]
    assert re.findall(r"\t(.) =", image.files["/etc/gitconfig"].text) == list("abzy")
    said = project.refuse(None, 1, "--check-reproducible")
    assert re.findall(r"(\S+): content", said) == [
        "/etc/allowed.conf",
        "/etc/app.conf",
        "/etc/app.key",
    ]


def test_an_emptied_output_stays_out_of_a_dockerfiles_context(project):
    project.write("Dockerfile", "FROM scratch\nCOPY . /src\n")
    first = project.build_named("Dockerfile", output="out/a")
    shutil.rmtree(project.path / "out/a")
    assert project.build_named("Dockerfile", output="out/a").digest == first.digest


def test_a_name_that_is_not_utf_8_keeps_its_origin(project):
    for name in ("d/\udce9/caf\udce9", "d/\udce8/caf\udce9"):
        project.write(name, "x")
    project.build('[image]\nname = "a"\n[[file]]\npath = "/d"\nsource = "d"')
    said = project.run("why", "out", "/d/\udce9/caf\udce9").stdout
    assert "no recorded origin" not in said and "file" in said


def test_the_longest_path_outlives_a_step(project):
    path = ("/" + "d" * 200) * 20 + "/" + "f" * 73
    text = shell_recipe(project, table("[[file]]", path=path, text="x"), step(f"echo y >>{path}"))
    assert (len(path), project.build(text).files[path].text) == (4094, "xy\n")
    for kind in ("erofs", "squashfs", "ext4"):
        result = project.run("export", "out", "--format", kind, "-o", kind, status=None)
        assert result.returncode == 0 or (result.returncode == 3 and "dd/dd" in result.stderr), kind


def test_the_longest_name_is_exported_to_erofs_or_refused_by_name(project):
    project.build('[image]\nname = "a"\n' + table("[[file]]", path="/" + "n" * 255, text="x"))
    result = project.run("export", "out", "--format", "erofs", "-o", "disk", status=None)
    assert result.returncode == 0 or (result.returncode == 3 and "n" * 255 in result.stderr)
