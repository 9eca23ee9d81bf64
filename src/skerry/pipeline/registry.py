"""Passes by name: the built-in ones, those registered by decorator, and those of packages."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, TypeVar

from skerry.ir.diagnostics import Error, clip
from skerry.ir.records import ANY_OTHER_DIALECT, register_loader
from skerry.pipeline.builtin_passes import ALIASES, PASSES, PIPELINES

if TYPE_CHECKING:
    from skerry.checker.contract import Contract

PassFunction = Callable[..., object]
"""Takes a module, and options as keywords. Its docstring is its help."""

_F = TypeVar("_F", bound=PassFunction)
_ENTRY_POINT_GROUP = "skerry.passes"
_registered: dict[str, PassFunction] = {}
_contracts: dict[str, Contract | None] = {}


def register_pass(name: str, *, contract: Contract | None = None) -> Callable[[_F], _F]:
    """Make the decorated function the pass `--name`. Its keyword parameters are its options.

    `contract` says what it may change under `--check`. By default that is nothing observable.
    """
    from skerry.checker.contract import Contract

    if contract is not None and not isinstance(contract, Contract):
        raise TypeError(f"a contract is a skerry.Contract, not {type(contract).__name__}")
    if not isinstance(name, str) or not name.replace("-", "_").isidentifier():
        raise Error('register_pass needs the name of the pass, as in @register_pass("my-pass")')
    if is_builtin(name):
        raise Error(f"'{name}' is the name of a built-in pass")

    def register(function: _F) -> _F:
        if not callable(function):
            raise TypeError(f"a pass is a function, not {type(function).__name__}")
        _registered[name], _contracts[name] = function, contract
        return function

    return register


def is_builtin(name: str) -> bool:
    return name in PASSES or name in ALIASES or name in PIPELINES


def is_registered(name: str) -> bool:
    """Whether a user has registered the pass `name` so far."""
    return name in _registered


def find_pass(name: str) -> PassFunction | None:
    location = PASSES.get(ALIASES.get(name, name))
    if location is not None:
        module = importlib.import_module(f"skerry.passes.{location}")
        function: PassFunction = getattr(module, location.rpartition(".")[2])
        return function
    # Looking for plug-ins is slow, and a bridge names dozens of passes by their wheel.
    if name not in _registered and ":" not in name:
        load_installed_passes()
    return _registered.get(name)


def name_of(function: PassFunction) -> str:
    """The name that `function` is registered under, or else its own."""
    for name, registered in _registered.items():
        if registered is function:
            return name
    inner = getattr(function, "func", function)  # of a partial
    return getattr(inner, "__name__", type(inner).__name__)


def contract_of(name: str, function: PassFunction, options: Mapping[str, object]) -> Contract:
    """What `function`, run as the pass `name`, has declared that it may change."""
    from skerry.checker.contract import Contract

    if _registered.get(name) is function:
        return _contracts[name] or Contract()
    declared = getattr(function, "contract", None) if name in PASSES else None
    contract: Contract = declared(**options) if callable(declared) else declared or Contract()
    return contract


def pass_names() -> list[str]:
    """Every pass and named pipeline, without aliases."""
    load_installed_passes()
    return [*PASSES, *PIPELINES, *_registered]


def unknown_pass(name: str, other_flags: tuple[str, ...] = ()) -> Error:
    """The error for a name that is no pass, with the best advice that there is."""
    import difflib

    from skerry.frameworks import catalogue

    prefix, colon, bare_name = name.rpartition(":")
    wheels = [prefix] if colon else catalogue.EXTRAS
    ours = [] if colon else [*pass_names(), *ALIASES, *other_flags]
    theirs = [known for wheel in wheels for known in catalogue.listing(wheel).anchors]
    closest = difflib.get_close_matches(bare_name, [*ours, *theirs], 1, 0.6)
    nearest = [prefix + colon + known for known in closest]
    advice = f"did you mean '--{nearest[0]}'?" if nearest else "see --list-passes"
    return Error(f"unknown pass{' or option' if other_flags else ''} '--{clip(name)}'; {advice}")


_loaded_entry_points: set[str] = set()


def load_installed_passes() -> None:
    """Load each `skerry.passes` entry point: a pass, or a module that registers passes and ops."""
    from importlib.metadata import entry_points

    for entry in entry_points(group=_ENTRY_POINT_GROUP):
        if entry.name in _loaded_entry_points:
            continue
        _loaded_entry_points.add(entry.name)
        try:
            loaded = entry.load()
        except Exception as error:
            raise Error(
                f"cannot load the plug-in '{entry.name}' ({entry.value}): {error}"
            ) from error
        if callable(loaded) and loaded not in _registered.values():
            register_pass(entry.name)(loaded)


# A package may bring the ops of a dialect. Looking for one is slow, so only a stranger causes it.
register_loader(ANY_OTHER_DIALECT, load_installed_passes)
