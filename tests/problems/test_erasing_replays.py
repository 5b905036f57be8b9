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

    def case(self, conversation, renamed=None):
        case = json.loads(self.do("case", conversation, "--steps"))
        return case | {"id": renamed or case["id"]}

    def reuse_danas_id(self, **fields):
        """Returns the order that the new conversation is about."""
        (chat,) = rows(id="chat-dana", **fields)
        self.do("import", saved("again.jsonl", chat))
        self.do("grade")
        return chat["messages"][0]["content"].split()[-1][:-1]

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


def saved(name, *entries):
    Path(name).write_text("\n".join(map(json.dumps, entries)))
    return name


def suite_of(dataset, name="s", **grader):
    target = {"kind": "python", "function": "agent.py:reply"}
    graders = {"g": {"kind": "contract"} | grader}
    return saved(f"{name}.yaml", {"name": name, "dataset": dataset, "target": target, "graders": graders})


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


@pytest.mark.parametrize("second_suite", ["a", "b"])
def test_another_case_with_the_same_name_stays(here, second_suite):
    shop = Shop(here)
    danas = shop.case("chat-dana", "case-1")
    shop.db = here / "runs.duckdb"
    run_suite(suite_of(saved("a.jsonl", danas), "a"), db=shop.db)
    by_hand = {"id": "case-1", "input": "Cancel H-9999", "must_reflect": ["H-9999"]}
    run_suite(suite_of(saved("b.jsonl", by_hand), second_suite), db=shop.db)
    before = shop.run(tables_with, "H-9999")
    shop.do("prune", "--user", DANA)
    assert "cases" in before
    assert (shop.run(tables_with, shop.danas), shop.run(tables_with, "H-9999")) == ([], before)


@pytest.mark.parametrize(
    ("second_user", "erased", "origins"),
    [("zoe", DANA, True), ("zoe", "zoe", True), ("zoe", DANA, False), ("zoe", "zoe", False), (None, DANA, True)],
)
def test_two_users_of_one_transcript_id_are_erased_apart(here, second_user, erased, origins):
    def play(name):
        case = shop.case("chat-dana") | ({} if origins else {"misstep_origin": None})
        run_suite(suite_of(saved("cases.jsonl", case), name), db=shop.db)

    shop = Shop(here)
    play("first")
    seconds = shop.reuse_danas_id(**({"user_id": second_user} if second_user else {}))
    play("second")
    if not origins:
        shop.run(forget_links)
    goes, stays = (shop.danas, seconds) if erased == DANA else (seconds, shop.danas)
    before = shop.run(tables_with, stays)
    shop.do("prune", "--user", erased)
    assert shop.run(tables_with, goes) == []
    assert {"cases", "spans"} <= set(before) <= set(shop.run(tables_with, stays))


def test_a_case_made_before_the_conversation_named_its_user_goes_too(here):
    shop = Shop(here)
    (chat,) = rows()
    shop.do("import", saved("early.jsonl", chat | {"messages": chat["messages"][:3]}))
    run_suite(suite_of(saved("cases.jsonl", shop.case(chat["id"], "renamed"))), db=shop.db)
    shop.do("import", saved("late.jsonl", chat | {"user_id": "zoe"}))
    shop.do("prune", "--user", "zoe")
    assert shop.run(tables_with, chat["messages"][0]["content"]) == []


@pytest.mark.parametrize("way", ["grade", "grader", "python", "curated"])
def test_a_case_keeps_its_origin_however_it_is_given(here, way):
    shop = Shop(here)
    cases = [shop.case("chat-dana", "one"), shop.case("chat-omar", "two")]
    shop.db = here / "other.duckdb"
    shop.do("import", saved("other.jsonl", *rows()))
    turns = [{"id": case["id"], "input": case["expected_trajectory"][0]["user_message"]} for case in cases]
    if way == "grade":
        shop.do("grade", "--cases", saved("gold.jsonl", *cases))
    elif way == "grader":
        run_suite(suite_of(saved("rows.jsonl", *turns), cases=saved("gold.jsonl", *cases)), db=shop.db)
    elif way == "python":
        Path("gold.py").write_text(f"CASES = {cases!r}")
        run_suite(suite_of("gold.py:CASES"), db=shop.db)
    else:
        runs = [{"row": case, "observed": [{"position": 1, "role": "assistant", "text": "No."}]} for case in cases]
        shop.do("curated", "--cases", saved("runs.jsonl", *runs))
    shop.assert_erases_only_dana("--user", DANA)


def test_a_gold_case_with_no_origin_is_remembered_when_its_conversation_goes(here):
    shop = Shop(here)
    cases = [shop.case(f"chat-{name}") | {"misstep_origin": None, "env": None} for name in ("dana", "omar")]
    shop.do("grade", "--cases", saved("gold.jsonl", *cases))
    shop.age()
    shop.assert_erases_only_dana("--conversation", "chat-dana")


@pytest.mark.parametrize("masking", [["--mask"], ["--mask-attribute", "user_id"]])
def test_a_masked_user_is_erased_from_a_database_of_replays_with_the_first_ones_key(here, masking, caplog):
    shop = Shop(here, *masking)
    suite = shop.write_suite()
    shop.db = here / "runs.duckdb"
    run_suite(suite, db=shop.db)
    with pytest.raises(MisstepError, match=r"could not look.*--mask-file"):
        shop.do("prune", "--user", DANA)
    with pytest.raises(MisstepError, match=r"no file typo\.mask"):
        shop.do("prune", "--user", DANA, "--mask-file", "typo.mask")
    shop.do("import", saved("own.jsonl", *rows(user_id=DANA)))
    shop.do("prune", "--user", DANA)
    assert "could not look" in caplog.text
    caplog.clear()
    shop.assert_erases_only_dana("--user", DANA, "--mask-file", "shop.duckdb.mask")
    assert "could not look" not in caplog.text


def test_a_run_links_only_what_it_plays(here):
    shop = Shop(here)
    case = shop.case("chat-dana")
    suite = suite_of(saved("cases.jsonl", *(case | {"id": f"c{number}"} for number in range(20))))
    run_suite(suite, db=shop.db, cases=["c0"])
    assert shop.ask("SELECT count(*) FROM store.settings WHERE name = 'case_origin'") == [1]
