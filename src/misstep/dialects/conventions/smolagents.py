"""smolagents under OpenInference: it retells calls and results as prose, and a code agent answers in code."""

import re
from dataclasses import replace

from misstep.dialects.dialect import Dialect
from misstep.dialects.events import CALL, RESULT, TEXT, USER, Item, Reading, SpanKind
from misstep.dialects.payloads.parts import read_call
from misstep.dialects.payloads.values import structured
from misstep.model.telemetry import Span

_SCOPE = "openinference.instrumentation.smolagents"
_TASK, _CALLS, _ERROR = "New task:\n", "Calling tools:\n", "Error:\n"
_OBSERVATIONS = ("Observation:", "Call id: ", _ERROR)
_RETRY_ADVICE = "\nNow let's retry:"
_CODE = re.compile(r'<code>|```(?:py|python|tool_code)?\n|^\s*\{\s*"thought"\s*:')


def read(span: Span, reading: Reading) -> None:
    if reading.kind is SpanKind.AGENT:
        reading.agent = reading.agent or span.name.removesuffix(".run")


def reword(items: list[Item]) -> list[Item]:
    return [reworded for item in items for reworded in _reworded(item)]


def _reworded(item: Item) -> list[Item]:
    text = item.text
    if text is None:
        return [item]
    if item.kind is TEXT:
        said, _, listed = text.partition(_CALLS)
        calls = structured(listed.strip())
        read = [read_call(call) for call in calls if type(call) is dict] if type(calls) is list else []
        # What the code does shows in the tool spans.
        spoken = [replace(item, text=said)] if said.strip() and not _CODE.search(said) else []
        return [*spoken, *(call for call in read if call.kind is CALL and call.tool != "python_interpreter")]
    if item.kind is not USER and item.kind is not RESULT:
        return [item]
    # Neighbouring messages in the user's role reach the model as one.
    before, marker, task = text.rpartition(_TASK) if text.startswith((_TASK, *_OBSERVATIONS)) else ("", "", text)
    observed = before if marker else task
    if not marker and not observed.startswith(_OBSERVATIONS):
        return [item]
    items = [replace(item, kind=USER, text=task)] if marker else []
    if observed.startswith(("Call id: ", _ERROR)) and _ERROR in observed:
        items.insert(0, Item(RESULT, observed.partition(_ERROR)[2].partition(_RETRY_ADVICE)[0], failed=True))
    elif observed.startswith(_OBSERVATIONS):
        items.insert(0, Item(RESULT, observed.partition("Observation:")[2].strip(), cut=item.cut))
    return items


DIALECT = Dialect(
    name="smolagents",
    read=read,
    recognizes=lambda span: span.scope == _SCOPE,
    guess_scope=lambda span: _SCOPE if "smolagents.max_steps" in span.attributes else None,
    namespaces=("smolagents.",),
    reword=reword,
)
