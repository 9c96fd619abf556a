"""Further runs of the operator, each behind a proxy of its own that shows what it asked for."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from tests.cluster.control_plane import ControlPlane
from tests.cluster.programs import Operator
from tests.cluster.wait import wait_until
from tests.e2e.harness.proxy import Proxy


@dataclass(frozen=True)
class Replica:
    operator: Operator
    proxy: Proxy

    def leads(self) -> bool:
        return self.operator.series("trimtab_leader") == [1]

    def wait_leading(self) -> None:
        __tracebackhide__ = True
        wait_until(self.leads, "a replica to lead", explain=self.operator.log.tail)

    def wait_standing_by(self) -> None:
        """Wait until it has seen the Lease in other hands."""
        __tracebackhide__ = True
        self.operator.wait_for_log("is held by")


@contextmanager
def replica(plane: ControlPlane, *flags: str) -> Iterator[Replica]:
    """Running and ready. It must end cleanly."""
    with Proxy(plane) as proxy, Operator(plane, f"trimtab-{secrets.token_hex(2)}") as operator:
        operator.kubeconfig = proxy.kubeconfig()
        operator.start(*flags)
        yield Replica(operator, proxy)
