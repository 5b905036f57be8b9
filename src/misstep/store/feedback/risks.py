"""Learned models, what they were fitted on, and the risks that they give."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from misstep.model import jsontext
from misstep.model.errors import MisstepError
from misstep.model.selection import DEFAULT_GRADING
from misstep.store import bulk
from misstep.store.conversations import trajectories
from misstep.store.conversations.raw_rows import digest
from misstep.store.conversations.trajectory_rows import StepRow
from misstep.store.operation import Cursor, reads, writes
from misstep.store.querying.selecting import PLAYED
from misstep.store.results.judge_answers import FINDINGS_OF_THE_CHECKS

FEWEST_WITH_A_PATTERN = 2
"""A model holds nothing that only one conversation has."""
_OF_SERVICE = "SELECT trajectory_id FROM store.trajectories WHERE service IS NOT DISTINCT FROM $service"


class RiskFinding(NamedTuple):
    check: str
    tool: str | None
    is_an_error: bool


class RiskInputs(NamedTuple):
    """All that a model may read of a conversation."""

    trajectory_id: str
    digest: str
    steps: list[StepRow]
    findings: list[RiskFinding]
    origins: list[tuple[str, str, str | None]]
    """Of each argument value: its tool, its name, and its provenance or "proposed"."""
    abstained: list[str]
    """The checks that could not tell."""
    verified: int
    unverified: int


class ExampleRow(NamedTuple):
    trajectory_id: str
    patterns: str


class RiskRow(NamedTuple):
    trajectory_id: str
    risk: float
    reasons: str


@reads
def services(cursor: Cursor) -> dict[str | None, int]:
    """Those that have an outcome or a model, each with its number of conversations."""
    rows = cursor.execute(
        """
        SELECT service, count(*) FROM store.trajectories t LEFT JOIN outcomes USING (trajectory_id) GROUP BY 1
        HAVING count(outcome) > 0 OR EXISTS (FROM store.risk_models m WHERE m.service IS NOT DISTINCT FROM t.service)
        ORDER BY 1
        """
    )
    return dict(rows.fetchall())


@reads
def of_service(cursor: Cursor, service: str | None, most: int) -> tuple[dict[str, bool], list[str]]:
    """Whether each of its latest outcomes is bad, and all its conversations, in the order they lie on disk.

    The outcomes of what suites played count only where its traffic has none.
    """
    rows = cursor.execute(
        f"""
        WITH own AS (
            SELECT trajectory_id, batch, started_at,
                   if({PLAYED} AND bool_or(outcome IS NOT NULL AND NOT {PLAYED}) OVER (), NULL, outcome) AS outcome
            FROM store.trajectories LEFT JOIN outcomes USING (trajectory_id) WHERE service IS NOT DISTINCT FROM $service
        )
        SELECT trajectory_id, outcome = 'bad',
               row_number() OVER (ORDER BY outcome IS NULL, started_at DESC, batch DESC, trajectory_id) <= $most
        FROM own ORDER BY batch, trajectory_id
        """,
        {"service": service, "most": most},
    ).fetchall()
    return {key: is_bad for key, is_bad, is_late in rows if is_late and is_bad is not None}, [row[0] for row in rows]


@reads
def evidence(cursor: Cursor, trajectory_ids: Collection[str]) -> list[RiskInputs]:
    """Dismissed findings count and a judge's do not: marks and judges go where somebody already has doubts."""
    mine = f"grading = '{DEFAULT_GRADING}' AND trajectory_id IN (FROM graded)"
    findings = defaultdict(list)
    with bulk.values(cursor, "graded", trajectory_ids):
        query = f"SELECT trajectory_id, check_name, tool, fails FROM {FINDINGS_OF_THE_CHECKS} WHERE {mine}"
        for key, *finding in cursor.execute(query).fetchall():
            findings[key].append(RiskFinding(*finding))

        def by_id(column: str, table: str) -> dict[str, Any]:
            return dict(
                cursor.execute(f"SELECT trajectory_id, {column} FROM store.{table} WHERE {mine} GROUP BY 1").fetchall()
            )

        origins = by_id("list((tool, argument, if(proposed, 'proposed', provenance)))", "arguments")
        abstained = by_id("list(DISTINCT check_name)", "abstentions")
        claims = by_id("(coalesce(max(verified), 0), coalesce(max(unverified), 0))", "grades")
    return [
        RiskInputs(
            key,
            its_digest,
            steps,
            findings[key],
            origins.get(key, []),
            abstained.get(key, []),
            *claims.get(key, (0, 0)),
        )
        for key, its_digest, _, steps in trajectories.load.function(cursor, trajectory_ids)
    ]


@writes
def forget(cursor: Cursor, service: str | None) -> None:
    its, named = "FROM store.risk_models WHERE service IS NOT DISTINCT FROM $service", {"service": service}
    cursor.execute(f"DELETE FROM store.risk_examples WHERE model_id IN (SELECT model_id {its})", named)
    cursor.execute(f"DELETE {its}", named)
    cursor.execute(f"DELETE FROM store.risks WHERE trajectory_id IN ({_OF_SERVICE})", named)


@writes
def save_model(cursor: Cursor, service: str | None, body: str, examples: Sequence[ExampleRow]) -> str:
    """Returns its id."""
    with bulk.values(cursor, "taught", [each.trajectory_id for each in examples]):
        query = "FROM taught EXCEPT SELECT trajectory_id FROM store.trajectories"
        if cursor.execute(f"{query} EXCEPT SELECT trajectory_id FROM store.retired_ids").fetchall():
            raise MisstepError("conversations were removed while learning, so nothing was stored. Run it again.")
    forget.function(cursor, service)
    model_id = digest(ascii(service) + body)
    cursor.execute("INSERT INTO store.risk_models VALUES (?, ?, ?)", [service, model_id, body])
    bulk.insert(cursor, "risk_examples", examples, model_id=model_id)
    # A merge gives a conversation a new id, and an erasure must still find it.
    cursor.execute(
        """
        UPDATE store.risk_examples e SET trace_id = its.trace_id
        FROM (SELECT trajectory_id, min(trace_id) AS trace_id FROM (
            SELECT trajectory_id, trace_id FROM store.traces
            UNION ALL SELECT trajectory_id, trace_id FROM store.retired_ids
        ) GROUP BY 1) its
        WHERE e.model_id = ? AND e.trajectory_id = its.trajectory_id
        """,
        [model_id],
    )
    return model_id


@reads
def by_model(cursor: Cursor, trajectory_ids: Collection[str]) -> dict[str, list[str]]:
    if not cursor.execute("SELECT 1 FROM store.risk_models LIMIT 1").fetchall():
        return {}
    with bulk.values(cursor, "wanted", trajectory_ids):
        rows = cursor.execute(
            """
            SELECT model_id, list(trajectory_id ORDER BY batch) FROM store.trajectories t
            JOIN store.risk_models m ON m.service IS NOT DISTINCT FROM t.service
            WHERE trajectory_id IN (FROM wanted) GROUP BY 1
            """
        )
        return dict(rows.fetchall())


@reads
def model_body(cursor: Cursor, model_id: str) -> str | None:
    rows = cursor.execute("SELECT body FROM store.risk_models WHERE model_id = ?", [model_id]).fetchall()
    return rows[0][0] if rows else None


@writes
def save(cursor: Cursor, model_id: str, scored: Sequence[tuple[str, RiskRow]]) -> None:
    """Each comes with the digest of its trajectory, and is dropped if that or the model has changed since."""
    if not cursor.execute("SELECT 1 FROM store.risk_models WHERE model_id = ?", [model_id]).fetchall():
        return
    with bulk.values(cursor, "scored", [row.trajectory_id for _, row in scored]):
        query = "SELECT trajectory_id, digest FROM store.trajectories WHERE trajectory_id IN (FROM scored)"
        digests = dict(cursor.execute(query).fetchall())
    valid = [row for its_digest, row in scored if digests.get(row.trajectory_id) == its_digest]
    bulk.delete(cursor, ("risks",), "trajectory_id", [row.trajectory_id for row in valid])
    bulk.insert(cursor, "risks", valid)


def erase(cursor: Cursor, trajectory_ids: Collection[str], trace_ids: Collection[str]) -> None:
    """Take out of each model the patterns that it would not have kept without these conversations."""
    with bulk.values(cursor, "erased", trajectory_ids), bulk.values(cursor, "erased_traces", trace_ids):
        is_erased = "trajectory_id IN (FROM erased) OR coalesce(trace_id IN (FROM erased_traces), false)"
        touched = f"SELECT model_id FROM store.risk_examples WHERE {is_erased}"
        models = cursor.execute(
            f"SELECT model_id, body FROM store.risk_models WHERE model_id IN ({touched})"
        ).fetchall()
        for model_id, body in models:
            rows = cursor.execute(
                f"""
                SELECT number FROM (
                    SELECT unnest(patterns::JSON::INTEGER[]) AS number FROM store.risk_examples
                    WHERE model_id = ? AND NOT ({is_erased})
                ) GROUP BY 1 HAVING count(*) >= {FEWEST_WITH_A_PATTERN}
                """,
                [model_id],
            )
            _keep_only(cursor, model_id, body, {number for (number,) in rows.fetchall()})


def _keep_only(cursor: Cursor, model_id: str, body: str, numbers: set[int]) -> None:
    model = jsontext.loads(body)
    model["patterns"] = [pattern for pattern in model["patterns"] if pattern[0] in numbers]
    called = {pattern for _, kind, pattern, *_ in model["patterns"] if kind == "calls"}
    model["usual_tools"] = [tool for tool in model["usual_tools"] if tool in called]
    if not model["patterns"]:
        forget.function(
            cursor, cursor.execute("FROM store.risk_models WHERE model_id = ?", [model_id]).fetchall()[0][0]
        )
        return
    ids = {"old": model_id, "new": digest(model_id + jsontext.dumps(model))}
    cursor.execute("UPDATE store.risk_examples SET model_id = $new WHERE model_id = $old", ids)
    query = "UPDATE store.risk_models SET model_id = $new, body = $body WHERE model_id = $old"
    cursor.execute(query, ids | {"body": jsontext.dumps(model)})
