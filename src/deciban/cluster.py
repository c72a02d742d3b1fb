"""Run work on a Dask cluster. Data travels with the tasks, so workers need no shared disk."""

import atexit
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self, TypeVar

from deciban import __version__
from deciban.errors import DecibanError

T = TypeVar("T")
R = TypeVar("R")
Task = Any  # a `distributed.Future`

CONNECT_SECONDS = 5.0
# How long a cluster may be without any worker, as while one is restarted.
NO_WORKER_SECONDS = 30.0
_LOOK_SECONDS = 1.0
_FETCH_SECONDS = 60.0
_WORK_PREFIX = "deciban-work "


class Cluster:
    """Give one as `jobs`. It connects when first used; `close` or `with` disconnects."""

    def __init__(self, address: str, *, quiet: bool = False) -> None:
        """`quiet` silences Dask's own log in this whole process."""
        self.address, self._quiet = address, quiet
        self._worker_count, self._counted_at = 0, -_LOOK_SECONDS

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return type(self), (self.address,)

    def close(self) -> None:
        atexit.unregister(self.close)
        if client := self.__dict__.pop("_client", None):
            with suppress(OSError):
                client.close(timeout=CONNECT_SECONDS)

    def map(self, work: Callable[[T], R], inputs: Iterable[T]) -> Iterator[R]:
        """The results in order. `work` goes to each worker once, also to one that joins later."""
        running: deque[Task] = deque()
        with self._installed(work) as name:
            for item in inputs:
                running.append(self.start(_run_installed, name, item))
                while len(running) > 2 * self.worker_count():
                    yield self.result(running.popleft())
            while running:
                yield self.result(running.popleft())

    def start(self, function: Callable[..., Any], *arguments: Any) -> Task:
        """Begin a task. The scheduler keeps its arguments, to run it again if a worker dies."""
        return self.start_on((), function, *arguments)

    def start_on(self, held: Iterable[Task], function: Callable[..., Any], *arguments: Any) -> Task:
        """Like `start`, but the results of `held` come first, and are used where they lie."""
        # As bytes, or Dask would search every list for tasks, one element at a time.
        call = _packed((function, arguments))
        with self._clear_errors():
            return self._client.submit(_call, call, *held, pure=False)

    def result(self, task: Task) -> Any:
        from distributed import KilledWorker

        with self._clear_errors():
            while True:
                try:
                    task.exception(_LOOK_SECONDS)  # waits for its end, and fetches nothing
                    outcome = task.result(_FETCH_SECONDS)
                    break
                except TimeoutError:
                    self.worker_count()
                except KilledWorker:
                    raise DecibanError(
                        f"The same task ended several workers of {self.address} in a row. "
                        "They may need more memory: see their logs."
                    ) from None
        if isinstance(outcome, _Refusal):
            raise DecibanError(outcome.message)
        return outcome

    def worker_count(self) -> int:
        """At least one: it waits for a worker if there is none."""
        client, began = self._client, time.monotonic()
        while not self._worker_count or time.monotonic() > self._counted_at + _LOOK_SECONDS:
            with self._clear_errors():
                self._worker_count = len(client.nthreads(callback_timeout=NO_WORKER_SECONDS))
            self._counted_at = time.monotonic()
            if not self._worker_count:
                if self._counted_at > began + NO_WORKER_SECONDS:
                    raise DecibanError(
                        f"The Dask scheduler at {self.address} has no workers. "
                        f"Start some with `dask worker {self.address} --nthreads 1`."
                    )
                time.sleep(_LOOK_SECONDS / 4)
        return self._worker_count

    @cached_property
    def _client(self) -> Any:
        client = _connected(self.address, self._quiet)
        try:
            with self._clear_errors():
                _check_releases(client, self.address)
                for name in client.run_on_scheduler(_abandoned_work):
                    with suppress(Exception):  # another command was first
                        client.unregister_worker_plugin(name)
        except BaseException:
            client.close(timeout=CONNECT_SECONDS)
            raise
        atexit.register(self.close)
        return client

    @contextmanager
    def _installed(self, work: Callable[..., Any]) -> Iterator[str]:
        from distributed import WorkerPlugin

        class Installed(WorkerPlugin):
            def __init__(self, packed: bytes) -> None:
                self.packed = packed

        self.worker_count()
        client = self._client
        name = f"{_WORK_PREFIX}{client.id} {os.urandom(4).hex()}"
        try:
            with self._clear_errors():
                plugin = Installed(_packed(work))
                try:
                    client.register_plugin(plugin, name)
                except OSError:  # a worker died just then
                    client.register_plugin(plugin, name)
            yield name
        finally:
            if client.status == "running":
                with suppress(Exception):  # the next command removes what is left
                    client.unregister_worker_plugin(name)

    @contextmanager
    def _clear_errors(self) -> Iterator[None]:
        from concurrent.futures import CancelledError

        try:
            yield
        except DecibanError:
            raise
        except Exception as error:
            client = self.__dict__.get("_client")
            is_lost = isinstance(error, OSError | CancelledError)
            if is_lost or (client and client.status != "running"):
                raise DecibanError(
                    f"The connection to the Dask scheduler at {self.address} was lost. "
                    "Run again when it is back."
                ) from error
            raise


class _Refusal:
    """An error for the user, as a result, so that no worker logs it with the mail it was given."""

    def __init__(self, message: str) -> None:
        self.message = message


def _connected(address: str, quiet: bool) -> Any:
    import logging
    import warnings

    try:
        from distributed import Client
    except ImportError as error:
        advice = "pip install '.[dask]' in a clone"
        raise DecibanError(f"A cluster needs Deciban's extra `dask`: {advice}.") from error
    # Dask logs tracebacks for what it recovers from, and for what is raised here in plain words.
    for name in ("distributed", "tornado", "asyncio") if quiet else ():
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [logging.NullHandler()], False
    if quiet:
        warnings.filterwarnings("ignore", module="distributed")
    warnings.filterwarnings("ignore", "Sending large graph")
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error.__cause__ or error).rpartition(": ")[2] or "no answer"
        raise DecibanError(
            f"Cannot reach a Dask scheduler at {address} ({cause}). Give the address that "
            "`dask scheduler` prints, such as tcp://10.0.0.5:8786."
        ) from None


def _check_releases(client: Any, address: str) -> None:
    def release() -> str | None:  # nested, so that it is sent whole and runs without Deciban
        try:
            import deciban
        except ImportError:
            return None
        return deciban.__version__

    found = {address: client.run_on_scheduler(release), **client.run(release, on_error="ignore")}
    for place, theirs in found.items():
        if theirs != __version__:
            has = f"Deciban {theirs}" if theirs else "no Deciban"
            raise DecibanError(f"{place} has {has}. Install {__version__} on the whole cluster.")


def _abandoned_work(dask_scheduler: Any) -> list[str]:
    """What commands that were killed have left installed."""
    ours = [name for name in dask_scheduler.worker_plugins if name.startswith(_WORK_PREFIX)]
    return [name for name in ours if name.split()[1] not in dask_scheduler.clients]


def _packed(value: Any) -> bytes:
    import cloudpickle

    return cloudpickle.dumps(value)


def _call(packed: bytes, *held: Any) -> Any:
    import pickle

    try:
        function, arguments = pickle.loads(packed)
        return function(*held, *arguments)
    except Exception as error:
        from distributed import get_worker

        kind = "" if isinstance(error, DecibanError) else f"{type(error).__name__}: "
        return _Refusal(f"On the worker {get_worker().address}: {kind}{error}")


# The work was written for one thread a process, as local workers have.
_one_at_a_time = threading.Lock()


def _run_installed(name: str, item: Any) -> Any:
    import pickle

    from distributed import get_worker

    installed: Any = get_worker().plugins.get(name)
    if not installed:
        raise DecibanError("the model is not there. Was the command stopped?")
    with _one_at_a_time:
        if not hasattr(installed, "work"):
            installed.work = pickle.loads(installed.packed)
            del installed.packed
        return installed.work(item)
