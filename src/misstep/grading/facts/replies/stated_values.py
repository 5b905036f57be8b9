"""The ids, amounts, dates and times that a reply states."""

import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate

from misstep.grading.facts.quoting import Quote, words_at
from misstep.grading.facts.replies import unsourced
from misstep.grading.facts.values.dates import SoughtDate
from misstep.grading.facts.values.identifiers import SoughtId
from misstep.grading.facts.values.numbers import SoughtNumber
from misstep.grading.facts.values.sought import Sought
from misstep.grading.facts.values.sources import KnownSources
from misstep.grading.facts.values.times import SoughtTime
from misstep.model.trajectory import Step
from misstep.text.dates import find_dates
from misstep.text.language import FALLBACK_LANGUAGE
from misstep.text.numbers import NumberMention, find_amounts
from misstep.text.packs import Pack
from misstep.text.times import find_times

_HAS_DIGIT = re.compile(r"\d").search
_ID = re.compile(
    r"(?<![A-Za-z0-9_@./\\-])(?:"
    r"[A-Za-z0-9_.+-]{1,64}@[A-Za-z0-9-]{1,63}(?:\.[A-Za-z]{2,12}){1,3}"
    r"|(?:\+\d{1,3}[ -]?)?(?:\(\d{2,4}\) ?|\d{2,4}-)\d{3,4}-?\d{4}"
    r"|(?=[A-Za-z_-]{0,24}\d)[A-Za-z0-9][A-Za-z0-9_-]{3,63}"
    r")(?![A-Za-z0-9_@-]|[.,:]\d)"
)
# Quantities with a unit, ranges, ordinals and dates are no ids.
_NOT_AN_ID = re.compile(
    r"\d+(?:-\d+){0,2}-?[a-z][A-Za-z-]*|\d{1,4}(?:-\d{1,4}){1,2}(?:T\d+)?|\d+x\d+|\d+[AP]M|\d+[KMGT](?:i?B|i)"
).fullmatch
_TWO_NUMBERS = re.compile(r"\D{0,12}\d+\W\d+\W?").fullmatch
_HOURS = re.compile(r"\d{1,2} ?h").fullmatch
_LINE = re.compile(r".+")
MAY_HOLD_A_VALUE = re.compile(r"[\d@]").search


@dataclass(slots=True)
class StatedValue:
    start: int
    end: int
    text: str
    sought: Sought
    amount: NumberMention | None = None
    in_the_call: Quote | None = None
    """What the call that the reply reports on gives in its place."""
    is_miscalculated: bool = False

    @property
    def noun(self) -> str:
        return self.sought.noun

    @property
    def is_contradicted(self) -> bool:
        return self.is_miscalculated or self.in_the_call is not None

    def quote(self, reply: Step) -> Quote:
        start = (reply.text or "").index(self.text, self.start)
        return words_at(reply, start, start + len(self.text))


def values_in(text: str, pack: Pack | None, known: KnownSources) -> Iterator[StatedValue]:
    """Only the lines that hold a digit or an address are read."""
    lines = [line for line in _LINE.finditer(text) if MAY_HOLD_A_VALUE(line[0])]
    starts = [0, *accumulate(len(line[0]) + 1 for line in lines)]
    for fact in _values_in_lines("\n".join(line[0] for line in lines), pack, known):
        index = bisect_right(starts, fact.start) - 1
        shift = lines[index].start() - starts[index]
        amount = fact.amount and replace(fact.amount, start=fact.start + shift, end=fact.end + shift)
        yield replace(fact, start=fact.start + shift, end=fact.end + shift, amount=amount)


def _values_in_lines(text: str, pack: Pack | None, known: KnownSources) -> Iterator[StatedValue]:
    money = find_amounts(text, pack)
    for number in money:
        # The M of "$3M" is left unread, so the figure alone says nothing.
        if any(number.readings) and not text.startswith(("M", "B"), number.end):
            sought = SoughtNumber(number.readings, money=True)
            yield StatedValue(number.start, number.end, number.text, sought, number)
    for found in _ID.finditer(text):
        is_money = any(it.start < found.end() and found.start() < it.end for it in money)
        if _is_id(found) and not is_money and not unsourced.is_common_name(found[0]):
            yield StatedValue(*found.span(), found[0], SoughtId(found[0]))
    if not known.fresh_results:
        return  # A reply that reports on no call may be proposing a day or an hour.
    days = find_dates(text, pack, known.today)
    for index, day in enumerate(days):
        # "17 on March 5" can be read in two ways, and "8.1." or "24/7" need not be a date at all.
        around = days[max(0, index - 1) : index + 2]
        readings = frozenset().union(*(it.readings for it in around if it.start < day.end and day.start < it.end))
        is_date = day.exact and day.readings and not day.relative and not _TWO_NUMBERS(day.text)
        if is_date and _HAS_DIGIT(day.text) and known.today not in readings:
            yield StatedValue(day.start, day.end, day.text, SoughtDate(readings))
    is_english = pack is not None and pack.language == FALLBACK_LANGUAGE
    for hour in find_times(text, pack):
        # 2h45m, and in English 18 h.
        is_a_length = "h" in hour.text and (text.startswith("m", hour.end) or (is_english and _HOURS(hour.text)))
        if hour.exact and _HAS_DIGIT(hour.text) and not is_a_length:
            # Emphasis sets the time apart from a neighbour that reads as part of it: "**1:00 PM** Lunch".
            written = next(filter(_HAS_DIGIT, hour.text.split("*"))).strip()
            yield StatedValue(hour.start, hour.end, written, SoughtTime(hour.readings))


def _is_id(found: re.Match[str]) -> bool:
    written = found[0]
    if written.isdecimal():
        return len(written) >= 6 or found.string[found.start() - 1 : found.start()] == "#"
    digits = sum(map(str.isdigit, written))
    if "@" in written or (digits >= 9 and not any(map(str.isalpha, written))):
        return True
    return not _NOT_AN_ID(written) and (digits >= 3 or (len(written) >= 6 and written.isalnum() and written.isupper()))
