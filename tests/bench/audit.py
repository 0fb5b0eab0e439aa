"""Measures how `diff` scales, and the memory that `scan` needs. Exits with 1 on a miss."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path
from typing import NamedTuple

from support.audit import CRITICAL, advisory, cyclonedx, package, rated, spdx
from support.project import IMGBUILD

ECOSYSTEMS = [("deb", "Debian:12"), ("pypi", "PyPI"), ("npm", "npm")]
SMALL, LARGE, ADVISORIES, RUNS = 5_000, 50_000, 50_000, 7
MOST_SLOWDOWN, MOST_MEGABYTES = 12, 256

# A child's peak memory starts at its parent's, so a fresh, small process starts the program.
METER = """
import os, sys
pid = os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ)
_, status, usage = os.wait4(pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


class Run(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    report: dict


def measure(*words):
    started = time.monotonic()
    command = [sys.executable, "-S", "-c", METER, IMGBUILD, "--json", *words]
    result = subprocess.run(command, capture_output=True, check=True)
    wall = time.monotonic() - started
    cpu, kibibytes = map(float, result.stderr.split()[-2:])
    return Run(wall, cpu, kibibytes * 1024 / 1e6, json.loads(result.stdout))


def write_sbom(path, write, count, newer):
    """In the newer one, a tenth of the packages are upgraded and a hundredth are replaced."""
    packages = [
        package(
            ECOSYSTEMS[n % 3][0],
            f"package-{n}" + "-new" * (newer and n % 100 == 1),
            f"1.{n % 40}.{int(newer and n % 10 == 0)}",
            license="MIT OR Apache-2.0",
            sha256=f"{n + 1:064x}",
        )
        for n in (n * 7919 % count for n in range(count))
    ]
    path.write_text(json.dumps(write(*packages)))
    return path


def bench_diff(folder, write):
    sides = {
        count: [
            write_sbom(folder / f"{count}-{newer}.json", write, count, newer)
            for newer in (False, True)
        ]
        for count in (SMALL, LARGE)
    }
    runs = {count: [] for count in sides}
    for _ in range(RUNS):  # in turn, so that both sizes meet the same machine
        for count, paths in sides.items():
            run = measure("diff", *paths)
            assert (len(run.report["changed"]), len(run.report["added"])) == (
                count // 10,
                count // 100,
            )
            runs[count].append(run._replace(report=None))
    cpu = {count: statistics.median(run.cpu for run in runs[count]) for count in runs}
    for count in runs:
        cost = f"{cpu[count]:.3f} s CPU, {runs[count][0].megabytes:.0f} MB"
        print(f"diff, {write.__name__}, {count} components: {cost}")
    slowdown = cpu[LARGE] / cpu[SMALL]
    print(f"  {slowdown:.1f} times as long (goal: at most {MOST_SLOWDOWN})")
    return slowdown <= MOST_SLOWDOWN


def bench_scan(folder):
    """Ten records for each package, of which one matches."""
    with zipfile.ZipFile(folder / "all.zip", "w", zipfile.ZIP_DEFLATED) as export:
        for n in range(ADVISORIES):
            subject, fixed = n % SMALL, "2.0.0" if n < SMALL else "0.9.0"
            record = advisory(
                f"BENCH-{n}",
                ECOSYSTEMS[subject % 3][1],
                f"package-{subject}",
                "introduced 0",
                f"fixed {fixed}",
                entry={"versions": [f"0.{minor}.0" for minor in range(9)]},
                aliases=[f"CVE-2024-{n}"],
                severity=rated(CRITICAL),
                details="A description of the flaw, as long as those in real records. " * 30,
            )
            export.writestr(f"BENCH-{n}.json", json.dumps(record))
    run = measure(
        "scan",
        write_sbom(folder / "sbom.json", cyclonedx, SMALL, False),
        "--db",
        folder / "all.zip",
    )
    assert len(run.report["findings"]) == SMALL
    print(
        f"scan, {SMALL} components, {ADVISORIES} advisories: {run.wall:.2f} s, {run.cpu:.2f} s CPU"
    )
    print(f"  {run.megabytes:.0f} MB at the peak (goal: at most {MOST_MEGABYTES})")
    return run.megabytes <= MOST_MEGABYTES


def main():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return not all(
            [bench_diff(folder, cyclonedx), bench_diff(folder, spdx), bench_scan(folder)]
        )


if __name__ == "__main__":
    sys.exit(main())
