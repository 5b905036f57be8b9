"""Find all that is stored of one conversation or one user."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from misstep.dialects.hints import as_id
from misstep.model import jsontext
from misstep.model.origin import Origin
from misstep.store import bulk, mask_marks, origins
from misstep.store.conversations import raw_rows
from misstep.store.erasing import (
    ErasureScope,
    ToErase,
    column,
    has_waiting_outcome,
    together,
    whole_threads,
)
from misstep.store.operation import Cursor, reads
from misstep.store.origins import Copy


class IdSearch(NamedTuple):
    forms: Mapping[str, str]
    """The id as it is stored, by the mark that masking left on a record. "" and "secrets" leave none.

    One user's stand-in may be another's real id, so a form counts only in records with its own mark.
    """
    attributes: Sequence[str]
    """Those that may hold it."""
    scope: ErasureScope
    forms_by_key: Mapping[str, Mapping[str, str]]
    """The forms under each key that is at hand, by its digest. A case may come from a database with another."""

    def is_in(self, mark: str, stored: str | None) -> bool:
        unmarked = (self.forms[""], self.forms.get("secrets", self.forms[""]))
        return stored == self.forms[mark] if mark and mark in self.forms else stored in unmarked

    def is_among(self, digests: Collection[str | None], origin: Origin) -> bool:
        forms = self.forms_by_key.get(origin.masked_with, {"": self.forms[""]}) if origin.masked_with else self.forms
        digested = self._replace(forms={mark: raw_rows.digest(form) for mark, form in forms.items()})
        return self.scope.holds(origin.service, origin.environment) and any(
            digested.is_in(mark, each) for mark in origin.marks for each in digests
        )


class IdMatches(NamedTuple):
    to_erase: ToErase
    places: list[tuple[str | None, str | None]]
    """The services and environments that have a conversation with the id."""


@reads
def of_conversation(cursor: Cursor, sought: IdSearch) -> IdMatches:
    """With the spans and log records that are no agent's, if one of those attributes has the id."""
    found = _trajectories(cursor, "conversation_id", sought)
    traces, loose = _carrying(cursor, sought)
    with bulk.values(cursor, "carrying", traces):
        # An attribute of lower rank may hold this id in a trace of another conversation.
        others = column(
            cursor,
            "SELECT trace_id FROM store.traces WHERE trace_id IN (FROM carrying) AND conversation_id NOT IN ?",
            list(sought.forms.values()),
        )
    to_erase = whole_threads(cursor, found, traces.difference(others), loose)
    copies = origins.copies(cursor)
    named = [copy for copy in copies if sought.is_among([copy.origin.conversation], copy.origin)]
    forms = list(sought.forms.values())
    is_known = any(to_erase) or named or (not any(sought.scope) and has_waiting_outcome(cursor, "named IN ?", forms))
    to_erase = to_erase._replace(names=sorted({*to_erase.names, *forms}) if is_known else [])
    places = _places(cursor, to_erase.trajectory_ids, named)
    return IdMatches(_with_copies(cursor, to_erase, copies, named), places)


@reads
def of_user(cursor: Cursor, sought: IdSearch) -> IdMatches:
    versions = _transcript_versions(cursor, sought)
    found = _trajectories(cursor, "user_id", sought)
    to_erase = whole_threads(cursor, found | versions.current, *_carrying(cursor, sought))
    to_erase = to_erase._replace(versions=sorted({*to_erase.versions, *versions.own} - versions.others))
    copies = origins.copies(cursor)
    named = [copy for copy in copies if sought.is_among(copy.origin.users, copy.origin)]
    places = _places(cursor, {*to_erase.trajectory_ids, *versions.trajectory_ids}, named)
    stored = origins.of_conversations.function(cursor, {copy.origin.trajectory_id for copy in copies})

    def is_theirs(origin: Origin) -> bool:
        """An id alone does not say so, since another user's transcript may have had it."""
        if not origin.users:
            return origin.trajectory_id not in versions.shared_with_no_user
        now = stored.get(origin.trajectory_id)
        return now is not None and not set(now.users).isdisjoint(origin.users)

    named += [
        copy
        for copy in copies
        if copy.origin.trajectory_id in versions.trajectory_ids and not copy.origin.users and is_theirs(copy.origin)
    ]
    return IdMatches(_with_copies(cursor, to_erase, [it for it in copies if is_theirs(it.origin)], named), places)


@reads
def of_trajectories_in(cursor: Cursor, trajectory_ids: Sequence[str], scope: ErasureScope) -> ToErase:
    to_erase = whole_threads(cursor, scope.of_trajectories(cursor, trajectory_ids), (), [])
    return _with_copies(cursor, to_erase, origins.copies(cursor), [])


@reads
def of_origin(cursor: Cursor, trajectory_id: str, scope: ErasureScope) -> ToErase:
    """For a conversation that is gone, and has left copies."""
    copies = origins.copies(cursor)
    named = [it for it in copies if it.origin.trajectory_id == trajectory_id]
    named = [it for it in named if scope.holds(it.origin.service, it.origin.environment)]
    return _with_copies(cursor, ToErase(), copies, named)


@reads
def mask_keys_of_copies(cursor: Cursor) -> set[str]:
    return {copy.origin.masked_with for copy in origins.copies(cursor) if copy.origin.masked_with}


def _with_copies(cursor: Cursor, to_erase: ToErase, copies: Sequence[Copy], named: Sequence[Copy]) -> ToErase:
    """With the named copies, those of `copies` that were made from what goes, and those made from these in turn."""
    while True:
        with bulk.values(cursor, "carrying", to_erase.trace_ids):
            retired = column(cursor, "SELECT trajectory_id FROM store.retired_ids WHERE trace_id IN (FROM carrying)")
        sources = {*to_erase.trajectory_ids, *retired}
        going = [*named, *(it for it in copies if it.origin.trajectory_id in sources or it.case_id in sources)]
        keys = sorted({copy.key for copy in going})
        if keys == list(to_erase.copies):
            return to_erase
        with bulk.values(cursor, "tried", {key for copy in going for key in copy.trace_ids}):
            arrived = "SELECT trace_id FROM store.arrivals UNION ALL SELECT trace_id FROM store.pending"
            traces = column(cursor, f"FROM tried INTERSECT ({arrived})")
        replays = whole_threads(cursor, {key for copy in going for key in copy.trajectory_ids}, traces, [])
        to_erase = together([to_erase, replays._replace(copies=keys)])


def _trajectories(cursor: Cursor, id_column: str, sought: IdSearch) -> set[str]:
    query = f"SELECT trajectory_id, {id_column} FROM store.trajectories WHERE {id_column} IN ?"
    names = dict(cursor.execute(query, [list(sought.forms.values())]).fetchall())
    marks = mask_marks.of_trajectories(cursor, names)
    found = {key for key, name in names.items() if any(sought.is_in(mark, name) for mark in marks[key])}
    return set(sought.scope.of_trajectories(cursor, found))


def _places(
    cursor: Cursor, trajectory_ids: Collection[str], copies: Sequence[Copy]
) -> list[tuple[str | None, str | None]]:
    with bulk.values(cursor, "found", trajectory_ids):
        query = "SELECT DISTINCT service, environment FROM store.trajectories WHERE trajectory_id IN (FROM found)"
        return [*cursor.execute(query).fetchall(), *{(it.origin.service, it.origin.environment) for it in copies}]


class _Versions(NamedTuple):
    trajectory_ids: set[str]
    current: set[str]
    """The trajectories whose current version is the user's."""
    own: set[str]
    others: set[str]
    shared_with_no_user: set[str]
    """The trajectories that keep a version which names no user."""


def _transcript_versions(cursor: Cursor, sought: IdSearch) -> _Versions:
    """A transcript may replace that of another user. Each version goes with its own user."""

    def users(metadata: Mapping[str, Any]) -> set[str]:
        return {name for key in sought.attributes if (name := as_id(metadata.get(key)))}

    def is_own(metadata: Mapping[str, Any]) -> bool:
        return any(sought.is_in(mask_marks.of_metadata(metadata), name) for name in users(metadata))

    candidates = cursor.execute(
        """
        FROM (SELECT trajectory_id, body -> '$.metadata' AS metadata FROM store.transcripts)
        WHERE regexp_matches(metadata, ?)
        """,
        ["|".join(map(_member_value, sought.forms.values()))],
    ).fetchall()
    ids = sought.scope.of_trajectories(
        cursor, {key for key, metadata in candidates if is_own(jsontext.load_stored(metadata))}
    )
    by_id = defaultdict(list)
    with bulk.values(cursor, "found", ids):
        query = "SELECT trajectory_id, digest, body FROM store.transcripts WHERE trajectory_id IN (FROM found)"
        for key, digest, body in cursor.execute(f"{query} ORDER BY batch").fetchall():
            by_id[key].append((digest, jsontext.load_stored(body)))
    found = _Versions(set(ids), set(), set(), set(), set())
    for key, versions in by_id.items():
        own = [body["messages"] for _, body in versions if is_own(body["metadata"])]
        for digest, body in versions:
            # One that names no user is theirs if it is the same talk, longer or shorter.
            goes = is_own(body["metadata"]) or (
                not users(body["metadata"]) and any(_one_starts_the_other(body["messages"], each) for each in own)
            )
            (found.own if goes else found.others).add(digest)
            if not goes and not users(body["metadata"]):
                found.shared_with_no_user.add(key)
        if versions[-1][0] in found.own:
            found.current.add(key)
    return found


def _one_starts_the_other(one: list[Any], other: list[Any]) -> bool:
    return one[: len(other)] == other[: len(one)]


def _carrying(cursor: Cursor, sought: IdSearch) -> tuple[set[str], list[str]]:
    """The traces, and the log records of no trace, with the id in such an attribute or inside a JSON `metadata` one."""
    traces, loose = set(), []
    for trace_id, digest in _records(cursor, sought):
        if trace_id:
            traces.add(trace_id)
        else:
            loose.append(digest)
    return set(sought.scope.of_traces(cursor, traces)), sought.scope.of_logs(cursor, loose)


def _records(cursor: Cursor, sought: IdSearch) -> Iterator[tuple[str | None, str]]:
    keys = "|".join(map(_literal, sought.attributes))
    # Log records that were masked by the first release have no mark.
    early = {sought.forms.get("values"), sought.forms.get("attributes")}
    for name in set(sought.forms.values()):
        value = _member_value(name)
        pattern = rf'"({keys})":{value}|metadata":"([^"\\]|\\.)*\\"({keys})\\":{value}'
        holds = "regexp_matches(attributes, $1) OR regexp_matches(resource, $1)"
        rows = cursor.execute(
            f"""
            SELECT DISTINCT trace_id, '', {mask_marks.OF_A_RESOURCE} FROM store.spans WHERE {holds}
            UNION ALL SELECT trace_id, digest, {mask_marks.OF_A_RESOURCE} FROM store.logs WHERE {holds}
            """,
            [pattern],
        ).fetchall()
        for trace_id, digest, mark in rows:
            if sought.is_in(mark, name) or (not trace_id and not mark and name in early):
                yield trace_id, digest


def _member_value(name: str) -> str:
    quoted = jsontext.dumps(name)
    forms = [quoted, jsontext.dumps(quoted), jsontext.dumps(quoted)[1:-1], *[name] * name.isdecimal()]
    return rf"\s*({'|'.join(map(_literal, forms))})\s*[,}}]"


def _literal(text: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text)
