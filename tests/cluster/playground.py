"""A cluster that outlives the command that starts it.

A detached supervisor owns the processes, just as a test does, and holds a lock while it lives.
The lock says whether the cluster is up, so a stale process ID is never signalled.
"""

import fcntl
import os
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import suppress

from tests.cluster.errors import ClusterError
from tests.cluster.paths import PLAYGROUND, PROGRAMS, REPOSITORY, TOOLS
from tests.cluster.process import Log
from tests.cluster.stack import running_stack
from tests.cluster.wait import wait_until

_LOCK = PLAYGROUND / "supervisor.pid"
_KUBECONFIG = PLAYGROUND / "kubeconfig"  # Appears when all is ready.
_START_TIMEOUT = 300.0
_STOP_TIMEOUT = 90.0


def up() -> None:
    """Start the cluster, unless it is running, and say how to reach it."""
    if not _is_up():
        _start_supervisor()
    wait_until(_KUBECONFIG.exists, "the cluster to be ready", timeout=_START_TIMEOUT)
    paths = (_KUBECONFIG, PROGRAMS, TOOLS, PLAYGROUND / "kubectl-cache")
    kubeconfig, programs, tools, cache = (shlex.quote(str(path)) for path in paths)
    print(f"# The cluster is up, with logs in {PLAYGROUND}. `make down` stops it. To use it:")
    print(f'export KUBECONFIG={kubeconfig} PATH={programs}:{tools}:"$PATH" KUBECACHEDIR={cache}')


def down() -> None:
    """Stop the cluster, if it is running, and remove its files."""
    if _is_up():
        supervisor = int(wait_until(_LOCK.read_text, "the supervisor to name itself"))
        with suppress(ProcessLookupError):
            os.kill(supervisor, signal.SIGTERM)
        wait_until(lambda: not _is_up(), "the cluster to stop", timeout=_STOP_TIMEOUT)
    shutil.rmtree(PLAYGROUND, ignore_errors=True)
    print("The cluster is down.")


def supervise() -> None:
    """Run the cluster in the foreground until a signal ends it."""
    PLAYGROUND.mkdir(parents=True, exist_ok=True)
    with _LOCK.open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        lock.truncate(0)
        print(os.getpid(), file=lock, flush=True)
        with running_stack(logs=PLAYGROUND) as (plane, *_):
            _KUBECONFIG.unlink(missing_ok=True)
            _KUBECONFIG.symlink_to(plane.kubeconfig)
            while True:
                signal.pause()


def _is_up() -> bool:
    try:
        with _LOCK.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:
        pass
    return False


def _start_supervisor() -> None:
    shutil.rmtree(PLAYGROUND, ignore_errors=True)
    PLAYGROUND.mkdir(parents=True)
    log = Log(PLAYGROUND / "supervisor.log")
    with log.path.open("ab") as output:
        supervisor = subprocess.Popen(
            [sys.executable, "-m", "tests.cluster", "supervise"],
            cwd=REPOSITORY,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        wait_until(
            lambda: _KUBECONFIG.exists() or supervisor.poll() is not None,
            "the cluster to start",
            timeout=_START_TIMEOUT,
        )
    except BaseException:
        supervisor.terminate()
        raise
    if supervisor.returncode is not None:
        raise ClusterError(f"the cluster did not start:\n{log.text().rstrip()}")
