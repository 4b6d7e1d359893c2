import gc
import os
import sys

from pipeline.cli import main

if __name__ == "__main__":
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]  # tables have ≥ and μ
    # By default the threads of OpenBLAS spin on all cores for a while, at its import and after each product.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # The libraries' objects live to the end. Searching them for garbage takes a quarter of a small sweep.
    gc.set_threshold(50_000)
    status = main(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
