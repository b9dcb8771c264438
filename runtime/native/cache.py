"""The on-disk cache of machine code. Whatever goes wrong with it, the code is simply compiled again.

Entries are pickles, so the folder must be the user's alone. `OPSDIALECT_CACHE_DIR` moves it, or if empty turns it off.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import TypeVar

import llvmlite
import numpy as np

from opsdialect.runtime.native.llvm import host_processor

_T = TypeVar("_T")

# The bound holds for each shelf, so that keeping to it never lists more than a small folder.
_SHELVES, _MOST_BYTES_ON_A_SHELF = 16, 16 << 20
_DIGEST_BYTES = hashlib.sha256().digest_size


def cached(key: str, build: Callable[[], _T]) -> _T:
    """`build()`, or what it gave for the same key with this compiler on this kind of CPU."""
    digest = hashlib.sha256(_toolchain() + key.encode(errors="surrogatepass")).digest()
    path = None
    with contextlib.suppress(OSError, RuntimeError):
        path = _private_folder() / f"{digest[0] % _SHELVES:x}" / digest.hex()
    if path is None:
        return build()
    with contextlib.suppress(OSError):
        data = path.read_bytes()
        if data[:_DIGEST_BYTES] == _checksum(digest, data[_DIGEST_BYTES:]):
            with contextlib.suppress(OSError):
                os.utime(path)
            found: _T = pickle.loads(data[_DIGEST_BYTES:])
            return found
    built = build()
    payload = pickle.dumps(built)
    with contextlib.suppress(OSError):
        _write(path, _checksum(digest, payload) + payload)
    return built


def _checksum(digest: bytes, payload: bytes) -> bytes:
    return hashlib.sha256(digest + payload).digest()


def _private_folder() -> Path:
    chosen = os.environ.get("OPSDIALECT_CACHE_DIR")
    if chosen == "":
        raise OSError("the cache is turned off")
    folder = Path(chosen or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "opsdialect")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    status = folder.stat()
    if status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise PermissionError(f"others can write to {folder}")
    return folder


def _write(path: Path, data: bytes) -> None:
    if len(data) > _MOST_BYTES_ON_A_SHELF:  # it would push out the whole shelf, and then itself
        return
    path.parent.mkdir(mode=0o700, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent)
    with os.fdopen(descriptor, "wb") as file:
        file.write(data)
    os.replace(temporary, path)
    total = 0
    for entry in sorted(os.scandir(path.parent), key=lambda entry: -entry.stat().st_mtime_ns):
        total += entry.stat().st_size
        if total > _MOST_BYTES_ON_A_SHELF:
            os.unlink(entry)


@cache
def _toolchain() -> bytes:
    """A digest of all that decides the code besides the program: the compiler's source, its libraries and the CPU."""
    digest = hashlib.sha256()
    runtime, xdsl = Path(__file__).resolve().parents[1], find_spec("xdsl")
    package = Path(sys.modules["opsdialect"].__path__[0])
    for path in sorted({path.resolve() for folder in (package, runtime) for path in folder.rglob("*.py")}):
        digest.update(path.read_bytes())
    # Reading xDSL's version would take longer than a cached compilation, but its folder of metadata is named for it.
    releases = sorted(path.name for path in Path(xdsl.origin).parents[1].glob("xdsl-*")) if xdsl and xdsl.origin else []
    digest.update(repr((sys.version, np.__version__, llvmlite.__version__, releases, host_processor())).encode())
    return digest.digest()
