import json

import pytest

from misstep.readers.files import read_source, sources
from support.reading import assembled


@pytest.fixture
def read(tmp_path):
    def read_file(content, name="run.json", warnings=0):
        text = "".join(f"{json.dumps(line)}\n" for line in content) if isinstance(content, list) else content
        (tmp_path / name).write_bytes(text.encode() if isinstance(text, str) else text)
        trajectories, problems = assembled(read_source(*sources([str(tmp_path / name)])))
        assert [problem.harmless for problem in problems] == [True] * warnings, problems
        return trajectories

    return read_file
