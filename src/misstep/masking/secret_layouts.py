"""Pair values with a name that does not stand right before them: in queries' results, lists and YAML blocks."""

import re
from collections.abc import Iterator

from misstep.masking.secret_tables import IsSecret, secret_columns

_ONE_COLUMN = re.compile(r"""(?:^|(?<=["'])) ++(\w++) *+\n-++((?:\n [^\s"\\]*+ *+)++)""", re.MULTILINE)
_ITEM = re.compile(
    r"""(\\*+)(["'])((?:(?!(?<!\\)\1\2).)*+)(?:\1\2)?|\\++|([\[({])|([\])}])|(,)|([^\s,"'\\\[\](){}]++)""", re.DOTALL
)
_COLUMNS = re.compile(r"""["']columns\\*+["']:\s*+(?=\[)""")
_ROWS = re.compile(r""".{0,300}?["'](?:rows|data|values)\\*+["']:\s*+(?=\[)""", re.DOTALL)
_LIST = re.compile(r"""(?<![\w.-])([\w.-]{1,64})[sS]\\*+["']?[ ]*+[:=]\s*+(?=\[)""")
_BLOCK = re.compile(
    r"""(?:^|(?<=["']))[ ]*+(?:-[ ])?([\w.-]{1,64}+):[ ]*+(?:[|>][+-]?)?
        (?: ((?:\r?\n[ ]*+-[ ]++["'\\]*+[^\s"'\\]++(?=["'\\]|\r?$)["'\\]*+)++)
          | \r?\n[ ]++["'\\]*+([^\s"'\\]++)(?<![:,])(?=["'\\]++(?![:\w])|\r?$))""",
    re.VERBOSE | re.MULTILINE,
)
_IN_A_BLOCK = re.compile(r"""- ++["'\\]*+([^\s"'\\]++)""")


def cells(text: str, is_secret: IsSecret) -> Iterator[tuple[str, str]]:
    """Each value with its name, if that is the name of a secret."""
    yield from ((name, value) for name, rows in _ONE_COLUMN.findall(text) if is_secret(name) for value in rows.split())
    done = 0
    for found in _COLUMNS.finditer(text):
        if found.start() >= done:
            (names, *_), done = _rows(text, found.end(), 1)
            if (columns := secret_columns(names, is_secret)) and (start := _ROWS.match(text, done)):
                rows, done = _rows(text, start.end(), 2)
                yield from ((columns[at], value) for row in rows for at, value in enumerate(row) if at in columns)
    yield from ((block[1], block[3]) for block in _BLOCK.finditer(text) if block[3] and is_secret(block[1]))


def lists(text: str, is_secret: IsSecret) -> Iterator[tuple[str, list[str]]]:
    """The items of each list that is named like a secret in the plural, with the singular."""
    done = 0
    for found in _LIST.finditer(text):
        if found.start() >= done and is_secret(found[1]):
            (items, *_), done = _rows(text, found.end(), 1)
            yield found[1], items
    for block in _BLOCK.finditer(text):
        if block[2] and block[1][-1] in "sS" and is_secret(block[1][:-1]):
            yield block[1][:-1], _IN_A_BLOCK.findall(block[2])


def _rows(text: str, start: int, depth: int) -> tuple[list[list[str]], int]:
    """The lists at this depth of the one that starts here, and its end. Code and nested items are left empty."""
    rows: list[list[str]] = []
    level = 0
    for item in _ITEM.finditer(text, start):
        level += bool(item[4]) - bool(item[5])
        if level == 0:
            return rows, item.end()
        if level == depth:
            if item[4]:
                rows.append([""])
            elif item[6]:
                rows[-1].append("")
            elif item[3] or re.search(r"\d", item[7] or ""):
                rows[-1][-1] = item[3] or item[7]
    return rows, len(text)
