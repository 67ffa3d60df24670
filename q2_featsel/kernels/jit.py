"""The one wrapper around numba's compiler."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    Kernels are serial and run under a thread pool: numba's own parallel loops abort under
    two Python threads and in forked workers. The cache does not notice a change in another
    file, so kernels that call each other stay in one file.
    """
    if function is None:
        return partial(kernel, **options)
    compile_ = partial(numba.njit, nogil=True, error_model="numpy", **options)
    try:
        return compile_(cache=True)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        return compile_(cache=False)(function)
