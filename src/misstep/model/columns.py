"""The headings of tables that people make."""

import re


def column_name(heading: object) -> str:
    """`Conversation ID`, `conversationId` and `conversation-id` are one column."""
    return re.sub(r"\W+", "_", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", str(heading))).strip("_").casefold()
