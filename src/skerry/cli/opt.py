"""`skerry-opt`: read a module, run passes on it, and print it."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO

from skerry import files
from skerry.cli.opt_flags import FLAGS, CommandLine
from skerry.cli.opt_hooks import PrintIR, Stopwatch
from skerry.cli.terminal import (
    guarded,
    is_long,
    passing_warnings_to,
    progress,
    read_input,
    show,
    writing_progress,
)
from skerry.formats import names, saving, selection, splitting
from skerry.formats.decoding import note_model
from skerry.formats.loading import read_module
from skerry.ir.core import Module
from skerry.ir.diagnostics import Diagnostic, Error
from skerry.ir.locations import Source
from skerry.ir.strings import to_bytes
from skerry.ir.type_faults import KnownFaults
from skerry.ir.verifier import type_faults, verify_structure
from skerry.pipeline.parsing import parse_pipeline, steps_for
from skerry.pipeline.registry import is_registered
from skerry.pipeline.reproducers import ExplainCrashes, take_steps
from skerry.pipeline.runner import Hook, VerifyEach, run_steps
from skerry.pipeline.steps import Step
from skerry.syntax.attribute_printer import PrintOptions

if TYPE_CHECKING:
    from skerry.pipeline.checking import CheckEach
    from skerry.tools.report import Report


def main(arguments: Sequence[str] | None = None) -> int:
    def command() -> int:
        with files.transaction() as outputs:
            status = _run(CommandLine(sys.argv[1:] if arguments is None else arguments))
            if status:
                outputs.discard()
        return status

    return guarded(command)


def _run(line: CommandLine) -> int:
    for path in line.values("load"):
        from skerry.pipeline.plugins import load_file

        load_file(path)
        for flag in filter(is_registered, FLAGS):
            raise Error(f"'{path}' registers the pass '{flag}', but --{flag} is a flag: rename it")
    if line.is_on("help") or line.is_on("list-passes") or line.is_on("version"):
        print(_information(line))
        return 0
    return _Run(line).process()


def _information(line: CommandLine) -> str:
    if line.is_on("version"):
        from skerry.cli.version import version_text

        return version_text()
    from skerry.cli import opt_help

    if line.is_on("list-passes"):
        return opt_help.pass_list()
    helps = [opt_help.pass_help(name) for name, _ in line.passes if name not in FLAGS]
    return "\n\n".join(helps) or opt_help.general_help()


class _Run:
    """One use of the command on one input, which may have several parts."""

    def __init__(self, line: CommandLine) -> None:
        self.line = line
        self.output = line.value("o") or "-"
        self.format = _output_format(line, self.output)
        self.options = _print_options(line)
        self.stopwatch = Stopwatch(line.is_on("mlir-timing"))
        self.print_ir = PrintIR(line, self.options)
        self.checker = _checker(line, self.stopwatch) if line.is_on("check") else None
        self.report = _report(line, self.checker) if line.value("report") else None
        self.has_failed = False
        # A misspelt pass or a bad name for an output is reported before a long read.
        note_model(line.input)
        if any(line.value(flag) for flag in FLAGS if flag.startswith("mlir-elide-")):
            files.note_only_copy(line.input, "all constants")
        if any(map(line.value, selection.FLAGS.values())) and line.input != "-":
            files.note_only_copy(line.input, "the whole model")
        for step in _steps(line):
            step.note_files()
        if self.format != names.SAVED_MODEL:
            files.claim(self.output, files.MODULE, names.described(self.format))
        if report := line.value("report"):
            files.claim(report, "report")
        if reproducer := line.value("mlir-pass-pipeline-crash-reproducer"):
            files.claim(reproducer, "reproducer")

    def process(self) -> int:
        with self.stopwatch.stage("Parser"):
            chosen = {key: self.line.value(flag) for key, flag in selection.FLAGS.items()}
            source = read_input(self.line.input, selection.Selection(**chosen))
        marker = self.line.value("split-input-file")
        parts = splitting.split(source, marker) if self.line.is_on("split-input-file") else [source]
        with progress("Parser", at_once=is_long(source)) as self.stopwatch.bar:
            modules = [self._transform(part) for part in parts]
        self._write_report()
        if not self.has_failed:
            if None in modules:
                names.note_loss(source, "the parts with expected errors")
            saving.approve_weights(self.line.input, source, self.output)
        # Parts that succeeded are worth seeing, but only a whole result may replace a file.
        if self.format == names.SAVED_MODEL:
            if modules[0] is not None and not self.has_failed:
                with self.stopwatch.stage("Output"), writing_progress(self.output):
                    rebuild = self.line.is_on("rebuild-saved-model")
                    saving.write_saved_model(modules[0], self.output, rebuild)
        elif not self.has_failed or (self.output == "-" and any(modules)):
            # A reader that has seen enough, as `head` does, is no reason to drop the other files.
            with (
                self.stopwatch.stage("Output"),
                writing_progress(self.output),
                suppress(BrokenPipeError),
                saving.opened_output(self.output) as file,
            ):
                self._write(modules, file)
        if self.line.is_on("mlir-timing"):
            print(self.stopwatch.table(), file=sys.stderr)
        return 1 if self.has_failed else 0

    def _transform(self, source: Source) -> Module | None:
        """The module after the passes, or None once its errors have been dealt with."""
        expects_diagnostics = self.line.is_on("verify-diagnostics")
        module = None
        diagnostics: list[Diagnostic] = []
        try:
            with passing_warnings_to(diagnostics.append if expects_diagnostics else show):
                module = self._read_and_run(source)
        except Error as error:
            diagnostics += error.diagnostics
        if expects_diagnostics:
            from skerry.cli.expected_diagnostics import mismatches

            only_expected = self.line.value("verify-diagnostics") == "only-expected"
            diagnostics = mismatches(source, diagnostics, only_expected)
        show(*diagnostics)
        self.has_failed |= bool(diagnostics)
        return module

    def _read_and_run(self, source: Source) -> Module:
        line = self.line
        with self.stopwatch.stage("Parser"):
            module = read_module(source, strict=line.is_on("strict"))
        saving.note_sources(module)
        steps = take_steps(module) if line.is_on("run-reproducer") else []
        steps += _steps(line)
        reproducer = line.value("mlir-pass-pipeline-crash-reproducer")
        verifies_each = line.is_on("verify-each") or self.checker is not None
        hooks: list[Hook | None] = [
            ExplainCrashes(lambda: read_module(source), reproducer, line.values("load")),
            self.report,
            self.print_ir,
            self.checker,
            VerifyEach() if verifies_each else None,
            self.stopwatch,
        ]
        known = KnownFaults(module, type_faults(module)) if steps and not verifies_each else None
        run_steps(module, steps, [hook for hook in hooks if hook is not None])
        if known is not None:
            known.refuse_others(verify_structure(module))
        return module

    def _write(self, modules: list[Module | None], file: BinaryIO) -> None:
        version = self.line.value("target-version") or ""
        marker = self.line.value("output-split-marker")
        marker = splitting.SEPARATOR if marker is None else marker
        for index, module in enumerate(modules):
            if index:
                file.write(to_bytes(f"\n{marker}\n"))
            if module is not None:
                saving.write_module(module, file, self.format, self.options, version)

    def _write_report(self) -> None:
        path = self.line.value("report")
        if self.report is not None and path:
            with files.writing(path, "report", at_once=self.has_failed) as file:
                file.write(self.report.html().encode(errors="backslashreplace"))


def _steps(line: CommandLine) -> list[Step]:
    steps = []
    for name, options in line.passes:
        if name == "pass-pipeline":
            steps += parse_pipeline(options)
        elif name == "view-op-graph":
            steps.append(Step(name, _view_op_graph))
        else:
            steps += steps_for(name, options, other_flags=tuple(FLAGS))
    return steps


def _view_op_graph(module: Module) -> None:
    from skerry.tools.view import to_dot

    print(to_dot(module), file=sys.stderr)


def _output_format(line: CommandLine, output: str) -> str:
    format = names.BYTECODE if line.is_on("emit-bytecode") else saving.format_for(output)
    if line.is_on("emit-portable-artifact") or line.value("target-version"):
        format = names.ARTIFACT
    if line.is_on("emit-jax-export"):
        format = names.JAX_EXPORT
    if line.is_on("emit-saved-model") or line.is_on("rebuild-saved-model"):
        format = names.SAVED_MODEL
    if format != names.TEXT and line.is_on("split-input-file"):
        raise Error(f"{format} holds one module, so it cannot be used with --split-input-file")
    return format


def _print_options(line: CommandLine) -> PrintOptions:
    return PrintOptions(
        line.is_on("mlir-print-op-generic"),
        line.is_on("mlir-print-debuginfo"),
        line.is_on("mlir-print-local-scope"),
        _count(line, "mlir-elide-elementsattrs-if-larger"),
        _count(line, "mlir-print-elementsattrs-with-hex-if-larger", may_be_unlimited=True),
        _count(line, "mlir-elide-resource-strings-if-larger"),
    )


def _count(line: CommandLine, flag: str, may_be_unlimited: bool = False) -> int | None:
    text = line.value(flag)
    if text is not None and not text.isdecimal() and not (may_be_unlimited and text == "-1"):
        raise Error(f"--{flag} needs a count, not '{text}'")
    return None if text is None else int(text)


def _checker(line: CommandLine, stopwatch: Stopwatch) -> CheckEach:
    from skerry.pipeline.checking import CheckEach

    limit = _count(line, "check-time-limit")
    return CheckEach(line.is_on("allow-undecided"), limit, lambda work: stopwatch.bar.update(work))


def _report(line: CommandLine, checker: CheckEach | None) -> Report:
    from skerry.tools.report import Report

    return Report(line.input, checker.verdicts if checker else None)
