"""Outcomes from a CSV, JSONL or JSON file."""

import csv
import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from misstep.model import jsontext
from misstep.model.columns import column_name
from misstep.model.errors import MisstepError
from misstep.model.jsontext import encoding_of
from misstep.model.outcome import Reported, Standing
from misstep.outcomes.rows import (
    ID_COLUMNS,
    OUTCOME_COLUMNS,
    BadRow,
    Row,
    UnknownScale,
    day_comes_first,
    read_time,
)

_SEPARATORS = ",;\t|"
_ROWS_ABOVE_A_HEADER = 20
_BETWEEN_OBJECTS = re.compile(r"([\s,\[\]\ufeff\x1a]|(#|//|```).*)*+")
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass
class FileOfOutcomes:
    reported: list[Reported] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    """Rows that were left out, each with its line."""
    unclear_times: list[str] = field(default_factory=list)
    """Their outcomes are kept, with no time of their own."""
    blank: int = 0
    """Rows whose outcome is not filled in yet."""


def read_outcomes(name: str, data: bytes) -> FileOfOutcomes:
    text, result = _decoded(name, data), FileOfOutcomes()
    is_json = re.match(rf"{_BETWEEN_OBJECTS.pattern}\{{|\s*\[\s*\]", text)
    rows = list(_json_rows(name, text, result.problems) if is_json else _csv_rows(name, text, result.problems))
    day_first = day_comes_first(row.time for _, row in rows)
    for line, row in rows:
        if row.has_outcome_column and row.outcome is None:
            result.blank += 1
            continue
        time = None
        try:
            time = read_time(row.time, day_first) if row.time else None
        except BadRow as error:
            result.unclear_times.append(f"{name}:{line}: {error}.")
        try:
            result.reported.append(row.reported(Standing.FILE, "file", time))
        except UnknownScale as error:
            raise MisstepError(f"{name}:{line}: {error}. Nothing was stored, since the scale is unknown.") from None
        except BadRow as error:
            result.problems.append(f"{name}:{line}: {error}.")
    return result


def _decoded(name: str, data: bytes) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise MisstepError(f"{name} is a workbook or an archive. Save the sheet as CSV UTF-8.")
    try:
        return _LINE_END.sub("\n", data.decode(encoding_of(data)))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise MisstepError(f"{name}:{line}: this is not UTF-8. Save the file as CSV UTF-8.") from None


def _json_rows(name: str, text: str, problems: list[str]) -> Iterator[tuple[int, Row]]:
    """One object a line, or an array of them, laid out in any way."""
    decoder, at, line, counted_to = json.JSONDecoder(), 0, 1, 0
    while (between := _BETWEEN_OBJECTS.match(text, at)) and (at := between.end()) < len(text):
        line, counted_to = line + text.count("\n", counted_to, at), at
        try:
            value, end = decoder.raw_decode(text, at)
            value = jsontext.loads(text[at:end])
        except (ValueError, RecursionError) as error:
            problems.append(f"{name}:{line}: this is not JSON: {getattr(error, 'msg', 'it is too deep or long')}.")
            end = text.find("\n", at) + 1 or len(text)
        else:
            if isinstance(value, dict):
                yield line, Row(value.items())
            else:
                problems.append(f"{name}:{line}: expected an object with conversation_id and outcome.")
        at = end


def _csv_rows(name: str, text: str, problems: list[str]) -> Iterator[tuple[int, Row]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    separator, header = _header(name, text)
    reader = csv.reader(io.StringIO(text.rstrip("\x1a")), delimiter=separator, skipinitialspace=separator != "\t")
    line, last_line, is_past_header = 1, text.count("\n", 0, -1) + 1, False
    for cells in reader:
        if _columns(cells) == header:
            is_past_header = True
        elif is_past_header and any(cell.strip() for cell in cells) and not cells[0].startswith("# "):
            if reader.line_num > line and reader.line_num == last_line and text.count('"') % 2:
                problems.append(f"{name}:{line}: a quotation mark is never closed, so the rest could not be read.")
            else:
                yield line, Row(zip(header, [*cells, *[""] * len(header)], strict=False))
        line = reader.line_num + 1


def _header(name: str, text: str) -> tuple[str, list[str]]:
    """The separator, and the columns of the first row that names an id and an outcome. A title may stand above it."""
    for separator in _SEPARATORS:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=separator != "\t")
        with suppress(csv.Error):
            for columns in map(_columns, islice(reader, _ROWS_ABOVE_A_HEADER)):
                if set(columns) & set(ID_COLUMNS) and set(columns) & set(OUTCOME_COLUMNS):
                    return separator, columns
    raise MisstepError(f"{name}:1: no header names the columns conversation_id and outcome. Add one as the first line.")


def _columns(cells: list[str]) -> list[str]:
    return [column_name(cell) for cell in cells]
