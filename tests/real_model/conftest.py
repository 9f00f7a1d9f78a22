"""A real small model behind `transformers serve` on loopback, installed apart from relook."""

import json
import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPConnection

import pytest
from harness import CHECKOUT
from relook.engine.agents.process import run_process

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PACKAGES = ("torch==2.13.0", "transformers[serving]==5.27.1")
VENV, WEIGHTS = CHECKOUT / ".agents/model-server", CHECKOUT / ".agents/model"
QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}


def install():
    if (WEIGHTS / "installed").exists():
        return
    patterns = (f"--include=*.{suffix}" for suffix in ("json", "safetensors", "txt"))
    for command in (
        [sys.executable, "-m", "venv", VENV],
        [VENV / "bin/pip", "install", "--quiet", *PACKAGES],
        [VENV / "bin/hf", "download", MODEL, f"--local-dir={WEIGHTS}", *patterns],
    ):
        subprocess.run(command, env={**os.environ, **QUIET}, check=True, timeout=1800)
    # Without sampling it repeats one line up to the token limit, and no reply gets as far as the reader.
    settings = WEIGHTS / "generation_config.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "do_sample": True, "temperature": 0.8}))
    (WEIGHTS / "installed").touch()


def is_up(port):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """The agent, as the config has it."""
    install()
    home = tmp_path_factory.mktemp("server")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    variables = {**QUIET, "HOME": home, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"}
    command = [
        *("env", "-i", *(f"{name}={value}" for name, value in variables.items())),
        *(str(VENV / "bin/transformers"), "serve", str(WEIGHTS)),
        *("--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32", "--default-seed=0"),
    ]
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        server = pool.submit(run_process, command, cwd=home, max_timeout=3600, cancel=stop)
        try:
            while not is_up(port):
                assert not server.done(), server.result().stderr.decode()
                time.sleep(0.5)
            yield {"cli": "openai", "model": str(WEIGHTS), "base_url": f"http://127.0.0.1:{port}/v1"}
        finally:
            stop.set()
