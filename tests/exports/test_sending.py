"""Grades as events, through the SDK's exporters to receivers on loopback."""

import socket
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import grpc
import pytest
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2, logs_service_pb2_grpc

from misstep.exports import sending
from misstep.exports.endpoint import read_endpoint
from misstep.model.errors import MisstepError
from misstep.otlp.binary import decode_logs
from misstep.pipeline.gradings import read_choice
from misstep.server.service import ServerOptions, Service
from misstep.store.database import Database
from misstep.store.querying.queries import select
from support import chats
from support.cli import eventually, request
from support.graded import add, command

NAME, LABEL, ID = "gen_ai.evaluation.name", "gen_ai.evaluation.score.label", "misstep.trajectory_id"
STATE = "FROM store.trajectories JOIN store.grades USING (trajectory_id) ORDER BY trajectory_id, grading"


class Backend(logs_service_pb2_grpc.LogsServiceServicer):
    def __init__(self):
        self.bodies, self.keys, self.status, self.asked = [], set(), 200, 0
        self.answers = threading.Event()
        self.answers.set()
        self.partial = []
        """The partial success of each request in turn. Later ones succeed in full."""
        self.written = lambda answer: ("application/x-protobuf", answer.SerializeToString())

    def answer(self):
        return logs_service_pb2.ExportLogsServiceResponse(partial_success=self.partial.pop(0) if self.partial else None)

    def Export(self, request, context):
        self.bodies.append(request.SerializeToString())
        self.keys.add(dict(context.invocation_metadata()).get("x-key"))
        return self.answer()

    def events(self, name=None):
        records = [record for body in self.bodies for record in decode_logs(body).logs]
        return [record for record in records if name in (None, record.attributes[NAME])]


@pytest.fixture
def backend():
    backend = Backend()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            status = backend.status if self.path == "/v1/logs" else 404
            backend.asked += 1
            backend.answers.wait()
            if status == 200:
                backend.bodies.append(body)
                backend.keys.add(self.headers["x-key"])
            self.send_response(status)
            kind, content = backend.written(backend.answer())
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    over_grpc = grpc.server(ThreadPoolExecutor(1))
    logs_service_pb2_grpc.add_LogsServiceServicer_to_server(backend, over_grpc)
    backend.grpc = f"grpc://127.0.0.1:{over_grpc.add_insecure_port('127.0.0.1:0')}"
    over_grpc.start()
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as over_http:
        backend.http = f"http://127.0.0.1:{over_http.server_port}"
        threading.Thread(target=over_http.serve_forever, args=(0.01,), daemon=True).start()
        yield backend
        backend.answers.set()
        over_http.shutdown()
    over_grpc.stop(0)


def rows(db, sql):
    with closing(Database(db)) as store:
        return store.run(select, sql)


def serving(tmp_path, url):
    (tmp_path / "contract.yaml").write_text(chats.CONTRACT)
    choice = read_choice("default", [str(tmp_path / "contract.yaml")])
    return Service(
        ServerOptions(tmp_path / "db", choice, grpc_port=0, http_port=0, settle=0, send_to=read_endpoint(url))
    )


def play(service, name, chat):
    headers = {"Content-Type": "application/x-protobuf"}
    assert (
        request(f"http://{service.http_address}/v1/traces", chats.protobuf(chats.spans(name, chat)), headers)[0] == 200
    )
    graded = "FROM grades JOIN trajectories USING (trajectory_id) WHERE conversation_id = $name"
    eventually(lambda: service.store.run(select, graded, {"name": name}))


@pytest.mark.parametrize("protocol", ["http", "grpc"])
def test_each_grade_arrives_once_tied_to_the_span_at_fault(db, backend, protocol, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_LOGS_HEADERS", "x-key=sesame")
    told = command(db, "export", "--send-to", getattr(backend, protocol))
    assert told.startswith(f"Sent 82 grades as {len(backend.events())} events")
    assert backend.keys == {"sesame"}
    assert {event.event_name for event in backend.events()} == {"gen_ai.evaluation.result"}
    verdicts = {event.attributes[ID]: event for event in backend.events("misstep.verdict")}
    grades = rows(
        db,
        """SELECT g.*, trace_id, span_id FROM grades g JOIN steps s USING (trajectory_id) WHERE role <> 'user'
           QUALIFY s.position = least(root_position, max(s.position) OVER (PARTITION BY trajectory_id))""",
    )
    assert len(grades) == len(backend.events("misstep.verdict")) == 82
    for grade in grades:
        event = verdicts[grade["trajectory_id"]]
        assert (event.trace_id, event.span_id) == (grade["trace_id"], grade["span_id"])
        assert (event.attributes[LABEL], event.attributes.get("misstep.bucket")) == (
            grade["verdict"],
            grade["root_bucket"],
        )
        assert event.attributes.get("gen_ai.evaluation.score.value") == {"pass": 1, "fail": 0}.get(grade["verdict"])
        assert event.attributes.get("gen_ai.evaluation.explanation") == grade["reason"]
        assert event.attributes.get("misstep.claims.verified") == grade["verified"]
        assert event.attributes.get("misstep.claims.unverified") == grade["unverified"]
    roots = rows(db, "SELECT finding_id, check_name, basis FROM findings")
    told = {tuple(each.attributes.get(f"misstep.{key}") for key in roots[0]) for each in verdicts.values()}
    assert {(None, None, None)} < told <= {(None, None, None), *(tuple(root.values()) for root in roots)}
    layers = [event.attributes for event in backend.events() if event.attributes[NAME] != "misstep.verdict"]
    judged = rows(db, "SELECT 'misstep.' || layer AS name, verdict FROM layer_grades WHERE verdict IN ('pass', 'fail') "
                  "AND trajectory_id IN (SELECT trajectory_id FROM grades WHERE verdict <> 'abstain')")  # fmt: skip
    assert Counter((each[NAME], each[LABEL]) for each in layers) == Counter(tuple(row.values()) for row in judged)
    assert all(each[NAME] == f"misstep.{each['misstep.layer']}" for each in layers if each[LABEL] == "fail")


def test_pages_filters_errors_and_conversations_without_spans(tmp_path, backend, monkeypatch):
    monkeypatch.setattr(sending, "_GRADES_A_PAGE", 2)
    with closing(Database(tmp_path / "db")) as store:
        wanted = [key for _ in range(3) for key in add(store, ["pass", "error", "tool/wrong_tool"], service="a")]
        add(store, ["pass"], service="b")
        add(store, ["pass"] * 9, ids=wanted, grading="draft")
    command(tmp_path / "db", "export", "--send-to", f"{backend.http}/v1/logs/", "--service", "a")
    assert [event.attributes[ID] for event in backend.events()] == wanted
    assert {(event.trace_id, event.span_id) for event in backend.events()} == {(None, None)}
    broken = backend.events()[1].attributes
    assert (broken["error.type"], broken.get(LABEL)) == ("grading_error", None)


def test_a_refusal_is_an_error_that_gives_the_cause(db, backend):
    backend.status = 401
    with pytest.raises(MisstepError, match=r"did not take the grades.*401.*0 grades got there"):
        command(db, "export", "--send-to", backend.http)


@pytest.mark.parametrize("protocol", ["http", "json", "grpc"])
def test_rejected_events_are_an_error_and_the_rest_are_still_sent_once(db, backend, protocol, monkeypatch):
    monkeypatch.setattr("misstep.exports.otlp_client._EVENTS_A_REQUEST", 100)
    if protocol == "json":
        backend.written = lambda answer: ("application/json", MessageToJson(answer).encode())
    backend.partial = [
        {"error_message": "slow down"},
        {"rejected_log_records": 3, "error_message": "too old"},
        {"rejected_log_records": 4},
    ]
    with pytest.raises(MisstepError) as refusal:
        command(db, "export", "--send-to", backend.grpc if protocol == "grpc" else backend.http)
    assert str(refusal.value).endswith(f" rejected 7 of {len(backend.events())} events: too old")
    assert len(backend.events("misstep.verdict")) == 82


def test_the_command_fails_on_a_rejection_and_passes_on_a_warning(db, backend, cli):
    backend.partial = [{"rejected_log_records": 1}]
    done = cli.run("export", "--send-to", backend.http, "--db", db, code=2)
    assert done.stdout == "" and "it gave no reason" in done.stderr
    backend.partial = [{"error_message": "this path is deprecated"}]
    done = cli.run("export", "--send-to", backend.http, "--db", db)
    assert done.stdout.startswith("Sent 82 grades") and "says: this path is deprecated" in done.stderr


@pytest.mark.parametrize(("status", "cause"), [(200, "answered with a web page"), (302, "redirects elsewhere")])
def test_a_login_page_or_a_redirect_is_no_delivery(db, backend, status, cause):
    backend.status, backend.written = status, lambda _: ("text/html; charset=utf-8", b"<html>Sign in</html>")
    with pytest.raises(MisstepError, match=cause):
        command(db, "export", "--send-to", backend.http)


@pytest.mark.parametrize("written", [("text/plain", b"OK"), ("application/json", b""), ("application/json", b"[]")])
def test_a_receiver_may_answer_success_in_its_own_words(db, backend, written):
    backend.written = lambda _: written
    assert command(db, "export", "--send-to", backend.http).startswith("Sent 82 grades")


def test_the_server_counts_rejected_events_logs_the_reason_once_and_moves_on(tmp_path, backend, caplog):
    backend.partial = [{"rejected_log_records": 2, "error_message": "over quota"}] * 2
    with serving(tmp_path, backend.http) as service:

        def metrics():
            return request(f"http://{service.http_address}/metrics")[2].decode()

        for number, name in enumerate(("first", "second", "third"), 1):
            play(service, name, chats.GOOD)
            eventually(lambda number=number: len(backend.bodies) == number)
        eventually(lambda: f"misstep_sent_events_total {len(backend.events()) - 4}\n" in metrics())
        assert "misstep_rejected_events_total 4\n" in metrics()
    assert len(backend.events("misstep.verdict")) == 3
    assert caplog.text.count("over quota") == 1


def test_an_endpoint_that_is_down_is_said_to_be(db, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_LOGS_TIMEOUT", "2")
    with socket.socket() as deaf, pytest.raises(MisstepError, match=r"grades: Connection refused \("):
        deaf.bind(("127.0.0.1", 0))
        command(db, "export", "--send-to", f"http://127.0.0.1:{deaf.getsockname()[1]}")


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:4318",
        "ftp://localhost",
        "http://",
        "http://localhost:x",
        "grpc://localhost/v1",
        "http://[",
        "http://me:s3cret@localhost",
        "http://localhost?key=s3cret",
    ],
)
def test_a_bad_url_is_refused_without_repeating_it(url):
    with pytest.raises(MisstepError) as refusal:
        read_endpoint(url)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.slow
def test_grading_goes_on_while_the_endpoint_hangs_or_refuses_and_nothing_is_lost(tmp_path, backend):
    def sent():
        return [
            (e.attributes["gen_ai.conversation.id"], e.attributes[LABEL]) for e in backend.events("misstep.verdict")
        ]

    with serving(tmp_path, backend.http) as service:
        play(service, "first", chats.GOOD)
        eventually(lambda: b"misstep_unsent_grades 0" in request(f"http://{service.http_address}/metrics")[2])
        backend.answers.clear()
        backend.status = 403
        play(service, "second", chats.FALSE_SUCCESS)
        eventually(lambda: backend.asked >= 2)
        play(service, "third", chats.GOOD)
        eventually(lambda: b"misstep_unsent_grades 2" in request(f"http://{service.http_address}/metrics")[2])
    backend.answers.set()
    asked_before = backend.asked
    with serving(tmp_path, backend.http):
        eventually(lambda: backend.asked > asked_before)
        backend.status = 200
        eventually(lambda: len(sent()) >= 3)
    assert sent() == [("first", "pass"), ("second", "fail"), ("third", "pass")]


@pytest.mark.slow
def test_pointed_at_itself_it_stores_nothing_regrades_nothing_and_stops(tmp_path, backend):
    with serving(tmp_path, backend.http) as probe:
        port = int(probe.http_address.rpartition(":")[2])
    options = ServerOptions(
        tmp_path / "db", grpc_port=0, http_port=port, settle=0, send_to=read_endpoint(f"http://127.0.0.1:{port}")
    )

    def figure(name):
        text = request(f"http://127.0.0.1:{port}/metrics")[2].decode()
        return float(text.split(f"\nmisstep_{name} ")[1].split()[0])

    with Service(options) as service:
        play(service, "one", chats.FALSE_SUCCESS)
        before = service.store.run(select, STATE)
        events = eventually(lambda: figure("sent_events_total"))
        command(options.db, "export", "--send-to", f"grpc://{service.grpc_address}")
        service.background.catch_up()
        eventually(lambda: figure("unsent_grades") == 0)
        assert (figure("sent_events_total"), figure("received_log_records_total")) == (events, 2 * events)
        assert service.store.run(select, STATE) == before
        assert service.store.run(select, "FROM logs") == []


def test_its_events_in_a_collectors_file_change_no_conversation(db, backend, tmp_path):
    command(db, "export", "--send-to", backend.http)
    before = rows(db, STATE)
    (tmp_path / "logs.pb").write_bytes(b"".join(len(body).to_bytes(4) + body for body in backend.bodies))
    command(db, "import", tmp_path / "logs.pb")
    assert rows(db, STATE) == before
    assert rows(db, "SELECT count(*) AS n FROM trajectories") == [{"n": 82}]


def test_the_grade_of_what_a_suite_played_says_so(tmp_path, backend):
    with closing(Database(db := tmp_path / "db")) as store:
        (real,), (played,) = (add(store, ["pass"], conversation_id=name) for name in ("chat", f"suite-{0:016}"))
    command(db, "export", "--send-to", backend.http)
    marks = {event.attributes[ID]: event.attributes.get("misstep.played") for event in backend.events()}
    assert marks == {real: None, played: True}
