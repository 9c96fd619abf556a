"""Changes to a pipeline whose reduce has open windows, which no buffer's count shows.

A window closes only when a later message comes, so there is an open one at every moment.
"""

import math

import pytest

from tests.cluster.objects import has_condition
from tests.e2e.harness.journal import Journal
from tests.e2e.harness.rollouts import ALLOW_DATA_LOSS
from tests.e2e.harness.specs import VERSION, read
from tests.numaflow.messages.case import BACKLOG, SOURCES, Case, Source
from tests.numaflow.messages.specs import (
    CLAIM,
    EMPTY_DIR,
    IMAGE,
    RATE,
    WINDOW_SECONDS,
    reduce,
    slow,
)

# What stands in a window counts as backlog too, and some must be left for the buffer.
WITH_A_WINDOW = BACKLOG + RATE * WINDOW_SECONDS // 2
REDELIVERY_SECONDS = 30


def test_reduce_on_a_claim_and_an_image_change(case: Case) -> None:
    rollout = case.pipeline("http", reduce(CLAIM), backlog=WITH_A_WINDOW)

    with Journal(case.ns) as journal:
        rollout.update({IMAGE: "stamp:v2"})
        case.settle(rollout, "hello-0")

    assert not case.assert_all_arrive().warnings
    assert journal.pauses()
    assert rollout.child_value(IMAGE) == "stamp:v2"


def test_reduce_on_empty_dir_and_an_image_change(case: Case) -> None:
    """A pause would take the reduce's pod, and its windows with it."""
    rollout = case.pipeline("http", reduce(EMPTY_DIR), backlog=WITH_A_WINDOW)

    with Journal(case.ns) as journal:
        rollout.update({IMAGE: "stamp:v2"})
        case.settle(rollout, "hello-0")

    case.assert_all_arrive()
    assert not journal.pauses()
    assert rollout.child_value(IMAGE) == "stamp:v2"


@pytest.mark.minutes(3)
def test_reduce_behind_a_jetstream_source(case: Case) -> None:
    """The source is killed with a batch in hand, which its stream gives out again 30 s later.

    If newer messages have moved the watermark on by then, the reduce drops that batch as late.
    """
    rollout = case.pipeline("jetstream", reduce(CLAIM), backlog=WITH_A_WINDOW)
    # At the trickle the source spends its time waiting for a batch to fill, with some in hand.
    case.producer.backlog = 0

    rollout.update({IMAGE: "stamp:v2"})
    case.settle(rollout, "hello-0")

    assert not case.assert_all_arrive().warnings


@pytest.mark.minutes(3)
def test_reduce_on_empty_dir_and_a_restart_of_its_jetstream_source(case: Case) -> None:
    """No pause can outlast that batch here, so the source alone has to stay down."""
    rollout = case.pipeline("jetstream", reduce(EMPTY_DIR), backlog=WITH_A_WINDOW)
    case.producer.backlog = 0

    with Journal(case.ns) as journal:
        rollout.update({"vertices[in].containerTemplate.resources.limits.memory": "1Gi"})
        case.settle(rollout, "hello-0")

    case.assert_all_arrive()
    assert not journal.pauses()
    # Whether the old pod has a batch in hand is a matter of luck, and this is not.
    sources = case.lives("vertex", "in")
    killed = max(it.gone or math.inf for it in sources if it.created < case.began)
    back = min(it.created for it in sources if it.created > case.began)
    assert back - killed > REDELIVERY_SECONDS


@pytest.mark.minutes(3)
@pytest.mark.parametrize("source", SOURCES)
def test_reduce_on_a_claim_and_a_restart_of_its_isb(case: Case, source: Source) -> None:
    """With no reduce this change is direct. What the restart delays would come too late."""
    isb = case.isb()
    rollout = case.pipeline(source, reduce(CLAIM), backlog=WITH_A_WINDOW)
    case.producer.backlog = 0

    with Journal(case.ns) as journal:
        isb.update({"jetstream.containerTemplate.resources.limits.memory": "1Gi"})
        case.settle(isb, "default-0")
        case.settle(rollout, "hello-0")

    assert not case.assert_all_arrive().warnings
    assert journal.pauses()
    assert case.started("isbsvc")


def test_reduce_on_empty_dir_makes_an_isb_version_wait_for_consent(case: Case) -> None:
    isb = case.isb()
    case.pipeline("http", reduce(EMPTY_DIR), backlog=WITH_A_WINDOW)

    with Journal(case.ns) as journal:
        isb.update({VERSION: "2.10.17"})
        case.wait(
            lambda: has_condition(isb.get(), "UpgradeBlocked") or case.started("isbsvc"),
            "a decision",
        )
        case.assert_all_arrive()
        assert not case.started("isbsvc")

        isb.annotate(ALLOW_DATA_LOSS)
        case.settle(isb, "default-0")

    assert case.started("isbsvc")
    assert not journal.pauses()


def test_removed_reduce_waits_for_consent(case: Case) -> None:
    rollout = case.pipeline("http", reduce(CLAIM), backlog=WITH_A_WINDOW)

    def has_reduce() -> bool:
        return bool(read(rollout.child()["spec"], "vertices[reduce]"))

    rollout.update(case.spec(slow()))
    case.wait(
        lambda: has_condition(rollout.get(), "UpgradeBlocked") or not has_reduce(), "a decision"
    )

    case.assert_all_arrive()
    assert has_reduce()

    rollout.annotate(ALLOW_DATA_LOSS)
    case.settle(rollout, "hello-0")
    assert not has_reduce()
