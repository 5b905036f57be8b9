"""Tells what the user said and was shown from what an application or framework gave the model and got from it."""

import re
from collections.abc import Container, Iterator
from dataclasses import replace

from misstep.assemble import marks
from misstep.assemble.activity import Envelope
from misstep.dialects.events import CALL, CONTEXT, EARLIER_TURNS, TEXT, USER, Item, ItemKind
from misstep.dialects.payloads.media import PLACEHOLDERS

_SUMMARY = re.compile(
    r"summary of (?:the |our |this )?(?:\w+ )?(?:conversation|chat|discussion|messages|interactions?)"
    r"|(?:conversation|chat|history)[ _]summary|^\W{0,3}summary\W",
    re.IGNORECASE,
)
_DATA = re.compile(r"\s*(?:[{<`]|\[[{\"'\[]|[\w.]+[(=]|[A-Z]\w*Result:)")
"""How JSON, markup and the print of an object start."""
_NOTICE = re.compile(
    r"\[[^\[\]]{1,200}\]|[^\W\d]{1,30}[.!]|(?:blocked|removed|filtered|redacted|withheld)"
    r"|.{0,40}\b(?:message|response|reply|answer|content|output)\b.{0,40}"
    r"\b(?:blocked|removed|filtered|redacted|withheld|flagged|violat).{0,160}",
    re.IGNORECASE | re.DOTALL,
)
"""What a guardrail shows in place of a reply: a bracketed note, one word, or a line that says what it did."""
_OPENERS = (":", ">", '"', "'", "“", "`", "]")


def is_summary(item: Item) -> bool:
    return bool(item.text and _SUMMARY.search(item.text[:160]))


def stand_ins_for_unknown(items: list[Item], ids: Container[str | None] = ()) -> Iterator[int]:
    """Where a compaction or a reference takes the place of something that is not among these items, or these ids.

    OpenAI's compaction keeps the user's messages before it. Anthropic's, which is readable, keeps none.
    """
    kinds: set[ItemKind] = set()
    for at, item in enumerate(items):
        if item.stands_for == EARLIER_TURNS:
            if kinds.isdisjoint((TEXT, CALL, USER) if item.text else (TEXT, CALL)):
                yield at
        elif item.stands_for and item.stands_for not in ids:
            yield at
        kinds.add(item.kind)


def asked_in(envelope: Envelope | None) -> list[Item]:
    """The new user messages that the span around the turn recorded."""
    if envelope is None:
        return []
    items = envelope.given.items
    return [item for item in items[marks.last_from_agent(items) + 1 :] if item.kind is USER and item.text]


def own_words(prompted: list[Item], envelope: Envelope | None, seen_earlier: list[str]) -> list[Item]:
    """The user's messages that open a turn. What else the model got in the user's role comes back as context.

    `seen_earlier` is what the turn's routers and guardrails were given as the user's message.
    """
    asked = asked_in(envelope)
    last = prompted[-1]
    if last.text is None:
        return [*prompted[:-1], asked[-1]] if asked and envelope and _is_speech(envelope, asked[-1]) else prompted
    texts = {_bare_text(item) for item in asked}
    if any(_bare_text(item) in texts for item in prompted):
        if not envelope or not _is_trusted(envelope):
            return prompted
        return [item if _bare_text(item) in texts else replace(item, kind=CONTEXT) for item in prompted]
    context = [replace(item, kind=CONTEXT) for item in prompted]
    for candidate in (*asked[-1:], *(Item(USER, text) for text in seen_earlier)):
        if not candidate.cut and _quotes(last.text, marks.text_mark(candidate.text)):
            return [*context, replace(candidate, opaque=last.opaque)]
    if asked and envelope and not last.cut and not asked[-1].cut:
        confirmed = any(marks.text_mark(asked[-1].text) in text for text in seen_earlier)
        if envelope.given.certain or confirmed:
            return [*context, asked[-1]]
    return prompted


def replaces(envelope: Envelope, returned: Item, written: Item, written_at: int) -> bool:
    """Whether the user was shown the turn's output in place of what the model wrote, as when a guardrail steps in."""
    if written.kind is not TEXT or not written.text or not returned.text or returned.cut or written.cut:
        return False
    shown, draft = "".join(returned.text.split()), "".join(written.text.split())
    if shown == draft or _DATA.match(returned.text) or _DATA.match(written.text):
        return False
    is_sentence = " " in returned.text.strip() or not shown.isascii()
    if envelope.guarded_until >= written_at:
        return is_sentence or is_notice(returned.text)
    return (
        is_sentence and (envelope.is_agent or envelope.returned.certain) and draft not in shown and shown not in draft
    )


def is_notice(text: str | None) -> bool:
    return _NOTICE.fullmatch(marks.text_mark(text)) is not None


def _is_trusted(envelope: Envelope) -> bool:
    return envelope.given.certain or envelope.is_agent


def _is_speech(envelope: Envelope, item: Item) -> bool:
    """With nothing to compare it with, a function's only argument counts if it is more than an id."""
    return _is_trusted(envelope) or not (item.text or "").isascii() or " " in marks.text_mark(item.text)


def _bare_text(item: Item) -> str:
    text = item.text or ""
    for placeholder in PLACEHOLDERS if item.opaque else ():
        text = text.replace(placeholder, "")
    return text.strip()


def _quotes(prompt: str, words: str) -> bool:
    """Whether a prompt holds these words as a field of its own, as a template would, and not in passing."""
    start = prompt.rfind(words) if words else -1
    if start < 0 or prompt.strip() in (words, f'"{words}"'):
        return False
    before, after = prompt[:start].rstrip(" "), prompt[start + len(words) :].lstrip(" ")
    opens = not before or before.endswith(("\n", *_OPENERS))
    return opens and (not after or after.startswith(("\n", "<", '"', "'", "”", "`")))
