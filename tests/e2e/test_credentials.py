"""Every way to find the API server and log in to it.

The server lets nobody in unnamed, so an operator that is ready has logged in.
"""

import base64
import json
import os
import selectors
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from http import HTTPStatus
from pathlib import Path

import pytest
import yaml

from tests.cluster.control_plane import ControlPlane
from tests.cluster.credentials import IMPERSONATOR, OPERATOR
from tests.cluster.host import LOOPBACK
from tests.cluster.kinds import ISB
from tests.cluster.objects import Object
from tests.cluster.pki import Authority, KeyPair
from tests.cluster.probe import answers_ok
from tests.cluster.programs import Operator
from tests.cluster.wait import wait_until
from tests.e2e.harness.cli import Cli
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout

EXEC_API = "client.authentication.k8s.io/v1"
PAST, FUTURE = "2001-01-01T00:00:00Z", "2999-01-01T00:00:00Z"
NO_AUTHORITY: Object = {"certificate-authority-data": None}
OWN_MOUNTS = ["/usr/bin/env", "unshare", "--user", "--map-root-user", "--mount"]

# Reads what a client says before its TLS handshake, and returns the address that it asks for.
Greeting = Callable[[socket.socket], str]


class Relay(socketserver.ThreadingTCPServer):
    """Passes connections on to the API server, whatever address they ask for."""

    daemon_threads = True

    def __init__(self, plane: ControlPlane, host: str, greeting: Greeting | None) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, 0), socketserver.BaseRequestHandler)
        self.port = self.socket.getsockname()[1]
        self.asked_for: set[str] = set()
        self._plane = plane
        self._greeting = greeting
        self._tls: ssl.SSLContext | None = None

    def serve_tls(self, identity: KeyPair) -> None:
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(identity.certificate, identity.key)

    def finish_request(self, request: object, client_address: object) -> None:
        assert isinstance(request, socket.socket)
        with suppress(OSError), socket.create_connection((LOOPBACK, self._plane.port)) as server:
            client = self._tls.wrap_socket(request, server_side=True) if self._tls else request
            with client:
                if self._greeting:
                    self.asked_for.add(self._greeting(client))
                _splice(client, server)


def _splice(one: socket.socket, other: socket.socket) -> None:
    with selectors.DefaultSelector() as selector:
        selector.register(one, selectors.EVENT_READ, (one, other))
        selector.register(other, selectors.EVENT_READ, (other, one))
        while True:
            for source, sink in (key.data for key, _ in selector.select()):
                if not (data := source.recv(1 << 16)):
                    return
                sink.sendall(data)


def greet_http(client: socket.socket) -> str:
    with client.makefile("rb") as lines:
        _, address, _ = lines.readline().split()
        while lines.readline().strip():
            pass
    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
    return address.decode()


def greet_socks(client: socket.socket) -> str:
    """Understands only an address that is a name, which it is the proxy's job to resolve."""
    with client.makefile("rb") as stream:
        stream.read(stream.read(2)[1])
        client.sendall(b"\5\0")
        host = stream.read(stream.read(5)[4]).decode()
        port = int.from_bytes(stream.read(2), "big")
    client.sendall(b"\5\0\0\1" + bytes(6))
    return f"{host}:{port}"


class Setup:
    """Writes the operator's kubeconfig, and the files and servers that it names."""

    def __init__(self, operator: Operator, directory: Path, resources: ExitStack) -> None:
        self.plane = operator.plane
        self.authority = self.plane.credentials.authority
        self.token = self.plane.credentials.tokens[OPERATOR]
        self.directory = directory
        self._operator = operator
        self._resources = resources

    def document(self, cluster: Object | None = None, user: Object | None = None) -> Object:
        """A kubeconfig that works, but for these changes to the cluster and this other user."""
        path = self.plane.credentials.kubeconfig(OPERATOR, user or {"token": self.token})
        config: Object = yaml.safe_load(path.read_text())
        config["clusters"][0]["cluster"] |= cluster or {}
        return config

    def write(self, name: str, text: str) -> Path:
        """Replace a file in one step, as the kubelet does."""
        path = self.directory / name
        path.parent.mkdir(exist_ok=True)
        draft = path.with_name("draft")
        draft.write_text(text)
        return draft.replace(path)

    def use(self, cluster: Object | None = None, user: Object | None = None) -> None:
        self._operator.kubeconfig = self.write("config", json.dumps(self.document(cluster, user)))

    def relay(self, host: str = LOOPBACK, greeting: Greeting | None = None) -> Relay:
        try:
            relay = self._resources.enter_context(Relay(self.plane, host, greeting))
        except OSError:
            pytest.skip(f"this system has no {host}")
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        self._resources.callback(relay.shutdown)
        return relay


class Plugin:
    """An exec plugin that notes how it was run, then runs `script`, which prints the answer."""

    def __init__(self, setup: Setup, script: str = "exec cat answer >/dev/stdout") -> None:
        self._setup = setup
        self._runs = setup.write("runs", "")
        setup.write(
            "bin/login",
            f"#!/bin/sh\ncd '{setup.directory}'\n"
            "sockets=$(ls -l /proc/$$/fd | grep -c socket:)\n"
            """printf '{"pid": %s, "sockets": %s, "words": "%s", "info": %s}\\n' """
            f'$$ "$sockets" "$* $COLOUR" "$KUBERNETES_EXEC_INFO" >>runs\n{script}\n',
        ).chmod(0o700)
        self.entry: Object = {
            "apiVersion": EXEC_API,
            "command": "bin/login",
            "interactiveMode": "Never",
        }
        setup.use(user={"exec": self.entry})

    def answer(self, **status: str) -> None:
        self._setup.write("answer", credential(**status))

    def runs(self) -> list[Object]:
        return [json.loads(line) for line in self._runs.read_text().split("\n")[:-1]]


def credential(**status: str) -> str:
    return json.dumps({"apiVersion": EXEC_API, "kind": "ExecCredential", "status": status})


def certificate_status(pair: KeyPair) -> dict[str, str]:
    return {
        "clientCertificateData": pair.certificate.read_text(),
        "clientKeyData": pair.key.read_text(),
    }


@pytest.fixture
def setup(idle_operator: Operator, tmp_path: Path) -> Iterator[Setup]:
    with ExitStack() as resources:
        yield Setup(idle_operator, tmp_path, resources)


def assert_turned_away(operator: Operator, words: str) -> None:
    operator.start(wait=False)
    operator.wait_for_log(words)
    assert not operator.is_ready()


def test_the_files_of_a_list_are_merged(setup: Setup, idle_operator: Operator) -> None:
    """The first to set an entry wins it whole, and its paths start at its own directory."""
    first = setup.document(NO_AUTHORITY | {"certificate-authority": "ca.crt"})
    del first["users"]
    second = setup.document(
        {"tls-server-name": "wrong.test"}, {"token": "overridden", "tokenFile": "token"}
    )
    setup.write("one/ca.crt", setup.authority.certificate.read_text())
    setup.write("two/token", f" {setup.token}\n")
    paths = [
        setup.directory / "absent",
        setup.write("one/config", yaml.safe_dump(first)),
        setup.write("two/config", yaml.safe_dump(second | {"current-context": "other"})),
    ]
    idle_operator.kubeconfig = None
    idle_operator.environment["KUBECONFIG"] = ":".join(map(str, paths))

    idle_operator.start()

    assert "cannot" not in idle_operator.log.text()


def test_the_flag_comes_before_the_list_and_the_list_before_the_home(
    setup: Setup, idle_operator: Operator
) -> None:
    setup.write(".kube/config", yaml.safe_dump(setup.document()))
    broken = setup.write("broken", "users: [")
    idle_operator.environment |= {"HOME": str(setup.directory), "KUBECONFIG": str(broken)}
    idle_operator.start()
    idle_operator.stop()

    idle_operator.kubeconfig = None
    idle_operator.start(wait=False)
    assert idle_operator.wait_exit() > 0
    assert f"{broken}: line" in idle_operator.log.text()

    del idle_operator.environment["KUBECONFIG"]
    idle_operator.start()


def test_a_kubeconfig_that_cannot_work_ends_the_start(
    setup: Setup, idle_operator: Operator
) -> None:
    mistakes: dict[str, tuple[Object, Object]] = {
        "both certificate-authority and": ({"certificate-authority": "ca.crt"}, {}),
        "insecure-skip-tls-verify contradicts": ({"insecure-skip-tls-verify": True}, {}),
        "need `as`": ({}, {"token": setup.token, "as-groups": ["g"]}),
        "as must be text": ({}, {"token": setup.token, "as": 1000}),
        "absent: No such file": ({}, {"tokenFile": "absent"}),
        "larger than the limit of 1048576 bytes": ({}, {"tokenFile": "/dev/zero"}),
    }
    for words, (cluster, user) in mistakes.items():
        setup.use(cluster, user)
        idle_operator.start(wait=False)
        assert idle_operator.wait_exit() > 0
        assert words in idle_operator.log.tail(1)
    assert setup.token not in idle_operator.log.text()


def test_verification_can_be_turned_off(setup: Setup, idle_operator: Operator) -> None:
    setup.use(NO_AUTHORITY)
    assert_turned_away(idle_operator, "certificate")

    setup.use(NO_AUTHORITY | {"insecure-skip-tls-verify": True})
    idle_operator.restart()


def test_tls_server_name_is_the_name_to_verify(setup: Setup, idle_operator: Operator) -> None:
    setup.use({"tls-server-name": "wrong.test"})
    assert_turned_away(idle_operator, "wrong.test")

    uncertified = "127.0.0.2"
    server = f"https://{uncertified}:{setup.relay(uncertified).port}"
    setup.use({"server": server, "tls-server-name": "localhost"})
    idle_operator.restart()


@pytest.mark.parametrize("name", [None, "localhost"])
def test_the_server_may_be_on_ipv6(
    setup: Setup, ns: Namespace, idle_operator: Operator, name: str | None
) -> None:
    setup.use({"server": f"https://[::1]:{setup.relay('::1').port}", "tls-server-name": name})
    idle_operator.start()
    IsbRollout.create(ns)
    ns.wait_for(ISB, "default-0")


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url_beats_the_environment(
    setup: Setup, idle_operator: Operator, scheme: str
) -> None:
    proxy = setup.relay(greeting=greet_socks if scheme == "socks5" else greet_http)
    if scheme == "https":
        proxy.serve_tls(setup.authority.server("proxy"))
    server = f"localhost:{setup.plane.port}"
    setup.use({"server": f"https://{server}", "proxy-url": f"{scheme}://{LOOPBACK}:{proxy.port}"})
    idle_operator.environment["NO_PROXY"] = "*"

    idle_operator.start()

    assert proxy.asked_for == {server}


def test_the_environments_proxy_is_not_for_loopback(setup: Setup, idle_operator: Operator) -> None:
    proxy = setup.relay(greeting=greet_http)
    for name in ("HTTPS_PROXY", "https_proxy", "ALL_PROXY"):
        idle_operator.environment[name] = f"http://{LOOPBACK}:{proxy.port}"
    idle_operator.start()
    assert not proxy.asked_for


def test_impersonation_reaches_the_server_whole(setup: Setup, idle_operator: Operator) -> None:
    groups, extra = ["system:masters", "a team"], {"example.test/scope": ["one", "two"]}
    other = {"as": "deputy", "as-uid": "7", "as-groups": groups, "as-user-extra": extra}
    setup.use(user={"token": setup.plane.credentials.tokens[IMPERSONATOR]} | other)

    idle_operator.start()

    def find_deputy() -> Object | None:
        lines = setup.plane.audit.path.read_text().split("\n")[:-1]
        return next((json.loads(line) for line in lines if '"deputy"' in line), None)

    assert wait_until(find_deputy, "a request as the deputy")["impersonatedUser"] == {
        "username": "deputy",
        "uid": "7",
        "groups": [*groups, "system:authenticated"],
        "extra": extra,
    }


def test_a_rotated_certificate_gets_a_new_connection(setup: Setup, idle_operator: Operator) -> None:
    def install(pair: KeyPair) -> None:
        setup.write("client.crt", pair.certificate.read_text())
        setup.write("client.key", pair.key.read_text())

    install(Authority(setup.directory / "stranger").client(OPERATOR))
    setup.use(user={"client-certificate": "client.crt", "client-key": "client.key"})
    assert_turned_away(idle_operator, "cannot log in")

    install(setup.authority.client(OPERATOR))
    idle_operator.wait_ready()


class OperatorInPod(Operator):
    """Sees `secrets` where a pod has its service account, in a mount namespace of its own."""

    secrets: Path

    def _command(self) -> list[str | Path]:
        place = "/var/run/secrets/kubernetes.io"
        script = (
            f"mount -n -t tmpfs tmpfs /var/run && mkdir -p {place} &&"
            f' ln -s "$0" {place}/serviceaccount && exec setpriv --pdeathsig KILL "$@"'
        )
        return [*OWN_MOUNTS, "sh", "-c", script, self.secrets, *super()._command()]


@pytest.mark.parametrize("host", [LOOPBACK, "::1"])
def test_a_pod_logs_in_with_its_rotating_token(setup: Setup, host: str) -> None:
    if subprocess.run([*OWN_MOUNTS, "true"], capture_output=True, check=False).returncode != 0:
        pytest.skip("this system does not let you create user and mount namespaces")
    shutil.copy(setup.authority.certificate, setup.directory / "ca.crt")
    setup.write("token", "expired")
    with OperatorInPod(setup.plane, "pod") as pod:
        pod.secrets, pod.kubeconfig = setup.directory, None
        pod.environment["KUBERNETES_SERVICE_HOST"] = host
        pod.environment["KUBERNETES_SERVICE_PORT"] = str(setup.relay(host).port)
        assert_turned_away(pod, "cannot log in")

        setup.write("token", setup.token)
        pod.wait_ready()


def test_a_plugin_runs_once_with_all_that_it_is_due(setup: Setup, idle_operator: Operator) -> None:
    plugin = Plugin(setup)
    plugin.answer(token=setup.token, expirationTimestamp=FUTURE)
    extras = {
        "args": ["--for", "me"],
        "env": [{"name": "COLOUR", "value": "red"}],
        "provideClusterInfo": True,
    }
    authority = setup.authority.certificate
    setup.use(
        NO_AUTHORITY | {"certificate-authority": str(authority)}, {"exec": plugin.entry | extras}
    )

    idle_operator.start()

    [run] = plugin.runs()
    cluster = run["info"]["spec"]["cluster"]
    assert run["words"] == "--for me red"
    assert (run["info"]["apiVersion"], run["info"]["spec"]["interactive"]) == (EXEC_API, False)
    assert cluster["server"] == setup.plane.url
    assert base64.b64decode(cluster["certificate-authority-data"]) == authority.read_bytes()


def test_a_plugin_runs_again_once_its_token_has_expired(
    setup: Setup, ns: Namespace, idle_operator: Operator
) -> None:
    plugin = Plugin(setup)
    plugin.answer(token=setup.token, expirationTimestamp=PAST)
    idle_operator.start()
    before = len(plugin.runs())

    IsbRollout.create(ns)

    ns.wait_for(ISB, "default-0")
    assert len(plugin.runs()) > before
    # The first run came before any connection to the server, which no later one may inherit.
    assert len({run["sockets"] for run in plugin.runs()}) == 1


@pytest.mark.parametrize("first", ["token", "certificate", "no certificate"])
def test_a_plugin_runs_again_when_its_credential_is_no_good(
    setup: Setup, idle_operator: Operator, first: str
) -> None:
    stranger = certificate_status(Authority(setup.directory / "stranger").client(OPERATOR))
    answers = {
        "token": {"token": "revoked"},
        "certificate": stranger,
        "no certificate": stranger | {"clientCertificateData": "garbage"},
    }
    plugin = Plugin(setup)
    plugin.answer(**answers[first], expirationTimestamp=FUTURE)
    assert_turned_away(idle_operator, "retrying")

    plugin.answer(**certificate_status(setup.authority.client(OPERATOR)))
    idle_operator.wait_ready()


def test_a_failing_plugin_is_explained_and_tried_again(
    setup: Setup, idle_operator: Operator
) -> None:
    scripts = {
        "exit status 3": "exit 3",
        "printed more than 1048576 bytes": "exec cat /dev/zero",
        "printed no ExecCredential": f"echo {setup.token}",
        "did not answer in": f"echo '{credential(token='t').replace('/v1', '/v1beta1')}'",
        "neither a token nor": f"echo '{credential(clientKeyData='k')}'",
        "not an RFC 3339 time": f"echo '{credential(token='t', expirationTimestamp='soon')}'",
    }
    plugin = Plugin(setup, ". ./script")
    for words, script in scripts.items():
        idle_operator.stop()
        setup.write("script", script)
        assert_turned_away(idle_operator, words)

    plugin.answer(token=setup.token)
    setup.write("script", "cat answer")
    idle_operator.wait_ready()
    assert setup.token not in idle_operator.log.text()


def test_a_missing_plugin_shows_its_hint(setup: Setup, idle_operator: Operator) -> None:
    missing = {"command": "bin/absent", "installHint": "ask the platform team"}
    setup.use(user={"exec": Plugin(setup).entry | missing})
    assert_turned_away(idle_operator, "ask the platform team")


def test_a_slow_plugin_holds_up_neither_probes_nor_a_stop(
    setup: Setup, idle_operator: Operator
) -> None:
    plugin = Plugin(setup)
    os.mkfifo(setup.directory / "answer")
    idle_operator.start(wait=False)
    [run] = wait_until(plugin.runs, "the plugin to start")

    wait_until(lambda: answers_ok(idle_operator.probe_port, "/healthz"), "the probe")
    assert idle_operator.probe("/readyz")[0] == HTTPStatus.SERVICE_UNAVAILABLE

    idle_operator.stop()
    assert not Path(f"/proc/{run['pid']}").exists()


@pytest.mark.parametrize("mode", ["IfAvailable", "Always"])
def test_a_person_logs_in_on_the_terminal(setup: Setup, ns: Namespace, mode: str) -> None:
    plugin = Plugin(setup, 'echo Password: >&2; read -r word; [ "$word" = sesame ] && cat answer')
    plugin.answer(token=setup.token)
    setup.use(user={"exec": plugin.entry | {"interactiveMode": mode}})
    cli = Cli(setup.directory).on(ns, setup.directory / "config")

    with cli.in_terminal("status") as terminal:
        terminal.expect("Password:")
        terminal.enter("sesame")
        assert terminal.finish() == 0

    assert "No rollouts" in terminal.text
    assert [run["info"]["spec"]["interactive"] for run in plugin.runs()] == [True]


def test_a_plugin_that_needs_a_person_serves_neither_a_script_nor_the_operator(
    setup: Setup,
) -> None:
    plugin = Plugin(setup)
    setup.use(user={"exec": plugin.entry | {"interactiveMode": "Always"}})
    cli = Cli(setup.directory, "--kubeconfig", setup.directory / "config")

    assert "interactiveMode Always" in cli.fails("status")
    with cli.in_terminal(
        "run", "--metrics-bind-address=0", "--health-probe-bind-address=0"
    ) as terminal:
        assert terminal.finish() == 1
    assert "interactiveMode Always" in terminal.text
    assert not plugin.runs()
