"""Operations that take time, each on a thread that can be cancelled."""

import threading
import time

_POLL = 0.05


class Cancelled(BaseException):
    pass


class Job:
    def __init__(self, cloud, work, *arguments):
        self._cloud = cloud
        self._cancelled = threading.Event()
        self._started = time.monotonic()
        self._thread = threading.Thread(target=self._run, args=(work, arguments), daemon=True)
        self._thread.start()

    def _run(self, work, arguments):
        try:
            work(self, *arguments)
        except Cancelled:
            pass
        except Exception as error:
            if not self._cancelled.is_set():
                self._cloud.report_error(error)

    def cancel(self):
        self._cancelled.set()

    def join(self):
        self._thread.join(60)

    def sleep(self, seconds=_POLL):
        if self._cancelled.wait(seconds):
            raise Cancelled

    def last(self, timing):
        """Return once the job is as old as the named field of Timing."""
        self.sleep(0)
        while time.monotonic() - self._started < getattr(self._cloud.timing, timing):
            self.sleep()

    def until(self, condition, timing):
        """Whether `condition()` came true within the named field of Timing."""
        started = time.monotonic()
        while not condition():
            if time.monotonic() - started > getattr(self._cloud.timing, timing):
                return False
            self.sleep()
        return True
