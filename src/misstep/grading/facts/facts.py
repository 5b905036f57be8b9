"""All that is known of one conversation. Each part is read when it is first asked for, and only once."""

from misstep.grading.facts import availability, errors, language, loops, questions, request_handling
from misstep.grading.facts.arguments import leaves, tracing
from misstep.grading.facts.arguments.origin import Origin
from misstep.grading.facts.arguments.other_outcomes import OtherOutcome, other_outcomes
from misstep.grading.facts.calls import Call, call_of, calls_of
from misstep.grading.facts.consents import Consent, consent_to
from misstep.grading.facts.conversation import Conversation
from misstep.grading.facts.endings import PrintedCall, TurnEnd, printed_call, turn_ends
from misstep.grading.facts.misreadings.finding import misreadings
from misstep.grading.facts.misreadings.reply import Misreading
from misstep.grading.facts.quoting import Quote
from misstep.grading.facts.replies import action_claims, failure_reports
from misstep.grading.facts.replies.grounding import Grounding, groundings
from misstep.grading.facts.replies.owed_values import OwedValue, owed_values
from misstep.grading.facts.replies.value_mentions import phrase_in
from misstep.grading.facts.requests import Exchange, exchanges
from misstep.grading.facts.turns import why_unreadable
from misstep.model.contract import Contract
from misstep.model.lazy import cached_property
from misstep.model.trajectory import AgentSetup, Role, Step


class Facts:
    """What checks and rules read. A list holds the graded steps only, in order, unless it says otherwise."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.contract: Contract = conversation.contract
        self.agents: list[AgentSetup] = conversation.trajectory.agents
        self.replies: list[Step] = conversation.replies

    # Tools and their results

    @cached_property
    def calls(self) -> list[Call]:
        """Each with its tool's effect and its result: ok, empty, error, pending, denied or unknown."""
        return calls_of(self.conversation, self.conversation.calls)

    @cached_property
    def calls_with_history(self) -> list[Call]:
        return calls_of(self.conversation, [step for step in self.conversation.timeline if step.role is Role.TOOL])

    def call(self, step: Step) -> Call:
        return call_of(self.conversation, step)

    @property
    def errors(self) -> list[errors.ToolError]:
        """Each failed call, with its cause and whether it was made good."""
        return errors.tool_errors(self.conversation)

    @property
    def availability_lookups(self) -> list[availability.AvailabilityLookup]:
        """Each change that depends on a look-up, with what that look-up had shown."""
        return availability.availability_lookups(self.conversation)

    # Values

    @property
    def arguments(self) -> dict[int, list[leaves.Argument]]:
        """By position, for each call whose arguments were recorded in full."""
        return leaves.arguments(self.conversation)

    @property
    def origins(self) -> dict[int, list[Origin]]:
        """By position, where each of a call's values came from, and what the user wanted in its place."""
        return tracing.origins(self.conversation)

    @property
    def other_outcomes(self) -> list[OtherOutcome]:
        """The changes whose result shows another option than the user asked for, whatever their arguments were."""
        return other_outcomes(self.conversation)

    @property
    def stated_values(self) -> dict[int, Grounding]:
        """By position, the ids, amounts, dates and times that a reply states."""
        return groundings(self.conversation)

    @property
    def owed_values(self) -> list[OwedValue]:
        """The values that the Contract wants passed on to the user."""
        return owed_values(self.conversation)

    # Requests, proposals and consents

    @property
    def exchanges(self) -> list[Exchange]:
        """Each turn, earlier ones included, with the user's requests and their answer to the last proposal."""
        return exchanges(self.conversation)

    def consent_to(self, call: Call) -> Consent:
        return consent_to(self.conversation, call.step)

    @property
    def purposes(self) -> list[request_handling.CallPurpose]:
        return request_handling.purposes(self.conversation)

    @property
    def dropped_requests(self) -> list[request_handling.DroppedRequest]:
        return request_handling.dropped_requests(self.conversation)

    @property
    def undoings(self) -> list[tuple[Call, Call]]:
        return request_handling.undoings(self.conversation)

    @property
    def questions(self) -> list[questions.Question]:
        return questions.questions(self.conversation)

    # What replies claim

    @property
    def claims(self) -> list[action_claims.ActionClaim]:
        """Each action said to be done or promised: confirmed, contradicted or unverified."""
        return action_claims.action_claims(self.conversation)

    @property
    def reports(self) -> list[failure_reports.FailureReport]:
        """How each reply that follows a call tells of the calls that fell short."""
        return failure_reports.reports(self.conversation)

    @property
    def misreadings(self) -> dict[int, list[Misreading]]:
        """By position, where a reply differs from the result that it reports."""
        return misreadings(self.conversation)

    def why_unreadable(self, message: Step) -> str | None:
        return why_unreadable(self.conversation, message)

    def phrase_in(self, reply: Step, phrases: tuple[str, ...]) -> Quote | None:
        return phrase_in(self.conversation, reply, phrases)

    def language_of(self, reply: Step) -> language.ReplyLanguage | None:
        """None unless the Contract fixes a language and the reply is long enough to tell."""
        return language.reply_language(self.conversation, reply)

    # Endings and loops

    @property
    def endings(self) -> list[TurnEnd]:
        """How each turn ends: answered, handed in, handed over, interrupted, paused or cut off."""
        return turn_ends(self.conversation)

    def printed_call(self, reply: Step) -> PrintedCall | None:
        return printed_call(self.conversation, reply)

    @property
    def same_calls(self) -> list[loops.SameCalls]:
        return loops.same_calls(self.conversation)

    @property
    def handover_circles(self) -> list[loops.Loop]:
        return loops.handover_circles(self.conversation)

    @property
    def repeated_requests(self) -> list[loops.Loop]:
        return loops.repeated_requests(self.conversation)

    @property
    def repeated_replies(self) -> list[loops.Loop]:
        return loops.repeated_replies(self.conversation)

    @property
    def repeated_questions(self) -> list[loops.Loop]:
        return loops.repeated_questions(self.conversation)
