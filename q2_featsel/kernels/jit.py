"""The one wrapper around numba's compiler."""

import gc
from collections.abc import Callable
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

import numba
from numba.core import event
from numba.extending import intrinsic

from q2_featsel.runtime import checkpoint

# Wrappers that nothing calls would add seconds to the first run's compilation.
_compile = partial(numba.njit, error_model="numpy", no_cfunc_wrapper=True)


def kernel(function: Callable[..., Any] | None = None, **options: Any) -> Any:
    """Compile on first use, release the GIL, and keep the machine code on disk.

    Kernels are serial and run under a thread pool: numba's own parallel loops abort under
    two Python threads and in forked workers. The cache does not notice a change in another
    file, so kernels that call each other stay in one file.
    """
    if function is None:
        return partial(kernel, **options)
    try:
        lazy: Any = _compile(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache is writable.
        lazy = _compile(nogil=True, **options)(function)
    lazy.compile = partial(_unhindered, lazy.compile)
    return lazy


def _unhindered(compile_: Callable[[Any], Any], signature: Any) -> Any:
    """Searching the compiler's millions of objects for garbage would take a tenth of its time."""
    if not gc.isenabled():
        return compile_(signature)
    gc.disable()
    try:
        return compile_(signature)
    finally:
        gc.enable()


# Python keeps frames in small blocks, and maps one anew whenever a call crosses into it. At an
# unlucky depth that slows the compiler by a third. One huge frame gets a block with room for all.
_unhindered.__code__ = _unhindered.__code__.replace(co_stacksize=2**16)


def helper(**options: Any) -> Any:
    """For a function that only kernels call. From Python, a call would crash the process."""
    return _compile(no_cpython_wrapper=True, **options)


# For a long helper with one caller, which would be compiled alone and then again within it.
pasted = helper(inline="always")
# The caller of an intrinsic leaves out its first parameter.
instruction: Any = intrinsic


@instruction
def compile_small(_: Any) -> Any:
    """Keep the calling function's own loops plain. For bookkeeping, which then compiles faster."""

    def generate(context: Any, builder: Any, *_: Any) -> Any:
        builder.function.attributes.add("optsize")
        return context.get_dummy_value()

    return numba.types.none(), generate


def _chooser(comparison: str) -> Any:
    """numba's own `max` and `min` are compiled anew for each pair of types and set of options."""

    def choose(typing: Any, first: Any, second: Any) -> Any:
        common = numba.types.unliteral(typing.unify_types(first, second))

        def generate(_: Any, builder: Any, __: Any, pair: Any) -> Any:
            if isinstance(common, numba.types.Float):
                compare = builder.fcmp_ordered
            else:
                compare = builder.icmp_signed if common.signed else builder.icmp_unsigned
            return builder.select(compare(comparison, *pair), *pair)

        return common(common, common), generate

    return instruction(choose)


larger, smaller = _chooser(">"), _chooser("<")


class _Interruptible(event.Listener):
    """Lets Ctrl-C stop a worker thread that is compiling."""

    def on_start(self, _: event.Event) -> None:
        try:
            checkpoint()
        except CancelledError:
            # Older numba takes any `Exception` for a fault in the kernel, and remembers it.
            raise KeyboardInterrupt from None

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:run_pass", _Interruptible())
