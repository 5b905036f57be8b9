"""Decide which Contracts, cases and judge a grading uses, and get them again inside a worker."""

import logging
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, cast

from misstep.grading.grader import RULE_JUDGE, cases_digest, with_cases
from misstep.judging import Judge, judge_named
from misstep.judging.choosing import names_a_model
from misstep.judging.graders import AskingGrader
from misstep.loading.cases import load_cases
from misstep.loading.contracts import contract_json, load_contract
from misstep.model.assembly_spec import AssemblySpec
from misstep.model.case import Case, case_json, tools_expected
from misstep.model.contract import Contract
from misstep.model.errors import MisstepError
from misstep.model.selection import DEFAULT_GRADING
from misstep.model.spec import suggestion
from misstep.pipeline import assembly_settings
from misstep.pipeline.mask_settings import masked_cases
from misstep.store.operation import Store
from misstep.store.results import grades, judge_answers
from misstep.store.results.grades import CaseRow, Grading, KeptContract

log = logging.getLogger(__name__)


class Named(NamedTuple):
    """What a command line says. None leaves that part to what the grading remembers; empty forgets it."""

    contracts: tuple[str, ...] | None = None
    cases: str | None = None
    judge: str | None = None


class Choice(NamedTuple):
    grading: Grading
    spans: AssemblySpec | None = None
    cases: Sequence[CaseRow] | None = ()
    """None keeps those that the grading has."""
    named: Named | None = None
    """None when nothing is left to the grading's memory."""


def read_named(name: str, named: Named) -> Choice:
    """Before the database is opened, so that a mistake in a file changes nothing. `completed` adds the rest."""
    return read_choice(name, named.contracts or (), named.cases, named.judge)._replace(named=named)


def read_choice(name: str, references: Sequence[str], cases: str | None = None, judge: str | None = None) -> Choice:
    """A grading with exactly the Contracts, cases and judge named."""
    references = list(dict.fromkeys(references))
    contracts = [load_contract(reference) for reference in references]
    loaded = load_cases(cases) if cases else []
    _mention_unknown_tool(loaded, contracts)
    choice = choice_of(name, contracts, loaded, judge, references)
    return choice._replace(grading=choice.grading._replace(cases_reference=cases or None))


def choice_of(
    name: str,
    contracts: Sequence[Contract],
    cases: Sequence[Case] = (),
    judge_name: str | None = None,
    references: Sequence[str] | None = None,
) -> Choice:
    """The same for objects in memory. Python functions that no reference leads to run in this process."""
    grader = AskingGrader(contracts, judge=_judge(judge_name, contracts))
    kept = tuple(
        KeptContract(contract.name, references[index] if references else None, contract_json(contract))
        for index, contract in enumerate(contracts)
    )
    bodies = {case.id: case_json(case) for case in cases}
    digest = cases_digest(bodies.values())
    origins = {case.id: case.misstep_origin for case in cases}
    rows = [CaseRow(key, origin.added_to(body) if (origin := origins[key]) else body) for key, body in bodies.items()]
    grading = Grading(
        name,
        with_cases(grader.fingerprint, digest),
        kept,
        cases_digest=digest,
        judge=grader.judge.name if grader.judge and grader.judge.name != RULE_JUDGE else None,
        workers=grader.judge.workers if grader.judge else None,
        held=grader if any(each.json is None and each.reference is None for each in kept) else None,
    )
    return Choice(grading, _one_way_to_read_spans(contracts), rows)


def remembered_choice(store: Store, name: str) -> Choice:
    """The grading with all that it last used, as that was then."""
    return completed(store, read_named(name, Named()))


def completed(store: Store, choice: Choice) -> Choice:
    """The choice with each part that the command left out as the grading remembers it."""
    grading, named = choice.grading, choice.named
    last = store.run(grades.load_grading, grading.name)
    if last is None or named is None:
        return choice
    if named.contracts is None:
        _refuse_unnamed_code(last)
        grading = grading._replace(contracts=last.contracts)
    if named.cases is None:
        grading = grading._replace(cases_reference=last.cases_reference, cases_digest=last.cases_digest)
    if named.judge is None and last.judge:
        if last.judge.partition(":")[0] in (RULE_JUDGE, "local"):  # format 1 could remember the local judge
            grading = grading._replace(judge=RULE_JUDGE)
        elif named.contracts is None:
            raise MisstepError(
                f"the {last.name} grading uses the judge {last.judge}, and misstep runs such a judge only when "
                f"you name it. Pass --judge {last.judge}, or --judge {RULE_JUDGE}."
            )
    if grading != choice.grading:
        grading = grading._replace(fingerprint=with_cases(grader_of(grading).fingerprint, grading.cases_digest))
    return Choice(grading, choice.spans, None if named.cases is None else choice.cases)


def with_contract_reread(grading: Grading, index: int) -> Choice:
    """The same grading with one of its Contracts as its file now stands. The others stay as they were."""
    reference = grading.contracts[index].reference or ""
    contract = load_contract(reference)
    kept = list(grading.contracts)
    kept[index] = KeptContract(contract.name, reference, contract_json(contract))
    grading = grading._replace(contracts=tuple(kept))
    grader = grader_of(grading)
    grading = grading._replace(fingerprint=with_cases(grader.fingerprint, grading.cases_digest))
    return Choice(grading, _one_way_to_read_spans(grader.contracts), cases=None)


def adopt(store: Store, choice: Choice) -> Grading:
    if choice.named and (judge := choice.named.judge) and (judge == RULE_JUDGE or names_a_model(judge)):
        store.run(judge_answers.use, choice.grading.name, judge != RULE_JUDGE)
    choice = completed(store, choice) if choice.named else choice
    store.run(grades.save_grading, choice.grading._replace(held=None), masked_cases(store, choice.cases))
    if choice.grading.name == DEFAULT_GRADING:  # all gradings share the trajectories, so a draft must not change them
        assembly_settings.change(store, choice.spans)
    return choice.grading


def adopt_with_no_call(store: Store, choice: Choice) -> Grading:
    """For a command that asks no model, and so needs neither the name of the grading's model nor its key."""
    last = store.run(grades.load_grading, choice.grading.name)
    if last and names_a_model(last.judge) and choice.named == Named():
        _refuse_unnamed_code(last)
        return last
    return adopt(store, choice)


def without_a_model(grading: Grading) -> Grading:
    return grading._replace(judge=None) if names_a_model(grading.judge) else grading


@lru_cache(maxsize=4)
def grader_of(grading: Grading) -> AskingGrader:
    """Its Contracts and judge. Its cases stay in the store, and come with the conversations that name them."""
    if grading.held:
        return cast(AskingGrader, grading.held)
    contracts = [
        Contract.model_validate_json(kept.json) if kept.json else load_contract(kept.reference or "")
        for kept in grading.contracts
    ]
    return AskingGrader(contracts, judge=_judge(grading.judge, contracts))


def _judge(name: str | None, contracts: Sequence[Contract]) -> Judge | None:
    if name is None or name == RULE_JUDGE:
        return None
    return judge_named(name, contracts[0] if len(contracts) == 1 else None)


def _mention_unknown_tool(cases: Sequence[Case], contracts: Sequence[Contract]) -> None:
    """A misspelt terminal tool would pass for a look-up, which no run is held to."""
    known = {tool for contract in contracts for tool in contract.tools}
    unknown = ((case.id, tool) for case in cases for tool in tools_expected(case) if known and tool not in known)
    if first := next(unknown, None):
        log.warning("the case %r expects %r, which is no tool of the Contract.%s", *first, suggestion(first[1], known))


def _one_way_to_read_spans(contracts: Sequence[Contract]) -> AssemblySpec | None:
    specs = [contract.spans for contract in contracts if contract.spans is not None]
    if any(spec != specs[0] for spec in specs):
        raise MisstepError("the Contracts differ under `spans`, and a database reads spans one way. Keep it in one.")
    return specs[0] if specs else None


def _refuse_unnamed_code(grading: Grading) -> None:
    for kept in grading.contracts:
        if kept.json is None:
            raise MisstepError(
                f"the {grading.name} grading uses the Python Contract {kept.reference or kept.name or 'of a script'}, "
                "and misstep imports code only when you name it. Pass it with --contract, or pass --no-contract."
            )
