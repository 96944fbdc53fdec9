"""Time and memory of reading large logs, beside pandas loading the same file: python -m benchmarks.logs"""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

MEGABYTES = (12.5, 50)


def point(step):
    loss = 1 / math.log(step + 2)
    return {"step": step, "loss": loss, "val_loss": loss + 0.1}


# The text of so many points, and how pandas loads it.
FORMATS = {
    "CSV": (
        lambda steps: "step,loss,val_loss\n" + "".join("{},{},{}\n".format(*point(at).values()) for at in steps),
        "pandas.read_csv(path)",
    ),
    "JSON Lines": (
        lambda steps: "".join(json.dumps(point(at)) + "\n" for at in steps),
        "pandas.read_json(path, lines=True)",
    ),
    "JSON": (lambda steps: json.dumps([point(at) for at in steps]), "pandas.read_json(path)"),
}


def run(*arguments):
    """Processor seconds and peak megabytes of a Python process."""
    with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert os.waitstatus_to_exitcode(status) in (0, 1)
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def write(path, name, megabytes):
    text = FORMATS[name][0]
    Path(path).write_text(text(range(int(megabytes * 1e9 / len(text(range(10**5, 10**5 + 1000)))))))


def main():
    print("| Log | Size | Diagnosis | Memory | Time against pandas |\n| --- | --: | --: | --: | --: |")
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder) / "log")
        for name, (_, load) in FORMATS.items():
            for megabytes in MEGABYTES:
                # Written by another process, as a child's peak memory starts from its parent's.
                run("-c", f"from benchmarks.logs import write; write({path!r}, {name!r}, {megabytes})")
                seconds, memory = run("-m", "fitdoctor", "diagnose", "--isolated", path)
                peer, _ = run("-c", f"import pandas; path = {path!r}; {load}")
                print(f"| {name} | {megabytes:g} MB | {seconds:.1f} s | {memory:.0f} MB | {seconds / peer:.1f} |")


if __name__ == "__main__":
    main()
