"""The two commands, called in this process."""

import errno
import gzip
import io
import subprocess
import sysconfig
import tomllib
from pathlib import Path

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from support import ROOT

import opsdialect as od
from opsdialect import source
from opsdialect._cli import files, opt, run

SHARED = ROOT.parent / "shared"

PROGRAMS = """\
#CSR = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
!Sparse = tensor<?x?xcomplex<f64>, #CSR>
func.func @main(%x: tensor<?xf64>, %y: tensor<?xf64>) -> tensor<?xf64> {
  %0 = ops.add %x, %y : tensor<?xf64>
  func.return %0 : tensor<?xf64>
}
func.func @square(%a: !Sparse) -> (!Sparse, tensor<complex<f64>>) {
  %0 = ops.square %a : !Sparse
  %1 = ops.sum %0 : (!Sparse) -> tensor<complex<f64>>
  func.return %0, %1 : !Sparse, tensor<complex<f64>>
}
func.func @echo(%n: i8, %x: f64, %z: tensor<complex<f64>>, %b: i1) -> (i8, f64, tensor<complex<f64>>, i1) {
  func.return %n, %x, %z, %b : i8, f64, tensor<complex<f64>>, i1
}
"""

GRADIENT = """\
func.func private @loss(%x: tensor<?xf32>) -> tensor<f32> {
  %k = ops.constant 123456792.0 : f32
  %0 = ops.multiply %x, %k : (tensor<?xf32>, f32) -> tensor<?xf32>
  %low = ops.constant 0xFF800000 : f32
  %1 = ops.maximum %0, %low : (tensor<?xf32>, f32) -> tensor<?xf32>
  %2 = ops.abs %1 : tensor<?xf32>
  %3 = ops.sum %2 : (tensor<?xf32>) -> tensor<f32>
  func.return %3 : tensor<f32>
}
func.func @main(%x: tensor<?xf32>) -> (tensor<f32>, tensor<?xf32>) {
  %value = func.call @loss(%x) : (tensor<?xf32>) -> tensor<f32>
  %slope = ops.grad @loss(%x) : (tensor<?xf32>) -> tensor<?xf32>
  func.return %value, %slope : tensor<f32>, tensor<?xf32>
}
"""
PASSES = ["ops-decompose", "ops-autodiff", "prim-simplify", "prim-fuse", "kernel-to-loops"]


class Shell:
    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def output(self, command, *words, stdin=""):
        self._monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(stdin.encode())))
        command.main([str(word) for word in words])
        return self._capsys.readouterr().out

    def error(self, command, *words, stdin=""):
        with pytest.raises(SystemExit) as exit:
            self.output(command, *words, stdin=stdin)
        assert exit.value.code == 1
        return self._capsys.readouterr().err


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("f.mlir").write_text(PROGRAMS)
    np.save("x.npy", np.arange(3.0))
    return Shell(capsys, monkeypatch)


# opsdialect-opt


@pytest.mark.parametrize("form", [[], ["--print-op-generic"], ["--print-debuginfo"]], ids=["custom", "generic", "loc"])
def test_each_pass_continues_from_the_text_of_the_last(shell, form):
    text = GRADIENT
    for name in PASSES:
        text = shell.output(opt, "-p", name, *form, stdin=text)
    assert shell.output(opt, "-t", "llvm", stdin=text) == shell.output(opt, "-t", "llvm", stdin=GRADIENT)


def test_a_mistake_shows_its_line_and_a_caret(shell):
    Path("f.mlir").write_text(PROGRAMS.replace("  %0 = ops.add %x, %y", "\t%0 = ops.add %x, %w"))
    assert shell.error(opt, "f.mlir") == (
        "f.mlir:4:2: error: %w is not defined\n\t%0 = ops.add %x, %w : tensor<?xf64>\n\t^\n"
    )


def test_lines_count_from_the_top_of_a_split_file(shell):
    text = PROGRAMS + "// -----\n" + PROGRAMS.replace("ops.add", "ops.less")
    assert shell.error(opt, "--split-input-file", stdin=text).startswith("<stdin>:19:3: error: ops.less")


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + PROGRAMS.encode(),
        PROGRAMS.replace("\n", "\r\n").encode(),
        ("// a comment\n" + PROGRAMS).replace("\n", "\r").encode(),
        ("// größe 行列\n" + PROGRAMS.replace("  ", "\t").rstrip()).encode(),
    ],
    ids=["bom", "crlf", "cr", "tabs-and-unicode"],
)
def test_files_as_people_save_them(shell, data):
    Path("ä b.txt").write_bytes(data)
    assert shell.output(opt, "ä b.txt") == shell.output(opt, "f.mlir")


def _doubling_calls(count):
    call = "func.call @f{0}() : () -> ()\n"
    bodies = [2 * call.format(n + 1) for n in range(count)] + [""]
    return "".join(f"func.func @f{n}() {{\n{body}func.return\n}}\n" for n, body in enumerate(bodies))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("builtin.module {" * 5000, "nest at most"),
        ("#a = " + "[" * 5000, "nest at most"),
        ("!a = " + "tuple<" * 5000, "nest at most"),
        ("%0 = ops.constant dense<" + "[" * 5000, "nested too deeply"),
        (_doubling_calls(40), "once its calls are inlined"),
        (PROGRAMS[:200], "error: "),
        ("\0", "error: "),
    ],
    ids=["regions", "attributes", "types", "elements", "inlining", "cut-short", "nul"],
)
def test_limits_give_a_short_diagnostic(shell, text, cause):
    message = shell.error(opt, stdin=text)
    assert message.startswith("<stdin>:") and cause in message and len(message) < 500


def test_a_file_that_is_too_long_or_not_text(shell, monkeypatch):
    Path("wide.mlir").write_text(PROGRAMS, "utf-16")
    assert "not UTF-8" in shell.error(opt, "wide.mlir")
    monkeypatch.setattr(source.reading, "MAX_FILE_BYTES", 100)
    assert "a file has at most" in shell.error(opt, "f.mlir")


@pytest.mark.parametrize(
    ("passes", "old", "new"),
    [(4, '["store", [0]]', '["store", [0.0]]'), (5, "{kernel = @kernel0}", "{kernel = @missing}")],
    ids=["kernel", "loops"],
)
def test_a_malformed_lowered_file(shell, passes, old, new):
    text = shell.output(opt, "-p", ",".join(PASSES[:passes]), stdin=GRADIENT)
    assert old in text
    message = shell.error(opt, "-t", "llvm", stdin=text.replace(old, new))
    assert message.startswith("<stdin>:") and "internal" not in message


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.mlir"], "missing.mlir: No such file"),
        (["f.mlir", "-p", "nothing"], "unknown pass 'nothing'"),
        (["f.mlir", "-p", "ops-decompose{keep=nothing}"], "no op nothing"),
        (["f.mlir", "-p", "ops-decompose{"], "pass pipeline"),
        (["f.mlir", "-t", "wasm"], "invalid choice"),
        (["f.mlir", "--arch", "z80"], "unknown architecture"),
        (["f.mlir", "-t", "ptx", "--arch", "avx2"], "PTX is for"),
        (["f.mlir", "-o", "missing/out.mlir"], "missing/out.mlir: No such file"),
    ],
)
def test_bad_options(shell, words, cause):
    message = shell.error(opt, *words)
    assert message.startswith("error: ") and cause in message


def test_output_is_replaced_only_on_success(shell):
    Path("out").mkdir()
    Path("out/f.mlir").write_text("earlier")
    shell.error(opt, "--split-input-file", "-o", "out/f.mlir", stdin=PROGRAMS + "// -----\n?")
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == {"f.mlir": "earlier"}
    shell.output(opt, "f.mlir", "-o", "out/f.mlir")
    assert Path("out/f.mlir").read_text() == shell.output(opt, "f.mlir")


def test_printing_between_passes_is_exact(shell):
    text = shell.output(opt, "-p", "cse,dce,canonicalize", "--print-between-passes", stdin=GRADIENT)
    assert text.count("// IR after") == 2
    assert text.count("ops.constant 0xFF800000 : f32") == 3


# opsdialect-run


def test_dense_files_of_any_order_and_a_wider_dtype(shell):
    np.save("y.npy", np.array([10, 20, 30], ">i2"))
    assert "[10. 21. 32.]" in shell.output(run, "f.mlir", "x.npy", "-o", "out", "y.npy")
    np.testing.assert_array_equal(np.load("out/result0.npy"), [10.0, 21.0, 32.0], strict=True)


@pytest.mark.parametrize("name", ["a.npz", "a.mtx", "a.mtx.gz", "a.npy"])
def test_a_matrix_from_each_kind_of_file(shell, name):
    dense = np.array([[2, 1 + 3j, 0], [1 - 3j, 0, 0], [0, 0, -4]])
    scipy.sparse.save_npz("a.npz", scipy.sparse.csc_array(dense))
    scipy.io.mmwrite("a.mtx", scipy.sparse.coo_array(dense), symmetry="hermitian")
    Path("a.mtx.gz").write_bytes(gzip.compress(Path("a.mtx").read_bytes()))
    np.save("a.npy", np.asfortranarray(dense))
    assert "4 entries" in shell.output(run, "f.mlir", name, "--entry", "square", "-o", "out")
    np.testing.assert_array_equal(scipy.sparse.load_npz("out/result0.npz").toarray(), dense * dense)
    assert np.load("out/result1.npy") == 4


@pytest.mark.parametrize("symmetry", ["general", "symmetric", "skew-symmetric", "hermitian"])
@pytest.mark.parametrize(
    ("field", "word", "value"),
    [("real", "1.5", 1.5), ("integer", "3", 3), ("complex", "1 2", 1 + 2j), ("pattern", "", 1)],
)
def test_matrix_market_of_every_field_and_symmetry(shell, field, word, value, symmetry):
    Path("a.mtx").write_text(f"%%MatrixMarket matrix coordinate {field} {symmetry}\n2 2 1\n2 1 {word}\n")
    mirrored = {"general": 0, "symmetric": value, "skew-symmetric": -value, "hermitian": value.conjugate()}[symmetry]
    np.testing.assert_array_equal(files.read_array(Path("a.mtx")).to_scipy().toarray(), [[0, mirrored], [value, 0]])


COORDINATE = b"%%MatrixMarket matrix coordinate real general\n% a, b\n1 2 1\n"


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (COORDINATE + b"1 2 1.5 ", [[0, 1.5]]),
        (b"\xef\xbb\xbf" + COORDINATE.replace(b"\n", b"\r\n") + b"1 1 -Inf\r", [[-np.inf, 0]]),
        (b"%%MatrixMarket matrix array real general\n0 2\n", np.empty((0, 2))),
        (COORDINATE + b"\n\t1 2  +.15E+1\n\n", [[0, 1.5]]),
        (b"%%MatrixMarket matrix array real skew-symmetric\n2 2\n3\n", [[0, -3], [3, 0]]),
    ],
    ids=["trailing-space", "bom-and-crlf", "no-rows", "plus-and-blanks", "skew-array"],
)
def test_matrix_market_as_people_save_it(shell, data, expected):
    Path("a.mtx").write_bytes(data)
    array = files.read_array(Path("a.mtx"))
    np.testing.assert_array_equal(array.to_scipy().toarray() if isinstance(array, od.SparseArray) else array, expected)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (COORDINATE + b"1 1 1,5\n", "line 4: expected a row, a column and a real number, got '1 1 1,5'"),
        (COORDINATE + b"1 1 1.5D+02\n", "line 4: expected"),
        (COORDINATE + b"1 1 1.5-300\n", "line 4: expected"),
        (COORDINATE + b"1 1 1.234.567\n", "line 4: expected"),
        (COORDINATE + b"1 1 1.5 2.5\n", "line 4: expected"),
        (COORDINATE + b"1 1 1.5\0\n", "got '1 1 1.5\\x00'"),
        (COORDINATE + b"1\xc2\xa01 1.5\n", "got '1\\xa01 1.5'"),
        (COORDINATE.replace(b"real", b"integer") + b"1 1 1e3\n", "line 4: expected a row, a column and an integer"),
        (b"%%MatrixMarket matrix array real symmetric\n1 3\n1\n2\n3\n", "a symmetric matrix is square"),
        (b"%%MatrixMarket matrix array real symmetric\n2 2\n1\n2\n", "expected 3 entries, got 2"),
        (b"%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 2 5\n2 1 5\n", "only one triangle"),
    ],
)
def test_matrix_market_that_would_be_misread(shell, data, cause):
    Path("a.mtx").write_bytes(data)
    assert cause in shell.error(run, "f.mlir", "--entry", "square", "a.mtx")


@pytest.mark.parametrize("shape", [(3, 1), (1, 3)])
@pytest.mark.parametrize("name", ["array.mtx", "coordinate.mtx", "matrix.npz"])
def test_a_column_or_a_row_for_a_vector(shell, name, shape):
    y = np.reshape([10.0, 0, 30], shape)
    scipy.io.mmwrite("array.mtx", y)
    scipy.io.mmwrite("coordinate.mtx", scipy.sparse.coo_array(y))
    scipy.sparse.save_npz("matrix.npz", scipy.sparse.csr_matrix(y))
    assert "[10.  1. 32.]" in shell.output(run, "f.mlir", "x.npy", name)
    assert f"[{shape[0]}, {shape[1]}]" in shell.output(run, "f.mlir", name, "--entry", "square")


def test_a_column_for_a_sparse_vector_keeps_its_stored_zeros(shell):
    vector = "tensor<?xf64, #sparse_tensor.encoding<{ map = (d0) -> (d0 : compressed) }>>"
    Path("g.mlir").write_text(f"func.func @main(%x: {vector}) -> {vector} {{\n  func.return %x : {vector}\n}}")
    Path("a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n5 1 2\n4 1 7\n2 1 0\n")
    shell.output(run, "g.mlir", "a.mtx", "-o", "out")
    result = scipy.sparse.load_npz("out/result0.npz")
    assert (result.toarray().tolist(), result.nnz) == ([0, 0, 0, 7, 0], 2)


def test_one_element_for_a_scalar_or_a_vector(shell):
    Path("n.mtx").write_text("%%MatrixMarket matrix array integer general\n1 1\n-7\n")
    Path("x.mtx").write_text("%%MatrixMarket matrix coordinate real symmetric\n1 1 1\n1 1 2.5\n")
    Path("z.mtx").write_text("%%MatrixMarket matrix coordinate complex general\n1 1 0\n")
    shell.output(run, "f.mlir", "--entry", "echo", "n.mtx", "x.mtx", "z.mtx", "true", "-o", "out")
    assert [np.load(f"out/result{n}.npy").tolist() for n in range(3)] == [-7, 2.5, 0]
    assert "[-4.5]" in shell.output(run, "f.mlir", "n.mtx", "x.mtx")


def test_other_shapes_are_not_flattened(shell):
    scipy.io.mmwrite("wide.mtx", np.ones((2, 3)))
    scipy.io.mmwrite("column.mtx", np.ones((3, 1)))
    np.save("column.npy", np.ones((3, 1)))
    assert "got float64[2, 3]" in shell.error(run, "f.mlir", "x.npy", "wide.mtx")
    assert "got float64[3, 1]" in shell.error(run, "f.mlir", "x.npy", "column.npy")
    assert "got float64[3, 1]" in shell.error(run, "f.mlir", "--entry", "echo", "1", "column.mtx", "0", "true")


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_numpys_archives(shell, save):
    y = np.array([10.0, 20, 30])
    save("unnamed.npz", y)
    save("named.npz", format=y)
    save("two.npz", y, weights=y)
    save("empty.npz")
    save("pickled.npz", np.array([None]))
    for name in ("unnamed.npz", "named.npz"):
        assert "[10. 21. 32.]" in shell.output(run, "f.mlir", "x.npy", name)
    assert "holds 2 arrays ('weights', 'arr_0')" in shell.error(run, "f.mlir", "x.npy", "two.npz")
    assert "holds none" in shell.error(run, "f.mlir", "x.npy", "empty.npz")
    assert "Object arrays" in shell.error(run, "f.mlir", "x.npy", "pickled.npz")


def raising(error):
    def fail(*args, **kwargs):
        raise error

    return fail


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (MemoryError(), "input 0 (x.npy): there is not enough memory to read it"),
        (PermissionError(errno.EACCES, "Permission denied"), "x.npy: Permission denied"),
        (OSError(errno.EIO, "Input/output error"), "x.npy: Input/output error"),
        (gzip.BadGzipFile("CRC check failed"), "input 0 (x.npy): cannot be read as .npy: CRC check failed"),
    ],
)
def test_only_damage_is_blamed_on_an_input(shell, monkeypatch, error, message):
    monkeypatch.setattr(np.lib.format, "read_array", raising(error))
    assert shell.error(run, "f.mlir", "x.npy", "x.npy") == f"error: {message}\n"


@pytest.mark.parametrize("step", ["source.reading._Parser.parse_operation", "dialects.ops.declare.DeclaredOp.check"])
def test_lack_of_memory_is_no_mistake_in_a_program(shell, monkeypatch, step):
    monkeypatch.setattr(f"opsdialect.{step}", raising(MemoryError()))
    assert shell.error(opt, "f.mlir", "--parsing-diagnostics", "--verify-diagnostics") == "error: out of memory\n"
    with pytest.raises(MemoryError):
        od.load("f.mlir")


def test_lack_of_memory_is_no_mistake_in_a_lowered_program(shell, monkeypatch):
    lowered = shell.output(opt, "-p", "ops-lower-to-loops", stdin=GRADIENT)
    monkeypatch.setattr(opt.pipeline, "llvm", raising(MemoryError()))
    assert shell.error(opt, "-t", "llvm", stdin=lowered) == "error: out of memory\n"


def test_a_solve_that_does_not_converge_is_no_internal_error(shell):
    solve = od.jit(lambda A, b: od.linalg.solve(A, b, method="cg", maxiter=1))
    np.save("a.npy", np.diag([1.0, 2, 3]))
    Path("g.mlir").write_text(solve.lower(np.eye(3), np.ones(3)).mlir())
    message = shell.error(run, "g.mlir", "a.npy", "x.npy")
    assert message.startswith("g.mlir:") and "internal" not in message


def test_literal_numbers(shell):
    shell.output(run, "f.mlir", "--entry", "echo", "-128", "-1e-3", "-2-0.5j", "true", "-o", "out")
    assert [np.load(f"out/result{n}.npy") for n in range(4)] == [-128, -1e-3, -2 - 0.5j, True]


@pytest.mark.parametrize(
    ("words", "start"),
    [
        (["x.npy"], "f.mlir:3:1: error: @main takes the inputs"),
        (["x.npy", "four.npy"], "f.mlir:4:3: error: add("),
        (["x.npy", "1.5"], "error: input 1 (1.5): expected float64[?]"),
        (["x.npy", "complex.npy"], "error: input 1 (complex.npy): expected float64[?], and complex128"),
        (["x.npy", "pickled.npy"], "error: input 1 (pickled.npy): cannot be read as .npy: Object arrays"),
        (["x.npy", "cut.npy"], "error: input 1 (cut.npy): cannot be read"),
        (["x.npy", "y.csv"], "error: input 1 (y.csv): expected a number, or a file"),
        (["x.npy", "missing.mtx"], "error: missing.mtx: No such file"),
        (["--entry", "square", "outside.npz"], "error: input 0 (outside.npz): "),
        (["--entry", "square", "outside.mtx"], "error: input 0 (outside.mtx): cannot be read"),
        (["--entry", "echo", "128", "0", "0", "false"], "error: input 0 (128): 128 is out of bounds for int8"),
        (["--entry", "other"], "error: f.mlir has no public function @other; it has @main, @square, @echo"),
        (["--device", "tpu"], "error: argument --device"),
    ],
)
def test_bad_inputs_leave_the_output_alone(shell, words, start):
    np.save("four.npy", np.ones(4))
    np.save("complex.npy", np.ones(3, complex))
    np.save("pickled.npy", np.array([1, None, "a"], object))
    Path("cut.npy").write_bytes(Path("x.npy").read_bytes()[:-5])
    np.savez("outside.npz", format="csr", shape=[2, 2], data=[1.0], indices=[10**9], indptr=[0, 1, 1])
    Path("outside.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n3 1 1.0\n")
    assert shell.error(run, "f.mlir", *words, "-o", "out").startswith(start)
    assert not Path("out").exists()


def test_no_result_is_replaced_unless_all_are(shell):
    Path("out/result1.npy").mkdir(parents=True)
    Path("out/result0.npy").write_text("earlier")
    assert "result1.npy" in shell.error(run, "f.mlir", "--entry", "echo", "1", "2", "3", "true", "-o", "out")
    assert sorted(path.name for path in Path("out").iterdir()) == ["result0.npy", "result1.npy"]
    assert Path("out/result0.npy").read_text() == "earlier"


def test_an_empty_file_has_nothing_to_run(shell):
    Path("empty.mlir").touch()
    assert "no public function @main; it has none" in shell.error(run, "empty.mlir")


@pytest.mark.skipif(not (SHARED / "examples").exists(), reason="needs the shared examples")
def test_the_shared_examples(shell):
    matrix = SHARED / "data/young1c.mtx.gz"
    shell.output(run, SHARED / "examples/wrapped_phase.mlir", matrix, "-o", "out")
    z = scipy.io.mmread(matrix).tocsr().data / 100
    slope = np.sin(z) / abs(np.sin(z)) * np.cos(z).conj() / 100
    np.testing.assert_allclose(np.load("out/result0.npy"), np.sum(abs(np.sin(z)) % 0.75), rtol=1e-13)
    np.testing.assert_allclose(scipy.sparse.load_npz("out/result1.npz").data, slope, rtol=1e-13)

    x, y, g = np.float32([[1, 2, 3], [-4, 5, 6.5]]), np.float32([0.75, -1.5, 4]), np.float32([1, 2])
    for name, array in {"x": x, "y": y, "g": g}.items():
        np.save(name, array)
    shell.output(run, SHARED / "examples/remainder_grad.mlir", "x.npy", "y.npy", "g.npy", "-o", "out")
    dy = -g @ (2 * x // y)
    for position, expected in enumerate([(2 * x % y).sum(1), dy, -(2 * x // y) @ dy]):
        np.testing.assert_array_equal(np.load(f"out/result{position}.npy"), expected)


# Installation


@pytest.mark.parametrize("command", ["opsdialect-opt", "opsdialect-run"])
def test_the_installed_commands_give_the_version(command):
    words = [Path(sysconfig.get_path("scripts"), command), "--version"]
    assert subprocess.check_output(words, text=True).split()[:2] == [command, od.__version__]


@pytest.mark.parametrize("command", ["opsdialect-opt", "opsdialect-run"])
def test_the_installed_commands_give_help(command):
    text = subprocess.check_output([Path(sysconfig.get_path("scripts"), command), "--help"], text=True)
    assert text.startswith(f"usage: {command} ") and ".mlir file" in text


def test_the_wheel_has_every_package_and_the_version():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    folders = {
        path.parent.relative_to(ROOT) for top in ("opsdialect", "runtime") for path in (ROOT / top).rglob("*.py")
    }
    packages = {
        ".".join(("opsdialect", *folder.parts)).replace("opsdialect.opsdialect", "opsdialect") for folder in folders
    }
    assert packages == set(settings["tool"]["setuptools"]["packages"])
    assert {"py.typed", "*.pyi"} <= set(settings["tool"]["setuptools"]["package-data"]["*"])
    assert settings["project"]["version"] == od.__version__
