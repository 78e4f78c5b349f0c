import signal
import threading
import time

import pytest

from ansible_collections.nodeready.aws.plugins.module_utils._core.errors import Interrupted
from ansible_collections.nodeready.aws.plugins.module_utils._core.interrupts import Interrupts
from ansible_collections.nodeready.aws.plugins.module_utils._core.parallel import start


def test_a_signal_that_another_thread_gets_ends_the_main_threads_wait():
    released = threading.Event()

    def silent_request():
        time.sleep(0.2)
        signal.pthread_kill(threading.get_ident(), signal.SIGTERM)
        released.wait(20)

    before, began = signal.getsignal(signal.SIGTERM), time.monotonic()
    with pytest.raises(Interrupted, match="SIGTERM"), Interrupts().watch():
        start(silent_request).result()
    assert time.monotonic() - began < 10
    assert signal.getsignal(signal.SIGTERM) == before and signal.set_wakeup_fd(-1) == -1
    released.set()


def test_ansibles_alarm_waits_for_what_is_being_undone():
    interrupts = Interrupts(alarm=True)
    with interrupts.watch(), interrupts.undo_block():
        signal.raise_signal(signal.SIGALRM)
        assert interrupts.signal_number == signal.SIGALRM
        with pytest.raises(Interrupted, match="SIGALRM"):
            interrupts.check()
