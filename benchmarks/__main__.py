"""`python -m benchmarks [TOPIC...]` prints the table of docs/performance.md. Run it on a quiet machine."""

import importlib
import sys
from pathlib import Path

# These measure results and not speed, for docs/quality.md: ask for them by name.
ON_REQUEST = {"ego_peers", "ego_quality", "growth", "onell", "precision", "verdicts"}
NO_TOPICS = {"ego_optimizers", "ego_problems", "harness"}
ALL = sorted({path.stem for path in Path(__file__).parent.glob("[a-z]*.py")} - NO_TOPICS - ON_REQUEST)

if __name__ == "__main__":
    print("| Topic | What | Measured | Target |\n|---|---|---|---|")
    for topic in sys.argv[1:] or ALL:
        for what, value, unit, target in importlib.import_module(f"benchmarks.{topic}").measure():
            print(f"| {topic} | {what} | {float(f'{value:.3g}'):g} {unit} | {target} |", flush=True)
