from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from cohortsift.cohort import Cohort, FrameBlock, Kind, Variable
from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.progress import Progress
from cohortsift.readers import read_cohort
from cohortsift.wording import load_encoder, models, warn_if_trained_on
from cohortsift.wording.finetune.folder import describe, replacing
from cohortsift.wording.finetune.pairs import PairDataset, ScoredPairs
from cohortsift.wording.finetune.run import finetune
from cohortsift.wording.finetune.surveys import SurveyDataset, SurveyPairs

THINGS = ["cats", "trains", "figs", "rain", "music", "chess", "tea", "hills", "shoes", "poems"]


def numbered_pairs(name, numbers, high=10):
    texts = [(f"left {n}", f"right {n}") for n in numbers]
    return ScoredPairs(name, texts, 1.0 + np.array(numbers) % high, 1, high)


def rows_of(dataset, steps=None):
    return [row for batch in dataset.batches(8, steps, np.random.default_rng(0)) for row in batch]


def two_factor_answers(n_rows=200):
    """Questions go together by their position, which their wording does not give away."""
    random = np.random.default_rng(0)
    answers = random.normal(size=(n_rows, 2))[:, np.arange(len(THINGS)) % 2]
    return pd.DataFrame((answers + random.normal(size=answers.shape) / 2).round(1), columns=THINGS)


def survey_of(frame, nominal=()):
    kinds = dict.fromkeys(frame, Kind.NUMERIC) | dict.fromkeys(nominal, Kind.NOMINAL)
    variables = [Variable(name, kind, f"I like {name}") for name, kind in kinds.items()]
    return SurveyPairs.of("survey", Cohort((FrameBlock(frame, variables),)))


def test_each_file_is_scaled_by_its_own_range():
    files = [numbered_pairs("ten", [0, 9]), numbered_pairs("five", [12, 14], high=5)]
    labels = {row["first"]: row["label"] for row in rows_of(PairDataset(files, hold_out=0))}
    assert labels == {"left 0": 0, "left 9": 1, "left 12": 0.5, "left 14": 1}


def test_no_pair_that_is_judged_is_trained_on_even_mirrored_or_in_another_file():
    one, test = numbered_pairs("one", range(200)), numbered_pairs("test", range(190, 210))
    mirrored = ScoredPairs("two", [(b.upper(), a) for a, b in one.texts], one.scores, 1, 10)
    dataset = PairDataset([one, mirrored], [test])
    judged = {text.lower() for each in dataset.evaluations for text in each.texts}
    trained = {row[side].lower() for row in rows_of(dataset) for side in ("first", "second")}
    assert not judged & trained
    assert len(judged | trained) == 2 * 210
    assert 25 < len(dataset.evaluations[1].pairs) < 55


def test_strength_is_spearmans_correlation():
    answers = two_factor_answers()
    expected = np.abs(spearmanr(answers).statistic)
    np.fill_diagonal(expected, np.nan)
    np.testing.assert_allclose(survey_of(answers).strength, expected)


def test_nominal_rare_and_constant_questions():
    answers = two_factor_answers()
    answers["town"] = np.arange(200) % 3
    answers["port"] = (answers["town"] == 1) * 1.0
    answers["rare"] = answers["cats"][:29]
    answers["same"] = 3.0
    survey = survey_of(answers, nominal=["town"])
    assert survey.texts[-2:] == ["I like town", "I like port"]
    assert survey.strength[-1, -2] == pytest.approx(1)


def test_held_out_questions_are_never_in_a_batch():
    survey = survey_of(two_factor_answers())
    dataset = SurveyDataset([survey], hold_out=0.4)
    trained = {row["text"] for row in rows_of(dataset, 50)}
    [each] = dataset.evaluations
    assert not any({each.texts[a], each.texts[b]} <= trained for a, b in each.pairs)
    with pytest.raises(InputError, match="to train on and to test on"):
        SurveyDataset([survey], [survey])


def write_model(out, weights):
    with replacing(out) as folder:
        (folder / "model.safetensors").write_text(weights)
        describe(folder, {"stages": [], "surveys": []})


@pytest.mark.parametrize("renames_before_the_interrupt", [0, 1])
def test_an_interrupted_swap_leaves_the_old_model(
    tmp_path, monkeypatch, renames_before_the_interrupt
):
    write_model(tmp_path / "model", "first")
    write_model(tmp_path / "model", "second")
    rename, calls = Path.rename, []

    def interrupted(path, target):
        calls.append(path)
        if len(calls) == renames_before_the_interrupt + 1:
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_model(tmp_path / "model", "third")
    assert (tmp_path / "model/model.safetensors").read_text() == "second"
    assert [each.name for each in tmp_path.iterdir()] == ["model"]


def test_a_folder_with_other_files_is_not_replaced(tmp_path):
    write_model(tmp_path / "model", "first")
    (tmp_path / "model/notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r'"notes\.txt", which finetune did not write'):
        write_model(tmp_path / "model", "second")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "something to learn from"),
        (["--pairs", "pairs.csv"], "pairs.csv:0-5"),
        (["--pairs", "pairs.csv:0-1"], "outside the stated range"),
        (["--pairs", "pairs.csv:5-0"], "lower end first"),
        (["--pairs", "pairs.csv:0-5", "--survey", "data.csv"], "not both"),
        (["--pairs", "pairs.csv:0-5", "--hold-out", "20"], "below 1"),
        (["--pairs", "pairs.csv:0-5", "--test-pairs", "pairs.csv:0-5"], "No pair is left"),
        (["--pairs", "pairs.csv:0-5"], '"models" extra'),
        (["--survey", "data.csv", "--codebook", "codebook.csv"], "--survey DATA,CODEBOOK"),
        (["data.csv"], "Give its codebook"),
    ],
)
def test_bad_input_says_what_to_change(command, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(models, "find_spec", lambda name: None)
    Path("pairs.csv").write_text("a,b,score\nx,y,1\nx,z,4\ny,z,2\n")
    two_factor_answers().to_csv("data.csv", index=False)
    result = command("finetune", "--out", "model", *options)
    assert result.status == 2
    assert message in result.err
    assert not Path("model").exists()


@pytest.mark.heavy
class TestTraining:
    @pytest.fixture(autouse=True)
    def _needs_the_extra(self, new_process):
        pytest.importorskip("sentence_transformers")

    def test_clinical_pairs_raise_spearman_on_unseen_ones(self, command, shared, tmp_path):
        pairs = f"{shared}/similarity/bio_simlex.csv:0-10"
        result = command("finetune", "--pairs", pairs, "--out", tmp_path / "model", "--steps", 20)
        assert result.status == 0
        [line] = [each for each in result.out.splitlines() if "(held out)" in each]
        before, after = map(float, line.split()[-2:])
        assert after > before + 0.02
        assert "| bio_simlex.csv |" in (tmp_path / "model/README.md").read_text()

    def test_a_survey_is_learned_and_remembered(self, command, tmp_path, monkeypatch, unplug):
        monkeypatch.chdir(tmp_path)
        two_factor_answers().to_csv("data.csv", index=False)
        Path("codebook.csv").write_text(
            "name,text\n" + "".join(f"{t},I like {t}\n" for t in THINGS)
        )
        load_encoder("sentence-transformers/all-MiniLM-L6-v2")
        attempts = unplug()
        options = ["--steps", 10, "--hold-out", 0, "--learning-rate", 2e-4]
        assert (
            command(
                "finetune", "--survey", "data.csv,codebook.csv", "--out", "first", *options
            ).status
            == 0
        )
        each = survey_of(two_factor_answers()).as_evaluation()
        before, after = (each.spearman(load_encoder(e).embed(each.texts)) for e in (None, "first"))
        assert before < 0.2 < 0.6 < after

        dataset = PairDataset([numbered_pairs("pairs", range(8))], hold_out=0)
        further = finetune(dataset, "second", base="first", steps=1).folder
        with pytest.warns(CohortsiftWarning, match="trained on these very responses"):
            warn_if_trained_on(load_encoder(further), read_cohort("data.csv"))
        survey, pairs = load_encoder(further).frozen([]).tuned_on
        assert (Path(survey).name, pairs) == ("data.csv", "pairs")
        assert "data.csv | 10 questions, 200 responses" in (further / "README.md").read_text()
        assert not attempts

    def test_a_seed_repeats_and_an_interrupt_loses_nothing(self, tmp_path):
        dataset = PairDataset([numbered_pairs("pairs", range(8))], hold_out=0)
        first, second = (finetune(dataset, tmp_path / name, steps=2).folder for name in "ab")
        revision = load_encoder(first).revision
        assert load_encoder(second).revision == revision

        class Interrupting(Progress):
            def changed(self):
                if self.done:
                    raise KeyboardInterrupt

        with pytest.raises(KeyboardInterrupt):
            finetune(dataset, first, steps=2, seed=1, progress=Interrupting())
        assert load_encoder(first).revision == revision
        assert not list(tmp_path.glob(".*"))
