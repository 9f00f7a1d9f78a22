"""Install pinned copies, and cut this process off from the network before they run."""

import ctypes
import fcntl
import os
import shlex
import socket
import struct
import subprocess
import sys
from pathlib import Path

SCRATCH = Path(__file__).parents[2] / ".agents"
MEMORY_KB = 6 * 1024 * 1024

_CLONE_NEWUSER, _CLONE_NEWNET = 0x10000000, 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


def install(program):
    prefix = SCRATCH / f"{program.name}-{program.tested_version}"
    if not (prefix / "installed").exists():
        prefix.mkdir(parents=True, exist_ok=True)
        pinned = f"{program.package}@{program.tested_version}"
        subprocess.run(
            ["npm", "install", "--prefix", prefix, "--no-audit", "--no-fund", pinned], check=True, timeout=600
        )
        (prefix / "installed").touch()
    return prefix / "node_modules/.bin" / program.name


def write_launcher(path, executable):
    cap = f"ulimit -d {MEMORY_KB}\n" if sys.platform == "linux" else ""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\n{cap}exec {shlex.quote(str(executable))} "$@"\n')
    path.chmod(0o755)


def keep_only_loopback():
    """Move into a new network namespace, and say whether the machine allowed it."""
    user, group = os.getuid(), os.getgid()
    # A trial in a child, since some systems grant the namespace and then deny its use.
    trial = subprocess.run("unshare -rn true", shell=True, capture_output=True)
    if trial.returncode or ctypes.CDLL(None).unshare(_CLONE_NEWUSER | _CLONE_NEWNET):
        return False
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as control:
        fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
    return True
