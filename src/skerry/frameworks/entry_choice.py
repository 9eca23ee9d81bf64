"""Which function of a module to run."""

from __future__ import annotations

from skerry.dialects.tf_saved_model import exported_names, initializers
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import Error, clip
from skerry.ir.functions import has_body
from skerry.ir.symbols import symbol_name, visibility

_DEFAULT_ENTRIES = ("main", "serving_default")


def public_functions(module: Module) -> list[Operation]:
    hidden = initializers(module)
    functions = [function for function in module.functions if visibility(function) == "public"]
    return [function for function in functions if has_body(function) and function not in hidden]


def entry_function(module: Module, name: str | None = None) -> Operation:
    """The function or signature `name`; by default `main`, `serving_default` or the only one."""
    named = {symbol_name(function) or "": function for function in module.functions}
    named |= {key: function for function in module.functions for key in exported_names(function)}
    for wanted in [name.removeprefix("@")] if name else _DEFAULT_ENTRIES:
        if wanted in named:
            return named[wanted]
    public = public_functions(module)
    if not name and len(public) == 1:
        return public[0]
    shown = public or module.functions
    keys = [f"@{key}" for f in shown for key in exported_names(f) or [symbol_name(f) or ""]]
    missing, known = (name or "main").removeprefix("@"), clip(", ".join(keys), 400) or "none"
    raise Error(f"there is no function @{missing}; the module has {known}")
