"""Resizing, cropping and warping images, all as gathers of pixels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import F32, F64, I32, element_type
from skerry.passes.tf.lowering.decompositions.registry import counting, decomposes, size_of


@decomposes("ResizeBilinear", "ResizeNearestNeighbor")
def _resize(op: Operation, tf: Any) -> Any:
    image, is_linear = op.operands[0], op.name == "tf.ResizeBilinear"
    is_aligned, is_centered = op.int_attr("align_corners"), op.int_attr("half_pixel_centers")
    sizes = tf.Unpack(op.operands[1], 2)
    resized = tf.Cast(image, F32) if is_linear else image
    for axis in (2, 1):
        size, last = sizes[axis - 1], size_of(tf, image, axis) - 1
        # XLA divides by way of a reciprocal, and the last bit may decide which pixel is nearest.
        old, new = (tf.Cast(count, F32 if is_linear else F64) for count in (last + 1, size))
        scale = tf.Cast((old - 1) / tf.Maximum(new - 1, 1) if is_aligned else old / new, F32)
        steps = tf.Cast(counting(tf, size), F32)
        places = (steps + 0.5 if is_centered else steps) * scale
        if not is_linear:
            nearest = tf.Cast(tf.Floor(places + 0.5 if is_aligned else places), I32)
            resized = tf.GatherV2(resized, tf.Minimum(nearest, last), axis)
            continue
        places = places - 0.5 if is_centered else places
        low, high = (
            tf.GatherV2(resized, tf.Minimum(tf.Maximum(tf.Cast(end, I32), 0), last), axis)
            for end in (tf.Floor(places), tf.Ceil(places))
        )
        weights = tf.Reshape(places - tf.Floor(places), [-1] + [1] * (3 - axis))
        resized = low + (high - low) * weights
    return resized


@decomposes("ExtractImagePatches")
def _patches(op: Operation, tf: Any) -> Any:
    """TensorFlow lowers it as a convolution, in which one infinity spoils its neighbours."""
    images, given = op.operands[0], op.attributes
    patches = images
    counts: list[Any] = []
    for axis in (2, 1):
        window, stride, rate = (given[name][axis] for name in ("ksizes", "strides", "rates"))
        size, reach = size_of(tf, images, axis), (window - 1) * rate + 1
        span = size if given["padding"] == "SAME" else size - reach + 1
        counts.insert(0, tf.FloorDiv(span + stride - 1, stride))
        before = tf.FloorDiv(tf.Maximum((counts[0] - 1) * stride + reach - size, 0), 2)
        places = (
            tf.ExpandDims(counting(tf, counts[0]) * stride - before, 1)
            + counting(tf, window) * rate
        )
        inside = tf.GreaterEqual(places, 0) & tf.Less(places, size)
        picked = tf.GatherV2(patches, tf.SelectV2(inside, places, 0), axis)
        patches = tf.SelectV2(tf.Reshape(inside, [-1, window] + [1] * (5 - 2 * axis)), picked, 0)
    depth = size_of(tf, images, 3) * given["ksizes"][1] * given["ksizes"][2]
    shape = tf.Pack([size_of(tf, images, 0), *counts, depth])
    return tf.Reshape(tf.Transpose(patches, [0, 1, 3, 2, 4, 5]), shape)


def _pixels(tf: Any, images: Value, number: Value, fill: Any) -> Callable[[Value, Value], Any]:
    """Reads the images `number` at whole coordinates, or gives `fill` outside them."""
    height, width, depth = (size_of(tf, images, axis) for axis in (1, 2, 3))
    flat = tf.Reshape(images, tf.Pack([size_of(tf, images, 0) * height * width, depth]))
    first_row = tf.Reshape(number, [-1, 1, 1]) * height

    def read(y: Value, x: Value) -> Any:
        inside = _is_within(tf, y, height) & _is_within(tf, x, width)
        places = tf.SelectV2(inside, (first_row + tf.Cast(y, I32)) * width + tf.Cast(x, I32), 0)
        return tf.SelectV2(tf.ExpandDims(inside, 3), tf.GatherV2(flat, places, 0), fill)

    return read


def _is_within(tf: Any, place: Value, size: Value) -> Any:
    return tf.GreaterEqual(place, 0) & tf.LessEqual(place, tf.Cast(size - 1, F32))


def _interpolated(tf: Any, read: Callable[[Value, Value], Any], y: Any, x: Any, method: str) -> Any:
    if method.lower() == "nearest":
        # Halves round away from zero, unlike in `tf.Round`.
        return read(*[tf.Sign(place) * tf.Floor(tf.Abs(place) + 0.5) for place in (y, x)])

    def between(place: Value, at: Callable[[Value], Any]) -> Any:
        low = at(tf.Floor(place))
        return low + (at(tf.Ceil(place)) - low) * tf.ExpandDims(place - tf.Floor(place), 3)

    return between(y, lambda row: between(x, lambda column: read(row, column)))


@decomposes("CropAndResize")
def _crop_and_resize(op: Operation, tf: Any) -> Any:
    images, boxes, number, crop_size = op.operands
    corners, fill = tf.Split(1, boxes, 4), op.attributes.get("extrapolation_value", 0)
    places, inside = [], []
    for axis, count in enumerate(tf.Unpack(crop_size, 2)):
        start, end, size = corners[axis], corners[axis + 2], size_of(tf, images, axis + 1)
        last, steps = tf.Cast(size - 1, F32), tf.Cast(count - 1, F32)
        # The last bit decides whether a box's edge is inside the image. A 1 that XLA cannot see
        # keeps it from multiplying by a reciprocal, and from fusing the products into the sum.
        one = start * 0 + 1
        stride = (end - start) * last / (tf.Maximum(steps, 1) * one)
        spread = start * last * one + tf.Cast(counting(tf, count), F32) * stride * one
        chosen = tf.SelectV2(tf.Greater(steps, 0), spread, (start + end) * 0.5 * last)
        places.append(tf.ExpandDims(chosen, 2 - axis))
        inside.append(_is_within(tf, places[-1], size))
    read = _pixels(tf, tf.Cast(images, F32), number, 0)
    crops = _interpolated(tf, read, places[0], places[1], op.string_attr("method") or "bilinear")
    return tf.SelectV2(tf.ExpandDims(inside[0] & inside[1], 3), crops, fill)


@decomposes("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def _warp(op: Operation, tf: Any) -> Any:
    images, transforms, size, *given = op.operands
    if element_type(images.type) is not F32:
        return None
    fill, mode = given[0] if given else 0, op.string_attr("fill_mode") or "CONSTANT"
    rows, columns = (tf.Cast(counting(tf, count), F32) for count in tf.Unpack(size, 2))
    rows, matrix = tf.ExpandDims(rows, 1), tf.Split(1, tf.ExpandDims(transforms, 2), 8)
    divisor = matrix[6] * columns + matrix[7] * rows + 1
    x, y = (
        _folded(tf, (a * columns + b * rows + c) / divisor, size_of(tf, images, axis), mode)
        for axis, (a, b, c) in ((2, matrix[:3]), (1, matrix[3:6]))
    )
    read = _pixels(tf, images, counting(tf, size_of(tf, images, 0)), fill)
    warped = _interpolated(tf, read, y, x, op.string_attr("interpolation") or "")
    return tf.SelectV2(tf.ExpandDims(tf.Equal(divisor, 0), 3), fill, warped)


def _folded(tf: Any, place: Any, count: Value, mode: str) -> Any:
    """Where a coordinate outside the image reads it."""
    if mode == "CONSTANT":
        return place
    size = tf.Cast(count, F32)
    below, above = place, place
    if mode == "REFLECT":
        turns = tf.Floor(tf.Abs(place) / (size * 2)) * size * 2
        below, above = place + turns, place - turns
        below = tf.SelectV2(tf.Less(below, -size), below + size * 2, -below - 1)
        above = tf.SelectV2(tf.GreaterEqual(above, size), size * 2 - above - 1, above)
    elif mode == "WRAP":
        turns = tf.Floor(tf.Abs(place) / tf.Maximum(size - 1, 1))
        below, above = place + size * (turns + 1), place - size * turns
    place = tf.SelectV2(
        tf.Less(place, 0), below, tf.SelectV2(tf.Greater(place, size - 1), above, place)
    )
    return tf.Minimum(tf.Maximum(place, 0), size - 1)
