"""The exercises: where they are, and what their statements and settings say."""

import configparser
import difflib
import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
OPENING = re.compile(r"# (.+)\n\n\*\*(Rebuild|Extend|Diagnose)\*\*, about (\d+) minutes\.")
HINT = re.compile(r"<summary>Hint \d+</summary>\s*(.*?)\s*</details>", re.S)
LINK = re.compile(r"\]\(([\w./-]*[./][\w./-]*)(?=[)#])")  # To a file. A lambda is none.
SOLUTION_LINK = re.compile(r"\n.*\]\(solution/README\.md\).*\n")
LARGEST_FILE = 256 * 1024

Files = dict[str, str]  # The text of each file, by its bare name.


class CourseError(Exception):
    """Something that the user can mend. The message says how."""


def read_text(path: Path) -> str:
    """The text of a file, with or without a byte-order mark and with any line endings."""
    try:
        if not path.is_file():
            raise CourseError(f"{shown(path)} is missing")
        if path.stat().st_size > LARGEST_FILE:
            raise CourseError(f"{shown(path)} is larger than {LARGEST_FILE // 1024} KiB")
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        raise CourseError(f"cannot read {shown(path)}: {error.strerror}") from error
    if "\0" in text:
        raise CourseError(
            f"{shown(path)} is not UTF-8 text (it may be UTF-16 or Windows-1252): save it as UTF-8"
        )
    return text


def shown(path: Path) -> str:
    """A path as the user would type it."""
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


@dataclass(frozen=True)
class Exercise:
    folder: Path
    statement: str
    title: str
    kind: str
    minutes: int
    order: int
    runtime: int  # The checker links the runtime as far as this chapter.
    options: tuple[str, ...]  # For the compiler.
    benchmark: str  # Which of the chapter's benchmarks `try` runs.
    rebuilt: tuple[tuple[str, str], ...]  # A shipped file, and the functions to take out of it.

    @property
    def id(self) -> str:
        return self.folder.name

    @property
    def chapter(self) -> Path:
        return self.folder.parents[1]

    @property
    def hints(self) -> list[str]:
        return HINT.findall(self.statement)

    def with_plain_links(self, text: str) -> str:
        """`text` for a terminal: each link to a file becomes its words and a path to type."""

        def plain(link: re.Match[str]) -> str:
            return f"{link[1]} ({shown((self.folder / link[2]).resolve())})"

        return re.sub(rf"\[([^]]+){LINK.pattern}[^)]*\)", plain, text)

    def shipped_files(self, cpu: str) -> dict[Path, list[str]]:
        """The files of a rebuild, each with the names of the functions that the student writes."""
        files = {self.chapter / name.format(cpu=cpu): names.split() for name, names in self.rebuilt}
        if not all(path.is_file() for path in files):
            raise CourseError(f"{self.id} is written for x86-64 and AArch64, and this is {cpu}")
        return files


def load(folder: Path) -> Exercise:
    statement = read_text(folder / "README.md")
    opening = OPENING.match(statement)
    if not opening:
        raise CourseError(
            f"{shown(folder)}/README.md must open with a title, a blank line and a line such as "
            "`**Extend**, about 30 minutes.`"
        )
    ini = configparser.ConfigParser(interpolation=None, delimiters="=")
    ini.optionxform = str  # type: ignore[assignment]
    try:
        ini.read_string(read_text(folder / "exercise.ini"))
        return Exercise(
            folder=folder,
            statement=statement,
            title=opening[1],
            kind=opening[2].lower(),
            minutes=int(opening[3]),
            order=ini.getint("exercise", "order"),
            runtime=ini.getint("exercise", "runtime"),
            options=tuple(ini.get("exercise", "options", fallback="").split()),
            benchmark=ini.get("exercise", "benchmark", fallback=""),
            rebuilt=tuple(ini.items("rebuild")) if opening[2] == "Rebuild" else (),
        )
    except (configparser.Error, ValueError) as error:
        raise CourseError(f"{shown(folder)}/exercise.ini: {error}") from error


def all_exercises() -> list[Exercise]:
    found = [load(ini.parent) for ini in ROOT.glob("chapters/*/exercises/*/exercise.ini")]
    return sorted(found, key=lambda exercise: (exercise.chapter, exercise.order))


def find(wanted: str) -> Exercise:
    by_id = {exercise.id: exercise for exercise in all_exercises()}
    if wanted in by_id:
        return by_id[wanted]
    if not wanted:
        raise CourseError("say which exercise, as in EX=01-descriptor. `make exercises` lists them")
    word = wanted[:100].strip().lower()
    near = [name for name in by_id if word in name] or difflib.get_close_matches(word, by_id, 4)
    advice = f"Did you mean {' or '.join(near)}?" if near else f"There are: {', '.join(by_id)}."
    raise CourseError(f"there is no exercise {wanted[:100]!r}. {advice}")
