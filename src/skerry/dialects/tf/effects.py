"""The effects of `tf` ops, as the table of facts spells them."""

from __future__ import annotations

from typing import Final

from skerry.ir.records import PURE, Effect

MUST_EXECUTE: Final = "MustExecute"
"""The resource of an effect that keeps an op from being deleted, and orders nothing."""


def parse_effects(text: str) -> tuple[Effect, ...] | None:
    """`pure`, `unknown`, or between commas: an action, a kind, and perhaps a slice or attribute."""
    if text in ("pure", "unknown"):
        return PURE if text == "pure" else None
    return tuple([_effect(*each.split()) for each in text.split(",")])


def _effect(action: str, kind: str, where: str = "") -> Effect:
    start, colon, stop = where.partition(":")
    if colon:
        return Effect(action, kind, slice(int(start), int(stop) if stop else None))
    return Effect(action, kind, instance=where or None)
