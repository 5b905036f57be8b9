"""One conversation with a model, as each of OpenAI's two APIs writes it."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from misstep.model import jsontext
from misstep.suites import messages
from misstep.suites.recording import RecordedCall
from misstep.suites.targets.target import TargetError

Json = dict[str, Any]

LENGTH, CONTENT_FILTER = "length", "content_filter"


class ModelAnswer(NamedTuple):
    texts: list[str]
    calls: list[RecordedCall]
    tokens: tuple[Any, Any]
    cut_by: str | None
    """Why the model did not finish, if it did not."""
    hosted: Sequence[Json] = ()
    """What came before `texts` and `calls`: the provider's own items, and what the model said between them."""


class ChatApi(ABC):
    path: str
    answer_name: str

    def __init__(self, instructions: str) -> None:
        self._items: list[Any] = [{"role": "system", "content": instructions}] * bool(instructions)

    def add_user(self, text: str) -> None:
        self._items.append({"role": "user", "content": text})

    @abstractmethod
    def add_result(self, call: RecordedCall, result: str) -> None: ...

    @abstractmethod
    def request(self, params: Json, tools: list[Json]) -> Json: ...

    @abstractmethod
    def add_answer(self, body: Json) -> ModelAnswer:
        """A body of another shape raises LookupError, TypeError or AttributeError."""

    def _call(self, id: Any, function: Json, at: int) -> RecordedCall:
        arguments = function.get("arguments") or "{}"
        written = arguments if isinstance(arguments, str) else jsontext.dumps(arguments)
        return RecordedCall(str(id or f"call_{len(self._items)}_{at}"), str(function["name"]), written)


class ChatCompletions(ChatApi):
    path, answer_name = "/chat/completions", "chat completion"

    def add_result(self, call: RecordedCall, result: str) -> None:
        self._items.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def request(self, params: Json, tools: list[Json]) -> Json:
        return params | {"messages": self._items} | ({"tools": tools} if tools else {})

    def add_answer(self, body: Json) -> ModelAnswer:
        choice, usage = body["choices"][0], body.get("usage") or {}
        message, finish = choice["message"], choice.get("finish_reason")
        text = messages.text_of(message.get("content") or message.get("refusal"))
        asked = message.get("tool_calls") or ()
        calls = [self._call(each.get("id"), each["function"], at) for at, each in enumerate(asked)]
        # Servers attach things that they need back, such as signatures of the model's reasoning.
        echoed = {key: value for key, value in message.items() if value} | {"role": "assistant"}
        echoed["content"] = text or (None if calls else "")
        if calls:
            echoed["tool_calls"] = [
                given | {"id": id, "type": "function", "function": {"name": tool, "arguments": arguments}}
                for given, (id, tool, arguments) in zip(asked, calls, strict=True)
            ]
        self._items.append(echoed)
        tokens = usage.get("prompt_tokens"), usage.get("completion_tokens")
        return ModelAnswer(
            [text] if text else [], calls, tokens, finish if finish in (LENGTH, CONTENT_FILTER) else None
        )


class Responses(ChatApi):
    """Each request holds the whole conversation, so the server need keep nothing."""

    path, answer_name = "/responses", "Responses API answer"
    _limit: Any = None

    def add_result(self, call: RecordedCall, result: str) -> None:
        self._items.append({"type": "function_call_output", "call_id": call.id, "output": result})

    def request(self, params: Json, tools: list[Json]) -> Json:
        # Unless told otherwise, this API makes a schema strict, and with that every optional argument required.
        flat = [{"type": "function", "strict": False, "parameters": None} | tool["function"] for tool in tools]
        params = _for_responses(params)
        self._limit = params.get("max_output_tokens")
        offered = [*flat, *(params.get("tools") or ())]
        return {"store": False} | params | {"input": self._items} | ({"tools": offered} if offered else {})

    def add_answer(self, body: Json) -> ModelAnswer:
        if (status := body.get("status")) not in (None, "completed", "incomplete"):
            cause = (body.get("error") or {}).get("message") or "no cause was given"
            raise TargetError(f"the response has the status {status!r}: {cause}"[:400])
        texts: list[str] = []
        calls, echoed, hosted = [], [], []
        for at, item in enumerate(body["output"]):
            if item["type"] == "message":
                texts.append("".join(part.get("text") or part.get("refusal") or "" for part in item["content"]))
            elif item["type"] == "function_call":
                calls.append(call := self._call(item.get("call_id"), item, at))
                item = item | {"call_id": call.id, "arguments": call.arguments}
            elif item["type"] not in ("reasoning", "mcp_list_tools"):
                hosted += [*({"type": "text", "content": text} for text in texts), item]
                texts = []
            echoed.append(item)  # reasoning too, or the model would lose its train of thought at each call
        self._items += echoed
        usage, cut_by = body.get("usage") or {}, None
        if status == "incomplete":
            reason = (body.get("incomplete_details") or {}).get("reason") or status
            cut_by = LENGTH if reason == "max_output_tokens" else reason
        elif self._limit and usage.get("output_tokens") == self._limit:  # llama.cpp calls a cut answer completed
            cut_by = LENGTH
        tokens = usage.get("input_tokens"), usage.get("output_tokens")
        return ModelAnswer([*filter(None, texts)], calls, tokens, cut_by, hosted)


def _for_responses(params: Json) -> Json:
    """So that a suite written for chat completions keeps its meaning."""
    moved = dict(params)
    for name in ("max_completion_tokens", "max_tokens"):
        if name in moved:
            moved.setdefault("max_output_tokens", moved.pop(name))
    for name, section, key in (
        ("reasoning_effort", "reasoning", "effort"),
        ("verbosity", "text", "verbosity"),
        ("response_format", "text", "format"),
    ):
        if name in moved and isinstance(given := moved.get(section, {}), dict):
            moved[section] = {key: _flattened(moved.pop(name), "json_schema")} | given
    if "tool_choice" in moved:
        moved["tool_choice"] = _flattened(moved["tool_choice"], "function")
    return moved


def _flattened(value: Any, inner: str) -> Any:
    if isinstance(value, dict) and isinstance(value.get(inner), dict):
        return {key: item for key, item in value.items() if key != inner} | value[inner]
    return value
