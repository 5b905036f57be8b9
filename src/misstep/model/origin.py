"""The conversation that a case was made from, so that an erasure finds its replays after it is gone."""

from typing import Any

from misstep.model import jsontext
from misstep.model.spec import Spec

ORIGIN_KEY = "misstep_origin"
"""Holds it in a dataset's row or a gold case."""


class Origin(Spec):
    """The conversation that a case was made from."""

    trajectory_id: str
    service: str | None = None
    environment: str | None = None
    conversation: str | None = None
    """A digest of its id as it was stored."""
    users: list[str] = []
    """Likewise."""
    marks: list[str] = [""]
    """Those that masking left on its records."""
    masked_with: str | None = None
    """A digest of the key that made its ids' stand-ins."""

    def as_field(self) -> dict[str, Any]:
        return {ORIGIN_KEY: self.model_dump(exclude_defaults=True)}

    def added_to(self, case: str) -> str:
        """The case is JSON text."""
        return jsontext.dumps(jsontext.load_stored(case) | self.as_field())
