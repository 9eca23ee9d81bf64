"""The forms of non-maximum suppression whose results are padded to a fixed size."""

from __future__ import annotations

import math
from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import F32, I32
from skerry.passes.tf.lowering.decompositions.registry import (
    counting,
    decomposes,
    like,
    repeat,
    size_of,
)
from skerry.passes.tf.lowering.values import constant_of


@decomposes("NonMaxSuppressionV4", "NonMaxSuppressionV5")
def _padded(op: Operation, tf: Any) -> Any:
    boxes, scores, count, overlap, least, *softness = op.operands
    is_soft = any((sigma := constant_of(value)) is None or sigma != 0 for value in softness)
    if is_soft or not op.int_attr("pad_to_max_output_size"):
        return None
    rows = [tf.ExpandDims(tf.Cast(value, F32), 0) for value in (boxes, scores)]
    limits = tf.Cast(overlap, F32), tf.Cast(least, F32)
    chosen, best = (tf.Reshape(row, [-1]) for row in _greedy(op, tf, *rows, count, *limits))
    is_found = tf.Greater(best, -math.inf)
    kept = [like(tf, tf.SelectV2(is_found, best, 0), scores)] if softness else []
    return [chosen, *kept, tf.Sum(tf.Cast(is_found, I32), 0)]


@decomposes("CombinedNonMaxSuppression")
def _combined(op: Operation, tf: Any) -> Any:
    boxes, scores, per_class, total, overlap, least = op.operands
    batch, count, classes = (size_of(tf, scores, axis) for axis in range(3))
    boxes = tf.Transpose(boxes, [0, 2, 1, 3]) + tf.ZerosLike(
        tf.ExpandDims(tf.Transpose(scores, [0, 2, 1]), 3)
    )
    boxes = tf.Reshape(boxes, tf.Pack([batch * classes, count, 4]))
    scores = tf.Reshape(tf.Transpose(scores, [0, 2, 1]), tf.Pack([batch * classes, count]))
    chosen, best = _greedy(op, tf, boxes, scores, per_class, overlap, least)
    boxes = tf.GatherV2(boxes, chosen, 1, batch_dims=1)
    boxes = tf.Reshape(boxes, tf.Pack([batch, classes * per_class, 4]))
    if op.int_attr("pad_per_class"):
        total = tf.Minimum(total, per_class * classes)
    best = tf.Reshape(best, tf.Pack([batch, classes * per_class]))
    best, places = tf.TopKV2(
        tf.ConcatV2([best, tf.Fill(tf.Pack([batch, total]), -math.inf)], 1), total
    )
    is_found = tf.Greater(best, -math.inf)
    places = tf.SelectV2(is_found, places, 0)
    boxes = tf.GatherV2(boxes, places, 1, batch_dims=1)
    if op.attributes.get("clip_boxes", True):
        boxes = tf.Maximum(tf.Minimum(boxes, 1), 0)
    return [
        tf.SelectV2(tf.ExpandDims(is_found, 2), boxes, 0),
        tf.SelectV2(is_found, best, 0),
        tf.Cast(places / per_class, F32),
        tf.Sum(tf.Cast(is_found, I32), 1),
    ]


def _greedy(op: Operation, tf: Any, *operands: Value) -> Any:
    """For each row of boxes, the indices and scores of the chosen, padded with 0 and -inf."""
    boxes, scores, count, overlap, least = operands
    # One more box, which is never chosen, keeps the rows from being empty.
    boxes = tf.Pad(boxes, [[0, 0], [0, 1], [0, 0]])
    scores = tf.SelectV2(tf.Greater(scores, least), scores, -math.inf)
    scores = tf.PadV2(scores, [[0, 0], [0, 1]], -math.inf)
    first, second = tf.Split(2, boxes, 2)
    low, high = tf.Minimum(first, second), tf.Maximum(first, second)
    areas = tf.Prod(high - low, 2)
    slots, indices = counting(tf, count), counting(tf, size_of(tf, scores, 1))

    def choose(tf: Any, trip: Value, left: Value, chosen: Value, best: Value) -> list[Value]:
        index = tf.ExpandDims(tf.ArgMax(left, 1, output_type=I32), 1)
        own = [tf.GatherV2(value, index, 1, batch_dims=1) for value in (low, high, areas, left)]
        shared = tf.Prod(tf.Maximum(tf.Minimum(high, own[1]) - tf.Maximum(low, own[0]), 0), 2)
        has_area = tf.Greater(areas, 0) & tf.Greater(own[2], 0)
        ratio = tf.SelectV2(has_area, shared / (areas + own[2] - shared), 0)
        is_out, is_now = (
            tf.Greater(ratio, overlap) | tf.Equal(indices, index),
            tf.Equal(slots, trip),
        )
        return [
            tf.SelectV2(is_out, -math.inf, left),
            tf.SelectV2(is_now, index, chosen),
            tf.SelectV2(is_now, own[3], best),
        ]

    shape = tf.Pack([size_of(tf, scores, 0), count])
    return repeat(op, count, [scores, tf.Fill(shape, 0), tf.Fill(shape, -math.inf)], choose)[1:]
