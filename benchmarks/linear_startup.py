"""CPU time of a whole process that imports the engine and fits once, before and after compiling.

python benchmarks/linear_startup.py
"""

import os
import subprocess
import sys
import tempfile

DENSE = "X = np.random.default_rng(0).normal(size=(1000, 20)); y = X[:, 0] > X[:, 1]"
SPARSE = (
    "from scipy import sparse; X = sparse.eye_array(1000, 20_000, format='csr'); "
    "y = np.arange(1000) % 2"
)
PROGRAMS = {
    "NumPy alone": "",
    "dense, L2": f"{DENSE}; fit(X, y)",
    "dense, L1 with signs": f"{DENSE}; fit(X, y, penalty='l1', signs=[1, -1] * 10)",
    "sparse, L2": f"{SPARSE}; fit(X, y)",
    "sparse, L1": f"{SPARSE}; fit(X, y, penalty='l1', C=10)",
}


def seconds(program, cache):
    engine = "from deciban.linear import fit" if program else ""
    script = f"import time, numpy as np\n{engine}\n{program}\nprint(time.process_time())"
    settings = os.environ | {"NUMBA_CACHE_DIR": cache, "OPENBLAS_NUM_THREADS": "1"}
    return float(subprocess.check_output([sys.executable, "-c", script], env=settings))


if __name__ == "__main__":
    print("| Fit | First process, s | Second process, s |\n|---|---|---|")
    for name, program in PROGRAMS.items():
        with tempfile.TemporaryDirectory() as cache:
            print(f"| {name} | {seconds(program, cache):.2f} | {seconds(program, cache):.2f} |")
