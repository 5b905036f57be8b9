"""MLflow Tracing: the wrapped library's whole input and output, with every value written as JSON."""

from misstep.dialects.dialect import Dialect, Stack
from misstep.dialects.events import Reading, SpanKind
from misstep.dialects.payloads import langchain
from misstep.dialects.payloads.exchanges import fill, fill_offered, fill_usage
from misstep.dialects.payloads.values import mapping, unquoted, word
from misstep.model.telemetry import Span

_KINDS = {
    **dict.fromkeys(("LLM", "CHAT_MODEL"), SpanKind.MODEL),
    **dict.fromkeys(("GUARDRAIL", "EVALUATOR"), SpanKind.GUARD),
    **dict.fromkeys(("RETRIEVER", "PARSER", "EMBEDDING", "RERANKER", "MEMORY"), SpanKind.OTHER),
    "TOOL": SpanKind.TOOL,
    "AGENT": SpanKind.AGENT,
}


def read(span: Span, reading: Reading) -> None:
    attributes = span.attributes
    reading.kind = reading.kind or _KINDS.get(str(unquoted(attributes.get("mlflow.spanType"))), SpanKind.STEP)
    langchain.read_metadata(mapping(attributes.get("metadata")), reading)
    returned = attributes.get("mlflow.spanOutputs")
    if reading.kind is SpanKind.TOOL:
        reading.tool = reading.tool or span.name
        reading.call_id = reading.call_id or word(unquoted(attributes.get("tool_call_id")))
    elif reading.kind is SpanKind.MODEL:
        reading.model = reading.model or word(unquoted(attributes.get("mlflow.llm.model")))
        fill_offered(reading, attributes.get("mlflow.chat.tools"))
        fill_usage(reading, mapping(attributes.get("mlflow.chat.tokenUsage")))
    fill(reading, unquoted(attributes.get("mlflow.spanInputs")), None if returned == "null" else unquoted(returned))


DIALECT = Dialect(
    name="MLflow",
    read=read,
    marks=("mlflow.spanType", "mlflow.spanInputs"),
    rank=99,  # Its server adds its own attributes to the spans of other conventions, which know them better.
    namespaces=("mlflow.",),
    own_keys=("metadata", "model", "tools", "invocation_params", "options", "batch_size", "stream", "stream_options"),
    conversation_keys=("mlflow.trace.session",),
    user_keys=("mlflow.trace.user",),
    stacks=(
        Stack(
            "MLflow",
            ("mlflow",),
            content="Remove any span processor from `mlflow.tracing.configure` that clears inputs and outputs.",
            conversation='Pass `attributes={"session.id": conversation_id}` to the `mlflow.trace` around each turn.',
            tools='Decorate each tool with `@mlflow.trace(span_type="TOOL")`.',
        ),
    ),
)
