"""One attempt at a sample as it is played, written down as spans in the GenAI conventions."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple
from urllib.parse import quote

from misstep.model import jsontext
from misstep.model.telemetry import STATUS_ERROR, Attributes, Span
from misstep.otlp.export import Export
from misstep.suites.messages import Turns
from misstep.suites.sample import Sample

SCOPE = "misstep.suites"


class Attempt(NamedTuple):
    sample: Sample
    trial: int = 0
    model: str | None = None

    @property
    def key(self) -> tuple[str, int, str | None]:
        return self.sample.id, self.trial, self.model


class RecordedCall(NamedTuple):
    id: str
    tool: str
    arguments: str


@dataclass
class RecordedTurn:
    text: str
    span: Span
    reply: str | None = None

    @property
    def traceparent(self) -> str:
        return f"00-{self.span.trace_id}-{self.span.span_id}-01"


def _new_conversation_id() -> str:
    return f"suite-{secrets.token_hex(8)}"


@dataclass
class Recording:
    attempt: Attempt
    labels: Attributes
    """What becomes the trajectory's metadata."""
    service: str
    environment: str
    deadline: float
    conversation_id: str = field(default_factory=_new_conversation_id)
    turns: list[RecordedTurn] = field(default_factory=list)
    messages: Turns = field(default_factory=list)
    """As the agent wrote them, where the target sees that."""
    agent_state: dict[str, Any] | None = None
    emitted: Export = field(default_factory=Export)
    """What the agent's own instrumentation sent."""
    model: str | None = None
    instructions: str | None = None
    tools: list[Any] = field(default_factory=list)
    trace_ids: list[str] = field(default_factory=list)
    """Of every turn that was begun, in earlier tries too."""
    _spans: list[Span] = field(default_factory=list)
    _history: list[dict[str, Any]] = field(default_factory=list)
    _latest_ns: int = 0

    @property
    def sample(self) -> Sample:
        return self.attempt.sample

    @property
    def shows_work(self) -> bool:
        return bool(self._spans or self.emitted.spans or any(turn.reply for turn in self.turns))

    def seconds_left(self) -> float:
        if (left := self.deadline - time.monotonic()) <= 0:
            raise TimeoutError
        return left

    @contextmanager
    def clock_stopped(self) -> Iterator[None]:
        """For time that is not the agent's."""
        began = time.monotonic()
        yield
        self.deadline += time.monotonic() - began

    def start_over(self) -> None:
        """As a new conversation, with the time that the first one took given back."""
        self.deadline += (time.time_ns() - self.turns[0].span.start_ns) / 1e9 if self.turns else 0
        self.conversation_id, self.emitted = _new_conversation_id(), Export()
        self.turns, self.messages, self._spans, self._history = [], [], [], []

    @contextmanager
    def turn(self, text: str) -> Iterator[RecordedTurn]:
        turn = RecordedTurn(
            text, Span(secrets.token_hex(16), secrets.token_hex(8), name="invoke_agent", start_ns=self._now())
        )
        self.turns.append(turn)
        self.trace_ids.append(turn.span.trace_id)
        self._history.append(_message("user", _text(text)))
        try:
            yield turn
        except BaseException as error:
            turn.span.status_code, turn.span.status_message = STATUS_ERROR, str(error) or type(error).__name__
            raise
        finally:
            turn.span.end_ns = self._now()

    def describe_turn(self) -> dict[str, Any]:
        """What a user's own agent is told about the turn under way."""
        earlier = [(("user", turn.text), ("assistant", turn.reply or "")) for turn in self.turns[:-1]]
        history = [{"role": role, "content": content} for pair in earlier for role, content in pair]
        return {
            "input": self.turns[-1].text,
            "history": history,
            "messages": [*history, {"role": "user", "content": self.turns[-1].text}],
            "conversation_id": self.conversation_id,
            "case_id": self.sample.id,
            "trial": self.attempt.trial,
            "locale": self.labels.get("locale"),
        } | self.sample.model_dump(include={"context", "reference_time", "tool_results", "agent_args"})

    def trace_headers(self) -> dict[str, str]:
        carried = {"misstep.case_id": self.sample.id, "gen_ai.conversation.id": self.conversation_id}
        baggage = ",".join(f"{key}={quote(value, safe='')}" for key, value in carried.items())
        return {"traceparent": self.turns[-1].traceparent, "baggage": baggage}

    def model_call(
        self,
        text: str | None,
        calls: Sequence[RecordedCall],
        usage: tuple[Any, Any] = (None, None),
        hosted: Sequence[Any] = (),
    ) -> None:
        """`hosted` items open the answer as the provider gave them, so that assembly makes a step or a gap of each."""
        parts = [_text(text or "")] * bool(text or not calls)
        parts += [{"type": "tool_call", "id": id, "name": tool, "arguments": given} for id, tool, given in calls]
        answer = _message("assistant", *hosted, *parts)
        self._child(
            "chat",
            {
                "request.model": self.model,
                "system_instructions": self.instructions and [_text(self.instructions)],
                "tool.definitions": self.tools or None,
                "input.messages": self._history,
                "output.messages": [answer | {"finish_reason": "tool_call" if calls else "stop"}],
                "usage.input_tokens": usage[0],
                "usage.output_tokens": usage[1],
            },
        )
        self._history.append(answer)

    def tool_run(self, call: RecordedCall, result: str, failed: bool = False) -> None:
        facts = {"name": call.tool, "call.id": call.id, "call.arguments": call.arguments, "call.result": result}
        span = self._child("execute_tool", {f"tool.{key}": value for key, value in facts.items()})
        span.status_code = STATUS_ERROR * failed
        self._history.append(_message("tool", {"type": "tool_call_response", "id": call.id, "response": result}))

    def adopt(self, export: Export, turn: RecordedTurn) -> None:
        """Take the agent's spans. Those that ignored the trace context are moved under the turn."""
        ours = {each.span.trace_id for each in self.turns}
        for span in export.spans:
            span.resource = self._with_a_service(span.resource)
            if span.trace_id not in ours:
                span.trace_id, span.parent_span_id = turn.span.trace_id, span.parent_span_id or turn.span.span_id
        for record in export.logs:
            record.resource = self._with_a_service(record.resource)
            if record.trace_id and record.trace_id not in ours:
                record.trace_id = turn.span.trace_id
        self.emitted.spans += export.spans
        self.emitted.logs += export.logs

    def own_spans(self) -> list[Span]:
        theirs = next((span.resource for span in self.emitted.spans), {})
        named = self._with_a_service({key: theirs[key] for key in ("service.name", "service.version") if key in theirs})
        resource = named | {"deployment.environment.name": self.environment}
        roots = [replace(turn.span, attributes=self._attributes(turn)) for turn in self.turns]
        return [replace(span, resource=resource, scope=SCOPE) for span in (*roots, *self._spans)]

    def _with_a_service(self, resource: Attributes) -> Attributes:
        is_unnamed = str(resource.get("service.name", "unknown_service")).startswith("unknown_service")
        return resource | {"service.name": self.service} if is_unnamed else resource

    def _attributes(self, turn: RecordedTurn) -> Attributes:
        labels = self.labels | {"case_id": self.sample.id, "trial": self.attempt.trial}
        labels |= {"conversation_id": self.conversation_id, "reference_time": self.sample.reference_time}
        told = {
            "conversation.id": self.conversation_id,
            "input.messages": [_message("user", _text(turn.text))],
            "output.messages": [_message("assistant", _text(turn.reply))] if turn.reply else None,
        }
        known = {"context": jsontext.dumps(self.sample.context)} if self.sample.context else {}
        return known | _gen_ai("invoke_agent", told) | {f"misstep.{k}": v for k, v in labels.items() if v is not None}

    def _child(self, operation: str, facts: dict[str, Any]) -> Span:
        root = self.turns[-1].span
        start, end = self._latest_ns + 1, self._now()
        span = Span(root.trace_id, secrets.token_hex(8), root.span_id, operation, start, end, _gen_ai(operation, facts))
        self._spans.append(span)
        return span

    def _now(self) -> int:
        self._latest_ns = max(time.time_ns(), self._latest_ns + 2000)
        return self._latest_ns


def _gen_ai(operation: str, facts: dict[str, Any]) -> Attributes:
    return {
        f"gen_ai.{key}": value if isinstance(value, int) else _written(value)
        for key, value in (facts | {"operation.name": operation}).items()
        if value is not None
    }


def _written(value: Any) -> str:
    return jsontext.clean_text(value) if isinstance(value, str) else jsontext.dumps(value)


def _message(role: str, *parts: dict[str, Any]) -> dict[str, Any]:
    return {"role": role, "parts": list(parts)}


def _text(content: str) -> dict[str, Any]:
    return {"type": "text", "content": content}
