"""Rows saved as CSV, as Parquet, or as a data frame's JSON."""

import csv
import io
import json
import random

import duckdb
import pytest

from misstep.readers.files import read_source, sources
from support.dumps import phoenix_record
from support.reading import ASKED, SAID, assembled
from support.recordings import read_steps, recording, true_steps

SPANS, _, EXPECTED = recording("openinference_langgraph/tool_error")
ROWS = list(map(phoenix_record, SPANS))
COLUMNS = list({column: None for row in ROWS for column in row})
CHAT = [{"role": "user", "content": ASKED}, {"role": "assistant", "content": SAID}]


def as_csv(rows, columns=None, **options):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns or list(rows[0]), **options)
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue()


def as_numpy_prints(value, is_outermost=True):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {as_numpy_prints(inner, False)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        items = [as_numpy_prints(inner, False) for inner in value]
        return (
            "[" + "\n ".join(items) + "]" if is_outermost else "array([" + ",\n  ".join(items) + "],\n  dtype=object)"
        )
    return value if is_outermost else repr(value)


def with_a_column_a_list(row):
    llm = {f"attributes.llm.{key}": value for key, value in row.get("attributes.llm", {}).items()}
    kept = {key: value for key, value in row.items() if key not in ("attributes.input", "attributes.llm")}
    return {key: as_numpy_prints(value) for key, value in (kept | llm).items()}


def parquet(rows, folder):
    (folder / "rows.json").write_text(json.dumps(rows))
    duckdb.connect().read_json(str(folder / "rows.json")).write_parquet(str(folder / "rows.parquet"))
    return (folder / "rows.parquet").read_bytes()


def problems_of(path, content):
    path.write_bytes(content)
    trajectories, problems = assembled(read_source(*sources([str(path)])))
    return len(trajectories), [str(problem).removeprefix(str(path)) for problem in problems]


NUMPY_ROWS = list(map(with_a_column_a_list, ROWS))
TABLES = {
    "CSV": as_csv(ROWS, COLUMNS),
    "ids in the last of many columns": as_csv(ROWS, [*(f"unused {at}" for at in range(200)), *COLUMNS]),
    "semicolons and a byte order mark": as_csv(ROWS, COLUMNS, delimiter=";").encode("utf-8-sig"),
    "tabs in UTF-16": as_csv(ROWS, COLUMNS, delimiter="\t").encode("utf-16"),
    "all quoted": as_csv(ROWS, COLUMNS, quoting=csv.QUOTE_ALL),
    "NumPy's arrays": as_csv(NUMPY_ROWS, list({column: None for row in NUMPY_ROWS for column in row})),
    "by column": [{column: {at: row.get(column) for at, row in enumerate(ROWS)} for column in COLUMNS}],
    "by index": [dict(enumerate(ROWS))],
    "names apart": [{"columns": COLUMNS, "data": [[row.get(column) for column in COLUMNS] for row in ROWS]}],
}


@pytest.mark.parametrize("content", TABLES.values(), ids=TABLES)
def test_a_data_frame_of_spans(read, content):
    [trajectory] = read(content, "spans")
    assert (read_steps(trajectory), trajectory.gaps) == (true_steps(EXPECTED), [])


def test_parquet(read, tmp_path):
    assert read_steps(*read(parquet(ROWS, tmp_path))) == true_steps(EXPECTED)


def test_a_table_of_messages_or_of_chats(read):
    messages = [
        {"chatId": chat, "role": one["role"], "parts": json.dumps([one["content"]])} for chat in "ab" for one in CHAT
    ]
    chats = [{"id": chat, "messages": json.dumps(CHAT)} for chat in "ab"]
    for rows in messages, chats:
        found = [(one.conversation_id, read_steps(one)) for one in read(as_csv(rows), "chats.csv")]
        assert found == [(chat, [("user", ASKED), ("assistant", SAID)]) for chat in "ab"]


def test_a_table_of_messages_as_people_type_it(read):
    found = read(f'Conversation ID, Role, Content\na, user, "{ASKED}"\n  \na, assistant, {SAID}\nb, user, Hi\n')
    assert [(one.conversation_id, len(one.steps), one.steps[0].text) for one in found] == [
        ("a", 2, ASKED),
        ("b", 1, "Hi"),
    ]


def test_any_text_in_a_cell_stays_as_it_is(read):
    pieces = ["{'a': 1}", "[", "]", '"', "'", ",", ";", "\t", "\n", "nan", "array(", " ", "é", "007", "1.0"]
    draw = random.Random(0)
    texts = ["".join(draw.choices(pieces, k=draw.randint(1, 5))) for _ in range(200)]
    texts = [text for text in texts if text.strip()]
    found = read(
        as_csv(
            [{"role": "user", "content": text, "chatId": at} for at, text in enumerate(texts)], quoting=csv.QUOTE_ALL
        )
    )
    assert [one.steps[0].text for one in found] == texts


def test_a_table_of_something_else_says_so_once(tmp_path):
    rows = [{"item": "glaze", "price": 4}] * 3
    for name, content in (("prices.csv", as_csv(rows).encode()), ("prices", parquet(rows, tmp_path))):
        count, [problem] = problems_of(tmp_path / name, content)
        assert (count, problem.startswith(": a table with none of the columns")) == (0, True)


def test_damage_is_named_and_the_other_rows_are_kept(tmp_path):
    rows = [{"chatId": 1, "role": "user", "content": "café"}, {"chatId": 2, "role": "user", "content": ASKED}]
    count, [problem] = problems_of(tmp_path / "chats.csv", as_csv(rows).encode("cp1252"))
    assert (count, problem.startswith(":2: this is not UTF-8")) == (1, True)
    count, [problem] = problems_of(tmp_path / "cut.parquet", parquet(ROWS, tmp_path)[:-9])
    assert (count, problem.startswith(": it is damaged")) == (0, True)
