"""What a file in `conventions/` declares, as `DIALECT`."""

from collections.abc import Callable
from dataclasses import dataclass

from misstep.dialects.events import Item, Reading
from misstep.model.telemetry import Span


@dataclass(frozen=True, slots=True)
class Stack:
    """A library that writes spans, and the settings that make it write more."""

    name: str
    scopes: tuple[str, ...] = ()
    """Prefixes of its instrumentation scope's name. With none, it stands for any other writer of the dialect."""
    content: str | None = None
    """How to record messages, arguments and results."""
    conversation: str | None = None
    """How to record a conversation id."""
    tools: str | None = None
    """How to get a span for each tool call."""
    length: str | None = None
    """How to lift a length limit of its own."""


@dataclass(frozen=True, slots=True)
class Dialect:
    name: str
    read: Callable[[Span, Reading], None]
    marks: tuple[str, ...] = ()
    """A span with any of these attributes is read."""
    recognizes: Callable[[Span], bool] | None = None
    """For the spans that no single attribute gives away."""
    guess_scope: Callable[[Span], str | None] | None = None
    """The scope of a span that lost it, as all do in Phoenix and in the output of Python's console exporter."""
    rank: int = 50
    """Lower ranks read first, and so win where two dialects on one span differ."""
    namespaces: tuple[str, ...] = ()
    """Prefixes of the convention's own attributes, which are no facts of the application's."""
    own_keys: tuple[str, ...] = ()
    """Its attributes with no prefix. On other spans than its own, the same names are the application's."""
    fact_prefixes: tuple[str, ...] = ()
    """Prefixes under which the convention files the application's facts."""
    conversation_keys: tuple[str, ...] = ()
    user_keys: tuple[str, ...] = ()
    stacks: tuple[Stack, ...] = ()
    reword: Callable[[list[Item]], list[Item]] | None = None
    """Undoes the framework's own wording in a prompt. Applied to every model call in a trace that has the dialect."""
