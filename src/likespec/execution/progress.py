"""Shows on standard error how far a campaign has come."""

import sys
from time import monotonic
from typing import Any

BAR_DELAY = 2.0
LINE_INTERVAL = 30.0


class Progress:
    """A bar in a terminal or a notebook, an occasional line in a log, and nothing for short work."""

    def __init__(self, shown: bool) -> None:
        self._shown = shown
        self._done = 0
        self._total = 0
        self._start = self._last_line = monotonic()
        self._bar: Any = None

    def expect(self, amount: int) -> None:
        self._total += amount

    def advance(self, amount: int) -> None:
        self._done += amount
        now = monotonic()
        if not self._shown or now - self._start < BAR_DELAY:
            return
        if self._bar is not None or _is_interactive():
            self._draw_bar()
        elif now - self._last_line >= LINE_INTERVAL:
            self._last_line = now
            self.say(f"{self._done:,} of {self._total:,} done after {now - self._start:.0f} s")

    def say(self, message: str) -> None:
        if self._bar is not None:
            self._bar.write(message, file=sys.stderr)
        elif self._shown:
            print(message, file=sys.stderr, flush=True)

    def status(self, message: str) -> None:
        if monotonic() - self._start > BAR_DELAY:
            self.say(message)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def _draw_bar(self) -> None:
        if self._bar is None:
            # The text bar works in notebooks too, and needs no widgets.
            from tqdm import tqdm

            self._bar = tqdm(
                total=self._total,
                initial=self._done,
                file=sys.stderr,
                leave=False,
                unit="",
                unit_scale=True,
                miniters=0,
                dynamic_ncols=True,
            )
        self._bar.total = self._total
        self._bar.update(self._done - self._bar.n)


def _is_interactive() -> bool:
    return sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
