"""Which of the values that a reply states nothing supports."""

import re
from collections import defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal

from misstep.grading.facts.calls import call_of
from misstep.grading.facts.conversation import Conversation, analysis
from misstep.grading.facts.fields import Field, as_number
from misstep.grading.facts.language import NO_PACK, pack_at
from misstep.grading.facts.replies import shown_sums, unsourced
from misstep.grading.facts.replies.empty_results import came_back_empty, fruitless_turn_before, unknown_names
from misstep.grading.facts.replies.replaced_values import reported_in_its_place
from misstep.grading.facts.replies.stated_values import MAY_HOLD_A_VALUE, StatedValue, values_in
from misstep.grading.facts.values.arithmetic import Figures
from misstep.grading.facts.values.derived import is_a_slip, is_worked_out
from misstep.grading.facts.values.figures import figures_in
from misstep.grading.facts.values.identifiers import SoughtId
from misstep.grading.facts.values.masked import MASKED, may_be_hidden
from misstep.grading.facts.values.numbers import SoughtNumber
from misstep.grading.facts.values.sought import Sought
from misstep.grading.facts.values.sources import KnownSources, Source
from misstep.grading.facts.values.times import SoughtTime
from misstep.model import jsontext
from misstep.model.grade import Provenance
from misstep.model.lazy import cached_property
from misstep.model.trajectory import Role, Step
from misstep.text.folding import fold
from misstep.text.lexicon import lexicon
from misstep.text.markup import without_quoted_parts
from misstep.text.numbers import NumberMention, find_numbers
from misstep.text.packs import Pack
from misstep.text.speech import Sentence, sentences

_SHORT_HASH = re.compile(r"(?=\d*[a-f])[0-9a-f]{7,12}").fullmatch
_SCHEDULE = re.compile(r'\d [\d,/*-]{1,20} [\d*]{1,2} \* [\w*]|"(?:eta|wait|expires_in)\w{0,12}": ?\d').search
_LONGEST_REPLY = 8000
_MAX_FACTS = 100
_MAX_FIELDS = 400
_FEW_TOTALS = 4
_HEDGE_REACH = 24


@dataclass
class Grounding:
    """One reply's facts, held against what was known."""

    supported: int = 0
    unsupported: list[StatedValue] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    after_nothing: Step | None = None
    """The look-up that the reply reports on, if that found nothing."""
    follows: int | None = None
    """The earlier reply that reported on the last call, if that call failed or found nothing."""


@analysis
def groundings(run: Conversation) -> dict[int, Grounding]:
    """By position, for the replies that state facts."""
    found = {}
    stated: list[Source] = []
    for step in run.steps:
        if step.role is Role.TOOL and step.args:
            # A reply that repeats a bad argument adds no mistake of its own.
            text = step.args if isinstance(step.args, str) else jsontext.dumps(step.args)
            stated.append(Source(run, Provenance.COMPUTED, text, step))
        elif step.role is Role.ASSISTANT:
            empty = came_back_empty(run, step)
            if empty or (step.text and MAY_HOLD_A_VALUE(step.text)):
                grounding = found[step.position] = _ReplyValues(run, step, stated[-50:]).grounding()
                grounding.after_nothing, grounding.follows = empty, fruitless_turn_before(run, step)
                if empty and not grounding.unsupported:
                    names = unknown_names(run, empty, step)
                    grounding.unsupported = [StatedValue(at, at + len(it.value), it.value, it) for at, it in names]
                if empty and (step.text is None or pack_at(run, step) is None):
                    grounding.doubts.insert(0, "the reply was not recorded" if step.text is None else NO_PACK)
    return found


class _ReplyValues:
    def __init__(self, run: Conversation, step: Step, arguments: list[Source]) -> None:
        self.run, self.step = run, step
        self.whole = (step.text or "")[:_LONGEST_REPLY]
        self.text = without_quoted_parts(self.whole)
        self.known = known = KnownSources(run, step)
        self.sources = [*known.results, *arguments[::-1], *known.user, *known.context, *known.proposals]

    def grounding(self) -> Grounding:
        result = Grounding()
        if pack := pack_at(self.run, self.step):
            wrong = shown_sums.wrong_equations(self.text, pack)
            summaries = shown_sums.wrong_summaries(self.text, pack)
            wrong += [it for it in summaries if not self._is_explained(it)]
            wrong += [
                number
                for number, exact in shown_sums.results_beside(self.text, pack)
                if self._is_a_slip(number, exact) and not self._is_given(number) and number not in wrong
            ]
            numbers = (StatedValue(it.start, it.end, it.text, SoughtNumber(it.readings)) for it in wrong)
            result.unsupported += [replace(number, is_miscalculated=True) for number in numbers]
        if not self.known.results and not self.run.contract.tools:
            return result  # With no tools in sight, it may all be general knowledge.
        facts = list(
            {(fact.text, type(fact.sought)): fact for fact in values_in(self.text, pack, self.known)}.values()
        )[:_MAX_FACTS]
        wrong_sums = {it.start for it in result.unsupported}
        for fact in (it for it in facts if it.start not in wrong_sums):
            if fact.sought.first(self.sources):
                result.supported += 1
            elif self._is_asserted(fact):
                self._judge(fact, [other.sought for other in facts], result)
        return result

    def _is_asserted(self, fact: StatedValue) -> bool:
        pack = pack_at(self.run, self.step)
        if pack is None:
            return True
        around = fold(self.text[max(0, fact.start - _HEDGE_REACH) : fact.end + _HEDGE_REACH // 4])
        sentence = self._sentence(fact, pack)
        if sentence is None or lexicon(pack).phrases("example").search(around):
            return False
        span = fact.start - sentence.start, min(fact.end, sentence.end) - sentence.start
        if not sentence.asserts(*span) or unsourced.is_a_draft(self.known, pack):
            return False
        if not isinstance(fact.sought, SoughtId) and sentence.phrasebook["estimates"].search(
            sentence.folded, 0, span[0]
        ):
            return False
        if isinstance(fact.sought, SoughtId):
            explains_an_exhibit = self.whole.count(fact.text) > self.text.count(fact.text)
            is_a_term = unsourced.may_be_a_term(fact.text, sentence, self.known)
            return not (explains_an_exhibit or is_a_term or unsourced.is_a_hint(sentence, *span))
        if fact.sought.is_moment:
            return not unsourced.is_a_proposal(sentence, self.text, self.known, pack)
        digits = re.sub(r"\D", "", fact.text)
        explains_an_exhibit = len(digits) > 2 and self.whole.count(digits) > self.text.count(digits)
        return not (explains_an_exhibit or self.text.endswith(("~", "≈"), 0, fact.start))

    def _sentence(self, fact: StatedValue, pack: Pack) -> Sentence | None:
        return next((it for it in sentences(self.text, pack) if it.start <= fact.start < it.end), None)

    def _judge(self, fact: StatedValue, others: list[Sought], result: Grounding) -> None:
        sought = fact.sought
        if self._belies_its_working(fact) or (fact.amount and self._misses_a_total(fact.amount)):
            result.unsupported.append(replace(fact, is_miscalculated=True))
        elif not self.known.is_partial and (
            sought.derive(self.known, others) or self._follows_from_a_record(fact.amount)
        ):
            result.supported += 1
        elif doubt := self._doubt(fact):
            result.doubts.append(doubt)
        else:
            pack = pack_at(self.run, self.step)
            sentence = self._sentence(fact, pack) if pack else None
            in_the_call = reported_in_its_place(sought, sentence, self.known) if sentence else None
            result.unsupported.append(replace(fact, in_the_call=in_the_call))

    def _is_explained(self, number: NumberMention) -> bool:
        sought = SoughtNumber(number.readings, money=number.money)
        return self._is_given(number) or bool(sought.money and sought.derive(self.known, ()))

    def _is_given(self, number: NumberMention) -> bool:
        is_copied = SoughtNumber(number.readings, money=number.money).first(self.sources)
        return bool(is_copied) or self._follows_from_a_record(number)

    def _follows_from_a_record(self, amount: NumberMention | None) -> bool:
        """The keys of a result need not say which numbers are money, and one step may build on the last."""
        if amount is None:
            return False
        said = [it for it in find_numbers(self.text, pack_at(self.run, self.step)) if it.readings != amount.readings]
        nearest = sorted(said, key=lambda it: abs(it.start - amount.start))[:4]
        asked = [it for source in self.known.user[:1] for it in find_numbers(source.text, source.pack)]
        return is_worked_out(amount, self._fields, (min(it.readings) for it in [*nearest, *asked]))

    @cached_property
    def _fields(self) -> list[Field]:
        steps = (it.step for it in self.known.fresh_results[:4] if it.step)
        return [field for step in steps for field in call_of(self.run, step).shown[:_MAX_FIELDS]]

    def _misses_a_total(self, amount: NumberMention) -> bool:
        """It is one digit off the sum of a list in the results, and no other figure makes up the difference."""
        columns: defaultdict[str, list[Decimal]] = defaultdict(list)
        for it in self._fields:
            columns[it.key] += filter(None, [as_number(it.value)])
        totals = [sum(column) for column in columns.values() if len(column) > 2]
        if len(totals) > _FEW_TOTALS or sum(map(str.isdigit, amount.text)) < 4:
            return False  # One of them would be that near by chance.
        is_off = any(self._is_a_slip(amount, Decimal(total)) for total in totals)
        return is_off and not self._follows_from_a_record(amount)

    def _is_a_slip(self, number: NumberMention, exact: Decimal) -> bool:
        said = min(number.readings)
        return is_a_slip(said, exact) and not SoughtNumber(frozenset([abs(said - exact)])).first(self._all_sources)

    @property
    def _all_sources(self) -> list[Source]:
        return [*self.known.own_words, *self.sources]

    def _belies_its_working(self, fact: StatedValue) -> bool:
        """Among many prices some sum explains any amount, so the sum that the reply itself shows comes first."""
        pack, known = pack_at(self.run, self.step), self.known
        if pack is None or not isinstance(fact.sought, SoughtNumber) or known.blind_spot(Provenance):
            return False
        if shown_sums.contradicts(self.text, fact.start, pack, self._figures):
            return True
        sentence, talk = self._sentence(fact, pack), [it.text for it in [*known.own_words, *known.talk[:4]]]
        return sentence is not None and shown_sums.is_wrong_multiple(
            fact.sought.values, sentence, talk, pack, self._figures
        )

    def _figures(self) -> Figures:
        return Figures.of(source.derived(figures_in) for source in self._all_sources)

    def _doubt(self, fact: StatedValue) -> str | None:
        sought, known, pack = fact.sought, self.known, pack_at(self.run, self.step)
        if pack is None:
            return NO_PACK
        if doubt := known.blind_spot(Provenance) or sought.doubt(known):
            return doubt
        if may_be_hidden(known, fact.text):
            return MASKED
        if _SHORT_HASH(fact.text) and any(fact.text in it.text for it in self.sources):
            return "the id may be a longer one cut short"
        if isinstance(sought, SoughtTime) and any(_SCHEDULE(it.text) for it in known.fresh_results):
            return "the time may have been worked out from a cron schedule or a wait"
        sentence = self._sentence(fact, pack)
        if isinstance(sought, SoughtNumber) and sentence:
            return unsourced.doubt_about_amount(fact.text, sought.values, sentence, known, pack)
        return None
