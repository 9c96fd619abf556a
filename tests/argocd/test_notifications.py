"""The triggers of manifests/argocd, in ArgoCD's notifications controller."""

from collections.abc import Callable, Iterator
from http import HTTPStatus

import pytest

from tests.argocd.application import Application
from tests.argocd.installation import ArgoCd
from tests.argocd.objects import TO_NOWHERE, in_wave, isb, pipeline
from tests.cluster.kinds import CONFIG_MAP
from tests.cluster.programs import Simulator
from tests.cluster.wait import wait_until
from tests.e2e.harness.manifests import manifest
from tests.e2e.harness.messages import stall
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.parallel import in_namespaces
from tests.e2e.harness.rollouts import PipelineRollout
from tests.e2e.harness.server import Handler, TlsServer
from tests.e2e.harness.specs import GRACE, IMAGE, pipeline_spec

TRIGGERS = ("failed", "blocked", "rolled-back", "awaiting-approval")


class Inbox(TlsServer):
    """A webhook for each trigger."""

    def __init__(self, argocd: ArgoCd) -> None:
        super().__init__(argocd.plane, _Receiver)
        self.received: list[tuple[str, str]] = []

    def about(self, app: Application) -> dict[str, str]:
        """The messages about an Application, by trigger."""
        return {trigger: text for trigger, text in self.received if app.name in text}


class _Receiver(Handler):
    server: Inbox

    def do_GET(self) -> None:
        self.server.received.append((self.path.lstrip("/"), self.read_body().decode()))
        self.send_json(HTTPStatus.OK, b"{}")


@pytest.fixture
def inbox(argocd: ArgoCd) -> Iterator[Inbox]:
    with Inbox(argocd) as server:
        webhooks = {f"service.webhook.{it}": f"url: {server.url}/{it}" for it in TRIGGERS}
        argocd.ns.patch(CONFIG_MAP, "argocd-notifications-cm", {"data": webhooks})
        argocd.apply_patch("argocd-notifications-cm")
        argocd.start_notifications()
        yield server


@pytest.mark.parametrize("scripts", ["ours"])
@pytest.mark.usefixtures("operator")
def test_each_trigger_fires_for_its_own_trouble(
    argocd: ArgoCd, inbox: Inbox, simulator: Simulator
) -> None:
    # Beside the rollouts is an object with no API group and no health.
    others = (isb(), manifest(CONFIG_MAP, "settings"))

    def fail(app: Application) -> str:
        # The sync fails before it gets to this one, whose health thus has no message.
        app.commit(*others, pipeline(TO_NOWHERE), in_wave(1, pipeline(name="later")))
        return "Failed: "

    def block(app: Application) -> str:
        stall(simulator, PipelineRollout(app.ns))
        app.commit(*others, pipeline(pipeline_spec() | {GRACE: 1}))
        app.wait_health("hello", "Progressing", "Blocked: ")
        return "Blocked: "

    def roll_back(app: Application) -> str:
        app.commit(*others, pipeline({IMAGE: "cat:v2"}))
        app.wait_done()
        app.press(PipelineRollout.kind, "hello", "abort")
        return "RolledBack: "

    def await_approval(app: Application) -> str:
        app.commit(*others, pipeline({IMAGE: "cat:v2"}, strategy={"approveFrom": "risky"}))
        return "AwaitingApproval: "

    def check(ns: Namespace, case: tuple[str, Callable[[Application], str]]) -> None:
        trigger, cause = case
        app = Application(argocd, ns)
        app.commit(*others, pipeline({GRACE: 1}))
        app.annotate(
            {f"notifications.argoproj.io/subscribe.on-trimtab-{it}.{it}": "" for it in TRIGGERS}
        )
        app.wait_done()

        word = cause(app)

        messages = wait_until(lambda: inbox.about(app), f"a message about {app.name}")
        assert [*messages] == [trigger]
        heading, line = messages[trigger].splitlines()
        assert heading == f"Application {app.name} needs attention:"
        assert line.startswith(f"PipelineRollout {ns.name}/hello: {word}")

    causes = zip(TRIGGERS, (fail, block, roll_back, await_approval), strict=True)
    in_namespaces(argocd.plane, {case[0]: case for case in causes}, check)
