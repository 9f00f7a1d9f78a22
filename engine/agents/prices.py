"""Estimates the cost of a call whose agent reports tokens alone."""

from contextlib import suppress

from ...events.agents import Agent, Price, Usage
from .contract import Billing


def priced(usage: Usage, billing: Billing, agent: Agent) -> Usage:
    """Return the usage with an estimated cost, if it has tokens but no cost and the model's price is known."""
    if usage.cost_usd is not None or not (usage.input_tokens or usage.output_tokens):
        return usage
    cost = _at(agent.price, usage, billing) if agent.price else _from_table(usage, billing, agent)
    return usage if cost is None else usage.model_copy(update={"cost_usd": round(cost, 9), "cost_estimated": True})


def _at(price: Price, usage: Usage, billing: Billing) -> float:
    inputs = usage.input_tokens or 0
    cached = min(billing.cache_read, inputs)
    cached_price = price.input if price.cached_input is None else price.cached_input
    return ((inputs - cached) * price.input + cached * cached_price + (usage.output_tokens or 0) * price.output) / 1e6


def _from_table(usage: Usage, billing: Billing, agent: Agent) -> float | None:
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=usage.input_tokens or 0,
        output_tokens=usage.output_tokens or 0,
        cache_read_tokens=billing.cache_read,
        cache_write_tokens=billing.cache_write,
    )
    for model in filter(None, (billing.model, agent.model)):
        # A ValueError means that the counts contradict each other.
        with suppress(LookupError, ValueError):
            if agent.base_url:
                return float(genai_prices.calc_price(counts, model, provider_api_url=agent.base_url).total_price)
        provider, _, name = model.partition("/") if agent.cli in ("opencode", "acp") else ("", "", "")
        with suppress(LookupError, ValueError):
            # A tag, as in deepseek-r1:8b, is Ollama's. Its maker's price is not what the user pays.
            if ":" not in model:
                found = genai_prices.calc_price(counts, name or model, provider_id=provider if name else None)
                return float(found.total_price)
    return None
