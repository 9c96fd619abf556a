"""Each way to get Trimtab gives one that runs without the checkout.

All are made from a clone, so they test what is committed. The program is compiled once.
"""

import json
import os
import re
import shutil
import stat
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.cluster import kinds
from tests.cluster.control_plane import ControlPlane
from tests.cluster.host import LOOPBACK
from tests.cluster.paths import MANIFESTS, REPOSITORY
from tests.cluster.programs import Operator
from tests.e2e.harness import contain
from tests.e2e.harness.helm import Helm
from tests.e2e.harness.manifests import container_of, kustomize, only, run
from tests.e2e.harness.namespace import Namespace
from tests.e2e.harness.packaging import instruction, make
from tests.e2e.harness.planes import SYSTEM_NAMESPACE
from tests.e2e.harness.rollouts import IsbRollout, PipelineRollout, deploy

pytestmark = [
    pytest.mark.skipif(not (REPOSITORY / ".git").exists(), reason="there is no history to clone"),
    pytest.mark.skipif(not shutil.which("dpkg"), reason="the packages are made with dpkg"),
]

IMAGE_SIZE_LIMIT = 30 << 20


@dataclass(frozen=True)
class Products:
    prefixes: dict[str, Path]  # By where Trimtab was installed from.
    deb: Path
    rootfs: Path


class Installed(Operator):
    """The operator, started by another command than the build's own program."""

    def __init__(self, plane: ControlPlane, *command: str | Path) -> None:
        super().__init__(plane)
        self._launch = command

    def _command(self) -> list[str | Path]:
        return [*self._launch, *super()._command()[2:]]


@pytest.fixture(scope="module")
def products(tmp_path_factory: pytest.TempPathFactory) -> Products:
    """Everything installed and staged, and the trees that it came from gone."""
    home = tmp_path_factory.mktemp("packaging")
    sources = home / "sources"
    clone, build = sources / "clone", sources / "build"
    flags = f"BUILD={build}", "CFLAGS=-O0"
    prefixes = {"clone": home / "clone", "archive": home / "archive", "deb": home / "deb" / "usr"}

    run("git", "clone", "--quiet", "--depth=1", REPOSITORY.as_uri(), clone)
    make(clone, *flags, f"PREFIX={prefixes['clone']}", "install", "rootfs", "dist")

    [archive] = build.glob("dist/*.tar.gz")
    run("tar", "-xzf", archive, "-C", sources)
    unpacked = sources / archive.name.removesuffix(".tar.gz")
    # The same sources make the same objects, so those of the clone will do.
    run("diff", "--recursive", "--exclude=.git", clone, unpacked)
    make(unpacked, *flags, f"PREFIX={prefixes['archive']}", "install")

    [deb] = build.glob("dist/*.deb")
    run("dpkg-deb", "--extract", deb, prefixes["deb"].parent)

    kept = Products(prefixes, deb.rename(home / deb.name), (build / "rootfs").rename(home / "root"))
    shutil.rmtree(sources)
    return kept


@pytest.mark.usefixtures("simulator")
@pytest.mark.parametrize("origin", ["clone", "archive", "deb"])
def test_it_runs_outside_the_checkout(products: Products, ns: Namespace, origin: str) -> None:
    prefix = products.prefixes[origin]
    manifests = prefix / "share" / "trimtab" / "manifests"
    examples = manifests / "examples"
    assert only(kustomize(manifests), "Deployment")["metadata"]["name"] == "trimtab"

    with Installed(
        ns.plane, "/usr/bin/env", "--chdir=/", prefix / "bin/trimtab", "run"
    ) as operator:
        operator.start()
        ns.kubectl(
            "apply",
            "-f",
            examples / "isbservicerollout.yaml",
            "-f",
            examples / "pipelinerollout.yaml",
        )
        IsbRollout(ns).wait_settled()
        PipelineRollout(ns).wait_settled("hello-0")


@pytest.mark.parametrize("origin", ["archive", "deb"])
def test_the_chart_is_installed_whole(products: Products, tmp_path: Path, origin: str) -> None:
    chart = products.prefixes[origin] / "share" / "trimtab" / "manifests" / "chart"
    rendered = Helm(tmp_path).render(chart, controllerRollouts=True, monitoring={"alerts": True})
    assert {"CustomResourceDefinition", "PrometheusRule"} < {obj["kind"] for obj in rendered}


def test_the_deb_names_its_version_and_its_libraries(products: Products) -> None:
    program = products.prefixes["deb"] / "bin" / "trimtab"
    version, depends = (
        run("dpkg-deb", "--field", products.deb, field).strip() for field in ("Version", "Depends")
    )

    assert run(program, "version") == f"trimtab {version}\n"
    assert run(program.with_name("kubectl_complete-trimtab"), "vers") == "version\n:4\n"
    assert all(name in depends for name in ("libcurl", "libuv", "libjansson", "libyaml"))
    owners = {line.split()[1] for line in run("dpkg-deb", "--contents", products.deb).splitlines()}
    assert owners == {"root/root"}


def test_the_image_is_small_and_has_one_program(products: Products) -> None:
    files = [path for path in products.rootfs.rglob("*") if path.is_file()]

    assert sum(path.stat().st_size for path in files) < IMAGE_SIZE_LIMIT
    assert [path.name for path in files if path.parent.name in ("bin", "sbin")] == ["trimtab"]
    assert not [path for path in products.rootfs.rglob("*") if path.stat().st_mode & 0o6022]
    packages = {path.name for path in (products.rootfs / "var/lib/dpkg/status.d").iterdir()}
    licensed = {path.parent.name for path in files if path.name == "copyright"}
    assert "libc6" in packages
    assert licensed == packages | {"trimtab"}


def test_any_user_may_read_the_image_and_no_link_leaves_it(products: Products) -> None:
    for path in (products.rootfs, *products.rootfs.rglob("*")):
        assert path.resolve(strict=True).is_relative_to(products.rootfs)
        mode = path.stat().st_mode
        assert mode & stat.S_IROTH, path
        assert bool(mode & stat.S_IXOTH) == bool(mode & stat.S_IXUSR), path


def mount_service_account(plane: ControlPlane, root: Path, name: str) -> None:
    directory = root / "var/run/secrets/kubernetes.io/serviceaccount"
    directory.mkdir(parents=True)
    (directory / "token").write_text(plane.service_account_token(SYSTEM_NAMESPACE, name))
    (directory / "namespace").write_text(SYSTEM_NAMESPACE)
    shutil.copyfile(plane.credentials.authority.certificate, directory / "ca.crt")
    run("chmod", "-R", "a+rX", root / "var/run")


@pytest.mark.skipif(os.geteuid() != 0, reason="a chroot needs root")
@pytest.mark.usefixtures("simulator")
def test_the_image_runs_as_the_deployment_says(
    products: Products, ns: Namespace, tmp_path: Path
) -> None:
    plane, root, user = ns.plane, tmp_path / "root", instruction("USER")
    install = kustomize(MANIFESTS)
    account = only(install, "Deployment")["spec"]["template"]["spec"]["serviceAccountName"]
    entrypoint = json.loads(instruction("ENTRYPOINT"))
    arguments = [
        argument.replace("$(POD_NAMESPACE)", SYSTEM_NAMESPACE)
        for argument in container_of(install)["args"]
    ]
    plane.kubectl("apply", "-f", MANIFESTS / "install" / "rbac.yaml")
    shutil.copytree(products.rootfs, root)
    mount_service_account(plane, root, account)
    mark = plane.audit.mark()

    launcher = (sys.executable, "-I", contain.__file__, root, user)
    with Installed(plane, *launcher, *entrypoint, *arguments) as operator:
        operator.kubeconfig = None
        operator.environment = {
            "PATH": os.defpath,
            "KUBERNETES_SERVICE_HOST": LOOPBACK,
            "KUBERNETES_SERVICE_PORT": str(plane.port),
        }
        operator.start()
        deploy(ns)

        process = Path("/proc", str(operator.process.pid))
        status = (process / "status").read_text()
        assert re.findall(r"^[UG]id:\s+([1-9]\d*)", status, re.MULTILINE) == user.split(":")
        assert re.search(r"^CapEff:\s+0+$", status, re.MULTILINE)
        [lease] = plane.api.within(SYSTEM_NAMESPACE).list(kinds.LEASE)
        assert lease["spec"]["holderIdentity"]

    requests = plane.audit.since(mark, f"system:serviceaccount:{SYSTEM_NAMESPACE}:{account}")
    assert "pipelines" in {request.resource for request in requests if request.is_write}
