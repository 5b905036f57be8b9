import gzip
import json
import time
from datetime import UTC, datetime, timedelta, timezone

import pytest
from google.protobuf.json_format import MessageToDict
from hypothesis import given
from hypothesis import strategies as st
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from misstep.model.compression import zstd
from misstep.model.errors import MisstepError
from misstep.otlp import binary
from misstep.readers.files import read_source, sources
from misstep.readers.records import InputProblem, Record
from support import chats

ROWS = [chats.row(name, chats.messages(reply="בוטל 💅")) for name in "abc"]
LINES = [json.dumps(row, ensure_ascii=False) for row in ROWS]
BATCHES = [chats.protobuf(turn) for turn in chats.turns("c")]
SPANS = [span for batch in BATCHES for span in binary.decode_traces(batch).spans]
JSON_BATCHES = [json.dumps(MessageToDict(ExportTraceServiceRequest.FromString(batch))).encode() for batch in BATCHES]


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read_bytes(data, name="data"):
        (tmp_path / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return split(read_source(*sources([name])))

    return read_bytes


def split(found):
    found = list(found)
    return [f.content for f in found if isinstance(f, Record)], [f for f in found if isinstance(f, InputProblem)]


def framed(bodies):
    return b"".join(len(body).to_bytes(4) + body for body in bodies)


TRANSCRIPT_FILES = {
    "lines": "\n".join(LINES) + "\n",
    "no last newline": "\n".join(LINES),
    "windows": "\ufeff" + "\r\n\r\n".join(LINES) + "\r\n",
    "old mac": "\r".join(LINES),
    "blank first line": "\n" + "\n".join(LINES),
    "indented lines": "".join(f"  {line}\n" for line in LINES),
    "trailing commas": ",\n".join(LINES) + ",\n",
    "comment and fence": "# Monday's chats\n```json\n" + json.dumps(ROWS, indent=2) + "\n```\n",
    "utf-16": "\n".join(LINES).encode("utf-16"),
    "array": json.dumps(ROWS),
    "pretty array": json.dumps(ROWS, indent=2),
    "array, one a line": "[\n" + ",\n".join(LINES) + "\n]\n",
    "pretty objects": "\n".join(json.dumps(row, indent=1) for row in ROWS),
    "gzip": gzip.compress("\n".join(LINES).encode()),
    "zstd": zstd.compress("\n".join(LINES).encode()),
}


@pytest.mark.parametrize("form", TRANSCRIPT_FILES)
def test_transcripts_read_the_same_however_they_were_saved(read, form):
    transcripts, problems = read(TRANSCRIPT_FILES[form])
    assert ([{"id": t.id, "messages": t.messages} for t in transcripts], problems) == (ROWS, [])


SPAN_FILES = {
    "one request": b"".join(BATCHES),
    "json lines": b"\n".join(JSON_BATCHES),
    "gzip": gzip.compress(b"".join(BATCHES)),
    "length-prefixed": framed(BATCHES),
    "length-prefixed zstd": framed(map(zstd.compress, BATCHES)),
    "length-prefixed zstd json": framed(map(zstd.compress, JSON_BATCHES)),
    "length-prefixed, then gzip": gzip.compress(framed(BATCHES)),
    "zstd frames": b"".join(zstd.compress(batch + b"\n") for batch in JSON_BATCHES),
    "tempo v1": b"\n".join(batch.replace(b"resourceSpans", b"batches") for batch in JSON_BATCHES),
    "tempo v2": b"\n".join(b'{"trace": %s}' % batch for batch in JSON_BATCHES),
    "jaeger v3": b"\n".join(b'{"result": %s}' % batch for batch in JSON_BATCHES),
}


@pytest.mark.parametrize("form", SPAN_FILES)
def test_spans_read_the_same_in_every_framing(read, form):
    exports, problems = read(SPAN_FILES[form])
    assert ([span for export in exports for span in export.spans], problems) == (SPANS, [])


def test_protobuf_logs_are_told_from_traces_by_content(read):
    request = ExportLogsServiceRequest()
    record = request.resource_logs.add().scope_logs.add().log_records.add(observed_time_unix_nano=time.time_ns())
    record.body.string_value = "hello"
    (export,), problems = read(request.SerializeToString())
    assert ([log.body for log in export.logs], export.rejected_spans, problems) == (["hello"], 0, [])


@pytest.mark.parametrize("form", ["json lines", "length-prefixed", "length-prefixed zstd"])
def test_a_collectors_torn_last_batch_is_only_a_warning(read, form):
    (export,), (problem,) = read(SPAN_FILES[form][:-30])
    assert export.spans == SPANS[:2]
    assert problem.harmless
    assert "cut off" in problem.cause


@pytest.mark.parametrize("compress", [gzip.compress, zstd.compress])
def test_a_torn_archive_gives_what_it_holds_and_says_so(read, compress):
    lines = "".join(json.dumps(chats.row(str(number * 7919))) + "\n" for number in range(2000))
    transcripts, problems = read(compress(lines.encode())[:-40])
    assert 1500 < len(transcripts) < 2000
    assert problems


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "x", "messages": [', "not JSON"),
        ("Exported on Monday", "not JSON"),
        ('{"id": "x"}', "no `messages`"),
        ('{"id": "x", "messages": 3}', "no `messages` list"),
        ('{"id": "x", "messages": ["caf\udce9"]}', "not UTF-8"),
        ("42", "neither"),
        ('{"messages": ' + "[" * 50_000 + "]" * 50_000 + "}", "nested"),
    ],
    ids=lambda value: value[:20].encode(errors="replace").decode(),
)
@pytest.mark.parametrize("at", [0, 1, 3])
def test_a_bad_line_is_named_and_the_rest_is_kept(read, bad, cause, at):
    lines = [*LINES[:at], bad, *LINES[at:]]
    transcripts, (problem,) = read("\n".join(lines).encode(errors="surrogateescape") + b"\n")
    assert [transcript.id for transcript in transcripts] == list("abc")
    assert (problem.place, problem.harmless) == (f"data:{at + 1}", False)
    assert cause in problem.cause


def test_a_broken_item_of_an_array_costs_only_itself(read):
    text = json.dumps(ROWS, indent=2).replace('"id": "b"', '"id": b')
    transcripts, (problem,) = read(text)
    assert [transcript.id for transcript in transcripts] == ["a", "c"]
    line = text.splitlines().index('    "id": b,') + 1
    assert problem.place == f"data:{line}"


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("sort_keys", [False, True])
def test_a_bare_list_of_messages_is_one_conversation(read, indent, sort_keys):
    chat = [{"name": "ana"} | chats.GOOD[0], *chats.GOOD[1:]] if not sort_keys else chats.GOOD
    (transcript,), problems = read(json.dumps(chat, indent=indent, sort_keys=sort_keys))
    assert (transcript.id, transcript.messages, problems) == (None, chat, [])


@pytest.mark.parametrize(
    "written",
    [
        "2027-03-09T12:30:00Z",
        "2027-03-09 14:30+02:00",
        "2027/3/9 12:30:00 UTC",
        1804595400,
        "1804595400000",
        "Tue, 09 Mar 2027 12:30:00 GMT",
    ],
)
def test_a_time_with_one_reading_is_read(read, written):
    (transcript,), problems = read(json.dumps(chats.row("a", timestamp=written)))
    assert (transcript.timestamp, problems) == (datetime(2027, 3, 9, 12, 30, tzinfo=UTC), [])


def test_a_times_own_zone_is_kept(read):
    (transcript,), _ = read(json.dumps(chats.row("a", timestamp="2027-03-09T23:30:00-08:00")))
    assert transcript.timestamp.tzinfo == timezone(timedelta(hours=-8))


def test_an_ambiguous_time_is_not_guessed(read):
    (transcript,), (problem,) = read(json.dumps(chats.row("a", timestamp="01/02/2027")))
    assert transcript.timestamp is None
    assert "'01/02/2027' is unclear" in problem.cause


def test_an_answer_key_is_left_behind(read):
    (transcript,), _ = read(json.dumps(chats.row(7, label={"passed": "the-answer"}, metadata={"case_id": "k"})))
    assert (transcript.id, transcript.metadata) == ("7", {"case_id": "k"})
    assert "the-answer" not in repr(transcript)


def test_tau_bench_results_bring_their_gold(read):
    task = {"actions": [{"name": "cancel_parcel", "kwargs": {"parcel_id": "PX-4471"}}], "outputs": ["4471"]}
    result = {"task_id": 3, "trial": 1, "reward": 1.0, "traj": chats.GOOD, "info": {"task": task}}
    (transcript,), problems = read(json.dumps([result], indent=2), "small-model.json")
    assert (transcript.id, transcript.messages, problems) == ("small-model-3-1", chats.GOOD, [])
    assert transcript.metadata == {"case_id": "3", "trial": 1, "reward": 1.0}
    expected_calls = [{"tool": "cancel_parcel", "args": {"parcel_id": "PX-4471"}}]
    assert transcript.gold == {"id": "3", "expected_calls": expected_calls, "must_reflect": ["4471"]}


def test_a_jaeger_download(read):
    def tags(**values):
        return [{"key": key.replace("__", "."), "value": value} for key, value in values.items()]

    raw = {
        "traceID": "abc",
        "spanID": "2",
        "operationName": "execute_tool",
        "references": [{"refType": "CHILD_OF", "traceID": "abc", "spanID": "1"}],
        "startTime": 5,
        "duration": 2,
        "tags": tags(gen_ai__tool__name="find", error=True, otel__status_description="down", otel__scope__name="lib"),
        "logs": [{"timestamp": 6, "fields": tags(event="exception", exception__message="down")}],
        "processID": "p1",
    }
    trace = {
        "traceID": "abc",
        "spans": [raw],
        "processes": {"p1": {"serviceName": "desk", "tags": tags(service__version="2")}},
    }
    (export,), problems = read(json.dumps({"data": [trace], "errors": None}, indent=4))
    (span,) = export.spans
    assert (span.trace_id, span.span_id, span.parent_span_id) == ("abc".zfill(32), "2".zfill(16), "1".zfill(16))
    assert (span.start_ns, span.end_ns, span.status_code, span.status_message, span.scope) == (
        5000,
        7000,
        2,
        "down",
        "lib",
    )
    assert (span.attributes, span.resource) == (
        {"gen_ai.tool.name": "find"},
        {"service.name": "desk", "service.version": "2"},
    )
    assert ([(e.name, e.attributes) for e in span.events], problems) == (
        [("exception", {"exception.message": "down"})],
        [],
    )


def test_in_a_folder_other_files_are_passed_over(tmp_path):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep" / "runs.jsonl").write_text(LINES[0], encoding="utf-8")
    for name, text in {
        "README.md": "# Runs",
        "LICENSE": "Use it freely.",
        "tools.json": '{"find": {}}',
        ".hidden.json": "{",
    }.items():
        (tmp_path / name).write_text(text)
    transcripts, problems = split(found for source in sources([str(tmp_path)]) for found in read_source(source))
    assert len(transcripts) == 1
    assert [problem.harmless for problem in problems] == [True, True]


@pytest.mark.parametrize(
    "data", [b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", b'{"a": 1}\n' * 50, b"id,text\n" + b"1,hello\n" * 50]
)
def test_a_named_file_of_another_kind_is_one_problem(read, data):
    contents, (problem,) = read(data)
    assert not contents
    assert not problem.harmless


def test_a_missing_file_stops_the_import_before_it_starts():
    with pytest.raises(MisstepError, match="no such file"):
        sources(["-", "nowhere.jsonl"])


@given(st.sampled_from([*SPAN_FILES.values(), *TRANSCRIPT_FILES.values()]), st.data())
def test_damage_anywhere_gives_records_or_problems_and_never_a_crash(read, original, data):
    damaged = bytearray(original.encode() if isinstance(original, str) else original)
    at = data.draw(st.integers(0, len(damaged) - 1))
    damaged[at : at + data.draw(st.integers(0, 40))] = data.draw(st.binary(max_size=4))
    assert any(read(bytes(damaged)))
