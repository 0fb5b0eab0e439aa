"""--timings counts each moment once, under the name of what was being done."""

import re

import pytest

from support.machine import needs_root

SIDE_BY_SIDE = """\
FROM tiny:1 AS one
RUN sleep 1; touch /one
FROM tiny:1 AS two
RUN sleep 1; touch /two
FROM tiny:1
COPY --from=one /one /
COPY --from=two /two /
"""


@needs_root
def test_the_rows_add_up_although_phases_nest_and_overlap(docker):
    docker.project.write("Dockerfile", SIDE_BY_SIDE)
    printed = docker.project.run("Dockerfile", "--timings", "--jobs", "2").stderr
    rows = {name: float(seconds) for seconds, name in re.findall(r"([\d.]+) s  (.*)", printed)}
    total = rows.pop("in all")
    assert sum(rows.values()) == pytest.approx(total, abs=0.001 * len(rows))
    assert {"loading the program", "locking", "run", "layers", "other"} <= set(rows)
    assert rows["run"] > 0
