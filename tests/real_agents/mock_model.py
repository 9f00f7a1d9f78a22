"""A model on loopback that follows a script. It speaks the APIs of Anthropic, Gemini and OpenAI (Responses)."""

import json
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS, CACHE_READ, CACHE_WRITE, OUTPUT_TOKENS = 100, 20, 3, 40


@dataclass(frozen=True)
class Turn:
    text: str = ""
    tools: tuple[tuple[str, dict], ...] = ()
    cut_off: bool = False
    seconds: float = 0


@dataclass(frozen=True)
class Refusal:
    status: int
    kind: str
    message: str


class MockModel(ThreadingHTTPServer):
    """Answers with each step of `script` in turn, and repeats the last."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def next_step(self, request):
        self.requests.append(request)
        return self.script[min(len(self.requests), len(self.script)) - 1]

    def offered_tools(self):
        return {tool.get("name") or tool["type"] for request in self.requests for tool in request.get("tools", [])}

    def heard(self):
        return json.dumps(self.requests, ensure_ascii=False)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        dialects = {"messages": _message_events, "responses": _response_events, "streamGenerateContent": _gemini_events}
        place, _, method = self.path.split("?")[0].replace(":", "/").rpartition("/")
        dialect = dialects.get(method)
        if not dialect:
            return self.send_error(404)
        request = {"model": place.split("/")[-1], **json.loads(body)}
        step = self.server.next_step(request)
        if isinstance(step, Refusal):
            return self._refuse(step)
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        for event in dialect(step, request["model"], len(self.server.requests)):
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
        return None

    def _refuse(self, refusal):
        self.send_response(refusal.status)
        self.send_header("content-type", "application/json")
        self.send_header("retry-after-ms", "1")
        self.send_header("x-should-retry", "false")
        self.end_headers()
        error = {"type": "error", "error": {"type": refusal.kind, "message": refusal.message}}
        self.wfile.write(json.dumps(error).encode())

    def log_message(self, *_):
        pass


def _message_events(turn, model, number):
    usage = {
        "input_tokens": INPUT_TOKENS,
        "cache_read_input_tokens": CACHE_READ,
        "cache_creation_input_tokens": CACHE_WRITE,
        "output_tokens": 1,
    }
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": model, "content": []}
    yield {"type": "message_start", "message": {**message, "stop_reason": None, "usage": usage}}
    blocks = []
    if turn.text:
        pieces = turn.text if turn.seconds else [turn.text]
        blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in pieces]))
    for index, (name, arguments) in enumerate(turn.tools):
        block = {"type": "tool_use", "id": f"toolu_{number}_{index}", "name": name, "input": {}}
        blocks.append((block, [{"type": "input_json_delta", "partial_json": json.dumps(arguments)}]))
    for index, (block, deltas) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        for delta in deltas:
            time.sleep(turn.seconds / len(deltas))
            yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    stop = "max_tokens" if turn.cut_off else "tool_use" if turn.tools else "end_turn"
    yield {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": OUTPUT_TOKENS}}
    yield {"type": "message_stop"}


def _gemini_events(turn, model, number):
    parts = [{"text": turn.text}] if turn.text else []
    parts += [{"functionCall": {"name": name, "args": arguments}} for name, arguments in turn.tools]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "MAX_TOKENS" if turn.cut_off else "STOP"}
    usage = {
        "promptTokenCount": INPUT_TOKENS + CACHE_READ + CACHE_WRITE,
        "cachedContentTokenCount": CACHE_READ,
        "candidatesTokenCount": OUTPUT_TOKENS,
    }
    yield {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}


def _response_events(turn, model, number):
    """A tool whose arguments are a string is a free-form one."""
    response = {"id": f"resp_{number}", "model": model}
    yield {"type": "response.created", "response": response}
    if turn.text:
        item = {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": []}
        yield {"type": "response.output_item.added", "item": item}
        pieces = turn.text if turn.seconds else [turn.text]
        for piece in pieces:
            time.sleep(turn.seconds / len(pieces))
            yield {"type": "response.output_text.delta", "delta": piece}
        item["content"] = [{"type": "output_text", "text": turn.text}]
        yield {"type": "response.output_item.done", "item": item}
    for index, (name, arguments) in enumerate(turn.tools):
        item = {"type": "function_call", "arguments": json.dumps(arguments)}
        if isinstance(arguments, str):
            item = {"type": "custom_tool_call", "input": arguments}
        namespace, _, name = name.rpartition(".")
        item |= {"namespace": namespace} if namespace else {}
        yield {"type": "response.output_item.done", "item": {**item, "name": name, "call_id": f"call_{number}_{index}"}}
    inputs = INPUT_TOKENS + CACHE_READ + CACHE_WRITE
    response["usage"] = {
        "input_tokens": inputs,
        "input_tokens_details": {"cached_tokens": CACHE_READ},
        "output_tokens": OUTPUT_TOKENS,
        "total_tokens": inputs + OUTPUT_TOKENS,
    }
    if turn.cut_off:
        response["incomplete_details"] = {"reason": "max_output_tokens"}
    yield {"type": "response.incomplete" if turn.cut_off else "response.completed", "response": response}
