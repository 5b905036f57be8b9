"""LlamaIndex under OpenInference: every method of a model class is an LLM span, and agents are named only in reprs."""

import re
from dataclasses import replace

from misstep.dialects.dialect import Dialect
from misstep.dialects.events import TEXT, Item, Reading, SpanKind
from misstep.model.telemetry import Span

_SCOPE = "openinference.instrumentation.llama_index"
_SPAN_NAME = re.compile(r"\w+\.(?:_prepare_chat_with_tools|a?(?:stream_)?(?:chat|complete)|a?predict|run_agent_step)")
_MODEL_METHODS = ("chat", "complete", "predict", "stream", "chat_with_tools", "predict_and_call")
_PRINTED = "assistant: "
_AGENT = re.compile(r"current_agent_name='([^']{1,100})'")


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    method = span.name.rpartition(".")[2]
    if attributes.get("openinference.span.kind") == "LLM":
        if method.startswith("_") or not method.endswith(_MODEL_METHODS):
            reading.kind = SpanKind.OTHER
    elif method == "run_agent_step" and (named := _AGENT.search(str(attributes.get("input.value"))[-300:])):
        reading.agent = named[1]


def reword(items: list[Item]) -> list[Item]:
    """A response that only `output.value` holds is the message as Python prints it."""
    if len(items) != 1 or items[0].kind is not TEXT or not (items[0].text or "").startswith(_PRINTED):
        return items
    text = (items[0].text or "").removeprefix(_PRINTED)
    return [replace(items[0], text=None if text in ("None", "") else text)]


def _guess_scope(span: Span) -> str | None:
    is_own = span.attributes.get("openinference.span.kind") in ("LLM", "CHAIN") and _SPAN_NAME.fullmatch(span.name)
    return _SCOPE if is_own and not span.name.islower() else None


DIALECT = Dialect(
    name="LlamaIndex",
    read=read,
    recognizes=lambda span: span.scope == _SCOPE,
    guess_scope=_guess_scope,
    rank=30,
    reword=reword,
)
