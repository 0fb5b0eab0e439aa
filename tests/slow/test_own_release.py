"""`make release` is reproducible, and each form of the program works where it is meant to."""

import hashlib
import shutil
import signal
import subprocess

import pytest

from support import faults
from support.clean_root import SUITES, USER, Root
from support.dockerfile import CONFIG, tiny_layer
from support.image import Image
from support.installed import purls
from support.layouts import write_layout
from support.machine import needs_root, sh, tool, wait_until
from support.podman import LOW_LIMITS
from support.recording import LARGE
from support.release import make_release
from support.tls import make_certificate, use_tls

pytestmark = needs_root

DOCKERFILE = "FROM tiny:1\nRUN wget -q http://files.example.com/tool.bin\n"
MIRRORS = """
[mirror.images]
urls = ["./images"]
replaces = ["docker.io"]

[mirror.files]
urls = ["https://localhost:{port}"]
replaces = ["http://files.example.com"]
"""
STEPS = """
cd /work
imgbuild lock Dockerfile --mirrors mirrors.toml
imgbuild keygen build
imgbuild build Dockerfile --mirrors mirrors.toml --key build.key -o out
imgbuild verify out --key build.pub
"""


def digests(folder):
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in folder.iterdir()}


def test_another_folder_and_an_empty_cache_give_the_same_files(own_release, project, tmp_path):
    project.run("keygen", "build")
    words = [f"LOCKS={own_release.files}", f"KEY={project.path}/build.key"]
    again = make_release(tmp_path / "else whére", *words, umask=0o077)

    assert digests(again.files) == digests(own_release.files)
    assert len(sh("sha256sum", "--check", "SHA256SUMS", cwd=again.files).stdout.splitlines()) == 9
    for name in ("imgbuild", "imgbuild-packages"):
        project.run("verify", again.evidence / name, "--key", "build.pub")


def test_the_evidence_is_about_the_files(own_release, project):
    packages = Image(own_release.evidence / "imgbuild-packages")
    for file in map(own_release.file, ["*.deb", "*.tar.gz"]):
        assert packages.files[f"/release/{file.name}"].sha256 == digests(file.parent)[file.name]
    names = {purl.split("/")[-1].split("@")[0] for purl in purls(packages)}
    assert names > {"libc6", "libcurl4", "libssl3", "libzstd-dev"} and "gcc-12" not in names

    image = Image(own_release.evidence / "imgbuild")
    assert image.digest in sh("tar", "-xOf", own_release.file("*.oci.tar"), "index.json").stdout
    program = packages.files["/usr/bin/imgbuild"].sha256
    assert image.files["/usr/local/bin/imgbuild"].sha256 == program
    sh("dpkg-deb", "--extract", own_release.file("*.deb"), project.path)
    assert digests(project.path / "usr/bin") == {"imgbuild": program}

    for lock in own_release.files.glob("*.lock"):
        assert "://" not in lock.read_text()


class Work:
    """A folder with a Dockerfile that needs a name resolved, TLS, and a sandbox with a network."""

    def __init__(self, folder, serve):
        self.path = folder / "work"
        write_layout(self.path / "images/library/tiny", [tiny_layer()], CONFIG)
        (folder / "tool.bin").write_bytes(LARGE)
        self.certificate, key = make_certificate(folder, "site", "DNS:localhost")
        self.server = use_tls(serve(folder), self.certificate, key)
        (self.path / "mirrors.toml").write_text(MIRRORS.format(port=self.server.server_port))
        (self.path / "Dockerfile").write_text(DOCKERFILE, encoding="utf-16")

    def assert_verified(self, said):
        image = Image(self.path / "out")
        assert said.splitlines()[-1] == f"accepted {image.digest}"
        assert image.files["/tool.bin"].content == LARGE
        assert hashlib.sha256(LARGE).hexdigest() in (self.path / "Dockerfile.lock").read_text()


@pytest.fixture
def work(tmp_path, serve):
    return Work(tmp_path, serve)


@pytest.mark.parametrize("suite", SUITES)
def test_the_deb(hosts_with_deb, suite, work):
    root, mounts = hosts_with_deb[suite], {work.path: "/work"}
    shutil.copy(work.certificate, root.path / "usr/local/share/ca-certificates/site.crt")
    root.run(f"update-ca-certificates; chown -R {USER} /work", mounts=mounts)
    work.assert_verified(root.run(STEPS, user=USER, mounts=mounts).stdout)

    # Choosing packages takes the system's libsolv and gpgv.
    root.run("imgbuild init; imgbuild lock recipe.toml", user=USER)
    assert 'name = "libc6"' in (root.path / f"home/{USER}/recipe.lock").read_text()


@pytest.fixture
def bare_host(own_release, work, tmp_path):
    """A static busybox and the tarball: no libc, no loader, and Fedora's place for CA roots."""
    root = Root(tmp_path / "bare")
    top = "/opt/some whére"
    for folder in ("bin", "etc/pki/tls/certs", "root", "tmp", top[1:]):
        (root.path / folder).mkdir(parents=True)
    shutil.copy(tool("busybox"), root.path / "bin")
    for name in ("env", "readlink", "sh", "umount"):
        (root.path / "bin" / name).symlink_to("busybox")
    (root.path / "etc/hosts").write_text("127.0.0.1 localhost\n")
    shutil.copy(work.certificate, root.path / "etc/pki/tls/certs/ca-bundle.crt")
    sh("tar", "-xf", own_release.file("*.tar.gz"), "--strip-components=1", cwd=root.path / top[1:])
    (root.path / "bin/imgbuild").symlink_to(f"{top}/bin/imgbuild")
    return root


def test_the_tarball(bare_host, work):
    work.assert_verified(bare_host.run(STEPS, mounts={work.path: "/work"}).stdout)


def test_the_tarball_cleans_up_after_a_signal(bare_host, work):
    work.server.intercept = faults.stall
    script = "cd /work; exec imgbuild lock Dockerfile --mirrors mirrors.toml --cache cache"
    command = bare_host.command(script, mounts={work.path: "/work"})
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        wait_until(lambda: work.server.requests or process.poll() is not None)
        assert list(work.path.glob("cache/work/*"))
        process.terminate()
        assert "imgbuild: interrupted" in process.stderr.read()
    assert process.returncode == -signal.SIGTERM
    assert list(work.path.glob("cache/work/*")) == []


def test_the_image(own_release, work, podman):
    name = podman("load", "--quiet", "--input", own_release.file("*.oci.tar")).split()[-1]
    assert name.startswith("localhost/imgbuild:")
    flags = ["--privileged", "--network=host", "--entrypoint=sh", f"--volume={work.path}:/work"]
    flags += [f"--volume={work.certificate}:/etc/ssl/certs/ca-certificates.crt:ro"]
    work.assert_verified(podman("run", "--rm", *LOW_LIMITS, *flags, name, "-ec", STEPS))
