"""The rows of a table that a backend, a database or a data frame saved: as CSV, as Parquet, or as columns in JSON."""

import csv
import glob
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from typing import Any

from misstep.dialects.payloads.values import from_repr
from misstep.model import jsontext
from misstep.model.columns import column_name
from misstep.model.trajectory import TIMES_ARE_UTC
from misstep.readers.json_values import MAX_DOCUMENT_SIZE, NOT_UTF8, UNDECODED, Value
from misstep.readers.records import InputProblem

PARQUET = b"PAR1"
Row = dict[str, Any]

_SPAN_COLUMNS = ({"context.trace_id"}, {"trace_id", "start_time"}, {"traceId", "startTime"}, {"run_type"}, {"spans"})
_KNOWN_COLUMNS = (*_SPAN_COLUMNS, {"role", "content"}, {"role", "parts"}, {"messages"})
_CHAT_COLUMNS = ("id", "role", "content", "parts", "messages", "timestamp", "created_at", "conversation_id")
"""People make such a table by hand, and write these in any way."""
_FOREIGN = "a table whose columns are not those of spans, messages or transcripts (docs/files.md)"
_LONGEST_HEADER = 100_000
_COUNT = re.compile(r"\d{1,12}\.0")
_NUMPY = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*+'?|"(?:[^"\\]|\\.)*+"?)|(?P<between>(?<=\})\s++(?=\{))"""
    r"|\barray(?=\()|,\s*+dtype=\w++(?=\))|\b(?:datetime\.datetime|Timestamp)(?=\()|,\s*+(?:tz|tzinfo)=[^)]{1,60}+"
    r"|(?P<nothing>\bnan\b)"
)


def separator_of(first_line: str) -> str | None:
    """If it is the header of a table that misstep reads."""
    if len(first_line) > _LONGEST_HEADER or first_line.lstrip().startswith(("{", "[")):
        return None
    for mark in ",;\t":
        cells = first_line.split(mark)
        # A program's first words may list "messages" or "spans" too. Only a table typed by hand has such spaces.
        names = [_column(cell) for cell in cells if cell[:1] != " " or _column(cell) not in ("messages", "spans")]
        if _has(_KNOWN_COLUMNS, names):
            return mark
    return None


def foreign_table(name: str) -> InputProblem:
    return InputProblem(name, _FOREIGN, foreign=True)


def csv_values(name: str, lines: Iterable[str], separator: str) -> Iterator[Value | InputProblem]:
    csv.field_size_limit(min(MAX_DOCUMENT_SIZE, 2**31 - 1))
    rows = csv.reader(lines, delimiter=separator, skipinitialspace=separator != "\t", strict=True)
    columns: list[str] = []
    while True:
        place = f"{name}:{rows.line_num + 1}"
        try:
            cells = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            cause = f"not CSV up to line {rows.line_num}, as when a quotation mark is not closed or doubled: {error}"
            yield InputProblem(place, cause)
            continue
        if not columns:
            columns = list(map(_column, cells))
        elif any(cells[len(columns) :]):
            yield InputProblem(
                place, f"it has more cells than the header. Put quotes around one that holds {separator!r}."
            )
        elif any(map(UNDECODED.search, cells)):
            yield InputProblem(place, NOT_UTF8)
        elif any(map(str.strip, cells)):
            row = {
                column: _value(column, cell) for column, cell in zip(columns, cells, strict=False) if column and cell
            }
            yield Value(place, row, sum(map(len, cells)))


def parquet_values(name: str) -> Iterator[Value | InputProblem]:
    import duckdb

    with duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as reader:
        try:
            reader.execute("SET enable_progress_bar = false")
            reader.execute("FROM read_parquet(?, hive_partitioning = false)", [glob.escape(name)])
            columns = [_column(column[0]) for column in reader.description]
            if not _has(_KNOWN_COLUMNS, columns):
                yield foreign_table(name)
                return
            for number, cells in enumerate(iter(reader.fetchone, None), 1):
                row = dict(zip(columns, cells, strict=True))
                if any(type(cell) is datetime and cell.tzinfo for cell in cells):  # Parquet keeps no zone.
                    row[TIMES_ARE_UTC] = True
                text = jsontext.dumps(_as_written(row))
                yield Value(f"{name} (row {number})", jsontext.parsed(text), len(text))
        except duckdb.Error as error:
            yield InputProblem(name, f"it is damaged: {str(error).splitlines()[0]}")


def frame_rows(document: Row) -> list[Row] | None:
    """The rows of what `DataFrame.to_json` writes: by column, by index, or with the columns' names apart."""
    names, data = document.get("columns"), document.get("data")
    if type(names) is list and type(data) is list and _has(_KNOWN_COLUMNS, names):
        return [dict(zip(names, cells, strict=True)) for cells in data]
    if not document or any(type(value) is not dict for value in document.values()):
        return None
    first = next(iter(document.values()))
    if _is_frame(first, document):
        return list(document.values())
    if _is_frame(document, first) and all(column.keys() == first.keys() for column in document.values()):
        return [{name: column[at] for name, column in document.items()} for at in first]
    return None


def _is_frame(columns: Row, index: Row) -> bool:
    """Any object of objects has this shape. Only spans have an index that is not the row's number."""
    return _has(_KNOWN_COLUMNS if all(map(str.isdigit, index)) else _SPAN_COLUMNS, columns)


def _has(wanted: Iterable[set[str]], names: Iterable[str]) -> bool:
    return any(map(set(names).issuperset, wanted))


def _column(header: str) -> str:
    name = header.strip('" \n')
    return plain if (plain := column_name(name)) in _CHAT_COLUMNS else name


def _as_written(value: Any) -> Any:
    """Parquet gives each object in a column the fields of all, and older writers store text as bytes."""
    if type(value) is dict:
        return {key: _as_written(inner) for key, inner in value.items() if inner is not None}
    if type(value) is list:
        return list(map(_as_written, value))
    return value.decode(errors="replace") if type(value) is bytes else value


def _value(column: str, cell: str) -> Any:
    """A data frame writes counts as floats, and lists as Python or NumPy prints them. JSON stays text, as sent."""
    if ("token" in column or column.lower().endswith("id")) and _COUNT.fullmatch(cell):
        return int(cell[:-2])
    if _is_error_flag(column):
        return cell.lower() in ("true", "t", "yes", "1", "1.0")
    if column.endswith((".value", "content")) or cell[0] not in "[{" or jsontext.parsed(cell) is not cell:
        return cell
    if type(value := from_repr(cell)) is not str:
        return value
    return cell if type(value := from_repr(_NUMPY.sub(_as_literal, cell))) is str else value


@lru_cache(maxsize=4096)
def _is_error_flag(column: str) -> bool:
    return column_name(column) in ("is_error", "tool_call_error")


def _as_literal(match: re.Match[str]) -> str:
    return match["text"] or ("," if match["between"] else "None" if match["nothing"] else "")
