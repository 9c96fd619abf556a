"""`python -m tests.cluster`, which is behind `make demo`, `make up` and `make down`."""

import argparse
import signal
import sys

from tests.cluster.demo import demo
from tests.cluster.errors import ClusterError
from tests.cluster.playground import down, supervise, up

_COMMANDS = (demo, up, down, supervise)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tests.cluster")
    commands = parser.add_subparsers(required=True, dest="command")
    for command in _COMMANDS:
        commands.add_parser(command.__name__, help=command.__doc__).set_defaults(run=command)
    arguments = parser.parse_args()

    # Unwind as on Ctrl-C, so that everything is stopped in order.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments.run()
    except ClusterError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
