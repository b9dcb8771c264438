"""Arrays to and from files, and output that appears whole or not at all."""

import errno
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from opsdialect._arrays.arguments import Argument, as_argument
from opsdialect._arrays.sparse_array import SparseArray
from opsdialect._cli.matrix_market import read_matrix_market
from opsdialect.ir import dtypes

_MOST_NAMED = 10


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which takes the place of `path` unless the block raises."""
    if path.exists() and not path.is_file():  # a device or a pipe is written, never replaced
        yield path
        return
    target = path.resolve()
    temporary = target.with_name(f".opsdialect-{uuid.uuid4().hex}")
    try:
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    try:
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _read_npy(path: Path) -> Any:
    with path.open("rb") as file:
        return np.lib.format.read_array(file, allow_pickle=False)


def _read_npz(path: Path) -> Any:
    import zipfile

    import scipy.sparse

    with zipfile.ZipFile(path) as archive:  # NumPy takes any other file for a pickle, and advises loading it unsafely
        members = archive.namelist()
        if len(members) == 1:
            with archive.open(members[0]) as file:
                return np.lib.format.read_array(file, allow_pickle=False)
    names = [member.removesuffix(".npy") for member in members]
    if {"format", "shape", "data"} <= set(names):
        return scipy.sparse.load_npz(path)
    listed = ", ".join([*map(repr, names[:_MOST_NAMED]), *["..."] * (len(names) > _MOST_NAMED)])
    found = f"{len(names)} arrays ({listed}); save the one to use with np.save" if names else "none"
    raise ValueError(f"expected one array or a SciPy matrix, but it holds {found}")


_READERS: dict[str, Callable[[Path], Any]] = {
    ".npy": _read_npy,
    ".npz": _read_npz,
    ".mtx": read_matrix_market,
    ".mtx.gz": read_matrix_market,
}


def read_array(path: Path, rank: int = 2) -> Argument:
    """The array in a file. If its format is one of matrices, it may stand for an array of a lower `rank`."""
    suffix = next((suffix for suffix in _READERS if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise ValueError(f"expected a number, or a file whose name ends in one of {', '.join(_READERS)}")
    path.open("rb").close()  # so that a missing file has one message for all formats
    try:
        loaded = _READERS[suffix](path)
    except MemoryError as error:
        raise MemoryError("there is not enough memory to read it" + (f" ({error})" if str(error) else "")) from None
    except ImportError:
        raise
    except Exception as error:  # for a damaged file, the readers let errors of zlib, zipfile and tokenize through
        # A decompressor's OSError has no number, and EINVAL comes of seeking to an offset that the file gave.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise OSError(error.errno, error.strerror, error.filename or str(path)) from None
        raise ValueError(f"cannot be read as {suffix}: {error}") from None
    array = as_argument(loaded)
    return _with_rank(array, rank) if isinstance(array, SparseArray) or ".mtx" in suffix else array


def _with_rank(matrix: Any, rank: int) -> Argument:
    """A row or a column as a vector, and a single element as a scalar. Any other matrix stays as it is."""
    if matrix.ndim != 2 or rank >= 2 or matrix.shape.count(1) < 2 - rank:
        return matrix  # type: ignore[no-any-return]
    shape = (matrix.shape[0] * matrix.shape[1],) * rank
    if not isinstance(matrix, SparseArray):
        return as_argument(matrix.reshape(shape))
    stored = matrix.to_scipy().tocoo()
    return as_argument(stored.reshape(shape) if rank else stored.toarray().reshape(shape))


def write_results(directory: Path, results: Sequence[Any]) -> None:
    """Write `result0.npy` or `result0.npz`, and so on. No file is replaced until all are written."""
    directory.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for position, result in enumerate(results):
            suffix = "npz" if isinstance(result, SparseArray) else "npy"
            with stack.enter_context(replacing(directory / f"result{position}.{suffix}")).open("wb") as file:
                if isinstance(result, SparseArray):
                    import scipy.sparse

                    scipy.sparse.save_npz(file, result.to_scipy(), compressed=False)
                else:
                    unnamed = dtypes.is_bfloat16(np.asarray(result).dtype)  # the format has no name for it
                    np.save(file, result.astype(np.float32) if unnamed else result, allow_pickle=False)
