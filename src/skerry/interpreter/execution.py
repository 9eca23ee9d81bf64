"""Running a function of a module on arrays."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from skerry.dialects.tf_saved_model import asset_path, initializers
from skerry.frameworks.entry_choice import entry_function
from skerry.frameworks.jax.conventions import convention_of
from skerry.frameworks.tensorflow.served_model import Capture
from skerry.interpreter.evaluator import Evaluator, Hooks
from skerry.interpreter.leaf_ops import constant_value
from skerry.interpreter.npz import in_order
from skerry.interpreter.numerics import converted, is_inexact, type_text
from skerry.interpreter.parameters import (
    Parameter,
    bound_symbol,
    fitted,
    is_handle,
    parameters_of,
    require_count,
    require_order,
)
from skerry.interpreter.runtime import (
    Array,
    Context,
    Event,
    Live,
    Step,
    Variable,
    array_dtype,
    first_replica,
    leaves,
    regrouped,
)
from skerry.interpreter.tasks import Group, finish, side_by_side
from skerry.ir.core import Module, Operation
from skerry.ir.diagnostics import clip
from skerry.ir.functions import argument_attrs, signature_of
from skerry.ir.python_values import to_python
from skerry.ir.symbols import SymbolTables
from skerry.ir.types import DialectType, TensorType, TupleType, Type, element_type, is_token
from skerry.ir.verifier import verify

Observer = Callable[[Operation, list[Any], list[Any]], object]
Runner = Callable[[Operation, list[Any]], Any]


def execute(
    module: Module,
    arguments: Sequence[Any],
    function: str | None,
    on_op: Observer | None,
    runner: Runner | None,
    named: Mapping[str, Any] | None = None,
    state: dict[str, Array] | None = None,
) -> tuple[Any, ...]:
    """Run `function` on a user's values, with a user's hooks.

    `state` keeps the values of the module's own variables from one run to the next.
    """
    entry = Entry(module, function)
    entry.state = {} if state is None else state
    if named:
        placed = {f"arr_{place}": value for place, value in enumerate(arguments)}
        free = [p for p in entry.parameters if p.capture is None or not module.captures]
        arguments = in_order(entry.function, free, {**placed, **named})
    else:
        require_order(entry.function, entry.parameters)
    given = entry.with_captures([v for v in _flat(entry.free_types, arguments) if v is not None])
    require_count(entry.function, entry.parameters, len(given))
    arrays: list[Any] = [
        Live(value) if is_handle(value) else fitted(entry.function, p, value, entry.replicas)
        for p, value in zip(entry.parameters, given, strict=True)
    ]
    variables = [p for p in entry.parameters if p.is_variable and not is_handle(given[p.place])]
    # Results may be a variable's old value, so it gets a copy: one for each object given.
    copies = {id(given[p.place]): arrays[p.place].copy() for p in variables}
    arrays = [copies.get(id(value), array) for value, array in zip(given, arrays, strict=True)]
    hooks = Hooks(
        observe=(lambda event: _tell(on_op, event)) if on_op else None,
        take_over=(lambda step: _offer(runner, step)) if runner else None,
    )
    outcome = entry.run(arrays, hooks, share_variables=True)
    entry.state.update(outcome.state)
    for place, value in outcome.variables.items():
        if value is not arrays[place]:
            _update(entry, place, given[place], value)
    return tuple(map(_copied, outcome.results))


def by_name(call: Callable[..., tuple[Any, ...]], function: Operation) -> Callable[..., Any]:
    """`call`, which runs `function`, taking its arguments by name too, and leaving out state."""
    parameters = parameters_of(function, SymbolTables())
    return lambda *given, **named: call(*in_order(function, parameters, given or named))


class RunResult(NamedTuple):
    """The results of a run, and the last value of each variable, by its parameter's place.

    `state` has the variables that the module itself holds, by their names. Those in `unwritten`
    still have the value that the module and its initializers give them.
    """

    results: list[Any]
    variables: dict[int, Array]
    state: dict[str, Array]
    unwritten: set[str]


class Entry:
    """A function that is ready to run, any number of times. Its module must not change."""

    def __init__(self, module: Module, name: str | None = None) -> None:
        verify(module)
        self.module = module
        self.function = entry_function(module, name)
        self.evaluator = Evaluator(module)
        self.replicas = self.evaluator.leaf_ops.xla.replicas
        self.parameters = parameters_of(self.function, self.evaluator.tables)
        pairs = zip(signature_of(self.function).inputs, argument_attrs(self.function), strict=True)
        self.free_types = [type for type, attrs in pairs if not bound_symbol(attrs)]
        self._initial: dict[str, Array] = {}
        self.state: dict[str, Array] = {}

    def with_captures(self, values: Sequence[Any]) -> list[Any]:
        """`values`, with what the traced function captured if they leave just that out."""
        captures = dict(enumerate(self.module.captures))
        captured = {
            p.place: capture.tensor if capture.variable is None else capture.variable
            for p in self.parameters
            if p.capture is not None and isinstance(capture := captures.get(p.capture), Capture)
        }
        captured |= {p.place: to_python(p.initial) for p in self.parameters if p.initial}
        convention = convention_of(self.module)
        if convention is not None and convention.fits(self.function):
            captured |= enumerate(convention.constants, start=len(convention.platforms) > 1)
        if len(values) + len(captured) != len(self.parameters):
            return list(values)
        rest = iter(values)
        return [captured[p.place] if p.place in captured else next(rest) for p in self.parameters]

    def fit(self, values: Sequence[Any]) -> list[Array]:
        pairs = zip(self.parameters, values, strict=True)
        return [fitted(self.function, *pair, self.replicas) for pair in pairs]

    def run(
        self, arrays: Sequence[Array], hooks: Hooks | None = None, share_variables: bool = False
    ) -> RunResult:
        """Run on an array for each parameter. None of them is changed.

        With `share_variables`, parameters that get one array object are one variable.
        """
        self.evaluator.start(hooks or Hooks())
        by_array: dict[int, Variable] = {}
        variables = {
            p.place: by_array.setdefault(id(array) if share_variables else p.place, Variable(array))
            for p, array in zip(self.parameters, arrays, strict=True)
            if p.is_variable and not isinstance(array, Live)
        }
        try:
            self._initialize()
            held = self.evaluator.session.variables
            self._initial = {name: v.value for name, v in held.items() if v.value is not None}
            found = self._results(
                [self._arguments(arrays, variables, r) for r in range(self.replicas)]
            )
        except RecursionError:
            raise self.function.error("cannot run: its calls nest too deeply") from None
        results = [_stacked(values) for values in zip(*found, strict=True)]
        return RunResult(
            results,
            {place: v.value for place, v in variables.items() if v.value is not None},
            {name: v.value for name, v in held.items() if v.value is not None},
            {name for name, v in held.items() if v.value is self._initial.get(name)},
        )

    def result_arrays(self, outcome: RunResult) -> list[Array]:
        """The leaves of the results, without tokens."""
        values = [value for value in leaves(outcome.results) if value is not None]
        for index, value in enumerate(values):
            if not isinstance(value, np.ndarray):
                raise self.function.error(f"gives a value without an array as result {index}")
        return values

    def _results(self, arguments: list[list[Any]]) -> list[list[Any]]:
        evaluator, function = self.evaluator, self.function
        if not evaluator.hooks:
            found = evaluator.leaf_ops.xla.run_function(function, arguments)
            if found is not None:
                return found
            if self.replicas == 1:
                tensorflow = evaluator.leaf_ops.tensorflow
                results = tensorflow.run_function(function, arguments[0], evaluator.session)
                if results is not None:
                    return [results]
        group = Group(self.replicas) if self.replicas > 1 else None
        tasks = [
            evaluator.function(function, own, Context(group=group, replica=replica))
            for replica, own in enumerate(arguments)
        ]
        return [list(map(first_replica, results)) for results in finish(side_by_side(tasks))]

    def _arguments(
        self, arrays: Sequence[Array], variables: dict[int, Variable], replica: int
    ) -> list[Any]:
        items = [
            variables.get(p.place)
            or (array if isinstance(array, Live) or p.admits(array.shape) else array[replica, ...])
            for p, array in zip(self.parameters, arrays, strict=True)
        ]
        return self._with_bound(self.function, regrouped(self.free_types, iter(items)))

    def _with_bound(self, function: Operation, free: list[Any]) -> list[Any]:
        """`free` arguments, with the variables and assets of a SavedModel among them."""
        arguments, rest = [], iter(free)
        for attrs in argument_attrs(function):
            reference = bound_symbol(attrs)
            symbol = self.evaluator.tables.resolve(function, reference) if reference else None
            if reference is None or symbol is None:
                arguments.append(next(rest))
            elif "filename" in symbol.attrs:
                arguments.append(np.array(os.fsencode(asset_path(self.module, symbol)), object))
            else:
                named = self.evaluator.session.variables
                if reference.name not in named:
                    self._initial[reference.name] = constant_value(symbol)
                    named[reference.name] = Variable(
                        self.state.get(reference.name, self._initial[reference.name])
                    )
                arguments.append(named[reference.name])
        return arguments

    def _initialize(self) -> None:
        """Run what a SavedModel runs when it is loaded, such as filling its tables."""
        for function in initializers(self.module):
            if function is not self.function:
                if not all(map(bound_symbol, argument_attrs(function))):
                    raise function.error("cannot run: it initializes from an argument")
                finish(self.evaluator.function(function, self._with_bound(function, []), Context()))


def _flat(types: Sequence[Type], values: Sequence[Any]) -> list[Any]:
    """The leaves of the arguments. A caller may leave out tokens, or give None for them."""
    if len(values) != len(types):
        types = [type for type in types if not is_token(type)]
    flat: list[Any] = []
    for index, value in enumerate(values):
        type = types[index] if index < len(types) else None
        if isinstance(type, TupleType) and isinstance(value, tuple | list):
            flat += _flat(type.elements, value)
        else:
            flat.append(value)
    return flat


def _stacked(values: Sequence[Any]) -> Any:
    """A result from its value in each replica."""
    first = values[0]
    if isinstance(first, tuple):
        return tuple(map(_stacked, zip(*values, strict=True)))
    if isinstance(first, Variable):
        return first.value
    if not isinstance(first, np.ndarray):
        return first
    return np.stack(values) if len(values) > 1 else first


def _copied(value: Any) -> Any:
    """A result may be a constant or an argument, and the caller may change it."""
    if isinstance(value, tuple):
        return tuple(map(_copied, value))
    return value.copy() if isinstance(value, np.ndarray) else value


def _update(entry: Entry, place: int, target: Any, value: Array) -> None:
    if hasattr(target, "assign"):
        target.assign(value)
    elif isinstance(target, np.ndarray) and target.flags.writeable and target.shape == value.shape:
        target[...] = value
    else:
        raise entry.function.error(
            f"changes the variable in {entry.parameters[place].label} to {type_text(value)}: "
            "give it a tf.Variable, or a writable array of that shape"
        )


def _shown(values: list[Any]) -> list[Any]:
    """Values as a hook sees them: read-only, since later ops use the same arrays."""

    def show(value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(show, value))
        if isinstance(value, np.ndarray):
            value = value.view()
            value.flags.writeable = False
        return value

    return [show(first_replica(value)) for value in values]


def _tell(on_op: Observer, event: Event) -> None:
    on_op(event.op, _shown(event.operands), _shown(event.results))


def _offer(runner: Runner, step: Step) -> list[Any] | None:
    op = step.op
    given = runner(op, _shown(step.operands))
    if given is None:
        return None
    results = list(given) if isinstance(given, tuple | list) else [given]
    if len(results) != len(op.results):
        raise op.error(f"has {len(op.results)} results, but the runner gave {len(results)}")
    return [_checked(op, result.type, results[result.index]) for result in op.results]


def _checked(op: Operation, type: Type, value: Any) -> Any:
    """What a runner gave, as a value of `type`."""
    if isinstance(type, TupleType):
        if not isinstance(value, tuple | list) or len(value) != len(type.elements):
            raise op.error(f"gives a {clip(type.text)}, but the runner gave {value!r:.60}")
        return tuple(_checked(op, *pair) for pair in zip(type.elements, value, strict=True))
    element = element_type(type)
    if isinstance(element, DialectType) and not element.name.endswith(".string"):
        return None if is_token(type) else value
    try:
        array, dtype = np.asarray(value), array_dtype(type)
    except ValueError:
        raise op.error(f"gives a {type.text}, but the runner gave {value!r:.60}") from None
    shape = type.shape if isinstance(type, TensorType) else ()
    if not Parameter(0, (), shape, dtype, False).admits(array.shape) or not _holds(dtype, array):
        raise op.error(f"gives a {type.text}, but the runner gave {type_text(array)}")
    return converted(array, dtype)


def _holds(dtype: np.dtype[Any], array: Array) -> bool:
    """Whether `array` loses nothing in `dtype`, but for the rounding of floats."""
    if dtype.kind == "O" or array.dtype.kind in "OSU":
        return dtype.kind == "O" and array.dtype.kind in "OSU"
    if array.dtype.kind == "c":
        return dtype.kind == "c"
    return is_inexact(dtype) or np.array_equal(converted(array, dtype), array)
