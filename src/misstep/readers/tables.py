"""The rows of a table that a backend, a database or a data frame saved: as CSV, as Parquet, or as columns in JSON."""

import csv
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from misstep.dialects.payloads.values import from_repr, structured
from misstep.model import jsontext
from misstep.model.columns import column_name
from misstep.readers.json_values import MAX_DOCUMENT_SIZE, NOT_UTF8, UNDECODED, Value
from misstep.readers.records import InputProblem

PARQUET = b"PAR1"
Row = dict[str, Any]

_KNOWN_COLUMNS = frozenset({"context.trace_id", "traceId", "trace_id", "run_type", "messages", "role"})
_CHAT_COLUMNS = (
    *("id", "role", "content", "parts", "messages", "timestamp", "created_at"),
    *("thread_id", "chat_id", "conversation_id", "session_id"),
)
"""People make such a table by hand, and write these in any way."""
_FOREIGN = f"a table with none of the columns {', '.join(sorted(_KNOWN_COLUMNS))} (docs/files.md)"
_LONGEST_HEADER = 100_000
_COUNT = re.compile(r"\d{1,12}\.0")
_NUMPY = re.compile(
    r"""(?P<text>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|(?P<between>(?<=\})\s++(?=\{))"""
    r"|\barray(?=\()|,\s*+dtype=\w++(?=\))|\b(?:datetime\.datetime|Timestamp)(?=\()|,\s*+(?:tz|tzinfo)=[^)]{1,60}+"
    r"|(?P<nothing>\bnan\b)"
)


def separator_of(first_line: str) -> str | None:
    """If it is the header of a table that misstep reads."""
    if len(first_line) > _LONGEST_HEADER or first_line.lstrip().startswith(("{", "[")):
        return None
    return next((mark for mark in ",;\t" if _has_known_column(map(_column, first_line.split(mark)))), None)


def foreign_table(name: str) -> InputProblem:
    return InputProblem(name, _FOREIGN, foreign=True)


def csv_values(name: str, lines: Iterable[str], separator: str) -> Iterator[Value | InputProblem]:
    csv.field_size_limit(min(MAX_DOCUMENT_SIZE, 2**31 - 1))
    rows = csv.DictReader(lines, delimiter=separator, skipinitialspace=separator != "\t")
    try:
        rows.fieldnames = list(map(_column, rows.fieldnames or ()))
        for row in rows:
            place, cells = f"{name}:{rows.line_num}", {column: cell for column, cell in row.items() if column and cell}
            if any(map(UNDECODED.search, cells.values())):
                yield InputProblem(place, NOT_UTF8)
            elif any(map(str.strip, cells.values())):
                size = sum(map(len, cells.values()))
                yield Value(place, {column: _value(column, cell) for column, cell in cells.items()}, size)
    except csv.Error as error:
        yield InputProblem(f"{name}:{rows.line_num}", f"not CSV: {error}")


def parquet_values(name: str, stream: BinaryIO) -> Iterator[Value | InputProblem]:
    import duckdb

    # A Parquet file is read from its end, which a pipe or a compressed file does not allow.
    with (
        tempfile.NamedTemporaryFile() as copy,
        duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""}) as reader,
    ):
        shutil.copyfileobj(stream, copy)
        copy.flush()
        try:
            reader.execute("SET enable_progress_bar = false")
            if not _has_known_column(reader.read_parquet(copy.name).columns):
                yield foreign_table(name)
                return
            rows = reader.execute("SELECT to_json(each_row) FROM read_parquet(?) each_row", [copy.name])
            for number, (text,) in enumerate(iter(rows.fetchone, None), 1):
                yield Value(f"{name} (row {number})", jsontext.parsed(text), len(text))
        except duckdb.Error as error:
            yield InputProblem(name, f"it is damaged: {str(error).replace(copy.name, name).splitlines()[0]}")


def frame_rows(document: Row) -> list[Row] | None:
    """The rows of what `DataFrame.to_json` writes: by column, by index, or with the columns' names apart."""
    names, data = document.get("columns"), document.get("data")
    if type(names) is list and type(data) is list and _has_known_column(names):
        return [dict(zip(names, cells, strict=True)) for cells in data]
    if not document or any(type(value) is not dict for value in document.values()):
        return None
    if not _has_known_column(document):
        return list(document.values()) if all(map(_has_known_column, document.values())) else None
    indexes = [column.keys() for column in document.values()]
    if len(indexes) < 2 or any(index != indexes[0] for index in indexes):
        return None
    return [{name: column[at] for name, column in document.items()} for at in indexes[0]]


def _column(header: str) -> str:
    name = header.strip('" \n')
    return plain if (plain := column_name(name)) in _CHAT_COLUMNS else name


def _has_known_column(names: Iterable[str]) -> bool:
    return not _KNOWN_COLUMNS.isdisjoint(names)


def _value(column: str, cell: str) -> Any:
    """A data frame writes counts as floats, and lists as Python or NumPy prints them. JSON stays text, as sent."""
    if "token" in column and _COUNT.fullmatch(cell):
        return int(cell[:-2])
    if column.endswith((".value", "content")) or cell[0] not in "[{" or jsontext.parsed(cell) is not cell:
        return cell
    if type(value := structured(cell)) is not str:
        return value
    return cell if type(value := from_repr(_NUMPY.sub(_as_literal, cell))) is str else value


def _as_literal(match: re.Match[str]) -> str:
    return match["text"] or ("," if match["between"] else "None" if match["nothing"] else "")
