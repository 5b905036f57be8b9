"""Write a suite that replays a problem's conversations, and whose gate is that problem alone."""

import os
import shlex
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from misstep.grading.contract_choice import contract_for
from misstep.grading.facts.clock import clock
from misstep.grading.facts.conversation import Conversation
from misstep.loading.contracts import load_contract
from misstep.loading.files import read_document
from misstep.model import jsontext
from misstep.model.contract import Contract
from misstep.model.errors import MisstepError
from misstep.model.grade import Basis, Finding
from misstep.model.origin import ORIGIN_KEY
from misstep.model.trajectory import ObservedTrajectory
from misstep.report.cases.replay import replay_of
from misstep.report.problems.listing import Problem
from misstep.report.safe_text import as_json, one_line
from misstep.report.wording import counted
from misstep.store import origins
from misstep.store.conversations import trajectories
from misstep.store.operation import Store
from misstep.store.querying.queries import select
from misstep.store.results import grades
from misstep.suites.targets.tool_definitions import definitions_of
from misstep.suites.user_code import source_of

ENVIRONMENT = "regression"
"""views/problems.sql leaves out what was played under it, so that testing a fix adds to no problem."""

_SUITE = "suite.yaml"
_READ_FOR_EACH_CASE = 5
_FILES_OF_A_TARGET = ("function", "tools", "contract", "system_path", "agent_file", "agent_script")
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}
_SHOWING = """
    SELECT trajectory_id, arg_min(finding_id, position) AS finding_id FROM all_problem_findings
    WHERE grading = $grading AND problem_id = $problem AND played = $played
    GROUP BY 1 ORDER BY max(time) DESC, 1 LIMIT $most
"""


class Agent(NamedTuple):
    """One of the ways to reach it, with paths from the current folder."""

    function: str | None = None
    command: str | None = None
    url: str | None = None
    model: str | None = None
    base_url: str | None = None
    system: Path | None = None
    like: Path | None = None


class WrittenSuite(NamedTuple):
    path: Path
    cases: int
    cautions: list[str]


class _Case(NamedTuple):
    trajectory: ObservedTrajectory
    finding: Finding
    row: dict[str, Any]
    gold: dict[str, Any] | None


def write_suite(
    store: Store,
    grading: str,
    problem: Problem,
    agent: Agent,
    folder: Path,
    *,
    limit: int,
    judge: str | None = None,
    replace: bool = False,
) -> WrittenSuite:
    kept = store.run(grades.load_grading, grading) or grades.Grading(grading, "")
    contracts = [
        Contract.model_validate_json(each.json) if each.json else load_contract(each.reference or "")
        for each in kept.contracts
    ]
    cases, unplayable = _cases(store, grading, problem, contracts, limit)
    if not cases:
        raise MisstepError(
            f"no conversation of the problem {problem.problem_id} has all its user's messages recorded, so there is "
            "nothing to replay. `misstep doctor` says what the traces lack."
        )
    files = {"conversations.jsonl": _lines([case.row for case in cases])}
    place = {"check": problem.check_name}
    if not problem.by_reason:
        place |= {key: value for key in ("tool", "argument") if (value := getattr(problem, key))}
    grader: dict[str, Any] = {"kind": "contract", "only": place}
    name = f"problem-{problem.problem_id}"
    if contract := contract_for(cases[0].trajectory, contracts):
        source = next(each for each, loaded in zip(kept.contracts, contracts, strict=True) if loaded is contract)
        if source.json:
            # A copy that names no service applies to the agent, whatever it calls itself in a test.
            settings = contract.model_dump(mode="json", exclude_defaults=True, exclude={"services"})
            grader["contract"], files["contract.yaml"] = "contract.yaml", _yaml({"tools": {}} | settings)
        else:
            grader["contract"] = _from(folder, source.reference or "", Path())
            name = contract.services[0] if contract.services else name
    if gold := [case.gold for case in cases if case.gold]:
        grader["cases"], files["cases.jsonl"] = "cases.jsonl", _lines(gold)
    if judge or cases[0].finding.basis is Basis.JUDGED:
        if not (judge := judge or kept.judge):
            raise MisstepError("a judge found this problem, so only a judge can see it again. Name one with --judge.")
        grader["judge"] = _from(folder, judge, Path()) if ".py:" in judge else judge
    suite = {
        "name": name,
        "description": one_line(f"Fails while the problem {problem.problem_id} is there: {problem.title}"),
        "dataset": "conversations.jsonl",
        "environment": ENVIRONMENT,
        "target": _target(agent, folder, cases, files, contract),
        "graders": {"problem": grader},
        "gate": {"metric_key": "problem.pass_rate", "op": "gte", "value": 1},
    }
    _write(folder, files | {_SUITE: _yaml(suite)}, replace)
    cautions = [f"{folder} holds your users' words, which `misstep prune` does not erase."]
    if unplayable:
        cautions.append(f"Left out, since a user's message is not recorded: {counted(unplayable, 'conversation')}.")
    if problem.error_kind and not agent.model:
        cautions.append(
            f"The problem only shows when {problem.tool or 'the tool'} answers as it did. If yours does not in a test, "
            "have it return the turn's `tool_results`, as docs/problems.md shows."
        )
    return WrittenSuite(folder / _SUITE, len(cases), cautions)


def _cases(
    store: Store, grading: str, problem: Problem, contracts: list[Contract], limit: int
) -> tuple[list[_Case], int]:
    """The latest ones that differ, and how many could not be played."""
    about = {"grading": grading, "problem": problem.problem_id, "played": problem.played}
    showing = store.run(select, _SHOWING, about | {"most": limit * _READ_FOR_EACH_CASE})
    finding_ids = {row["trajectory_id"]: row["finding_id"] for row in showing}
    named = store.run(grades.cases_named, grading, finding_ids)
    made_from = store.run(origins.of_conversations, list(finding_ids))
    cases: dict[str, _Case] = {}
    unplayable = 0
    for stored in store.run(trajectories.load, list(finding_ids)):
        key, trajectory = stored.trajectory_id, stored.restore()
        rows = store.run(grades.load_grade, grading, key)
        finding = next((it for it in (rows.restore().findings if rows else ()) if it.id == finding_ids[key]), None)
        if finding is None:  # it was regraded meanwhile
            continue
        gold = jsontext.loads(named[key]) if key in named else trajectory.gold
        shown_at = max([finding.position, *(each.position or 0 for each in finding.evidence)])
        now = clock(Conversation(trajectory, contract_for(trajectory, contracts)))
        row = replay_of(trajectory, now, None if gold else shown_at)
        if "input" not in row:
            unplayable += 1
            continue
        origin = made_from[key].as_field() if key in made_from else {}
        gold = gold and gold | {"id": key} | ({} if ORIGIN_KEY in gold else origin)
        case = _Case(trajectory, finding, {"id": key} | row | origin, gold)
        cases.setdefault(jsontext.dumps([row["input"], row.get("tool_results")]), case)
        if len(cases) == limit:
            break
    return list(cases.values()), unplayable


def _target(
    agent: Agent, folder: Path, cases: list[_Case], files: dict[str, str], contract: Contract | None
) -> dict[str, Any]:
    """Adds to `files` those that it names."""
    if agent.function:
        if agent.function.rpartition(":")[0].endswith(".py") and source_of(agent.function, Path()) is None:
            raise MisstepError(f"--function: there is no file {agent.function.rpartition(':')[0]}")
        if ":" not in agent.function:
            raise MisstepError(f"--function takes file.py:name or module:name, not {agent.function!r}")
        return {"kind": "python", "function": _from(folder, agent.function, Path())}
    if agent.command:
        try:
            return {"kind": "command", "command": shlex.split(agent.command), "cwd": _relative(Path(), folder)}
        except ValueError as error:
            raise MisstepError(f"--command cannot be split into words: {error}") from None
    if agent.url:
        return {"kind": "http", "url": agent.url}
    if agent.like:
        return _target_of(agent.like, folder)
    target: dict[str, Any] = {"kind": "openai", "model": agent.model}
    target |= {"base_url": agent.base_url} if agent.base_url else {}
    setups = [setup for case in cases for setup in case.trajectory.agents]
    if agent.system:
        if not agent.system.is_file():
            raise MisstepError(f"--system: there is no file {agent.system}")
        target["system_path"] = _relative(agent.system, folder)
    elif prompt := next((setup.instructions[0] for setup in setups if setup.instructions), None):
        target["system_path"], files["system.md"] = "system.md", prompt + "\n"
    offered = {tool.name: tool for setup in reversed(setups) for tool in setup.tools or ()}
    tools = [tool.model_dump(exclude_none=True, exclude={"read_only"}) for tool in offered.values()]
    if tools := tools or _as_called(cases, contract):
        target["tools"], files["tools.json"] = "tools.json", as_json(tools) + "\n"
    return target


def _target_of(suite: Path, folder: Path) -> dict[str, Any]:
    written = read_document(suite).value
    target = written.get("target") if isinstance(written, dict) else None
    if not isinstance(target, dict) or target.get("kind") == "traces":
        raise MisstepError(f"{suite}: --like needs a suite whose `target` plays an agent")
    moved = {key: _from(folder, str(target[key]), suite.parent) for key in _FILES_OF_A_TARGET if target.get(key)}
    if target.get("kind") == "command":
        moved["cwd"] = _relative(suite.parent / str(target.get("cwd") or ""), folder)
    return target | moved


def _as_called(cases: list[_Case], contract: Contract | None) -> list[dict[str, Any]]:
    """Definitions where the traces have none: the Contract's, with the tools and arguments that it leaves out."""
    tools = {each["function"]["name"]: each["function"] for each in (definitions_of(contract) if contract else ())}
    for step in (step for case in cases for step in case.trajectory.steps if step.tool):
        tool = tools.setdefault(step.tool, {"name": step.tool, "parameters": {"type": "object", "properties": {}}})
        for name, value in step.args.items() if isinstance(step.args, dict) else ():
            schema = {"type": _JSON_TYPES.get(type(value), "string")}
            tool["parameters"]["properties"].setdefault(
                name, schema | {"items": {}} if isinstance(value, list) else schema
            )
    return list(tools.values())


def _from(folder: Path, reference: str, home: Path) -> str:
    """A reference that holds in `home`, as it must be written in `folder`. A module of a package stays as it is."""
    target, _, name = reference.rpartition(":")
    if not (target and name.replace(".", "").isidentifier()):
        return _relative(home / reference, folder)
    file = home / (target if target.endswith(".py") else f"{target}.py")
    return f"{_relative(file, folder)}:{name}" if file.is_file() else reference


def _relative(path: Path, folder: Path) -> str:
    return Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()


def _lines(rows: list[dict[str, Any]]) -> str:
    return "".join(f"{as_json(row)}\n" for row in rows)


def _yaml(value: dict[str, Any]) -> str:
    return yaml.safe_dump(value, allow_unicode=True, sort_keys=False, width=120)


def _write(folder: Path, files: dict[str, str], replace: bool) -> None:
    if not replace and (taken := next((name for name in reversed(files) if (folder / name).exists()), None)):
        raise MisstepError(f"{folder / taken} exists. Name another folder with -o, or replace it with --force.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise MisstepError(f"cannot write to {folder}: {error.strerror}") from None
