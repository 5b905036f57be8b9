"""Remove data for good."""

import logging
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

from misstep.assemble import assemble_transcript
from misstep.dialects.hints import conversation_keys, user_keys
from misstep.model.errors import MisstepError
from misstep.pipeline import assembly_settings
from misstep.pipeline.mask_settings import forms_by_key, stored_forms
from misstep.store import erasing, erasing_by_id, mask_marks, settings
from misstep.store.conversations import trajectories, transcripts
from misstep.store.conversations.raw_rows import transcript_of
from misstep.store.conversations.trajectory_rows import trajectory_rows
from misstep.store.erasing import EVERYWHERE, ErasureScope, ToErase
from misstep.store.erasing_by_id import IdMatches, IdSearch
from misstep.store.operation import Store

log = logging.getLogger(__name__)


def conversation_named(
    store: Store, name: str, scope: ErasureScope = EVERYWHERE, mask_files: Sequence[Path] = ()
) -> ToErase:
    """By its own id, a trajectory's or a trace's. Whole ids only: the start of one could be someone else's."""
    keys = [*assembly_settings.load(store).conversation_id, *conversation_keys()]
    found = store.run(erasing_by_id.of_conversation, _sought(store, name, keys, scope, mask_files))
    if any(found.to_erase):
        return _unless_ambiguous(found, name, scope)
    if ours := store.run(trajectories.find, name, ours_in_full=True):
        return store.run(erasing_by_id.of_trajectories_in, ours, scope)
    return store.run(erasing_by_id.of_origin, name, scope)


def user_named(store: Store, name: str, scope: ErasureScope = EVERYWHERE, mask_files: Sequence[Path] = ()) -> ToErase:
    keys = [*assembly_settings.load(store).user_id, *user_keys()]
    found = store.run(erasing_by_id.of_user, _sought(store, name, keys, scope, mask_files))
    return _unless_ambiguous(found, name, scope)


def not_searched(store: Store, mask_files: Sequence[Path]) -> str | None:
    """What to tell the user if some replays or gold cases can only be found with a key that is not at hand."""
    if store.run(erasing_by_id.mask_keys_of_copies) <= forms_by_key(store, "", (), mask_files).keys():
        return None
    return (
        "could not look for a masked id in some replays or gold cases, since another key masked their conversations. "
        "Run this again with `--mask-file OTHER.duckdb.mask`, the file beside the database that they were made from."
    )


def remove(store: Store, to_erase: ToErase, catch_up: Callable[[], None]) -> None:
    """Delete it, then rewrite the file without it. Also finishes a removal that a crash cut short."""
    store.run(erasing.erase, to_erase)
    _restore_replaced(store)
    if store.run(settings.get, settings.ERASED):
        catch_up()
        store.compact()


def _sought(store: Store, name: str, keys: Sequence[str], scope: ErasureScope, mask_files: Sequence[Path]) -> IdSearch:
    forms = stored_forms(store, name, keys)
    if store.run(mask_marks.in_use) - forms.keys():
        log.warning(
            "some conversations were masked with a key that is not in %s.mask. If masking changed this id, they stay: "
            "put that file back and run this again, or give the id as `misstep sql` shows it.",
            store.path,
        )
    return IdSearch(forms, keys, scope, forms_by_key(store, name, keys, mask_files))


def _unless_ambiguous(found: IdMatches, name: str, scope: ErasureScope) -> ToErase:
    """Two services may each have a user 1001."""
    services, environments = ({place[side] or "" for place in found.places} for side in (0, 1))
    for option, values, given in (("--service", services, scope.services), ("--env", environments, scope.environments)):
        if len(values) > 1 and not given:
            choices = " ".join(f"{option} {shlex.quote(value)}" for value in sorted(values))
            places = f"{len(values)} {'services' if option == '--service' else 'environments'}"
            raise MisstepError(
                f"{name!r} is an id in {places}, so nothing was removed. Choose with one or more of: {choices}"
            )
    return found.to_erase


def _restore_replaced(store: Store) -> None:
    """Where an erased transcript had replaced another user's, that one counts again."""
    if rows := store.run(transcripts.load_transcripts, store.run(erasing.transcripts_without_trajectory)):
        spec = assembly_settings.load(store)
        built = [trajectory_rows(assemble_transcript(transcript_of(row), row.trajectory_id, spec)) for row in rows]
        store.run(transcripts.add_transcripts, list(zip(rows, built, strict=True)))
