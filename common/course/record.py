"""Reads what a checker left behind. harness/check.cpp defines the layout."""

import struct
from dataclasses import dataclass, field
from pathlib import Path

LINES = 16
LAYOUT = struct.Struct("=4I4000s200s" + "200s" * 2 * LINES)


@dataclass(frozen=True)
class Record:
    properties: list[str] = field(default_factory=list)
    passed: int = 0
    failure: str = ""
    steps: list[str] = field(default_factory=list)


def read_record(path: Path) -> Record:
    """Gives an empty record if the checker never got as far as making one."""
    if not path.is_file() or path.stat().st_size != LAYOUT.size:
        return Record()
    count, passed, steps, _, *texts = LAYOUT.unpack(path.read_bytes())
    failure, scenario, *lines = [
        text.partition(b"\0")[0].decode(errors="replace") for text in texts
    ]
    first = max(0, steps - LINES)
    opening = ([scenario] if scenario else []) + ([f"({first:,} earlier steps)"] if first else [])
    latest = [lines[LINES + number % LINES] for number in range(first, steps)]
    return Record(lines[: min(count, LINES)], passed, failure, opening + latest)
