"""`python -m benchmarks [PART …]`: run the benchmarks, and print one Markdown table for each."""

import os
import platform
import subprocess
import sys
from importlib import import_module

from benchmarks.measure import Row

PARTS = (
    *("distances", "structural", "solver", "memory", "small", "workflow"),
    *("recommended", "formats", "pieces", "scale"),
)
ON_REQUEST = ("million", "embedding", "large_inputs")


def line(row: Row) -> str:
    ratio = row.peer_seconds / row.seconds if row.peer_seconds else None
    target = memory = ""
    if row.target and ratio:
        target = f"{row.target:.3g}×: {'met' if ratio >= row.target else 'MISSED'}"
    if row.peak_mb:
        memory = f"{row.peak_mb:.0f}"
    if row.peak_mb and row.limit_mb:
        memory += f" {'of' if row.peak_mb <= row.limit_mb else 'OVER'} {row.limit_mb:.0f}"
    cells = (
        row.work,
        _figure(row.seconds),
        row.peer,
        _figure(row.peer_seconds) if row.peer_seconds else "",
        f"{_figure(ratio)}×" if ratio else "",
        target,
        memory,
        row.note,
    )
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _figure(number: float) -> str:
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def main(parts: list[str]) -> int:
    known = PARTS + ON_REQUEST
    if unknown := set(parts) - set(known):
        raise SystemExit(f"There is no part {unknown.pop()!r}. Choose among: {', '.join(known)}.")
    if len(parts) != 1:
        # A process for each, so that one part's memory does not count in the next one's peak.
        commands = ([sys.executable, "-m", "benchmarks", part] for part in parts or PARTS)
        return int(sum(subprocess.call(command) != 0 for command in commands) > 0)
    print(f"\n## {parts[0]} ({os.cpu_count()} cores, {platform.machine()})\n")
    print("| work | s | peer | its s | ratio | target | peak MB | note |")
    print("|---|--:|---|--:|--:|---|--:|---|")
    differing = []
    for row in import_module(f"benchmarks.{parts[0]}").rows():
        print(line(row), flush=True)
        if not row.agrees:
            differing.append(row.work)
    if differing:
        print(f"\nThe answers differ from the peer's: {'; '.join(differing)}.", file=sys.stderr)
    return int(bool(differing))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
