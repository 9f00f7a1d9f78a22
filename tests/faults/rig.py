"""The size and the seed of the fault tests, and a relook process into which a fault is put before it starts."""

import os
import resource
import select
import signal

from command_line import Process

FULL = os.environ.get("FAULTS") == "full"
SEED = int(os.environ.get("FAULTS_SEED", "1"))


def sized(short, full):
    return full if FULL else short


class Faulty(Process):
    """Each of `faults` is called in the new process."""

    def __init__(self, project, arguments, *faults, stdin=""):
        self._faults = faults
        self._ended, held = os.pipe()
        super().__init__([*arguments, "--json"], project.root, project.env, stdin)
        os.close(held)

    def _run(self, arguments, cwd, env):
        for fault in self._faults:
            fault()
        return super()._run(arguments, cwd, env)

    def wait(self, sending=None):
        try:
            return super().wait(sending)
        finally:
            os.close(self._ended)

    def has_ended(self, within):
        return bool(select.select([self._ended], [], [], within)[0])

    def kill_after(self, seconds):
        """Kills it unless it ends before. The result's code is -9 only if the signal hit a live process."""
        self.has_ended(within=seconds)
        return self.wait(signal.SIGKILL)


def capped(seconds=10, megabytes=400):
    """CPU time, which a busy machine does not stretch, and memory beyond what the process starts with."""

    def cap():
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
        if os.path.exists("/proc/self/status"):  # noqa: PTH110
            with open("/proc/self/status") as status:  # noqa: PTH123
                used = next(int(line.split()[1]) for line in status if line.startswith("VmData:"))
            resource.setrlimit(resource.RLIMIT_DATA, (used * 2**10 + megabytes * 2**20,) * 2)

    return cap
