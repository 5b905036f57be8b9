"""How a database is masked: secrets unless a command says otherwise, and personal data from `--mask` to `--no-mask`.

The key and the user's patterns are in a file of their own, so that a backup or a copy of the database has neither.
"""

import hashlib
import json
import logging
import os
import secrets
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from misstep.loading.cases import CuratedRun
from misstep.masking.masker import Masker
from misstep.masking.reconciling import Reconciler
from misstep.model import jsontext
from misstep.model.case import case_json, read_case
from misstep.model.errors import MisstepError
from misstep.model.origin import ORIGIN_KEY
from misstep.model.trajectory import ObservedTrajectory
from misstep.store import settings
from misstep.store.operation import Store
from misstep.store.results.grades import CaseRow

log = logging.getLogger(__name__)

KEY_IN_MEMORY = "mask_key"
"""The setting that holds the key of a store with no file."""
_NO_MORE: dict[str, list[str]] = {"patterns": [], "attributes": []}


@dataclass(frozen=True)
class MaskRequest:
    on: bool | None = None
    """None masks secrets, and personal data if the database remembers that or patterns or attributes are given."""
    patterns: Sequence[str] = ()
    attributes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.on is False and (self.patterns or self.attributes):
            raise MisstepError("--no-mask does not go with --mask-pattern or --mask-attribute")
        Masker(b"", self.patterns)  # a wrong pattern is refused before anything is opened


def masker_for(store: Store, request: MaskRequest) -> Masker | None:
    digest = store.run(settings.get, settings.MASK_KEY)
    if request.on is False:
        if digest:
            store.run(settings.put, settings.MASK_KEY, "")
        return None
    path = _path(store)
    kept = _read(path)
    if digest and (kept is None or _digest(kept["key"]) != digest):
        raise MisstepError(
            f"{store.path} is masked with a key that is not in {path}. Put that file back, so that values keep their "
            "stand-ins, or run once with --no-mask to forget the key."
        )
    wanted = dict(kept or {"key": secrets.token_hex(32), **_NO_MORE, "used": [_NO_MORE]})
    for name, more in (("patterns", request.patterns), ("attributes", request.attributes)):
        wanted[name] = list(dict.fromkeys([*wanted[name], *more]))
    setting = {name: wanted[name] for name in _NO_MORE}
    wanted["used"] = [*wanted["used"], *[setting] * (setting not in wanted["used"])]
    if wanted != kept:
        _write(path, wanted)
    if (last := store.run(settings.get, settings.LAST_MASK_KEY)) != _digest(wanted["key"]):
        if last:
            log.warning(
                "the key that masked %s is not in %s, so secrets get new stand-ins from now on", store.path, path
            )
        store.run(settings.put, settings.LAST_MASK_KEY, _digest(wanted["key"]))
    personal = bool(digest or request.on or request.patterns or request.attributes)
    if personal and not digest:
        store.run(settings.put, settings.MASK_KEY, _digest(wanted["key"]))
    return Masker(bytes.fromhex(wanted["key"]), wanted["patterns"], wanted["attributes"], personal)


def stricter(store: Store, masker: Masker | None) -> Masker | None:
    """For a running server: another command can make it mask personal data, and never make it mask less."""
    return masker_for(store, MaskRequest()) if store.run(settings.get, settings.MASK_KEY) else masker


def reconciler_for(store: Store) -> Reconciler:
    if kept := _read(_path(store)):
        return Reconciler(bytes.fromhex(kept["key"]), tuple(kept["patterns"]))
    key = store.run(settings.get, KEY_IN_MEMORY)
    return Reconciler(bytes.fromhex(key) if key else None)


def masked_cases(store: Store, cases: Sequence[CaseRow] | None) -> Sequence[CaseRow] | None:
    """Without their secrets, if the database was ever masked. Grading matches them to conversations of either form."""
    reconciler = reconciler_for(store)
    return cases and [case._replace(body=reconciler.masked_case(case.body)) for case in cases]


def masked_runs(store: Store, runs: Sequence[CuratedRun]) -> list[CuratedRun]:
    """Without their secrets."""
    masker_for(store, MaskRequest())
    masker = Masker(reconciler_for(store).key or b"", personal=False)
    masked = []
    for run in runs:
        both = [jsontext.loads(case_json(run.case)), run.observed.model_dump(mode="json", fallback=str)]
        if found := masker.secrets_of(both):
            case, observed = masker.without(found, both)
            case |= {"id": run.case.id, ORIGIN_KEY: run.case.misstep_origin}
            run = CuratedRun(run.label, read_case(case), ObservedTrajectory(**observed))
        masked.append(run)
    return masked


def stored_form(store: Store, name: str, attributes: Sequence[str]) -> str:
    """An id's stand-in under the latest patterns and attributes."""
    if (kept := _read(_path(store))) is None:
        return name
    masker = Masker(bytes.fromhex(kept["key"]), kept["patterns"], kept["attributes"])
    return str(masker.value(name, entirely=any(map(masker.is_named, attributes))))


def stored_forms(store: Store, name: str, attributes: Sequence[str]) -> dict[str, str]:
    """An id as each setting that was ever used stores it, by that setting's mark. `attributes` may hold the id."""
    kept = _read(_path(store))
    return _forms(kept, name, attributes) if kept else {"": name}


def forms_by_key(
    store: Store, name: str, attributes: Sequence[str], mask_files: Sequence[Path]
) -> dict[str, dict[str, str]]:
    """The same for this database's key and for those in other databases' files, by the key's digest."""
    found: dict[str, dict[str, str]] = {}
    for path in (*mask_files, _path(store)):
        if kept := _read(path):
            found[_digest(kept["key"])] = _forms(kept, name, attributes) | found.get(_digest(kept["key"]), {})
        elif path in mask_files:
            raise MisstepError(f"--mask-file: there is no file {path}")
    return found


def _forms(kept: dict[str, Any], name: str, attributes: Sequence[str]) -> dict[str, str]:
    forms = {"": name}
    key = bytes.fromhex(kept["key"])
    forms["secrets"] = Masker(key, personal=False).text(name)

    def form(patterns: Sequence[str], named: Sequence[str]) -> tuple[dict[str, str], str]:
        masker = Masker(key, patterns, named)
        return masker.marks, masker.value(name, entirely=any(map(masker.is_named, attributes)))

    # The first release marked only whether attributes were masked. Its setting is the first that is listed.
    first = kept["used"][0]
    forms["values"] = form(first["patterns"], ())[1]
    forms["attributes"] = form(first["patterns"], first["attributes"])[1]
    for setting in (*kept["used"], kept):
        marks, stored = form(setting["patterns"], setting["attributes"])
        if "masked_by" in marks:
            forms[marks["masked_by"]] = stored
    return forms


def _path(store: Store) -> Path:
    return Path(f"{store.path.resolve()}.mask")


def _digest(key: str) -> str:
    return hashlib.sha256(key.encode()).hexdigest()[:16]


def _read(path: Path) -> dict[str, Any] | None:
    try:
        kept = json.loads(path.read_bytes())
        settings_used = [{name: [*each[name]] for name in _NO_MORE} for each in (kept, *kept.get("used", ()))]
        return {"key": bytes.fromhex(kept["key"]).hex(), **settings_used[0], "used": settings_used[1:] or settings_used}
    except FileNotFoundError:
        return None
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise MisstepError(f"cannot read the masking settings in {path}: {error!r}") from None


def _write(path: Path, kept: dict[str, Any]) -> None:
    try:
        descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.")
        with os.fdopen(descriptor, "w") as file:
            json.dump(kept, file, indent=2)
            file.flush()
            os.fsync(descriptor)
        Path(draft).replace(path)
    except OSError as error:
        raise MisstepError(f"cannot write {path}: {error.strerror}") from None
