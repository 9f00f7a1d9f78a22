"""Any server that speaks OpenAI's Chat Completions API. The model has no tools."""

import json
import os
import random
import re
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from ....events.agents import Agent, Failure, Usage
from ...support.loose_json import Json, parse, tokens
from ..contract import AgentCall, Answer
from ..process import run_process
from .base import CUT_OFF, Diagnosis, api_error, blames_schema, process_failure, tail

_OPENAI = "https://api.openai.com/v1"
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_RETRIES = 4
# Servers use the same words as OpenAI for a finished reply, or their engine's, or none.
_FINISHED = ("stop", "eos", "eos_token", "end_turn", "stop_sequence", "")
_TOKEN_LIMITS = ("length", "model_length", "max_tokens")


@dataclass(frozen=True)
class _Response:
    status: int
    headers: Json
    text: str
    body: Json

    @property
    def complaint(self) -> str:
        error = self.body["error"]
        return error["message"].text or error.text or self.body["detail"].text or self.text or "no message"

    @property
    def refuses_schema(self) -> bool:
        """Whether the schema may be at fault. A plain 400 may mean anything, and asking again costs nothing."""
        return self.status in (400, 422) or (self.status >= 500 and blames_schema(self.complaint))

    @property
    def transient(self) -> bool:
        out_of_credit = self.body["error"]["code"].text == "insufficient_quota"
        return self.status >= 500 or (self.status == 429 and not out_of_credit)


def ask(request: AgentCall) -> Answer:
    if problem := _key_problem(request.agent):
        return Answer(failure="missing", detail=problem)
    deadline, structured, retries = time.monotonic() + request.max_timeout, bool(request.schema), 0
    while isinstance(response := _post(request, structured, deadline), _Response):
        if structured and response.refuses_schema:
            structured = False
            continue
        delay = _retry_after(response.headers["retry-after"].text, 2**retries * random.uniform(0.5, 1))
        if not response.transient or retries == _RETRIES or time.monotonic() + delay >= deadline:
            return _answer(response, _base_url(request.agent))
        # If it is cancelled, the next post says so.
        request.cancel.wait(delay)
        retries += 1
    return response


def missing(agent: Agent, root: Path) -> str | None:
    if not agent.model:
        return 'An "openai" agent names no model. Add the "model" that its server knows to the config.'
    return None if _host(agent) else f'{agent.base_url!r} is not a valid address. Correct "base_url" in the config.'


def diagnose(agent: Agent, root: Path) -> Diagnosis:
    if problem := _key_problem(agent):
        return Diagnosis(False, problem)
    key = f"the key in {name}" if (name := _key_name(agent)) else "no key"
    return Diagnosis(True, f"{agent.model} at {_base_url(agent)}, with {key} (the server was not contacted)")


def _base_url(agent: Agent) -> str:
    return (agent.base_url or _OPENAI).rstrip("/")


def _host(agent: Agent) -> str:
    try:
        return urlsplit(_base_url(agent)).hostname or ""
    except ValueError:
        return ""


def _key_name(agent: Agent) -> str | None:
    """Return the variable that holds the key. OpenAI's key goes to no other server, unless the config says so."""
    return agent.api_key_env or ("OPENAI_API_KEY" if _base_url(agent) == _OPENAI else None)


def _key(agent: Agent) -> str:
    return os.environ.get(_key_name(agent) or "", "").strip()


def _key_problem(agent: Agent) -> str | None:
    name, key = _key_name(agent), _key(agent)
    if name and not key:
        return f"{name} is not set. Put the key for {_base_url(agent)} in that environment variable."
    if not (key.isascii() and key.isprintable()):
        return f"{name} holds a line break or another character that no key has. Set it again."
    return None


def _post(request: AgentCall, structured: bool, deadline: float) -> _Response | Answer:
    """An Answer is a failure to get any response."""
    agent, base_url = request.agent, _base_url(request.agent)
    prompt = request.prompt.encode(errors="replace").decode()
    body: dict[str, object] = {"model": agent.model, "messages": [{"role": "user", "content": prompt}], "stream": False}
    if structured:
        schema = {"name": request.role, "strict": True, "schema": dict(request.schema or {})}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    headers = {"Content-Type": "application/json", "User-Agent": "relook"}
    if key := _key(agent):
        headers["Authorization"] = f"Bearer {key}"
    direct = bool(_LOOPBACK.fullmatch(_host(agent)))
    order = {"url": f"{base_url}/chat/completions", "headers": headers, "body": body, "direct": direct}
    finished = run_process(
        [sys.executable, "-I", "-S", str(Path(__file__).with_name("post.py"))],
        cwd=request.root,
        stdin=json.dumps(order).encode(),
        max_timeout=deadline - time.monotonic(),
        cancel=request.cancel,
    )
    if finished.ended == "exited" and finished.returncode > 0:
        reason = tail(finished.stderr.decode(errors="replace"))
        return Answer(failure="api", detail=f'no answer from {base_url} ({reason}). Check the server and "base_url".')
    if failed := process_failure(f"the call to {base_url}", finished, request):
        return Answer("", *failed)
    line, _, text = finished.stdout.decode(errors="replace").partition("\n")
    head = parse(line)
    return _Response(int(head["status"].amount or 0), head["headers"], text, parse(text))


def _retry_after(header: str, otherwise: float) -> float:
    """The header holds seconds or a date."""
    from email.utils import parsedate_to_datetime

    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header.strip()):
        return float(header)
    try:
        return max(parsedate_to_datetime(header).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return otherwise


def _answer(response: _Response, base_url: str) -> Answer:
    choice, counts = (response.body["choices"].members or [Json()])[0], response.body["usage"]
    content = choice["message"]["content"]
    text = content.text or "".join(part["text"].text for part in content.members if part["type"].text == "text")
    usage = Usage(
        input_tokens=tokens([counts["prompt_tokens"]]),
        output_tokens=tokens([counts["completion_tokens"]]),
        cost_usd=counts["cost"].amount,
    )
    if error := _error(response, choice):
        return Answer(text, error[0], f"{base_url}: {error[1]}", usage)
    return Answer(text, usage=usage)


def _error(response: _Response, choice: Json) -> tuple[Failure, str] | None:
    reason, message = choice["finish_reason"].text, choice["message"]
    if 300 <= response.status < 400:
        place = tail(response.headers["location"].text, 200)
        return "api", f'it redirects to {place}, and relook follows no redirect. Correct "base_url".'
    if response.status >= 400 or response.body["error"].value:
        status = response.status if response.status >= 400 else response.body["error"]["code"].amount
        return api_error(f"HTTP {response.status}: {tail(response.complaint, 400)}", status)
    if reason in _TOKEN_LIMITS:
        return CUT_OFF
    if not message.mapping:
        return "api", f'the answer is no chat completion ({tail(response.text, 200) or "empty"}). Check "base_url".'
    if message["refusal"].text:
        return "api", f"the model refused: {tail(message['refusal'].text, 400)}"
    return None if reason in _FINISHED else ("api", f"the model stopped early ({tail(reason, 80)}).")
