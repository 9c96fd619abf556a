"""A throw-away certificate authority, by way of the openssl command."""

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tests.cluster.errors import ClusterError
from tests.cluster.host import LOOPBACK


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path


def file_stem(user: str) -> str:
    """Without colons, which separate paths in $KUBECONFIG, and a certificate from its password."""
    return user.replace(":", "-")


class Authority:
    """Issues certificates into `directory`."""

    def __init__(self, directory: Path) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self._directory = directory
        self._root = self._create(
            "ca",
            "/CN=trimtab-local-ca",
            ["basicConstraints=critical,CA:TRUE", "keyUsage=critical,keyCertSign"],
        )
        self.certificate = self._root.certificate

    def server(self, name: str, *aliases: str) -> KeyPair:
        """A certificate for a server on loopback. An alias is IP:ADDRESS or DNS:NAME."""
        names = ",".join([f"subjectAltName=IP:{LOOPBACK},IP:::1,DNS:localhost", *aliases])
        return self._issue(name, f"/CN={name}", "extendedKeyUsage=serverAuth", names)

    def client(self, user: str, *groups: str) -> KeyPair:
        """A certificate that the API server reads as `user` in `groups`."""
        subject = "".join(f"/O={group}" for group in groups) + f"/CN={user}"
        return self._issue(f"client-{file_stem(user)}", subject, "extendedKeyUsage=clientAuth")

    def _issue(self, name: str, subject: str, *extensions: str) -> KeyPair:
        return self._create(
            name,
            subject,
            [*extensions, "authorityKeyIdentifier=keyid"],
            *("-CA", self._root.certificate, "-CAkey", self._root.key),
        )

    def _create(
        self, name: str, subject: str, extensions: list[str], *signer: str | Path
    ) -> KeyPair:
        pair = KeyPair(self._directory / f"{name}.crt", self._directory / f"{name}.key")
        command: list[str | Path] = [
            *("openssl", "req", "-x509", "-config", os.devnull, "-days", "365", "-subj", subject),
            # Elliptic keys take milliseconds to make, where RSA keys can take a second.
            *("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
            *("-keyout", pair.key, "-out", pair.certificate, *signer),
        ]
        for extension in ("subjectKeyIdentifier=hash", *extensions):
            command += ["-addext", extension]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode != 0:
            raise ClusterError(f"openssl (3.0 or later) could not make {name}: {result.stderr}")
        return pair
