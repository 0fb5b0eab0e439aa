"""Memory and the cache grow with what steps change, not with steps times files."""

from support.debian import Deb, recipe
from support.machine import needs_root, sh, tool

MB = 1_000_000


def size_of(folder):
    return int(sh("du", "-sB1", folder).stdout.split()[0])


@needs_root
def test_200_small_steps_on_10000_files(project, archive):
    files = {f"/usr/share/bulk/{n // 100}/file-{n}": f"content {n}\n" for n in range(10_000)}
    archive.publish(Deb("bulk", files=files))
    project.build(recipe("bulk"))
    before = size_of(project.cache)

    steps = "".join(f'[[run]]\nname = "{n}"\ncommand = "echo {n} >/step-{n}"\n' for n in range(200))
    usage = project.path / "usage"
    project.program[:0] = [tool("time"), "-f", "%M", "-o", usage]
    image = project.build(recipe("bulk", rest=steps))
    peak, added = int(usage.read_text()) * 1024, size_of(project.cache) - before
    print(f"peak memory {peak / MB:.0f} MB; added to the cache {added / MB:.1f} MB")
    assert image.files["/step-199"].text == "199\n"
    assert peak < 128 * MB and added < 20 * MB
