"""Find credentials and card numbers in a text, by their form or by the label before them."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, Literal, NamedTuple

from misstep.masking.finding import CARD_DIGITS_KEPT, luhn_numbers
from misstep.masking.secret_layouts import cells, lists
from misstep.masking.secret_tables import in_tables


class Secret(NamedTuple):
    text: str
    kept_before: int = 0
    """How many characters stay at its start: a key's prefix, a card's first digit."""
    kept_after: int = 0


Kind = Literal["password", "token", "header", "cookie"]

_PREFIXES = (
    r"(?:sk|pk|rk)[-_](?:(?:live|test|proj|ant|lf)[-_])?|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|hf_|gsk_|npm_"
    r"|xai-|lsv2_|whsec_|shp(?:at|ss|ca)_|do[por]_v1_|pypi-|tvly-|pplx-|GOCSPX-|SG\.|hvs\.|AKIA|ASIA|AIza|ya29\."
)
_WEBHOOKS = r"hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/"
_PASSWORDS = r"pass[_ -]?(?:word|wd|phrase|code|wort)|pwd|kennwort|contraseña|senha|mot de passe|пароль|パスワード|密码"
_LABELS = rf"{_PASSWORDS}|pass|secret|token|key|credentials?|authorization|auth|cookies?|sig|signature"
_SUFFIX = r"(?:[_-]?(?:confirm(?:ation)?|hash|base|value|string|\d)|_(?:prod(?:uction)?|staging|dev|test|live|v\d))?"
_OPEN_TOKENS = "page|paging|pagination|next|continuation|cursor|sync|idempotency|per|first|eos|bos|pad|unk"
_KEY_KINDS = "api|access|secret|private|signing|encryption|account|master|client|app|auth|license|subscription|service"

_KEY = re.compile(
    rf"(?<![A-Za-z0-9])(?:{_PREFIXES}|eyJ(?=[\w-]{{1,4000}}+\.[\w-]++\.))([\w+/-]{{12,}}+(?:\.[\w+/-]{{4,}}+)*+)",
    re.ASCII,
)
_SCHEME = r"(?:[Bb]earer|Basic)"
_AFTER_A_MARK = re.compile(
    rf"(?<![A-Za-z0-9])(?:{_SCHEME} |{_WEBHOOKS})([\w+/~-]{{12,}}+(?:\.[\w+/~-]{{4,}}+)*+)", re.ASCII
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----)[^\"'\\])++)")
_IN_AN_ADDRESS = re.compile(
    r"""://[^\s/:"'\\]{0,200}+:(?!\d+[/?#])([^\s"'\\@]{0,200}+(?:@(?:[^\s"'\\@/,;]{0,99}+|[^\s"'\\@?,;.:]{0,99}+)){0,4})@(?=[\w\[])
      | ://([A-Za-z0-9]{20,200}+)@
      | \bcurl\b[^\n]{0,300}?[ ](?:-u|--user)[ =]\\*+["']?[^\s:]{1,200}+:([^\s"'\\]++)""",
    re.VERBOSE,
)
_IN_A_COMMAND = re.compile(
    r"""(?: \b(?:mysql(?:dump|admin)?|mariadb)[ ](?:[^\n|;&]{0,300}?[ ])?-p
          | \b(?:sshpass|(?:docker|podman|az)[ ]login)[ ]
            (?:(?:-[\w-]++|[\w-]*+[./:@][\w./:@-]*+|(?<=-u[ ])\w++)[ ]){0,8}?-p[ ]?
          | \b(?:IDENTIFIED[ ]BY|identified[ ]by(?=[ ]'))[ ]
        )\\*+["']?((?![-$])[^\s"'\\;]++)""",
    re.VERBOSE,
)

_LABEL = re.compile(
    rf"""(?i:(?:{_LABELS}){_SUFFIX})(?![A-Za-z0-9_])(?:
        (?P<paired>  # a name, then its value
            \\*+["']?(?:,\s*+|\r?\n\s*+|:\s*+\{{\s*+)(?:\\*+["']?[Tt]ype\\*+["']?:[ ]*+[\\"'\w]++,?\s*+)?
            \\*+["']?(?:Parameter)?[Vv]alue\\*+["']?:[ ]*+
          | \\*+["'][ ]value=)
      | (?P<listed>\\*+["'],\s*+(?=\\*+["']))  # the next of a command's arguments, or the second of a pair
      | (?P<assigned>\\*+["'`]?\]?\**+[ \t]*+(?:=>|:=|=(?!=)|[:：])(?:\*\*(?=[ ]))?[ \t]*+(?:\[\s*+(?=\\*+["']))?)
      | (?P<element>>)(?=[^<\n]{{1,500}}+</)
      | (?P<said>[ ](?:(?:is|was|to|ist|es|est|é)(?:[ ]now)?:?[ ])?|[は是为])
    )""",
    re.VERBOSE,
)
_NAME = re.compile(
    rf"""(?:(?P<password>{_PASSWORDS}|(?:db|sql|pg|redis|smtp|s?ftp|mail|admin|root|user|auth|proxy|ssh)[_.-]?pass)
      | (?P<cookie>cookies?)
      | (?P<header>authorization|(?<![a-z])auth|[?&](?:key|sig)|x-(?:amz|goog)-signature)
      | (?P<paging>(?:{_OPEN_TOKENS})[_. -]?token)
      | (?P<token>secret|token|credentials?|(?:{_KEY_KINDS})[_. -]?key)
    ){_SUFFIX}$""",
    re.VERBOSE | re.IGNORECASE,
)
_VARIABLE_NAME = re.compile(r"(?<!PUBLIC)(?<!PRIMARY)(?<!FOREIGN)(?<!CACHE)(?<!IDEMPOTENCY)_(?:(PASS)|KEY)$")
_OPTION = re.compile(r"""["']--[\w-]+$""")
_FIRST_OF_A_PAIR = re.compile(r"""[(\[]\s*\\*["'](?:[A-Z_]+|\w+(?:-\w+)+|(?i:cookie|authorization))$""")
_END_OF_A_PAIR = re.compile(r"\s*[)\]]")
_ENDS_IN_A_LABEL = re.compile(rf"(?:{_LABELS}){_SUFFIX}$", re.IGNORECASE)
_LONGEST_NAME, _LONGEST_LABEL = 32, 26
_QUOTED = re.compile(r"""(\\*+)(["'`])((?:(?!(?<!\\)\1\2)[^\n]){1,4096}+)(?:\1\2|$)""")
_JSON_TEXT = re.compile(r"""(\\*+)(")((?:(?!(?<!\\)\1").){1,4096}+)(?:\1"|$)""", re.DOTALL)
_BARE = re.compile(r"""(?:(?![&;,][\w .-]{1,40}=|</)[^\s"'`\\\u3000-\u9fff\uff00-\uffef]){1,4096}+""")
_NUMBER = re.compile(r"\d++(?![.eE])")
_LINE = re.compile(r"""(?:[^\n"'\\\u3000-\uffff]|(?<==)\\*+"[^\n"'\\ ]++\\*+"(?=;|\n|$)){1,8192}+""")
_COOKIE = re.compile(r"""(?<![\w.-])([\w.-]++)=\\*+"?([^\s;,"\\]++)""")
_COOKIE_JAR = re.compile(r"\{[^{}]{1,8192}+")
_IN_A_JAR = re.compile(r"""["']([\w.-]++)\\*+["']:\s*+\\*+["']([^\s"'\\]++)""")
COOKIE_LIST = re.compile(r"""[Cc]ookies\\*+["']?[ ]?[:=][\s\\n]*+\[[^\[\]]*+""")
_BROWSERS_COOKIE = re.compile(r"""["']httpOnly\\*+["']:""")
_SENT_BY_CURL = re.compile(r""" (?:-b ?|--cookie[ =])\\*+(?:["']([^\n"'\\]++)|([^\s"'\\]++))""")
_IN_A_QUERY = re.compile(r"%3[Dd]((?:(?!%2[06]|%3[BbFf])[\w%.~+*!-])++)", re.ASCII)
_SESSION_COOKIE = re.compile(r"sess|sid|auth|token|key|jwt|csrf|xsrf|remember", re.IGNORECASE)
_COOKIE_SETTINGS = frozenset({"path", "domain", "expires", "max-age", "samesite", "priority"})

_NO_VALUE = re.compile(
    r"""\$\{.*|\$\(.*|\$[A-Z_]+|\{\{.*|\{\w*\}|%\(\w+\)s|%\w+%|<.*>|\[.*\]  # filled in later
      | (?i:your[_ -].*|.*(?:redacted|placeholder).*|x+) | [\W_]* | \d{4}-\d\d-\d\d.* | \d+\.\d+ | (?:https?://|~/|\./|-----BEGIN).*
      | \d+\+?-?(?i:char|digit|bit|byte|min|hour|day)\w*""",
    re.VERBOSE | re.DOTALL,
)
_CODE = re.compile(
    r"[A-Za-z_][A-Za-z_.]*+(?:\d*[(\[].*)|[A-Za-z_]+(?:\.[A-Za-z_]+)+|[a-z]+(?:_[a-z]+)+|[A-Z]+(?:_[A-Z]+)+"
)
_SENTENCE = re.compile(r"(?i)(?:^| )(?:an?|the|is|are|was|be|must|not|no|of|to|for|at|has|too|and|or|with)(?: |$)")
_NO_SECRETS = frozenset(
    """true false null none undefined empty unset unknown hidden masked string number integer boolean object array text
    required optional missing invalid incorrect wrong expired valid correct changed updated reset enabled disabled
    success failed error password passwd pass secret token bearer basic changeme default example test demo guest admin
    root user assistant system tool function model postgres mysql redis varchar include omit same-origin""".split()  # noqa: SIM905
)
"""States, types and factory settings. Replacing such a word all over a conversation would change its sense."""
_RUN = re.compile(r"[A-Za-z0-9]+")

_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[0-8]|2[2-7]|6\d|35)\d{14}|(?:62|6011|65|35)\d{13,17}|3[47]\d{13}|3[0689]\d{12}(?:\d\d)?"
)
"""The first digits and lengths that card networks use."""


def may_hold_secrets(text: str) -> bool:
    """One pass of RE2 over the text as it is escaped. True of every text in which `secrets_in` finds something."""
    return _signs().search(text.encode(errors="replace")) is not None


@cache
def _signs() -> Any:
    import re2

    gap = r"(?:[ .-]|\x{a0}|\\+u00[aA]0)"
    assigned = (
        r"""[\\"'`\]* \t]*[:=：>]|[\\"',\snr]+(?:value|type|parametervalue)|\\*["'],| (?:is|was|to|ist|est?)[ :]"""
    )
    laid_out = (
        r"""[\\"'`* ]*(?:[,;|│\t\r\n\]]|\\[trn]|\\u2502|  )| [\w ]*(?:[\r\n]|\\+[rn])|%3d|s[\\"' ]*[:=][\s\\rn]*[\[-]"""
    )
    signs = (
        rf"(?i:{_PASSWORDS}|(?:{_LABELS}){_SUFFIX}(?:{assigned}|{laid_out}))",
        "httpOnly",
        rf"(?i:secret|token|key|credentials?){_SUFFIX} (?:[\\\"'`]|\S*\d)|--\S*(?:token|key|secret) ",
        r"(?i:contrase\\|\\u043f\\+u0430\\+u0440\\+u043e|\\u30d1\\+u30b9|\\u5bc6\\+u7801)",
        rf"(?:^|[^A-Za-z0-9]|\\[nrt]|\\u....)(?:{_PREFIXES}|eyJ|{_SCHEME} )[\w+/~\\-]{{12}}",
        r"hooks\.slack|api\\*/webhooks|PRIVATE KEY|:\\*/\\*/[^\s\"@]*@",
        r"(?:curl|mysql\w*|mariadb|sshpass|(?:docker|podman|az) login|(?i:identified by)) ",
        rf"[2-6]\d{{12}}|[2-6]\d{{3}}{gap}\d{{4,6}}{gap}\d{{4}}",
    )
    return re2.compile("|".join(signs).encode())


@cache
def _ends_a_cell() -> Any:
    import re2

    return re2.compile(rf"""(?i:(?:{_LABELS}){_SUFFIX})(?:[\\"'`* ]*(?:[,;|│\t\r\n]|  )| [\w ]*[\r\n])""".encode())


def secrets_in(text: str) -> Iterator[Secret]:
    """The text's escapes must have been read."""
    for match in _PRIVATE_KEY.finditer(text):
        if any(len(run) >= 16 for run in _RUN.findall(match[1])):
            yield Secret(match[1].strip())
    for match in _KEY.finditer(text):
        if _is_key(match):
            yield Secret(match[0], match.start(1) - match.start())
    for match in _AFTER_A_MARK.finditer(text):
        if _looks_random(match[1]):
            yield _secret(match[1])
    for match in (*_IN_AN_ADDRESS.finditer(text), *_IN_A_COMMAND.finditer(text)):
        if _may_be_secret(value := match[match.lastindex or 0]):
            yield _secret(value)
            if text.endswith(
                " -p", 0, match.start(match.lastindex or 0)
            ):  # joined to its option, it is no word of its own
                yield Secret(f"-p{value}", kept_before=2)
    yield from _labelled(text)
    yield from _laid_out(text)
    yield from _cards(text)


def _laid_out(text: str) -> Iterator[Secret]:
    for name, value in (*_printed(text), *cells(text, kind_of), *(("cookie", cookie) for cookie in _cookies(text))):
        yield from _named(name, value)
    for name, items in lists(text, kind_of):
        if kind_of(name) != "password":
            # A list of other things: a tokenizer's pieces, or the names of secrets.
            keys = [item for item in items if len(item) >= 8 and _looks_random(item) and not item.isdecimal()]
            keys = [key for key in keys if not _is_word(key.lstrip("Ġ▁# "))]
            items = keys if 2 * len(keys) >= len(items) else []
        for item in items:
            yield from _named(name, item)
    for match in _IN_A_QUERY.finditer(text):
        name = re.sub(r"%(?:26|3[Ff])", "&", text[max(match.start() - _LONGEST_NAME, 0) : match.start()])
        for secret in _named(name, match[1]):
            yield secret
            if secret.text == match[1]:  # joined to the escape, it is no word of its own
                yield Secret(match[0][1:], secret.kept_before + 2, secret.kept_after)


def _printed(text: str) -> Iterator[tuple[str, str]]:
    """Reading tables line by line is slow, so only the paragraphs in which a label ends a cell are read."""
    data, done = text.encode(errors="replace"), 0
    while label := _ends_a_cell().search(data, done):
        start = max(data.rfind(b"\n\n", done, label.start()), done)
        done = end if (end := data.find(b"\n\n", label.start())) >= 0 else len(data)
        yield from in_tables(data[start:done].decode(), kind_of)


def _named(name: str, value: str) -> Iterable[Secret]:
    return _in_value(kind, name, value) if (kind := kind_of(name)) else ()


def _cookies(text: str) -> Iterator[str]:
    """As a header has them."""
    if "curl " in text:
        yield from (sent for match in _SENT_BY_CURL.finditer(text) if "=" in (sent := match[1] or match[2]))
    objects = [each for jar in COOKIE_LIST.findall(text) for each in jar.split("}")]
    for each in (*objects, *filter(_BROWSERS_COOKIE.search, text.split("}"))):
        if (fields := dict(_IN_A_JAR.findall(each))).keys() >= {"name", "value"}:
            yield f"{fields['name']}={fields['value']}"


def _cards(text: str) -> Iterator[Secret]:
    for places in luhn_numbers(text):
        digits = "".join(text[at] for at in places)
        if _ISSUED.fullmatch(digits) and not _is_bar_code(digits):
            end = places[-1] + 1
            yield Secret(text[places[0] : end], places[1] - places[0], end - places[-CARD_DIGITS_KEPT])


def kind_of(name: str) -> Kind | None:
    """What a field of this name holds, if that is a secret."""
    if not _ENDS_IN_A_LABEL.search(name[-_LONGEST_LABEL:]):
        return None
    if match := _NAME.search(name[-_LONGEST_NAME:]):
        return None if match.lastgroup == "paging" else match.lastgroup  # type: ignore[return-value]
    if match := _VARIABLE_NAME.search(name):
        return "password" if match[1] else "header"
    return None


def _labelled(text: str) -> Iterator[Secret]:
    done = line_end = 0
    for label in _LABEL.finditer(text):
        how = label.lastgroup or ""
        name = text[max(label.start() - _LONGEST_NAME, 0) : label.start(how)]
        if label.start() < done or (kind := kind_of(name)) is None:
            continue
        at = label.end()
        in_json = how == "assigned" and label[how].lstrip("\\")[:1] == '"'
        if kind == "cookie" and how == "assigned" and (jar := _COOKIE_JAR.match(text, at)):
            value, end = "; ".join(map("=".join, _IN_A_JAR.findall(jar[0]))), at
        elif quoted := (in_json and _JSON_TEXT.match(text, at)) or _QUOTED.match(text, at):
            value, end = quoted[3], quoted.end()
            if how == "said" and (" " in value or quoted[1] != _quoting_after(text, quoted)):
                continue
            if value[:1] in ",:}]" and not in_json:  # the quote closed the text that the label stood in
                continue
            if how == "listed" and not _goes_with(
                text[max(label.start() - 2 * _LONGEST_NAME, 0) : label.start(how)], quoted
            ):
                continue
        elif how == "listed":
            continue
        elif in_json:  # only a number may go unquoted
            value = number[0] if (number := _NUMBER.match(text, at)) else ""
            end = at + len(value)
        elif kind in ("cookie", "header") and label[how].strip() == ":":
            value = line[0] if at >= line_end and (line := _LINE.match(text, at)) else ""
            end, line_end = at, max(at + len(value), line_end)
        else:
            value = bare[0].lstrip("(").rstrip(".,;:)]}*?!") if (bare := _BARE.match(text, at)) else ""
            end = at + len(value)
            if not _is_meant(value, name, label, text[end : end + 1]):
                continue
        if found := list(_in_value(kind, name, value)):
            yield from found
            done = end


def _goes_with(name: str, quoted: re.Match[str]) -> bool:
    """Whether a list's next item is this name's value. In a list of fields or headers it is only another name."""
    value = quoted[3]
    if _OPTION.search(name):
        return not value.startswith("-")
    is_a_pair = _FIRST_OF_A_PAIR.search(name) and _END_OF_A_PAIR.match(quoted.string, quoted.end())
    return bool(is_a_pair) and _looks_random(value) and not re.fullmatch(r"[A-Z\d]+(?:_[A-Z\d]+)+", value)


def _quoting_after(text: str, quoted: re.Match[str]) -> str | None:
    """None unless the quotation is closed, as a word in quotes is."""
    return quoted[1] if quoted.end() > quoted.end(3) and not text[quoted.end() : quoted.end() + 1].isalnum() else None


def _is_meant(value: str, name: str, label: re.Match[str], after: str) -> bool:
    """Whether an unquoted word is the label's value, and not code or the rest of a sentence."""
    word = re.split(r"[^\w.-]", name)[-1]
    if word.startswith("--") or (label[0].endswith("=") and word.isupper()):
        return not value.startswith("-") and not ("(" in value and _CODE.fullmatch(value))
    if _CODE.fullmatch(value):
        return False
    if label["said"] == " ":
        return len(value) >= 6 and _is_mixed(value)
    if label["said"]:
        return len(value) >= 6 and bool(re.search(r"[\d@#$%^&*]|!.", value))
    if label[0].endswith("=") or not _is_word(value):
        return True
    is_a_setting = word != word.lower().capitalize() and not word.isalpha()
    return after in ("", "\n", "\r", '"', "\\", "<", ",") or is_a_setting


def _in_value(kind: Kind, name: str, value: str) -> Iterator[Secret]:
    if kind == "cookie" and "=" in value.rstrip("="):
        for cookie, content in _COOKIE.findall(value):
            is_telling = _SESSION_COOKIE.search(cookie) or (len(content) >= 6 and not _is_word(content)) or content[15:]
            if is_telling and cookie.lower() not in _COOKIE_SETTINGS and _may_be_secret(content):
                yield _secret(content)
        return
    if scheme := re.match(r"(?i)(?:bearer|basic|token|bot|api-?key) +(\S+)", value):
        kind, value = "token", scheme[1]
    value = value.strip()
    if not _may_be_secret(value) or (name.upper().endswith("PWD") and value.startswith("/")):
        return
    if kind == "password":
        is_secret = not (" " in value and _SENTENCE.search(value))
    elif " " in value or len(value) < 6 or (value.isdecimal() and len(value) < 10):
        is_secret = False
    elif kind == "token":  # a bare `token` may be a coin, or a piece of a model's answer
        is_secret = not (_is_word(value) and len(value) < 16 and re.search(r"(?i)(?<![\w.-])token$", name))
    else:
        is_secret = len(value) >= 16 and _looks_random(value)
    if is_secret:
        yield _secret(value)


def _secret(value: str) -> Secret:
    """A key or a card gets one stand-in, with or without a label."""
    if (key := _KEY.fullmatch(value)) and _is_key(key):
        return Secret(value, key.start(1))
    return next((card for card in _cards(value) if card.text == value), Secret(value))


def _is_key(match: re.Match[str]) -> bool:
    return _looks_random(match[1]) or (len(match[1]) >= 16 and match[1].isalpha())


def _may_be_secret(value: str) -> bool:
    return len(value) >= 4 and value.lower() not in _NO_SECRETS and not _NO_VALUE.fullmatch(value)


def _is_word(value: str) -> bool:
    letters = value.replace("-", "").rstrip("!?")
    return letters.isalpha() and (letters[1:].islower() or letters.isupper())


def _is_mixed(value: str) -> bool:
    return any(map(str.isdigit, value)) and any(map(str.isalpha, value))


def _looks_random(value: str) -> bool:
    return any(
        len(run) >= 20 or (len(run) >= 5 and _is_mixed(run)) or (len(run) >= 10 and not _is_word(run))
        for run in _RUN.findall(value)
    )


def _is_bar_code(digits: str) -> bool:
    return len(digits) == 13 and sum(int(digit) * (1 + 2 * (at % 2)) for at, digit in enumerate(digits)) % 10 == 0
