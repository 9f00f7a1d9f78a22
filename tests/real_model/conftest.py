"""A real small model on loopback, behind `transformers serve` and behind Ollama, installed apart from relook."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.client import HTTPConnection

import pytest
from harness import CHECKOUT
from relook.engine.agents.process import run_process

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
PACKAGES = ("torch==2.13.0", "transformers[serving]==5.27.1")
OLLAMA_VERSION = "0.24.0"
SCRATCH = CHECKOUT / ".agents"
VENV, HUB, WEIGHTS = SCRATCH / "model-server", SCRATCH / "hub", SCRATCH / "model"
OLLAMA = SCRATCH / f"ollama-{OLLAMA_VERSION}"
QUIET = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_UPDATE_CHECK": "1"}


def install(folder, *commands):
    if not (folder / "installed").exists():
        for command in commands:
            subprocess.run(command, env={**os.environ, **QUIET}, check=True, timeout=1800)
        (folder / "installed").touch()


def install_packages(venv, *packages):
    install(venv, [sys.executable, "-m", "venv", venv], [venv / "bin/pip", "install", "--quiet", *packages])


def download():
    install_packages(HUB, "huggingface_hub==2.8.0")
    patterns = (f"--include=*.{suffix}" for suffix in ("json", "safetensors", "txt"))
    install(WEIGHTS, [HUB / "bin/hf", "download", MODEL, f"--local-dir={WEIGHTS}", *patterns])
    # Without sampling it repeats one line up to the token limit, and no reply gets as far as the reader.
    settings = WEIGHTS / "generation_config.json"
    settings.write_text(json.dumps({**json.loads(settings.read_text()), "do_sample": True, "temperature": 0.8}))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def is_up(port, path):
    connection = HTTPConnection("127.0.0.1", port, timeout=5)
    with suppress(OSError):
        connection.request("GET", path)
        return connection.getresponse().status == 200
    return False


def with_only(variables, *command):
    return ["env", "-i", *(f"{name}={value}" for name, value in variables.items()), *map(str, command)]


@contextmanager
def serving(command, home, port, health):
    stop = threading.Event()
    with ThreadPoolExecutor() as pool:
        server = pool.submit(run_process, command, cwd=home, max_timeout=3600, cancel=stop)
        try:
            while not is_up(port, health):
                assert not server.done(), server.result().stderr.decode()
                time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            stop.set()


@pytest.fixture(scope="session")
def small_model(tmp_path_factory):
    """The agent, as the config has it."""
    download()
    install_packages(VENV, *PACKAGES)
    home, port = tmp_path_factory.mktemp("server"), free_port()
    command = with_only(
        {**QUIET, "HOME": home, "HF_HUB_OFFLINE": "1", "OMP_NUM_THREADS": "1"},
        *(VENV / "bin/transformers", "serve", WEIGHTS),
        *("--host=127.0.0.1", f"--port={port}", "--device=cpu", "--dtype=float32", "--default-seed=0"),
    )
    with serving(command, home, port, "/health") as url:
        yield {"cli": "openai", "model": str(WEIGHTS), "base_url": url}


@pytest.fixture(scope="session")
def ollama(tmp_path_factory):
    """Creates a model with the given parameters, and returns its agent."""
    if not (OLLAMA / "installed").exists() and not shutil.which("micromamba"):
        pytest.skip("micromamba is needed to install Ollama")
    download()
    source = ("--override-channels", "--channel=conda-forge", f"ollama={OLLAMA_VERSION}=cpu*")
    install(OLLAMA, ["micromamba", "create", "--yes", "--quiet", f"--prefix={OLLAMA}", *source])
    home, port = tmp_path_factory.mktemp("ollama"), free_port()
    program = with_only({"HOME": home, "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": 1}, OLLAMA / "bin/ollama")

    def create(name, **parameters):
        parameters |= {"num_thread": 1, "num_predict": 48, "seed": 1}
        lines = [f"FROM {WEIGHTS}", *(f"PARAMETER {key} {value}" for key, value in parameters.items())]
        (home / "Modelfile").write_text("\n".join(lines))
        subprocess.run([*program, "create", name], cwd=home, check=True, capture_output=True, timeout=300)
        return {"cli": "openai", "model": name, "base_url": url}

    with serving([*program, "serve"], home, port, "/") as url:
        yield create
