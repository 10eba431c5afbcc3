"""A saved run: its entries, its file, and arithmetic on figures that are uncertain."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

FORMAT = "corobook-bench"
VERSION = 1
MOST_BYTES = 10_000_000


class BenchError(Exception):
    """Something that the user can mend. Its message is all that they see."""


class Untested(Exception):
    """The run cannot give a figure, and this says why."""


@dataclass(frozen=True)
class Figure:
    """A median, the range that the middle half of the rounds covered, and any caveats."""

    value: float
    low: float
    high: float
    notes: frozenset[str] = frozenset()

    def __truediv__(self, other: "Figure") -> "Figure":
        if other.value <= 0:
            raise Untested("the figure to divide by is zero")
        high = self.high / other.low if other.low > 0 else math.inf
        return Figure(
            self.value / other.value, self.low / other.high, high, self.notes | other.notes
        )


def exactly(value: float) -> Figure:
    return Figure(value, value, value)


@dataclass
class Entry:
    """One benchmark. A spread is the interquartile range of its rounds, over their median."""

    name: str
    chapter: str = ""
    median_ns: float = 0.0
    spread: float = 0.0
    rounds: int = 0
    counters: dict[str, float] = field(default_factory=dict)
    counter_spreads: dict[str, float] = field(default_factory=dict)
    note: str = ""
    skipped: str = ""

    def figure(self, counter: str = "") -> Figure:
        if self.skipped:
            raise Untested(self.skipped)
        if counter and counter not in self.counters:
            raise Untested(self.note or f"{self.name} has no counter {counter}")
        value = self.counters[counter] if counter else self.median_ns
        spread = self.counter_spreads.get(counter, 0.0) if counter else self.spread
        margin = abs(value) * spread / 2
        return Figure(value, value - margin, value + margin, frozenset({self.note} - {""}))


@dataclass
class Run:
    context: dict[str, Any]
    entries: dict[str, Entry]

    def figure(self, operand: str) -> Figure:
        """The time of `NAME`, or the counter `NAME@counter`."""
        name, _, counter = operand.partition("@")
        if name not in self.entries:
            raise Untested(f"{name} was not run")
        return self.entries[name].figure(counter)

    def series(self, prefix: str) -> list[tuple[int, Entry]]:
        """The measured entries `prefix/SIZE`, by rising size."""
        parts = [(entry.name.rpartition("/"), entry) for entry in self.entries.values()]
        sized = [
            (int(size), e) for (stem, _, size), e in parts if stem == prefix and size.isdigit()
        ]
        return sorted((pair for pair in sized if not pair[1].skipped), key=lambda pair: pair[0])

    def to_json(self) -> str:
        """One benchmark a line, without the fields that say nothing, so that a diff reads well."""
        head = json.dumps({"format": FORMAT, "version": VERSION, "context": self.context}, indent=1)
        lines = []
        for entry in self.entries.values():
            always = () if entry.skipped else ("median_ns", "spread")
            lines.append(json.dumps({k: v for k, v in asdict(entry).items() if v or k in always}))
        return (
            head.removesuffix("\n}") + ',\n "benchmarks": [\n  ' + ",\n  ".join(lines) + "\n ]\n}\n"
        )


def is_number(value: object) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool) and abs(value) < 1e30


def entry_from(record: object) -> Entry:
    if not isinstance(record, dict) or not isinstance(record.get("name"), str):
        raise ValueError("a benchmark has no name")
    name = record["name"]
    defaults = asdict(Entry(name))
    known = {key: record[key] for key in defaults if key in record}
    for key, value in known.items():
        if isinstance(defaults[key], dict):
            valid = isinstance(value, dict) and all(map(is_number, value.values()))
        elif isinstance(defaults[key], str):
            valid = isinstance(value, str)
        else:
            valid = is_number(value) and value >= 0
        if not valid:
            raise ValueError(f"{name} has a bad {key}")
    if "median_ns" not in known and not known.get("skipped"):
        raise ValueError(f"{name} has neither median_ns nor skipped")
    return Entry(**known)


def run_from(document: object) -> Run:
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError("it is not a run.json that `make bench` wrote")
    if document.get("version") != VERSION:
        raise ValueError(
            f"its version is {document.get('version')!r}, and this reads only {VERSION}"
        )
    context, records = document.get("context"), document.get("benchmarks")
    if not isinstance(context, dict) or not isinstance(records, list) or not records:
        raise ValueError("it has no context or no benchmarks")
    entries: dict[str, Entry] = {}
    for entry in map(entry_from, records):
        if entries.setdefault(entry.name, entry) is not entry:
            raise ValueError(f"{entry.name} is there twice")
    return Run(context, entries)


def load_run(path: Path) -> Run:
    """Reads a run.json, or the one in a folder."""
    if path.is_dir():
        path = path / "run.json"
    try:
        with path.open("rb") as file:
            data = file.read(MOST_BYTES + 1)
        if len(data) > MOST_BYTES:
            raise ValueError(f"it is larger than {MOST_BYTES:,} bytes")
        if not data.strip():
            raise ValueError("it is empty")
        return run_from(json.loads(data))
    except OSError as error:
        raise BenchError(f"cannot read {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise BenchError(f"cannot use {path}: it is not UTF-8 text") from error
    except (json.JSONDecodeError, RecursionError) as error:
        raise BenchError(f"cannot use {path}: it is not JSON ({error})") from error
    except ValueError as error:
        raise BenchError(f"cannot use {path}: {error}") from error
