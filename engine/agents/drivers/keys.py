"""Keeps the environment's keys out of whatever an agent sends back."""

import os
import re
from dataclasses import replace

from ....events.agents import Agent
from ...support.secrets import MASK
from ..contract import Answer

_KEY_NAME = re.compile(r"API_?KEY|(KEY|TOKEN|SECRET|PASSWORD)$|BEARER", re.IGNORECASE)
# Shorter values are stand-ins such as "ollama" or "postgres". Masking those would garble replies and edits.
_SHORTEST_CHOSEN, _SHORTEST_GUESSED = 8, 12


def scrubbed(answer: Answer, agent: Agent) -> Answer:
    text, detail, transcript = answer.text, answer.detail, answer.transcript
    for key in _keys(agent):
        text = text.replace(key, MASK)
        transcript = transcript.replace(key, MASK)
        # A complaint is cut to its end, which can leave the end of a key.
        for start in range(len(key) - _SHORTEST_CHOSEN + 1):
            detail = detail.replace(key[start:], MASK)
    return replace(answer, text=text, detail=detail, transcript=transcript)


def _keys(agent: Agent) -> list[str]:
    """Return the keys in the environment. The longest comes first, since one may hold another."""
    keys: set[str] = set()
    for name, value in os.environ.items():
        key = value.strip()
        chosen = name in (agent.api_key_env, "OPENAI_API_KEY") and len(key) >= _SHORTEST_CHOSEN
        if chosen or (_KEY_NAME.search(name) and len(key) >= _SHORTEST_GUESSED):
            # Some servers escape the slashes in their JSON.
            keys |= {key, key.replace("/", "\\/")}
    return sorted(keys, key=len, reverse=True)
