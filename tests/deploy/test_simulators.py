"""Eight simulators that share a store through Suggest, against one alone."""

import subprocess

import pytest
from fleet import Fleet
from programs import PIPES, container, finish, start_job

SIMULATORS = 8


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.grow(1)
        fleet.command("reshard", 1)
        yield fleet


@pytest.mark.parametrize("plant", ["line", "slider"])
def test_eight_are_as_narrow_with_a_fifth_more_transitions(fleet, plant):
    def width(simulators, total):
        store = fleet.client.store(f"{plant}-{simulators}")
        each = total // simulators
        words = fleet.words("plant", plant, "--store", store.name, "--transitions", each)
        for process in [subprocess.Popen(words, **PIPES) for _ in range(simulators)]:
            finish(process)
        store.settle()
        log = store.transitions()
        assert len({(*x, *a) for x, a in zip(log.states, log.actions, strict=True)}) == total
        return store.status().average_width

    alone, together = width(1, 2000), width(SIMULATORS, 2400)
    print(f"width {alone:.4f} from 2000 transitions of one, and {together:.4f} from 2400 of eight")
    assert together <= alone


def test_the_indexed_job_needs_at_most_a_fifth_more_than_one_simulator(fleet):
    job = container("kubernetes/simulators", "simulator")

    def transitions(simulators):
        indexes = map(str, range(simulators))
        for process in [start_job(fleet, job, JOB_COMPLETION_INDEX=k) for k in indexes]:
            finish(process)
        (listed,) = fleet.client.list_stores()
        fleet.client.store(listed.name).delete()
        return listed.transitions

    alone, together = transitions(1), transitions(SIMULATORS)
    print(f"the same gap took one {alone} transitions, and eight {together}")
    assert together <= 1.2 * alone
