"""What adjusting for the confounders did to each variable's votes."""

from dataclasses import dataclass
from typing import Self

import pandas as pd

from cohortsift.errors import listing
from cohortsift.report.phrases import wording_of
from cohortsift.runs.findings import Findings

#: A variable matters from this share of the votes. It has faded if it keeps less than half of
#: them, and has held if it has a majority and keeps two thirds.
_NOTABLE, _FADED, _HELD = 0.3, 1 / 2, 2 / 3
_MOST_NAMED = 4


@dataclass(frozen=True)
class VoteChanges:
    #: By variable, the leaders at either stage first: its ``text``, whether it is a ``confounder``,
    #: and its share of the votes ``before`` and ``after``.
    table: pd.DataFrame

    @classmethod
    def of(cls, run: Findings) -> Self:
        if not (run.record.confounders and run.record.votes):
            return cls(pd.DataFrame(columns=["text", "confounder", "before", "after"]))
        votes = run.tables["votes"]
        share = votes.iloc[:, votes.columns.get_loc("overall_rank") + 1 :].mean(axis=1)
        votes = votes.assign(share=share, text=wording_of(votes))
        table = votes.pivot_table("share", "variable", "stage", fill_value=0, sort=False)
        table = table.loc[table.max(axis=1).sort_values(ascending=False, kind="stable").index]
        table = table.join(votes.groupby("variable")[["text", "confounder"]].first())
        return cls(table.assign(after=table["after"].mask(table["confounder"])))

    @property
    def faded(self) -> pd.DataFrame:
        before, after = self.table["before"], self.table["after"]
        return self.table[(before >= _NOTABLE) & (after < _FADED * before)]

    @property
    def held(self) -> pd.DataFrame:
        before, after = self.table["before"], self.table["after"]
        return self.table[(after >= 0.5) & (after >= _HELD * before)]

    @property
    def sentence(self) -> str:
        if self.table.empty:
            return ""
        faded = "No variable lost most of its votes on adjusting."
        held = "None has a majority after it."
        if len(self.faded):
            faded = (
                "These lost most of their votes on adjusting, and so may only have stood in for "
                f"the confounders: {_named(self.faded)}."
            )
        if len(self.held):
            held = f"These held or gained theirs: {_named(self.held)}."
        return f"{faded} {held}"


def _named(rows: pd.DataFrame) -> str:
    named = [f"“{each.text}” ({each.before:.0%} to {each.after:.0%})" for each in rows.itertuples()]
    return listing(named, most=_MOST_NAMED, quote=False)
