"""What each layer alone costs in error, and how error grows with the share of FLOPs narrowed."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate
from typing import NamedTuple

from skerry.passes.precision.layers import Part
from skerry.tools.precision.accuracy import Accuracy
from skerry.tools.precision.profile import Range
from skerry.tools.precision.study import Study

_POINTS = 10


class Layer(NamedTuple):
    name: str
    accuracy: Accuracy
    flops_share: float
    range: Range


class Point(NamedTuple):
    narrowed_share: float
    error: float


def rank_layers(study: Study) -> list[Layer]:
    """The worst first. Each takes one run of the program with switches."""
    ranges, sites = study.profile.ranges(), study.narrowing.flow.tree.sites
    flops: Counter[str] = Counter()
    for op, count in study.profile.flops.items():
        flops[sites[op].layer if op in sites else ""] += count
    layers = [
        Layer(name, study.narrowing_only(parts), study.share(flops[name]), ranges[name])
        for name, parts in _parts_by_layer(study).items()
    ]
    return sorted(layers, key=lambda layer: -layer.accuracy.error)


def error_curve(study: Study, layers: list[Layer]) -> list[Point]:
    """Narrows ever more layers, those first that cost the least for their FLOPs."""
    parts = _parts_by_layer(study)
    order = sorted(layers, key=lambda layer: layer.accuracy.energy / (layer.flops_share or 1e-30))
    flops = [sum(study.flops[part] for part in parts[layer.name]) for layer in order]
    shares = [study.share(total) for total in accumulate(flops)]
    steps = [step / _POINTS for step in range(1, _POINTS + 1)]
    # The last layers have few FLOPs and most of the error, so steps are taken in both.
    counts = {round(step * len(order)) for step in steps}
    counts |= {sum(share <= step for share in shares) for step in steps}
    points = []
    for count in sorted(counts - {0}):
        narrowed = [part for layer in order[:count] for part in parts[layer.name]]
        points.append(Point(shares[count - 1], study.narrowing_only(narrowed).error))
    return points


def _parts_by_layer(study: Study) -> dict[str, list[Part]]:
    found: dict[str, list[Part]] = {}
    for part in study.flops:
        found.setdefault(part.layer, []).append(part)
    return found
