"""The first stage: files in, rows keyed by their trace out."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import NamedTuple, get_type_hints

from misstep.cluster.folder import File, Folder
from misstep.cluster.shuffle import key_of
from misstep.cluster.tasks import Task
from misstep.dialects.own_events import is_own_event
from misstep.masking.masker import Masker
from misstep.model.errors import MisstepError
from misstep.otlp.export import BAD_IDS, Export
from misstep.readers.files import InputFile, may_hold_data, read_source
from misstep.readers.records import InputProblem
from misstep.store.conversations.raw_rows import LogRow, SpanRow, log_of, log_rows, span_of, span_rows
from misstep.store.in_memory import parquet_rows

SPAN, LOG = "span", "log"

_RAW_FOLDERS: dict[str, type[SpanRow] | type[LogRow]] = {"raw_spans": SpanRow, "raw_logs": LogRow}
_METRICS = re.compile(r"metrics_[0-9a-f-]+\.(json|binpb)")
"""What the Collector's S3 exporter may write beside traces and logs."""
_BYTES_A_TASK = 16 * 2**20
_COST_OF_A_FILE = 64 * 2**10
_DOWNLOADS_AT_ONCE = 8
_MOST_PROBLEMS_A_FILE = 20


class Batch(NamedTuple):
    folder: Folder
    files: Sequence[File]

    @property
    def content(self) -> str:
        return repr(self)


def batches(folders: Sequence[Folder], output: Folder, on_problem: Callable[[InputProblem], object]) -> list[Batch]:
    """A file's name and size decide whether a batch ends with it, so a new file changes no batch but its own."""
    found = []
    for folder in folders:
        files = _inputs(folder, output, on_problem)
        ends = [
            at for at, file in enumerate(files, 1) if key_of(file.name) % _BYTES_A_TASK < file.size + _COST_OF_A_FILE
        ]
        cuts = zip([0, *ends], [*ends, len(files)], strict=True)
        found += [Batch(folder, files[start:end]) for start, end in cuts if start < end]
    return found


def read_files(task: Task, batch: Batch, key: bytes | None) -> None:
    masker = Masker(key, personal=False) if key else None
    with tempfile.TemporaryDirectory(prefix="misstep-") as scratch, ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as threads:

        def on_disk(number: int, file: File) -> Path:
            place = batch.folder.place(file.name)
            if not batch.folder.is_local:
                copy = Path(scratch, f"{number}{PurePosixPath(place).suffix}")
                batch.folder.fetch(file.name, copy)
                return copy
            if not Path(place).exists():
                raise MisstepError(f"a worker does not see {place}. Every machine must reach it by that name.")
            return Path(place)

        for file, path in zip(batch.files, threads.map(on_disk, range(len(batch.files)), batch.files), strict=True):
            place = batch.folder.place(file.name)
            problems = (
                replace(found, place=found.place.replace(str(path), place, 1))
                for found in _read(task, path, _raw_kind(place), not file.name, masker)
            )
            _report(task, place, problems)


def _inputs(folder: Folder, output: Folder, on_problem: Callable[[InputProblem], object]) -> list[File]:
    left_out: dict[str, InputProblem] = {}
    listed = folder.files(left_out.__setitem__)
    problems = [problem for name, problem in sorted(left_out.items()) if _is_input(folder, name, output)]
    if files := [file for file in listed if _is_input(folder, file.name, output)]:
        for problem in problems:
            on_problem(problem)
        return files
    if problems:
        raise MisstepError(str(problems[0]))
    if not listed and not folder.has(""):
        hint = ". --from takes no pattern, but may be repeated." if "*" in folder.url else ""
        raise MisstepError(f"{folder.url}: no such file or folder{hint}")
    is_parquet = any(file.name.endswith(".parquet") for file in listed)
    hint = ". Of Parquet, only what `misstep export --raw` writes is read." if is_parquet else ""
    raise MisstepError(f"{folder.url}: there is no file of spans there{hint}")


def _is_input(folder: Folder, name: str, output: Folder) -> bool:
    place, path = folder.place(name), Path(name)
    if output.holds(Folder(place)) or _METRICS.search(path.name) or name == "lost+found":
        return False
    if name and path.suffix == ".parquet" and not _raw_kind(place):  # An export's views lie beside its raw spans.
        return False
    return not name or may_hold_data(path)


def _raw_kind(place: str) -> type[SpanRow] | type[LogRow] | None:
    path = PurePosixPath(place)
    kinds = (_RAW_FOLDERS[name] for name in reversed(path.with_suffix("").parts) if name in _RAW_FOLDERS)
    return next(kinds, None) if path.suffix == ".parquet" else None


def _read(
    task: Task, path: Path, raw_kind: type[SpanRow] | type[LogRow] | None, named: bool, masker: Masker | None
) -> Iterator[InputProblem]:
    if raw_kind:
        try:
            for row in _raw_rows(path, raw_kind):
                _add(task, _masked(masker, row) if masker else row)
        except ValueError as error:
            yield InputProblem(str(path), f"not what `misstep export --raw` writes: {error}")
        return
    transcripts = 0
    for found in read_source(InputFile(str(path), named=named)):
        if isinstance(found, InputProblem):
            yield found
        elif isinstance(export := found.content, Export):
            if export.rejected_spans:
                yield InputProblem(found.place, f"{export.rejected_spans} of its spans were left out: {BAD_IDS}")
            export = masker.export(export) if masker else export
            logs = [record for record in export.logs if not is_own_event(record)]
            rows: list[SpanRow | LogRow] = [*span_rows(export.spans), *log_rows(logs)]
            for row in rows:
                _add(task, row)
        else:
            transcripts += 1
    if transcripts:
        yield InputProblem(str(path), "its transcripts were left out: a cluster grades spans. Use `misstep import`.")


def _raw_rows(path: Path, kind: type[SpanRow] | type[LogRow]) -> Iterator[SpanRow | LogRow]:
    types = get_type_hints(kind)
    for rows in parquet_rows(path, kind._fields):
        for (name, expected), column in zip(types.items(), zip(*rows, strict=True), strict=True):
            if not all(isinstance(value, expected) for value in column):
                raise ValueError(f"the column {name} holds a value of another type")
        yield from (_with_valid_json(kind(*row)) for row in rows)


def _with_valid_json(row: SpanRow | LogRow) -> SpanRow | LogRow:
    try:
        _ = span_of(row) if isinstance(row, SpanRow) else log_of(row)
    except (ValueError, TypeError) as error:
        raise ValueError(f"a row of the trace {row.trace_id} has broken JSON ({error})") from None
    return row


def _masked(masker: Masker, row: SpanRow | LogRow) -> SpanRow | LogRow:
    plain = Export([span_of(row)]) if isinstance(row, SpanRow) else Export(logs=[log_of(row)])
    if (masked := masker.export(plain)) is plain:
        return row
    return (
        span_rows(masked.spans)[0] if isinstance(row, SpanRow) else log_rows(masked.logs)[0]._replace(digest=row.digest)
    )


def _add(task: Task, row: SpanRow | LogRow) -> None:
    if isinstance(row, SpanRow):
        task.shuffle.add(key_of(row.trace_id), (SPAN, row))
    else:
        task.shuffle.add(key_of(row.trace_id or row.digest), (LOG, row))


def _report(task: Task, place: str, problems: Iterator[InputProblem]) -> None:
    count = 0
    for count, problem in enumerate(problems, 1):
        task.receipt.counts["problems"] += not problem.harmless
        task.receipt.worth_retrying |= not problem.harmless  # as when a file could not be opened
        if count <= _MOST_PROBLEMS_A_FILE:
            task.receipt.problems.append(problem)
    if count > _MOST_PROBLEMS_A_FILE:
        task.receipt.problems.append(InputProblem(place, f"and {count - _MOST_PROBLEMS_A_FILE:,} more", harmless=True))
