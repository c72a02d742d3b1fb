"""Loops over CSR rows. Indices are cast to unsigned to spare the test for negative ones."""

import numpy as np
from numba import uint64

from deciban.linear.jit import kernel


@kernel
def multiply(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, w: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(out)):
        total = 0.0
        for k in range(uint64(indptr[i]), uint64(indptr[i + 1])):
            total += data[k] * w[uint64(indices[k])]
        out[i] = total


@kernel
def add_rows(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, times: np.ndarray, out: np.ndarray
) -> None:
    for i in range(len(times)):
        factor = times[i]
        if factor != 0:
            for k in range(uint64(indptr[i]), uint64(indptr[i + 1])):
                out[uint64(indices[k])] += factor * data[k]
