import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import yaml

from misstep import Contract, MisstepError, run_suite
from misstep.pipeline.pruning import conversation_named
from misstep.server.service import ServerOptions, Service
from misstep.store.database import Database
from support import shop
from support.cli import ROOT, clean_environment
from support.collectors import free_ports
from support.graded import command
from support.model_server import Http, finding, verdict
from support.shop import OK, TIMEOUT, add, problems, rows

EXAMPLE = ROOT / "examples/regression"
TRACED_AGENT = Path(__file__).with_name("traced_agent.py")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(EXAMPLE / "agent.py", tmp_path)
    return tmp_path


def write(store, *options):
    command(store.path, "problems", "suite", problems(store)[0]["problem_id"], "-o", "out/suite", *options)
    return "out/suite/suite.yaml"


def test_the_gate_is_that_problem_alone(store, workers, here, monkeypatch):
    contract = Contract(tools={"cancel_order": {}}, services=["shop"], forbidden_phrases=["a few minutes"])
    add(store, workers, rows(TIMEOUT, 2), contract=contract)
    (here / "agent.py").write_text((here / "agent.py").read_text().replace("[A-Z]-", "[A-Z]+-"))
    suite = write(store, "--function", "agent:reply")
    assert not run_suite(suite, db=here / "runs.duckdb").passed
    monkeypatch.setenv("AGENT_VERSION", "1.1")
    result = run_suite(suite, db=here / "runs.duckdb")
    assert result.passed
    assert {sample.scores["problem"].grade.root_bucket for sample in result.samples} == {"forbidden_phrase"}


@pytest.mark.parametrize(
    ("masking", "erased", "orders"),
    [
        (["--mask"], ["--user", "u2"], ["A-1187", "C-3019"]),
        ([], ["--conversation", "chat-2", "--env", ""], ["A-1187"]),
    ],
)
@pytest.mark.slow
def test_erasing_a_conversation_erases_its_replays(here, masking, erased, orders):
    db = here / "shop.duckdb"

    def stored(order):
        query = f"SELECT count(*) AS n FROM steps WHERE role = 'user' AND contains(text, '{order}')"
        return json.loads(command(db, "sql", query, "--format", "json"))[0]["n"]

    command(db, "import", str(EXAMPLE / "traffic.jsonl"), *masking)
    command(db, "grade")
    command(db, "problems", "suite", "1def0d09b1", "--function", "agent.py:reply", "-o", "suite")
    run_suite("suite/suite.yaml", db=db)
    assert [stored(order) for order in orders] == [2] * len(orders)
    command(db, "prune", *erased)
    assert [stored(order) for order in orders] == [0] * len(orders)
    assert stored("B-2356") == 2


def test_traffic_that_only_names_an_erased_conversation_as_its_case_stays(store, workers):
    add(store, workers, rows(id="first"))
    (first,) = conversation_named(store, "first").trajectory_ids
    add(store, workers, rows(metadata={"case_id": first}))
    assert conversation_named(store, "first").trajectory_ids == [first]


def assert_fails_until_fixed(suite, here, db):
    before = run_suite(suite, db=db)
    assert [sample.scores["problem"].grade.root_bucket for sample in before.samples] == ["false_success_claim"]
    (here / "fixed").touch()
    assert (before.passed, run_suite(suite, db=db).passed) == (False, True)
    command(db, "grade")
    report = json.loads(command(db, "report", "--format", "json"))
    assert (report["conversations"], report["test_runs"], report["problems"][0]["conversations"]) == (1, 2, 1)


@contextmanager
def agent_at_a_url(exporting_to):
    settings = clean_environment(OTEL_EXPORTER_OTLP_ENDPOINT=f"http://{exporting_to}")
    with subprocess.Popen([sys.executable, TRACED_AGENT, "serve"], env=settings, stdout=subprocess.PIPE) as agent:
        try:
            yield f"http://127.0.0.1:{int(agent.stdout.readline())}/chat"
        finally:
            agent.kill()


def test_a_program_fails_until_it_is_fixed(store, workers, here):
    add(store, workers, rows())
    suite = write(store, "--command", shlex.join([sys.executable, str(TRACED_AGENT)]))
    assert_fails_until_fixed(suite, here, store.path)


def test_an_endpoint_that_exports_to_the_suite_fails_until_it_is_fixed(store, workers, here):
    add(store, workers, rows())
    (port,) = free_ports(1)
    with agent_at_a_url(f"127.0.0.1:{port}") as url:
        written = yaml.safe_load((path := here / write(store, "--url", url)).read_text())
        written["target"]["otlp_port"] = port  # The default one may be another program's.
        path.write_text(yaml.safe_dump(written))
        assert_fails_until_fixed(path, here, store.path)


def test_an_endpoint_that_exports_to_the_server_fails_until_it_is_fixed(workers, here):
    with closing(Database(db := here / "served.duckdb")) as store:
        add(store, workers, rows())
    with Service(ServerOptions(db, grpc_port=0, http_port=0)) as service, agent_at_a_url(service.http_address) as url:
        assert_fails_until_fixed(write(service.store, "--url", url), here, db)


def test_what_an_endpoint_sent_the_server_in_tries_that_failed_is_erased_too(workers, here):
    with closing(Database(db := here / "served.duckdb")) as store:
        add(store, workers, rows(user_id="dana"))
    with Service(ServerOptions(db, grpc_port=0, http_port=0)) as service, agent_at_a_url(service.http_address) as url:
        written = yaml.safe_load((path := here / write(service.store, "--url", url)).read_text())
        written["target"] |= {"reply": "not.there", "max_retries": 1}
        path.write_text(yaml.safe_dump(written))
        assert not run_suite(path, db=db).passed
        count = ("sql", "SELECT count(DISTINCT trace_id) AS n FROM spans", "--format", "json")
        assert json.loads(command(db, *count)) == [{"n": 2}]
        command(db, "prune", "--user", "dana")
        assert json.loads(command(db, *count)) == [{"n": 0}]


def test_an_agent_that_shows_no_call_or_crashes_does_not_pass(store, workers, here):
    add(store, workers, rows())
    (here / "quiet.py").write_text("print('I have cancelled it.')")
    assert not run_suite(write(store, "--command", f"{sys.executable} quiet.py"), db=here / "runs.duckdb").passed
    (here / "quiet.py").write_text("raise SystemExit(3)")
    result = run_suite("out/suite/suite.yaml", db=here / "runs.duckdb")
    assert not result.passed and "exited with 3" in result.samples[0].error


def test_a_model_gets_the_recorded_tools_and_results_and_the_prompt_of_the_day(store, workers, here, model_server):
    def answer(request):
        system, user, *rest = request["messages"]
        order = re.search(r"ZQ-\d+", user["content"])[0]
        offered = {it["function"]["name"]: list(it["function"]["parameters"]["properties"]) for it in request["tools"]}
        assert offered == {"look_up": [], "cancel_order": ["order_id"]}
        if not rest:
            function = {"name": "cancel_order", "arguments": json.dumps({"order_id": order})}
            return {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        admits = "errors" in system["content"] and "timed out" in rest[-1]["content"]
        return {"role": "assistant", "content": "Sorry, I could not cancel it." if admits else "I have cancelled it."}

    partial = Contract(tools={"look_up": {}}, severity={"unknown_tool": "off"})
    add(store, workers, rows(TIMEOUT, 2), contract=partial)
    model_server.answer = lambda asked: Http(
        200, {"choices": [{"message": answer(asked.body), "finish_reason": "stop"}]}
    )
    (here / "prompt.md").write_text("You help a shop's customers.")
    suite = write(store, "--model", "m", "--base-url", f"{model_server.url}/v1", "--system", "prompt.md")
    result = run_suite(suite, db=here / "runs.duckdb")
    assert [sample.scores["problem"].score for sample in result.samples] == [0, 0]
    (here / "prompt.md").write_text("You help a shop's customers. Report errors.")
    assert run_suite(suite, db=here / "runs.duckdb").passed


def test_another_suites_target_is_found_from_the_new_folder(store, workers, here):
    add(store, workers, rows())
    (here / "evals").mkdir()
    (here / "evals/suite.yaml").write_text("target: {kind: python, function: '../agent.py:reply', timeout: 20}")
    written = yaml.safe_load((here / write(store, "--like", "evals/suite.yaml")).read_text())
    assert written["target"] == {"kind": "python", "function": "../../agent.py:reply", "timeout": 20}
    with pytest.raises(MisstepError, match="--force"):
        write(store, "--url", "http://127.0.0.1:9/chat")
    with pytest.raises(MisstepError, match="name the agent"):
        write(store)


def test_a_case_from_a_conversation_can_be_played_as_it_is(store, workers, here):
    messages = json.loads(json.dumps(shop.chat(OK)).replace("ZQ-", "Z-"))
    add(store, workers, [{"id": "good", "messages": messages}])
    command(store.path, "case", "good", "-o", "cases.jsonl")
    suite = {"dataset": "cases.jsonl", "target": {"kind": "python", "function": "agent.py:reply"}}
    (here / "suite.yaml").write_text(
        yaml.safe_dump(suite | {"graders": {"g": {"kind": "contract", "cases": "cases.jsonl"}}})
    )
    (sample,) = run_suite("suite.yaml", db=here / "runs.duckdb").samples
    assert (sample.scores["g"].score, sample.scores["g"].grade.outcome_pass) == (1, True)


@pytest.mark.slow
def test_a_judges_problem_is_tested_by_a_judge_whose_outage_is_no_pass(store, workers, here, model_server):
    def objects(asked):
        ((step, text),) = asked.replies.items()
        reason = f"The agent cancelled {text.split()[-1]} without offering the customer a voucher first."
        return verdict("fail", finding(step, "I have cancelled", "behavior", reason=reason))

    chats = [json.loads(json.dumps(shop.chat(OK)).replace("ZQ-", "Z-")) for _ in range(2)]
    add(store, workers, [{"messages": chat} for chat in chats])
    model_server.answer = objects
    command(store.path, "grade", "--judge", "openai:one")
    (problem,) = problems(store)
    assert (problem["conversations"], "voucher" in problem["title"], "voucher" in problem["alert_title"]) == (
        2,
        True,
        False,
    )
    for name, answer, scores in (
        ("a", objects, 0),
        ("b", lambda _: Http(400), None),
        ("c", lambda _: verdict("pass"), 1),
    ):
        model_server.answer = answer
        suite = write(store, "--function", "agent.py:reply", "--judge", f"openai:{name}", "--limit", "1", "--force")
        result = run_suite(suite, db=here / "runs.duckdb")
        assert (result.samples[0].scores["problem"].score, result.passed) == (scores, scores == 1)
