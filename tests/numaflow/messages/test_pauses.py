"""The user pauses and resumes, again and again."""

import pytest

from tests.cluster.objects import has_phase
from tests.numaflow.messages.case import LAG, Case, Source
from tests.numaflow.messages.specs import RATE


@pytest.mark.minutes(9)
@pytest.mark.parametrize(
    ("source", "rounds"),
    # A JetStream source takes 30 s to stop, every time.
    [("http", 20), ("jetstream", 3)],
    ids=["http-20-lagging", "jetstream-3-lagging"],
)
def test_pauses_in_a_row(case: Case, source: Source, rounds: int) -> None:
    case.numaflow.lag = LAG
    backlog = 5 * RATE
    rollout = case.pipeline(source, backlog=backlog)

    for number in range(1, rounds + 1):
        case.wait(lambda: case.tally.backlog() > backlog / 2, f"a backlog for pause {number}")
        rollout.pause()
        case.wait(
            lambda: case.is_settled(rollout) and has_phase(rollout.child(), "Paused"),
            f"pause {number}",
        )
        if source == "http":
            assert case.tally.backlog() == 0, f"pause {number} did not drain"
        rollout.resume()
        case.wait_delivery()

    case.settle(rollout, "hello-0")
    case.assert_all_arrive()
