"""A row of HLO's op tables, and how it becomes the record of an op in one dialect."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Final, final

from skerry.dialects.hlo.attribute_specs import attribute_spec
from skerry.dialects.hlo.custom_forms import directives_of
from skerry.dialects.hlo.old_attributes import upgrade_attributes
from skerry.dialects.hlo.rules.meshes import verify_mesh_symbol
from skerry.dialects.hlo.rules.rule_table import advice, refuse_unknown, rule_for
from skerry.dialects.hlo.rules.type_classes import check_type, types_agree
from skerry.dialects.hlo.structs import read_attribute
from skerry.dialects.hlo.traits import add_traits
from skerry.ir.axes import AxisMap
from skerry.ir.core import Operation
from skerry.ir.dialect import Dialect, OpTemplate, describe_dialect
from skerry.ir.records import (
    FUSED_REGIONS,
    PURE,
    RANDOM_GENERATOR,
    SINGLE_BLOCK,
    UNREGISTERED,
    Effect,
    FlopRule,
    OpRecord,
    Syntax,
    register_factory,
    register_lister,
)
from skerry.ir.types import are_types_compatible
from skerry.syntax.attribute_parser import register_attribute_reader
from skerry.syntax.formats import format_syntax

ANY: Final = None
"""As a count of operands, results or regions."""
MUST_EXECUTE: Final = (Effect("write", "MustExecute"),)
"""Neither deleted nor merged, and ordered only by the flow of data and tokens."""
RANDOM: Final = (Effect("write", RANDOM_GENERATOR),)

OP_NAMES: Final[dict[str, tuple[str, ...]]] = {}
"""The ops of each dialect that is loaded."""

ResultNames = Callable[[Operation], Sequence[tuple[int, str]]]


@final
class Kind:
    """What is known about an op, whichever dialect has it. `facts` are keywords of `OpRecord`.

    `attributes` are as `attribute_spec` takes them, between spaces. `form` is the custom form,
    or its description. With `generic_in_mhlo`, only StableHLO has that form.
    """

    def __init__(
        self,
        operands: int | None,
        results: int | None,
        attributes: str = "",
        form: str | Syntax | None = None,
        *,
        generic_in_mhlo: bool = False,
        **facts: Any,
    ) -> None:
        self.attributes = attributes
        self.form = form
        self.generic_in_mhlo = generic_in_mhlo
        self.facts: dict[str, Any] = {
            "operands": operands,
            "results": results,
            "effects": PURE,
            **facts,
        }

    def record(self, name: str) -> OpRecord:
        dialect = name.partition(".")[0]
        form = None if self.generic_in_mhlo and dialect == "mhlo" else self.form
        record = OpRecord(
            name,
            attributes=map(attribute_spec, self.attributes.split()),
            syntax=format_syntax(form, directives_of(dialect)) if isinstance(form, str) else form,
            upgrade=upgrade_attributes if self.attributes else None,
            infer=rule_for(name),
            **self.facts,
        )
        record.traits |= SINGLE_BLOCK | (0 if record.control else FUSED_REGIONS)
        if "replica_groups" in record.attributes:
            record.verify_symbols = verify_mesh_symbol
        add_traits(record)
        record.find_flops = _flop_rule
        return record


def alike(names: str, kind: Kind) -> dict[str, Kind]:
    """Rows for ops that are alike."""
    return dict.fromkeys(names.split(), kind)


def named(*names: str) -> ResultNames:
    """A name for each result, unless they are an old op's one tuple."""
    return lambda op: list(enumerate(names)) if len(op.results) == len(names) else []


def register_dialect(dialect: str, table: Mapping[str, Kind]) -> None:
    OP_NAMES[dialect] = tuple(table)
    register_factory(dialect, partial(_record_from, table))
    register_lister(dialect, table.keys)
    register_attribute_reader(dialect, read_attribute)
    own = "stablehlo" if dialect == "chlo" else dialect
    description = Dialect(
        compatible=are_types_compatible,
        agree=types_agree,
        check_type=check_type,
        advice=partial(advice, table),
        cast=OpTemplate(f"{own}.convert"),
        constant=f"{own}.constant",
        make_tuple=f"{own}.tuple",
        get_element=f"{own}.get_tuple_element",
        composite=f"{own}.composite",
        carried_axes=_carried_axes,
        resize=_resize,
    )
    describe_dialect(dialect, description)


def _carried_axes(op: Operation) -> AxisMap | None:
    from skerry.dialects.hlo.axes import carried_axes

    return carried_axes(op)


def _resize(op: Operation, sizes: Mapping[int, int]) -> None:
    from skerry.dialects.hlo.axes import resize

    resize(op, sizes)


def _record_from(table: Mapping[str, Kind], name: str) -> OpRecord:
    kind = table.get(name.partition(".")[2])
    if kind is None:
        return OpRecord(
            name, traits=UNREGISTERED, regions=None, infer=partial(refuse_unknown, table)
        )
    return kind.record(name)


def _flop_rule(record: OpRecord) -> FlopRule | None:
    from skerry.dialects.hlo.costs import flop_rule

    return flop_rule(record)
