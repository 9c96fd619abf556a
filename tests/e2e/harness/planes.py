"""Control planes that tests take turns on."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http import HTTPStatus

from tests.cluster import credentials, kinds
from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.crds import Flavour, kind_of, numaflow_crds, rollout_crds
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object
from tests.cluster.transport import ApiError
from tests.cluster.wait import wait_until
from tests.e2e.harness.analysis import analysis_crds

SYSTEM_NAMESPACE = credentials.SYSTEM_NAMESPACE

# What the operator and the simulator make or watch, besides custom resources.
_WORKLOADS = (kinds.JOB, kinds.STATEFUL_SET, kinds.DEPLOYMENT, kinds.DISRUPTION_BUDGET)


@contextmanager
def new_plane(crds: list[Object]) -> Iterator[ControlPlane]:
    with ControlPlane(crds) as plane:
        plane.authorize_operator()
        yield plane


class SharedPlanes:
    """One control plane for each flavour of Numaflow's CRDs, started when first asked for."""

    def __init__(self) -> None:
        self._planes: dict[Flavour, tuple[ControlPlane, list[Kind]]] = {}
        self._resources = ExitStack()

    def close(self) -> None:
        self._resources.close()

    @contextmanager
    def borrow(self, flavour: Flavour) -> Iterator[ControlPlane]:
        """Lend a control plane, and empty it afterwards. The programs must have stopped by then."""
        if flavour not in self._planes:
            self._planes[flavour] = self._start(flavour)
        # One that cannot be emptied is not put back, so a test's mess fails that test alone.
        plane, custom_kinds = self._planes.pop(flavour)
        yield plane
        _empty(plane.api, custom_kinds)
        self._planes[flavour] = plane, custom_kinds

    def _start(self, flavour: Flavour) -> tuple[ControlPlane, list[Kind]]:
        crds = [*rollout_crds(), *numaflow_crds(flavour), *analysis_crds()]
        return self._resources.enter_context(new_plane(crds)), [kind_of(crd) for crd in crds]


def _empty(api: Api, custom_kinds: list[Kind]) -> None:
    """Remove at once what the next test's programs would see.

    The namespaces stay. Deleting one stalls on finalizers that nobody is left to lift, and costs
    the API server more than most tests do.
    """
    for kind in (*custom_kinds, *_WORKLOADS):
        _purge(api, kind)
    _purge(api, kinds.CONFIG_MAP, "metadata.namespace!=kube-system")
    _purge(api.within(SYSTEM_NAMESPACE), kinds.LEASE)


def _purge(api: Api, kind: Kind, fields: str | None = None) -> None:
    def sweep() -> bool:
        leftovers = api.list(kind, fields=fields)
        for obj in leftovers:
            _force_delete(api, kind, obj["metadata"])
        return not leftovers

    wait_until(sweep, f"every {kind.name} to be gone", explain=lambda: str(api.names(kind)))


def _force_delete(api: Api, kind: Kind, metadata: Object) -> None:
    home = api.within(metadata.get("namespace"))
    try:
        if metadata.get("finalizers"):
            home.patch(kind, metadata["name"], {"metadata": {"finalizers": None}})
        home.delete(kind, metadata["name"])
    except ApiError as error:
        if error.code != HTTPStatus.NOT_FOUND:  # The garbage collector is at work too.
            raise
