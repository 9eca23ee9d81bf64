"""Stateless random ops, with the numbers of TensorFlow's kernels. XLA's own draws others.

The generator is Philox 4x32-10. Each word of 32 bits is held in an `i64`.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import F32, F64, I32, I64, FloatType, element_type, integer_type
from skerry.passes.tf.lowering.decompositions.registry import counting, decomposes, like
from skerry.passes.tf.lowering.values import constant_of

_WORD = 0xFFFFFFFF
_UI64 = integer_type(64, "ui")
_MULTIPLIERS, _KEY_STEPS = (0xD2511F53, 0xCD9E8D57), (0x9E3779B9, 0xBB67AE85)
_SEED_KEY = 0x3EC8F720, 0x02461E29
_PHILOX, _AUTOMATIC = 1, 3
_MANTISSA_BITS = {"bf16": 7, "f16": 10, "f32": 23, "f64": 52}
_KINDS = [
    f"StatelessRandom{kind}" for kind in ("Uniform", "Normal", "UniformInt", "UniformFullInt")
]


def _halves(tf: Any, value: Value) -> list[Any]:
    return [value & _WORD, tf.RightShift(value, 32) & _WORD]


def _joined(tf: Any, low: Value, high: Value) -> Any:
    return low | tf.LeftShift(high, 32)


def _philox(tf: Any, counter: Sequence[Any], key: Sequence[Any]) -> Sequence[Any]:
    for _ in range(10):
        first, second = (_halves(tf, counter[2 * at] * _MULTIPLIERS[at]) for at in (0, 1))
        counter = (
            second[1] ^ counter[1] ^ key[0],
            second[0],
            first[1] ^ counter[3] ^ key[1],
            first[0],
        )
        key = [(word + step) & _WORD for word, step in zip(key, _KEY_STEPS, strict=True)]
    return counter


def _from_seed(tf: Any, seed: Value) -> tuple[Any, Any]:
    """The key and the upper half of the counter. Its lower half starts at zero."""
    words = [word for half in tf.Unpack(tf.Cast(seed, I64), 2) for word in _halves(tf, half)]
    mixed = _philox(tf, words, _SEED_KEY)
    return _joined(tf, *mixed[:2]), _joined(tf, *mixed[2:])


@decomposes("StatelessRandomGetAlg")
def _algorithm(op: Operation, tf: Any) -> Any:
    return tf.Const(_PHILOX)


@decomposes("StatelessRandomGetKeyCounter", "StatelessRandomGetKeyCounterAlg")
def _key_and_counter(op: Operation, tf: Any) -> Any:
    key, upper = _from_seed(tf, op.operands[0])
    state = [tf.Bitcast(tf.Pack(part), _UI64) for part in ([key], [tf.ZerosLike(upper), upper])]
    return [*state, tf.Const(_PHILOX)][: len(op.results)]


@decomposes(*_KINDS, *[f"{kind}V2" for kind in _KINDS])
def _draw(op: Operation, tf: Any) -> Any:
    shape, element = op.operands[0], element_type(op.result.type)
    if op.name.endswith("V2"):
        if constant_of(op.operands[3]) not in (_PHILOX, _AUTOMATIC):
            return None
        keys, counters = (tf.Bitcast(value, I64) for value in op.operands[1:3])
        key, lower, upper = (
            tf.GatherV2(*pair, 0) for pair in ((keys, 0), (counters, 0), (counters, 1))
        )
    else:
        key, upper = _from_seed(tf, op.operands[1])
        lower = 0
    # Each element computes its own block of four words, so no size is rounded up.
    is_wide = getattr(element, "width", 0) == 64
    per_block = 2 if is_wide else 4
    places = tf.Cast(tf.Reshape(counting(tf, tf.Cast(tf.Prod(shape, 0), I32)), shape), I64)
    counter = [*_halves(tf, places / per_block + lower), *_halves(tf, upper)]
    words = _philox(tf, counter, _halves(tf, key))
    is_odd, is_late = tf.Equal(places & 1, 1), tf.Equal(places & 2, 2)
    if is_wide:
        pairs = [words[:2], words[2:]]
        pair = [_joined(tf, *(two[::-1] if element is F64 else two)) for two in pairs]
    else:
        pair = [tf.SelectV2(is_late, words[2 + at], words[at]) for at in (0, 1)]
    if "Normal" in op.name:
        return tf.Cast(_box_muller(tf, pair, is_odd, F64 if is_wide else F32), element)
    bits = tf.SelectV2(is_odd, pair[1], pair[0])
    if isinstance(element, FloatType):
        return _fraction(tf, bits, element)
    if "Full" not in op.name:
        least, limit = (tf.Cast(value, I64) for value in op.operands[-2:])
        offsets = tf.FloorMod(tf.Bitcast(bits, _UI64), tf.Bitcast(limit - least, _UI64))
        bits = least + tf.Bitcast(offsets, I64)
    return like(tf, bits, op.result)


def _fraction(tf: Any, bits: Value, element: FloatType) -> Any:
    count = 1 << _MANTISSA_BITS[element.text]
    return tf.Cast(bits & (count - 1), element) * (1 / count)


def _box_muller(tf: Any, pair: Sequence[Value], is_odd: Value, element: FloatType) -> Any:
    first, second = (_fraction(tf, bits, element) for bits in pair)
    radius, angle = tf.Sqrt(tf.Log(tf.Maximum(first, 1e-7)) * -2), second * (2 * math.pi)
    return radius * tf.SelectV2(is_odd, tf.Cos(angle), tf.Sin(angle))
