"""The conversation's own clock. The time of import or grading plays no part."""

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from misstep.grading.facts.conversation import Conversation, analysis
from misstep.grading.facts.language import available_packs
from misstep.model.trajectory import TIMES_ARE_UTC, Step
from misstep.text.dates import find_dates
from misstep.text.folding import fold
from misstep.text.lexicon import lexicon
from misstep.text.packs import Pack
from misstep.text.times import find_times

_YEAR = re.compile(r"(?:19|20)\d\d(?!\d)")
_MAX_YEARS_TRIED = 30
_LINE_REACH = 70
_CUE_REACH = 30
_OFFSET = re.compile(r"(?:\d:\d\d(?:\.\d+)?|UTC|GMT) ?([+-])(\d\d?):?(\d\d)?(?![\d:])")
_ZONE_NAME = re.compile(r"\b[A-Z][a-z]+/[A-Z][A-Za-z_/]+|(?<=\d)Z\b|\b[A-Z]{3,4}\b")
_HOURS_FROM_UTC = {"Z": 0, "UTC": 0, "GMT": 0, "EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8}
_HOURS_FROM_UTC |= {"PDT": -7, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "IDT": 3, "JST": 9, "KST": 9}
_WESTMOST, _EASTMOST = timedelta(hours=-8), timedelta(hours=10)
_SMALL_HOURS = time(4)


@dataclass(frozen=True, slots=True)
class _Stated:
    day: date
    hour: time | None
    zone: tzinfo | None


@analysis
def clock(run: Conversation) -> datetime | None:
    """When the conversation began, in its own zone: as the prompt states it, else as it was recorded."""
    recorded = next((step.time for step in run.steps if step.time), None) or run.trajectory.started_at
    stated = _stated(run)
    if stated is None:
        return recorded and _local(run, recorded)
    if stated.hour is None:
        return datetime.combine(stated.day, time(12), known_zone(run) or UTC)
    return _local(run, datetime.combine(stated.day, stated.hour, stated.zone))


def clock_at(run: Conversation, step: Step | None) -> datetime | None:
    """When one step took place. A conversation can run past midnight, and its history can be months old."""
    start = clock(run)
    first = next((step.time for step in run.steps[:3] if step.time), None)
    if step is None or start is None or step.time is None or first is None:
        return start
    try:
        return start + (_local(run, step.time) - _local(run, first))
    except OverflowError:
        return start


def other_todays(run: Conversation, step: Step | None) -> list[date]:
    """Days beside the clock's that the speaker may have taken for today."""
    now = clock_at(run, step)
    if now is None or not 1 < now.year < 9999:
        return []
    is_utc = run.trajectory.trace_ids or run.trajectory.metadata.get(TIMES_ARE_UTC) is True
    if known_zone(run) is None and _stated(run) is None and is_utc:
        # Spans and stored messages are in UTC, wherever the user is.
        return [day for shift in (_WESTMOST, _EASTMOST) if (day := (now + shift).date()) != now.date()]
    is_local = known_zone(run) is not None or _stated(run) is not None
    return [now.date() - timedelta(1)] if is_local and time(0) < now.time() < _SMALL_HOURS else []


@analysis
def known_zone(run: Conversation) -> tzinfo | None:
    """The Contract's zone, else the prompt's."""
    stated = _stated(run)
    return _zone_named(run.contract.timezone or "") or (stated.zone if stated else None)


def _local(run: Conversation, moment: datetime) -> datetime:
    zone = known_zone(run)
    if moment.tzinfo is None:
        return moment.replace(tzinfo=zone or UTC)
    return moment.astimezone(zone) if zone and 1 < moment.year < 9999 else moment


@analysis
def _stated(run: Conversation) -> _Stated | None:
    known = tuple(available_packs(run).values())
    prompts = [prompt for agent in run.trajectory.agents for prompt in agent.instructions]
    if isinstance(reference := run.trajectory.metadata.get("reference_time"), str):
        prompts.insert(0, f"The current time is {reference}.")
    return next(filter(None, (_stated_in(prompt, known) for prompt in prompts)), None)


@lru_cache(maxsize=32)
def _stated_in(prompt: str, known: tuple[Pack, ...]) -> _Stated | None:
    """A date with its year, soon after words such as "today is". Any other date in a prompt is about something else."""
    for year, _ in zip(_YEAR.finditer(prompt), range(_MAX_YEARS_TRIED), strict=False):
        before = prompt[max(0, year.start() - _LINE_REACH) : year.start()].rpartition("\n")[2]
        line = before + prompt[year.start() : year.end() + _LINE_REACH].partition("\n")[0]
        for pack in known:
            if stated := _read_line(line, len(before), pack):
                return stated
    return None


def _read_line(line: str, year_at: int, pack: Pack) -> _Stated | None:
    words = lexicon(pack)
    lead = fold(line[:year_at]).replace("_", " ").replace("*", "")
    cues = list(words.phrases("states_time").finditer(lead))
    label = words.phrases("labels_time").match(lead.lstrip(" -#<[\"'"))
    if not cues and not label:
        return None
    cue_end = cues[-1].end() if cues else 0
    for mention in find_dates(line, pack, None):
        if mention.start <= year_at < mention.end and len(mention.readings) == 1:
            if mention.start - cue_end > _CUE_REACH or ". " in lead[cue_end : mention.start]:
                return None
            near = line[cue_end : mention.end + _CUE_REACH + 10]
            # A stated time is on the 24-hour clock unless it says otherwise, so 12:11 is just after noon.
            exact = (found.readings for found in find_times(near, pack) if found.exact)
            hours = [min(readings, key=lambda hour: hour.hour or 24) for readings in exact]
            return _Stated(min(mention.readings), hours[0] if hours else None, _zone_in(near))
    return None


def _zone_in(text: str) -> tzinfo | None:
    for name in _ZONE_NAME.findall(text):
        if "/" in name and (zone := _zone_named(name)):
            return zone
    if (offset := _OFFSET.search(text)) and int(offset[2]) <= 14 and int(offset[3] or 0) < 60:
        return timezone(timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)) * int(f"{offset[1]}1"))
    hours = [_HOURS_FROM_UTC[name] for name in _ZONE_NAME.findall(text) if name in _HOURS_FROM_UTC]
    return timezone(timedelta(hours=hours[0])) if hours else None


def _zone_named(name: str) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        return None
