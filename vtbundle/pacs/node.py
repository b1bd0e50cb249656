"""The DICOM node: collect a series, trace it, deliver the results, and clear up."""

import logging
import shutil
import threading
import time
import warnings
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

from filelock import FileLock, Timeout
from pynetdicom import _config as pynetdicom_config

from vtbundle.dicom_results.writing import write_dicom_results
from vtbundle.errors import InputError, OutputError, UnsuitableError, VtbundleError, first_line
from vtbundle.io.dicom import read_dicom
from vtbundle.io.dicom_series import group_series
from vtbundle.measures.measuring import measure
from vtbundle.pacs.config import Config
from vtbundle.pacs.delivery import RefusedError, UnavailableError, deliver
from vtbundle.pacs.receiver import Receiver
from vtbundle.pacs.spool import Spool, State, sync
from vtbundle.tracer import Tracer

_TICK_S = 0.2
_MOST_ATTEMPTS, _PATIENCE = 3, 10
_log = logging.getLogger(__name__)


class Node:
    """One thread traces and one sends, so that a PACS that is down holds up no tracing."""

    def __init__(self, config: Config, tracer: Tracer) -> None:
        self.config, self.tracer, self.spool = config, tracer, Spool(config.spool, config.limits)
        self._wake, self._stopping = threading.Event(), False
        self._receiver = Receiver(config, self.spool, self._wake.set)
        works: list[Callable[[str], None]] = [self._trace, self._send]
        self._workers = {work: ThreadPoolExecutor(1) for work in works}
        self._jobs: dict[Callable, tuple[str, Future]] = {}
        self._settled: dict[str, tuple[float, State]] = {}
        self._tried: dict[str, float] = {}
        self._started, self._pause_s, self._next_send = 0.0, 0.0, 0.0

    def stop(self) -> None:
        """Have `run` return once the work in hand is done."""
        self._stopping = True

    def run(self, ready: Callable[[int], None] = lambda port: None) -> None:
        """Serve until stopped. `ready` is given the port once the node listens."""
        pynetdicom_config.LOG_HANDLER_LEVEL = "none"
        warnings.filterwarnings("ignore", module="pydicom")  # They quote the patient's tags.
        if tls := self.config.destination.tls:
            tls.context(serving=False)
        lock = FileLock(self.spool.root / "lock")
        try:
            self.spool.root.mkdir(0o700, parents=True, exist_ok=True)
            lock.acquire(blocking=False)
            self.spool.open()
        except Timeout:
            raise InputError(f"Another node uses {self.spool.root}. Give each its own.") from None
        except OSError as error:
            raise OutputError(
                f"{self.spool.root} cannot be written: {first_line(error)}. Give another spool."
            ) from None
        try:
            port, self._started = self._receiver.start(), time.time()
            ready(port)
            self._serve()
        finally:
            self._receiver.stop()
            for worker in self._workers.values():
                worker.shutdown()
            lock.release()

    def _serve(self) -> None:
        swept = 0.0
        while not self._stopping:
            self._wake.wait(_TICK_S)
            self._wake.clear()
            self._jobs = {work: job for work, job in self._jobs.items() if not job[1].done()}
            busy = {key for key, _ in self._jobs.values()}
            try:
                # Each series gets its turn, so that one which the PACS balks at holds up no other.
                for key in sorted(self.spool.queued(), key=lambda key: self._tried.get(key, 0)):
                    if key not in busy:
                        self._advance(key)
                if time.time() > swept + 3600:
                    self.spool.forget_old()
                    swept = time.time()
            except OSError as error:
                _log.error("The spool cannot be written: %s.", first_line(error))
                time.sleep(5)

    def _begin(self, work: Callable[[str], None], key: str) -> None:
        if work not in self._jobs:
            self._settled.pop(key, None)
            self._jobs[work] = key, self._workers[work].submit(self._guarded, work, key)

    def _advance(self, key: str) -> None:
        """Take a series' next step, if it is due."""
        spool, now, arrival = self.spool, time.time(), self.spool.last_arrival(key)
        if spool.take_request(key, "discard"):
            spool.set_state(key, State("discarded", delivered=spool.state(key).delivered))
            spool.remove(key, arrival)
            self._settled.pop(key, None)
            return
        if spool.take_request(key, "retry"):
            unsent, state = any(spool.outbox(key).glob("*")), spool.state(key)
            spool.set_state(
                key, replace(state, status="sending" if unsent else "waiting", reason="")
            )
            self._settled.pop(key, None)
        wait_s = self.config.stalled_s if self._receiver.is_sending(key) else self.config.quiet_s
        if now < max(arrival, self._started) + wait_s:
            return
        if self._settled.get(key, (None,))[0] != arrival:
            if self._is_new(key, state := spool.state(key)):
                # A sender that was late may be slow, and each partial result stays in the PACS.
                if not state.delivered or now >= arrival + _PATIENCE * self.config.quiet_s:
                    self._begin(self._trace, key)
                return
            self._settled[key] = arrival, state
        state = self._settled[key][1]
        if state.status == "sending":
            if now >= self._next_send:
                self._begin(self._send, key)
        elif state.status != "failed" and now >= max(state.time, arrival) + self.config.keep_s:
            spool.remove(key, arrival)
            del self._settled[key]

    def _is_new(self, key: str, state: State) -> bool:
        unfinished = state.status in ("waiting", "tracing")
        return unfinished or not {path.name for path in self.spool.images(key)} <= set(state.images)

    def _end(self, key: str, status: str, reason: str = "") -> None:
        state = self.spool.state(key)
        delivered = state.images if status == "delivered" else state.delivered
        self.spool.set_state(key, replace(state, status=status, reason=reason, delivered=delivered))
        level = logging.ERROR if status == "failed" else logging.INFO
        _log.log(level, "Series %s, %d images: %s. %s", key, len(state.images), status, reason)

    def _guarded(self, work: Callable[[str], None], key: str) -> None:
        try:
            self._attempt(work, key)
        except OSError as error:
            _log.error("The spool cannot be written: %s.", first_line(error))
            time.sleep(5)
        self._wake.set()

    def _attempt(self, work: Callable[[str], None], key: str) -> None:
        try:
            if not self._gives_way(key):
                work(key)
        except UnsuitableError as error:
            self._end(key, "skipped", str(error))
        except VtbundleError as error:
            self._end(key, "failed", str(error))
        except OSError as error:
            self._end(key, "failed", f"The spool failed: {first_line(error)}. Mend it, and retry.")
        except Exception as error:  # Its message could quote the patient's tags.
            self._end(key, "failed", f"vtbundle met an error of its own: {type(error).__name__}.")

    def _gives_way(self, key: str) -> bool:
        """Drop a series that has come again under a corrected name, with its unsent results."""
        arrival = self.spool.last_arrival(key)
        if successor := self.spool.successor(key):
            reason = f"It came again with other details of the patient, as {successor}."
            shutil.rmtree(self.spool.outbox(key), ignore_errors=True)
            self.spool.set_state(key, State("replaced", reason))
            self.spool.remove(key, arrival)
            _log.info("Series %s is replaced. %s", key, reason)
        return bool(successor)

    def _trace(self, key: str) -> None:
        spool = self.spool
        paths, before = spool.images(key), spool.state(key)
        names = [path.name for path in paths]
        shutil.rmtree(spool.outbox(key), ignore_errors=True)
        attempts = 1 + before.attempts * (before.status == "tracing")
        spool.set_state(key, State("tracing", "", names, before.delivered, attempts))
        if attempts > _MOST_ATTEMPTS:
            raise InputError("The node ended three times while tracing it. Give it more memory.")
        if lacking := set(before.delivered) - set(names):
            raise InputError(
                f"An image came after {len(lacking)} others were delivered and removed. "
                "Send the whole series again."
            )
        if refused := spool.lacking(key):
            raise InputError(
                f"{refused} of its images were refused for lack of room. Make room or raise the "
                "limits, and send it again."
            )
        groups = [g for g in group_series(paths) if not (g.identity and g.identity.unwanted)]
        if not groups:
            raise UnsuitableError("The series is a localiser.")
        series = read_dicom([file for group in groups for file in group.files], "The series")
        tracing, results = self.tracer.trace(series), spool.scratch()
        results.mkdir()
        try:
            write_dicom_results(series, measure(tracing), results, self.config.results)
            if not any(results.iterdir()):
                raise InputError(
                    f"The series can have no {' or '.join(self.config.results)}. "
                    "Add report or capture to results, and retry."
                )
            for path in (*results.iterdir(), results):
                sync(path)
            results.rename(spool.outbox(key))
        finally:
            shutil.rmtree(results, ignore_errors=True)
        spool.set_state(key, replace(spool.state(key), status="sending"))

    def _send(self, key: str) -> None:
        try:
            deliver(self.config, self.spool.outbox(key))
        except UnavailableError as error:
            if not self._pause_s:
                _log.warning("%s. Results are kept until it takes them.", error)
            self._pause_s = min(2 * self._pause_s or 0.5, self.config.retry_s)
            self._next_send = time.time() + self._pause_s
            self._tried[key] = time.time()
            if (state := self.spool.state(key)).reason != f"{error}.":
                self.spool.set_state(key, replace(state, reason=f"{error}."))
        except RefusedError:
            self._pause_s = 0.0
            raise
        else:
            self._pause_s = 0.0
            self._tried.pop(key, None)
            self._end(key, "delivered")
