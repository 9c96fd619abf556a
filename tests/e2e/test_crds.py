"""The CRDs accept all that Numaplane's do, and explain themselves."""

from collections.abc import Iterator

import pytest

from tests.cluster.crds import kind_of, rollout_crds
from tests.cluster.kinds import CONTROLLER, POLICY, Kind
from tests.cluster.objects import Object
from tests.cluster.transport import ApiError
from tests.e2e.harness.controllers import OLD_VERSION, ControllerRollout
from tests.e2e.harness.manifests import numaplane_objects
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout, Rollout

KEEP_UNKNOWN = "x-kubernetes-preserve-unknown-fields"
RULES = "x-kubernetes-validations"
NESTING = {"properties", "items", "additionalProperties"}
JUDGED_APART = {"description", "default", "required", KEEP_UNKNOWN, RULES}
SAMPLE_VALUES = {"string": "Text", "integer": 7, "boolean": True}

ROLLOUT_TYPES = [PipelineRollout, IsbRollout, MonoVertexRollout, ControllerRollout]
SHORT_NAMES = dict(zip(ROLLOUT_TYPES, ["plr", "isbr", "mvr", "ncr"], strict=True))
KINDS = [*(each.kind for each in ROLLOUT_TYPES), CONTROLLER]

every_kind = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.name)
every_rollout = pytest.mark.parametrize("rollout_type", ROLLOUT_TYPES)


def schema_of(crd: Object) -> Object:
    return dict(crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"])


def our_schema(kind: Kind) -> Object:
    return schema_of(next(crd for crd in rollout_crds() if kind_of(crd) == kind))


def their_schema(kind: Kind) -> Object:
    return schema_of(numaplane_objects("crds", f"{kind.plural}.yaml")[0])


def fields(schema: Object, path: str = "") -> Iterator[tuple[str, Object]]:
    yield path, schema
    for name, field in schema.get("properties", {}).items():
        yield from fields(field, f"{path}.{name}")
    for key in ("items", "additionalProperties"):
        if key in schema:
            yield from fields(schema[key], f"{path}.*")


def fullest_value(schema: Object) -> object:
    """A valid value in which every field is set."""
    if "enum" in schema:
        return schema["enum"][-1]
    if schema.get("format") == "date-time":
        return "2025-01-02T03:04:05Z"
    if "items" in schema:
        return [fullest_value(schema["items"])]
    if schema["type"] != "object":
        return SAMPLE_VALUES[schema["type"]]
    value = {name: fullest_value(field) for name, field in schema.get("properties", {}).items()}
    if "additionalProperties" in schema:
        value["any"] = fullest_value(schema["additionalProperties"])
    return value | ({"unknown": {"nested": [1]}} if schema.get(KEEP_UNKNOWN) else {})


def test_there_are_no_other_kinds() -> None:
    assert {kind_of(crd) for crd in rollout_crds()} == {*KINDS, POLICY}


@every_kind
def test_every_field_of_numaplane_is_here_and_no_stricter(kind: Kind) -> None:
    ours = dict(fields(our_schema(kind)))
    for path, theirs in fields(their_schema(kind)):
        if path.startswith(".status.progressiveStatus."):
            assert ours[".status.progressiveStatus"][KEEP_UNKNOWN]
            continue
        assert path in ours
        assert set(ours[path].get("required", [])) <= set(theirs.get("required", [])), path
        assert ours[path].get(KEEP_UNKNOWN) or not theirs.get(KEEP_UNKNOWN), path
        for rule in ours[path].keys() - NESTING - JUDGED_APART:
            assert ours[path][rule] == theirs.get(rule), f"{path}: {rule}"
        assert (RULES in ours[path]) <= (RULES in theirs), path


@every_kind
def test_an_object_with_all_of_numaplanes_fields_is_stored_whole(ns: Namespace, kind: Kind) -> None:
    parts = their_schema(kind)["properties"]
    spec, status = fullest_value(parts["spec"]), fullest_value(parts["status"])
    assert isinstance(status, dict)
    name = ControllerRollout.default_name
    ns.create(kind, {"metadata": {"name": name}, "spec": spec})
    stored = ns.patch_status(kind, name, status)
    assert (stored["spec"], stored["status"]) == (spec, status)


@every_rollout
def test_numaplanes_sample_is_accepted(ns: Namespace, rollout_type: type[Rollout]) -> None:
    kind = rollout_type.kind
    sample = numaplane_objects("samples", f"{kind.name.lower()}.yaml")[0]
    del sample["metadata"]["namespace"]
    stored = ns.transport.request(
        "POST", kind.path(ns.name), sample, query={"fieldValidation": "Strict"}
    )
    assert stored["spec"] == {key: value for key, value in sample["spec"].items() if value}


def test_a_controller_rollout_is_named_as_numaplane_demands(ns: Namespace) -> None:
    ControllerRollout.create(ns, "numaflow-controller-blue")
    with pytest.raises(ApiError, match="must start with numaflow-controller"):
        ControllerRollout.create(ns, "blue")


@every_kind
def test_nothing_is_defaulted_but_the_status_of_a_new_object(kind: Kind) -> None:
    defaults = {path: it["default"] for path, it in fields(our_schema(kind)) if "default" in it}
    assert defaults == {".status": {"observedGeneration": -1}}


@every_rollout
def test_a_misspelt_choice_is_refused(ns: Namespace, rollout_type: type[Rollout]) -> None:
    choices: dict[str, Object] = {
        "heal.mode": {"heal": {"mode": "warn"}},
        "onUndrained": {"strategy": {"ppnd": {"onUndrained": "Wait"}}},
        "upgradeStrategy": {"strategy": {"upgradeStrategy": "ppnd"}},
    }
    lacking = {ControllerRollout: "heal.mode", MonoVertexRollout: "onUndrained"}
    choices.pop(lacking.get(rollout_type, ""), None)
    for path, own_fields in choices.items():
        with pytest.raises(ApiError, match=f"{path}: Unsupported value"):
            rollout_type.create(ns, **own_fields)


@every_kind
def test_kubectl_explains_the_fields(ns: Namespace, kind: Kind) -> None:
    undescribed = [
        path
        for path, field in fields(our_schema(kind))
        if path.count(".") in (2, 3) and not path.endswith("*") and "description" not in field
    ]
    assert not undescribed
    assert "Deployed once" in ns.kubectl("explain", f"{kind.plural}.status.phase")


@every_rollout
def test_kubectl_shows_a_short_row_and_the_rest_when_asked(
    ns: Namespace, rollout_type: type[Rollout]
) -> None:
    rollout = rollout_type.create(ns, rollout_type.default_name.ljust(55, "n"))
    assert rollout.is_unseen()
    ready = {"type": "Ready", "status": "False", "reason": "Progressing"}
    status = {
        "phase": "Pending",
        "waiting": {"reason": "PauseUnacknowledged"},
        "message": "wordy " * 60,
        "conditions": [ready | {"message": "", "lastTransitionTime": "2025-01-02T03:04:05Z"}],
    }
    ns.patch_status(rollout.kind, rollout.name, status)
    header, row = ns.kubectl("get", SHORT_NAMES[rollout_type]).splitlines()
    version = {"VERSION": OLD_VERSION} if rollout_type is ControllerRollout else {}
    shown = {"NAME": rollout.name, "READY": "False", "STATE": "Progressing", **version}
    assert header.split() == [*shown, "WAITING", "AGE"]
    assert row.split()[:-1] == [*shown.values(), "PauseUnacknowledged"]
    assert len(row) <= 120
    wide = ns.kubectl("get", "trimtab", "-o", "wide")
    assert all(part in wide for part in (rollout.name, "Pending", "wordy wordy"))
