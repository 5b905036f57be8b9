"""The few named values that a database remembers."""

from misstep.store.operation import Cursor, reads, writes

ERASED = "holds_erased_text"
"""Set from a deletion until the file has been rewritten without what was deleted."""
MASK_KEY = "mask_key_digest"
"""Set while personal data is masked."""
LAST_MASK_KEY = "last_mask_key_digest"


@reads
def get(cursor: Cursor, name: str) -> str | None:
    rows = cursor.execute("SELECT value FROM store.settings WHERE name = ?", [name]).fetchall()
    return rows[0][0] if rows else None


@writes
def put(cursor: Cursor, name: str, value: str) -> None:
    cursor.execute("DELETE FROM store.settings WHERE name = ?", [name])
    cursor.execute("INSERT INTO store.settings VALUES (?, ?)", [name, value])
