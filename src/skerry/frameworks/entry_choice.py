"""Which function of a module to run."""

from __future__ import annotations

from skerry.ir.attributes import ArrayAttr, StringAttr
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.symbols import symbol_name, visibility


def entry_function(module: Module, name: str | None = None) -> Operation:
    """The function `name`; by default `main`, the only public one, or `serving_default`."""
    named: dict[str, Operation] = {}
    for function in module.functions:
        exported = function.attrs.get("tf_saved_model.exported_names")
        for alias in exported.elements if isinstance(exported, ArrayAttr) else ():
            if isinstance(alias, StringAttr):
                named[alias.value] = function
    named |= {symbol_name(function) or "": function for function in module.functions}
    public = [
        function
        for function in module.functions
        if visibility(function) == "public"
        and "tf_saved_model.initializer_type" not in function.attrs
    ]
    entry = named.get((name or "main").removeprefix("@"))
    if entry is None and name is None:
        entry = public[0] if len(public) == 1 else named.get("serving_default")
    if entry is None:
        known = clip(", ".join(f"@{symbol_name(f)}" for f in public or module.functions), 200)
        raise Error(
            f"there is no function @{name or 'main'} to run; the module has {known or 'none'}"
        )
    return entry
