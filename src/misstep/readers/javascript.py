"""An object as Node.js prints it, which is how the JavaScript SDK's console exporter writes a span."""

import json
import re

_STRING = r"""(?:'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`(?:[^`\\\n]|\\.)*+`)"""
_TOKEN = re.compile(
    rf"(?P<text>{_STRING}(?: \+\n *{_STRING})*+)(?P<cut>\.\.\. \d+ more characters?)?"
    r"|(?P<nothing>\bundefined\b|\[(?:Object|Array)\]|\.\.\. \d+ more items?)"
    r"|(?P<kind>\[Object: null prototype\] |\b[A-Z]\w*+(?:\(\d+\))? (?=\{))|(?P<arrow> => )"
    r"|(?P<key>\b[A-Za-z_]\w*+)(?=:)"
)
_ESCAPE = re.compile(r"\\(x[0-9A-F]{2}|u[0-9A-F]{4}|.)")
_CONTROLS = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f"}
SPAN_START = re.compile(r"\{\n  (?:resource|traceId): ")


def as_json(printed: str) -> str:
    return _TOKEN.sub(_token, printed)


def _token(match: re.Match[str]) -> str:
    if match["text"]:
        text = "".join(_ESCAPE.sub(_unescaped, piece[1:-1]) for piece in re.findall(_STRING, match["text"]))
        return json.dumps(f"{text}[truncated]" if match["cut"] else text)
    if match["arrow"]:  # In a Map
        return ": "
    return "null" if match["nothing"] else "" if match["kind"] else f'"{match["key"]}"'


def _unescaped(match: re.Match[str]) -> str:
    return chr(int(match[1][1:], 16)) if len(match[1]) > 1 else _CONTROLS.get(match[1], match[1])
