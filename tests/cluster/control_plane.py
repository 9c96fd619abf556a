"""etcd, kube-apiserver and kube-controller-manager, on loopback."""

from __future__ import annotations

import http.client
import json
import shutil
import signal
import subprocess
from base64 import b64encode
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from http import HTTPStatus
from ipaddress import IPv4Network
from pathlib import Path

from tests.cluster import crds as crd_sets
from tests.cluster import kinds
from tests.cluster.api import Api
from tests.cluster.audit import AuditLog, Request, audit_policy
from tests.cluster.credentials import ADMIN, IMPERSONATOR, OPERATOR, SYSTEM_NAMESPACE, Credentials
from tests.cluster.errors import ClusterError
from tests.cluster.host import LOOPBACK, isolated_environment, reserved_port, scratch_directory
from tests.cluster.kinds import Kind
from tests.cluster.objects import Object
from tests.cluster.paths import MANIFESTS, REPOSITORY, TOOLS
from tests.cluster.probe import answers_ok
from tests.cluster.process import Process
from tests.cluster.transport import UNREACHABLE, ApiError, Transport
from tests.cluster.wait import TIMEOUT, wait_until

SERVICE_RANGE = IPv4Network("10.0.0.0/24")
# That of the Service `kubernetes`, by which pods know the API server. Only a node makes it real.
API_ADDRESS = str(SERVICE_RANGE[1])

_ETCD = "etcd"
_API_SERVER = "kube-apiserver"
_CONTROLLER_MANAGER = "kube-controller-manager"

# Trades memory for processor time, of which tests are short.
_GO_TUNING = {"GOGC": "400"}


class ControlPlane:
    """A cluster with no nodes, for the length of a `with` block.

    `api` acts as an administrator, as does `kubeconfig`. `audit` holds the requests of
    `audited_users` and of service accounts. Each process logs to a file in `logs`.
    """

    def __init__(
        self,
        crds: Sequence[Object] = (),
        *,
        audited_users: Sequence[str] = (IMPERSONATOR,),
        logs: Path | None = None,
        memory_limit: str = "1GiB",
    ) -> None:
        self._crds = crds
        self._audited_users = audited_users
        self._chosen_logs = logs
        self._go_tuning = _GO_TUNING | {"GOMEMLIMIT": memory_limit}
        self._processes: dict[str, Process] = {}

    def __enter__(self) -> ControlPlane:
        with ExitStack() as resources:
            self._prepare(resources)
            self._start_etcd()
            self.start_api_server()
            self.install_crds(self._crds)
            self._resources = resources.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def install_crds(self, crds: Sequence[Object]) -> None:
        """Create or replace CRDs."""
        # A running garbage collector looks for new kinds only every 30 s; a new one knows them.
        self._kill(_CONTROLLER_MANAGER)
        crd_sets.install(self.api, crds)
        self._start_controller_manager()

    def authorize_operator(self) -> None:
        """Install the system namespace, and the operator's ServiceAccount with its rights."""
        install = MANIFESTS / "install"
        self.kubectl("apply", "-f", install / "namespace.yaml", "-f", install / "rbac.yaml")
        self.wait_operator_authorized()

    def wait_operator_authorized(self) -> None:
        wait_until(
            lambda: all(self._operator_may("get", kind) for kind in (kinds.PIPELINE, kinds.LEASE)),
            "the operator's role bindings to take effect",
        )

    def unauthorized(self, mark: int, user: str) -> list[Request]:
        """The user's requests since an audit mark that no role allowed.

        A server that is starting has yet to read the roles, so only those since then count.
        """
        requests = self.audit.peek(max(mark, self._ready_mark), user)
        return [request for request in requests if request.lacks_permission]

    def start_api_server(self) -> None:
        """Start the API server, always on the same port and with the same data."""
        self._spawn(_API_SERVER, self._api_server_flags).wait_ready(self._api_server_is_ready)
        self._ready_mark = self.audit.mark()

    def stop_api_server(self) -> None:
        """Kill the API server. Asked politely, it would wait a minute for open watches."""
        self._kill(_API_SERVER)
        self.audit.abandon_unanswered()

    def restart_api_server(self) -> None:
        self.stop_api_server()
        self.start_api_server()

    def back_up_etcd(self) -> None:
        etcd = self._processes[_ETCD]
        etcd.send(signal.SIGSTOP)
        shutil.copytree(self.directory / "etcd", self.directory / "etcd-backup")
        etcd.send(signal.SIGCONT)

    def restore_etcd(self) -> None:
        """Go back to the revision of that backup."""
        self.stop_api_server()
        self._kill(_ETCD)
        shutil.rmtree(self.directory / "etcd")
        (self.directory / "etcd-backup").rename(self.directory / "etcd")
        self._start_etcd()
        self.start_api_server()

    def restore(self, kind: Kind, obj: Object) -> None:
        """Put an object into etcd, as from a backup: the API would renew its UID and generation."""
        metadata = obj["metadata"]
        is_custom = "." in kind.group
        group = [kind.group] if is_custom else []
        key = "/".join(["/registry", *group, kind.plural, metadata["namespace"], metadata["name"]])
        pair = {"key": key, "value": json.dumps(obj)}
        body = json.dumps({name: b64encode(text.encode()).decode() for name, text in pair.items()})
        with closing(http.client.HTTPConnection(LOOPBACK, self._etcd_port, TIMEOUT)) as etcd:
            etcd.request("POST", "/v3/kv/put", body)
            if (reply := etcd.getresponse()).status != HTTPStatus.OK:
                raise ClusterError(f"etcd refused {key}: {reply.read().decode()}")

    def service_account_token(self, namespace: str, name: str) -> str:
        path = kinds.SERVICE_ACCOUNT.path(namespace, name, "token")
        return str(self.api.transport.request("POST", path, {"spec": {}})["status"]["token"])

    def kubectl(self, *arguments: str | Path, stdin: str = "") -> str:
        """Run the real kubectl from the root of the checkout, and return its output."""
        result = subprocess.run(
            [TOOLS / "kubectl", "--kubeconfig", self.kubeconfig, *arguments],
            cwd=REPOSITORY,
            env=self.environment,
            input=stdin,
            capture_output=True,
            text=True,
            check=False,
        )
        if result.returncode != 0:
            raise ClusterError(f"kubectl {' '.join(map(str, arguments))}: {result.stderr.strip()}")
        return result.stdout

    def _prepare(self, resources: ExitStack) -> None:
        self.directory = resources.enter_context(scratch_directory())
        self.logs = self._chosen_logs or self.directory / "logs"
        self.logs.mkdir(parents=True, exist_ok=True)
        self.environment = isolated_environment(home=self.directory)

        self.port = resources.enter_context(reserved_port())
        self._etcd_port = resources.enter_context(reserved_port())
        self._etcd_url = f"http://{LOOPBACK}:{self._etcd_port}"
        self._peer_url = f"http://{LOOPBACK}:{resources.enter_context(reserved_port())}"
        self.url = f"https://{LOOPBACK}:{self.port}"

        self.credentials = Credentials(self.directory / "credentials", self.url)
        self.kubeconfig = self.credentials.token_kubeconfig(ADMIN)
        authority = self.credentials.authority.certificate
        self.api = Api(Transport(self.port, authority, self.credentials.tokens[ADMIN]))
        self.audit = AuditLog(self.directory / "audit.jsonl")
        self._api_server_flags = self._serving_flags() | self._access_flags() | self._audit_flags()

        resources.callback(self.api.transport.close)
        for name in (_ETCD, _API_SERVER, _CONTROLLER_MANAGER):
            resources.callback(self._kill, name)

    def _spawn(self, name: str, flags: dict[str, object]) -> Process:
        self._kill(name)
        arguments = [f"--{flag}={value}" for flag, value in flags.items()]
        environment = self.environment | self._go_tuning
        process = Process([TOOLS / name, *arguments], self.logs / f"{name}.log", environment)
        self._processes[name] = process
        return process

    def _kill(self, name: str) -> None:
        if process := self._processes.pop(name, None):
            process.kill()

    def _start_etcd(self) -> None:
        flags: dict[str, object] = {
            "data-dir": self.directory / "etcd",
            "listen-client-urls": self._etcd_url,
            "advertise-client-urls": self._etcd_url,
            "listen-peer-urls": self._peer_url,
            "initial-advertise-peer-urls": self._peer_url,
            "initial-cluster": f"default={self._peer_url}",
            # Even a lone member waits out an election before it serves.
            "heartbeat-interval": 20,
            "election-timeout": 100,
            # Or the API server's cache of a quiet kind lags, and a watch from "now" times out.
            "experimental-watch-progress-notify-interval": "1s",
        }
        self._spawn(_ETCD, flags).wait_ready(lambda: answers_ok(self._etcd_port, "/health"))

    def _serving_flags(self) -> dict[str, object]:
        in_cluster = f"IP:{API_ADDRESS}", "DNS:kubernetes.default.svc"
        serving = self.credentials.authority.server(_API_SERVER, *in_cluster)
        return {
            "etcd-servers": self._etcd_url,
            "bind-address": LOOPBACK,
            "advertise-address": LOOPBACK,
            "secure-port": self.port,
            "tls-cert-file": serving.certificate,
            "tls-private-key-file": serving.key,
            "service-cluster-ip-range": SERVICE_RANGE,
            # A loopback address is not a valid endpoint for the kubernetes Service.
            "endpoint-reconciler-type": "none",
        }

    def _access_flags(self) -> dict[str, object]:
        signer = self.credentials.authority.server("service-account-signer")
        return {
            "authorization-mode": "RBAC",
            "token-auth-file": self.credentials.token_file,
            "client-ca-file": self.credentials.authority.certificate,
            "service-account-issuer": self.url,
            "service-account-key-file": signer.certificate,
            "service-account-signing-key-file": signer.key,
        }

    def _audit_flags(self) -> dict[str, object]:
        policy = self.directory / "audit-policy.json"
        policy.write_text(json.dumps(audit_policy(self._audited_users)))
        return {
            "audit-policy-file": policy,
            "audit-log-path": self.audit.path,
            # AuditLog relies on a request being logged before it is served, in a single file.
            "audit-log-mode": "blocking",
            "audit-log-maxsize": 1 << 20,
        }

    def _api_server_is_ready(self) -> bool:
        try:
            self.api.transport.request("GET", "/readyz")
            return self.api.find(kinds.NAMESPACE, "default") is not None
        except (ApiError, *UNREACHABLE):
            return False

    def _operator_may(self, verb: str, kind: Kind) -> bool:
        target = {"namespace": SYSTEM_NAMESPACE, "group": kind.group, "resource": kind.plural}
        review = {"spec": {"user": OPERATOR, "resourceAttributes": target | {"verb": verb}}}
        return bool(self.api.create(kinds.ACCESS_REVIEW, review)["status"]["allowed"])

    def _start_controller_manager(self) -> None:
        flags: dict[str, object] = {
            "kubeconfig": self.kubeconfig,
            "controllers": "garbagecollector,namespace,serviceaccount,clusterrole-aggregation",
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 1000,
            "kube-api-burst": 2000,
        }
        self._spawn(_CONTROLLER_MANAGER, flags).wait_ready(self._leave_garbage())

    def _leave_garbage(self) -> Callable[[], bool]:
        """Make an object whose owner does not exist. Return a test of whether it is collected."""
        api = self.api.within("default")
        owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"}
        metadata = {"generateName": "garbage-", "ownerReferences": [owner]}
        name = api.create(kinds.CONFIG_MAP, {"metadata": metadata})["metadata"]["name"]
        return lambda: api.find(kinds.CONFIG_MAP, name) is None
