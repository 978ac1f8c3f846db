"""Following a study, cancelling it, and running it beside another."""

import threading
from concurrent.futures import ThreadPoolExecutor, wait

import matplotlib
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift import parallel
from cohortsift.report.figures import canvas
from cohortsift.report.figures.canvas import drawn


class Watched(cs.Progress):
    def __init__(self, cancel_at=None):
        self.states, self.said, self.warned, self.cancel_at = [], [], [], cancel_at

    def changed(self):
        self.states.append((self.step, self.done, self.total))
        if (self.step, self.done) == self.cancel_at:
            self.cancel()

    def say(self, text):
        self.said.append(text)

    def warn(self, check):
        self.warned.append(check)


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.selected, other.selected, check_exact=True)
    assert one.performance == other.performance
    assert one.record.stability == other.record.stability


def test_a_cancel_at_any_step_stops_there_and_leaves_the_earlier_run_whole(
    people, select, tmp_path, no_report
):
    options = {"bootstraps": 4, "folds": 2, "jobs": 2, "out": tmp_path}
    select(people(), progress=(whole := Watched()), **options)
    ends = {step: (done, total) for step, done, total in whole.states}
    assert ends["Resampling the picks"] == (4, 4)
    assert all(done == (total or 0) for done, total in ends.values())
    before = contents(tmp_path)
    for at in [(step, min(done, 1)) for step, (done, _) in ends.items()]:
        with pytest.raises(cs.Cancelled):
            select(people(seed=1), progress=(cancelled := Watched(at)), **options)
        assert cancelled.states[-1][:2] == at
        assert contents(tmp_path) == before


def test_a_cancel_between_figures_leaves_no_folder(people, select, tmp_path, monkeypatch):
    progress, begun = cs.Progress(), []

    def cancel_and_draw(*given):
        begun.append(progress.cancel())
        return drawn(*given)

    monkeypatch.setattr(canvas, "drawn", cancel_and_draw)
    with pytest.raises(cs.Cancelled):
        select(people(), out=tmp_path / "run", progress=progress)
    assert len(begun) == 1
    assert not contents(tmp_path)


def test_a_cancelled_compare_resumes(people, compare, tmp_path, no_report):
    grid = {"sizes": [1, 2, 3], "out": tmp_path / "run"}
    with pytest.raises(cs.Cancelled):
        compare(people(), progress=Watched(("Selecting", 0)), **grid)
    assert not contents(tmp_path)
    with pytest.raises(cs.Cancelled):
        compare(people(), progress=Watched(("Fitting the grid", 5)), jobs=2, **grid)
    resumed = compare(people(), progress=(again := Watched()), **grid)
    assert any("Fitting the grid: resuming, with 5 of" in text for text in again.said)
    pd.testing.assert_frame_equal(resumed.results, compare(people(), sizes=[1, 2, 3]).results)
    assert not list(grid["out"].glob(".*"))


def test_a_study_is_the_same_when_a_worker_takes_folds_and_resamples(people, select, monkeypatch):
    data, sent, send = people(n=300, n_noise=50), set(), parallel._in_worker
    options = {"method": "guided", "bootstraps": 50, "folds": 2}

    class OnceLoaded(cs.Progress):
        def changed(self):
            wait([*parallel._idle.values()] if not self.done else [])

    def counted(worker, batch):
        result = send(worker, batch)
        for task in batch.args[-1]:
            sent.add(getattr(task.args[0], "func", task.args[0]).__name__)
        return result

    monkeypatch.setattr(parallel, "_in_worker", counted)
    shared = select(data, **options, jobs=2, progress=OnceLoaded())
    assert sent >= {"_rank", "_fit", "picks_in"}
    assert_same(shared, select(data, **options))


def test_two_studies_in_two_threads_have_their_own_warnings_and_results(people, select):
    both_here = threading.Barrier(2, timeout=60)

    class InStep(Watched):
        def changed(self):
            if not self.done:
                both_here.wait()

    def study(number, progress):
        options = {"method": "guided", "k": 100 + number, "bootstraps": 4, "folds": 2}
        return select(people(seed=number), **options, jobs=2, progress=progress)

    alone, together = [Watched(), Watched()], [InStep(), InStep()]
    expected = [*map(study, range(2), alone)]
    with ThreadPoolExecutor(2) as threads:
        runs = [*threads.map(study, range(2), together)]
    for number in range(2):
        assert_same(runs[number], expected[number])
        assert runs[number].summary["checks"] == expected[number].summary["checks"]
        assert together[number].warned == alone[number].warned
        told = " ".join(each.message for each in together[number].warned)
        assert f"k is {100 + number}" in told
        assert f"k is {101 - number}" not in told


def test_figures_drawn_in_two_threads_are_as_alone_and_leave_the_rcparams():
    def draw(ax):
        ax.set_title("Pain")

    before = dict(matplotlib.rcParams.copy())
    alone = drawn(draw)
    with ThreadPoolExecutor(2) as threads:
        assert set(threads.map(drawn, [draw] * 6)) == {alone}
    assert dict(matplotlib.rcParams.copy()) == before


@pytest.mark.parametrize(("title", "lacks"), [("Боль ≥ 3\nmonths", False), ("\U0010fffd", True)])
def test_a_letter_that_no_font_has_is_noticed(title, lacks):
    assert drawn(lambda ax: ax.set_title(title)).lacks_letters == lacks
