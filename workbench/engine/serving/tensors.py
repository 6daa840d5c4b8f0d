"""What a model declares of its inputs and outputs, and arrays checked against that."""

from typing import Any, NamedTuple

import numpy as np

from workbench.engine.errors import ModelError

TEXT = np.dtype(object)
# By the names that ONNX and TensorFlow give them.
DTYPES: dict[str, np.dtype] = {
    "string": TEXT,
    "float": np.dtype("float32"),
    **{name: np.dtype(name) for name in ("bool", "half", "float16", "double")},
    **{
        f"{it}{bits}": np.dtype(f"{it}{bits}") for it in ("int", "uint") for bits in (8, 16, 32, 64)
    },
}


class Tensor(NamedTuple):
    """In `shape`, None is any size. A model may also leave the whole shape open."""

    name: str
    dtype: np.dtype
    shape: tuple[int | None, ...] | None

    @property
    def fixed_rows(self) -> int | None:
        return self.shape[0] if self.shape else None

    @property
    def width(self) -> int | None:
        """How many values a row has, if that is known."""
        if self.shape is None:
            return None
        sizes = [size for size in self.shape[1:] if size is not None]
        return int(np.prod(sizes)) if len(sizes) == len(self.shape[1:]) else None

    def __str__(self) -> str:
        """
        >>> print(Tensor("x", np.dtype("float32"), (None, 3)))
        float32[any, 3]
        """
        sizes = ["..."] if self.shape is None else self.shape
        listed = ", ".join("any" if size is None else str(size) for size in sizes)
        return f"{'text' if self.dtype == TEXT else self.dtype}[{listed}]"

    def fits(self, shape: tuple[int, ...]) -> bool:
        if self.shape is None:
            return True
        pairs = zip(self.shape, shape, strict=False)
        return len(shape) == len(self.shape) and all(want in (None, got) for want, got in pairs)

    def checked(self, value: Any) -> np.ndarray:
        """The value as an array of this type and shape. Floats may be rounded, but nothing else."""
        try:
            array = self._converted(value)
        except TypeError, ValueError, OverflowError, FloatingPointError:
            raise ModelError(f"`{self.name}` is {self}, which these values do not fit.") from None
        if not self.fits(array.shape):
            raise ModelError(f"`{self.name}` is {self}, not of the shape {list(array.shape)}.")
        return array

    def _converted(self, value: Any) -> np.ndarray:
        if self.dtype == TEXT:
            array = np.asarray(value, TEXT)
            if not all(isinstance(item, str | bytes) for item in array.flat):
                raise TypeError
            return array
        given = np.asarray(value)
        if given.dtype.kind not in "biuf":
            raise TypeError
        with np.errstate(over="raise", invalid="raise"):
            array = given.astype(self.dtype, order="C", copy=False)
        if self.dtype.kind != "f" and (array != given).any():
            raise ValueError
        return array
