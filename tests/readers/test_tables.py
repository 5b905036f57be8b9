"""Rows saved as CSV, as Parquet, or as a data frame's JSON."""

import csv
import gzip
import io
import json
import random

import duckdb
import pytest

import misstep
from misstep.readers.documents import read_values
from misstep.readers.files import read_source, sources
from misstep.readers.json_values import Value
from support.dumps import flat, phoenix_record, printed
from support.reading import ARGS, ASKED, SAID, assembled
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
        assert (count, problem.startswith(": a table whose columns")) == (0, True)


def test_damage_is_named_and_the_other_rows_are_kept(tmp_path):
    rows = [{"chatId": 1, "role": "user", "content": "café"}, {"chatId": 2, "role": "user", "content": ASKED}]
    count, [problem] = problems_of(tmp_path / "chats.csv", as_csv(rows).encode("cp1252"))
    assert (count, problem.startswith(":2: this is not UTF-8")) == (1, True)
    count, [problem] = problems_of(tmp_path / "cut.parquet", parquet(ROWS, tmp_path)[:-9])
    assert (count, problem.startswith(": it is damaged")) == (0, True)


def test_a_row_that_would_lose_text_is_an_error(tmp_path):
    text = 'chat_id,role,content\na,user,Monday, at ten\nb,user,Hello\nc,user,"Open\nd,user,Bye\n'
    count, [surplus, unclosed] = problems_of(tmp_path / "chats.csv", text.encode())
    assert (count, surplus[:24], unclosed[:25]) == (1, ":2: it has more cells th", ":4: not CSV up to line 5,")


@pytest.mark.parametrize(("flag", "status"), [("True", "error"), ("1", "error"), ("False", "ok"), ("", "ok")])
def test_an_error_flag_in_a_cell(read, flag, status):
    asks = json.dumps([{"id": "a", "name": "read", "args": ARGS}])
    rows = [{"role": "user", "content": ASKED}, {"role": "assistant", "tool_calls": asks}]
    rows.append({"role": "tool", "content": "Cold", "is_error": flag})
    [trajectory] = read(as_csv(rows, ["role", "content", "tool_calls", "is_error"]))
    assert trajectory.steps[1].status == status


@pytest.mark.parametrize("key", ["sessionId", "dialog_id", "Conversation ID"])
def test_threads_stay_apart_under_any_usual_name_and_as_floats(read, key):
    found = read([one | {key: number} for number in (1.0, 2.0) for one in CHAT])
    assert [(one.conversation_id, len(one.steps)) for one in found] == [("1", 2), ("2", 2)]


def test_parquets_bytes_are_text_and_its_objects_have_only_their_own_fields(read, tmp_path):
    calls = [{"id": name, "name": "read", "args": args} for name, args in (("a", ARGS), ("b", {"shelf": 2}))]
    parquet([CHAT[0] | {"content": "Café?\nNow."}, {"role": "assistant", "tool_calls": calls}], tmp_path)
    rows = duckdb.connect().read_parquet(str(tmp_path / "rows.parquet"))
    rows.select("role AS Role, encode(content) AS content, tool_calls").write_parquet(str(tmp_path / "bytes"))
    [trajectory] = read((tmp_path / "bytes").read_bytes(), "rows [1]*.parquet")
    assert [step.text or step.args for step in trajectory.steps] == ["Café?\nNow.", ARGS, {"shelf": 2}]


def test_parquet_in_a_compressed_file_is_refused(tmp_path):
    count, [problem] = problems_of(tmp_path / "rows.gz", gzip.compress(parquet(ROWS, tmp_path)))
    assert (count, "name the file itself" in problem) == (0, True)


def test_a_status_may_be_a_word(read):
    rows = [flat(span) | {"status": ("unset", "ok", "error")[span.status_code]} for span in SPANS]
    [export] = [one.content for one in read_values("f", [Value("f", row, 1) for row in rows])]
    assert [span.status_code for span in export.spans] == [span.status_code for span in SPANS]
    assert read_steps(*read(rows)) == true_steps(EXPECTED)


def test_what_only_resembles_a_table_is_none(read, tmp_path):
    text = "Loaded: users, messages, orders\n" + "".join(f"{json.dumps(printed(span))}\n" for span in SPANS)
    assert read_steps(*read(text, warnings=1)) == true_steps(EXPECTED)
    assert len(read([{"messages": CHAT, "columns": ["messages"], "data": [[1]]}])[0].steps) == 2
    assert len(read([one | {"id": one["role"], "operation": "post", "chatId": "a"} for one in CHAT])[0].steps) == 2
    halves = {"inputs": {"messages": CHAT[:1]}, "outputs": {"messages": CHAT[1:]}}
    assert problems_of(tmp_path / "run.json", json.dumps(halves).encode())[0] == 0


def test_a_folders_other_tables_are_skipped(tmp_path):
    (tmp_path / "logins.csv").write_text("session_id,user,role\n1,ann,user\n")
    (tmp_path / "notes.jsonl").write_text('{"type": "phone_call"}\n')
    parquet([{"day": 1, "messages": 40}], tmp_path)
    assert [one.skipped for source in sources([str(tmp_path)]) for one in read_source(source)] == [True] * 4


@pytest.mark.parametrize(
    ("written", "wrong"),
    [({"createdAt": "2027-03-09T22:00:00Z"}, False), ({"createdAt": "2027-03-09T22:00:00+01:00"}, True)],
)
def test_a_message_stored_in_utc_may_be_from_the_users_next_day(read, written, wrong):
    asks = {"role": "assistant", "tool_calls": [{"id": "a", "name": "book_kiln", "args": {"date": "2027-03-11"}}]}
    done = [{"role": "tool", "content": "booked"}, {"role": "assistant", "content": "It is booked."}]
    [trajectory] = read([{"role": "user", "content": "Book the kiln for tomorrow."} | written, asks, *done])
    assert [finding.bucket for finding in misstep.grade(None, trajectory).findings] == ["wrong_value"] * wrong
