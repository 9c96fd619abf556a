"""Usage: contain.py ROOT UID:GID PROGRAM [ARGUMENT...]

Runs a program as its pod would: in another root, as that user, and with no way to gain privileges.
Unlike chroot(8), it keeps the promise that the program dies with its parent.
"""

import ctypes
import os
import signal
import sys

_PR_SET_PDEATHSIG = 1
_PR_SET_NO_NEW_PRIVS = 38


def main(root: str, user: str, *command: str) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    uid, gid = map(int, user.split(":"))
    os.chroot(root)
    os.chdir("/")
    os.setgroups([])
    os.setgid(gid)
    os.setuid(uid)
    # A change of user has cleared the parent-death signal.
    for option, value in ((_PR_SET_PDEATHSIG, signal.SIGKILL), (_PR_SET_NO_NEW_PRIVS, 1)):
        if libc.prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0))) != 0:
            raise OSError(ctypes.get_errno(), "prctl")
    os.execv(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])
