"""Runs a script under the recorder: `python -m randviz.profiling.script OUT SCRIPT [ARGUMENTS]`.

It has a process to itself, so that its memory is free again for the sweep.
"""

import os
import runpy
import sys
import threading
import traceback
from pathlib import Path

from randviz.profiling.recorder import Recorder
from randviz_kernels.routing.switch import watched

# If the process is killed, this much of the record is lost.
_SAVE_EVERY_S = 2.0


def main() -> None:
    _, out, script, *arguments = sys.argv
    sys.argv, sys.path[0] = [script, *arguments], str(Path(script).resolve().parent)
    recorder, done, ending = Recorder(Path(script).name), threading.Event(), ""

    def save(ending: str, wait: bool) -> None:
        draft = Path(f"{out}.draft")
        draft.write_text(recorder.profile(ending, wait).model_dump_json())
        draft.replace(out)

    def keep_saving() -> None:
        while not done.wait(_SAVE_EVERY_S):
            save("ended abruptly", wait=False)

    saver, own_id = threading.Thread(target=keep_saving, daemon=True), os.getpid()
    save("ended abruptly", wait=False)
    saver.start()
    try:
        with watched(recorder):
            runpy.run_path(script, run_name="__main__")
    except BaseException as error:
        ending = ending_of(error)
        if isinstance(error, SystemExit):
            raise
        frames = error.__traceback__
        while frames and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        sys.exit(130 if isinstance(error, KeyboardInterrupt) else 1)
    finally:
        if os.getpid() == own_id:  # and not a child that the script forked
            done.set()
            saver.join()
            save(ending, wait=True)


def ending_of(error: BaseException | None) -> str:
    """Only an error's type is kept: its message may hold the user's data."""
    if isinstance(error, SystemExit):
        status = error.code if isinstance(error.code, int) else int(error.code is not None)
        return f"exited with status {status}" if status else ""
    if isinstance(error, KeyboardInterrupt):
        return "was interrupted"
    return f"raised {type(error).__name__}" if error else ""


if __name__ == "__main__":
    main()
