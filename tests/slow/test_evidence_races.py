"""A record is never lost to a build that replaces its folder at the same time."""

import random
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.gate import EVALUATION
from support.races import REBUILD, WRITERS, prepare


@pytest.mark.parametrize("kind", WRITERS)
def test_races_against_a_rebuild_lose_no_record(gate, kind):
    def run(command, delay=0):
        time.sleep(max(delay, 0))
        started = time.monotonic()
        gate.project.run(*command.split())
        return time.monotonic() - started

    prepare(gate)
    chance = random.Random(1)
    writing, building = run(WRITERS[kind]), run(REBUILD)
    with ThreadPoolExecutor(2) as pool:
        for race in range(500 if kind == EVALUATION else 100):
            gate.evidence().remove(kind)
            lead = chance.uniform(-writing, building)  # every overlap of the two
            for job in [pool.submit(run, WRITERS[kind], lead), pool.submit(run, REBUILD, -lead)]:
                job.result()
            assert len(gate.evidence().records(kind)) == 1, f"race {race}"
            assert gate.evidence().statement(kind)["predicateType"] == kind
