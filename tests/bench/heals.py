"""Hand edits of class direct, and how long each takes to be undone, by the API server's clock."""

import itertools
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from tests.bench.fleet import Member
from tests.bench.records import Journal
from tests.bench.site import EDITOR, OPERATOR, Site
from tests.bench.tally import PATIENCE
from tests.cluster import kinds
from tests.cluster.wait import wait_until

_EDIT = {"spec": {"limits": {"readBatchSize": 7}}}


def edit(site: Site, member: Member) -> None:
    site.editor.within(member.namespace).patch(kinds.PIPELINE, member.child, _EDIT)


def wait_healed(site: Site, member: Member) -> None:
    api = site.api.within(member.namespace)
    wait_until(
        lambda: "limits" not in api.get(kinds.PIPELINE, member.child)["spec"],
        f"{member.child} to be healed",
        timeout=PATIENCE,
    )


def edit_in_turn(site: Site, members: list[Member], gap: float) -> None:
    """One at a time, so that no heal waits in line. The gap keeps our polling out of its way."""
    for member in members:
        edit(site, member)
        time.sleep(gap)
        wait_healed(site, member)


@contextmanager
def editing(site: Site, members: list[Member], gap: float) -> Iterator[None]:
    """Go round the members meanwhile, too slowly for it to count as a fight."""
    stop = threading.Event()

    def work() -> None:
        for member in itertools.cycle(members):
            wait_healed(site, member)
            edit(site, member)
            if stop.wait(gap):
                return

    thread = threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    for member in members:
        wait_healed(site, member)


def latencies(journal: Journal) -> list[float]:
    """From the end of each edit to the end of the operator's next write to that Pipeline."""
    writes: dict[tuple[str | None, str | None], list[float]] = {}
    for each in journal.of(OPERATOR):
        if each.writes and each.resource == "pipelines" and each.code == HTTPStatus.OK:
            writes.setdefault((each.namespace, each.name), []).append(each.ended)
    return sorted(
        min(end for end in writes[each.namespace, each.name] if end > each.began) - each.ended
        for each in journal.of(EDITOR)
    )


def bare_write_seconds(journal: Journal) -> float:
    """An edit is one bare write to a Pipeline, on the same server at the same time."""
    return statistics.median(each.ended - each.began for each in journal.of(EDITOR))


def percentile(ordered: list[float], share: float) -> float:
    return ordered[min(int(len(ordered) * share), len(ordered) - 1)]
