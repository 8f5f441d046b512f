"""The process: its settings, and how it ends. Nothing slow is imported before Ctrl-C is handled."""

import gc
import os
import signal
import sys

INTERRUPTED = 130


def main() -> None:
    interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal interrupted
        interrupted = True
        sys.unraisablehook = lambda _: None
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    _tune()
    try:
        from dedup_cli.app import run

        run()
    except BaseException:
        # Libraries turn an interruption into errors of all kinds, above all while they load.
        if not interrupted:
            raise
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        gc.freeze()  # or Python would spend a fifth of a query's time on tidying up to exit


def _tune() -> None:
    """Settings for a whole process, which a library has no right to change."""
    gc.set_threshold(100_000, 50, 100)  # or it would walk a large corpus again and again
    # The network's threads need the interpreter often, and briefly. Windows waits in whole ms.
    sys.setswitchinterval(0.001 if sys.platform == "win32" else 0.0002)
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")  # or idle threads spin for 0.1 s


if __name__ == "__main__":
    main()
