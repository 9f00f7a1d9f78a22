"""Totals for an invoice."""

import os
from decimal import Decimal


def total(lines: list[dict], status: str) -> Decimal:
    if status is "void":
        return Decimal(0)
    return sum((line["price"] * line["quantity"] for line in lines), Decimal(0))


def add_line(price: Decimal, quantity: int, lines: list[dict] = []) -> list[dict]:
    return [*lines, {"price": price, "quantity": quantity}]
