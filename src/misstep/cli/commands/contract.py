import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from misstep.cli import judge_options, options, policy_drafting
from misstep.cli.terminal import output, progress, refuse_to_overwrite, tell
from misstep.model.errors import ContractError, MisstepError
from misstep.model.selection import Selection
from misstep.report.wording import counted

if TYPE_CHECKING:
    from misstep.model.contract import Contract
    from misstep.model.trajectory import ObservedTrajectory

commands = typer.Typer(no_args_is_help=True, help="Draft a Contract, check one, or print its JSON Schema.")

_DEFAULT_LIMIT = 500
_MOST_SERVICES = 20

Limit = Annotated[int, typer.Option(min=1, metavar="N", help="Read at most the latest N conversations of a service.")]
NoTraces = Annotated[bool, typer.Option("--no-traces", help="Leave the database alone.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file that -o names.")]


@commands.command()
def init(
    policy_file: policy_drafting.PolicyFile = None,
    tools: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Tool definitions: OpenAI's, Anthropic's or MCP's. Repeat it for several."),
    ] = None,
    service: options.Service = None,
    environment: options.Environment = None,
    since: options.Since = None,
    limit: Limit = _DEFAULT_LIMIT,
    no_traces: NoTraces = False,
    policy: policy_drafting.Policy = False,
    judge: policy_drafting.Drafter = None,
    llm: judge_options.Llm = False,
    export_to: policy_drafting.ExportTo = None,
    import_from: policy_drafting.ImportFrom = None,
    model: judge_options.Model = None,
    path: options.Output = None,
    force: Force = False,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Draft a Contract from stored traces or tool definitions.

    Each guess stands beside its evidence. Customers' values stay out, so that the file can be committed.
    """
    from misstep.drafting.definitions import load_definitions
    from misstep.drafting.draft import draft_contract

    _refuse_to_replace(path, force)
    refuse_to_overwrite(path, policy_file, *(import_from or ()))
    given = policy_drafting.PolicyOptions(policy_file, judge, export_to, import_from or (), model)
    of_the_policy = policy_drafting.policy_options(policy, given, llm)
    if no_traces and not tools:
        raise MisstepError("with --no-traces, name a file of tool definitions with --tools")
    definitions = load_definitions(tools or [])
    sample: list[ObservedTrajectory] = []
    shares_the_store = False
    if not no_traces and (db.exists() or not tools):
        selection = Selection(since, service, environment)
        sample, shares_the_store = _sample(db, selection, limit, {definition.name for definition in definitions})
    name = sample[0].service if sample else service
    with progress("Drafting", None):
        text = draft_contract(sample, definitions, name, only_that_service=shares_the_store or service is not None)
    if of_the_policy:
        if (with_rules := policy_drafting.with_policy_rules(text, sample, of_the_policy, db)) is None:
            return
        text = with_rules
    with output(path, db) as out:
        out.write(text)
    if path:
        tell(f"Wrote {path}. Read it, then try it: misstep grade --contract {path}")


def _sample(db: Path, selection: Selection, limit: int, tools: set[str]) -> tuple[list["ObservedTrajectory"], bool]:
    """Conversations of the busiest service that fits, and whether the store has other services too."""
    from misstep.cli.session import catch_up, reading
    from misstep.drafting.sample import latest, services
    from misstep.model.spec import suggestion

    with reading(db) as store:
        if not services(store, selection):
            catch_up(store)  # a first trace may still be settling in a server
        everyone, matching = services(store, Selection()), services(store, selection)
        for name in list(matching)[:_MOST_SERVICES]:
            sample = latest(store, selection, name, limit)
            called = {step.tool for trajectory in sample for step in trajectory.steps if step.tool}
            if called & tools or (not tools and (called or len(matching) == 1)):
                others = ", ".join(
                    repr(other) for other in list(matching)[:_MOST_SERVICES] if other not in (name, None)
                )
                tell(
                    f"Drafting from {len(sample):,} of {counted(matching[name], 'conversation')}"
                    + (f" of {name!r}." if name else ".")
                    + (f" Choose another service with --service: {others}." if others else "")
                )
                return sample, bool(everyone.keys() - {name})
    if tools:
        tell("no stored conversation that matches calls these tools, so the draft rests on the definitions", "note")
        return [], False
    hint = suggestion(selection.service or "", filter(None, everyone)) if selection.service not in everyone else ""
    raise MisstepError(
        f"no stored conversation {'calls a tool' if matching else 'matches'}, so there is nothing to draft from.{hint} "
        "To draft from tool definitions, name their file with --tools."
    )


@commands.command()
def check(
    files: Annotated[list[str] | None, typer.Argument(metavar="CONTRACT...", help="A file or MODULE:ATTR.")] = None,
    contract: Annotated[
        list[str] | None, typer.Option("--contract", "-c", metavar="FILE|MODULE:ATTR", help="The same, as an option.")
    ] = None,
    cases: Annotated[
        str | None, typer.Option(metavar="FILE|MODULE:ATTR", help="Gold cases, whose predicates must be defined.")
    ] = None,
    service: options.Service = None,
    environment: options.Environment = None,
    since: options.Since = None,
    limit: Limit = _DEFAULT_LIMIT,
    no_traces: NoTraces = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit 1 on drift.")] = False,
    db: options.Db = options.DEFAULT_DB,
) -> None:
    """Find a Contract's mistakes, and its drift from the traffic.

    A mistake exits 2. Drift is looked for if there is a database.
    """
    from misstep.drafting.drift import find_drift
    from misstep.loading.contracts import locator

    references = list(dict.fromkeys([*(files or []), *(contract or [])]))
    if not references:
        raise MisstepError("name the Contract to check: misstep contract check agent.yaml")
    contracts = _without_mistakes(references, cases)
    if strict and not no_traces and not db.exists():
        raise MisstepError(f"--strict cannot look for drift: there is no database at {db}")
    if no_traces or not db.exists():
        why = "" if no_traces else f" There is no database at {db}, so drift was not looked for."
        _say(*(f"{reference}: no mistakes.{why}" for reference in references))
        return
    drifted = False
    samples = _samples(db, Selection(since, service, environment), limit, contracts)
    if strict and not any(samples):
        raise MisstepError("--strict cannot look for drift: no stored conversation matches the filters and a Contract")
    for reference, own, sample in zip(references, contracts, samples, strict=True):
        if not sample:
            _say(f"{reference}: no mistakes. It applies to no conversation that was read, so drift was not looked for.")
            continue
        with progress("Comparing", None):
            found = find_drift(own, sample)
        place = locator(reference)
        _say(*(f"{place(drift.path)}: {drift.kind}: {drift.message}" for drift in found))
        signs = f"{counted(len(found), 'sign')} of drift" if found else "no drift"
        _say(f"{reference}: no mistakes, and {signs} in the latest {counted(len(sample), 'conversation')}.")
        drifted = drifted or bool(found)
    if strict and drifted:
        raise typer.Exit(1)


def _without_mistakes(references: Sequence[str], cases: str | None) -> list["Contract"]:
    from misstep.drafting.mistakes import mistakes_in_cases, quiet_mistakes
    from misstep.grading.contract_choice import refuse_overlap
    from misstep.loading.cases import load_cases
    from misstep.loading.contracts import load_contract, locator
    from misstep.model.mistakes import describe_mistakes

    contracts, mistakes = [], []
    for reference in references:
        try:
            contracts.append(load_contract(reference))
        except ContractError as error:
            mistakes.append(str(error))
            continue
        if problems := list(quiet_mistakes(contracts[-1])):
            mistakes.append(describe_mistakes(problems, locator(reference)))
    if cases and len(contracts) == len(references):
        mistakes += [f"{cases}: {mistake}" for mistake in mistakes_in_cases(load_cases(cases), contracts)]
    if mistakes:
        raise ContractError("\n".join(mistakes))
    refuse_overlap(contracts)
    return contracts


def _samples(
    db: Path, selection: Selection, limit: int, contracts: Sequence["Contract"]
) -> list[list["ObservedTrajectory"]]:
    """For each Contract, conversations that it would grade."""
    from misstep.cli.session import reading
    from misstep.drafting.sample import latest, named_first
    from misstep.grading.contract_choice import contract_for

    named = {name for contract in contracts for name in contract.services}
    with reading(db) as store:
        names = named_first(store, selection, named)[:_MOST_SERVICES]
        chosen = [
            (contract, trajectory)
            for name in names
            for trajectory in latest(store, selection, name, limit)
            if (contract := contract_for(trajectory, contracts))
        ]
    return [[trajectory for own, trajectory in chosen if own is contract] for contract in contracts]


@commands.command()
def schema(path: options.Output = None, force: Force = False, db: options.Db = options.DEFAULT_DB) -> None:
    """Print the JSON Schema of a Contract, for editors."""
    import json

    from misstep.loading.contracts import contract_schema

    _refuse_to_replace(path, force)
    with output(path, db) as out:
        out.write(json.dumps(contract_schema(), indent=2, ensure_ascii=False) + "\n")


def _refuse_to_replace(path: Path | None, force: bool) -> None:
    if path and path.is_file() and not force:
        raise MisstepError(f"{path} exists. Name another file, or replace it with --force.")


def _say(*lines: str) -> None:
    from misstep.report.safe_text import one_line

    sys.stdout.writelines(f"{one_line(line)}\n" for line in lines)
