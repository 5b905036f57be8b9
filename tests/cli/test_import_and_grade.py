import json
from datetime import UTC, datetime, timedelta

import duckdb
import pytest

from support import chats

STEPS = "SELECT position, role, behavior, text, tool, args, result, status FROM steps ORDER BY position"


def graded(cli, grading="default"):
    query = (
        f"SELECT conversation_id FROM trajectories JOIN all_grades USING (trajectory_id) WHERE grading = '{grading}'"
    )
    return sorted(row["conversation_id"] for row in cli.sql(query))


def test_spans_and_a_transcript_give_the_same_steps(cli):
    cli.run("import", "-", stdin=json.dumps(chats.row("c")))
    cli.run("import", cli.write("spans.pb", chats.protobuf(chats.spans("c"))), env={"MISSTEP_DB": "spans.duckdb"})
    steps = cli.sql(STEPS)
    assert steps == cli.sql(STEPS, "--db", "spans.duckdb")
    assert [step["behavior"] for step in steps] == [None, "clarify", None, "act", "respond"]
    assert (steps[3]["args"], steps[3]["result"], steps[3]["status"]) == (
        {"parcel_id": "PX-4471"},
        '{"status": "cancelled"}',
        "ok",
    )


def test_a_bad_line_is_reported_by_number_and_the_rest_is_kept(cli):
    lines = [
        json.dumps(chats.row("a")),
        "{oops",
        json.dumps(chats.row("x", [{"content": "hi"}])),
        json.dumps(chats.row("b")),
    ]
    done = cli.run("import", cli.write("runs.jsonl", "\n".join(lines)).name, code=2)
    assert "runs.jsonl:2: not JSON" in done.stderr
    assert "runs.jsonl:3: message 1" in done.stderr
    assert done.stdout.startswith("Imported 2 transcripts.")
    assert len(cli.sql("FROM trajectories")) == 2


def test_importing_again_changes_nothing_and_a_longer_version_replaces(cli):
    cli.import_rows([chats.row("c", chats.GOOD[:2])])
    assert "nothing new" in cli.import_rows([chats.row("c", chats.GOOD[:2])]).stdout
    assert "1 replaced" in cli.import_rows([chats.row("c")]).stdout
    assert cli.sql("SELECT step_count FROM trajectories") == [{"step_count": 5}]


def test_two_conversations_that_share_an_id_in_one_import_are_both_kept(cli):
    done = cli.import_rows([chats.row("c"), chats.row("c", chats.FALSE_SUCCESS), chats.row("c")])
    assert done.stderr.count("both are kept") == 1
    assert len(cli.sql("FROM trajectories")) == 2


def test_grade_needs_no_contract_skips_what_is_done_and_remembers_a_contract(cli):
    cli.import_rows([chats.row("good"), chats.row("bad", chats.FALSE_SUCCESS)])
    assert cli.run("grade").stdout.startswith("Graded 2 conversations: 1 no fault found, 1 fail")
    contract = cli.write("strict.yaml", chats.CONTRACT + "forbidden_phrases: [of course]\n")
    assert "0 no fault found, 2 fail" in cli.run("grade", "--contract", contract).stdout
    contract.unlink()
    assert cli.run("grade").stdout == "Graded 0 conversations. Already up to date: 2.\n"
    assert "1 no fault found, 1 fail" in cli.run("grade", "--no-contract").stdout


def test_a_draft_leaves_the_default_grading_alone(cli):
    cli.import_rows([chats.row("c")])
    cli.run("grade")
    cli.run(
        "grade", "--as", "draft", "--contract", cli.write("d.yaml", chats.CONTRACT + "forbidden_phrases: [of course]\n")
    )
    assert cli.sql("SELECT verdict FROM grades") == [{"verdict": "pass"}]
    assert "forbidden_phrase" in cli.run("report", "--as", "draft").stdout
    assert "Did you mean 'draft'" in cli.run("report", "--as", "darft", code=2).stderr


def test_grade_filters_by_time_service_and_environment(cli):
    recently = (datetime.now(UTC) - timedelta(hours=2)).isoformat()
    rows = [
        chats.row("old", timestamp="2020-01-01T00:00:00Z"),
        chats.row("new", timestamp=recently, metadata={"service": "other"}),
        chats.row("staged", metadata={"environment": "staging"}),
    ]
    cli.import_rows(rows, "--service", "desk")
    for name, flags, expected in [
        ("a", ["--since", "24h"], ["new"]),
        ("b", ["--service", "desk"], ["old", "staged"]),
        ("c", ["--environment", "staging"], ["staged"]),
    ]:
        cli.run("grade", "--as", name, *flags)
        assert graded(cli, name) == expected
    assert "Nothing was checked" in cli.run("grade", "--since", "1h").stdout
    assert "such as 30m" in cli.run("grade", "--since", "yesterday", code=2).stderr
    assert "10% or 0.1" in cli.run("grade", "--sample", "10", code=2).stderr


def test_a_wrong_contract_is_refused_with_its_line(cli):
    cli.import_rows([chats.row("c")])
    message = cli.run("grade", "--contract", cli.write("c.yaml", "tools: {}\nterminal_tool: []\n").name, code=2).stderr
    assert "c.yaml:2" in message
    assert "terminal_tools" in message


PYTHON_CONTRACT = """
import os
from pathlib import Path
from misstep import Contract

Path("imported").touch()

def brings_the_house_down(trajectory):
    if trajectory.conversation_id == "cursed":
        os._exit(1)
    return False

CONTRACT = Contract(tools={"cancel_parcel": {}}, outcome_predicates=[brings_the_house_down])
"""


def test_python_runs_only_when_named_and_its_crash_costs_one_conversation(cli):
    cli.import_rows([chats.row("cursed"), chats.row("fine")])
    cli.write("desk.py", PYTHON_CONTRACT)
    assert "1 no fault found, 0 fail, 0 abstain, 1 error" in cli.run("grade", "--contract", "desk:CONTRACT").stdout
    (cli.folder / "imported").unlink()
    assert "crashed its worker" in cli.run("report").stdout
    assert "--contract" in cli.run("grade", code=2).stderr
    assert not (cli.folder / "imported").exists()


@pytest.mark.slow
def test_rebuild_restores_trajectories_from_the_raw_input(cli):

    cli.import_rows([chats.row("written")])
    cli.run("import", cli.write("spans.pb", chats.protobuf(chats.spans("sent", key="shop.ticket"))))
    before = cli.sql(f"{STEPS}, trajectory_id")
    with duckdb.connect(cli.db) as connection:
        connection.execute("UPDATE store.steps SET text = 'misread'; UPDATE store.trajectories SET digest = 'old'")
        connection.execute("UPDATE store.settings SET value = '0' WHERE name = 'assembler_version'")
    assert "misstep rebuild" in cli.run("grade").stderr
    assert cli.run("rebuild").stdout.startswith("Rebuilt 2 conversations.")
    assert cli.sql(f"{STEPS}, trajectory_id") == before
    assert "misstep rebuild" not in cli.run("grade").stderr
    cli.run("rebuild", "--spans", cli.write("spans.yaml", "conversation_id: shop.ticket\n"))
    assert graded(cli) == ["written"]
    assert "cancel_parcel" in cli.run("show", "sent").stdout


def test_spans_that_make_no_conversation_are_pointed_out(cli):
    span = {"trace_id": "a", "span_id": "b", "name": "GET /", "start_time": "2027-01-15T08:00:00Z", "attributes": {}}
    assert "made no conversation" in cli.run("import", "-", stdin=json.dumps(span)).stderr
    assert "made no conversation" not in cli.run("import", cli.write("s.pb", chats.protobuf(chats.spans("c")))).stderr
