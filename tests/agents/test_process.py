import os
import select
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from relook.engine.agents import process
from relook.engine.agents.process import run_process

# The grandchild ignores SIGTERM, keeps stdout open, and holds the lifeline until it dies.
STUBBORN = "exec 3>lifeline; trap '' TERM; sleep 600 & trap - TERM; echo up >&3; "


@pytest.fixture
def sh(tmp_path):
    return lambda script, **options: run_process(["sh", "-c", script], cwd=tmp_path, **{"max_timeout": 30, **options})


@pytest.fixture
def lifeline(tmp_path):
    """Reads a named pipe, which gives b"" only when every process that held it has died."""
    os.mkfifo(tmp_path / "lifeline")
    descriptor = os.open(tmp_path / "lifeline", os.O_RDONLY | os.O_NONBLOCK)

    def read():
        assert select.select([descriptor], [], [], 20)[0], "a process still holds the pipe"
        return os.read(descriptor, 100)

    yield read
    os.close(descriptor)


def test_streams_status_folder_and_environment(sh, tmp_path, monkeypatch):
    monkeypatch.setenv("INHERITED", "a")
    finished = sh('cat; echo "$INHERITED$EXTRA"; pwd -P >&2; exit 3', stdin=b"\xff", env={"EXTRA": "b"})
    assert finished == process.Finished(3, b"\xffab\n", f"{tmp_path.resolve()}\n".encode(), "exited")


def test_arguments_meet_no_shell_and_pwd_is_the_folder(tmp_path):
    assert run_process(["echo", "$HOME; *"], cwd=tmp_path, max_timeout=30).stdout == b"$HOME; *\n"
    assert run_process(["printenv", "PWD"], cwd=tmp_path, max_timeout=30).stdout == f"{tmp_path}\n".encode()


@pytest.mark.parametrize("size", [0, 5_000_000])
def test_stdin_arrives_whole_and_is_closed(sh, size):
    data = b"0123456789" * (size // 10)
    finished = sh("cat", stdin=data)
    assert (finished.ended, finished.stdout == data) == ("exited", True)


@pytest.mark.parametrize(("script", "ended"), [("exit 0", "exited"), ("sleep 600", "timeout")])
def test_a_child_that_never_reads_does_not_block(sh, script, ended):
    assert sh(script, stdin=b"x" * 5_000_000, max_timeout=30 if ended == "exited" else 0.1).ended == ended


@pytest.mark.parametrize("argv", [[], ["no-such-program"], ["/"], ["a\0b"]])
def test_a_program_that_cannot_start_is_missing(tmp_path, argv):
    finished = run_process(argv, cwd=tmp_path, max_timeout=30)
    assert (finished.ended, finished.returncode) == ("missing", 127)
    assert finished.stderr


@pytest.mark.parametrize(
    ("then", "options", "ended"),
    [
        ("exit 0", {}, "exited"),
        ("wait", {"idle_timeout": 0.5}, "idle"),
        ("trap '' TERM; wait", {"max_timeout": 0.5}, "timeout"),
    ],
)
def test_the_whole_group_ends(sh, lifeline, then, options, ended):
    finished = sh(f"{STUBBORN} echo said; {then}", **options)
    assert (finished.ended, finished.stdout) == (ended, b"said\n")
    assert [lifeline(), lifeline()] == [b"up\n", b""]


def test_cancelling_ends_the_group(sh, lifeline):
    cancel = threading.Event()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(sh, STUBBORN + "wait", cancel=cancel)
        assert lifeline() == b"up\n"
        cancel.set()
        assert running.result().ended == "cancelled"
    assert lifeline() == b""


def test_nothing_starts_once_cancelled(sh, tmp_path):
    cancel = threading.Event()
    cancel.set()
    assert sh("touch started", cancel=cancel).ended == "cancelled"
    assert not (tmp_path / "started").exists()


def test_the_group_dies_when_relook_is_killed(tmp_path, lifeline):
    code = (
        "import pathlib, runpy, sys;"
        "runpy.run_path(sys.argv[1])['run_process'](sys.argv[2:], cwd=pathlib.Path(), max_timeout=60)"
    )
    argv = [sys.executable, "-c", code, Path(process.__file__), "sh", "-c", f"cat; {STUBBORN} wait"]
    with subprocess.Popen(argv, cwd=tmp_path) as relook:
        assert lifeline() == b"up\n"
        relook.kill()
    assert lifeline() == b""


def test_output_on_either_stream_is_not_idleness(sh):
    assert sh("while :; do echo . >&2; sleep 0.01; done", idle_timeout=0.7, max_timeout=1).ended == "timeout"


@pytest.mark.parametrize("script", ["yes", "yes >&2", "head -c 1001 /dev/zero"])
def test_output_is_capped(sh, monkeypatch, script):
    monkeypatch.setattr(process, "MAX_OUTPUT", 1000)
    finished = sh(script)
    assert (finished.ended, len(finished.stdout + finished.stderr)) == ("too_large", 1000)
