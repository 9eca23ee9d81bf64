"""What a concrete function captured, as state that can be saved. This runs where that lives."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import Any

import tensorflow as tf

from skerry.frameworks.tensorflow.served_model import (
    Asset,
    Capture,
    Constant,
    State,
    Table,
    Variable,
)
from skerry.frameworks.tensorflow.worker.eager import as_array
from skerry.ir.diagnostics import Error


def snapshot(
    capture: Capture, name: str, table_dtypes: Sequence[tuple[int, int]], writes_tables: bool
) -> State:
    """The present value. If it is a table, its keys and values have one of the `table_dtypes`."""
    if capture.is_asset:
        path = os.path.abspath(os.fsdecode(capture.tensor.numpy()))
        if not os.path.exists(path):
            raise Error(f"cannot save the captured asset '{path}': it does not exist")
        return Asset(name, path)
    variable = capture.variable
    value = capture.tensor if variable is None else variable.read_value()
    if value.dtype == tf.resource and (entries := _entries(value, table_dtypes)):
        keys, values = entries
        # A dense table gives its buckets, and not its entries.
        if keys.shape.rank == 1:
            is_mutable = writes_tables or values.shape.rank > 1
            return Table(name, as_array(keys), as_array(values), is_mutable)
    if value.dtype in (tf.resource, tf.variant):
        raise Error(
            f"cannot save '{name}', a captured {value.dtype.name} that is neither a variable nor a "
            "plain hash table: have TensorFlow save the model, and load that"
        )
    stored, dtype = as_array(value), value.dtype.as_datatype_enum
    if variable is None:
        return Constant(name, stored, dtype)
    shape = None if variable.shape.rank is None else tuple(variable.shape)
    return Variable(variable.name.removesuffix(":0"), stored, dtype, shape, variable.trainable)


def _entries(handle: Any, dtypes: Sequence[tuple[int, int]]) -> Any:
    """A handle does not tell its dtypes. A lookup checks them, where an export would crash."""
    try:
        tf.raw_ops.LookupTableSizeV2(table_handle=handle)
    except tf.errors.OpError:
        return None
    for key, value in dtypes:
        try:
            keys, default = tf.zeros([0], key), tf.zeros([], value)
            tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=keys, default_value=default)
        except tf.errors.InvalidArgumentError as error:
            # Where the values are vectors, the dtypes pass and then the default's shape fails.
            if "Expected shape" not in error.message:
                continue
        return tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=key, Tvalues=value)
    return None
