"""One small turn that the readers' tests write in every format, and what a reader makes of a file."""

from misstep.assemble import assemble, assemble_transcript
from misstep.model.telemetry import Transcript
from misstep.readers.records import InputProblem, Record

ASKED, SAID, ARGS, FOUND = "Which glaze?", "Celadon.", {"path": "kiln.toml"}, "glaze = celadon"
STEPS = [("user", ASKED), ("tool", "read", ARGS, FOUND, False), ("assistant", SAID)]
TIME = "2027-01-15T08:00:00Z"


def assembled(found):
    found = list(found)
    contents = [one.content for one in found if isinstance(one, Record)]
    chats = [assemble_transcript(one, "t") for one in contents if isinstance(one, Transcript)]
    exports = [one for one in contents if not isinstance(one, Transcript)]
    traced = assemble([span for one in exports for span in one.spans], [log for one in exports for log in one.logs])
    return chats + traced, [one for one in found if isinstance(one, InputProblem)]
