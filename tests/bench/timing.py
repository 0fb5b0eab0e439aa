"""Timing commands, and reporting medians."""

import os
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict


class Timings:
    def __init__(self):
        self.seconds = defaultdict(list)
        self.peak_mb = defaultdict(float)

    def run(self, name, *commands, **options):
        """Times the commands as one sample. The peak is that of the largest single process."""
        os.sync()  # so that one sample does not pay for another's writes
        elapsed = 0
        for command in commands:
            with tempfile.NamedTemporaryFile("r") as usage:
                argv = ["/usr/bin/time", "-f", "%M", "-o", usage.name, *map(str, command)]
                started = time.perf_counter()
                result = subprocess.run(argv, capture_output=True, text=True, **options)
                elapsed += time.perf_counter() - started
                assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
                self.peak_mb[name] = max(self.peak_mb[name], int(usage.read()) * 1024 / 1e6)
        self.seconds[name].append(elapsed)
        print(f"{elapsed:8.3f} s  {name}", flush=True)

    def build(self, name, project, *words):
        self.run(name, [*project.program, *words], cwd=project.path, env=project.env)

    def median(self, name):
        return statistics.median(self.seconds[name])

    def spread(self, name):
        samples = self.seconds[name]
        return f"{self.median(name):.3g} s ({min(samples):.3g}–{max(samples):.3g})"

    def row(self, case, ours, theirs):
        ratio = self.median(theirs) / self.median(ours)
        cells = [
            case,
            self.spread(ours),
            self.spread(theirs),
            f"{ratio:.1f}×",
            f"{self.peak_mb[ours]:.0f} MB",
        ]
        return f"| {' | '.join(cells)} |"

    def ratio(self, case, slower, faster):
        times = self.median(slower) / self.median(faster)
        peak = f"{self.peak_mb[slower]:.0f} MB"
        return f"{case}: {self.spread(slower)} and {self.spread(faster)}: {times:.2f} times, {peak}"
