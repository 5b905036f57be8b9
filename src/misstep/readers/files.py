"""Find files and see through their compression, framing and encoding. The content decides, never the name."""

import gzip
import io
import itertools
import re
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from misstep.model.compression import zstd
from misstep.model.errors import MisstepError
from misstep.model.jsontext import encoding_of
from misstep.readers import tables
from misstep.readers.archives import ZIP, eval_values
from misstep.readers.documents import read_protobuf, read_values
from misstep.readers.json_values import MAX_DOCUMENT_SIZE, TOO_LARGE, Value, json_values
from misstep.readers.records import InputProblem, Record

STANDARD_INPUT = "-"

_GZIP, _ZSTD = b"\x1f\x8b", b"\x28\xb5\x2f\xfd"
_MOST_WRAPPINGS = 3
_SNIFF_BYTES = 512
_MOST_FOREIGN_NAMED = 1000
_TEXT_START = re.compile(rb"(\xef\xbb\xbf)?[\[{]|\xff\xfe|(\x00\x00)?\xfe\xff")
"""JSON, or the byte order mark of UTF-16 or UTF-32."""
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x19]")
_FRAME_START = re.compile(rb"[\x00-\x08]...(\x0a|\{\"|\x28\xb5\x2f\xfd|\x1f\x8b)", re.DOTALL)
_DATA_SUFFIXES = {
    ".json",
    ".jsonl",
    ".ndjson",
    ".traj",
    ".eval",
    ".csv",
    ".tsv",
    ".parquet",
    ".pb",
    ".binpb",
    ".bin",
    ".proto",
    ".otlp",
    ".gz",
    ".zst",
    ".zstd",
    ".log",
    ".txt",
    "",
}
_NOT_OURS = "not a file that misstep reads (traces, agents' logs or chat transcripts: docs/files.md)"


@dataclass(frozen=True)
class InputFile:
    name: str
    size: int | None = None
    named: bool = True
    """False when it was only found in a folder, where other files are to be expected."""


def sources(names: Iterable[str]) -> list[InputFile]:
    found: list[InputFile] = []
    for name in names:
        path = Path(name)
        if name == STANDARD_INPUT:
            found.append(InputFile(name))
        elif path.is_dir():
            files = [
                file for file in sorted(path.rglob("*")) if file.is_file() and may_hold_data(file.relative_to(path))
            ]
            if not files:
                raise MisstepError(f"{name}: this folder holds no file to import")
            found += [InputFile(str(file), file.stat().st_size, named=False) for file in files]
        elif path.exists():
            found.append(InputFile(name, path.stat().st_size if path.is_file() else None))
        else:
            raise MisstepError(f"{name}: no such file or folder")
    return found


def read_source(source: InputFile, on_bytes: Callable[[int], object] = int) -> Iterator[Record | InputProblem]:
    """A file that holds nothing of ours gives one problem, not one a line."""
    name = "stdin" if source.name == STANDARD_INPUT else source.name
    held: list[InputProblem] | None = []
    for found in _read_file(source, name, on_bytes):
        if held is not None and isinstance(found, InputProblem):
            held += [found] * (len(held) < _MOST_FOREIGN_NAMED or not found.foreign)
            continue
        yield from held or ()
        yield found
        held = None
    if held is None:
        return
    if not held:
        yield InputProblem(name, "there is nothing in it", harmless=True, skipped=not source.named)
    elif not source.named and (
        all(problem.foreign for problem in held) or Path(name).suffix in ("", ".txt", ".log", ".csv", ".tsv")
    ):
        yield InputProblem(name, "skipped: it holds no traces or transcripts", harmless=True, skipped=True)
    elif all(problem.foreign for problem in held):
        yield held[0]
    else:
        yield from held


def may_hold_data(path: Path) -> bool:
    return path.suffix.lower() in _DATA_SUFFIXES and not any(part.startswith(".") for part in path.parts)


def _read_file(source: InputFile, name: str, on_bytes: Callable[[int], object]) -> Iterator[Record | InputProblem]:
    try:
        opened: AbstractContextManager[BinaryIO] = (
            nullcontext(sys.stdin.buffer) if source.name == STANDARD_INPUT else Path(source.name).open("rb")  # noqa: SIM115
        )
        with opened as file:
            yield from _read_stream(name, file, on_bytes)
    except EOFError:
        yield InputProblem(name, "its compressed data ends too early; all that came before was read")
    except (OSError, zlib.error, zstd.ZstdError, UnicodeError) as error:
        yield InputProblem(name, getattr(error, "strerror", None) or f"it is damaged: {error}")


def _read_stream(
    name: str, file: Any, on_bytes: Callable[[int], object] = int, depth: int = 0
) -> Iterator[Record | InputProblem]:
    head = file.read(_SNIFF_BYTES)
    stream = io.BufferedReader(_Rewound(head, file, on_bytes))
    if depth > _MOST_WRAPPINGS:
        yield InputProblem(name, _NOT_OURS, foreign=True)
    elif head.startswith(_GZIP):
        yield from _read_stream(name, gzip.GzipFile(fileobj=stream), depth=depth + 1)
    elif head.startswith(_ZSTD):
        yield from _read_stream(name, zstd.ZstdFile(stream), depth=depth + 1)
    elif head.startswith(ZIP):
        body = stream.read(MAX_DOCUMENT_SIZE + 1)
        too_large = len(body) > MAX_DOCUMENT_SIZE
        yield from [InputProblem(name, TOO_LARGE)] if too_large else read_values(name, eval_values(name, body))
    elif head.startswith(tables.PARQUET):
        # It is read from its end, and a copy on the disk would hold what is yet to be masked.
        is_a_file = depth == 0 and getattr(file, "name", None) == str(Path(name)) and Path(name).is_file()
        cause = "Parquet cannot be read from a pipe or a compressed file: name the file itself"
        yield from read_values(name, tables.parquet_values(name)) if is_a_file else [InputProblem(name, cause)]
    elif _TEXT_START.match(head) or not _CONTROL_BYTE.search(head):
        text = io.TextIOWrapper(stream, encoding_of(head), errors="surrogateescape")
        yield from read_values(name, _text_values(name, text))
    elif _FRAME_START.match(head):
        yield from _read_frames(name, stream, depth)
    elif head.startswith(b"\n"):  # the tag of an export's first field
        body = stream.read(MAX_DOCUMENT_SIZE + 1)
        yield InputProblem(name, TOO_LARGE) if len(body) > MAX_DOCUMENT_SIZE else read_protobuf(name, body)
    else:
        yield InputProblem(name, _NOT_OURS, foreign=True)


def _text_values(name: str, text: TextIO) -> Iterator[Value | InputProblem]:
    first = text.readline(MAX_DOCUMENT_SIZE + 1)
    if separator := tables.separator_of(first):
        yield from tables.csv_values(name, itertools.chain([first], text), separator)
    elif name.lower().endswith((".csv", ".tsv")) and first.strip()[:1] not in "{[":
        yield tables.foreign_table(name)
    else:
        yield from json_values(name, text, [first])


def _read_frames(name: str, stream: BinaryIO, depth: int) -> Iterator[Record | InputProblem]:
    """The Collector's file exporter: each batch follows its length, and is compressed by itself."""
    number = 0
    while prefix := stream.read(4):
        number += 1
        place, size = f"{name} (batch {number})", int.from_bytes(prefix)
        if size > MAX_DOCUMENT_SIZE:
            yield InputProblem(place, TOO_LARGE)
            return
        body = stream.read(size)
        if len(prefix) < 4 or len(body) < size:
            yield InputProblem(
                place, "the last batch is cut off, as when its writer is still running; it was skipped", harmless=True
            )
            return
        try:
            yield from (replace(found, place=place) for found in _read_stream(name, io.BytesIO(body), depth=depth + 1))
        except (OSError, EOFError, zlib.error, zstd.ZstdError) as error:
            yield InputProblem(place, f"it is damaged: {error}")


class _Rewound(io.RawIOBase):
    """A stream with the bytes that were sniffed put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: Any, on_bytes: Callable[[int], object]) -> None:
        self._head, self._rest, self._on_bytes = head, rest, on_bytes

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        # read1 hands over what it has before it meets a torn end; read would lose that.
        chunk = self._head[: len(buffer)] or self._rest.read1(len(buffer))
        self._head = self._head[len(chunk) :]
        buffer[: len(chunk)] = chunk
        self._on_bytes(len(chunk))
        return len(chunk)
