"""Replica groups that are given as axes of a mesh. The attribute is held as text."""

from __future__ import annotations

import re

from skerry.ir.attributes import Attribute, OpaqueAttr
from skerry.ir.core import Operation
from skerry.ir.diagnostics import Error, TypeRuleError, clip
from skerry.ir.symbols import SymbolTables, symbol_references


def check_mesh_axes(groups: Attribute) -> None:
    """A mesh that is written in place must have the axes that the groups name."""
    text = "".join(groups.text.split())
    mesh = text.partition("mesh=")[2]
    if not mesh.startswith(("@", "#")):
        raise Error(f"needs a mesh or its symbol in replica_groups, but has {clip(groups.text)}")
    if re.match(r"#\w+\.mesh<", mesh):
        defined = re.findall(r'mesh_axis<name=("[^"]*")', mesh)
        for name in re.findall(r'axis_ref<name=("[^"]*")', text) if defined else ():
            if name not in defined:
                raise Error(f"groups replicas along {name}, but its mesh has {', '.join(defined)}")


def verify_mesh_symbol(op: Operation, tables: SymbolTables) -> None:
    groups = op.attrs.get("replica_groups")
    for mesh in symbol_references(groups) if isinstance(groups, OpaqueAttr) else ():
        if tables.resolve(op, mesh) is None:
            raise TypeRuleError(f"groups replicas by the mesh {mesh.text}, which is not defined")
