"""Agno under OpenInference: a team's built-in delegation tools, and arguments where the schema belongs."""

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import Reading, SpanKind
from misstep.dialects.payloads.values import mapping
from misstep.model.telemetry import Span

_SCOPE = "openinference.instrumentation.agno"
_DELEGATIONS = frozenset(
    {
        *("delegate_task_to_member", "delegate_task_to_members", "transfer_task_to_member"),
        *("forward_task_to_member", "run_member_agents"),
    }
)


def read(span: Span, reading: Reading) -> None:
    if reading.kind is SpanKind.TOOL:
        reading.hands_off = reading.tool in _DELEGATIONS
        if reading.args is None:
            reading.args = mapping(span.attributes.get("tool.parameters")) or None


DIALECT = Dialect(
    name="Agno",
    read=read,
    recognizes=lambda span: span.scope == _SCOPE,
    guess_scope=lambda span: _SCOPE if span.name in _DELEGATIONS or "agno.agent.id" in span.attributes else None,
    namespaces=("agno.",),
    stacks=(
        Stack(
            "OpenInference Agno",
            (_SCOPE,),
            content="Unset OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS.",
            conversation="Pass `session_id=conversation_id` to `agent.run`.",
        ),
    ),
)
