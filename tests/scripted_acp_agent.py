"""An ACP agent that follows the script in the JSON file that it is given, and logs what it is sent beside it.

The script has a list of steps for each method. A step is a message, a raw line, an exit status, or null to hang.
"""

import json
import sys
import time

ANSWERS = {
    "initialize": {"protocolVersion": 1, "agentInfo": {"name": "scripted", "version": "1.0"}},
    "session/new": {"sessionId": "s"},
    "session/prompt": {"stopReason": "end_turn"},
    "session/set_config_option": {"configOptions": []},
}


def receive():
    line = sys.stdin.readline() or sys.exit()
    with open(f"{sys.argv[1]}.log", "a") as log:
        log.write(line)
    return json.loads(line)


def send(message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def answer(request, steps):
    for step in steps:
        if step is None:
            time.sleep(600)
        elif isinstance(step, int):
            print("out of memory", file=sys.stderr)
            sys.exit(step)
        elif isinstance(step, str):
            print(step, flush=True)
        elif "method" not in step:
            return send({"id": request["id"], **step})
        else:
            send(step)
            if "id" in step:
                receive()
    return send({"id": request["id"], "result": ANSWERS.get(request["method"], {})})


with open(sys.argv[1]) as file:
    script = json.load(file)
while request := receive():
    if "id" in request:
        answer(request, script.get(request["method"], []))
