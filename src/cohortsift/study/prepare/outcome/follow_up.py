"""Follow-up that does not add up: one status without times, or another cohort's other units."""

import numpy as np

from cohortsift import checks
from cohortsift.checks.leaks import log_chance_of
from cohortsift.errors import counted, listing
from cohortsift.outcomes import Outcome, Survival
from cohortsift.outcomes.survival import CENSORED, COMPETING, EVENT
from cohortsift.stats.newton import Floats
from cohortsift.study.prepare.outcome.times import Clock

#: Each status, and which way the risks err without it.
_GROUPS = {
    CENSORED: ("are censored", "high"),
    EVENT: ("have the event", "low"),
    COMPETING: ("have a competing event", "high"),
}
#: Weeks and months, the closest units, differ by 4.3.
_TIMES_AS_LONG, _TIMES_AS_FAST = 3.5, 3


def ask_about_those_dropped(outcome: str, clock: Clock, time: Floats, status: Floats) -> None:
    """A row with no time or no status is dropped, which must not go by what became of it."""
    has_status, has_time = ~np.isnan(status), ~np.isnan(time)
    lacks = has_status & ~has_time
    for each, (who, bias) in _GROUPS.items():
        group = status == each
        if _is_lopsided(lacks[has_status], group[has_status]):
            n_lacking, n_group = int((lacks & group).sum()), int(group.sum())
            checks.stop(
                "no-time",
                f"Of the {n_group:,} rows that {who}, {n_lacking:,} have no time "
                f"({clock.description}), while nearly all the others have one. Without them, the "
                f"risks would be too {bias}."
                + " Fill their times in, or name with --last-seen the column that has them."
                * (not clock.spare),
                columns=[clock.end],
                rows=n_lacking,
                remedies=[
                    checks.Remedy(f'If their follow-up ends at "{name}"', {"last_seen": name})
                    for name in clock.spare
                ],
                as_is="To leave them out all the same",
            )
            return
    is_zero = time[has_status] == 0
    is_censored = status[has_status] == CENSORED
    if 2 * is_zero.sum() > is_censored.sum() and _is_lopsided(is_zero, is_censored):
        checks.stop(
            "no-time",
            f"Most rows that are censored have a time of 0 ({clock.description}), so the risks "
            "would be too high. Give them the time until they were last seen.",
            columns=[clock.end],
            rows=(is_zero & is_censored).sum(),
            as_is="If they were not followed at all",
        )
    if EVENT not in status or CENSORED in status:
        return
    if n_blank := int((~has_status).sum()):
        checks.stop(
            "none-censored",
            f'No row is censored, and {counted(n_blank, "row")} with no "{outcome}" would be left '
            "out. If a blank means that nothing happened, fill it in.",
            columns=[outcome],
            rows=n_blank,
            as_is="If their status is not known",
        )
    else:
        checks.note("none-censored", "No row is censored: everybody was followed to an event.")


def _is_lopsided(lacks: np.ndarray, group: np.ndarray) -> bool:
    """Whether those with no time are the whole group, or too nearly all in it for chance."""
    n, n_group, n_lacking, n_both = len(lacks), group.sum(), lacks.sum(), (lacks & group).sum()
    if not n_both or n_group == n or n_both < 0.9 * n_lacking:
        return False
    log_chance = log_chance_of(n_both, n_group, n_lacking - n_both, n - n_group)
    return bool(n_both == n_group or log_chance < np.log(0.001))


def ask_about_units(ours: Outcome, theirs: Outcome, clock: Clock) -> None:
    """A shorter study has the same rate of events while it lasts. One in other units has not."""
    if not (isinstance(ours, Survival) and isinstance(theirs, Survival)):
        return
    if clock.start and clock.unit:  # Dates have no other unit.
        return
    columns = clock.columns
    short, long = sorted((ours, theirs), key=_length)
    if not (end := _length(short)) or _length(long) < _TIMES_AS_LONG * end:
        return

    def rate(each: Survival) -> float:
        n_events = (each.is_event & (each.time <= end)).sum()
        return float((n_events + 0.5) / np.minimum(each.time, end).sum())

    if rate(short) > _TIMES_AS_FAST * rate(long):
        times = f"{_length(long) / end:.0f} times as {'short' if short is theirs else 'long'}"
        checks.stop(
            "time-units",
            f"Follow-up is about {times} as the study's, and so is the wait for an event. If "
            f"{listing(columns)} is in other units, convert it to the study's.",
            columns=columns,
            as_is="If the units are the same",
        )


def _length(outcome: Survival) -> float:
    return float(np.quantile(outcome.time, 0.9))
