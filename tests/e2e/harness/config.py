"""The operator's three ConfigMaps. Each function creates its own, or replaces the data in it."""

from collections.abc import Mapping

import yaml

from tests.cluster.api import Api
from tests.cluster.control_plane import ControlPlane
from tests.cluster.kinds import CONFIG_MAP
from tests.cluster.objects import Object
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import PREFIX

GLOBAL_CONFIG = "numaplane-controller-config"
CHANGE_RULES = "change-rules"
NAMESPACE_CONFIG = "rollout-strategy"


def set_global_config(
    plane: ControlPlane, config: Mapping[str, object] | str, namespace: str = SYSTEM_NAMESPACE
) -> None:
    _store(plane.api.within(namespace), {"name": GLOBAL_CONFIG}, {"config.yaml": _text(config)})


def set_change_rules(plane: ControlPlane, **rules_by_kind: Mapping[str, object] | str) -> None:
    data = {kind: _text(rules) for kind, rules in rules_by_kind.items()}
    _store(plane.api.within(SYSTEM_NAMESPACE), _labelled(CHANGE_RULES, "usde-config"), data)


def set_namespace_strategy(ns: Api, strategy: str) -> None:
    _store(ns, _labelled(NAMESPACE_CONFIG, "namespace-level-config"), {"upgradeStrategy": strategy})


def _text(document: Mapping[str, object] | str) -> str:
    return document if isinstance(document, str) else yaml.safe_dump(dict(document))


def _labelled(name: str, role: str) -> Object:
    return {"name": name, "labels": {f"{PREFIX}config": role}}


def _store(api: Api, metadata: Object, data: Object) -> None:
    if api.find(CONFIG_MAP, metadata["name"]):
        api.edit(CONFIG_MAP, metadata["name"], lambda it: it.update(data=data))
    else:
        api.create(CONFIG_MAP, {"metadata": metadata, "data": data})
