"""The fused LSTM and GRU cells."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from skerry.ir.core import Operation, Value
from skerry.ir.types import I32
from skerry.passes.tf.lowering.decompositions.registry import decomposes, repeat, size_of


@decomposes("GRUBlockCell")
def _gru_cell(op: Operation, tf: Any) -> Sequence[Value]:
    x, hidden, gate_weights, cell_weights, gate_bias, cell_bias = op.operands
    gates = tf.Sigmoid(tf.MatMul(tf.ConcatV2([x, hidden], 1), gate_weights) + gate_bias)
    reset, update = tf.Split(1, gates, 2)
    cell = tf.Tanh(tf.MatMul(tf.ConcatV2([x, hidden * reset], 1), cell_weights) + cell_bias)
    return [reset, update, cell, update * (hidden - cell) + cell]


@decomposes("LSTMBlockCell")
def _lstm_cell(op: Operation, tf: Any) -> Sequence[Value]:
    return _lstm_step(op, tf, *op.operands[:3])


@decomposes("BlockLSTM", "BlockLSTMV2")
def _lstm(op: Operation, tf: Any) -> Sequence[Value]:
    length, inputs, cell, hidden = op.operands[:4]

    def step(tf: Any, time: Value, cell: Value, hidden: Value, *rows: Value) -> list[Value]:
        new = _lstm_step(op, tf, tf.GatherV2(inputs, time, 0), cell, hidden)
        place = tf.Reshape(time, [1, 1])
        pairs = zip(rows, new, strict=True)
        written = [tf.TensorScatterUpdate(old, place, tf.ExpandDims(row, 0)) for old, row in pairs]
        return [new[1], new[-1], *written]

    shape = tf.Pack([size_of(tf, inputs, 0), size_of(tf, cell, 0), size_of(tf, cell, 1)])
    zeros = tf.BroadcastTo(tf.ZerosLike(cell), shape)
    return repeat(op, tf.Cast(length, I32), [cell, hidden, *[zeros] * len(op.results)], step)[2:]


def _lstm_step(op: Operation, tf: Any, x: Value, cell: Value, hidden: Value) -> list[Value]:
    """The input gate, new cell, forget gate, output gate, cell input, cell output and output."""
    weights, *peepholes, bias = op.operands[-5:]
    is_second = op.name == "tf.BlockLSTMV2"
    gates = tf.Split(1, tf.MatMul(tf.ConcatV2([x, hidden], 1), weights) + bias, 4)
    entering, candidate, forget, output = [
        gates[at] for at in ((0, 2, 1, 3) if is_second else range(4))
    ]

    def gate(total: Value, state: Value, peephole: Value) -> Any:
        return tf.Sigmoid(total + state * peephole if op.int_attr("use_peephole") else total)

    entering = gate(entering, cell, peepholes[0])
    forget = gate(
        forget + op.attributes.get("forget_bias", 0 if is_second else 1), cell, peepholes[1]
    )
    candidate = tf.Tanh(candidate)
    cell = candidate * entering + cell * forget
    if (limit := op.attributes.get("cell_clip", 0 if is_second else 3)) > 0:
        cell = tf.Maximum(tf.Minimum(cell, limit), -limit)
    output, squashed = gate(output, cell, peepholes[2]), tf.Tanh(cell)
    return [entering, cell, forget, output, candidate, squashed, squashed * output]
