"""Printing attributes, with large constants streamed, and the `{-# #-}` block."""

from __future__ import annotations

from collections.abc import Callable
from typing import final

from skerry.ir.attributes import UNIT, ArrayAttr, Attribute, DictAttr
from skerry.ir.core import Module
from skerry.ir.elements import ELIDED, Blob, DenseAttr, ElementsAttr, Payload, ResourceAttr
from skerry.ir.strings import bare_or_quoted, quote

Sink = Callable[[str | Payload], object]


@final
class PrintOptions:
    """The `--mlir-print-...` flags.

    `elide_over` is the most elements that a constant may show, and `hex_over` the most that it
    lists, with -1 for any number. `longest_resource` is the most characters of a resource.
    `inline_resources` writes `dense_resource` as `dense`, the only form that XLA and VHLO read.
    """

    def __init__(
        self,
        generic: bool = False,
        debug_info: bool = False,
        local_scope: bool = False,
        elide_over: int | None = None,
        hex_over: int | None = None,
        longest_resource: int | None = None,
        inline_resources: bool = False,
    ) -> None:
        self.generic = generic
        self.debug_info = debug_info
        self.local_scope = local_scope
        self.elide_over = elide_over
        self.hex_over = hex_over
        self.longest_resource = longest_resource
        self.inline_resources = inline_resources
        self.respells_constants = elide_over is not None or hex_over is not None or inline_resources

    def also(self, *, generic: bool = False, debug_info: bool = False) -> PrintOptions:
        flags = (self.generic or generic, self.debug_info or debug_info, self.local_scope)
        limits = (self.elide_over, self.hex_over, self.longest_resource)
        return PrintOptions(*flags, *limits, self.inline_resources)


class AttributePrinter:
    """Gathers small pieces of text for the `sink`, and hands it large constants where they lie."""

    def __init__(self, sink: Sink, options: PrintOptions) -> None:
        self.options = options
        self.sink = sink
        self._pieces: list[str] = []
        self._blobs: dict[str, Blob] = {}

    def write(self, text: str) -> None:
        self._pieces.append(text)

    def write_attribute(self, attribute: Attribute) -> None:
        if not attribute.bulky and not self.options.respells_constants:
            self.write(attribute.text)
        elif isinstance(attribute, ElementsAttr):
            self._write_constant(attribute)
        elif isinstance(attribute, DictAttr):
            self.write_entries(attribute, list(attribute.entries))
        elif isinstance(attribute, ArrayAttr):
            self._write_elements(attribute)
        else:
            self.write(attribute.text)

    def flush(self) -> None:
        self.sink("".join(self._pieces))
        self._pieces = []

    def write_entries(self, attrs: DictAttr, names: list[str]) -> None:
        if (
            len(names) == len(attrs.entries)
            and not attrs.bulky
            and not self.options.respells_constants
        ):
            self.write(attrs.text)
            return
        self.write("{")
        for index, name in enumerate(names):
            self.write(", " + bare_or_quoted(name) if index else bare_or_quoted(name))
            if attrs.entries[name] is not UNIT:
                self.write(" = ")
                self.write_attribute(attrs.entries[name])
        self.write("}")

    def _write_elements(self, array: ArrayAttr) -> None:
        self.write("[")
        for index, element in enumerate(array.elements):
            self.write(", " if index else "")
            if isinstance(element, (ElementsAttr, DictAttr, ArrayAttr)):
                self.write_attribute(element)
            else:
                self.write(element.short_text)
        self.write("]")

    def _write_constant(self, constant: ElementsAttr) -> None:
        most = self.options.elide_over
        if most is not None and constant.count > most and not constant.is_splat:
            self.write(f"dense_resource<{ELIDED}> : {constant.type.text}")
            return
        if isinstance(constant, ResourceAttr) and not constant.is_elided:
            if self.options.inline_resources:
                self._write_constant(constant.to_dense())
                return
            self._blobs[constant.blob.name] = constant.blob
        if not isinstance(constant, DenseAttr):
            self.write(constant.text)
            return
        digits = constant.hex_digits(self.options.hex_over)
        if digits is None:
            is_usual = self.options.hex_over is None
            self.write(constant.text if is_usual else constant.listed_text())
        elif not constant.bulky:
            # A template for the op's form holds this text, so it cannot go straight to the sink.
            self.write(f'dense<"0x{"".join(digits.chunks())}"> : {constant.type.text}')
        else:
            self.write("dense<")
            self._write_hex(digits)
            self.write(f"> : {constant.type.text}")

    def _write_hex(self, digits: Payload) -> None:
        self.write('"0x')
        self.flush()
        self.sink(digits)
        self.write('"')

    def write_metadata(self, module: Module) -> None:
        sections: dict[str, dict[str, object]] = {"dialect_resources": {}}
        if self._blobs:
            blobs = {name: blob.digits for name, blob in self._blobs.items()}
            sections["dialect_resources"]["builtin"] = blobs
        for name, groups in module.metadata.items():
            sections.setdefault(name, {}).update(groups)
        filled = self._without_long_strings(dict(sections))
        if filled:
            self.write("\n{-#")
            self._write_settings(filled, "\n")
            self.write("#-}\n")

    def _without_long_strings(self, settings: dict[str, object]) -> dict[str, object]:
        """Groups that are empty go too. MLIR counts a string with its quotes."""
        most = self.options.longest_resource
        kept: dict[str, object] = {}
        for name, value in settings.items():
            length = len(quote(value)) if isinstance(value, str) else 0
            if isinstance(value, Payload):
                length = 2 * value.byte_count + len('"0x"')
            shown = self._without_long_strings(value) if isinstance(value, dict) else value
            if shown != {} and (most is None or length <= most):
                kept[name] = shown
        return kept

    def _write_settings(self, settings: dict[str, object], line_break: str) -> None:
        for index, (name, value) in enumerate(settings.items()):
            self.write(f"{',' if index else ''}{line_break}  {bare_or_quoted(name)}: ")
            if isinstance(value, dict):
                self.write("{")
                self._write_settings(value, line_break + "  ")
                self.write("}")
            elif isinstance(value, Payload):
                self._write_hex(value)
            else:
                self.write(quote(value) if isinstance(value, str) else str(value).lower())
        self.write(line_break)
