"""The neutral form of what spans say, whichever convention wrote them."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any, Final


class ItemKind(Enum):
    CONTEXT = auto()
    """A system prompt, or any text that the application rather than the user put before the model."""
    USER = auto()
    TEXT = auto()
    CALL = auto()
    RESULT = auto()


# Plain names, since enum attribute access is slow and these are compared for every message of every span.
CONTEXT: Final = ItemKind.CONTEXT
USER: Final = ItemKind.USER
TEXT: Final = ItemKind.TEXT
CALL: Final = ItemKind.CALL
RESULT: Final = ItemKind.RESULT

EARLIER_TURNS: Final = "earlier turns"


@dataclass(slots=True)
class Item:
    """One piece of a conversation. Providers group these into messages differently, so messages are not kept.

    None in `text`, `tool` or `args` means that it was not recorded.
    """

    kind: ItemKind
    text: str | None = None
    tool: str | None = None
    call_id: str | None = None
    args: Any = None
    """As recorded: an object, or text that may hold one."""
    failed: bool = False
    cut: bool = False
    """Shortened by the instrumentation."""
    opaque: bool = False
    """Holds a part that is not text, such as an image."""
    author: str | None = None
    hosted: bool = False
    """A call to a tool that the provider supplied."""
    approval_id: str | None = None
    """The name under which the AI SDK asks whether a call may run."""
    sources: list[dict[str, str]] | None = None
    """What the provider cited for a text; see `payloads.citations`."""
    unknown: str | None = None
    """Names a message or part that could not be read. Such an item is CONTEXT with no text, and becomes a gap."""
    interrupts: bool = False
    """The user said it while a tool ran, so it opens a turn though the last one has had no reply."""
    stands_for: str | None = None
    """On CONTEXT that takes the place of other items: the id of the one that it refers to, or `EARLIER_TURNS`."""


class SpanKind(Enum):
    MODEL = auto()
    TOOL = auto()
    AGENT = auto()
    STEP = auto()
    """A chain, workflow or task: it only groups other spans."""
    GUARD = auto()
    """A guardrail or evaluator: what happens under it is not the conversation."""
    OTHER = auto()
    """Known to be none of these: an embedding, a retrieval, a tool span for no real call."""


@dataclass(slots=True)
class Reading:
    """What one span says. Each dialect that knows the span fills in what is still missing."""

    kind: SpanKind | None = None
    dialects: list[str] = field(default_factory=list)
    agent: str | None = None
    failed: bool = False
    error: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)
    """What the application attached, where a convention packs it into one attribute."""
    environment: str | None = None
    version: str | None = None
    generated_id: str | None = None
    """A conversation id that the framework made up, because the application gave it none."""
    limit: int | None = None
    """The length at which a value that had to be JSON broke off."""
    protocol_only: bool = False
    """An MCP client or server wrote it, and would do so with no agent around it."""
    heard: str | None = None
    """The user's words, as speech recognition gave them."""
    input_tokens: int | None = None
    output_tokens: int | None = None

    # A model call.
    inputs: list[Item] | None = None
    outputs: list[Item] | None = None
    offered: list[Any] | None = None
    """Tool definitions as recorded; see `payloads.definitions`."""
    model: str | None = None
    response_id: str | None = None
    finish: str | None = None
    resumes: str | None = None
    """The id under which the provider holds earlier messages that the request does not repeat."""
    completes: bool = False
    """It holds the response to an earlier span that holds only the request."""
    partial: bool = False
    """Its messages are spread over attributes, some of which were dropped."""
    first_inputs_lost: bool = False
    cut: bool = False
    """The instrumentation says that it left content out."""

    # A tool run.
    tool: str | None = None
    call_id: str | None = None
    args: Any = None
    result: Item | None = None
    hands_off: bool = False

    # An agent or step. Left as recorded, because only the outermost ones are ever read.
    given: Any = None
    returned: Any = None
    instructions: Any = None
    """An agent's system prompt, which its model calls may leave out."""
    record: Any = None
    """Every message of the run, where the span does not tell input from output."""
