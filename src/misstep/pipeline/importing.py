"""Store what the file readers find."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from misstep.assemble import assemble_transcript
from misstep.masking.masker import Masker
from misstep.model import jsontext
from misstep.model.telemetry import Transcript
from misstep.otlp.export import BAD_IDS, Export
from misstep.pipeline import assembly_settings
from misstep.pipeline.intake import store_exports
from misstep.readers.records import InputProblem, Record
from misstep.store.conversations import threads, transcripts
from misstep.store.conversations.raw_rows import TranscriptRow, digest, transcript_row
from misstep.store.conversations.trajectory_rows import TrajectoryRows, trajectory_rows
from misstep.store.operation import Store

_BYTES_A_COMMIT = 8 * 2**20
_MOST_TRACES_NOTED = 50_000


@dataclass
class ImportCounts:
    spans: int = 0
    logs: int = 0
    transcripts: int = 0
    replaced: int = 0
    already_stored: int = 0
    problems: int = 0


class Importer:
    """Gathers records into large commits. `labels` fill in what a transcript's own metadata does not say."""

    def __init__(
        self,
        store: Store,
        labels: dict[str, str],
        on_problem: Callable[[InputProblem], None],
        masker: Masker | None = None,
    ) -> None:
        self.tally = ImportCounts()
        self._store, self._labels = store, labels
        self._on_problem, self._masker = on_problem, masker
        self._spec = assembly_settings.load(store)
        self._exports: list[Export] = []
        self._transcripts: dict[str, tuple[TranscriptRow, TrajectoryRows]] = {}
        self._bytes = 0
        self._trace_ids: set[str] = set()
        self._versions: dict[str, dict[str, int]] = {}

    def add(self, records: Iterable[Record | InputProblem]) -> None:
        for record in records:
            if isinstance(record, InputProblem):
                self._problem(record)
                continue
            if isinstance(record.content, Export):
                self._add_export(record.place, record.content)
            else:
                self._add_transcript(record.place, record.content)
            self._bytes += record.size
            if self._bytes >= _BYTES_A_COMMIT:
                self.commit()

    def commit(self) -> None:
        added = store_exports(self._store, self._exports, self._spec)
        self.tally.spans += added.spans
        self.tally.logs += added.logs
        offered = sum(len(export.spans) + len(export.logs) for export in self._exports)
        self.tally.already_stored += offered - added.spans - added.logs
        if self._transcripts:
            imported = self._store.run(transcripts.add_transcripts, list(self._transcripts.values()))
            self.tally.transcripts += sum(imported)
            self.tally.replaced += imported.replaced
            self.tally.already_stored += len(self._transcripts) - sum(imported)
        self._exports, self._transcripts, self._bytes = [], {}, 0

    def spans_made_no_conversation(self) -> bool:
        """Ask once they are assembled."""
        all_noted = 0 < len(self._trace_ids) < _MOST_TRACES_NOTED
        return all_noted and not self._store.run(threads.has_conversation, self._trace_ids)

    def _add_export(self, place: str, export: Export) -> None:
        if export.rejected_spans:
            self._problem(InputProblem(place, f"{export.rejected_spans} of its spans were left out: {BAD_IDS}"))
        if len(self._trace_ids) < _MOST_TRACES_NOTED:
            self._trace_ids.update(span.trace_id for span in export.spans)
        self._exports.append(self._masker.export(export) if self._masker else export)

    def _add_transcript(self, place: str, transcript: Transcript) -> None:
        transcript.metadata = self._labels | transcript.metadata
        transcript = self._masker.transcript(transcript) if self._masker else transcript
        try:
            trajectory_id = self._trajectory_id(place, transcript)
            rows = trajectory_rows(assemble_transcript(transcript, trajectory_id, self._spec))
        except (ValueError, OverflowError) as error:
            self._problem(InputProblem(place, str(error)))
        else:
            self._transcripts[trajectory_id] = transcript_row(transcript, trajectory_id), rows

    def _trajectory_id(self, place: str, transcript: Transcript) -> str:
        """The same id in a later import replaces the conversation; within one import, both are kept."""
        content = digest(jsontext.dumps([transcript.messages, transcript.timestamp, transcript.metadata]))
        scope = [transcript.metadata.get("service"), transcript.metadata.get("environment")]
        name = jsontext.dumps([*scope, content if transcript.id is None else transcript.id])
        versions = self._versions.setdefault(name, {})
        if versions and content not in versions:
            self._problem(
                InputProblem(
                    place, f"another conversation has the id {transcript.id!r} too; both are kept", harmless=True
                )
            )
        return digest(f"{name} {versions.setdefault(content, len(versions))}")[:16]

    def _problem(self, problem: InputProblem) -> None:
        self.tally.problems += not problem.harmless
        self._on_problem(problem)
