"""A reviewer's machine. Its states are the levels of trust, and it moves one level at a time."""

from ...events import reviewer as ev
from ..core.machine import SAME, Machine

_READINGS = (ev.ProfileRead, ev.TrustClaimed, ev.ReviewerFilesRead)

MACHINE = Machine(
    ("new", [ev.ReviewerOpened], "observation"),
    ("observation", [ev.Promoted], "calibration"),
    ("calibration", [ev.Promoted], "delegation"),
    ("delegation", [ev.Promoted], "full"),
    ("full", [ev.Demoted], "delegation"),
    ("delegation", [ev.Demoted], "calibration"),
    ("calibration", [ev.Demoted], "observation"),
    ("observation calibration delegation", [ev.PromotionGranted], SAME),
    (" ".join(ev.LEVELS), [*_READINGS, ev.DecisionLogged, ev.DecisionMarked], SAME),
)
