"""HLO ops, each alone in a function, with seeded changes to their types and attributes."""

import functools
import re

import skerry
from skerry.dialects.hlo.structs import ENUMS
from skerry.ir.types import TensorType, tensor_type
from skerry.syntax.attribute_printer import PrintOptions
from skerry.syntax.printer import to_text

ELEMENTS = [
    *"i1 i4 i8 i32 i64 ui8 ui32 si32 i7 index f8E4M3FN f8E5M2 bf16 f16 f32 f64 f80".split(),  # noqa: SIM905
    "complex<f32>",
    "complex<f64>",
    "!quant.uniform<i8:f32, 0.5>",
    "!quant.uniform<i8:f32, 2.0:3>",
    "!quant.uniform<u8:f32, 0.5>",
    "!quant.uniform<i8:f16, 0.5>",
    "!quant.uniform<i8<-127:127>:f32, 0.5>",
    "!quant.uniform<i32:f32, 0.5>",
]
NUMBER = r"(?<![\w.])-?\d+(?![\w.])"


def alone(op):
    """A module with a copy of `op`, whose operands and bodies constrain nothing else."""
    types = ", ".join(f"%a{at}: {type}" for at, type in enumerate(op.operand_types))
    module = skerry.parse(f"func.func @main({types}) {{ return }}")
    block = module.functions[0].body
    builder, operands = skerry.Builder.at_start(block), list(block.arguments)
    for at, operand in enumerate(op.operands):
        source = operand.op
        if source and source.name == "stablehlo.constant" and len(str(source)) < 120:
            operands[at] = builder.insert(source.clone()).result
    copy = builder.insert(op.clone(dict(zip(op.operands, operands, strict=True))))
    for name in set(copy.attrs.entries) - copy.record.inherent:
        copy.set_attr(name, None)
    for region in copy.regions if "async" not in op.name else ():
        *inner, end = region.entry.ops
        made = skerry.Builder.before(end).create("test.values", (), end.operand_types)
        end.set_operands(made.results)
        for old in reversed(inner):
            old.erase()
    return module


def subject(module):
    return module.functions[0].body.terminator.previous


def mutated(module, random):
    """The text of `module` after a change or two, or None if they cannot be written."""
    module = module.clone()
    op = subject(module)
    try:
        for _ in range(random.choice([1, 1, 1, 2])):
            random.choice([_retype] * 5 + [_change_attribute] * 4 + [_change_count])(op, random)
            op = subject(module)
    except skerry.Error:
        return None
    function = module.functions[0]
    inputs = ", ".join(str(argument.type) for argument in function.body.arguments)
    function.attributes["function_type"] = skerry.parse_type(f"({inputs}) -> ()")
    return to_text(module, PrintOptions(True))


def _retype(op, random):
    values = [*[value for value in op.operands if value.op is None], *op.results]
    for region in op.regions:
        values += [*region.entry.arguments, *region.entry.terminator.operands]
    tensors = [value for value in values if isinstance(value.type, TensorType)]
    if not tensors:
        return
    chosen = random.choice(tensors)
    old, reach = chosen.type, random.random()
    if random.random() < 0.35:
        element = skerry.parse_type(random.choice(ELEMENTS))
        for value in tensors:
            if value is chosen or (reach < 0.6 and value.type.element is old.element):
                value.type = tensor_type(value.type.shape, element, value.type.encoding)
        return
    new = _other_type(old, random)
    for value in tensors:
        if value is chosen or (reach < 0.35 and value.type is old):
            value.type = new


def _other_type(old, random):
    shape, kind = list(old.shape or ()), random.random()
    if kind < 0.03:
        others = ["tensor<*xf32>", "!stablehlo.token", f"tuple<{old}>", "f32"]
        return skerry.parse_type(random.choice(others))
    if kind < 0.13 or not shape:
        shape.insert(random.randint(0, len(shape)), random.choice([1, 2]))
        return tensor_type(shape, old.element)
    at = random.randrange(len(shape))
    size, encoding, element = shape[at] or 2, "", old.element
    if kind < 0.23:
        del shape[at]
    elif kind < 0.55:
        shape[at] = random.choice([0, 1, size - 1, size + 1, 2 * size])
    elif kind < 0.75:
        shape[at] = None
    elif kind < 0.9:
        bounds = ["?"] * len(shape)
        shape[at], bounds[at] = None, str(size + random.choice([-1, 0, 0, 1]))
        encoding = f"#stablehlo.bounds<{', '.join(bounds)}>"
    elif size < 20:
        element = skerry.parse_type(f"!quant.uniform<i8:f32:{at}, {{{','.join(['0.5'] * size)}}}>")
    return tensor_type(shape, element, encoding)


def _change_attribute(op, random):
    names = [name for name in op.attrs.entries if name in op.record.inherent]
    if not names:
        return _retype(op, random)
    name, kind = random.choice(names), random.random()
    text = op.attrs.get(name).text
    numbers = list(re.finditer(NUMBER, text))
    cases = [
        (old, new) for all in ENUMS.values() for old in all for new in all if f" {old}>" in text
    ]
    if kind < 0.08:
        return op.set_attr(name, None)
    if kind < 0.12:
        text = random.choice(["1.5 : f32", "[]", "3 : i64", "array<i64>", "array<i64: 1>"])
    elif text in ("true", "false"):
        text = "true" if text == "false" else "false"
    elif cases:
        text = text.replace(*random.choice(cases), 1)
    elif numbers:
        found = random.choice(numbers)
        before, old, after = text[: found.start()], int(found[0]), text[found.end() :]
        if kind < 0.22:
            text = f"{before}{old}, {random.choice([old, old + 1])}{after}"
        elif kind < 0.32:
            text = (
                before + after.removeprefix(", ")
                if after[:1] == ","
                else before.rstrip(",: ") + after
            )
        else:
            text = f"{before}{random.choice([-1, 0, 1, 2, old - 1, old + 1, 2 * old])}{after}"
    return op.set_attr(name, skerry.parse_attribute(text))


def _change_count(op, random):
    operands, results = list(op.operands), op.result_types
    for values in random.choice([[operands], [results], [operands, results]]):
        if values and random.random() < 0.5:
            values.append(values[-1])
        else:
            del values[-1:]
    skerry.Builder.before(op).create(op.name, operands, results, op.attrs, op.take_regions())
    op.erase()


def our_verdict(text):
    """Why Skerry refuses `text`, or ""."""
    from skerry.formats.decoding import text_source
    from skerry.formats.loading import read_module

    try:
        read_module(text_source(text, "case"), strict=True)
    except skerry.Error as error:
        return error.diagnostics[0].message
    return ""


@functools.cache
def jaxlib_context():
    from jax._src.interpreters import mlir
    from jaxlib.mlir import ir, passmanager
    from jaxlib.mlir.dialects import stablehlo

    context = mlir.make_ir_context()
    context.allow_unregistered_dialects = True
    stablehlo.register_stablehlo_passes()
    with context:
        # JAX leaves out the `quant` dialect, which running a pass that needs it loads.
        pipeline = "builtin.module(vhlo-legalize-to-stablehlo)"
        passmanager.PassManager.parse(pipeline).run(ir.Module.parse("").operation)
    return context


def jaxlib_verdict(text):
    """Why jaxlib refuses `text`, or "". This runs in JAX's worker."""
    from jaxlib.mlir import ir

    try:
        ir.Module.parse(text, context=jaxlib_context())
    except ir.MLIRError as error:
        return str(error)
    return ""
