"""`opsdialect-opt`: run passes on a `.mlir` file, and print IR, LLVM IR, assembly or PTX."""

import argparse
import io
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

from xdsl.dialects.builtin import ModuleOp
from xdsl.passes import ModulePass, PassPipeline
from xdsl.transforms.canonicalize import CanonicalizePass
from xdsl.transforms.common_subexpression_elimination import CommonSubexpressionElimination
from xdsl.transforms.dead_code_elimination import DeadCodeElimination
from xdsl.utils.arg_spec import parse_pipeline
from xdsl.utils.exceptions import ArgSpecParseError, DiagnosticException
from xdsl.xdsl_opt_main import xDSLOptMain

import opsdialect
from opsdialect import source
from opsdialect._cli.diagnostics import Diagnostics, refuse_usage
from opsdialect._cli.files import replacing
from opsdialect.dialects import loops
from opsdialect.ir.errors import MACHINE_ERRORS, USER_ERRORS, located
from opsdialect.ir.syntax import first_position
from opsdialect.lowering import pipeline
from opsdialect.lowering.machine import machine_named

_XDSL_PASSES = (CanonicalizePass, CommonSubexpressionElimination, DeadCodeElimination)
_STANDARD_STREAM = (None, "-")


class OptMain(xDSLOptMain):
    """xDSL's driver, with the parser, verifier and printer of `source` in place of its own."""

    version_format = f"opsdialect-opt {opsdialect.__version__} (xDSL {{xdsl_version}})"

    def __init__(self, args: Sequence[str] | None, diagnostics: Diagnostics) -> None:
        self._diagnostics = diagnostics
        self._cleanup = ExitStack()
        self._given_lowered_at = ""
        try:
            super().__init__("Run passes on a .mlir file, and print IR, LLVM IR, assembly or PTX.", args)
        except ArgSpecParseError as error:
            raise ValueError(str(error).strip()) from None
        if self.args.target not in self.available_targets:
            refuse_usage("a target takes no options")
        machine_named(self._arch)

    @property
    def _arch(self) -> str:
        return self.args.arch or ("sm_80" if self.args.target == "ptx" else "host")

    def register_all_dialects(self) -> None:
        source.register_dialects(self.ctx)

    def register_all_frontends(self) -> None:
        self.available_frontends["mlir"] = lambda chunk: self._parse(chunk, first_line=1)

    def register_all_passes(self) -> None:
        for module_pass in (*pipeline.PASSES, *_XDSL_PASSES):
            self.register_pass(module_pass.name, partial(lambda found: found, module_pass))

    def register_all_targets(self) -> None:
        def target(emit: Callable[[ModuleOp, str], str]) -> Callable[[ModuleOp, IO[str]], None]:
            return lambda module, output: print(emit(module, self._arch).rstrip("\n"), file=output)

        self.available_targets = {
            "mlir": target(lambda module, arch: self._show(module)),
            "llvm": target(pipeline.llvm),
            "asm": target(pipeline.assembly),
            "ptx": target(pipeline.ptx),
        }

    def register_all_arguments(self, arg_parser: argparse.ArgumentParser) -> None:
        super().register_all_arguments(arg_parser)
        arg_parser.prog = "opsdialect-opt"
        arg_parser.error = refuse_usage  # type: ignore[method-assign]
        arg_parser.add_argument(
            "--arch", help="host, avx512, avx2, neon, or a GPU such as sm_90 (default: sm_80 for -t ptx, else host)"
        )

    def setup_pipeline(self) -> None:
        passes = []
        for spec in parse_pipeline(self.args.passes):
            if spec.name not in self.available_passes:
                raise ValueError(f"unknown pass {spec.name!r}; use one of {', '.join(self.available_passes)}")
            module_pass = self.available_passes[spec.name]()
            if hasattr(module_pass, "arch"):
                spec.parameters.setdefault("arch", (self._arch,))
            passes.append(module_pass.from_spec(spec))
        self.pipeline = PassPipeline(tuple(passes))

    def get_input_name(self) -> str:
        return "<stdin>" if self.args.input_file in _STANDARD_STREAM else str(self.args.input_file)

    def get_input_stream(self) -> tuple[IO[bytes], str]:
        name = self.get_input_name()
        piped = self.args.input_file in _STANDARD_STREAM
        text = source.decode(sys.stdin.buffer, name) if piped else source.read_text(Path(name))
        self._diagnostics.refer_to(name, text)
        return io.BytesIO(text.encode()), "mlir"

    def prepare_output(self) -> IO[str]:
        if self.args.output_file in _STANDARD_STREAM:
            return sys.stdout
        return self._cleanup.enter_context(replacing(Path(self.args.output_file))).open("w", encoding="utf-8")

    def run(self) -> None:
        with self._cleanup:
            super().run()  # type: ignore[no-untyped-call]

    def parse_chunk(self, chunk: IO[bytes], file_extension: str, start_offset: int = 0) -> ModuleOp | None:
        try:
            return self._parse(chunk, start_offset + 1)
        except ValueError as error:
            if not self.args.parsing_diagnostics:
                raise
            print(self._diagnostics.render(error))
            return None

    def apply_passes(self, prog: ModuleOp) -> None:
        self._given_lowered_at = _position_if_lowered(prog)
        with self._reporting():
            self._verify(prog)
        for count, module_pass in enumerate(self.pipeline.passes, 1):
            with self._reporting(), _blaming_input(self._given_lowered_at, module_pass.name):
                self._apply(module_pass, prog)
            if self.args.print_between_passes and count < len(self.pipeline.passes):
                print(f"// IR after {module_pass.name}:\n{self._show(prog)}")

    def output_resulting_program(self, prog: ModuleOp) -> str:
        with self._reporting(), _blaming_input(self._given_lowered_at, f"-t {self.args.target}"):
            return super().output_resulting_program(prog)

    def _parse(self, chunk: IO[bytes], first_line: int) -> ModuleOp:
        text, implicit_module = chunk.read().decode(), not self.args.no_implicit_module
        return source.parse(text, self.get_input_name(), self.ctx, first_line, implicit_module)

    def _apply(self, module_pass: ModulePass, module: ModuleOp) -> None:
        start = time.perf_counter()
        module_pass.apply(self.ctx, module)
        if self.args.time_passes:
            print(f"Pass {module_pass.name} took {time.perf_counter() - start:.6f} seconds", file=sys.stderr)
        self._verify(module)

    def _verify(self, module: ModuleOp) -> None:
        if not self.args.disable_verify:
            source.verify(module)

    def _show(self, module: ModuleOp) -> str:
        return source.show(
            module,
            highlight=self.args.syntax_highlight,
            print_generic_format=self.args.print_op_generic,
            print_properties_as_attributes=self.args.print_no_properties,
            print_debuginfo=self.args.print_debuginfo,
        )

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        """With --verify-diagnostics, xDSL prints a DiagnosticException and goes on to the next chunk."""
        try:
            yield
        except USER_ERRORS as error:
            if not self.args.verify_diagnostics or isinstance(error, MACHINE_ERRORS):
                raise
            raise DiagnosticException(self._diagnostics.render(error)) from None


def _position_if_lowered(module: ModuleOp) -> str:
    is_lowered = loops.TARGET in module.attributes or any(op.dialect_name() == "kernel" for op in module.walk())
    return first_position(module) if is_lowered else ""


@contextmanager
def _blaming_input(position: str, step: str) -> Iterator[None]:
    """Below `prim`, a step relies on more than the verifiers check, so its failure is a fault of the file."""
    try:
        yield
    except Exception as error:
        if not position or isinstance(error, MACHINE_ERRORS):
            raise
        cause = str(error).partition("\n")[0]
        if type(error) is not ValueError:
            cause = f"this module is malformed ({type(error).__name__}: {cause})"
        elif cause.startswith(f"{position.rsplit(':', 2)[0]}:"):  # it names the op that is at fault
            raise
        raise located(ValueError(cause), position, step) from None


def main(argv: Sequence[str] | None = None) -> None:
    diagnostics = Diagnostics()
    with diagnostics.exit_on_error():
        OptMain(argv, diagnostics).run()
