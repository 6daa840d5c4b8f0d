"""The kernels for lines, as machine code that loads without numba.

Importing numba and loading from its cache takes longer than sorting ten million lines. So numba
compiles `line_kernels` to C functions once, and later runs hand the saved code straight to LLVM.
"""

import contextlib
import ctypes
import hashlib
import importlib
import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

FOLDER = Path(__file__).parent
SOURCES = (
    "native.py",
    "line_kernels.py",
    "order.py",
    "layout.py",
    "memory.py",
    "../columns/kernels.py",
)
C_LIBRARY = {"memcmp", "memmove"}


def kernel(name: str) -> Callable[..., int]:
    """It takes integers and contiguous arrays, which become addresses, and releases the GIL."""
    symbol, arity = _symbols[name]
    prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * arity)
    function = prototype(_engine.get_function_address(symbol))

    def call(*arguments: int | np.ndarray) -> int:
        return function(*[it.ctypes.data if isinstance(it, np.ndarray) else it for it in arguments])

    return call


def _features() -> str:
    try:
        return llvm.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system
        return ""


def _target_machine() -> Any:
    target = llvm.Target.from_triple(llvm.get_process_triple())
    return target.create_target_machine(llvm.get_host_cpu_name(), _features(), opt=3, jit=True)


def _compile() -> bytes:
    """A line of JSON with each kernel's symbol and arity, and then the object code."""
    numba = importlib.import_module("numba")
    parts, symbols = [], {}
    for function in importlib.import_module("workbench.engine.sorting.line_kernels").KERNELS:
        arity = function.__code__.co_argcount
        signature = numba.int64(*[numba.int64] * arity)
        compiled = numba.cfunc(signature, error_model="numpy")(function)
        symbols[function.__name__] = compiled.native_name, arity
        parts.append(llvm.parse_assembly(compiled.inspect_llvm()))
    module = _link(parts, {symbol for symbol, _ in symbols.values()})
    return json.dumps(symbols).encode() + b"\n" + _target_machine().emit_object(module)


def _link(parts: list[Any], entries: set[str]) -> Any:
    """With all else private, LLVM sees that nothing raises, and drops the calls into numba."""
    module, *others = parts
    for other in others:
        module.link_in(other)
    for function in module.functions:
        if not function.is_declaration and function.name not in entries:
            function.linkage = "internal"
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    builder = llvm.create_pass_builder(_target_machine(), options)
    builder.getModulePassManager().run(module, builder)

    needed = {function.name for function in module.functions if function.is_declaration}
    if missing := {name for name in needed - C_LIBRARY if not name.startswith("llvm.")}:
        raise RuntimeError(f"The line kernels must not call {', '.join(sorted(missing))}.")
    return module


def _cache_folders() -> Iterator[Path]:
    """Those that numba would use, in its order."""
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        yield Path(chosen)
    yield FOLDER / "__pycache__"
    with contextlib.suppress(RuntimeError):  # there is no home folder
        yield Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "numba")


def _cached_code() -> bytes:
    """The file starts with a digest of the code and all that it depends on, so is never stale."""
    host = llvmlite.__version__, llvm.get_process_triple(), _features()
    origin = b"".join([repr(host).encode(), *((FOLDER / name).read_bytes() for name in SOURCES)])
    paths = [folder / "workbench-line-kernels.bin" for folder in _cache_folders()]
    for path in paths:
        with contextlib.suppress(OSError):
            digest, _, code = path.read_bytes().partition(b"\n")
            if digest.decode("latin-1") == hashlib.sha256(origin + code).hexdigest():
                return code

    code = _compile()
    for path in paths:
        with contextlib.suppress(OSError):  # without a writable folder, each run compiles
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(hashlib.sha256(origin + code).hexdigest().encode() + b"\n" + code)
            break
    return code


def _load() -> tuple[Any, dict[str, tuple[str, int]]]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    symbols, _, code = _cached_code().partition(b"\n")
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine, json.loads(symbols)


_engine, _symbols = _load()
