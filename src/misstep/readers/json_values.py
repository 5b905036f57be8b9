"""The JSON values in a text, with their places: one a line, pretty-printed, or the items of an array."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

from misstep.model import jsontext, limits
from misstep.otlp.json import MAX_BODY_DEPTH
from misstep.readers import javascript
from misstep.readers.records import InputProblem

MAX_DOCUMENT_SIZE = limits.MAX_DOCUMENT_MIB * 2**20
"""For one line, one pretty-printed file or one protobuf message, after decompression."""
TOO_LARGE = (
    f"it is larger than {limits.MAX_DOCUMENT_MIB:,} MiB (MISSTEP_MAX_DOCUMENT_MIB). Split it, or save it as JSON lines."
)

_LINES_TO_SNIFF = 20
# Besides separators, what people and tools put around JSON: comments, Markdown fences, stray marks, escaped line ends.
_BETWEEN_VALUES = re.compile(r"(?:[\s,\]\ufeff\x1a\x1e\x00]++|\\[rn]|(?:#|//|```).*+)*+")
_STILL_WRITTEN = re.compile(r'\{"(?:resource|parentUuid"|timestamp":"[^"]*",(?:"ordinal":\d+,)?"type":)')
"""A line of the Collector's, Claude Code's or Codex's."""
_LOG_LINE = re.compile(r"\[(?:[A-Za-z]|\d{2,4}[-:])")
_SPAN_IN_TEXT = re.compile(r'\{\s*+"name": ?"(?:[^"\\]|\\.){0,500}+",\s*+"context": ?\{')
"""A printed span after a logger's prefix, or after output that did not end its line."""
_VALUE_START = re.compile(r'\{|\[\s*+\{|(?:"[^\n]*"|[-\d.eE]++|null|true|false)[ ,]*+$', re.MULTILINE)
_SPACE = re.compile(r"\s*")
UNDECODED = re.compile("[\udc80-\udcff]")
NOT_UTF8 = "this is not UTF-8. Save the file as UTF-8 and import it again."
_DECODER = json.JSONDecoder(strict=False)


class Value(NamedTuple):
    place: str
    value: Any
    size: int


def json_values(name: str, text: TextIO, taken: Sequence[str] = ()) -> Iterator[Value | InputProblem]:
    """`text` must be decoded with surrogateescape, which is how bytes in another encoding are noticed.

    `taken` holds the lines that were already read from it.
    """
    lines = itertools.chain(taken, iter(lambda: text.readline(MAX_DOCUMENT_SIZE + 1), ""))
    head: list[str] = []
    for line in lines:
        head.append(line)
        if _is_whole(line) or len(head) == _LINES_TO_SNIFF or sum(map(len, head)) > MAX_DOCUMENT_SIZE:
            break
    if head and (not _is_whole(head[-1]) or "".join(head[:-1]).lstrip().startswith("[")):
        document = "".join(head) + text.read(max(MAX_DOCUMENT_SIZE + 1 - sum(map(len, head)), 0))
        yield from [InputProblem(name, TOO_LARGE)] if len(document) > MAX_DOCUMENT_SIZE else _scan(name, document, 1)
        return
    for number, line in enumerate(itertools.chain(head, lines), 1):
        if len(line) > MAX_DOCUMENT_SIZE:
            yield InputProblem(f"{name}:{number}", TOO_LARGE)
            return
        yield from _line(name, number, line)


def _is_whole(line: str) -> bool:
    """Whether it looks like a line of JSON lines, rather than a piece of a pretty-printed value."""
    return line.startswith(("{", "[")) and line.rstrip().rstrip(",").endswith(("}", "]"))


def _line(name: str, number: int, line: str) -> Iterator[Value | InputProblem]:
    if line.startswith("{") and (line.isascii() or not UNDECODED.search(line)):
        try:
            value = jsontext.loads(line, MAX_BODY_DEPTH)
        except ValueError:
            if not line.endswith("\n") and _STILL_WRITTEN.match(line):
                cause = "the last line is cut off, as when its writer is still running; it was skipped"
                yield InputProblem(f"{name}:{number}", cause, harmless=True)
                return
        else:
            yield Value(f"{name}:{number}", value, len(line))
            return
    yield from _scan(name, line.rstrip("\n"), number)


def _scan(name: str, text: str, first_line: int) -> Iterator[Value | InputProblem]:
    """Values one after another. An array gives its items, so that a broken one costs only itself."""
    at = counted = item = 0
    line, in_array, next_span = first_line, False, -1
    while (at := _past(_BETWEEN_VALUES, text, at)) < len(text):
        if text[at] == "[" and not (in_array or _LOG_LINE.match(text, at) or _starts_with_a_message(text, at + 1)):
            at, in_array = at + 1, True
            continue
        line, counted, item = line + text.count("\n", counted, at), at, item + 1
        place = f"{name}:{line}" + (f" (item {item})" if in_array else "")
        if not in_array and not _VALUE_START.match(text, at):
            column = at - text.rfind("\n", 0, at)
            yield InputProblem(place, f"not JSON: expecting value at column {column}", plain_text=True)
            if next_span <= at:
                next_span = span.start() if (span := _SPAN_IN_TEXT.search(text, at + 1)) else len(text)
            at = _next_sibling(text, at, next_span)
            continue
        try:
            if javascript.SPAN_START.match(text, at) and (end := text.find("\n}", at) + 2) > at:
                value = jsontext.loads(javascript.as_json(text[at:end]), MAX_BODY_DEPTH)
            else:
                end = _DECODER.raw_decode(text, at)[1]
                value = jsontext.loads(text[at:end], MAX_BODY_DEPTH)
        except json.JSONDecodeError as error:
            exact = error.doc is text
            where = f"{name}:{first_line + error.lineno - 1}" if exact else place
            cause = "it ends too early" if exact and error.pos >= len(text.rstrip()) else error.msg.removesuffix(" at")
            cause = f"not JSON: {cause[0].lower()}{cause[1:]}" + (f" at column {error.colno}" if exact else "")
            yield InputProblem(where, cause, plain_text=text[at] != "{" and not in_array)
            at = _next_sibling(text, at, len(text))
        except (ValueError, RecursionError) as error:
            yield InputProblem(place, str(error) if isinstance(error, ValueError) else "JSON is nested too deep")
            at = _next_sibling(text, at, len(text))
        else:
            yield InputProblem(place, NOT_UTF8) if UNDECODED.search(text, at, end) else Value(place, value, end - at)
            at = end


def _starts_with_a_message(text: str, at: int) -> bool:
    """An array of messages is one conversation, not many."""
    try:
        first, _ = _DECODER.raw_decode(text, _past(_SPACE, text, at))
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and "role" in first and "messages" not in first


def _past(pattern: re.Pattern[str], text: str, at: int) -> int:
    return match.end() if (match := pattern.match(text, at)) else at


def _next_sibling(text: str, at: int, end: int) -> int:
    """Where the next object that is indented like this one starts."""
    before = text[text.rfind("\n", 0, at) + 1 : at]
    found = text.find("\n" + ("" if before.strip() else before) + "{", at, end)
    return end if found < 0 else found
