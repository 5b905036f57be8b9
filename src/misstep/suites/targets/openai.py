"""A model behind an OpenAI-compatible endpoint. misstep plays the tool loop, with scripted results."""

import os
import re
import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from misstep.dialects.events import CALL, RESULT, TEXT, Item
from misstep.dialects.payloads.parts import read_parts
from misstep.loading.files import read_document, read_text
from misstep.model import jsontext
from misstep.model.contract import Contract
from misstep.report.wording import shortened
from misstep.suites import messages, web
from misstep.suites.recording import RecordedCall, Recording
from misstep.suites.sample import Sample
from misstep.suites.spec.suite import Suite
from misstep.suites.spec.targets import OpenAISpec
from misstep.suites.targets.openai_apis import LENGTH, ChatApi, ChatCompletions, Json, ModelAnswer, Responses
from misstep.suites.targets.target import Target, TargetError
from misstep.suites.targets.tool_definitions import definitions_of, descriptions, redescribed
from misstep.suites.targets.tool_script import scripted_result

_OPENAI = "https://api.openai.com/v1"
_WORTH_RETRYING = (429, 502, 503, 504)
_TRIES = 4
_SYSTEM = "system"
_APIS: dict[str, type[ChatApi]] = {"chat_completions": ChatCompletions, "responses": Responses}
_WANTS_RESPONSES = re.compile(r"v1/responses|responses api", re.IGNORECASE)


class _WrongApi(Exception):
    """The server refused a chat completion, and named the Responses API."""


class OpenAITarget(Target):
    def __init__(self, suite: Suite, spec: OpenAISpec, contract: Contract | None) -> None:
        self._spec = spec
        base = spec.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        base = base.rstrip("/")
        named = next((api for api in _APIS.values() if base.endswith(api.path)), None)
        self._base = base.removesuffix(named.path) if named else base
        self._api = _APIS[spec.api] if spec.api else named or ChatCompletions
        self._key = spec.api_key or os.environ.get("OPENAI_API_KEY")
        if self._base == _OPENAI and not self._key:
            raise suite.error("set OPENAI_API_KEY, or give the `base_url` of a server that needs no key", "target")
        self._system = spec.system or (contract.role_description if contract else None)
        self._tools = definitions_of(contract) if contract else []
        if spec.system_path:
            if spec.system:
                raise suite.error("give system or system_path, not both", "target", "system_path")
            self.files = [suite.file(spec.system_path, "target", "system_path")]
            self._system = read_text(self.files[0]).strip()
        if spec.tools:
            self.files = [*self.files, suite.file(spec.tools, "target", "tools")]
            listed = read_document(self.files[-1]).value
            if not isinstance(listed, list) or not all(isinstance(tool, dict) for tool in listed):
                raise suite.error("expected a file with a list of tool definitions", "target", "tools")
            self._tools = [{"type": "function", "function": tool.get("function", tool)} for tool in listed]
            if not all(isinstance(tool["function"], dict) and "name" in tool["function"] for tool in self._tools):
                raise suite.error("every tool definition needs a `name`", "target", "tools")

    def prose(self) -> dict[str, str]:
        return ({_SYSTEM: self._system} if self._system else {}) | descriptions(self._tools)

    def translate(self, prose: Mapping[str, str]) -> None:
        self._system = self._system and prose.get(_SYSTEM, self._system)
        self._tools = redescribed(self._tools, prose)

    def play(self, recording: Recording) -> None:
        recording.model, recording.tools = self._spec.model, self._tools
        recording.instructions = self._instructions(recording.sample)
        try:
            self._talk(recording, self._api(recording.instructions))
        except _WrongApi:
            self._api = Responses
            recording.start_over()
            self._talk(recording, Responses(recording.instructions))

    def _talk(self, recording: Recording, chat: ChatApi) -> None:
        script = self._spec.tool_results | recording.sample.tool_results
        called: Counter[str] = Counter()
        for text in recording.sample.turns:
            chat.add_user(text)
            recording.messages.append([messages.user_message(text)])
            with recording.turn(text):
                for _ in range(self._spec.max_steps):
                    if not (calls := self._step(recording, chat)):
                        break
                    for call in calls:
                        result = scripted_result(script, call.tool, call.arguments, called[call.tool])
                        called[call.tool] += 1
                        recording.tool_run(call, result)
                        chat.add_result(call, result)
                        recording.messages[-1].append(messages.call_message(*call))
                        recording.messages[-1].append(messages.return_message(call.id, result, failed=False))

    def _instructions(self, sample: Sample) -> str:
        facts = {"current_time": sample.reference_time} if sample.reference_time else {}
        known = "\n".join(
            f"{key}: {value if isinstance(value, str) else jsontext.dumps(value)}"
            for key, value in (facts | sample.context).items()
        )
        return "\n\n".join(filter(None, (self._system, known)))

    def _step(self, recording: Recording, chat: ChatApi) -> list[RecordedCall]:
        """One model call, added to the chat. Returns the tool calls that it asks for."""
        body = self._post(chat, recording)
        try:
            answer = chat.add_answer(jsontext.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError):
            raise TargetError(f"the answer is no {chat.answer_name}: {body[:200].decode(errors='replace')}") from None
        if answer.cut_by:
            raise TargetError(_unfinished(answer))
        recording.model_call("\n\n".join(answer.texts), answer.calls, answer.tokens, answer.hosted)
        recording.messages[-1] += _hosted_messages(answer.hosted)
        recording.messages[-1] += map(messages.assistant_message, answer.texts)
        return answer.calls

    def _post(self, chat: ChatApi, recording: Recording) -> bytes:
        body = chat.request(self._spec.params | {"model": self._spec.model}, self._tools)
        headers = ({"Authorization": f"Bearer {self._key}"} if self._key else {}) | self._spec.headers
        may_switch = self._spec.api is None and isinstance(chat, ChatCompletions)
        tries = 0
        while True:
            try:
                return web.post(self._base + chat.path, body, headers, recording.deadline)
            except web.WebError as error:
                if may_switch and error.status in (400, 404) and _WANTS_RESPONSES.search(error.said):
                    raise _WrongApi from None
                asked = error.retry_after or ""
                pause = int(asked) if asked.isdecimal() else 2**tries
                tries += 1
                if error.status not in _WORTH_RETRYING or tries == _TRIES or pause >= recording.seconds_left():
                    raise TargetError(str(error)) from None
                time.sleep(pause)


def _hosted_messages(hosted: Sequence[Json]) -> Iterator[messages.Message]:
    items: list[Item] = []
    read_parts(list(hosted), TEXT, items)
    for item in items:
        if item.kind is CALL:
            arguments = item.args if isinstance(item.args, str) else jsontext.dumps(item.args)
            yield messages.call_message(item.call_id or "", item.tool, arguments)
        elif item.kind is RESULT:
            yield messages.return_message(item.call_id or "", item.text or "", item.failed)
        elif item.kind is TEXT:
            yield messages.assistant_message(item.text)


def _unfinished(answer: ModelAnswer) -> str:
    """Half a reply, or half a call's arguments, is no decision of the model's."""
    written = answer.calls[-1].arguments if answer.calls else "".join(answer.texts)
    where = f"after {shortened(written, 80)!r}" if written else "before it wrote anything"
    if answer.cut_by != LENGTH:
        return f"the server stopped the model ({answer.cut_by}) {where}"
    spent = f" at {answer.tokens[1]} tokens" if answer.tokens[1] else ""
    return (
        f"the reply was cut by the token limit (length){spent}, {where}. "
        "Raise the limit in `params`, or the server's context size. Reasoning counts toward it."
    )
