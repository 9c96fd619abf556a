"""The floor: the bare client makes the requests that the API server logged of the operator.

The log has no bodies, so each request gets one like the operator's. Those that were refused, and
those about no member, are left out.
"""

import re
import secrets
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from http import HTTPStatus
from urllib.parse import parse_qs, urlsplit

from tests.bench.fleet import PREFIX, Member, Request, pipeline_spec
from tests.bench.records import Served
from tests.bench.site import CLIENT, Site
from tests.bench.tally import is_running
from tests.cluster import kinds
from tests.cluster.errors import ClusterError
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object

_REVISION = Kind("apps/v1", "ControllerRevision", "controllerrevisions")
_KINDS = (kinds.PIPELINE_ROLLOUT, kinds.PIPELINE, kinds.VERTEX, kinds.SERVICE, _REVISION)
_CONDITIONS = ("ChildResourceDeployed", "ChildResourcesHealthy", "PipelinePausingOrPaused")
_WHEN = "2030-01-01T00:00:00Z"


def _status() -> Object:
    """Each differs from the last, or the server would store nothing."""
    common = {"status": "True", "reason": "Successful", "message": "", "lastTransitionTime": _WHEN}
    conditions = [{"type": each} | common for each in (*_CONDITIONS, "Drifted", "Ready")]
    return {"status": {"message": secrets.token_hex(8), "conditions": conditions}}


def _pipeline(member: Member) -> Object:
    owner = {"apiVersion": kinds.NUMAPLANE, "kind": "PipelineRollout", "name": member.name}
    metadata = {
        "name": member.child,
        "labels": {f"{PREFIX}parent-rollout-name": member.name},
        "ownerReferences": [owner | {"controller": True}],
    }
    spec = pipeline_spec(member.name, member.vertices)
    return {"apiVersion": kinds.NUMAFLOW, "kind": "Pipeline", "metadata": metadata, "spec": spec}


def _creation(member: Member, kind: Kind, content: Object) -> Request:
    head = {"apiVersion": kind.api_version, "kind": kind.name}
    metadata = {"name": f"{member.name}.{secrets.token_hex(8)}"}
    return member.request("create", kind, head | {"metadata": metadata} | content)


def _write(member: Member, served: Served, pauses: int) -> Request:
    """`pauses` counts the patches of its Pipeline so far, which pause and resume it in turn."""
    verb = "try" if served.dry_run else "patch"
    spec = pipeline_spec(member.name, member.vertices)
    match served.resource, served.verb:
        case "pipelinerollouts/status", _:
            return member.request("status", kinds.PIPELINE_ROLLOUT, _status())
        case "pipelinerollouts", _ if served.user == CLIENT:
            return member.request(verb, kinds.PIPELINE_ROLLOUT, member.with_new_image("-after"))
        case "pipelinerollouts", _:
            finalizer = {"metadata": {"finalizers": [f"{PREFIX}numaplane-controller"]}}
            return member.request(verb, kinds.PIPELINE_ROLLOUT, finalizer)
        case "pipelines", "create":
            return member.request("create", kinds.PIPELINE, _pipeline(member))
        case "pipelines", "update":  # which would need a version, and so a cache
            return member.request(verb, kinds.PIPELINE, {"spec": spec | {"limits": None}})
        case "pipelines", _:
            lifecycle = {"desiredPhase": "Running" if pauses % 2 else "Paused"}
            return member.request(verb, kinds.PIPELINE, {"spec": {"lifecycle": lifecycle}})
        case "controllerrevisions", _:
            return _creation(member, _REVISION, {"revision": 1, "data": spec})
        case "events", _:
            about = {"kind": "PipelineRollout", "namespace": member.namespace, "name": member.name}
            return _creation(member, kinds.EVENT, {"involvedObject": about, "reason": "Replayed"})
    raise ClusterError(f"the bare client has no request like {served}")


def _read(member: Member, served: Served) -> Request:
    kind = next(each for each in _KINDS if served.resource.partition("/")[0] == each.plural)
    selector = parse_qs(urlsplit(served.uri).query).get("labelSelector", [""])[0]
    name = selector if served.verb == "list" else str(served.name)
    return served.verb, kind.api_version, kind.plural, member.namespace, name, None


def scripts_like(served: Iterable[Served], members: list[Member]) -> list[list[Request]]:
    """One for each member, in their order."""
    by_name = {(member.namespace, member.name): member for member in members}
    scripts: dict[Member, list[Request]] = defaultdict(list)
    pauses: Counter[Member] = Counter()
    for each in served:
        named = re.search(r"orders-\d+", each.name or each.uri)
        member = by_name.get((str(each.namespace), named[0])) if named else None
        if member and each.verb in ("get", "list"):
            scripts[member].append(_read(member, each))
        elif member and each.code < HTTPStatus.BAD_REQUEST:
            scripts[member].append(_write(member, each, pauses[member]))
            pauses[member] += each.writes and (each.resource, each.verb) == ("pipelines", "patch")
    return [scripts[member] for member in members]


@dataclass(frozen=True)
class Floor:
    seconds: float
    cpu_ms: float  # for each script


def of_creation(
    site: Site, served: list[Served], members: list[Member], watches: list[str]
) -> Floor:
    """The time includes the users' writes. Their events are read, as the watches begin before."""
    version = site.version()
    with site.tally(kinds.PIPELINE, is_running) as pipelines:
        began = time.time()
        site.send(member.creation() for member in members)
        cpu = site.send(scripts_like(served, members), watches, version)
        ended = max(time.time(), pipelines.wait(len(members)))
    return Floor(ended - began, cpu / len(members) * 1000)


def of_heals(
    site: Site,
    served: list[Served],
    members: list[Member],
    watches: list[str],
    edit_all: Callable[[], None],
) -> Floor:
    scripts = [
        [member.request("await", kinds.PIPELINE, None), *script]
        for member, script in zip(members, scripts_like(served, members), strict=True)
    ]
    began = time.time()
    with ThreadPoolExecutor() as pool:
        healing = pool.submit(site.send, scripts, watches, site.version())
        edit_all()
        cpu = healing.result()
    return Floor(time.time() - began, cpu / len(members) * 1000)


def seconds_to_write(site: Site, served: list[Served], members: list[Member]) -> float:
    """The writes alone, with no read, no dry run, no watch, and no wait for Numaflow."""
    scripts = scripts_like((each for each in served if each.writes), members)
    began = time.time()
    site.send(scripts)
    return time.time() - began
