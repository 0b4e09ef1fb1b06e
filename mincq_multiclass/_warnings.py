"""Warnings, and the way they are raised."""

import sys
import warnings
from types import FrameType


class VacuousBoundWarning(UserWarning):
    """No weights have a positive mean margin, so the bound asked for is 1 for all of them.

    The message gives the best voter's figure and says what was solved instead.
    """


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the first caller outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and _is_ours(frame):
        frame = frame.f_back
        level = level + 1
    warnings.warn(message, category, stacklevel=level)


def _is_ours(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__package__")).partition(".")[0] == __package__
