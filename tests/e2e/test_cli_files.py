"""`validate`, `hash` and `wrap`, and how every command reads files."""

import json
import textwrap

import pytest
import yaml

from tests.bench.fleet import isb_rollout, rollout_of
from tests.bench.fleet import pipeline_spec as fleet_spec
from tests.cluster.kinds import PIPELINE_ROLLOUT, SECRET
from tests.cluster.objects import Object, dig, load_objects
from tests.cluster.paths import MANIFESTS, NUMAFLOW_DATA, TOOLS
from tests.cluster.wait import wait_until
from tests.e2e.harness.cli import Cli, assert_golden, manifest, stream
from tests.e2e.harness.controllers import ControllerRollout
from tests.e2e.harness.manifests import run
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.riders import rider
from tests.e2e.harness.rollouts import IsbRollout, MonoVertexRollout, PipelineRollout
from tests.e2e.harness.specs import RPU, numaflow_examples

EXAMPLES = MANIFESTS / "examples"
OTHER_KIND = "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}\n"


def rollout(name: str, extra: str = "{}") -> str:
    """`extra` is YAML for a field that Numaflow does not know, which may hold anything."""
    return f"""\
apiVersion: numaplane.numaproj.io/v1alpha1
kind: PipelineRollout
metadata:
  name: {name}
spec:
  pipeline:
    spec:
      vertices:
      - name: in
        source: {{generator: {{rpu: 5}}}}
      - name: out
        sink: {{log: {{}}}}
      edges:
      - {{from: in, to: out}}
      extra: {extra}
"""


def as_json(name: str) -> str:
    return json.dumps(yaml.safe_load(rollout(name, '[1.0, 2.5, "é😀/"]')), indent="\t")


def listed(*documents: str) -> str:
    items = "".join(f"-\n{textwrap.indent(each, '  ')}" for each in documents)
    return f"apiVersion: v1\nkind: List\nitems:\n{items}"


EXTRAS = {
    "booleans": "[yes, no, on, off, y, N, True, 'yes', oN]",
    "integers": "[010, 0o17, 0x1f, 0b11, 1_000, +5, -0, 08, 9007199254740993, 12:30]",
    "floats": "[1e3, 1E-3, 1.0, .5, 5., 0.1, 1e21, 18446744073709551616, 1.2.3]",
    "dates": "[2024-01-31, 2024-01-31T10:00:00Z, 2024-1-2 3:04:05, 2024-13-45]",
    "nulls": "{a: null, b: ~, c: , d: [null, 1], e: [{f: null}]}",
    "keys": "{yes: 1, 010: 2, 1.5: 3, 2024-01-31: 4}",
    "tags": "[!!str 5, !!float 1, !!int '7', !!binary aGk=]",
    "anchors": "{a: &a {x: 1, z: 2}, b: *a, c: {<<: *a, x: 3}, d: {x: 4, <<: [{z: 5}, *a]}}",
    "escapes": r'["\t\u00e9\U0001F600\e", "<&>", é]',
    "block": "|\n        one # no comment\n          two\n",
    "folded": ">-\n        one\n        two\n\n        three",
    "comments": "5 # five\n# the end",
}
BLOCK = EXTRAS["block"]

FORMS: dict[str, bytes] = {
    **{f"{name}.yaml": rollout(name, extra).encode() for name, extra in EXTRAS.items()},
    "several.yaml": f"---\n{rollout('one')}---\n---\n# none\n--- # next\n{rollout('two')}".encode(),
    "list.yml": listed(rollout("item-a"), OTHER_KIND, rollout("item-b")).encode(),
    "plain.json": as_json("json").encode(),
    "stream.json": (as_json("json-a") + as_json("json-b")).encode(),
    "bom.json": as_json("json-bom").encode("utf-8-sig"),
    "utf-16.json": as_json("json-utf-16").encode("utf-16"),
    "bom.yaml": rollout("bom", "é").encode("utf-8-sig"),
    "crlf.yaml": f"---\n{rollout('crlf', BLOCK)}".replace("\n", "\r\n").encode(),
    "no-newline.yaml": rollout("no-newline", BLOCK).rstrip().encode(),
    "utf-16-le.yaml": ("\ufeff" + rollout("little", "é😀")).encode("utf-16-le"),
    "utf-16-be.yaml": ("\ufeff" + rollout("big", "é😀")).encode("utf-16-be"),
}


@pytest.mark.usefixtures("operator")
def test_the_hash_is_the_operators_for_every_form_of_file(cli: Cli, ns: Namespace) -> None:
    for name, content in FORMS.items():
        (cli.home / name).write_bytes(content)
    ns.kubectl("apply", "-f", cli.home)

    def reported() -> dict[str, str] | None:
        rollouts = ns.list(PIPELINE_ROLLOUT)
        hashes = {it["metadata"]["name"]: dig(it, "status", "specHash") for it in rollouts}
        return hashes if all(hashes.values()) else None

    printed = {it["name"]: it["hash"] for it in cli.json("hash", "-f", ".")["rollouts"]}
    assert len(printed) > len(FORMS)
    assert printed == wait_until(reported, "every rollout to have a hash")


def test_hash_prints_a_line_per_rollout(cli: Cli) -> None:
    files = ("-f", EXAMPLES / "isbservicerollout.yaml", "-f", "-")
    text = cli("hash", *files, stdin=rollout("piped"))
    assert_golden("hash.txt", text + cli("hash", *files, "-o", "json", stdin=rollout("piped")))


def test_a_directory_is_read_as_kubectl_reads_it(cli: Cli) -> None:
    (cli.home / "below").mkdir()
    for name in ("b.yaml", "a.yml", "c.txt", "below/d.yaml"):
        (cli.home / name).write_text(rollout(name.removeprefix("below/")[0]))

    def names(*flags: str) -> list[str]:
        return [it["name"] for it in cli.json("hash", "-f", ".", *flags)["rollouts"]]

    assert names() == ["a", "b"]
    assert names("-R") == ["a", "b", "d"]


def test_validate_places_every_problem(cli: Cli) -> None:
    broken = rollout("broken").replace("rpu: 5", "rpu: many").replace("to: out", "to: nowhere")
    (cli.home / "a.yaml").write_text(f"{rollout('sound')}---\n{broken}")
    (cli.home / "b.yaml").write_text(listed(rollout('"\\e[31mred"')))
    ill_typed = manifest(PipelineRollout, edits={RPU: True}, heal={"mode": "Never"})
    (cli.home / "c.json").write_text(json.dumps(ill_typed, indent=2))

    assert_golden("validate.txt", cli("validate", "-f", ".", status=1))
    assert_golden("validate.json", cli("validate", "-f", "c.json", "-o", "json", status=1))


def test_the_examples_are_valid(cli: Cli) -> None:
    declared = [it for path in EXAMPLES.glob("*.yaml") for it in load_objects(path)]
    count = sum(it["kind"].endswith("Rollout") for it in declared)
    verdict = cli("validate", "--strict", "-f", EXAMPLES)
    assert verdict == f"{count} rollouts, 1 policy and 3 ConfigMaps valid\n"


def test_every_kind_is_validated_and_hashed(cli: Cli) -> None:
    secret = rider(SECRET, "{{.vertex-name}}", stringData={"token": "hush"})
    bad = stream(
        manifest(MonoVertexRollout, edits={"sink": None}),
        manifest(ControllerRollout, edits={"version": 1.5}),
        manifest(PipelineRollout, riders=[secret], strategy={"upgradeStrategy": "canary"}),
    )
    report = cli.json("validate", "-f", "-", stdin=bad, status=1)
    assert {(it["line"], it["path"].partition(".definition")[0]) for it in report["problems"]} == {
        (1, "spec.monoVertex.spec.sink"),
        (2, "spec.controller.version"),
        (3, "spec.riders[0]"),
        (3, "spec.strategy.upgradeStrategy"),
    }
    assert "hush" not in str(report)

    versions = (manifest(ControllerRollout, edits={"version": it}) for it in ("1", "2"))
    hashed = cli.json("hash", "-f", "-", stdin=stream(manifest(MonoVertexRollout), *versions))
    assert len({it["hash"] for it in hashed["rollouts"]}) == 3


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"kind: A\nb: [1\nc: 2\n", "line 3: did not find expected ',' or ']'"),
        (b"kind: A\nb:\n\tc: 1\n", "line 3: found a tab"),
        (b"```yaml\nkind: A\n```\n", "line 1: text that starts with `"),
        (b"kind: A\nb: caf\xe9 noir\n", "line 2: invalid trailing UTF-8"),
        (b"kind: A\nb: *c\n", "line 2: the alias *c"),
        (b"kind: A\n---\njust text\n", "line 3: expected an object"),
        (b"# values\nreplicas: 3\n", "line 2: kind is missing"),
        (b"apiVersion: v1\nkind: PipelineRollout\n", 'line 1: a PipelineRollout needs "apiVersion'),
        (b'{"kind": "A"}\n{"kind": }\n', "line 2: this is not a JSON object"),
    ],
    ids=["syntax", "tab", "fence", "Latin-1", "alias", "text", "no kind", "version", "JSON"],
)
def test_what_is_unreadable_gets_file_line_and_cause(
    cli: Cli, content: bytes, complaint: str
) -> None:
    (cli.home / "bad.yaml").write_bytes(content)
    assert cli.fails("validate", "-f", "bad.yaml").startswith(f"trimtab: bad.yaml: {complaint}")


def test_no_rollout_is_skipped_in_silence(cli: Cli) -> None:
    def isb(**fields: object) -> str:
        return stream(manifest(IsbRollout) | fields)

    assert 'no kind "ISBRollout"' in cli.fails("hash", "-f", "-", stdin=isb(kind="ISBRollout"))
    assert "needs metadata.name" in cli.fails("hash", "-f", "-", stdin=isb(metadata={}))


def plain_pipeline(spec: Object, **metadata: object) -> Object:
    head = {"apiVersion": "numaflow.numaproj.io/v1alpha1", "kind": "Pipeline"}
    return head | {"metadata": {"name": "plain"} | metadata, "spec": spec}


def test_wrap_keeps_what_was_declared(cli: Cli) -> None:
    """Guards go onto the rollout, and what a deployer tracks its objects by goes nowhere."""
    annotations = {
        "note": "on",
        "argocd.argoproj.io/sync-options": "Prune=false",
        "argocd.argoproj.io/sync-wave": "2",
        "helm.sh/resource-policy": "keep",
        "argocd.argoproj.io/tracking-id": "shop:numaflow.numaproj.io/Pipeline:shop/plain",
        "meta.helm.sh/release-name": "shop",
        "kubectl.kubernetes.io/last-applied-configuration": "{}",
    }
    labels = {
        "team": "a",
        "kustomize.toolkit.fluxcd.io/prune": "disabled",
        "kustomize.toolkit.fluxcd.io/name": "shop",
        "app.kubernetes.io/instance": "shop",
        "app.kubernetes.io/managed-by": "Helm",
    }
    live = plain_pipeline(
        PipelineRollout.default_spec,
        namespace="shop",
        uid="1",
        labels=labels,
        annotations=annotations,
    )
    isb = plain_pipeline(IsbRollout.default_spec) | {"kind": "InterStepBufferService"}
    mono = plain_pipeline(MonoVertexRollout.default_spec) | {"kind": "MonoVertex"}
    source = stream(isb, live | {"status": {"phase": "Running"}}, yaml.safe_load(OTHER_KIND), mono)

    result = cli.run("wrap", "-f", "-", stdin=source)

    assert_golden("wrap.yaml", result.stdout)
    assert result.stderr == "trimtab: <stdin>:3: skipped ConfigMap other\n"
    assert "found none" in cli.fails("wrap", "-f", "-", stdin=OTHER_KIND)


def test_what_wrap_writes_reads_back_the_same(cli: Cli) -> None:
    texts = [
        *("", " ", "yes", "y", "~", "null", "010", "1e3", "1_0", ".inf", "<<", "=", "-", "---"),
        *("2024-01-31", "1:30", "a: b", "a #b", "*a", "{{.pipeline-name}}", " a ", "é😀", "'\""),
        *("a\nb", "a\n\n", "\n a", "\ta\nb", "a \nb", "a\r\nb", "a\x85b", "a\u2028b", "\x1b\x9b"),
    ]
    spec = {"texts": texts, "keys": dict.fromkeys(texts, 1), "others": [0.1, 1 / 3, True, [], {}]}
    source = stream(plain_pipeline(spec))
    written = cli("wrap", "-f", "-", stdin=source)

    kubectl = (TOOLS / "kubectl", "--kubeconfig", "/dev/null", "label", "--local", "-f", "-", "a=b")
    by_kubectl = json.loads(run(*kubectl, "-o", "json", stdin=written, env=cli.environment))
    assert by_kubectl["spec"]["pipeline"]["spec"] == spec
    assert yaml.safe_load(written)["spec"]["pipeline"]["spec"] == spec
    as_list = cli("wrap", "-f", "-", "-o", "json", stdin=source)
    assert cli("hash", "-f", "-", stdin=written) == cli("hash", "-f", "-", stdin=as_list)
    assert "- 0.1\n" in written


def test_numaflows_examples_wrap_and_validate(cli: Cli) -> None:
    examples = [
        it
        for kind in ("Pipeline", "MonoVertex", "InterStepBufferService")
        for it in numaflow_examples(kind)
    ]
    if not examples:
        pytest.skip(f"Numaflow's examples are not in {NUMAFLOW_DATA}")
    wrapped = cli.run("wrap", "-f", NUMAFLOW_DATA / "examples").stdout
    # Several have the same name.
    apart = [
        it | {"metadata": it["metadata"] | {"namespace": f"n{number}"}}
        for number, it in enumerate(yaml.safe_load_all(wrapped))
    ]
    report = cli("validate", "--strict", "-f", "-", stdin=stream(*apart))
    assert report == f"{len(examples)} rollouts valid\n"


@pytest.mark.parametrize("head", ["a: [", '{"a": ['], ids=["yaml", "json"])
def test_a_huge_document_is_refused(cli: Cli, head: str) -> None:
    tail = "{}]}" if head.startswith("{") else "{}]"
    for count, complaint in ((10_000_000, "more than 16 MiB"), (1_100_000, "2000000 values")):
        assert complaint in cli.fails("validate", "-f", "-", stdin=head + "{}," * count + tail)


def test_the_limit_is_for_each_document(cli: Cli) -> None:
    padded = "---\n".join(rollout(f"a{number}", "x" * 1_000_000) for number in range(20))
    assert "20 rollouts valid" in cli("validate", "-f", "-", stdin=padded)


def test_problems_in_a_json_list_have_their_lines(cli: Cli) -> None:
    items = [manifest(PipelineRollout, name) for name in ("a", "B", "c", "D")]
    text = json.dumps({"kind": "List", "items": [{"kind": "List", "items": items}]}, indent=1)
    problems = cli.json("validate", "-f", "-", stdin=text, status=1)["problems"]
    lines = [text.splitlines()[each["line"] - 1].strip() for each in problems]
    assert lines == ['"name": "B"', '"name": "D"']


def test_the_fleet_of_the_benchmark_is_valid(cli: Cli) -> None:
    """The benchmark would wait for hours for one that is not."""
    rollouts = [isb_rollout(), *(rollout_of(f"p{n}", fleet_spec("p", n)) for n in (3, 6, 12))]
    assert cli("validate", "-f", "-", stdin=stream(*rollouts)) == "4 rollouts valid\n"
