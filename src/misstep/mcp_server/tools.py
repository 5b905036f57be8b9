"""The tools. Each docstring is what the assistant reads."""

import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field

from misstep.drafting.drift import find_drift
from misstep.drafting.mistakes import quiet_mistakes
from misstep.drafting.sample import latest, named_first
from misstep.grading.contract_choice import contract_for
from misstep.grading.grader import Grader
from misstep.loading.contracts import load_contract, locator
from misstep.mcp_server.answers import answer, as_many_as_fit, within
from misstep.model.contract import Contract
from misstep.model.errors import ContractError, MisstepError
from misstep.model.mistakes import describe_mistakes
from misstep.model.outcome import LONGEST_NOTE, Outcome, Reported, Standing
from misstep.model.selection import DEFAULT_GRADING, Selection
from misstep.model.selection_text import read_since
from misstep.model.trajectory import ObservedTrajectory
from misstep.outcomes.recording import record
from misstep.report.conversation.by_id import conversations_named
from misstep.report.problems import listing as problems
from misstep.report.query_output import as_dicts
from misstep.store.conversations import trajectories
from misstep.store.operation import Store
from misstep.store.querying import queries
from misstep.store.results import grades

_MOST_ROWS, _SQL_SECONDS = 200, 30
_MOST_SERVICES, _EXAMPLES, _DRIFT_SAMPLE = 10, 3, 200
_ROOM_FOR_THE_GRADE = 6000
_OF_A_STEP = {"position", "role", "agent", "text", "tool", "args", "result", "status"}
_OF_A_FINDING = {"position", "check", "severity", "basis", "tool", "argument", "message", "recovered", "dismissed"}
_OF_A_CONVERSATION = {"id", "conversation_id", "service", "environment", "version", "model", "started_at"}

Since = Annotated[str | None, Field(description="Such as 24h, 7d or 2027-03-09.")]
ContractPath = Annotated[str | None, Field(description="A .yaml or .json file.")]
ContractText = Annotated[str | None, Field(description="The Contract itself as YAML, in place of a file.")]


class Tools:
    def __init__(self, db: Path, reading: Callable[[Path], AbstractContextManager[Store]]) -> None:
        """The database is opened for each call, so other commands can use it in between."""
        self._db, self._reading = db, reading

    def list_problems(
        self,
        service: str | None = None,
        since: Since = None,
        include_closed: Annotated[bool, Field(description="Also the resolved and muted ones.")] = False,
        skip: Annotated[int, Field(ge=0)] = 0,
    ) -> str:
        """List what is going wrong with the agent: failures grouped by their fix, the most pressing first.

        Each has counts, a trend, what to change, and example ids for read_conversation.
        """
        with self._reading(self._db) as store:
            found = problems.list_problems(store, DEFAULT_GRADING, _selection(service, since))
        listed = [each for each in found if include_closed or each.status in problems.TO_DO]
        left_out: Any = {"trend": {"shares"}, "played": True, "by_reason": True}
        shown = as_many_as_fit(
            [it.model_dump(mode="json", exclude_none=True, exclude=left_out) for it in listed[skip:]]
        )
        return answer(
            shown, total=len(listed), next_skip=skip + len(shown) if len(listed[skip:]) > len(shown) else None
        )

    def read_conversation(
        self,
        id: Annotated[str, Field(description="A trajectory, conversation or trace id, or the start of one.")],
        from_step: Annotated[int, Field(ge=1)] = 1,
    ) -> str:
        """Read one conversation's steps, with its verdict and findings. A long one comes in pages.

        Long texts are cut. The `steps` view has them whole, for substr() in sql.
        """
        with self._reading(self._db) as store:
            (stored,) = store.run(trajectories.load, _named(store, id)[-1:])
            rows = store.run(grades.load_grade, DEFAULT_GRADING, stored.trajectory_id)
        trajectory, grade = stored.restore(), rows.restore() if rows else None
        about = trajectory.model_dump(mode="json", include=_OF_A_CONVERSATION, exclude_none=True)
        about["verdict"] = grade.verdict.value if grade else "not graded"
        if from_step == 1:
            about["instructions"] = [text for agent in trajectory.agents for text in agent.instructions]
            about["findings"] = [
                finding.model_dump(mode="json", include=_OF_A_FINDING, exclude_defaults=True)
                | {"is_root": finding.is_root}
                | {"evidence": [it.model_dump(include={"position", "note", "quote"}) for it in finding.evidence]}
                for finding in (grade.findings if grade else ())
            ]
        about = within(about, _ROOM_FOR_THE_GRADE)
        steps = [step for step in trajectory.steps if step.position >= from_step]
        shown = as_many_as_fit(
            [it.model_dump(mode="json", include=_OF_A_STEP, exclude_none=True) for it in steps], about
        )
        following = steps[len(shown)].position if len(shown) < len(steps) else None
        return answer({"conversation": about, "steps": shown}, steps=len(trajectory.steps), next_from_step=following)

    def sql(self, query: str) -> str:
        """Run one read-only SELECT in DuckDB's dialect. `SHOW TABLES` lists the views, and `DESCRIBE` their columns.

        The main views are problems, problem_findings, trajectories, steps, grades, findings, arguments and outcomes.
        They join on trajectory_id. At most 200 rows come back, and long values are cut.
        """
        with self._reading(self._db) as store:
            result = store.run(queries.first_rows, query, _SQL_SECONDS, _MOST_ROWS + 1)
        shown = as_many_as_fit(list(as_dicts(result, for_json=True))[:_MOST_ROWS])
        return answer(shown, rows=len(shown), truncated=len(result.rows) > len(shown))

    def check_contract(self, path: ContractPath = None, text: ContractText = None) -> str:
        """Find a Contract's mistakes, each with its line, and where it has drifted from the stored traffic."""
        with _contract_file(path, text) as file:
            try:
                contract = _loaded(file)
            except ContractError as error:
                return answer({"mistakes": str(error).replace(file, path or "text").splitlines()}, valid=False)
            sample = self._sample(contract, Selection(), _DRIFT_SAMPLE) if self._db.exists() else []
            place = locator(file)
            drift = [
                f"{place(each.path).replace(file, path or 'text')}: {each.kind}: {each.message}"
                for each in (find_drift(contract, sample) if sample else ())
            ]
        return answer({"mistakes": [], "drift": drift}, valid=True, conversations_compared=len(sample))

    def try_contract(
        self,
        path: ContractPath = None,
        text: ContractText = None,
        service: str | None = None,
        since: Since = None,
        limit: Annotated[int, Field(ge=1, le=1000, description="The latest so many conversations.")] = 200,
    ) -> str:
        """Grade stored conversations with a Contract, and count what each check and rule finds. Nothing is saved."""
        with _contract_file(path, text) as file:
            contract = _loaded(file)
        sample = self._sample(contract, _selection(service, since), limit)
        if not sample:
            raise MisstepError("no stored conversation matches the filters and this Contract's `services`")
        grader = Grader([contract])
        reports = [grader.grade(trajectory) for trajectory in sample]
        with self._reading(self._db) as store:
            query = "SELECT trajectory_id FROM grades WHERE verdict = 'fail' AND trajectory_id IN (SELECT unnest($ids))"
            rows = store.run(queries.select, query, {"ids": [report.trajectory_id for report in reports]})
        failed_before = {row["trajectory_id"] for row in rows}
        failed = {report.trajectory_id for report in reports if report.root}
        found: defaultdict[str, dict[str, str]] = defaultdict(dict, {rule.name: {} for rule in contract.rules})
        doubts: Counter[str] = Counter()
        for report in reports:
            for finding in (finding for finding in report.findings if finding.fails):
                found[finding.check].setdefault(report.trajectory_id, finding.message)
            doubts.update({f"{doubt.check}: {doubt.reason}" for doubt in report.abstentions})
        checks = [
            {"check": name, "conversations": len(its), "examples": dict(list(its.items())[:_EXAMPLES])}
            for name, its in sorted(found.items(), key=lambda pair: -len(pair[1]))
        ]
        return answer(
            {"checks": checks, "could_not_tell": dict(doubts.most_common(20))},
            conversations=len(reports),
            verdicts=dict(Counter(report.verdict.value for report in reports)),
            newly_failing=len(failed - failed_before),
            no_longer_failing=len(failed_before - failed),
        )

    def record_outcome(
        self,
        id: Annotated[str, Field(description="A trajectory, conversation or trace id, or the start of one.")],
        outcome: Literal["good", "bad", "clear"],
        note: Annotated[str | None, Field(max_length=LONGEST_NOTE)] = None,
        step: Annotated[int | None, Field(ge=1, le=10**6, description="The step that went wrong.")] = None,
    ) -> str:
        """Record how a conversation really went. It changes no verdict, and a person's own outcome outranks it."""
        with self._reading(self._db) as store:
            if len(ids := _named(store, id)) > 1:
                raise MisstepError(f"{len(ids)} conversations have that id. Name one: {', '.join(ids[-5:])}")
            given = None if outcome == "clear" else Outcome(outcome)
            position = step if given is Outcome.BAD else None
            query = "SELECT 1 FROM steps WHERE trajectory_id = $id AND position = $step"
            if position and not store.run(queries.select, query, {"id": ids[0], "step": position}):
                raise MisstepError(f"{ids[0]} has no step {position}")
            record(
                store, [Reported(Standing.FILE, "mcp", given, ids[0], note=note, author="assistant", position=position)]
            )
            standing = store.run(queries.select, "FROM outcomes WHERE trajectory_id = $id", {"id": ids[0]})
        counts = [{name: row[name] for name in ("outcome", "source", "note")} for row in standing]
        return answer({"outcome_that_counts": counts[0] if counts else None}, trajectory_id=ids[0], recorded=outcome)

    def _sample(self, contract: Contract, selection: Selection, limit: int) -> list[ObservedTrajectory]:
        with self._reading(self._db) as store:
            names = named_first(store, selection, contract.services)
            sample: list[ObservedTrajectory] = []
            for name in names[:_MOST_SERVICES]:
                if len(sample) < limit:
                    some = latest(store, selection, name, limit - len(sample))
                    sample += [trajectory for trajectory in some if contract_for(trajectory, [contract])]
        return sample


def _selection(service: str | None, since: str | None) -> Selection:
    try:
        return Selection(read_since(since) if since else None, service)
    except ValueError as error:
        raise MisstepError(f"since: {error}") from None


def _named(store: Store, any_id: str) -> list[str]:
    if not (ids := conversations_named(store, any_id)):
        raise MisstepError(f"no conversation has the id {any_id!r}")
    return ids


@contextmanager
def _contract_file(path: str | None, text: str | None) -> Iterator[str]:
    if (path is None) == (text is None):
        raise MisstepError("give the Contract as `path` or as `text`")
    if path is None:
        with tempfile.TemporaryDirectory(prefix="misstep-") as folder:
            (file := Path(folder, "contract.yaml")).write_text(text or "", encoding="utf-8")
            yield str(file)
    elif path.lower().endswith((".yaml", ".yml", ".json")) and Path(path).is_file():
        yield path
    else:
        raise MisstepError(
            f"{path} is no .yaml or .json file. A Contract in Python is code: check it with `misstep contract check`."
        )


def _loaded(file: str) -> Contract:
    contract = load_contract(file)
    if mistakes := list(quiet_mistakes(contract)):
        raise ContractError(describe_mistakes(mistakes, locator(file)))
    return contract
