"""Booting Debian's cloud kernel in QEMU's microvm machine."""

import subprocess

from support.machine import sh, tool

RECIPE = """
    [image]
    name = "kernel"
    [apt]
    suite = "bookworm"
    packages = ["linux-image-cloud-amd64"]
    essential = false
    scripts = false
"""
MACHINE = "-M microvm -accel tcg -cpu max -nodefaults -no-user-config -nic none -display none"
# On a busy host an emulated kernel can fail to measure its clock, and hang.
PARAMETERS = "console=ttyS0 quiet panic=-1 reboot=t tsc_early_khz=2000000"


def unpack_kernel(project):
    """Returns the kernel and the folder that also holds its modules."""
    project.write("kernel.toml", RECIPE)
    project.run("kernel.toml", "-o", "kernel")
    project.run("export", "kernel", "--format", "dir", "-o", "kernel-files")
    files = project.path / "kernel-files"
    (kernel,) = files.glob("boot/vmlinuz-*")
    return kernel, files


def pack_initramfs(folder):
    archive = folder.with_suffix(".cpio")
    names = "\n".join(sorted(str(path.relative_to(folder)) for path in folder.rglob("*")))
    sh(tool("cpio"), "-o", "-H", "newc", "-O", archive, cwd=folder, input=names)
    return archive


def boot(kernel, initramfs, parameters, *devices, megabytes=256):
    """Returns what the console showed until the machine stopped."""
    return sh(
        tool("qemu-system-x86_64"),
        *MACHINE.split(),
        *("-m", megabytes, "-serial", "stdio", "-no-reboot", "-kernel", kernel),
        *("-initrd", initramfs, "-append", f"{PARAMETERS} {parameters}"),
        *devices,
        stdin=subprocess.DEVNULL,
        errors="replace",
        timeout=1800,
    ).stdout
