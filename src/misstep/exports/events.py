"""A grade as `gen_ai.evaluation.result` events: one for the verdict, and one for each layer that was judged."""

from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from misstep.dialects.own_events import MARK
from misstep.model.grade import Verdict
from misstep.report.wording import shortened
from misstep.store.results.evaluations import Evaluated, Row

EPOCH = datetime.fromtimestamp(0, UTC)

_LONGEST_TEXT = 1000
"""So that no request grows past what a receiver takes, which would hold up all that come after it."""
_SCORES = {Verdict.PASS: 1.0, Verdict.FAIL: 0.0}


class Event(NamedTuple):
    time_ns: int
    span: tuple[str, str] | None
    """Trace and span id. A transcript has none."""
    attributes: dict[str, Any]


def events_of(evaluated: Evaluated) -> Iterator[Event]:
    grade = evaluated.grade
    root = next((fault for fault in evaluated.faults if fault["finding_id"] == grade["root_finding_id"]), None)
    why = {
        "gen_ai.evaluation.explanation": grade["reason"],
        "error.type": "grading_error" if grade["verdict"] == Verdict.ERROR else None,
        "misstep.claims.verified": grade["verified"],
        "misstep.claims.unverified": grade["unverified"],
    }
    yield _event(evaluated, "verdict", grade["verdict"], root, why)
    if grade["verdict"] not in _SCORES:
        return
    for layer in evaluated.layers:
        faults = (each for each in evaluated.faults if each["layer"] == layer["layer"])
        fault = next(faults, None) if layer["verdict"] == Verdict.FAIL else None
        decisions = {"misstep.decisions.applicable": layer["applicable"], "misstep.decisions.clean": layer["clean"]}
        yield _event(evaluated, layer["layer"], layer["verdict"], fault, decisions)


def _event(evaluated: Evaluated, name: str, verdict: Verdict, fault: Row | None, more: dict[str, Any]) -> Event:
    grade, spans = evaluated.grade, evaluated.spans
    attributes = {
        "gen_ai.evaluation.name": f"misstep.{name}",
        "gen_ai.evaluation.score.label": None if verdict == Verdict.ERROR else verdict,
        "gen_ai.evaluation.score.value": _SCORES.get(verdict),
        "gen_ai.conversation.id": grade["conversation_id"],
        "misstep.played": grade["played"] or None,
        MARK: grade["fingerprint"],
    } | more
    for key in ("trajectory_id", "grading", "case_id", "service", "environment", "version", "model"):
        attributes[f"misstep.{key}"] = grade[key]
    if fault:
        attributes["gen_ai.evaluation.explanation"] = fault["message"]
        for key in ("finding_id", "position", "layer", "bucket", "check_name", "basis", "tool", "argument"):
            attributes[f"misstep.{key}"] = fault[key]
    # Where no span is at fault, or the step has none, the event goes on the agent's last step up to there.
    positions = [position for position in spans if fault is None or position <= fault["position"]] or list(spans)
    return Event(
        (grade["graded_at"] - EPOCH) // timedelta(microseconds=1) * 1000,
        spans[max(positions)] if positions else None,
        {
            key: shortened(value, _LONGEST_TEXT) if isinstance(value, str) else value
            for key, value in attributes.items()
            if value is not None
        },
    )
