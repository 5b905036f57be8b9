from contextlib import closing
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli import options
from misstep.cli.terminal import progress, tell
from misstep.model.errors import BAD_INPUT

if TYPE_CHECKING:
    from misstep.pipeline.importing import ImportCounts

_SKIPPED_FILES_NAMED = 3


def import_files(
    files: Annotated[list[str], typer.Argument(metavar="FILE...", help="Files, folders, or - for standard input.")],
    service: Annotated[str | None, typer.Option(metavar="NAME", help="For transcripts that name none.")] = None,
    environment: Annotated[str | None, typer.Option("--environment", "--env", metavar="NAME", help="Likewise.")] = None,
    mask: options.Mask = None,
    mask_pattern: options.MaskPatterns = None,
    mask_attribute: options.MaskAttributes = None,
    spans: options.SpansFile = None,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Store traces, backends' exports, agents' logs and chat transcripts.

    The format is detected. A bad line is reported by its number, the rest is kept, and the exit code is then 2.
    """
    from misstep.cli.inputs import mention_demo_data, mention_rebuild, spans_spec
    from misstep.cli.session import catch_up
    from misstep.pipeline import assembly_settings
    from misstep.pipeline.importing import Importer
    from misstep.pipeline.mask_settings import MaskRequest, masker_for
    from misstep.readers.files import read_source, sources
    from misstep.readers.records import InputProblem
    from misstep.store.access import open_store

    found, spec = sources(files), spans_spec(spans)
    masking = MaskRequest(mask, mask_pattern or (), mask_attribute or ())
    labels = {name: value for name, value in (("service", service), ("environment", environment)) if value}
    sizes = [source.size for source in found if source.size is not None]
    skipped: list[InputProblem] = []

    def report(problem: InputProblem) -> None:
        skipped.extend([problem] if problem.skipped else [])
        if not problem.skipped or len(skipped) <= _SKIPPED_FILES_NAMED:
            tell(str(problem), "warning" if problem.harmless else "error")

    with closing(open_store(db, create=True)) as store:
        mention_rebuild(store)
        mention_demo_data(store)
        assembly_settings.change(store, spec)
        importer = Importer(store, labels, report, masker_for(store, masking))
        with progress("Importing", sum(sizes) if len(sizes) == len(found) else None) as advance:
            for source in found:
                importer.add(read_source(source, advance))
            importer.commit()
        catch_up(store)
        if importer.spans_made_no_conversation():
            tell(
                "These spans made no conversation, so there is nothing in them to grade. `misstep doctor` says why.",
                "warning",
            )
    if len(skipped) > _SKIPPED_FILES_NAMED:
        tell(f"In all, {len(skipped):,} files were skipped, since they hold no traces or transcripts.", "warning")
    print(_summary(importer.tally))
    if importer.tally.problems:
        raise typer.Exit(BAD_INPUT)


def _summary(tally: "ImportCounts") -> str:
    from misstep.report.wording import counted

    kinds = {"transcript": tally.transcripts, "span": tally.spans, "log record": tally.logs}
    sentences = [
        f"Imported {', '.join(counted(count, noun) for noun, count in kinds.items() if count) or 'nothing new'}."
    ]
    if tally.replaced:
        sentences.append(f"{tally.replaced:,} replaced an earlier transcript with the same id.")
    if tally.already_stored:
        sentences.append(f"Already stored: {tally.already_stored:,}.")
    if tally.problems:
        sentences.append(f"{counted(tally.problems, 'problem')}, named above.")
    return " ".join(sentences)
