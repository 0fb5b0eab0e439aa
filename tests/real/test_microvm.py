"""Each disk of recipes/python.toml is reproducible, holds the image, and boots to run Python."""

import shutil

import pytest

from support.disks import DISK_TOOLS, files_on, mounted, read_folder
from support.kernel import boot, pack_initramfs, unpack_kernel
from support.machine import ARCH, ROOT, needs_root, sh, tool
from support.project import Project

# In the order of their dependencies. ext4 is built in.
MODULES = "virtio_ring virtio virtio_mmio virtio_blk crc32c-intel libcrc32c erofs squashfs"
INIT = f"""#!/busybox sh
/busybox mount -t devtmpfs dev /dev
for module in {MODULES}; do /busybox insmod /$module.ko; done
/busybox mount -t $format -o ro /dev/vda /root
exec /busybox switch_root /root /usr/bin/python3 -c "$(/busybox cat /probe.py)"
"""
PROBE = """
import json, os, sys, termios
print("REPORT", json.dumps([os.getpid(), os.uname().release, sys.executable, 6 * 7]), flush=True)
termios.tcdrain(1)
"""

pytestmark = pytest.mark.skipif(ARCH != "amd64", reason="microvm is an x86 machine")


@pytest.fixture(scope="module")
def workshop(tmp_path_factory, real_cache):
    return Project(tmp_path_factory.mktemp("microvm"), cache=real_cache, adopt=True)


@pytest.fixture(scope="module")
def image(workshop):
    return workshop.build((ROOT / "recipes" / "python.toml").read_text())


@pytest.fixture(scope="module")
def kernel(workshop):
    """Debian's cloud kernel, unpacked by imgbuild, with an initramfs beside it."""
    vmlinuz, files = unpack_kernel(workshop)
    initramfs = workshop.path / "initramfs"
    workshop.write("initramfs/init", INIT).chmod(0o755)
    workshop.write("initramfs/probe.py", PROBE)
    shutil.copy(tool("busybox"), initramfs)
    for name in ("dev", "root"):
        (initramfs / name).mkdir()
    for module in MODULES.split():
        shutil.copy(next(files.rglob(f"{module}.ko")), initramfs)
    return vmlinuz, pack_initramfs(initramfs)


@pytest.fixture(scope="module", params=DISK_TOOLS)
def disk(request, workshop, image):
    tool(DISK_TOOLS[request.param])
    path = workshop.path / f"root.{request.param}"
    workshop.run("export", image.path, "--format", request.param, "-o", path)
    return path


def format_of(disk):
    return disk.suffix[1:]


def test_a_second_export_has_the_same_digest(project, image, disk):
    project.run("export", image.path, "--format", format_of(disk), "-o", "again", umask=0o077)
    sh("cmp", disk, project.path / "again")


@needs_root
def test_it_mounts_to_exactly_the_images_tree(image, disk):
    with mounted(disk) as root:
        assert read_folder(root) == files_on(format_of(disk), image)


def test_it_boots_and_runs_python(kernel, disk):
    vmlinuz, initrd = kernel
    drive = ["-drive", f"file={disk},format=raw,if=none,id=root,readonly=on"]
    device = ["-device", "virtio-blk-device,drive=root"]
    console = boot(vmlinuz, initrd, f"format={format_of(disk)}", *drive, *device)
    release = vmlinuz.name.removeprefix("vmlinuz-")
    assert f'REPORT [1, "{release}", "/usr/bin/python3", 42]' in console, console
