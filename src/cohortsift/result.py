"""A finished study: its findings, its predictions for new people, and its folder."""

from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pandas as pd

from cohortsift import checks
from cohortsift.appraisal.sets import CROSS_VALIDATION
from cohortsift.derived.items import ask_about_new_direction
from cohortsift.errors import InputError
from cohortsift.models.coding import recode_what_fits
from cohortsift.parallel import Cores
from cohortsift.readers.new_data import Source, arranged, read_like, unneeded
from cohortsift.runs.files import MODEL, MODEL_IN_POINTS, MODEL_WITH_CONFOUNDERS
from cohortsift.runs.findings import Findings
from cohortsift.runs.folder import locked


class Run(Findings):
    """What a study found.

    Attributes
    ----------
    selected : DataFrame, a row a pick
    performance : ``{"cross_validation": {"auroc": ..., "auroc_interval": [...], ...}, ...}``
    results : DataFrame, a row for each model that was tried
    summary, settings, tables : the content of run.json, study.toml and the CSV files
    """

    @property
    def selected(self) -> pd.DataFrame:
        return self.tables["selected"]

    @property
    def results(self) -> pd.DataFrame:
        return self.tables["results"]

    @cached_property
    def summary(self) -> dict[str, Any]:
        return self.record.model_dump(mode="json")

    @property
    def performance(self) -> dict[str, Any]:
        return self.summary["performance"]  # type: ignore[no-any-return]

    def predict(
        self, data: Source, *, with_confounders: bool = False, **reading: Any
    ) -> pd.DataFrame:
        """Score new people, from anything that ``read_cohort`` reads; ``reading`` is for that.

        Gives their ids, the ``probability`` or ``prediction``, what was unanswered or unseen, and
        any ``points``.
        """
        name = MODEL_WITH_CONFOUNDERS if with_confounders else MODEL
        if name not in self.models:
            raise InputError("This run had no confounders, so it has no model that adds them.")
        model, settings = self.models[name], self.settings
        variables = [each.variable for each in model.asked]
        with checks.collecting():
            as_read, options = read_like(data, variables, settings.reading, reading)
        with checks.collecting(as_is=options.as_is):
            checks.adopt(as_read.checks, unneeded(as_read, [each.name for each in variables]))
            cohort = arranged(as_read, (), options, settings.group)
            predictions = model.predict(cohort)
            if settings.scales:
                ask_about_new_direction(settings, recode_what_fits(cohort, model.asked).table)
            checks.settle()
            if MODEL_IN_POINTS in self.models:
                is_unscored = predictions["unanswered"] == len(variables)
                is_unscored |= predictions.iloc[:, 0].isna()
                points = self.models[MODEL_IN_POINTS].add_up(cohort)
                predictions = predictions.join(points[~is_unscored])
        ids = cohort.columns(cohort.id_columns)
        is_whole = isinstance(data, pd.DataFrame) and len(data) == len(ids)
        if is_whole and ids.equals(as_read.columns(ids.columns)):
            ids.index = data.index  # type: ignore[union-attr]
        predictions = predictions.set_axis(ids.index)
        ids = ids.rename(columns={name: f"{name}_id" for name in predictions})
        return pd.concat([ids, predictions], axis=1)

    def save(self, out: str | Path) -> "Run":
        """Write the run folder with its report. An earlier run there stays whole until then."""
        with locked(Path(out)):
            return self._saved(Path(out), Cores())

    def _saved(self, out: Path, cores: Cores, with_pngs: bool = True) -> "Run":
        from cohortsift.report import write_report

        draw = partial(write_report, cores=cores, with_pngs=with_pngs)
        return replace(self, record=self.write(out, draw), folder=out)

    def __repr__(self) -> str:
        record, metric = self.record, self.record.headline
        how = "cross-validated" if record.own_set == CROSS_VALIDATION else "external"
        return (
            f"<Run: {record.model.method}, {len(self.selected)} variables, {how} "
            f"{metric.label} {record.performance[record.own_set][metric.key].value:.3f}>"
        )

    def _repr_html_(self) -> str:
        from cohortsift.report import notebook_html

        return notebook_html(self)


def load_run(folder: str | Path, *, trusted: tuple[str, ...] = ()) -> Run:
    """Open a run folder. Nothing is unpickled; ``trusted`` names types of your own classifier."""
    return Run.load(folder, tuple(trusted))
