"""Keeps other processes out of nsys's sight.

nsys copies the environment and command line of every process that it can read into its report: the
user's shell and notebook server among them. Cleaning its own environment is therefore not enough.
"""

import contextlib
import ctypes
import os
import struct
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass

from randviz.errors import InputError

# From linux/prctl.h, linux/capability.h and linux/landlock.h.
PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 24, 38
SNOOPING_CAPABILITIES = (19, 21, 27, 38)  # SYS_PTRACE, SYS_ADMIN, MKNOD, PERFMON
CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ACCESS_FS_REFER, RULE_PATH_BENEATH = 1 << 13, 1

_SUCCEEDS_IF_BLIND = """
import sys
try:
    open(sys.argv[1], "rb").read()
except OSError:
    sys.exit(0)
sys.exit(1)
"""


@dataclass(frozen=True)
class Isolation:
    prefix: tuple[str, ...] = ()
    before_exec: Callable[[], None] | None = None

    def works(self) -> bool:
        ours = f"/proc/{os.getpid()}/environ"
        probe = [*self.prefix, sys.executable, "-IS", "-c", _SUCCEEDS_IF_BLIND, ours]
        with contextlib.suppress(OSError):
            done = subprocess.run(probe, capture_output=True, preexec_fn=self.before_exec)
            return done.returncode == 0
        return False


def _give_up_reading_others() -> None:
    """Linux hides a process's environment from one with fewer capabilities, and from one inside a
    Landlock domain. This domain's only rule allows everything."""
    libc = ctypes.CDLL(None)
    for capability in SNOOPING_CAPABILITIES:
        libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0)
    ruleset = libc.syscall(CREATE_RULESET, struct.pack("Q", ACCESS_FS_REFER), ctypes.c_size_t(8), 0)
    rule = struct.pack("=Qi", ACCESS_FS_REFER, os.open("/", os.O_PATH))
    libc.syscall(ADD_RULE, ruleset, RULE_PATH_BENEATH, rule, 0)
    libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
    libc.syscall(RESTRICT_SELF, ruleset, 0)


NO_ISOLATION = Isolation()
_AS_USER = ("--user", "--map-current-user") if hasattr(os, "geteuid") and os.geteuid() else ()
# The first hides whole processes. The second, for containers that forbid it, their environments.
WAYS = (
    Isolation(prefix=("unshare", *_AS_USER, "--pid", "--fork", "--kill-child", "--mount-proc")),
    Isolation(before_exec=_give_up_reading_others),
)


def find_isolation() -> Isolation:
    for way in WAYS:
        if way.works():
            return way
    raise InputError(
        "nsys would copy other processes' environments into the trace, and this system allows "
        "neither a process namespace nor Landlock to stop it; set RANDVIZ_TRACE_ENV=all to trace "
        "anyway, and do not share the file"
    )
