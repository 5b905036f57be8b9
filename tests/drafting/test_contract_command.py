import json
from contextlib import closing

import pytest
import yaml
from typer.testing import CliRunner

from misstep.cli.app import app
from misstep.drafting.drift import find_drift
from misstep.model.errors import MisstepError
from misstep.store.database import Database
from support import chats
from support.graded import command
from support.hire_desk import booking, loaded, rows, trajectories, usual
from support.pages import import_rows

DRIFTED = """\
tools:
  get_hire: {}
  book_hire:
    success_fields: [receipt]
    args:
      frame: {enum: [small]}
      rider: {}
  sell_helmet: {}
records:
  hire: {key: hire_id, tools: [get_hire]}
rules:
  - {name: unused, tools: [sell_helmet], require: "true", message: m}
  - {name: misspelt, tools: [book_hire], require: "result.stats == 'x'", message: m}
  - {name: fine, tools: [book_hire], require: "ok", message: m}
"""


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("MISSTEP_DB", raising=False)
    return lambda *args: CliRunner().invoke(app, ["contract", *args], catch_exceptions=False)


def test_drift_names_each_place():
    found = find_drift(loaded(DRIFTED), trajectories(usual(2)))
    kinds = {(drift.kind, drift.path[-1]) for drift in found}
    assert kinds == {
        ("new_tool", "tools"),
        ("new_argument", "args"),
        ("unused_argument", "rider"),
        ("new_value", "enum"),
        ("unused_field", "success_fields"),
        ("unused_tool", "sell_helmet"),
        ("unused_rule", 0),
        ("abstaining_rule", 1),
    }


def test_all_three_work_with_no_database(run, cli):
    cli.write("tools.json", json.dumps([{"name": "cancel_hire"}]))
    run("init", "--tools", "tools.json", "-o", "a.yaml")
    assert "a.yaml: no mistakes. There is no database" in run("check", "a.yaml").stdout
    assert "tools" in json.loads(run("schema").stdout)["required"]
    assert not cli.db.exists()


def test_strict_does_not_pass_for_lack_of_traffic(run, cli):
    cli.write("old.yaml", DRIFTED)
    with pytest.raises(MisstepError, match="there is no database"):
        run("check", "old.yaml", "--strict")
    cli.import_rows(rows(usual(), "hire"))
    with pytest.raises(MisstepError, match="no stored conversation matches"):
        run("check", "old.yaml", "--strict", "--service", "hier")


def test_a_file_is_replaced_only_with_force(run, cli):
    cli.write("tools.json", json.dumps([{"name": "cancel_hire"}]))
    mine = cli.write("a.yaml", "mine")
    with pytest.raises(MisstepError, match="exists"):
        run("init", "--tools", "tools.json", "-o", "a.yaml")
    assert mine.read_text() == "mine"
    run("init", "--tools", "tools.json", "-o", "a.yaml", "--force")
    assert "cancel_hire" in mine.read_text()


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("tools:\n  a: {}\noutcome_predicates:\n  - double_booked\n  - fabricatd\n", r"a.yaml:5: .*'fabricated'\?"),
        ("tools:\n  a: {prerequisite_tools: [b]}\n  b: {prerequisite_tools: [a]}\n", "a.yaml:2: .*own prerequisites"),
        ("tools:\n  a:\n    args:\n      b: {enum: [x], default: y}\n", "a.yaml:4: .*not in its enum"),
        ("tools:\n  a:\n    arg: {}\n", "a.yaml:3: .*unknown key"),
    ],
)
def test_mistakes_have_their_line(run, cli, text, error):
    cli.write("a.yaml", text)
    with pytest.raises(MisstepError, match=error):
        run("check", "a.yaml")


def test_a_case_may_not_name_an_undefined_predicate(cli):
    case = {
        "id": "k1",
        "expected_trajectory": [{"step": 1, "behavior": "act", "tool": "a", "args": {}}],
        "outcome_check": {"must_not_happen": ["effect_mismatch", "rode_off"]},
    }
    cli.write("a.yaml", "tools: {a: {}}")
    cli.write("cases.json", json.dumps([case]))
    said = cli.run("contract", "check", "a.yaml", "--cases", "cases.json", code=2).stderr
    assert "case 'k1': must_not_happen: nothing defines the predicate 'rode_off'" in said
    assert "effect_mismatch" not in said


def test_two_services_are_drafted_checked_and_graded_beside_a_server(run, cli):
    parcels = [chats.row(f"p{n}", metadata={"service": "parcels"}) for n in range(3)]
    cli.import_rows([*rows([*usual(), booking(50, reply="It is booked.")], "hire"), *parcels])
    cli.serve()
    assert "--service: 'parcels'" in run("init", "-o", "hire.yaml").stderr
    run("init", "--service", "parcels", "-o", "parcels.yaml")
    assert "from 2 conversations" in run("init", "--limit", "2").stdout
    with pytest.raises(MisstepError, match="Did you mean 'parcels'"):
        run("init", "--service", "parcel")
    with pytest.raises(MisstepError, match="no stored conversation matches"):
        run("init", "--env", "staging")

    checked = run("check", "hire.yaml", "parcels.yaml", "--strict")
    assert (checked.exit_code, checked.stdout.count("no drift")) == (0, 2)
    cli.write("old.yaml", DRIFTED)
    assert "old.yaml:8: unused_tool: sell_helmet was never called" in run("check", "old.yaml").stdout
    assert run("check", "old.yaml", "--strict").exit_code == 1

    cli.run("grade", "-c", "hire.yaml", "-c", "parcels.yaml", "--as", "draft")
    report = cli.run("report", "--as", "draft", "--format", "json").stdout
    assert "omitted_fact" in report
    assert "unknown_tool" not in report


@pytest.mark.parametrize("service", ["depot", "nightly"])
def test_what_suites_played_is_read_only_where_it_is_asked_for(tmp_path, service):
    def imported(chat_rows):
        with closing(Database(db)) as store:
            import_rows(store, chat_rows)

    def played(number):
        chat = json.loads(json.dumps(chats.GOOD).replace("cancel_parcel", "try_out"))
        return chats.row(f"suite-{number:016}", chat, metadata={"service": service, "environment": "suite"})

    def drafted(*options):
        contract = yaml.safe_load(command(db, "contract", "init", *options))
        return list(contract["tools"]), contract.get("services")

    def checked(contract, *options):
        (path := tmp_path / "agent.yaml").write_text(yaml.safe_dump({"tools": {"cancel_parcel": {}}} | contract))
        return command(db, "contract", "check", path, *options)

    db = tmp_path / "db"
    imported([played(number) for number in range(3)])
    assert drafted() == (["try_out"], None)
    imported([chats.row("real", metadata={"service": "depot"})])
    assert drafted() == (["cancel_parcel"], None)
    assert drafted("--env", "suite") == (["try_out"], None if service == "depot" else [service])
    assert "try_out" not in checked({})
    assert "try_out" in checked({}, "--env", "suite")
    assert ("try_out" in checked({"services": [service]})) == (service == "nightly")
