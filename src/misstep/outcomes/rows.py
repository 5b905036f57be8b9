"""One outcome from a row of a file or an object that the owner's app posts."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any

from misstep.model.columns import column_name
from misstep.model.outcome import LONGEST_NOTE, Reported, Standing, as_number, as_word, read_outcome

ID_COLUMNS = ("conversation_id", "trajectory_id", "trace_id", "session_id", "thread_id", "conversation", "id")
OUTCOME_COLUMNS = ("outcome", "label", "passed", "success", "reward", "feedback", "result", "verdict")
_NOTES = ("note", "notes", "comment", "comments", "reason")
_AUTHORS = ("author", "reviewer", "by")
_TIMES = ("time", "timestamp", "date", "created_at")
_STEPS = ("step", "position")
_LONGEST_ID, _LONGEST_NAME, _LAST_STEP = 1000, 200, 10**6
# These choose themselves, whichever way they come in, so they are never a reading of a random sample.
_SIGNAL_SOURCES = re.compile(
    "thumb|complain|ticket|feedback|survey|csat|rating|signal|^app$|^evaluation", re.IGNORECASE
)
_LOCAL_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d{4}|\d{2})\b,?(.*)")
_NOTHING = frozenset({"", "nan", "na", "n/a", "#n/a", "null", "none", "nat", "-"})
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y", "%d-%b-%Y", "%d-%b-%y")
_SPREADSHEET_DAYS = range(36_526, 73_051)
"""2000 to 2099, counted from its day 0."""
_CLOCKS = ("", "%H:%M", "%H:%M:%S", "%I:%M %p", "%I:%M:%S %p")


def _cut(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


class BadRow(ValueError):
    pass


class UnknownScale(BadRow):
    """A score other than 0 or 1. The 1s beside it may well be the worst score, not the best."""


class Row:
    def __init__(self, fields: Iterable[tuple[object, Any]]) -> None:
        self._fields: dict[str, Any] = {}
        for heading, value in fields:
            self._fields.setdefault(column_name(heading), value)
        # A benchmark's row often holds its result as an object: {"id": ..., "label": {"passed": false}}.
        for name in OUTCOME_COLUMNS:
            if isinstance(inner := self._fields.get(name), Mapping):
                del self._fields[name]
                self._fields = Row(inner.items())._fields | self._fields
                break

    @property
    def outcome(self) -> Any:
        """Of the first such column that it has, even if that is empty: the next may be misstep's own verdict."""
        value = next((self._fields[name] for name in OUTCOME_COLUMNS if name in self._fields), None)
        return None if str(value).strip().lower() in _NOTHING else value

    @property
    def has_outcome_column(self) -> bool:
        return not self._fields.keys().isdisjoint(OUTCOME_COLUMNS)

    @property
    def time(self) -> str | None:
        return self._filled(_TIMES)

    def reported(self, standing: Standing, source: str, time: datetime | None) -> Reported:
        named = self._first(ID_COLUMNS)
        if named is None:
            raise BadRow("it has no conversation_id")
        if len(named) > _LONGEST_ID:
            raise BadRow(f"its id is longer than {_LONGEST_ID:,} characters")
        outcome = read_outcome(self.outcome)
        if outcome is None and as_word(self.outcome) != "clear":
            problem = BadRow if as_number(self.outcome) is None else UnknownScale
            said = "missing" if self.outcome is None else repr(_cut(str(self.outcome), 40))
            raise problem(f"the outcome is {said}. Write good or bad (or 1 and 0), or clear")
        step = self._filled(_STEPS)
        position = as_number(step)
        if step is not None and (position is None or position % 1 or not 1 <= position <= _LAST_STEP):
            raise BadRow(f"the step is {_cut(step, 40)!r}. Write its position, from 1")
        source = self._first(("source",), _LONGEST_NAME) or source
        return Reported(
            Standing.SIGNAL if _SIGNAL_SOURCES.search(source) else standing,
            source,
            outcome,
            _plain_id(named),
            self._first(("service",), _LONGEST_NAME),
            self._first(_NOTES, LONGEST_NOTE),
            self._first(_AUTHORS, _LONGEST_NAME),
            time,
            None if position is None else int(position),
        )

    def _filled(self, names: Iterable[str]) -> str | None:
        text = self._first(names)
        return None if str(text).lower() in _NOTHING else text

    def _first(self, names: Iterable[str], most: int | None = None) -> str | None:
        values = (self._fields.get(name) for name in names)
        text = next(filter(None, (str(value).strip() for value in values if value is not None)), None)
        return _cut(text, most) if text and most else text


def _plain_id(text: str) -> str:
    """Without what a spreadsheet adds to keep an id as text."""
    return re.sub(r'^="(.+)"$', r"\1", text).removeprefix("'") or text


def day_comes_first(times: Iterable[str | None]) -> bool | None:
    """Whether dates such as 03/04/2027 have the day first, if any of them shows it."""
    for match in filter(None, (_LOCAL_DATE.match(time or "") for time in times)):
        if match[2] == "." or int(match[1]) > 12 or int(match[3]) > 12:
            return int(match[3]) <= 12
    return None


def read_time(text: str, day_first: bool | None = None) -> datetime:
    """ISO 8601, seconds or milliseconds since 1970, or a spreadsheet's date. UTC unless stated. Raises BadRow."""
    with suppress(ValueError, OverflowError, OSError):
        if (number := as_number(text)) and number >= 10**8:
            return datetime.fromtimestamp(number / 1000 if number >= 10**11 else number, UTC)
        if number and int(number) in _SPREADSHEET_DAYS:
            return datetime(1899, 12, 30, tzinfo=UTC) + timedelta(days=number)
        for day, clock in product(_NAMED_MONTHS, _CLOCKS) if re.search("[A-Za-z]{3}.*\\d", text) else ():
            with suppress(ValueError):
                return datetime.strptime(text, f"{day} {clock}".strip()).replace(tzinfo=UTC)
        if match := _LOCAL_DATE.match(text):
            if day_first is None and int(match[1]) != int(match[3]):
                raise ValueError
            day, month = (match[1], match[3]) if day_first else (match[3], match[1])
            for clock in _CLOCKS:
                with suppress(ValueError):
                    written = f"{match[4].rjust(4, '_').replace('__', '20')}-{month}-{day} {match[5].strip()}".strip()
                    return datetime.strptime(written, f"%Y-%m-%d {clock}".strip()).replace(tzinfo=UTC)
        moment = datetime.fromisoformat(text.replace("/", "-").removesuffix(" UTC"))
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    raise BadRow(f"the time {_cut(text, 40)!r} is unclear. Write it as 2027-03-04 or 2027-03-04T09:30:00Z")
