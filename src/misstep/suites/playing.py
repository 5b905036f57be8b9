"""Play the attempts of a run, and store each as soon as it ends."""

import sys
import threading
import time
from collections.abc import Collection, Generator, Sequence
from contextlib import closing, redirect_stdout
from dataclasses import dataclass

from pydantic import BaseModel

from misstep.assemble import assemble
from misstep.masking.masker import Masker
from misstep.model import jsontext
from misstep.model.origin import Origin
from misstep.model.telemetry import Attributes
from misstep.otlp.export import Export
from misstep.pipeline import assembly_settings
from misstep.pipeline.intake import store_exports
from misstep.store import origins
from misstep.store.operation import Store
from misstep.store.results import suite_runs
from misstep.suites.messages import Message, Turns
from misstep.suites.plan import Plan
from misstep.suites.recording import Attempt, Recording
from misstep.suites.spec.targets import HttpSpec, Played
from misstep.suites.targets.target import Target, TargetError
from misstep.suites.threads import in_threads
from misstep.suites.user_code import awaited, describe, parameter_count

_LONGEST_PAUSE = 30
_SLACK_SECONDS = 330
"""A target keeps to the time-out itself, and may need this long to start a process."""
_WAITING_FOR_SPANS = 64


class Details(BaseModel):
    """What misstep saw for itself, beside the spans."""

    seconds: float
    replies: dict[str, str | None]
    """By the trace of each turn."""
    messages: Turns = []
    agent_state: Message | None = None
    emitted_spans: bool = False


@dataclass(frozen=True)
class PlayedAttempt:
    attempt: Attempt
    trajectory_id: str | None = None
    details: Details | None = None
    error: str | None = None


class Player:
    def __init__(self, plan: Plan, target: Target, run_id: str, masker: Masker | None) -> None:
        suite = plan.parts.suite
        assert isinstance(suite.spec.target, Played)
        self._plan, self._target, self._run_id, self._spec = plan, target, run_id, suite.spec.target
        self._masker = masker
        self._timeout = plan.options.timeout or self._spec.timeout
        self._at_once = 1 if target.shares_one_agent else plan.concurrency
        self._slots = threading.Semaphore(self._at_once)
        self._stopped = threading.Event()
        self._trace_ids: dict[tuple[str, int, str | None], list[str]] = {}
        self._labels: Attributes = {
            "suite": suite.name,
            "suite_run": run_id,
            "locale": plan.locale,
            "pack_version": plan.pack.version if plan.pack else None,
            "variant_seed": plan.options.variant_seed,
        }

    def play(self, store: Store, attempts: Sequence[Attempt]) -> Generator[PlayedAttempt, None, None]:
        # Waiting for late spans takes no slot, or an exporter's batching would set the pace.
        waits = isinstance(self._spec, HttpSpec)
        threads = self._at_once + _WAITING_FOR_SPANS * waits
        patience = (2 * self._timeout + _SLACK_SECONDS) * (self._spec.max_retries + 1) * threads / self._at_once
        made_from = self._origins(store, {attempt.sample.id for attempt in attempts})
        with closing(self._target), redirect_stdout(sys.stderr):
            try:
                for number, model in enumerate(dict.fromkeys(attempt.model for attempt in attempts)):
                    self._set_up(model, is_first=not number)
                    if not number:
                        self._target.start(store)
                    own = [attempt for attempt in attempts if attempt.model == model]
                    for attempt, result in in_threads(self._attempt, own, threads, patience):
                        trace_ids = self._trace_ids.pop(attempt.key, [])
                        if origin := made_from.get(case_id := attempt.sample.id):
                            link = origins.Link(
                                run_id=self._run_id, case_id=case_id, origin=origin, trace_ids=trace_ids
                            )
                            store.run(origins.add, [link])
                        if isinstance(result, BaseException):
                            yield PlayedAttempt(attempt, error=describe(result))
                        else:
                            yield self._save(store, *result)
            finally:
                self._stopped.set()

    def _origins(self, store: Store, case_ids: Collection[str]) -> dict[str, Origin]:
        """From the samples as they were loaded, since one that was translated or varied has none."""
        samples = [sample for sample in self._plan.parts.samples or () if sample.id in case_ids]
        named = {sample.id: sample.misstep_origin for sample in samples if sample.misstep_origin}
        return named | store.run(origins.by_case_id, {it.id: it.context for it in samples if it.id not in named})

    def _set_up(self, model: str | None, is_first: bool) -> None:
        if (setup := self._plan.setup) is None:
            return
        wanted = parameter_count(setup)
        server = getattr(self._target, "server", None)
        try:
            if is_first or wanted > 1:
                awaited(setup(*[server and server.client, model][:wanted]))
        except (Exception, SystemExit) as error:
            raise self._plan.parts.suite.error(describe(error), "setup_script") from None

    def _attempt(self, attempt: Attempt) -> tuple[Recording, str | None]:
        suite = self._plan.parts.suite
        with self._slots:
            for tries in range(self._spec.max_retries + 1):
                if self._stopped.wait(min(2**tries // 2, _LONGEST_PAUSE)):
                    raise TargetError("the run was stopped")
                deadline = time.monotonic() + self._timeout
                recording = Recording(attempt, self._labels, suite.name, suite.spec.environment, deadline)
                recording.trace_ids = self._trace_ids.setdefault(attempt.key, [])
                if (error := self._try(recording)) is None:
                    break
        self._target.await_spans(recording, patient=error is None)
        return recording, error

    def _try(self, recording: Recording) -> str | None:
        try:
            self._target.play(recording)
        except TimeoutError:
            return f"timed out after {self._timeout:g} s"
        except TargetError as error:
            return str(error)
        return None

    def _save(self, store: Store, recording: Recording, error: str | None) -> PlayedAttempt:
        attempt, turns = recording.attempt, recording.turns
        error = self._masker.text(error) if self._masker and error else error
        if error and not recording.shows_work:
            return PlayedAttempt(attempt, error=error)
        own, spec = recording.own_spans(), assembly_settings.load(store)
        export = Export([*own, *recording.emitted.spans], recording.emitted.logs)
        export = self._masker.export(export) if self._masker else export
        store_exports(store, [export], spec)
        trajectory_id = assemble(export.spans[:1], spec=spec)[0].id
        if error:
            return PlayedAttempt(attempt, trajectory_id, error=error)
        details = Details(
            seconds=round((turns[-1].span.end_ns - turns[0].span.start_ns) / 1e9, 3),
            replies={turn.span.trace_id: turn.reply for turn in turns},
            messages=recording.messages,
            agent_state=recording.agent_state,
            emitted_spans=bool(recording.emitted.spans),
        )
        if self._masker:
            masked = self._masker.beside(
                export, [list(details.replies.values()), details.messages, details.agent_state]
            )
            details.replies = dict(zip(details.replies, masked[0], strict=True))
            details.messages, details.agent_state = masked[1:]
        row = suite_runs.AttemptRow(*attempt.key, trajectory_id, jsontext.dumps(details.model_dump()))
        store.run(suite_runs.add_attempts, self._run_id, [row])
        return PlayedAttempt(attempt, trajectory_id, details)
