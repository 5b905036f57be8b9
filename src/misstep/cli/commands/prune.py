import logging
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from misstep.cli import options
from misstep.cli.terminal import progress

log = logging.getLogger(__name__)


def prune(
    older_than: Annotated[
        datetime | None,
        typer.Option(
            "--older-than",
            "--retain",
            "--before",
            parser=options.parse_cutoff,
            metavar="30d|DATE",
            help="Remove what ended before then. The units are min, h, d, w, mo and y.",
        ),
    ] = None,
    conversation: Annotated[
        list[str] | None,
        typer.Option(metavar="ID", help="Erase this conversation, by its own, a trajectory or a trace id."),
    ] = None,
    user: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Erase every conversation of this end user.")
    ] = None,
    service: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only in this service. Needed if several have the id.")
    ] = None,
    environment: Annotated[
        list[str] | None, typer.Option("--environment", "--env", metavar="NAME", help="Likewise.")
    ] = None,
    mask_file: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="The .mask file of a database that replays or gold cases were made from."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would go, and remove nothing.")] = False,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Remove old data, or erase a conversation or a user.

    The file is then rewritten, so that the text is gone and the space is given back. That takes as much free disk as
    the data that stays. If that is cut short, the next command finishes it.
    """
    from misstep.cli.session import catch_up
    from misstep.model.errors import MisstepError
    from misstep.pipeline.pruning import conversation_named, not_searched, remove, user_named
    from misstep.report.wording import counted
    from misstep.store import erasing, settings
    from misstep.store.access import open_store

    scope = erasing.ErasureScope(service or (), environment or ())
    with closing(open_store(db)) as store:
        was_cut_short = getattr(store, "finished_an_erasure", False) or store.run(settings.get, settings.ERASED)
        if not (older_than or conversation or user or was_cut_short):
            raise MisstepError("say what to remove: --older-than 30d, --conversation ID or --user ID")
        catch_up(store)
        if was_cut_short and not dry_run:
            remove(store, erasing.ToErase(), lambda: catch_up(store))
            print("Finished a removal that was cut short.")
        named = [(name, conversation_named(store, name, scope, mask_file or ())) for name in conversation or ()]
        named += [(name, user_named(store, name, scope, mask_file or ())) for name in user or ()]
        unknown = [name for name, found in named if not any(found)]
        caution = not_searched(store, mask_file or ()) if named else None
        # The command that was cut short took all of its ids at once.
        if unknown and not (was_cut_short and len(unknown) == len(named)):
            if caution:
                raise MisstepError(f"found no id {unknown[0]!r} in {db}, so nothing was removed. misstep {caution}")
            where = f"{db} under that --service or --env" if any(scope) else db
            hint = (
                ". A user is found by the span attribute user.id or a transcript's metadata.user_id, not by what was "
                "said. Where those are missing, erase by --conversation."
            ) * (unknown[0] in (user or ()))
            raise MisstepError(f"nothing in {where} has the id {unknown[0]!r}, so nothing was removed{hint}")
        if caution:
            log.warning("%s", caution)
        chosen = [found for _, found in named]
        if older_than:
            print(f"The cutoff is {older_than.astimezone(UTC):%Y-%m-%d %H:%M} UTC.", flush=True)
            chosen.append(store.run(erasing.older_than, older_than, scope))
        to_erase = erasing.together(chosen)
        if not dry_run:
            with progress("Rewriting the file", None):
                remove(store, to_erase, lambda: catch_up(store))
    what = f"{counted(len(to_erase.trajectory_ids), 'conversation')} and {counted(len(to_erase.trace_ids), 'trace')}"
    if to_erase.versions and not to_erase.trajectory_ids:
        what += f", and {counted(len(to_erase.versions), 'transcript')} that had been replaced"
    elif any(to_erase) and not (to_erase.trajectory_ids or to_erase.trace_ids or to_erase.loose_logs):
        left = "scores or gold cases" if to_erase.copies else "outcomes or scores whose conversation never came"
        what += f", and {left}"
    if was_cut_short and not any(to_erase):
        print("Nothing more matches.")
    else:
        print(f"Would remove {what}." if dry_run else f"Removed {what}. {db} is {db.stat().st_size / 1e6:,.1f} MB.")
