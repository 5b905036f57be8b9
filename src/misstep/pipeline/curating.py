"""Store and grade runs that come with their cases."""

from collections import Counter
from collections.abc import Sequence

from misstep.loading.cases import CuratedRun
from misstep.model import jsontext
from misstep.model.case import case_json
from misstep.model.selection import DEFAULT_GRADING
from misstep.pipeline.grading import grade_stored, workers_for
from misstep.pipeline.gradings import Choice, adopt, grader_of
from misstep.store.conversations.curated import ENVIRONMENT, replace_curated
from misstep.store.conversations.raw_rows import digest
from misstep.store.conversations.trajectory_rows import trajectory_rows
from misstep.store.operation import Store

OWN_GRADING = "curated"


def grade_curated(store: Store, choice: Choice, runs: Sequence[CuratedRun]) -> tuple[str, list[str]]:
    """Returns the grading's name and each run's trajectory id. Beside other data, the default grading is left alone."""
    grader = grader_of(choice.grading)
    # So that a Contract for some services applies to runs that name none.
    service = next((name for contract in grader.contracts[:1] for name in contract.services), None)
    seen: Counter[str] = Counter()
    rows = []
    for label, case, observed in runs:
        seen[label] += 1
        origin = case.misstep_origin.as_field() if case.misstep_origin else {}
        stored = {
            "id": digest(jsontext.dumps([ENVIRONMENT, label, seen[label]]))[:16],
            "conversation_id": label,
            "service": observed.service or service,
            "environment": ENVIRONMENT,
            "metadata": observed.metadata | {"case_id": case.id, "curated": True} | origin,
            "gold": jsontext.loads(case_json(case)),
        }
        rows.append(trajectory_rows(observed.model_copy(update=stored)))
    name = DEFAULT_GRADING if store.run(replace_curated, rows) else OWN_GRADING
    grading = adopt(store, Choice(choice.grading._replace(name=name)))
    ids = [each.head.trajectory_id for each in rows]
    with workers_for(grading) as workers:
        list(grade_stored(store, workers, grading, ids))
    return name, ids
