"""Lookups in tables that have integer keys and never change, as searches in constants."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from skerry.build.standalone import standalone_module
from skerry.dialects.tf_saved_model import initializers
from skerry.frameworks.borrowing import borrow
from skerry.frameworks.tensorflow.attr_values import data_type
from skerry.frameworks.tensorflow.served_model import Table
from skerry.frameworks.tensorflow.signatures import captured
from skerry.ir.attributes import DictAttr
from skerry.ir.core import Module, Operation, Value
from skerry.ir.diagnostics import Error
from skerry.ir.functions import argument_attrs, result_attrs, set_signature, signature_of
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import I64, IntegerType, element_type, storage_size
from skerry.passes.tf.lowering.decompositions.registry import rewrite
from skerry.passes.tf.lowering.values import Array, constant_of, made_by
from skerry.passes.tf.lowering.wheel_passes import INFER
from skerry.rewrite.edits import change_signature

_TABLES = ("tf.HashTableV2", "tf.MutableHashTableV2")
_FILLS = ("tf.LookupTableImportV2", "tf.InitializeTableV2")
_FIND, _SIZE = "tf.LookupTableFindV2", "tf.LookupTableSizeV2"

Entries = tuple[Array, Array]


def fold_tables(main: Operation, original: Module) -> bool:
    """`original` has the initializers or the captures that fill the tables of `main`."""
    if not any(map(_is_on_numbers, main.walk(_FIND))):
        return False
    filled = _initial_entries(original)
    handles: dict[str, list[Value]] = {}
    for op in main.walk(*_TABLES):
        handles.setdefault(op.string_attr("shared_name") or "", []).append(op.result)
    tables = [(same, filled.get(name)) for name, same in handles.items()]
    for argument, attrs in zip(main.body.arguments, argument_attrs(main), strict=True):
        tables.append(([argument], _captured_entries(original, attrs, argument)))
    has_changed = False
    for same, entries in tables:
        users = [user for handle in same for user in handle.users]
        if entries is None or not all(op.name == _SIZE or _is_on_numbers(op) for op in users):
            continue
        for user in users:
            rewrite(user, partial(_look_up, entries))
        for handle in same:
            if handle.op is None:
                change_signature(main, drop_inputs=[handle.index])
                main.body.erase_arguments([handle])
            else:
                handle.op.erase()
        has_changed = True
    return has_changed


def _is_on_numbers(op: Operation) -> bool:
    if op.name != _FIND:
        return False
    keys, values = (element_type(type) for type in op.operand_types[1:])
    return isinstance(keys, IntegerType) and storage_size(values) is not None


def _initial_entries(module: Module) -> dict[str, Entries | None]:
    """By the name of each table that an initializer touches: its entries, if they are constant."""
    found: dict[str, Entries | None] = {}
    for function in initializers(module):
        copy = function.clone()
        copy.set_attr("tf_saved_model.exported_names", None)
        copy.set_attr("tf_saved_model.initializer_type", None)
        set_signature(
            copy, signature_of(copy).inputs, signature_of(copy).results, [], result_attrs(copy)
        )
        symbols = [op for op in reachable_symbols([function], SymbolTables()) if op.regions]
        program = standalone_module(
            copy, symbols, DictAttr({"tf.versions": module.attr("tf.versions", DictAttr)})
        )
        borrow(program, "tensorflow", ["inline", *INFER])
        for op in program.walk("tf.*"):
            table = made_by(op.operands[0], *_TABLES) if op.operands else None
            if table is not None and (name := table.string_attr("shared_name")):
                is_first_fill = op.name in _FILLS and name not in found
                keys, values = map(constant_of, op.operands[1:]) if is_first_fill else (None, None)
                found[name] = (
                    None if keys is None or values is None else (keys.ravel(), values.ravel())
                )
    return found


def _captured_entries(module: Module, attrs: DictAttr, handle: Value) -> Entries | None:
    capture, finds = captured(module, attrs), list(filter(_is_on_numbers, handle.users))
    if capture is None or not finds or finds[0].operands[0] is not handle:
        return None
    from skerry.frameworks.tensorflow.worker.snapshots import snapshot

    keys, values = map(data_type, finds[0].operand_types[1:])
    try:
        table = snapshot(capture, "table", [(keys, values)], False)
    except Error:
        return None  # The lookup stays, and is reported.
    return (table.keys, table.values) if isinstance(table, Table) and not table.is_mutable else None


def _look_up(entries: Entries, op: Operation, tf: Any) -> Any:
    # Of equal keys, the last one counts.
    keys, places = np.unique(entries[0][::-1], return_index=True)
    if op.name == _SIZE:
        return tf.Const(len(keys), dtype=I64)
    wanted, default = op.operands[1:]
    if not len(keys):
        return tf.BroadcastTo(default, tf.Shape(wanted))
    known, values = tf.Const(keys), tf.Const(entries[1][::-1][places])
    # A binary search for the last key that is not greater.
    found, length = tf.Fill(tf.Shape(wanted), 0), len(keys)
    while length > 1:
        middle = found + length // 2
        found = tf.SelectV2(tf.LessEqual(tf.GatherV2(known, middle, 0), wanted), middle, found)
        length -= length // 2
    is_known = tf.Equal(tf.GatherV2(known, found, 0), wanted)
    return tf.SelectV2(is_known, tf.GatherV2(values, found, 0), default)
