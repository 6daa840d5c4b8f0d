"""How kernels are compiled and cached, and the low-level operations that they share.

Kernels take raw addresses where a column may have any type, so each has one signature.
"""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.core import caching, cgutils, event
from numba.extending import intrinsic

from workbench.engine.jobs import current_job

types: Any = numba.types

COMPILING = "Compiling the kernels (first use only)"
# Null among integers. Among floats, null is NaN.
NULL = np.iinfo(np.int64).min
# Conversions between 64-bit integers, whose results the annotations of kernels call `int`.
signed: Any = np.int64
unsigned: Any = np.uint64

_PART_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
}

_IMPORT = re.compile(r"^from (workbench[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def _imported_files(text: str) -> Iterator[Path]:
    for module, names in _IMPORT.findall(text):
        path = Path(__file__).parents[3].joinpath(*module.split("."))
        if path.is_dir():
            yield from (path / f"{name}.py" for name in re.findall(r"\w+", names))
        else:
            yield path.with_suffix(".py")


@functools.cache
def _digest_with_imports(file: Path) -> str:
    """Covers a file and all that it imports, directly or through other files with kernels."""
    text = file.read_text("utf-8") if file.is_file() else ""
    imported = _imported_files(text) if "columns.kernels import" in text else ()
    return hashlib.sha256(
        "".join([text, *map(_digest_with_imports, imported)]).encode()
    ).hexdigest()


class _Cache(caching.FunctionCache):
    """numba's own cache misses a change to a function that a kernel calls in another file."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        digest = _digest_with_imports(Path(self._py_func.__code__.co_filename))
        return super()._index_key(signature, codegen), digest


class _AnnounceCompiling(event.Listener):
    def on_start(self, event: Any) -> None:
        job = current_job()
        if job.on_progress is not None:
            job.on_progress(COMPILING, None)

    def on_end(self, event: Any) -> None:
        pass


def kernel[**P, R](signature: str) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Compile a function, or load it from the disk cache, when its module is imported."""

    def compile(function: Callable[P, R]) -> Callable[P, R]:
        dispatcher = numba.njit(nogil=True, error_model="numpy")(function)
        with contextlib.suppress(RuntimeError):  # no folder is writable
            dispatcher._cache = _Cache(function)
        with event.install_listener("numba:compile", _AnnounceCompiling()):
            dispatcher.compile(signature)
        dispatcher.disable_compile()
        return dispatcher

    return compile


def part_of_kernel[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A function that only kernels call."""
    return numba.njit(**_PART_OPTIONS)(function)


def part_of_loop[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel that runs for each row, and is too large for LLVM to inline unasked."""
    return numba.njit(forceinline=True, **_PART_OPTIONS)(function)


def inlined[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """A part of a kernel that is copied into each call, where constant arguments simplify it."""
    return numba.njit(inline="always")(function)


def address_of(array: np.ndarray) -> int:
    return array.__array_interface__["data"][0]


@intrinsic
def pointer(typing: Any, address: Any, dtype: Any) -> Any:
    """The values of type `dtype` that start at an address."""
    result = types.CPointer(dtype.dtype)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.inttoptr(args[0], context.get_value_type(result))

    return result(types.int64, dtype), build


@intrinsic
def load_word(typing: Any, address: Any) -> Any:
    """Eight bytes from an address that need not be aligned."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], ir.IntType(64).as_pointer()), align=1)

    return types.int64(types.int64), build


@intrinsic
def store_word(typing: Any, address: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[1], builder.inttoptr(args[0], ir.IntType(64).as_pointer()), align=1)
        return context.get_dummy_value()

    return types.void(types.int64, types.int64), build


@intrinsic
def as_real(typing: Any, word: Any) -> Any:
    """The float that has a word's bits."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.DoubleType())

    return types.float64(types.int64), build


@intrinsic
def as_bits(typing: Any, real: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bitcast(args[0], ir.IntType(64))

    return types.int64(types.float64), build


@intrinsic
def prefetch(typing: Any, address: Any) -> Any:
    """Start to bring an address into the cache. Any address is safe."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        byte_pointer, option = ir.IntType(8).as_pointer(), ir.IntType(32)
        type = ir.FunctionType(ir.VoidType(), [byte_pointer, option, option, option])
        function = cgutils.get_or_insert_function(builder.module, type, "llvm.prefetch.p0")
        for_reading, into_all_levels, as_data = option(0), option(3), option(1)
        target = builder.inttoptr(args[0], byte_pointer)
        builder.call(function, [target, for_reading, into_all_levels, as_data])
        return context.get_dummy_value()

    return types.void(types.int64), build


def _with_overflow(instruction: str) -> Any:
    # numba's own integer arithmetic lets the compiler assume that it never overflows.
    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            pair = getattr(builder, instruction)(*args)
            parts = [builder.extract_value(pair, at) for at in (0, 1)]
            return context.make_tuple(builder, signature.return_type, parts)

        return types.Tuple((types.int64, types.boolean))(types.int64, types.int64), build

    return operation


# Each gives the wrapped result, and whether it overflowed.
checked_add = _with_overflow("sadd_with_overflow")
checked_subtract = _with_overflow("ssub_with_overflow")
checked_multiply = _with_overflow("smul_with_overflow")
