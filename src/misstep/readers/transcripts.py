"""Chat transcripts: `{id, timestamp, metadata, messages}` rows, and tau-bench's results."""

from typing import Any

from misstep.model import jsontext
from misstep.model.errors import PastLimit
from misstep.model.limits import MAX_CONVERSATION_STEPS
from misstep.model.telemetry import Transcript
from misstep.model.times import read_time
from misstep.model.trajectory import TIMES_ARE_UTC

_ID_KEYS = ("id", "conversation_id", "session_id", "thread_id")
_TIME_KEYS = ("timestamp", "created_at", "started_at")
_METADATA_KEYS = ("service", "environment", "version", "model", "user_id", "case_id", TIMES_ARE_UTC)
OWN_KEYS = frozenset({*_ID_KEYS, *_TIME_KEYS, *_METADATA_KEYS, "metadata", "system", "tools"})


def is_transcript(row: dict[str, Any]) -> bool:
    """LangSmith's API gives its runs a `messages` that is null."""
    return type(row.get("messages")) in (list, str) or "traj" in row


def read_transcript(row: dict[str, Any], source: str) -> tuple[Transcript, str | None]:
    """The transcript, and a warning if its time could not be read. Raises ValueError.

    Any other key of the row is left behind, so an answer key beside the messages never reaches the grader.
    """
    if "traj" in row:
        return _tau_bench(row, source), None
    metadata = jsontext.parsed(row.get("metadata")) or {}
    if not isinstance(metadata, dict):
        raise ValueError("`metadata` must be an object")
    when = _first(row, _TIME_KEYS)
    timestamp = None if when is None else read_time(when)
    tools = jsontext.parsed(row.get("tools"))
    transcript = Transcript(
        id=_name(_first(row, _ID_KEYS)),
        messages=_messages(row, "messages"),
        timestamp=timestamp,
        metadata={key: row[key] for key in _METADATA_KEYS if row.get(key) is not None} | metadata,
        system=row.get("system"),
        tools=tools if isinstance(tools, list) else [],
    )
    if when is None or timestamp:
        return transcript, None
    return transcript, f"kept without a time, since {when!r} is unclear. Write it as 2027-03-09T14:30:00+02:00."


def _tau_bench(row: dict[str, Any], source: str) -> Transcript:
    """Task numbers start again in every result file, so the file's name is part of the id."""
    case_id = _name(row.get("task_id"))
    info = row.get("info")
    task = info.get("task") if isinstance(info, dict) else None
    gold = None
    if isinstance(task, dict):
        try:
            calls = [
                {"tool": a["name"], "args": a.get("kwargs") or a.get("arguments") or {}}
                for a in task.get("actions") or ()
            ]
            facts = [str(output) for output in task.get("outputs") or () if str(output).strip()]
            gold = {"id": case_id, "expected_calls": calls, "must_reflect": facts}
        except (KeyError, TypeError):
            raise ValueError("`info.task.actions` must be a list of {name, kwargs}") from None
    trial = row.get("trial", 0)
    metadata = {"case_id": case_id, "trial": trial, "reward": row.get("reward")}
    return Transcript(f"{source}-{case_id}-{trial}", _messages(row, "traj"), metadata=metadata, gold=gold)


def _messages(row: dict[str, Any], key: str) -> list[Any]:
    messages = jsontext.parsed(row[key])
    if not isinstance(messages, list) or not messages:
        raise ValueError(f"`{key}` must be a list with at least one message")
    if len(messages) > MAX_CONVERSATION_STEPS:
        raise PastLimit(f"it has over {MAX_CONVERSATION_STEPS:,} messages (MISSTEP_MAX_CONVERSATION_STEPS)")
    return messages


def _first(row: dict[str, Any], keys: tuple[str, ...]) -> Any:
    return next((row[key] for key in keys if row.get(key) not in (None, "")), None)


def _name(value: Any) -> str | None:
    if isinstance(value, dict | list):
        raise ValueError("`id` must be text or a number")
    if isinstance(value, float) and value.is_integer():
        value = int(value)  # a column of ids that went through a data frame
    return None if value is None else str(value).strip()
