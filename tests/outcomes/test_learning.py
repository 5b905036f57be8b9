"""`misstep learn` on a made-up phone desk, where a hand-over without switching roaming on goes badly."""

import json
import random
import sys

import pytest
import yaml

from misstep import Contract
from misstep.model.errors import MisstepError
from support.graded import command
from support.outcomes import say
from support.pages import Pages, column, grade, import_rows
from support.phone_desk import ANY_TOOLS, BAD, phone_calls, teach

RISKS = "SELECT (conversation_id, risk, reasons) FROM risks JOIN trajectories USING (trajectory_id)"


@pytest.fixture
def desk(store, workers):
    teach(store, workers)
    return store


def learn(store, *args):
    return json.loads(command(store.path, "learn", "--format", "json", *args))


def test_it_ranks_unseen_conversations_with_reasons_and_fails_none(desk, workers):
    verdicts = column(desk, "SELECT verdict FROM grades ORDER BY trajectory_id")
    said = command(desk.path, "learn")
    assert "by run" in said and "of similar requests" in said
    assert column(desk, "SELECT verdict FROM grades ORDER BY trajectory_id") == verdicts
    risks = column(desk, RISKS)
    assert len(risks) == len(verdicts)
    assert min(risk for name, risk, _ in risks if BAD in name) > max(risk for name, risk, _ in risks if BAD not in name)
    reasons = next(reasons for name, _, reasons in risks if BAD in name)
    assert any(reason.endswith("transfer_to_human without enable_roaming: bad in 20 of 20") for reason in reasons)


def test_new_conversations_are_scored_as_they_are_graded_and_just_as_learn_scored_them(desk, workers, monkeypatch):
    learn(desk)
    taught = {name: risk for name, risk, _ in column(desk, RISKS)}
    for name in ("sklearn", "numpy", "scipy", "misstep.learning.fitting", "misstep.learning.learning"):
        monkeypatch.setitem(sys.modules, name, None)
    import_rows(desk, [row | {"id": f"again-{row['id']}"} for row in phone_calls(6)])
    grade(desk, workers, ANY_TOOLS)
    again = {name: risk for name, risk, _ in column(desk, RISKS) if name not in taught}
    assert len(again) == 6
    assert again == pytest.approx({name: taught[name.removeprefix("again-")] for name in again})
    with pytest.raises(MisstepError, match="`learn` extra"):
        learn(desk)


def test_shuffled_outcomes_teach_nothing_though_ids_metadata_and_feedback_give_them_away(store, workers):
    rows, dice = phone_calls(60), random.Random(3)
    words = dice.sample(["good", "bad"] * 30, 60)
    for row, word in zip(rows, words, strict=True):
        row |= {"id": f"{word}-{dice.random()}", "metadata": {"service": "phones", "label": word, "model": word}}
        function = {"name": "record_feedback", "arguments": json.dumps({"was": word})}
        row["messages"] += [
            {"role": "assistant", "tool_calls": [{"id": "f", "type": "function", "function": function}]},
            {"role": "tool", "tool_call_id": "f", "content": word},
        ]
    import_rows(store, rows)
    for word in ("good", "bad"):
        say(store, [row["id"] for row in rows if row["id"].startswith(word)], word, note=word)
    assert "teach nothing" in command(store.path, "learn")
    assert column(store, "FROM risks") == []


def test_each_service_has_its_own_model_and_a_stale_one_goes(desk, workers):
    import_rows(
        desk, [row | {"id": f"x{at}", "metadata": {"service": "other"}} for at, row in enumerate(phone_calls(4))]
    )
    say(desk, ["x0", "x1"], "bad")
    assert [(each["service"], each["scored"]) for each in learn(desk)] == [("other", 0), ("phones", 80)]
    with pytest.raises(MisstepError, match="Did you mean 'phones'"):
        learn(desk, "--service", "phone")
    say(desk, column(desk, "SELECT conversation_id FROM trajectories"), "good")
    assert "too few" in command(desk.path, "learn", "--service", "phones")
    assert column(desk, "FROM risks") == column(desk, "FROM store.risk_models") == []


def test_an_offered_rule_loads_and_warns_of_just_the_conversations_with_its_pattern(desk, workers):
    offered = yaml.safe_load(command(desk.path, "learn").rpartition("\n\n")[2])
    tools = dict.fromkeys(column(desk, "SELECT DISTINCT tool FROM steps WHERE tool NOTNULL"))
    grade(desk, workers, Contract.model_validate({"tools": tools} | offered))
    rule = offered["rules"][0]["name"]
    named = "SELECT conversation_id FROM findings JOIN trajectories USING (trajectory_id)"
    warned = column(desk, f"{named} WHERE check_name = $rule AND severity = 'warning'", rule=rule)
    assert sorted(warned) == sorted(row["id"] for row in phone_calls(80) if BAD in row["id"])


def test_risk_orders_the_list_and_the_review_queue(desk):
    learn(desk)
    by_risk = column(desk, "SELECT risk FROM risks ORDER BY risk DESC")
    pages = Pages(desk)
    try:
        listed, newest = pages.all_listed("/conversations"), pages.all_listed("/conversations?sort=newest")
        onward = pages.get(f"/conversations/{listed[0]}/next")
    finally:
        pages.close()
    risk_of = dict(column(desk, "SELECT (trajectory_id, risk) FROM risks"))
    assert [risk_of[key] for key in listed] == by_risk != [risk_of[key] for key in newest]
    assert listed[1] in onward.text and "bad in 20 of 20" in onward.text
    unread = column(desk, "FROM risks ANTI JOIN outcomes USING (trajectory_id) ORDER BY risk DESC, trajectory_id")
    assert command(desk.path, "review").partition("The riskiest")[2].splitlines()[3].split()[0] == unread[0][:8]


def test_an_erased_users_words_leave_the_model_which_goes_on_working(store, workers):
    def with_a_name(rows):
        for row in rows[:3]:
            row["metadata"] |= {"user_id": "u1"}
            row["messages"][0]["content"] += " I am Zebulon."
        return rows

    teach(store, workers, with_a_name)
    learn(store)
    assert "zebulon" in column(store, "SELECT body FROM store.risk_models")[0]
    command(store.path, "prune", "--user", "u1")
    assert "zebulon" not in str(column(store, "SELECT body FROM store.risk_models") + column(store, RISKS))
    import_rows(store, [row | {"id": f"new-{row['id']}"} for row in phone_calls(6)[3:]])
    grade(store, workers, ANY_TOOLS)
    assert [(BAD in name) == (risk > 0.5) for name, risk, _ in column(store, RISKS) if "new" in name] == [True] * 3


def test_the_outcomes_of_a_suite_count_only_where_the_traffic_has_none(desk, workers):
    (before,) = learn(desk)
    for service in ("phones", "nightly"):
        rows = [
            row | {"id": f"suite-{service[0]}{at:015}", "metadata": {"service": service}}
            for at, row in enumerate(phone_calls(9))
        ]
        import_rows(desk, rows)
        say(desk, [row["id"] for row in rows], "bad")
    nightly, after = learn(desk)
    assert (nightly["bad"], after) == (9, before | {"scored": 89})
