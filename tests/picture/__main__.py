"""Puts a few rollouts into telling states, with the simulator, and draws what the command shows."""

from tests.cluster.paths import REPOSITORY
from tests.cluster.programs import RATE_ANNOTATION, Simulator
from tests.cluster.stack import running_stack
from tests.e2e.harness.cli import Cli
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout
from tests.e2e.harness.specs import GRACE, RPU, pipeline_spec
from tests.e2e.harness.trials import progressive, set_image
from tests.picture.svg import svg

PICTURE = REPOSITORY / "docs" / "status.svg"


def main() -> None:
    with running_stack() as (plane, _, simulator):
        ns = Namespace(plane, "shop")
        IsbRollout.settled(ns)
        MonoVertexRollout.settled(ns, "clicks")
        PipelineRollout.settled(ns, "invoices")
        _roll_back(ns, "returns")
        _put_on_trial(ns, "payments")
        _drain(ns, "orders", simulator)
        with Cli(plane.directory).on(ns).in_terminal("status") as terminal:
            if terminal.finish() != 0:
                raise SystemExit(terminal.text)
    PICTURE.write_text(svg(f"$ trimtab status\n{terminal.text}"))
    print(f"Wrote {PICTURE.relative_to(REPOSITORY)}")


def _roll_back(ns: Namespace, name: str) -> None:
    rollout = PipelineRollout.settled(ns, name, strategy={"onFailure": "Rollback"})
    set_image(rollout, "returns:crashes")
    rollout.wait_condition("RolledBack")
    rollout.wait_condition("ChildResourcesHealthy")


def _put_on_trial(ns: Namespace, name: str) -> None:
    rollout = PipelineRollout.settled(ns, name, strategy=progressive("0,600,300,1"))
    set_image(rollout, "payments:v2")
    rollout.wait_message("to stay healthy")


def _drain(ns: Namespace, name: str, simulator: Simulator) -> None:
    slow = {"annotations": {RATE_ANNOTATION: "40"}}
    rollout = PipelineRollout.settled(
        ns, name, spec=pipeline_spec("enrich"), edits={RPU: 1000, GRACE: 600}, metadata=slow
    )
    simulator.wait_ledger(ns.name, lambda it: it.buffered > 5000, "a backlog")
    rollout.update(pipeline_spec())
    rollout.wait_status(lambda it: it["backlog"]["emptyAt"], "draining at a known rate")


if __name__ == "__main__":
    main()
