"""How the functional and the region form of each control flow op correspond."""

from __future__ import annotations

from functools import cache
from typing import Final

from skerry.ir.attributes import Attribute
from skerry.ir.core import Operation
from skerry.ir.records import record_for

FUNCTIONAL_FORMS: Final = ("tf.If", "tf.Case", "tf.While", "tf.GeneratorDataset")
REGION_SUFFIX: Final = "Region"
"""What the name of the region form has after that of the functional one."""


def function_attributes(name: str) -> tuple[str, ...]:
    """The attributes of a functional form that name the function of each region."""
    control = record_for(name).control
    return ("init_func", "next_func", "finalize_func") if control is None else control.callees


def carried_attrs(op: Operation) -> dict[str, Attribute]:
    """The attributes that pass to the other form. The rest, such as `Tin`, describe this one."""
    shared, prefixes = _carried_names(op.name)
    entries = op.attrs.entries
    return {name: entries[name] for name in entries if name in shared or name.startswith(prefixes)}


@cache
def _carried_names(op_name: str) -> tuple[set[str], tuple[str, ...]]:
    """Whole names, and prefixes."""
    functional = op_name.removesuffix(REGION_SUFFIX)
    shared = {"device", *record_for(functional + REGION_SUFFIX).inherent}
    # TensorFlow imports the attributes of a function reference as in `body._tf_data_function`.
    return shared, ("_", *[f"{name}." for name in function_attributes(functional)])
