"""A replay holds a user's words under another id, and goes when that user or conversation is erased."""

import json
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from misstep import MisstepError, run_suite
from misstep.store import schema
from misstep.store.database import Database
from misstep.store.operation import reads, writes
from support.cli import ROOT
from support.graded import command
from support.shop import rows

pytestmark = pytest.mark.slow

DANA, OMAR = "dana@example.org", "omar@example.org"
CRASH = "def reply(text):\n    raise ValueError(f'cannot parse {text}')\n"


class Shop:
    """Dana and Omar each had a conversation with the same problem, 90 days ago."""

    def __init__(self, folder, *masking):
        self.db = folder / "shop.duckdb"
        chats = [rows(hours_ago=90 * 24, id=f"chat-{user[:4]}", user_id=user)[0] for user in (DANA, OMAR)]
        self.danas, self.omars = (chat["messages"][0]["content"].split()[-1][:-1] for chat in chats)
        Path("chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
        self.do("import", "chats.jsonl", *masking)
        self.do("grade")

    def do(self, *arguments):
        return command(self.db, *arguments)

    def ask(self, query):
        return [next(iter(row.values())) for row in json.loads(self.do("sql", query, "--format", "json"))]

    def write_suite(self, agent="agent", origins=True):
        (problem,) = self.ask("SELECT problem_id FROM problems")
        self.do("problems", "suite", problem, "--function", f"{agent}.py:reply", "-o", agent)
        if not origins:
            dataset = Path(agent, "conversations.jsonl")
            cases = [json.loads(line) | {"misstep_origin": None} for line in dataset.read_text().splitlines()]
            dataset.write_text("\n".join(json.dumps(case | {"context": None}) for case in cases))
        return f"{agent}/suite.yaml"

    def age(self):
        assert "Removed 2 conversations" in self.do("prune", "--older-than", "30d")

    def run(self, operation, *arguments):
        with closing(Database(self.db)) as store:
            return store.run(operation, *arguments)

    def assert_erases_only_dana(self, *how):
        others = self.run(tables_with, self.omars)
        assert self.run(tables_with, self.danas) == others != []
        self.do("prune", *how)
        assert (self.run(tables_with, self.danas), self.run(tables_with, self.omars)) == ([], others)
        assert self.danas.encode() not in self.db.read_bytes()


@reads
def tables_with(cursor, text):
    query = "FROM store.{} t WHERE contains(t::VARCHAR, ?)"
    return [table for table in sorted(schema.tables(cursor)) if cursor.execute(query.format(table), [text]).fetchall()]


@writes
def forget_links(cursor):
    """As in a file whose replays were stored before there were links."""
    cursor.execute("DELETE FROM store.settings WHERE name = 'case_origin'")


@pytest.fixture
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    agent = (ROOT / "examples/regression/agent.py").read_text()
    Path("agent.py").write_text(agent.replace("[A-Z]-", "[A-Z]+-"))
    Path("crash.py").write_text(CRASH)
    return tmp_path


@pytest.mark.parametrize(
    ("masking", "how"),
    [
        ([], ["--conversation", "chat-dana"]),
        (["--mask"], ["--user", DANA]),
        (["--mask-attribute", "user_id"], ["--user", DANA, "--service", "shop"]),
    ],
)
def test_replays_and_their_crashes_go_after_the_conversation_has(here, masking, how):
    shop = Shop(here, *masking)
    suites = [shop.write_suite(agent) for agent in ("agent", "crash")]
    shop.age()
    for suite in suites:
        run_suite(suite, db=shop.db)
    assert "settings" not in shop.run(tables_with, "dana")
    with pytest.raises(MisstepError, match="nothing in"):
        shop.do("prune", *how[:2], "--service", "desk")
    shop.assert_erases_only_dana(*how)
    with pytest.raises(MisstepError, match="nothing in"):
        shop.do("prune", *how)


def test_a_gold_case_that_the_run_did_not_play_goes_too(here):
    shop = Shop(here)
    cases = [json.loads(line) for line in shop.do("case", "chat-dana", "chat-omar", "--steps").splitlines()]
    Path("cases.json").write_text(json.dumps([case | {"id": f"case-{n}"} for n, case in enumerate(cases)]))
    suite = {"dataset": "cases.json", "target": {"kind": "python", "function": "crash.py:reply"}}
    Path("suite.yaml").write_text(yaml.safe_dump(suite | {"graders": {"g": {"kind": "contract"}}}))
    (played,) = run_suite("suite.yaml", db=shop.db, cases=["case-0"]).samples
    shop.age()
    words = cases[1]["expected_trajectory"][0]["user_message"]
    (user,) = [user for user, order in ((DANA, shop.danas), (OMAR, shop.omars)) if order in words]
    assert (played.id, shop.run(tables_with, words)) == ("case-0", ["cases"])
    shop.do("prune", "--user", user)
    assert shop.run(tables_with, words) == []


def test_a_crash_that_quotes_the_user_goes_with_the_conversation_or_by_its_age(here):
    shop = Shop(here)
    run_suite(shop.write_suite("crash", origins=False), db=shop.db)
    shop.run(forget_links)
    assert "suite_scores" in shop.run(tables_with, shop.danas)
    shop.assert_erases_only_dana("--user", DANA)
    shop.do("prune", "--older-than", "30d")
    assert shop.run(tables_with, shop.omars) == ["suite_scores"]
    shop.do("prune", "--before", "2999-01-01")
    assert shop.run(tables_with, shop.omars) == shop.run(tables_with, "case_origin") == []


def test_a_suite_whose_rows_name_no_origin_is_linked_by_its_case_ids(here):
    shop = Shop(here)
    suite = shop.write_suite(origins=False)
    run_suite(suite, db=shop.db)
    shop.run(forget_links)
    shop.age()
    run_suite(suite, db=shop.db)
    shop.assert_erases_only_dana("--user", DANA)


def test_a_replay_with_no_link_and_no_conversation_is_found_by_its_context(here):
    shop = Shop(here)
    run_suite(shop.write_suite(), db=shop.db)
    shop.age()
    shop.run(forget_links)
    shop.assert_erases_only_dana("--user", DANA)


def test_replays_in_a_database_of_their_own_go_by_user_or_by_the_trajectory_id(here):
    shop = Shop(here)
    suite = shop.write_suite()
    (omars,) = shop.ask("SELECT trajectory_id FROM trajectories WHERE conversation_id = 'chat-omar'")
    shop.db = here / "runs.duckdb"
    run_suite(suite, db=shop.db)
    shop.assert_erases_only_dana("--user", DANA)
    shop.do("prune", "--conversation", omars)
    assert shop.run(tables_with, shop.omars) == shop.run(tables_with, "case_origin") == []


@pytest.mark.parametrize("form", [[], ["--steps"]])
def test_a_renamed_gold_case_and_a_replay_of_its_replay_go_too(here, form):
    def play(name, *ids):
        cases = [json.loads(line) for line in shop.do("case", *ids, *form).splitlines()]
        Path(f"{name}.json").write_text(json.dumps([case | {"id": f"case-{n}"} for n, case in enumerate(cases)]))
        suite = {"name": name, "dataset": f"{name}.json", "graders": {"g": {"kind": "contract"}}}
        Path("suite.yaml").write_text(
            yaml.safe_dump(suite | {"target": {"kind": "python", "function": "agent.py:reply"}})
        )
        return [sample.trajectory_id for sample in run_suite("suite.yaml", db=shop.db).samples]

    shop = Shop(here)
    replays = play("first", "chat-dana", "chat-omar")
    shop.age()
    play("second", *reversed(replays))  # the same case ids, for the other user
    assert not form or "cases" in shop.run(tables_with, shop.danas)
    shop.assert_erases_only_dana("--user", DANA)


def test_a_stored_gold_case_goes_after_its_conversation_has(here):
    shop = Shop(here)
    shop.do("case", "chat-dana", "chat-omar", "--steps", "-o", "cases.yaml")
    shop.do("grade", "--cases", "cases.yaml")
    shop.age()
    assert shop.run(tables_with, shop.danas) == ["cases"]
    shop.assert_erases_only_dana("--user", DANA)


def test_one_id_in_two_services_is_refused_after_one_of_them_is_gone(here):
    shop = Shop(here)
    run_suite(shop.write_suite(), db=shop.db)
    shop.age()
    Path("desk.jsonl").write_text(json.dumps(rows(service="desk", user_id=DANA)[0]))
    shop.do("import", "desk.jsonl")
    with pytest.raises(MisstepError, match="--service desk --service shop"):
        shop.do("prune", "--user", DANA)
