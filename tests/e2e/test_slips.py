"""Slips in files, and on their way through a real API server. test_slips.c has the rules."""

import json

import jsonschema
import pytest
import yaml

from tests.cluster.crds import install, schemaless_crd
from tests.cluster.objects import Object, condition, dig, load_objects
from tests.cluster.paths import MANIFESTS, NUMAFLOW_DATA
from tests.cluster.wait import wait_until
from tests.e2e.harness.cli import Cli, assert_golden, manifest, stream
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.rollouts import PipelineRollout
from tests.e2e.harness.specs import IMAGE

SOUND = (MANIFESTS / "examples" / "pipelinerollout.yaml").read_text()
SCHEMAS = {
    "pipeline": "pipelinerollout",
    "monovertex": "monovertexrollout",
    "isb": "isbservicerollout",
    "controller": "numaflowcontrollerrollout",
}

SLIPS = """\
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: orders
  annotations:
    numaplane.numaproj.io/suspended: "true"
    numaplane.numaproj.io/allow-data-loss: true
spec:
  heals: {mode: Warn}
  pipeline:
    lifecycle: {desiredPhase: Paused}
    strategy: {upgradeStrategy: progressive}
    spec:
      vertices:
      - name: in
        source: {}
        scael: {min: 1}
      - name: out
        sink: {log: {}}
        limits: {readBatchSize: 5}
        novelty: 1
        limits: {readTimeout: 1s}
      edges:
      - from: in
        to: out
        onFull: discard
        condtions: {tags: {values: [a]}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: numaplane-controller-config
data:
  config.yaml: |
    logLevel: loud
    defaultUpgradeStartegy: progressive
    keepUndrainedPipelines: true
    permittedRiders: PodDisruptionBudget
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: strategy
  labels:
    numaplane.numaproj.io/config: namespace-config
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: rules
  labels:
    numaplane.numaproj.io/config: usde-config
data:
  monoVertex: "{}"
  pipeline: |
    dataLoss:
    - path: spec.edges
      includeSubfield: true
---
apiVersion: v1
kind: Configmap
metadata:
  name: outer
  labels:
    numaplane.numaproj.io/config: namespace-level-config
upgradeStrategy: progressive
"""


def test_each_slip_has_its_file_line_and_what_was_meant(cli: Cli) -> None:
    (cli.home / "slips.yaml").write_text(SLIPS)
    assert_golden("slips.txt", cli("validate", "-f", "slips.yaml", status=1))


def test_another_unknown_field_fails_only_strictly(cli: Cli) -> None:
    files = stream(manifest(PipelineRollout, edits={"novelty": 1}))
    report = cli.json("validate", "-f", "-", stdin=files)
    assert [it["path"] for it in report["warnings"]] == ["spec.pipeline.spec.novelty"]
    strict = cli.json("validate", "--strict", "-f", "-", stdin=files, status=1)
    assert (strict["problems"], strict["warnings"]) == (report["warnings"], [])


def test_a_repository_is_read_past_what_is_not_ours(cli: Cli) -> None:
    for directory in ("chart", "overlay"):
        (cli.home / directory).mkdir()
    others = {
        "kustomization.yaml": "patches: [{target: {kind: PipelineRollout}}]",
        "overlay/kustomization.yaml": "patches: [{path: patch.yaml}]",
        "overlay/patch.yaml": SOUND.partition("spec:")[0],
        "overlay/its-own.yaml": SOUND,
        "values.yaml": "operator: numaplane",
        "package.json": '{"name": "x"}',
        "broken.yaml": "a: [",
        "chart/Chart.yaml": "name: x",
        "chart/rollout.yaml": "kind: PipelineRollout\n{{ if .Values.x }}",
    }
    for name, text in (others | {"a.yaml": SOUND}).items():
        (cli.home / name).write_text(text)
    result = cli.run("validate", "-R", "-f", ".")
    assert result.stdout == "2 rollouts valid\n"
    assert "skipped the Helm chart ./chart" in result.stderr
    assert "is a Helm chart" in cli.fails("plan", "-f", "chart", "--from", "chart")

    (cli.home / "b.yaml").write_text(SOUND)
    (twice,) = cli.json("validate", "-f", ".", status=1)["problems"]
    assert twice["file"] == "./b.yaml"
    assert "declared twice, so that the one in ./a.yaml:" in twice["message"]


def test_a_no_break_space_is_named_wherever_it_stands(cli: Cli) -> None:
    lines = yaml.safe_dump(manifest(PipelineRollout), sort_keys=False).splitlines()
    for number, line in enumerate(lines):
        for spoilt in {line.replace(": ", ":\xa0"), line.replace(" ", "\xa0", 1)} - {line}:
            text = "\n".join([*lines[:number], spoilt, *lines[number + 1 :]])
            said = cli.attempt("validate", "-f", "-", stdin=text)
            told = said.stdout + said.stderr
            assert said.returncode != 0, spoilt
            assert "a no-break space" in told, told
            assert f"line {number + 1} has" in told or f"<stdin>:{number + 1}:" in told, told


def test_under_github_actions_errors_are_annotations(cli: Cli) -> None:
    cli.environment["GITHUB_ACTIONS"] = "true"
    (cli.home / "a,b.yaml").write_text(SLIPS)
    lines = cli.run("validate", "-f", ".", status=1).stderr.splitlines()
    assert "::error title=Trimtab,file=a%2Cb.yaml,line=9::PipelineRollout orders: spec.heals" in (
        "\n".join(lines)
    )
    assert sum(it.startswith("::warning ") for it in lines) == 1
    (cli.home / "a,b.yaml").write_text("kind: PipelineRollout\na: [")
    assert cli.fails("plan", "-f", ".", "--from", ".").startswith("::error title=Trimtab,file=a%2C")


def schema_of(rollout: Object) -> jsonschema.Draft7Validator:
    path = MANIFESTS / "schemas" / f"{rollout['kind'].lower()}_v1alpha1.json"
    return jsonschema.Draft7Validator(json.loads(path.read_text()))


@pytest.mark.parametrize("kind", SCHEMAS)
def test_the_published_schemas_are_current(cli: Cli, kind: str) -> None:
    published = (MANIFESTS / "schemas" / f"{SCHEMAS[kind]}_v1alpha1.json").read_text()
    assert published == cli("schema", kind), "run `make schemas`"
    jsonschema.Draft7Validator.check_schema(json.loads(published))


def test_the_schemas_take_the_examples_and_refuse_slips(cli: Cli) -> None:
    examples = [it for path in (MANIFESTS / "examples").glob("*.yaml") for it in load_objects(path)]
    if NUMAFLOW_DATA.exists():
        examples += yaml.safe_load_all(cli.run("wrap", "-f", NUMAFLOW_DATA / "examples").stdout)
    for each in examples:
        if each["kind"].endswith("Rollout"):
            schema_of(each).validate(each)

    slipped = next(yaml.safe_load_all(SLIPS))
    refused = " ".join(it.message for it in schema_of(slipped).iter_errors(slipped))
    for word in ("heals", "lifecycle", "strategy", "scael", "condtions", "discard"):
        assert f"'{word}'" in refused


def apply_as_argocd(ns: Namespace, rollout: Object) -> None:
    """It does not ask the server to refuse unknown fields."""
    ns.kubectl("apply", "--validate=ignore", "-f", "-", stdin=stream(rollout))


def test_a_slip_that_the_server_drops_is_still_seen(pipeline: PipelineRollout) -> None:
    apply_as_argocd(pipeline.ns, manifest(PipelineRollout, heals={"mode": "Warn"}))
    assert 'did you mean "heal"?' in pipeline.wait_condition("SpecWarning", "True")

    new: Object = {IMAGE: "cat:v2"}
    apply_as_argocd(pipeline.ns, manifest(PipelineRollout, edits=new, heals={"mode": "Warn"}))
    assert "spec.heals" in pipeline.wait_phase("Failed")["message"]
    assert pipeline.child_value(IMAGE) == "cat:v1"

    apply_as_argocd(pipeline.ns, manifest(PipelineRollout, edits=new, heal={"mode": "Warn"}))
    pipeline.wait_settled()
    assert pipeline.child_value(IMAGE) == "cat:v2"
    assert condition(pipeline.get(), "SpecWarning")["status"] == "False"


@pytest.mark.private_plane
def test_a_field_that_the_clusters_crd_knows_is_no_concern(pipeline: PipelineRollout) -> None:
    """`watermarks` would be a near miss."""
    api = pipeline.ns.plane.api
    newer = schemaless_crd(pipeline.child_kind)
    anything = {"x-kubernetes-preserve-unknown-fields": True}
    known = ("vertices", "edges", "lifecycle", "interStepBufferServiceName", "watermarks")
    spec = dig(newer["spec"]["versions"][0], "schema", "openAPIV3Schema", "properties")
    spec["spec"] = {"type": "object", "properties": dict.fromkeys(known, anything)}
    install(api, [newer])
    probe = ("patch", "pipeline", "hello-0", "--dry-run=server", "-o", "json", "--type=merge")
    wait_until(
        lambda: "novelty" not in pipeline.ns.kubectl(*probe, "-p", '{"spec": {"novelty": 1}}'),
        "the server to prune",
    )

    pipeline.update({"watermarks": 1, "novelty": 1})
    assert pipeline.wait_settled()["spec"]["watermarks"] == 1
    warning = pipeline.wait_condition("SpecWarning", "True")
    assert "novelty" in warning
    assert "watermarks" not in warning
