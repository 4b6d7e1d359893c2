"""Linear algebra in place, and exp and ln that vectorise, for the compiled surrogate code.

Matrices are in C order with the lower triangle filled, which is LAPACK's upper triangle.

Functions that Python calls fill arrays that it passes and return numbers. Returning an array makes numba
run Python code, and a Ctrl-C that arrives there surfaces as a SystemError.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from threadpoolctl import ThreadpoolController

from rsh.compiled.jit import cached_or_helper
from rsh.compiled.lapack import by_reference, routine

Array = np.ndarray

# Sums may be reordered, so that loops vectorise; infinities and NaN keep their meaning.
numeric = cached_or_helper(fastmath={"reassoc", "contract", "nsz", "arcp"}, error_model="numpy")

_dpotrf = routine("lapack", "dpotrf", 5)
_dpotri = routine("lapack", "dpotri", 5)
_dtrsm = routine("blas", "dtrsm", 11)
_U, _N, _R = (np.array([ord(letter)], np.uint8) for letter in "UNR")
_ONE = np.ones(1)


@numeric
def cholesky(R: Array) -> bool:
    """R becomes L, where L L' = R. False if R is not positive definite."""
    n, info = by_reference(len(R)), np.empty(1, np.int32)
    _dpotrf(_U.ctypes, n, R.ctypes, n, info.ctypes)
    return info[0] == 0


@numeric
def invert(L: Array) -> None:
    """L becomes the lower triangle of (L L')⁻¹."""
    n, info = by_reference(len(L)), by_reference(0)
    _dpotri(_U.ctypes, n, L.ctypes, n, info)


@numeric
def forward(L: Array, b: Array) -> None:
    """The vector b becomes L⁻¹ b. On small matrices, BLAS takes longer to set this up than to do it."""
    for i in range(len(b)):
        known = 0.0
        for j in range(i):
            known += L[i, j] * b[j]
        b[i] = (b[i] - known) / L[i, i]


@numeric
def backward(L: Array, b: Array) -> None:
    """The vector b becomes L'⁻¹ b."""
    for i in range(len(b) - 1, -1, -1):
        b[i] = solved = b[i] / L[i, i]
        for j in range(i):
            b[j] -= L[i, j] * solved


@numeric
def forward_columns(L: Array, B: Array) -> None:
    """The matrix B becomes L⁻¹ B."""
    n, m = by_reference(B.shape[0]), by_reference(B.shape[1])
    _dtrsm(_R.ctypes, _U.ctypes, _N.ctypes, _N.ctypes, m, n, _ONE.ctypes, L.ctypes, n, B.ctypes, m)


@numeric
def dot(a: Array, b: Array) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


def extremes(values: Array) -> tuple[float, float]:
    """The least and the largest. On a short vector, `min` and `max` take several times as long."""
    return values.item(values.argmin()), values.item(values.argmax())


def is_constant(values: Array) -> bool:
    return bool(values[0] == values[-1] and (values == values[0]).all())


# A loop that calls the C library's exp or log cannot be vectorised, and EGO would take 1.4 to 1.9 times as
# long. These two agree with the library's to within rounding. `python -m benchmarks ego` compares the speeds.

_LN2 = float(np.log(2))
_EXP_SERIES = tuple((1 / np.cumprod([1.0, *range(1, 14)]))[::-1].tolist())
_LOG_SERIES = tuple(2 / k for k in range(21, 0, -2))
_SQRT_HALF_BITS = int(np.float64(np.sqrt(0.5)).view(np.int64))


@cached_or_helper(fastmath={"contract"}, forceinline=True)
def exp(x: float) -> float:
    """e^x = 2^k e^r with |r| < 0.35. It stays from 1e-100 to 1e304, since subnormal products are slow."""
    x = x if x > -230.0 else -230.0
    x = x if x < 700.0 else 700.0
    k = np.rint(x * (1 / _LN2))
    r = x - k * _LN2
    series = 0.0
    for coefficient in _EXP_SERIES:
        series = series * r + coefficient
    return series * np.int64((np.int64(np.int32(k)) + 1023) << 52).view(np.float64)


@cached_or_helper(fastmath={"contract"}, forceinline=True, error_model="numpy")
def log(x: float) -> float:
    """ln x = k ln 2 + 2 artanh((m − 1)/(m + 1)), where x = 2^k m and m is near 1. About −709 at x = 0."""
    bits = np.float64(x).view(np.int64)
    k = (bits - _SQRT_HALF_BITS) >> 52
    m = np.int64(bits - (k << 52)).view(np.float64)
    t = (m - 1) / (m + 1)
    series = 0.0
    for coefficient in _LOG_SERIES:
        series = series * (t * t) + coefficient
    return np.int32(k) * _LN2 + t * series


_blas = ThreadpoolController().select(user_api="blas")
_blas_lock = threading.RLock()


@contextmanager
def one_thread() -> Iterator[None]:
    """Run BLAS on one thread. More threads are slower at these sizes, and round differently.

    The setting belongs to the whole process, so Python threads that have to change it take turns.
    """
    with _blas_lock:
        if any(library.num_threads != 1 for library in _blas.lib_controllers):
            with _blas.limit(limits=1):
                yield
            return
    yield
