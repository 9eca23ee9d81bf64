"""Comparing two runs whose events are stamped with the state that they saw."""

from __future__ import annotations

from skerry.checker.divergence import Explainer, changed_attribute, lost_order
from skerry.checker.terms import Terms
from skerry.checker.trace import Trace
from skerry.checker.verdict import Difference

UNFETCHED = "an effect may no longer happen, as no fetch waits for it"


def compare_terms(terms: Terms, before: Trace, after: Trace) -> Difference | None:
    """None if the runs surely agree. A difference is real if `before` is determinate."""
    explain = Explainer(terms, before, after, by_state=True)
    olds = {event.outcome: event for event in before.kept()}
    news = {event.outcome: event for event in after.kept()}
    if olds.keys() != news.keys():
        lost = next((event for term, event in olds.items() if term not in news), None)
        return explain.effects(lost, [event for term, event in news.items() if term not in olds])
    for index, result in enumerate(before.results):
        if result != after.results[index]:
            return explain.results(index)
    race = after.first_race()
    if race is not None:
        return lost_order(race[0], race[1], before.origins.get(race[1].term))
    for term, event in olds.items():
        if before.is_needed(event) and not after.is_needed(news[term]):
            return Difference(UNFETCHED, event.op, news[term].op)
    return None


def compare_settings(before: Trace, after: Trace) -> Difference | None:
    """A setting may be added or dropped, but a device only be taken from an op around."""
    for subject, news in after.settings.items():
        name, olds = subject[1], before.settings.get(subject, {})
        for value, op in news.items():
            may_be_added = value in before.enclosing_devices if name == "device" else not olds
            if value not in olds and not may_be_added:
                old = next((each for each in olds if each not in news), next(iter(olds), None))
                return Difference(changed_attribute(name, old, value), olds.get(old), op)
    return None


def compare_nodes(terms: Terms, before: Trace, after: Trace) -> Difference | None:
    """Where any node may be fetched later, the second run may compute nothing new."""
    new = [term for term in after.origins if term not in before.origins]
    if new:
        known = {terms.skeleton(term) for term in before.origins}
        for term in new:
            if terms.skeleton(term) not in known:
                return Explainer(terms, before, after, by_state=False).new_value(term)
    return None
