"""How long a local diagnosis takes, against starting Python with numpy and pydantic: python benchmarks/startup.py"""

import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROUNDS = int(sys.argv[1]) if sys.argv[1:] else 20
LIMIT = 3
EXAMPLES = Path(__file__).parents[1] / "examples"
PEER = 'python -c "import numpy, pydantic"'
CURVE = "size,train_error,validation_error\n100,0.02,0.30\n200,0.04,0.25\n400,0.06,0.21\n800,0.08,0.18\n"
PRINTED = "".join(f"Epoch {n}/20 - loss: {1 / n:.4f} - val_loss: {1 / n + 0.05:.4f}\n" for n in range(1, 21))


def commands(scratch):
    diagnose = [Path(sys.executable).with_name("fitdoctor"), "diagnose", "--isolated"]
    (scratch / "curve.csv").write_text(CURVE)
    (scratch / "printed.txt").write_text(PRINTED)
    return {
        PEER: [sys.executable, "-c", "import numpy, pydantic"],
        "A Keras log, as text": [*diagnose, EXAMPLES / "keras.csv"],
        "A Keras log, as JSON": [*diagnose, EXAMPLES / "keras.csv", "--format", "json"],
        "A script's printed output": [*diagnose, scratch / "printed.txt"],
        "A trainer_state.json, as JUnit": [*diagnose, EXAMPLES / "trainer_state.json", "--format", "junit"],
        "Two logs compared": [*diagnose, EXAMPLES / "healthy.csv", EXAMPLES / "keras.csv"],
        "A learning curve, with its forecast": [*diagnose, scratch / "curve.csv"],
    }


def child_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(command, environment):
    """Wall and CPU seconds."""
    wall, cpu = time.perf_counter(), child_cpu()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return time.perf_counter() - wall, child_cpu() - cpu


def main():
    with tempfile.TemporaryDirectory() as scratch:
        # Bytecode is cached for both sides, as it is after pip has installed them.
        unwanted = ("PYTHONDONTWRITEBYTECODE", "FITDOCTOR_URL")
        environment = {name: value for name, value in os.environ.items() if name not in unwanted}
        environment["PYTHONPYCACHEPREFIX"] = scratch
        cases = commands(Path(scratch))
        # The commands take turns, so that other load falls on all alike. The first round fills the cache.
        _, *rounds = [{name: measure(cases[name], environment) for name in cases} for _ in range(ROUNDS + 1)]

    medians = {name: [statistics.median(each[name][clock] for each in rounds) for clock in (0, 1)] for name in cases}
    peer_wall, peer_cpu = medians[PEER]
    print("| Command | Wall time | Ratio | Ratio of CPU time |\n| --- | --: | --: | --: |")
    for name, (wall, cpu) in medians.items():
        print(f"| {name} | {wall * 1000:.0f} ms | {wall / peer_wall:.1f} | {cpu / peer_cpu:.1f} |")
    if max(wall for wall, _ in medians.values()) >= LIMIT * peer_wall:
        sys.exit(f"A diagnosis takes {LIMIT} times as long as the peer, or more.")


if __name__ == "__main__":
    main()
