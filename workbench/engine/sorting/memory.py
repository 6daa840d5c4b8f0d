"""Operations on raw memory for the sorting kernels."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from workbench.engine.columns.kernels import inlined, pointer, signed, types


@intrinsic
def advance(typing: Any, values: Any, count: Any) -> Any:
    """A pointer to the values that follow the first `count`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.gep(args[0], [args[1]])

    return values(values, types.int64), build


@inlined
def words_at(address: int) -> Any:
    return pointer(address, np.int64)


@inlined
def words_of(array: Any) -> Any:
    """A pointer into an int64 array, which the kernel's caller must keep alive."""
    return words_at(signed(array.ctypes.data))


def _from_libc(name: str, returns: ir.Type, *takes: ir.Type) -> Any:
    """A C function of three arguments, which kernels call with integers for its pointers."""

    @intrinsic
    def call(typing: Any, first: Any, second: Any, third: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            type = ir.FunctionType(returns, takes)
            function = cgutils.get_or_insert_function(builder.module, type, name)
            converted = [
                builder.inttoptr(value, to) if to == _POINTER else builder.trunc(value, to)
                for value, to in zip(args, takes, strict=True)
            ]
            widen = builder.ptrtoint if returns == _POINTER else builder.sext
            return widen(builder.call(function, converted), _SIZE)

        return types.int64(types.int64, types.int64, types.int64), build

    return call


_POINTER, _INT, _SIZE = cgutils.voidptr_t, ir.IntType(32), ir.IntType(64)
memcmp = _from_libc("memcmp", _INT, _POINTER, _POINTER, _SIZE)
memmove = _from_libc("memmove", _POINTER, _POINTER, _POINTER, _SIZE)


@intrinsic
def swap_bytes(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.bswap(args[0])

    return types.int64(types.int64), build


@intrinsic
def trailing_zeros(typing: Any, word: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.int64(types.uint64), build


@intrinsic
def find_bytes(typing: Any, address: Any, byte: Any) -> Any:
    """One bit for each of the 64 bytes at an address, set where it equals `byte`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vector = ir.VectorType(ir.IntType(8), 64)
        found = builder.load(builder.inttoptr(args[0], vector.as_pointer()), align=1)
        first = builder.insert_element(
            vector(None), builder.trunc(args[1], vector.element), _INT(0)
        )
        wanted = builder.shuffle_vector(first, first, ir.VectorType(_INT, 64)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), _SIZE)

    return types.uint64(types.int64, types.int64), build
