"""JSON to and from text that nobody vouches for: lone surrogates, huge integers, extreme nesting."""

import json
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import orjson

from misstep.model.limits import MAX_NESTING

MAX_DEPTH = MAX_NESTING
"""Anything nested deeper stays text, so that recursive code downstream is safe."""

_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|[\[\]{}]', re.DOTALL)
_DIGITS_AS_ZERO = bytes.maketrans(b"123456789", b"000000000")


def clean_text(text: str) -> str:
    """The text with each unpaired surrogate replaced, since neither UTF-8 nor DuckDB can hold one."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def encoding_of(start: bytes) -> str:
    """Of any text file: UTF-16 or UTF-32 where a byte order mark or zero bytes show it, else UTF-8."""
    return json.detect_encoding(start)


def loads(text: str | bytes, max_depth: int = MAX_DEPTH) -> Any:
    """Parse JSON, keeping integers exact. Raises ValueError when it is not JSON or is nested too deep."""
    data = clean_text(text).encode() if isinstance(text, str) else text
    # orjson would round an integer beyond 64 bits, and such a number is usually an id.
    shape = data.translate(_DIGITS_AS_ZERO)
    if b"0" * 19 not in shape or (b"0" * 20 not in shape and b"-" + b"0" * 19 not in shape):
        try:
            value = orjson.loads(data)
        except orjson.JSONDecodeError:
            pass
        else:
            may_be_deep = len(data) > 2 * max_depth and data.count(b"[") + data.count(b"{") > max_depth
            if may_be_deep and _is_deeper(value, max_depth):
                raise ValueError(f"JSON is nested more than {max_depth} levels deep")
            return value
    decoded = data.decode(errors="replace")
    _refuse_deep_text(decoded, max_depth)
    return _plain(json.loads(decoded))


def load_stored(text: str) -> Any:
    """JSON of our own, which wraps values that may each be as deep as input can be."""
    return loads(text, max_depth=4 * MAX_DEPTH)


def parsed(value: Any) -> Any:
    """The object or array that a string holds as JSON; anything else comes back as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return loads(value)
        except ValueError:
            pass
    return value


def dumps(value: Any, *, sort_keys: bool = False) -> str:
    """Compact JSON that keeps non-ASCII letters readable and accepts any value."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SORT_KEYS if sort_keys else 0).decode()
    except TypeError:
        return json.dumps(_plain(value), ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys)


def encoded(value: Any) -> bytes:
    """The same in UTF-8."""
    try:
        return orjson.dumps(value)
    except TypeError:
        return dumps(value).encode()


def leaves(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[tuple[str | int, ...], Any]]:
    """Each scalar, empty object and empty array, in order, with the keys and indexes that lead to it."""
    if isinstance(value, dict | list) and value:
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))
    else:
        yield path, value


def last_key(path: tuple[str | int, ...]) -> str:
    """The key that a leaf stands under, itself or in a list."""
    return next((key for key in reversed(path) if isinstance(key, str)), "")


def mapped(value: Any, change: Callable[[Any], Any], change_key: Callable[[Any], Any] = lambda key: key) -> Any:
    """A copy with each scalar changed."""
    if isinstance(value, dict):
        return {change_key(key): mapped(item, change, change_key) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [mapped(item, change, change_key) for item in value]
    return change(value)


def _is_deeper(value: Any, max_depth: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(max_depth):
        if not level:
            return False
        level = [
            child
            for parent in level
            for child in (parent.values() if type(parent) is dict else parent)
            if type(child) is dict or type(child) is list
        ]
    return bool(level)


def _refuse_deep_text(text: str, max_depth: int) -> None:
    depth = 0
    for match in _STRING_OR_BRACKET.finditer(text):
        first = text[match.start()]
        depth += (first in "[{") - (first in "]}")
        if depth > max_depth:
            raise ValueError(f"JSON is nested more than {max_depth} levels deep")


def _plain(value: Any) -> Any:
    return mapped(value, _plain_scalar, lambda key: clean_text(str(key)))


def _plain_scalar(value: Any) -> Any:
    if isinstance(value, str):
        return clean_text(value)
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if value is None or isinstance(value, int):
        return value
    return value.isoformat() if hasattr(value, "isoformat") else clean_text(str(value))
