"""Reading MLIR's builtin types."""

from __future__ import annotations

from typing import Final

from skerry.ir import types
from skerry.ir.floats import FLOAT_FORMATS
from skerry.ir.limits import MAX_INTEGER_WIDTH
from skerry.ir.locations import Source
from skerry.ir.types import (
    ComplexType,
    FloatType,
    FunctionType,
    IntegerType,
    ShapedType,
    TensorType,
    TupleType,
    Type,
)
from skerry.syntax.scanner import Scanner, is_digit

_LONGEST_REMEMBERED: Final = 200
_LARGEST_SIZE: Final = (1 << 63) - 1


class TypeParser(Scanner):
    """Adds types to the scanner. The subclass supplies the parts that can hold attributes."""

    def __init__(self, source: Source) -> None:
        super().__init__(source)
        self.known_tensors: dict[str, Type] = {}

    def dialect_type(self) -> Type:
        raise NotImplementedError

    def attribute_text(self) -> str:
        raise NotImplementedError

    def type(self) -> Type:
        start = self.position
        end = self._tensor_end() if self.at("tensor<") else start
        spelling = self.text[start:end]
        known = self.known_tensors.get(spelling)
        if known is not None:
            self.move_to(end)
            return known
        self.enter()
        parsed = self._unknown_type()
        self.leave()
        if self.token_end == end:
            self.known_tensors[spelling] = parsed
        return parsed

    def types(self) -> list[Type]:
        """One or more types between commas."""
        parsed = [self.type()]
        while self.accept(","):
            # A graph's fetch lists one type thousands of times.
            last = parsed[-1]
            end = self.position + len(last.text)
            if self.code_at(end) == ord(",") and self.text[self.position : end] == last.text:
                self.move_to(end)
                parsed.append(last)
            else:
                parsed.append(self.type())
        return parsed

    def bracketed_types(self, opening: str = "(", closing: str = ")") -> list[Type]:
        parsed = []
        more = self.list_starts(opening, closing)
        while more:
            parsed.append(self.type())
            more = self.list_continues(closing)
        return parsed

    def result_types(self) -> list[Type]:
        """What follows `->`: a type, or a list in parentheses."""
        return self.bracketed_types() if self.at("(") else [self.type()]

    def function_type(self) -> FunctionType:
        inputs = self.bracketed_types()
        self.expect("->")
        return types.function_type(inputs, self.result_types())

    def dimension(self) -> int | None:
        """A size, or None for `?`. The `x` after it stays, so `0x4` is no hexadecimal number."""
        if self.accept("?"):
            return None
        end, size = self.position, 0
        while is_digit(self.code_at(end)) and end - self.position < 20:
            size = 10 * size + self.code_at(end) - 48
            end += 1
        if end == self.position:
            raise self.expected("a dimension")
        if size > _LARGEST_SIZE or is_digit(self.code_at(end)):
            raise self.error("this dimension does not fit in 64 bits")
        self.move_to(end)
        return size

    def _tensor_end(self) -> int:
        """Where the brackets of the tensor type here close, if that is soon."""
        text, limit = self.text, self.position + _LONGEST_REMEMBERED
        opening = closing = self.position + len("tensor<")
        while opening >= 0:
            closing = text.find(">", closing, limit) + 1
            if not closing:
                return self.position
            opening = text.find("<", opening + 1, closing)
        return closing

    def _unknown_type(self) -> Type:
        if self.at("("):
            return self.function_type()
        if self.at("!"):
            return self.dialect_type()
        start = self.position
        word = self.identifier("a type")
        if word == "tensor":
            return self._tensor()
        if word in FLOAT_FORMATS:
            return types.float_type(word)
        if word == "tuple":
            return types.tuple_type(self.bracketed_types("<", ">"))
        if word == "complex":
            return self._complex()
        if word in ("memref", "vector"):
            return self._memref() if word == "memref" else self._vector()
        if word in ("index", "none"):
            return types.INDEX if word == "index" else types.NONE
        kind = word.rstrip("0123456789")
        width = word[len(kind) :]
        if kind not in ("i", "si", "ui") or not 1 <= len(width) <= 9:
            self.move_to(start)
            raise self.expected("a type")
        if int(width) > MAX_INTEGER_WIDTH:
            raise self.error(f"integers are limited to {MAX_INTEGER_WIDTH} bits", start)
        return types.integer_type(int(width), kind)

    def _shape(self) -> tuple[int | None, ...] | None:
        if self.accept("*"):
            self.expect("x")
            return None
        sizes = []
        while is_digit(self.code) or self.at("?"):
            sizes.append(self.dimension())
            self.expect("x")
        return tuple(sizes)

    def _element(self) -> Type:
        start = self.position
        element = self.type()
        if isinstance(element, (TensorType, TupleType, FunctionType)) or element is types.NONE:
            raise self.error(f"invalid element type '{element.text}'", start)
        return element

    def _tensor(self) -> TensorType:
        self.expect("<")
        shape = self._shape()
        element = self._element()
        encoding = self.attribute_text() if shape is not None and self.accept(",") else ""
        self.expect(">")
        return types.tensor_type(shape, element, encoding)

    def _complex(self) -> ComplexType:
        self.expect("<")
        start = self.position
        element = self.type()
        if not isinstance(element, (FloatType, IntegerType)) or element is types.INDEX:
            raise self.error("a complex type is made of floats or integers", start)
        self.expect(">")
        return types.complex_type(element)

    def _memref(self) -> ShapedType:
        self.expect("<")
        shape = self._shape()
        element = self._element()
        text = f"memref<{types.spell_shape(shape)}{element.text}"
        while self.list_continues(">"):
            text += ", " + self.attribute_text().removesuffix(" : i64")
        return types.intern(ShapedType(text + ">", shape, element))

    def _vector(self) -> ShapedType:
        self.expect("<")
        sizes: list[int | None] = []
        text = "vector<"
        while is_digit(self.code) or self.at("["):
            is_scalable = self.accept("[")
            size = self.dimension()
            if not size:
                raise self.error("a vector's sizes must be positive constants", self.token_end - 1)
            if is_scalable:
                self.expect("]")
            self.expect("x")
            sizes.append(size)
            text += f"[{size}]x" if is_scalable else f"{size}x"
        element = self._element()
        self.expect(">")
        return types.intern(ShapedType(f"{text}{element.text}>", tuple(sizes), element))
