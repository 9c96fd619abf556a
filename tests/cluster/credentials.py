"""Who may talk to the API server, and the kubeconfigs with which they do."""

import base64
import secrets
from pathlib import Path

import yaml

from tests.cluster.objects import Object
from tests.cluster.pki import Authority, file_stem

SYSTEM_NAMESPACE = "numaplane-system"

ADMIN = "admin"
SIMULATOR = "numaflow-sim"
IMPERSONATOR = "impersonator"  # May act as anybody, and unlike ADMIN is audited.
# The install's ServiceAccount. Authorization knows it by this name, however it has logged in.
OPERATOR = f"system:serviceaccount:{SYSTEM_NAMESPACE}:trimtab"

_GROUPS = {
    **{user: ["system:masters"] for user in (ADMIN, SIMULATOR, IMPERSONATOR)},
    OPERATOR: ["system:serviceaccounts", f"system:serviceaccounts:{SYSTEM_NAMESPACE}"],
}


def _inline(path: Path) -> str:
    return base64.b64encode(path.read_bytes()).decode()


class Credentials:
    """The secrets of one cluster, kept in `directory`."""

    def __init__(self, directory: Path, server: str) -> None:
        self.authority = Authority(directory)
        self.tokens = {user: secrets.token_hex(16) for user in _GROUPS}
        self.token_file = directory / "tokens.csv"
        self.token_file.write_text("".join(map(self._token_row, _GROUPS)))
        self._directory = directory
        self._server = server

    def token_kubeconfig(self, user: str = ADMIN, token: str | None = None) -> Path:
        """A kubeconfig with the user's own token, or with another, such as a service account's."""
        entry = {"token": self.tokens[user] if token is None else token}
        return self.kubeconfig(user, entry)

    def certificate_kubeconfig(self, user: str = ADMIN) -> Path:
        pair = self.authority.client(user, *_GROUPS.get(user, []))
        entry = {
            "client-certificate-data": _inline(pair.certificate),
            "client-key-data": _inline(pair.key),
        }
        return self.kubeconfig(user, entry)

    def kubeconfig(self, user: str, entry: Object, server: str | None = None) -> Path:
        """A kubeconfig with this user entry, for the API server or one that stands before it."""
        cluster = {
            "server": server or self._server,
            "certificate-authority-data": _inline(self.authority.certificate),
        }
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": cluster}],
            "users": [{"name": user, "user": entry}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": user}}],
            "current-context": "local",
        }
        # A new file each time, so that a caller may edit its own.
        path = self._directory / f"{file_stem(user)}-{secrets.token_hex(4)}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path

    def _token_row(self, user: str) -> str:
        groups = f',"{",".join(_GROUPS[user])}"' if _GROUPS[user] else ""
        return f"{self.tokens[user]},{user},{user}{groups}\n"
