"""`--symbol-dce`."""

from __future__ import annotations

from skerry.ir.core import Module
from skerry.ir.symbol_closure import erase_unreachable, is_hidden


def symbol_dce(module: Module) -> None:
    """Erase the private and nested symbols that nothing public refers to.

    References count in attributes of any nesting, and through any chain of symbols. Symbols that
    only refer to each other go together. Nested modules are cleaned too.
    """
    erase_unreachable(module, lambda op: is_hidden(op, module) and not op.results)
