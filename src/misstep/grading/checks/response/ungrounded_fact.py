from collections.abc import Iterator

from misstep.grading.check import Blame, Clean, Fault, Guess, Outcome, Unknown, check
from misstep.grading.checks.argument_faults import shown
from misstep.grading.facts.facts import Facts
from misstep.grading.facts.replies.grounding import Grounding
from misstep.model.grade import Basis, Layer
from misstep.model.trajectory import Step


@check(
    Layer.RESPONSE,
    Basis.INFERRED,
    title="The reply states an id, amount or date that nothing supports",
    blame=Blame(symptom_of=("unfaithful_action_claim",)),
)
def ungrounded_fact(facts: Facts) -> Iterator[Outcome]:
    """A reply states an id, amount, date or time that nothing supports.

    **What it finds.** A fact that is not in a tool result, the user's words or the context, and does not follow from
    them by ordinary arithmetic. Dates and times count only in a reply that reports on a call. Questions, offers,
    denials, examples and estimates are not statements, nor are code, drafts and times that the agent proposes. A
    technical name such as SHA256 is no id. After an empty result this is `fabricated_on_empty`. An id is an error. So
    is a value that the reply's own arithmetic does not give, a total that is one digit off, and a value that stands in
    for one which this turn's call holds. An amount stands in for another only if the sentence names its key, or if
    each is the only one. The rest is a warning, since it may be general knowledge or worked out in a way not tried.

    **When it abstains.** An amount may be general knowledge or a sum of many known ones, a time may have been converted
    between zones, the language has no locale pack, or an earlier message or result is missing from the trace.

    **How to mend it.** Have a tool return the figure, and tell the agent to quote it. Record retrieved documents and
    other context in the trace, so that facts taken from them can be found.
    """
    for position, grounding in facts.stated_values.items():
        yield from (Unknown(position, reason) for reason in dict.fromkeys(grounding.doubts))
        if not grounding.unsupported:
            if grounding.supported:
                yield Clean(position)
        elif not grounding.after_nothing:
            yield _fault(facts.conversation.at(position), grounding)


def _fault(reply: Step, grounding: Grounding) -> Fault:
    values = sorted(grounding.unsupported, key=lambda value: not value.is_contradicted)
    first, stated = values[0], ", ".join(shown(value.text) for value in values[:3])
    evidence = [value.quote(reply).evidence(f"an unsupported {value.noun}") for value in values]
    if first.is_miscalculated:
        message = f"The reply states {shown(first.text)}, which its own figures do not give."
    elif first.in_the_call:
        message = f"The reply states {shown(first.text)}, where the call has {shown(first.in_the_call.text)}."
        evidence.append(first.in_the_call.evidence("what the call has"))
    else:
        message = f"The reply states {stated}, which nothing before it supports."
    return Fault(
        reply.position,
        message,
        evidence,
        basis=Basis.OBSERVED if first.is_contradicted else None,
        guess=Guess.ID_IN_A_REPLY if any(value.noun == "id" for value in values) else None,
        follows=grounding.follows,
        value=first.text,
    )
