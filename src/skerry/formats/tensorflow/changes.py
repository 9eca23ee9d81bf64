"""Writing a module as the SavedModel that it was read from, with only its changes put in."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable

from skerry.analysis.effects import Effects
from skerry.dialects.tf_saved_model import INDEX_PATH, exported_names, initializers
from skerry.formats.names import SAVED_MODEL_FILES
from skerry.formats.tensorflow.models import (
    METHOD,
    TAGS,
    UNTRAINABLE,
    is_saved_model,
    served_model,
    to_executor,
)
from skerry.formats.tensorflow.origins import Origin, copy_files, model_files
from skerry.formats.tensorflow.reading import import_saved_model
from skerry.frameworks.client import ask
from skerry.frameworks.entry_choice import entry_function, public_functions
from skerry.frameworks.tensorflow.function_defs import Library
from skerry.frameworks.tensorflow.served_model import (
    PREDICT,
    Carried,
    Changes,
    MisfitError,
    Port,
    ServedModel,
    State,
)
from skerry.ir.attributes import UNIT, DictAttr
from skerry.ir.core import Module, Operation, erase_ops
from skerry.ir.diagnostics import Error, clip
from skerry.ir.elements import ElementsAttr
from skerry.ir.functions import argument_attrs, result_attrs, signature_of
from skerry.ir.identity import are_identical
from skerry.ir.symbol_closure import reachable_symbols
from skerry.ir.symbols import SymbolTables, symbol_name
from skerry.ir.types import Type, are_shapes_compatible, element_type
from skerry.passes.tf.executor.feeds_and_fetches import lacks_fetches
from skerry.syntax.file_parser import parse_module

_VARIABLE, _ASSET = "tf_saved_model.global_tensor", "tf_saved_model.asset"


def carry_over(
    module: Module,
    origin: Origin,
    original: str | None,
    target: str,
    as_graph: Callable[[Module], bytes],
    task: str,
) -> list[str]:
    """Fill the empty `target` from the folder `original`, and say what had to be left out.

    Raises `MisfitError` if the module no longer fits that model.
    """
    if original is None:
        raise MisfitError(origin.why_missing())
    source = module.source
    if source is None or source.convention != origin:
        source = import_saved_model(original, origin.tags, origin.signatures)[0]
    before, names = parse_module(source), model_files(original)
    changes, none = (Changes(origin.tags, origin.signatures, ServedModel()) for _ in range(2))
    none.model.tags = origin.tags
    _find_changes(before, module, changes, as_graph)
    if changes == none:
        copy_files(original, names, target)
        return []

    def write(drops_stale: bool) -> Carried:
        function = "skerry.frameworks.tensorflow.worker.carrying:carry_over"
        arguments = original, changes, target, drops_stale
        carried: Carried = ask("tensorflow", function, *arguments, task=task)
        if carried.misfit:
            raise MisfitError(carried.misfit)
        return carried

    carried, losses, left_out = write(False), [], {*SAVED_MODEL_FILES}
    signatures = [signature.names[0] for signature in changes.model.signatures]
    if (carried.stale or carried.unread_variables) and not _mean_the_same(
        before, module, lambda one: [entry_function(one, name) for name in signatures]
    ):
        if carried.unread_variables:
            raise MisfitError(
                f"it no longer reads the variables {_listed(carried.unread_variables)}"
            )
        write(True)
        left_out.update(carried.stale)
        fault = (
            "run old code on the new values of variables"
            if changes.values
            else "still compute what the signatures did before they were changed"
        )
        losses.append(f"lacks {_listed(carried.stale)}, which would {fault}")
    if carried.lost_gradients:
        losses.append(
            f"refuses the gradient of {_listed(carried.lost_gradients)}, since a custom gradient "
            "or a stop_gradient is gone"
        )
    if carried.fixed_inputs:
        losses.append(
            f"serves with the defaults of {_listed(carried.fixed_inputs)}, which can no longer be "
            "fed by name: list them as inputs of the signature to keep them"
        )
    if changes.values:
        left_out.update(name for name in names if os.path.dirname(name) == "variables")
    copy_files(original, [name for name in names if name not in left_out], target)
    return losses


def _listed(names: Iterable[str]) -> str:
    return clip(", ".join(f"'{name}'" for name in dict.fromkeys(names)), 400)


def _find_changes(
    before: Module, after: Module, changes: Changes, as_graph: Callable[[Module], bytes]
) -> None:
    same = changes.unchanged = _unchanged_functions(before, after)
    changes.model.tags = after.attributes.get(TAGS, ["serve"])
    if is_saved_model(before) != is_saved_model(after):
        raise MisfitError("it no longer has the original's signatures")
    if not is_saved_model(before):
        if "main" not in same:
            if not any(map(lacks_fetches, after.functions)):
                raise MisfitError("it is no longer the original's graph")
            changes.model.graph, changes.replaces_graph = as_graph(after), True
        changes.unchanged = set()
        return
    changes.values = _changed_values(before, after)
    starts = [[symbol_name(f) for f in initializers(one)] for one in (before, after)]
    is_untouched = starts[0] == starts[1] and same.issuperset(starts[0])
    if not (
        is_untouched
        or (_starts_idle(before) and _starts_idle(after))
        or _mean_the_same(before, after, initializers)
    ):
        raise MisfitError("its initializers have changed")
    olds, news = _signatures(before), _signatures(after)
    changes.removed = sorted(olds.keys() - news.keys())
    for name, function in news.items():
        if name not in olds or not _takes_and_gives_the_same(olds[name], function):
            raise MisfitError(f"the original has no signature like '{name}'")
        if function.attrs.get(METHOD) != olds[name].attrs.get(METHOD):
            changes.methods[name] = function.string_attr(METHOD) or PREDICT
    changed = [name for name, function in news.items() if symbol_name(function) not in same]
    if not changed:
        changes.unchanged = set()
        return
    copy = after.clone()
    to_executor(copy)
    entries = [_signatures(copy)[name] for name in changed]
    model = served_model(copy, entries, Library(states_shapes=True))
    changes.model.graph = model.graph
    for name, signature in zip(changed, model.signatures, strict=True):
        # The original has the values.
        arguments = [a if isinstance(a, Port) else State(a.name) for a in signature.arguments]
        changes.model.signatures.append(signature._replace(names=[name], arguments=arguments))


def _starts_idle(module: Module) -> bool:
    """Most models have an initializer that does nothing, which passes may remove."""
    effects, bodies = Effects(module), [function.body for function in initializers(module)]
    return all(effects.is_removable(op) for body in bodies for op in body.ops[:-1])


def _signatures(module: Module) -> dict[str, Operation]:
    return {name: f for f in public_functions(module) for name in exported_names(f)}


def _unchanged_functions(before: Module, after: Module) -> set[str]:
    """Those that are as they were read, with all that they call."""
    olds, tables = {symbol_name(f): f for f in before.functions}, SymbolTables()
    identical = {
        function
        for function in after.functions
        if (old := olds.get(symbol_name(function))) is not None
        and are_identical(old, function, with_locations=False)
    }
    return {
        symbol_name(function) or ""
        for function in identical
        if identical.issuperset(op for op in reachable_symbols([function], tables) if op.regions)
    }


def _changed_values(before: Module, after: Module) -> dict[str, object]:
    """The new values of variables. Any other change to the model's state is a misfit."""
    from skerry.ir.arrays import to_array

    olds, news = (
        {symbol_name(op) or "": op for op in m.walk(_VARIABLE, _ASSET)} for m in (before, after)
    )
    if gone := [name for name, op in olds.items() if name not in news and op.name == _VARIABLE]:
        raise MisfitError(f"it no longer has the variables {_listed(gone)}")
    values = {}
    for name, op in news.items():
        old, keys = olds.get(name), ("type", "filename", UNTRAINABLE)
        if old is None or any(old.attrs.get(key) != op.attrs.get(key) for key in keys):
            raise MisfitError(f"the original has no variable or asset like '{name}'")
        value = op.attrs.get("value")
        if value != old.attrs.get("value"):
            if not isinstance(value, ElementsAttr):
                raise op.error("has no value")
            try:
                values[name] = to_array(value)
            except Error as error:
                raise op.error(f"cannot be saved: {error.diagnostics[0].message}") from None
    return dict(values)


def _takes_and_gives_the_same(old: Operation, new: Operation) -> bool:
    """A pass may learn more about the shape of a result, but must take the same inputs."""

    def by_key(attrs: list[DictAttr], types: Iterable[Type]) -> dict[object, Type]:
        pairs = zip(attrs, types, strict=True)
        return {entries.get(INDEX_PATH): type for entries, type in pairs if INDEX_PATH in entries}

    inputs = [by_key(argument_attrs(f), signature_of(f).inputs) for f in (old, new)]
    olds, news = (by_key(result_attrs(f), signature_of(f).results) for f in (old, new))
    return (inputs[0] == inputs[1] and olds.keys() == news.keys()) and all(
        element_type(type) is element_type(news[key]) and are_shapes_compatible(type, news[key])
        for key, type in olds.items()
    )


def _mean_the_same(
    before: Module, after: Module, functions: Callable[[Module], list[Operation]]
) -> bool:
    """Whether the checker finds that these `functions` do the same, whatever the weights are."""
    from skerry.checker.equivalence import check

    parts = []
    for module in (before, after):
        part = module.clone()
        roots = functions(part)
        needed = {*roots, *reachable_symbols(roots, SymbolTables())}
        if functions is initializers:
            needed.update(part.walk("tf_saved_model.session_initializer"))
        erase_ops([op for op in part.body.ops if op not in needed])
        for op in part.walk(_VARIABLE):
            op.attrs = op.attrs.updated({"value": None, "is_mutable": UNIT})
        part.attrs = before.attrs
        parts.append(part)
    return bool(check(*parts))
