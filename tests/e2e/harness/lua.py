"""Runs the scripts in manifests/argocd as ArgoCD would: in Lua 5.1, on an object called `obj`."""

from typing import Any

import yaml
from lupa import lua51

from tests.cluster.objects import Object
from tests.cluster.paths import MANIFESTS

_SCRIPTS = yaml.safe_load((MANIFESTS / "argocd" / "argocd-cm.yaml").read_text())["data"]


def _plain(value: Any) -> Any:
    is_table = lua51.lua_type(value) == "table"
    return {key: _plain(item) for key, item in value.items()} if is_table else value


def _run(script: str, rollout: Object) -> Any:
    lua = lua51.LuaRuntime()
    lua.execute("string, io, math = nil")  # ArgoCD does not open them.
    lua.globals().obj = lua.table_from(rollout, recursive=True)
    return _plain(lua.execute(script))


def _script(what: str, rollout: Object) -> str:
    return str(_SCRIPTS[f"resource.customizations.{what}.numaplane.numaproj.io_{rollout['kind']}"])


def health(rollout: Object) -> tuple[str, str]:
    """Its status, and the first word of its message."""
    result = _run(_script("health", rollout), rollout)
    return result["status"], result["message"].partition(":")[0]


def offered(rollout: Object) -> set[str]:
    actions = _run(yaml.safe_load(_script("actions", rollout))["discovery.lua"], rollout)
    return {name for name, action in actions.items() if not action["disabled"]}


def annotations_after(action: str, rollout: Object) -> Object:
    definitions = yaml.safe_load(_script("actions", rollout))["definitions"]
    (script,) = (it["action.lua"] for it in definitions if it["name"] == action)
    return dict(_run(script, rollout)["metadata"]["annotations"])
