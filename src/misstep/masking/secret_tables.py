"""Pair values with their names in printed tables: under a column's heading, or in a row that starts with a name.

Code, help texts and reviews have the same shapes. So the less a table says that it holds values, the less a value may
look like a word.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

IsSecret = Callable[[str], object]
Cell = tuple[str, str]
"""A name and its value."""

_CSV = ",;"
_CELLS = {
    mark: re.compile(rf"""[{mark}](?: *+(\\*+)"((?:(?!\1").|\1"\1")*+)\1" *+(?=[{mark}"\\]|$)|([^{mark}]*+))""")
    for mark in "|│\t,;"
}
_BAR = re.compile(r"[|│]")
_SPACED, _UNSPACED = re.compile(r"\S++(?: \S++)*+"), re.compile(r"\S++")
_RULE = re.compile(r"(?=[-+=:| \u2500-\u257f]++$).*(?:--|──|==).*")
_HEADING = re.compile(r"[\w .()*/#%$?`-]{0,64}")
_HEADINGS = re.compile(r"[\w \t.()*/#%$?`-]++")
_PLAIN_WORDS = re.compile(r"[\w ]++", re.ASCII)
_START_OF_TEXT = re.compile(r"""(?::\s*+|^)\\*+["']""")
_END_OF_TEXT = re.compile(r"""(?<!\\)\\*+["'](?:[,}\])].*)?$""")
_NEXT_TEXT = re.compile(r"""["']: ?\\*+["']""")
_LONGEST_NAME, _LONGEST_VALUE = 64, 4096
_NEAR = 4

_USER = re.compile(r"(?i)(?:.*[_. -])?(?:user(?:[_ ]?name)?|login|e-?mail)")
_VALUE = re.compile(r"(?i)(?:\w+[_ ])?value|wert|valor|valeur")
_ABOUT = "status|state|type|strength|rating|result|description|notes?|comment|meaning|policy|level"
_ABOUT_A_VALUE = re.compile(rf"(?i){_ABOUT}")
_COLUMN = re.compile(
    rf"""(?i)(?:\w+[_ ])?(?:{_ABOUT}|id|(?:user|host)?name|user|login|account|e-?mail|owner|role|group|host|server|port
    |url|database|db|service|app|env|environment|scopes?|created|expires|expiry|ttl|age|date|city|version|value)(?:_at)?""",
    re.VERBOSE,
)
_TYPE = re.compile(
    r"""(?i)(?:n?(?:var)?char|u?int|float|bytes?|(?:var)?binary)\d*(?:\(.*)?
    |str|string|text|bytea|blob|uuid|bool|boolean|integer|bigint|any|not[ ]null""",
    re.VERBOSE,
)
_STATE = re.compile(
    r"""(?i)(?:very-?)?(?:strong|weak)(?:er|est)?|medium|moderate|fair|good|poor|excellent|high|okay|fail|warning|critical
    |(?:in)?(?:secure|active|sufficient)|(?:un)?(?:safe|changed|used|protected|encrypted|verified|available|locked)
    |(?:non-?)?compliant|present|absent|pending|never|always|mandatory|unique|reused|compromised|leaked|rotated|revoked
    |configured|hashed|plaintext|daily|weekly|monthly|quarterly|yearly|annually
    |[bs]crypt|argon2(?:id?|d)?|pbkdf2|(?:sha|aes|rsa|hs|rs)-?\d+|base64|oauth2?|\d{1,3}(?:[smhdwy%+]|[-/]\d{1,3})
    |v?\d{1,4}(?:[.:]\d{1,4}){2,3}(?:[a-z]{1,4}\d{0,2})?""",
    re.VERBOSE,
)
"""What is said about a secret."""
_PARTICIPLE = re.compile(r"(?i:[a-z-]{4,}ed)|[A-Z][a-z-]{3,}[ai]ble")
_CODE = re.compile(
    r"""(?:[*&]|\[\])*+(?:[A-Za-z]++\d{0,2}(?:(?:[._]|::)[A-Za-z]++\d{0,2})++|[A-Za-z][a-z]++(?:[A-Z]{1,3}[a-z]{2,}+)++)
    |[A-Z]\w{0,40}[a-z](?:Key|Token|Secret) | (?:[*&]|\[\])++[A-Za-z]++ | \(?0x\w{1,8}+\)?
    |[A-Za-z_.]++[(\[<].* | (?:--|[/=]).* | .*[,;:{(\\] | [A-Z]++(?:_[A-Z\d]++)++\) | [a-z.-]++/[a-z./-]++""",
    re.VERBOSE,
)
_QUANTITY = re.compile(r"[$€£¥^~]\d[\d.,]*|\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+\.\d+(?:[mµn]?s|%)")
_ONLY_A_LABEL = re.compile(
    r"""[A-Z\d]+(?:_[A-Z\d]+)+
    |(?i:(?:(?:db|database|admin|root|user|api|access|auth|bearer|client|private|refresh|secret|session)[_ .-]?)*
    (?:pass(?:word|wd|phrase|wort)|pwd|contraseña|token|secret|key))""",
    re.VERBOSE,
)
_RANDOM = re.compile(r"(?=.*\d)(?=.*[a-z]|\w{16})\S{9,}")
_NAME_OF_A_SECRET = re.compile(r"(?:[a-z\d]++[-.])+(?:tls|certs?|secrets?|creds|credentials)")


def in_tables(text: str, is_secret: IsSecret) -> Iterator[Cell]:
    lines = text.splitlines()
    found = [cell for mark in "|│\t," if mark in text for cell in _delimited(lines, mark, is_secret)]
    doubtful = list(_delimited(lines, ";", is_secret)) if ";" in text else []
    # Each text of a JSON object starts a line, with its opening quote.
    lines = _NEXT_TEXT.sub('"\n"', text).splitlines()
    doubtful += _aligned(lines, is_secret)
    for is_barred, rows in _blocks(lines):
        pairs = is_barred and all(len(row) <= 2 for row in rows)
        (found if pairs else doubtful).extend(_named_rows(rows, is_barred, is_secret))
    found += [(name, value) for name, value in doubtful if _is_plainly_secret(name, value, is_secret)]
    for name, value in found:
        is_a_name = is_secret(name) != "password" and _is(_NAME_OF_A_SECRET, value)
        if len(value) <= _LONGEST_VALUE and not (is_a_name or _describes(value)):
            yield name, value


def _is_plainly_secret(name: str, value: str, is_secret: IsSecret) -> bool:
    """Any list may have a "Reset password" or an "Input token" in it, with a price or a count beside it."""
    return _is(_ONLY_A_LABEL, name) and (is_secret(name) == "password" or _is(_RANDOM, value[:_LONGEST_NAME]))


def secret_columns(names: Sequence[str], is_secret: IsSecret) -> dict[int, str]:
    names = [name.strip(" *`") for name in names]
    return {at: name for at, name in enumerate(names) if name.count(" ") < 3 and is_secret(name)}


def _delimited(lines: list[str], mark: str, is_secret: IsSecret) -> Iterator[Cell]:
    """A table's rows are the lines with as many cells as its first. One odd row does not end it."""
    width = 0
    accepts: Callable[[str], bool] = bool
    columns: dict[int, str] = {}
    for line, below in pairwise([*lines, ""]):
        if _RULE.fullmatch(line):
            continue
        if mark not in line:
            if not (line and columns and mark in _CSV):  # a cell of CSV may have several lines
                width, columns = 0, {}
            continue
        found = _CELLS[mark].findall(mark + line)
        row = [quoted or bare.strip() for _, quoted, bare in found]
        if len(row) == width or (len(row) > width > 1 and _END_OF_TEXT.search(line)):
            row[width - 1] = _END_OF_TEXT.sub("", row[width - 1])
            if mark not in _CSV or not all(bare.startswith(" ") for *_, bare in found[1:width]):  # else a sentence
                yield from ((name, row[at]) for at, name in columns.items() if accepts(row[at]))
            continue
        # What stands before an opening quote is the JSON around the table.
        first = max((at for at, cell in enumerate(row) if _START_OF_TEXT.search(cell)), default=0)
        names = [re.split(r"""["']|: """, row[first].rstrip('\\"'))[-1], *row[first + 1 :]]
        is_ruled = _RULE.fullmatch(below)
        is_prose = mark in _CSV and (not names[-1] or any(bare.startswith(" ") for *_, bare in found[first + 1 :]))
        is_header = not is_prose and sum(map(bool, names)) > (not is_ruled) and all(map(_HEADING.fullmatch, names))
        named = secret_columns(names, is_secret) if is_header else {}
        if named or not columns:
            width, columns, accepts = len(names), named, bool
        if named and mark not in _CSV and len(filled := [name.strip("*`") for name in names if name]) > 1:
            accepts = _under(filled, bool(is_ruled), f" {mark} " in line) if is_secret(filled[0]) else bool


def _under(names: list[str], is_ruled: bool, is_padded: bool) -> Callable[[str], bool]:
    """What may be a secret in a first column. Its heading may be only the first of some names with their values."""
    second = names[1]
    if _is_no_word(second):
        return _is_no_word
    if is_ruled and not _describes(second):
        return bool
    may_be_a_value = _describes(second) or (is_padded and len(names) == 2 and not _COLUMN.fullmatch(second))
    return _is_no_word if may_be_a_value and not is_ruled else lambda value: not _is_capitalised(value)


def _aligned(lines: list[str], is_secret: IsSecret) -> Iterator[Cell]:
    """Columns that only spaces set apart, with or without a rule under their headings."""
    header: _Header | None = None
    follows_a_row = False
    for line, below in pairwise([*lines, ""]):
        if not line.strip():
            header, follows_a_row = None, False
        elif not _RULE.fullmatch(line):
            if header and line[0] != '"' and (found := header.cells_of(line)) is not None:
                yield from found
            elif header:
                header.is_interrupted = True
            is_ruled = bool(_RULE.fullmatch(below))
            if is_ruled or not follows_a_row or line.isupper() or '"' in line or "'" in line:
                header = _Header.read(line[max(line.rfind('"'), line.rfind("'")) + 1 :], is_ruled, is_secret) or header
            follows_a_row = _has_gap(line)


class _Header:
    def __init__(self, line: str, is_ruled: bool, is_secret: IsSecret) -> None:
        self._cells, self._words = list(_SPACED.finditer(line)), list(_UNSPACED.finditer(line))
        names, words = [cell[0] for cell in self._cells], [word[0] for word in self._words]
        self._by_cell = secret_columns(names, is_secret)
        self._by_word = secret_columns(words, is_secret) if _PLAIN_WORDS.fullmatch(line) else {}
        self._starts = {cell.start(): at for at, cell in enumerate(self._cells)}
        self._ends = {cell.end(): at for at, cell in enumerate(self._cells)}
        is_known = is_ruled or line.isupper() or any(map(_COLUMN.fullmatch, names if names[1:] else words))
        self._is_sure = is_known and not any(map(_TYPE.fullmatch, names))
        self._is_alike = len({name[0].isupper() for name in names if name[0].isalpha()}) == 1
        self._is_a_row_of_words = line.isupper() and len(names) == 1 and bool(self._by_word)
        self.is_interrupted = False
        """By a line that is no row. Then only its alignment shows that a later one is."""

    @classmethod
    def read(cls, line: str, is_ruled: bool, is_secret: IsSecret) -> "_Header | None":
        if not _HEADINGS.fullmatch(line) or not (names := _SPACED.findall(line)):
            return None
        if any(len(name) > _LONGEST_NAME for name in names):
            return None
        if names[1:] and is_secret(names[0]) and (_is_no_word(names[1]) or _describes(names[1])):
            return None  # a name with its value
        if not any(map(is_secret, line.split() + names if _PLAIN_WORDS.fullmatch(line) else names)):
            return None
        header = cls(line, is_ruled, is_secret)
        return header if header._is_sure or header._is_alike else None

    def cells_of(self, line: str) -> list[Cell] | None:
        """None if it is no row of this table."""
        is_sure = self._is_sure
        if (row := self._under_words(line)) is not None:
            columns = self._by_word
        elif (row := self._in_turn(line)) is not None:
            columns, is_sure = self._by_word, False
        elif (row := self._under_cells(line)) is not None:
            columns, is_sure = self._by_cell, is_sure and len(self._cells) > 1
        else:
            return None
        found = ((name, _END_OF_TEXT.sub("", value)) for at, value in row.items() if (name := columns.get(at)))
        return [(name, value) for name, value in found if is_sure or _is_no_word(value)]

    def _under_cells(self, line: str) -> dict[int, str] | None:
        """By where each cell starts or ends, since some may be empty. Wide characters leave only their number."""
        cells = list(_SPACED.finditer(line))
        if len(self._cells) == 1:
            return (
                {0: cells[0][0]} if " " not in _END_OF_TEXT.sub("", line).strip() and not self.is_interrupted else None
            )
        if len(cells) == len(self._cells) and not self.is_interrupted and cells[0].end() > self._cells[0].start():
            return {at: cell[0] for at, cell in enumerate(cells)}
        placed = {}
        for cell in cells:
            value = _END_OF_TEXT.sub("", cell[0])
            if (at := self._starts.get(cell.start(), self._ends.get(cell.start() + len(value)))) is not None:
                placed[at] = cell[0]
        return placed if len(placed) > 1 else None

    def _in_turn(self, line: str) -> dict[int, str] | None:
        """Under headings in capitals, words that are not aligned at all."""
        if not self._is_a_row_of_words or self.is_interrupted:
            return None
        words = _END_OF_TEXT.sub("", line).split()
        return dict(enumerate(words)) if len(words) == len(self._words) else None

    def _under_words(self, line: str) -> dict[int, str] | None:
        """One space may be all that is between two headings. Then each has a word right under it."""
        if not self._by_word or len(self._words) == len(self._cells) or len(line) < self._words[-1].start():
            return None
        line = _END_OF_TEXT.sub("", line)
        if len(self._cells) == 1 and not _has_gap(line):
            return None
        words = list(_UNSPACED.finditer(line))
        for edge in (re.Match.start, re.Match.end):
            placed = {edge(word): word[0] for word in words}
            if len(words) - len(self._words) in (0, 1) and all(edge(word) in placed for word in self._words):
                return {at: placed[edge(word)] for at, word in enumerate(self._words)}
        return None


def _blocks(lines: list[str]) -> Iterator[tuple[bool, list[list[str]]]]:
    """Each run of rows, and whether bars with spaces around them set its cells apart."""
    rows = (line for line in lines if not _RULE.fullmatch(line))
    for kind, run in groupby(rows, lambda line: "bars" if _BAR.search(line) else _has_gap(line)):
        if kind:
            some = list(run)
            split = _BAR.split if kind == "bars" else _SPACED.findall
            yield any(" | " in line or " │ " in line for line in some), [_own_cells(split(line)) for line in some]


def _own_cells(cells: list[str]) -> list[str]:
    """Without the JSON around them, and a border's empty ones."""
    first = cells[0][max(cells[0].rfind('"'), cells[0].rfind("'")) + 1 :]
    row = [first.strip(), *(_END_OF_TEXT.sub("", cell.strip()).strip() for cell in cells[1:])]
    return row[not row[0] : len(row) - (not row[-1])]


def _named_rows(rows: list[list[str]], is_barred: bool, is_secret: IsSecret) -> Iterator[Cell]:
    rows = [row for row in rows if len(row) > 1]
    value_at, heading = 1, ""
    for number, row in enumerate(rows):
        if at := next((at for at, cell in enumerate(row) if at and _is(_VALUE, cell)), 0):
            value_at, heading = at, row[at]
        elif not number and _is(_COLUMN, row[1]):
            heading = row[1]
        elif len(row) > value_at and (names := secret_columns(row[:value_at], is_secret)):
            name, value = names[max(names)], row[value_at].strip("`").removeprefix('"')
            before, after = rows[max(number - _NEAR, 0) : number], rows[number + 1 : number + 1 + _NEAR]
            place = _Place(heading, len(row), is_barred, before, after)
            is_a_row = " " not in value and _HEADING.fullmatch(name)
            if is_a_row and _is_a_value(value.strip("*"), name, is_secret(name) == "password", place):
                yield name, value


class _Place(NamedTuple):
    heading: str
    """Of the value's column."""
    width: int
    is_barred: bool
    before: list[list[str]]
    after: list[list[str]]


def _is_a_value(value: str, name: str, is_a_password: bool, place: _Place) -> bool:
    """Whether what stands beside a secret's name is the secret, and not a word about it, a type or another heading."""
    if len(value) > _LONGEST_VALUE or _PARTICIPLE.fullmatch(value):
        return False
    if _is(_VALUE, place.heading):
        return _is_no_word(value) or not value.endswith(")")
    if place.width > 2:
        return not place.heading and _is_no_word(value)
    if _is_no_word(value):
        return True
    is_a_heading = not place.before and bool(place.after) and _is_no_word(place.after[0][0])
    if is_a_heading or value.endswith((")", ",")) or _is(_ABOUT_A_VALUE, place.heading):
        return False
    if place.is_barred and is_a_password:
        return True  # To mask an unusual word about a password does less harm than to store one.
    users = [row[1] for row in (*place.before, *place.after) if _is(_USER, row[0])]
    if any(not (_describes(user) or _CODE.fullmatch(user[:_LONGEST_NAME])) for user in users):
        return True
    if _is_capitalised(value):
        return False
    is_alone = " " in name and not (place.before or place.after)  # it may be a phrase with a space too many
    return place.is_barred or (is_a_password and _is_word(value) and not is_alone)


def _is(pattern: re.Pattern[str], cell: str) -> bool:
    return len(cell) <= _LONGEST_NAME and bool(pattern.fullmatch(cell.strip("*`")))


def _has_gap(line: str) -> bool:
    line = line.strip()
    return "  " in line or "\t" in line


def _describes(value: str) -> bool:
    """It says what a secret is like, or counts something, and is not the secret."""
    return any(_is(pattern, value.rstrip(".,")) for pattern in (_STATE, _TYPE, _QUANTITY))


def _is_word(value: str) -> bool:
    letters = value.replace("-", "").rstrip(".")
    return letters.isalpha() and (letters.isupper() or letters[1:] == letters[1:].lower())


def _is_capitalised(value: str) -> bool:
    return _is_word(value) and not value.islower()


def _is_no_word(value: str) -> bool:
    """Nor a name in code, nor a small number. Few things but a secret or an id look like that."""
    return len(value) >= 6 and " " not in value and not (_is_word(value) or _CODE.fullmatch(value) or _describes(value))
