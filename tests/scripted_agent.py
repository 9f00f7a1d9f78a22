"""Stands in for a model: does what the script beside it says for this agent and iteration, and logs the call.

Both files hold Python literals, since importing json would double the time that this takes.
"""

import os
import resource
import sys
import time

# A disk that a test has filled for relook must not cut this log short.
resource.setrlimit(resource.RLIMIT_FSIZE, resource.getrlimit(resource.RLIMIT_FSIZE)[1:] * 2)
folder = sys.argv[1]
agent, iteration = os.environ["RELOOK_AGENT"], os.environ["RELOOK_ITERATION"]
prompt = sys.stdin.buffer.read().decode()
with open(f"{folder}/script.txt") as file:
    script = eval(file.read())
with open(f"{folder}/calls.txt", "a+") as file:
    file.seek(0)
    attempt = sum(line.startswith(f"[{agent!a}, {iteration},") for line in file)
record = ascii([agent, int(iteration), os.environ.get("RELOOK_MODEL"), prompt, os.getpid()]) + "\n"
os.write(os.open(f"{folder}/calls.txt", os.O_WRONLY | os.O_APPEND), record.encode())

fallback = "fixed: []\n" if agent == "review-fixer" else script.get("others", "verdict: GO\nissues: []\n")
step = script.get(agent, script.get(agent.partition("-")[2], fallback))
if isinstance(step, dict) and all(key.isdigit() or key == "*" for key in step):
    step = step.get(iteration, step.get("*", fallback))
if isinstance(step, list):
    step = step[min(attempt, len(step) - 1)]
if isinstance(step, str):
    step = {"reply": step}

if "sh" in step:
    os.system(step["sh"])
for path, text in step.get("write", {}).items():
    with open(path, "w") as file:
        file.write(text)
for path, text in step.get("append", {}).items():
    with open(path, "a") as file:
        file.write(text)
deadline = time.time() + 60
while "until" in step and not os.path.exists(f"{folder}/{step['until']}") and time.time() < deadline:
    time.sleep(0.02)
time.sleep(step.get("sleep", 0))
sys.stdout.buffer.write(step.get("reply", "").encode(errors="surrogatepass"))
sys.exit(step.get("exit", 0))
