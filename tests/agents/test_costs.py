"""What calls cost, from the agent's output to the budget and the statistics."""

import json
from pathlib import Path

import genai_prices
import pytest
from chat_server import USAGE, Server, says, uses
from harness import GO

RECORDINGS = Path(__file__).parent / "recordings"
RECORDED_REPLY = "The plan ignores the rate limit: a 429 means that the quota is exceeded."
LIGHT = ("plan.md", "--depth", "light")
PRICE = {"input": 1000, "output": 2000, "cached_input": 100}


def listed(model, **counts):
    return float(genai_prices.calc_price(genai_prices.Usage(**counts), model).total_price)


def replay(project, cli):
    """Install a program that prints what the real one did, with a verdict as its reply."""
    output = (RECORDINGS / f"{cli}-review.exit0.jsonl").read_text().replace(RECORDED_REPLY, json.dumps(GO)[1:-1])
    (project.folder / "output").write_text(output)
    (project.bin / cli).write_text(f"#!/bin/sh\ncat >/dev/null\ncat {project.folder}/output\n")
    (project.bin / cli).chmod(0o755)


@pytest.fixture
def server():
    with Server() as server:
        yield server


@pytest.mark.parametrize(
    ("cli", "model"), [("claude", "sonnet"), ("opencode", "anthropic/claude-sonnet-4-5"), ("codex", "gpt-5.5")]
)
def test_the_cost_in_each_recording_reaches_stats(project, cli, model):
    replay(project, cli)
    project.configure(default={"cli": cli, "model": model})
    estimated = cli == "codex"
    each = listed(model, input_tokens=246, cache_read_tokens=40, output_tokens=80) if estimated else 0.0018345
    assert ("~$" in project.run("review", *LIGHT, code=0).text) == estimated
    totals = project.json("stats")["tables"][0]
    assert totals["rows"][0]["cost"] == {"value": pytest.approx(2 * each, abs=1e-6), "unpriced_calls": 0}
    assert ("The cost of 2 of the calls is an estimate" in totals["note"]) == estimated


def test_a_usd_budget_holds_for_codex_with_the_model_of_its_own_config(project):
    replay(project, "codex")
    (project.folder / "home/.codex").mkdir()
    (project.folder / "home/.codex/config.toml").write_text('model = "gpt-5.5"')
    project.configure(default={"cli": "codex"}, concurrency=1, budget={"usd": 0.0001})
    run = project.review(*LIGHT, code=3)
    assert (run["reason"], run["usage"]["calls"]) == ("budget", 1)


def test_a_usd_budget_stops_a_model_between_its_turns(project, server):
    project.configure(default=server.agent(price=PRICE), concurrency=1, budget={"usd": 0.3})
    server.script = [uses(("list", {}))]
    run = project.review(*LIGHT, code=3)
    assert (run["reason"], len(server.heard), run["usage"]["cost_usd"]) == ("budget", 2, pytest.approx(0.36))


@pytest.mark.parametrize(
    ("settings", "usage", "cost", "estimated"),
    [
        ({"model": "gpt-4o"}, {}, listed("gpt-4o", input_tokens=120, output_tokens=30), True),
        ({"model": "gpt-4o", "price": PRICE}, {"prompt_tokens_details": {"cached_tokens": 100}}, 0.09, True),
        ({"model": "deepseek-r1:8b"}, {}, None, False),
        ({"price": PRICE}, {"cost": 2, "is_byok": False, "cost_details": {"upstream_inference_cost": 2}}, 2, False),
        ({}, {"cost": 0.1, "is_byok": True, "cost_details": {"upstream_inference_cost": 2}}, 2.1, False),
        ({"price": PRICE}, {"cost": 0.001, "is_byok": True}, 0.18, True),
    ],
    ids=["table", "config", "local", "reported", "own key", "own key and only the fee"],
)
def test_where_a_cost_comes_from(project, server, settings, usage, cost, estimated):
    project.configure(overrides={"planreview-pm": server.agent(**settings)})
    server.script = [says(GO, usage={**USAGE, **usage})]
    (call,) = (call for call in project.review(*LIGHT)["calls"] if call["cli"] == "openai")
    assert (call["cost_usd"], call["cost_estimated"]) == (cost and pytest.approx(cost), estimated)


def test_a_price_stays_with_its_model_and_must_be_whole(project):
    default = {"cli": "codex", "model": "mine", "price": PRICE}
    project.configure(default=default, overrides={"planreview-pm": {"model": "other"}}, fallback_model="spare")
    agents = {each["agent"]: each for each in project.json("config")["agents"]}
    assert "price" not in agents["planreview-pm"]
    assert agents["planreview-risk"]["price"] == PRICE
    assert "price" not in agents["planreview-risk"]["fallback"]
    project.configure(default={**default, "price": {"input": 1}})
    assert "default.price.output" in project.refused("config")
