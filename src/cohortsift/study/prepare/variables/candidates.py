"""Which columns may be picked, and why each of the others may not."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from fnmatch import filter as matching
from itertools import compress

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Cohort, Kind, Table
from cohortsift.errors import near_names

EXCLUDED = "excluded"


def left_out_of(
    cohort: Cohort,
    roles: Mapping[str, str],
    exclude: Sequence[str] = (),
    include: Sequence[str] = (),
) -> dict[str, str]:
    """The columns that are no candidates, each with the reason.

    A column with a role (outcome, group, confounder) never is one. Of ``exclude`` and ``include``
    the first wins, unless the second gives the column's exact name.
    """
    included = matched(cohort.variables, include, "--include")
    excluded = matched(cohort.variables, exclude, "--exclude").difference(include)
    reasons = {name: why for name, why in cohort.set_aside.items() if name not in included}
    reasons |= dict.fromkeys(excluded, EXCLUDED) | dict(roles)
    return {name: reasons[name] for name in cohort.variables if name in reasons}


def candidate_table(cohort: Cohort, names: Sequence[str], min_count: int) -> Table:
    """In ids and free text that were brought back, what few people wrote counts as no answer.

    It could not predict for anyone else, and would end up in the saved model and the report.
    """
    table = Table.of_cohort(cohort, names)
    levels = dict(table.levels)
    for name, answers in table.levels.items():
        if cohort.variable(name).kind in (Kind.ID, Kind.TEXT):
            column = table.dense[:, table.positions([name])[0]]
            codes = np.nan_to_num(column, nan=len(answers)).astype(int)
            common = np.bincount(codes, minlength=len(answers) + 1)[:-1] >= min_count
            column[:] = np.append(np.where(common, common.cumsum() - 1, np.nan), np.nan)[codes]
            levels[name] = tuple(compress(answers, common))
            if not common.all():
                checks.mended(
                    "rare-answers",
                    f'In "{name}", answers given in under {min_count} rows count as missing.',
                    columns=[name],
                )
    return replace(table, levels=levels)


def matched(names: Collection[str], patterns: Iterable[str], option: str) -> set[str]:
    found: set[str] = set()
    for pattern in patterns:
        # A name such as "Pain [0-10]" stands for itself, though it reads as a pattern too.
        matches = [pattern] if pattern in names else matching(names, pattern)
        if not matches:
            folded = set(matching([name.casefold() for name in names], pattern.casefold()))
            matches = [name for name in names if name.casefold() in folded]
        if not matches:
            checks.warn(
                "unmatched-pattern",
                f"{option} '{pattern}' matches no column.{near_names(pattern, names)}",
            )
        found.update(matches)
    return found
