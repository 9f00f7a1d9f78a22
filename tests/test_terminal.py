"""relook on a real pseudo-terminal, as the installed program."""

import os
import pty
import select
import subprocess
import sys
import termios
from pathlib import Path

from chunks import LOG, marked_log, standing
from harness import GO, TOPICS, fixes, found, wait_for


class Terminal:
    def __init__(self, project, *arguments, **env):
        self._master, slave = pty.openpty()
        command = [Path(sys.executable).with_name("relook"), *arguments]
        env = {**project.env, "TERM": "xterm", **env}
        self._process = subprocess.Popen(command, cwd=project.root, env=env, stdin=slave, stdout=slave, stderr=slave)
        self._slave, self._seen = slave, b""

    @property
    def screen(self):
        while select.select([self._master], [], [], 0)[0]:
            self._seen += os.read(self._master, 65536)
        return self._seen.decode(errors="replace")

    @property
    def reads_keys(self):
        return not termios.tcgetattr(self._slave)[3] & termios.ICANON

    def answer(self, question, text):
        wait_for(lambda: question in self.screen)
        os.write(self._master, text.encode())

    def finish(self):
        wait_for(lambda: (self.screen or True) and self._process.poll() is not None)
        screen = self.screen
        os.close(self._master)
        os.close(self._slave)
        return self._process.returncode, screen


def test_each_persona_has_a_live_line_and_the_operator_is_asked_at_the_limit(project):
    pm = {str(n): found(("H", TOPICS[n])) for n in (1, 2, 3)}
    project.script(
        pm=pm, critical={"until": "released", "reply": GO}, fixer={str(n): fixes(f"PR-00{n}") for n in (1, 2)}
    )
    terminal = Terminal(project, "review", "plan.md")
    wait_for(lambda: "planreview-critical" in terminal.screen)
    project.release()
    terminal.answer("What now", "accept\n")
    terminal.answer("Reason", "good enough\n")
    code, screen = terminal.finish()
    assert code == 0
    assert "accepted by tester: good enough" in screen
    assert "\x1b[32m" in screen


def test_no_color(project):
    code, screen = Terminal(project, "review", "plan.md", NO_COLOR="1").finish()
    assert (code, "\x1b[32m" in screen) == (0, False)


def test_the_inbox_marks_with_one_key_each(project):
    project.write({LOG: marked_log(3).replace("[x]", "[ ]")})
    terminal = Terminal(project, "inbox")
    for number, key in enumerate("gsb", 1):
        wait_for(lambda: terminal.screen.count("[q]uit") == number and terminal.reads_keys)  # noqa: B023
        terminal.answer(f"{number}/3", key)
    assert terminal.finish()[0] == 0
    assert [(each["chunk"], each["mark"]) for each in standing(project)["marked"]] == [
        ("old_0", "bad"),
        ("old_2", "good"),
    ]
