"""Tell what each JSON value or protobuf message is, and read it."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePath
from typing import Any

from misstep.model.errors import PastLimit
from misstep.model.telemetry import Span
from misstep.model.trajectory import GapKind
from misstep.otlp import binary, json
from misstep.otlp.export import Export, MalformedExport, number_records
from misstep.readers import jaeger, tables, transcripts
from misstep.readers.dumps import langfuse, langsmith, mlflow, phoenix, printed
from misstep.readers.json_values import Value
from misstep.readers.logs import atif, claude_code, codex, codex_exec, inspect_ai, responses, stored_messages, swe_agent
from misstep.readers.logs.rows import gap
from misstep.readers.records import InputProblem, Record

# Each module has `claims` and `read`. The first that claims a value reads it.
_WHOLE_LOGS = (atif, swe_agent, inspect_ai)
_LINE_LOGS = (codex, codex_exec, stored_messages, claude_code)
_DUMPS = (phoenix, mlflow, printed, langsmith, langfuse)

_PAGE_KEYS = ("data", "runs", "traces", "spans", "events", "chats", "conversations", "threads", "sessions")
_SUFFIXES = re.compile(r"\.(?:json|traj|eval).*")
_BYTES_AN_EXPORT = 4 * 2**20
_FOREIGN = "neither a transcript (it has no `messages` list) nor a trace or log that misstep reads (docs/files.md)"
_MISSHAPEN = (AttributeError, KeyError, IndexError, TypeError, OverflowError)


def read_values(name: str, values: Iterable[Value | InputProblem]) -> Iterator[Record | InputProblem]:
    """One file's values. The lines of a log, and spans that come one by one, are gathered first."""
    reader = _Reader(_SUFFIXES.sub("", PurePath(name).name))
    try:
        for found in values:
            if isinstance(found, Value):
                yield from reader.read(found)
            elif found.plain_text:
                reader.plain_text.append(found)
            else:
                reader.lost_a_line |= not found.harmless
                yield found
    except Exception:  # The file is torn or damaged. What came before is kept.
        yield from reader.finish()
        raise
    yield from reader.finish()


class _Reader:
    def __init__(self, stem: str) -> None:
        self.plain_text: list[InputProblem] = []
        self.lost_a_line = False
        self._stem = stem
        self._log: Any = None
        self._lines: list[Value] = []
        self._partial_runs: list[Value] = []
        self._dumped: list[Record] = []
        self._dumped_size = 0
        self._has_dump = False

    def read(self, found: Value) -> Iterator[Record | InputProblem]:
        if not self._has_dump and self.plain_text and not _is_printed(found.value):
            yield from self.plain_text
            self.plain_text = []
        try:
            yield from self._read(found)
        except ValueError as error:
            yield InputProblem(found.place, str(error))
        except _MISSHAPEN as error:
            yield InputProblem(found.place, _misshapen(error))

    def finish(self) -> Iterator[Record | InputProblem]:
        for run in langsmith.completed(self._partial_runs):
            yield from self.read(run)
        yield from self._read_log()
        yield from self._export()
        if self._has_dump and self.plain_text:  # A program prints its own lines between the spans.
            cause = "this and any other text between the spans was skipped"
            self.plain_text = [InputProblem(self.plain_text[0].place, cause, harmless=True)]
        yield from self.plain_text

    def _read(self, found: Value) -> Iterator[Record | InputProblem]:
        document = {"messages": found.value} if isinstance(found.value, list) else found.value
        if not isinstance(document, dict):
            yield InputProblem(found.place, _FOREIGN, foreign=True)
        elif log := next((log for log in _WHOLE_LOGS if log.claims(document)), None):
            yield from self._transcripts(found, log.read(document, self._stem))
        elif _is_table(document):
            yield from self._transcripts(found, stored_messages.read(document["messages"]))
        elif transcripts.is_transcript(document):
            yield from self._transcripts(found, [document])
        elif frame := tables.frame_rows(document):
            yield from self._rows(found, frame)
        elif export := _export(document):
            yield Record(found.place, export, found.size)
        elif langsmith.needs_other_rows(document):
            self._partial_runs.append(found)
        elif dump := _dump(document):
            self._add_dumped(found, dump.read(document))
            if self._dumped_size >= _BYTES_AN_EXPORT:
                yield from self._export()
        elif page := _page(document):
            yield from self._rows(found, page)
        elif responses.claims(document):
            yield from self._transcripts(found, responses.read(document))
        elif log := _line_log(document, self._log):
            if log is not self._log:
                yield from self._read_log()
            self._log = log
            self._lines.append(found)
        else:
            yield InputProblem(found.place, _FOREIGN, foreign=True)

    def _rows(self, found: Value, rows: list[Any]) -> Iterator[Record | InputProblem]:
        for row in rows:
            yield from self.read(Value(found.place, row, found.size // len(rows)))

    def _transcripts(self, found: Value, rows: Iterable[dict[str, Any]]) -> Iterator[Record | InputProblem]:
        rows = list(rows)
        for row in rows:
            try:
                transcript, warning = transcripts.read_transcript(row, self._stem)
            except ValueError as error:
                yield InputProblem(found.place, str(error))
                continue
            yield Record(found.place, transcript, found.size // len(rows))
            if warning:
                yield InputProblem(found.place, warning, harmless=True)

    def _read_log(self) -> Iterator[Record | InputProblem]:
        lines, self._lines = self._lines, []
        if lines:
            whole = Value(lines[0].place, None, sum(line.size for line in lines))
            try:
                rows = list(self._log.read([line.value for line in lines]))
                for row in rows if self.lost_a_line else ():
                    row["messages"].insert(0, gap(GapKind.UNKNOWN_ITEM, "A line of the log could not be read."))
                yield from self._transcripts(whole, rows)
            except _MISSHAPEN as error:
                yield InputProblem(whole.place, _misshapen(error))

    def _add_dumped(self, found: Value, read: Iterable[Any]) -> None:
        export = Export()
        for one in read:
            export.spans.append(one) if isinstance(one, Span) else export.logs.append(one)
        self._dumped.append(Record(found.place, export, found.size))
        self._dumped_size += found.size
        self._has_dump = True

    def _export(self) -> Iterator[Record]:
        exports = [record.content for record in self._dumped if isinstance(record.content, Export)]
        spans, logs = [s for one in exports for s in one.spans], [log for one in exports for log in one.logs]
        if spans or logs:
            yield Record(self._dumped[0].place, Export(spans, number_records(logs)), self._dumped_size)
        self._dumped, self._dumped_size = [], 0


def _misshapen(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it lacks the field {str(error)[:80]}"
    return f"a field is missing or of another type than its format has ({type(error).__name__}: {str(error)[:80]})"


def _dump(document: dict[str, Any]) -> Any:
    return next((dump for dump in _DUMPS if dump.claims(document)), None)


def _line_log(line: dict[str, Any], current: Any) -> Any:
    """A line that no log claims belongs to the log before it. With none, a message starts a chat of one a line."""
    claimed = next((log for log in _LINE_LOGS if log.claims(line)), current)
    return claimed or (stored_messages if stored_messages.is_message(line) else None)


def _is_printed(value: Any) -> bool:
    return isinstance(value, dict) and printed.claims(value)


def _is_table(document: dict[str, Any]) -> bool:
    """Messages that name their threads, with nothing beside them that makes them one conversation."""
    messages = document.get("messages")
    return (
        document.keys().isdisjoint(transcripts.OWN_KEYS)
        and isinstance(messages, list)
        and bool(messages)
        and all(isinstance(message, dict) and stored_messages.claims(message) for message in messages)
    )


def _page(document: dict[str, Any]) -> list[Any] | None:
    """The rows in an API's answer, or in an application's file of chats."""
    if batch := langsmith.batched(document):
        return batch
    for key in _PAGE_KEYS:
        rows = document.get(key)
        row = rows[0] if isinstance(rows, list) and rows else None
        if isinstance(row, dict) and (
            _dump(row) or codex_exec.claims(row) or transcripts.is_transcript(row) or stored_messages.claims(row)
        ):
            return rows
    return None


def read_protobuf(place: str, body: bytes) -> Record | InputProblem:
    """Protobuf does not name its type, but only the right reading gives spans with ids or records with times."""
    try:
        return _read_protobuf(place, body)
    except PastLimit as error:
        return InputProblem(place, str(error))


def _read_protobuf(place: str, body: bytes) -> Record | InputProblem:
    spans = Export()
    with suppress(MalformedExport):
        spans = binary.decode_traces(body)
    if not spans.spans:
        with suppress(MalformedExport):
            logs = binary.decode_logs(body)
            if any(record.time_ns or record.trace_id for record in logs.logs):
                return Record(place, logs, len(body))
    if spans.spans or spans.rejected_spans:
        return Record(place, spans, len(body))
    return InputProblem(place, "not an OTLP export of traces or logs, or one that is cut off")


def _export(document: dict[str, Any]) -> Export | None:
    if traces := jaeger.traces_in(document):
        return jaeger.decode(traces)
    for wrapper in ("trace", "result"):  # Tempo's and Jaeger's newer APIs
        if isinstance(document.get(wrapper), dict):
            document = document[wrapper]
    if isinstance(document.get("batches"), list):  # Tempo's first API, and Grafana's download
        document = {"resourceSpans": document["batches"]}
    return json.decode_document(document) if json.is_export(document) else None
