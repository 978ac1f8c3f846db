"""Nothing that one person answered reaches a run folder. Every word and value is invented."""

import base64
import html
import io
import re
import zipfile
import zlib
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest

import cohortsift as cs
from cohortsift.appraisal.masking import masked
from cohortsift.outcomes.survival.horizons import default_horizon

pytestmark = pytest.mark.filterwarnings("ignore::cohortsift.CohortsiftWarning")

N_PEOPLE, VISITS = 90, 5
#: Each planted word starts so, and each planted number has these digits.
WORD, DIGITS = "Zqx", "73519"
OTHERS = "Other answers"


def words(stem, count):
    return [f"{WORD}{stem}{chr(97 + n // 26)}{chr(97 + n % 26)}" for n in range(count)]


def planted(seed=0):
    """People with five visits each, so that one person's answer fills five rows."""
    rng = np.random.default_rng(seed)

    def with_rare(common, stem, count):
        answers = rng.choice(common, N_PEOPLE).astype(object)
        answers[rng.choice(N_PEOPLE, count, replace=False)] = words(stem, count)
        return answers

    marker = rng.lognormal(size=N_PEOPLE).round(2)
    age = rng.normal(55, 9, N_PEOPLE).round()
    marker[0], marker[1], age[2] = (
        float(f"{DIGITS}.5"),
        float(f"0.00{DIGITS}"),
        float(f"9.{DIGITS}"),
    )
    risk = np.log(marker).clip(-2, 2) + rng.normal(size=N_PEOPLE)
    dose = np.zeros(N_PEOPLE)
    dose[3] = float(f"{DIGITS[:3]}.{DIGITS[3:]}")
    lists = ["cough", "fever", "rash", "cough;fever", "fever;rash", "cough;rash"]
    symptoms = rng.choice(lists, N_PEOPLE).astype(object)
    symptoms[4] += f";{WORD}symptom"
    kind = np.array(["low", "mid", "top"], object)[np.digitize(risk, [-0.6, 0.6])]
    kind[5:11] = words("class", 6)
    time = (rng.exponential(500, N_PEOPLE) * np.exp(-risk / 2)).round() + 1
    time[6], time[7], risk[8] = float(f"{DIGITS}"), float(f"0.{DIGITS}"), float(f"7.{DIGITS}")
    people = pd.DataFrame(
        {
            "patient_id": [f"{WORD}{seed}-{n}" for n in range(N_PEOPLE)],
            "name": [f"{each} {each}son" for each in words("name", N_PEOPLE)],
            "v7": words("alias", N_PEOPLE),
            "job": with_rare(["nurse", "farmer", "cook"], "job", 12),
            "town": pd.Categorical(with_rare(["Aston", "Clifton"], "town", 2)),
            "faith": with_rare(["one", "none"], "faith", 7),
            "clinic": with_rare(["north", "south", "west"], "clinic", 6),
            "symptoms": symptoms,
            "marker": marker,
            "age": age,
            "dose": dose,
            "ill": (risk > 0).astype(int),
            "score": risk,
            "grade": np.digitize(risk, [-1, 0, 1]),
            "kind": kind,
            "time": time,
        }
    )
    visits = people.loc[people.index.repeat(VISITS)].reset_index(drop=True)
    return visits.assign(crp=rng.lognormal(size=len(visits)).round(1))


def layers(content):
    """The bytes, and all that is packed in them: zips, base64, deflated streams and entities."""
    yield content
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in archive.namelist():
                yield name.encode()
                yield from layers(archive.read(name))
    for packed in re.findall(rb"base64,([\w+/=\s]+)", content):
        yield from layers(base64.b64decode(packed))
    for stream in re.findall(rb"stream\r?\n(.*?)endstream", content, re.DOTALL):
        with suppress(zlib.error):
            yield zlib.decompress(stream).replace(b"\0", b"")
    yield html.unescape(content.decode(errors="ignore")).encode()


#: The digits on their own: a long figure or a checksum may hold them by chance.
PLANTED = re.compile(
    rf"(?i:{WORD}(?:name|alias|job|town|faith|clinic|symptom|class|\d-\d))"
    rf"|(?<![\w.])(?:0\.0*|[79]\.)?{'[.,]?'.join(DIGITS)}(?:\.5|\.0)?(?![\w.])".encode()
)


def disclosed(folder):
    found = set()
    for path in (each for each in folder.rglob("*") if each.is_file()):
        for content in layers(path.read_bytes()):
            if path.suffix != ".png":
                content = re.sub(rb'\s(?:d|x|y|points|transform)="[^"]*"', b"", content)
            found |= {(path.name, each) for each in PLANTED.findall(content)}
    return found


def test_the_search_finds_what_is_packed(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.csv", f"{WORD}job," * 9)
    inner = base64.b64encode(b"<text>73,519.5</text>").decode()
    (tmp_path / "b.html").write_text(f'<img src="data:image/svg+xml;base64,{inner}">')
    assert disclosed(tmp_path) == {("a.zip", b"Zqxjob"), ("b.html", b"73,519.5")}


OUTCOMES = {
    "binary": ("ill", {"points": True, "hold_out": 0.2, "site": "clinic"}),
    "continuous": ("score", {}),
    "ordinal": ("grade", {"kind": "ordinal"}),
    "classes": ("kind", {}),
    "survival": ("ill", {"time": "time"}),
    "compare": ("ill", {"methods": ["top:r", "mim"], "sizes": [5], "classifiers": ["logistic"]}),
}


@pytest.mark.parametrize(
    "kind", ["binary", *(pytest.param(each, marks=pytest.mark.slow) for each in [*OUTCOMES][1:])]
)
def test_no_byte_of_a_run_folder_holds_what_one_person_answered(kind, tmp_path):
    outcome, own = OUTCOMES[kind]
    unused = {"ill", "score", "grade", "kind", "time"} - {outcome, own.get("time")}
    planted().to_csv(data := tmp_path / "data.csv", index=False)
    options = {"confounders": ["faith"], "subgroup": ["job", "dose"], "external": planted(1)}
    options |= {"describe": ["job", "name", "dose", "age"], "force": ["job", "town", "marker"]}
    options |= {"include": ["v7"], "exclude": sorted(unused), "as_is": ["outliers"]}
    options |= {"wording": False, "bootstraps": 0, "folds": 3, "repeats": 1, "jobs": 1, **own}
    study = cs.compare if kind == "compare" else cs.select
    study(data, outcome, out=tmp_path / "run", **options | ({} if kind == "compare" else {"k": 7}))
    assert (tmp_path / "run" / "report.html").exists()
    assert disclosed(tmp_path / "run") == set()


@pytest.fixture(scope="module")
def visits():
    return planted().drop(columns=["score", "grade", "kind", "time"])


@pytest.fixture(scope="module")
def run(visits, select):
    return select(visits, force=["job", "town", "marker"], describe=["job", "dose"])


def levels(run, name):
    return next(each.levels for each in run.models["model"].variables if each.name == name)


def test_rare_answers_are_pooled_by_people_and_too_small_a_pool_is_no_answer(run):
    assert levels(run, "job") == ["cook", "farmer", "nurse", OTHERS]
    assert levels(run, "town") == ["Aston", "Clifton"]
    assert WORD not in run.models["model"].model_dump_json()  # A factor's levels are no codebook.
    reasons = run.tables["left_out"].set_index("variable")["reason"]
    assert reasons[["name", "v7"]].tolist() == ["names", "matches the id"]
    assert set(reasons[["dose", "symptoms: rare option 1"]]) == {"about too few people"}


def test_new_people_with_rare_answers_are_scored_as_the_pool_was(run):
    new = pd.DataFrame({"job": [f"{WORD}jobaa", "astronaut", OTHERS], "town": "Aston", "marker": 1})
    with pytest.warns(cs.CohortsiftWarning, match='"job", 3 rows'):
        scored = run.predict(new)
    assert scored["probability"].nunique() == 1
    assert scored["unanswered"].tolist() == [0, 0, 0]
    assert run.predict(new[1:2])["probability"].item() == pytest.approx(scored["probability"][0])


def test_a_common_new_answer_is_not_taken_for_a_rare_one(run, visits):
    with pytest.raises(cs.InputError, match="never saw"):
        run.predict(visits.replace({"job": {"nurse": "nursing"}}))


def test_a_rare_answer_that_a_codebook_names_is_kept(visits, select, tmp_path):
    book = pd.DataFrame(
        {"name": ["job"], "type": "nominal", "choices": "nurse | farmer | cook | pilot"}
    )
    book.to_csv(tmp_path / "book.csv", index=False)
    data = visits.replace({"job": {f"{WORD}jobaa": "pilot"}})
    run = select(data, force=["job"], codebook=tmp_path / "book.csv")
    assert levels(run, "job") == ["cook", "farmer", "nurse", "pilot", OTHERS]


def test_each_fold_learns_which_answers_are_rare_from_its_own_training_rows(visits):
    from cohortsift.progress import Progress
    from cohortsift.study.crossval.fitting import Fitter
    from cohortsift.study.crossval.recipes import Ranker, Recipe
    from cohortsift.study.methods import NO_SELECTION
    from cohortsift.study.prepare.arguments import separate
    from cohortsift.study.select import prepare_select

    data = visits.assign(job=np.where(visits.index < 5 * VISITS, "pilot", visits["job"]))
    in_memory, settings = separate(data, {"outcome": "ill", "wording": False, "repeats": 1})
    study, seen = prepare_select(settings, in_memory, 1, Progress()), set()
    for fold in [study.final, *study.outer]:
        fitter = Fitter.of(study.data, fold, Recipe(Ranker(NO_SELECTION), "all", "logistic"))
        has_all_five = bool((fold.train < 5 * VISITS).sum() == 5 * VISITS)
        assert ("pilot" in fitter.data.rows.table.levels["job"]) == has_all_five
        seen.add(has_all_five)
    assert seen == {True, False}


def test_masks_count_people(visits, select):
    data = visits.assign(
        twin=(visits.index < 2 * VISITS).astype(int), ill=visits.index // VISITS % 2
    )
    run = select(data, force=["twin"], subgroup=["twin"], describe=["twin"])
    rows = run.tables["cohort"].query("variable == 'twin'").set_index("level")
    assert "<5" in rows["cases"].tolist()
    assert not rows[["cases", "controls"]].stack().str.match(r"(5|220) ").any()
    assert "<5" in run.tables["subgroups"]["n_cases"].tolist()
    assert run.tables["effects"].query("variable == 'twin'")["x"].tolist() == [0]


def test_the_range_beside_a_mask_allows_for_each_persons_rows():
    # From one person with one row to four with three each are hidden in the 96.
    assert masked([90, 6], 96, 5, people=[30, 2]) == ["84–95 (93%)", "<5"]


def test_a_group_that_is_plainly_a_place_is_no_person(visits, select):
    data = visits.assign(hospital=visits.index // VISITS % 6)
    data["job"] = np.where(data["hospital"] == 0, "miner", data["job"])
    assert "miner" in levels(
        select(data, force=["job"], group="hospital", folds=2, inner_folds=2), "job"
    )


def test_an_interrupted_compare_says_that_it_leaves_predictions(people, compare, tmp_path):
    told = []

    class Interrupted(cs.Progress):
        def begin(self, step, total=None):
            if step.startswith("Preparing the reference"):
                raise KeyboardInterrupt

        def warn(self, check):
            told.append(check)

    with pytest.raises(KeyboardInterrupt):
        compare(people(), out=tmp_path, progress=Interrupted())
    assert any((tmp_path / ".unfinished").iterdir())
    assert told[-1].code == "patient-rows"
    assert "delete it before you share" in told[-1].message


def test_the_default_horizon_is_never_the_longest_follow_up():
    time = np.linspace(611, 897.3, 50)
    assert default_horizon(time, time > 0, "") in (700, 800)


@pytest.mark.parametrize("method", ["guided", "cmim", "top:r"])
def test_a_column_with_only_rare_answers_is_harmless(people, select, method):
    data = people().assign(aside=None, postcode="00777")
    data.loc[data.index[:3], ["aside", "postcode"]] = np.c_[words("job", 3), ["01234"] * 3]
    run = select(data, method=method, force=["postcode"], folds=2)
    assert "aside" in run.tables["left_out"]["variable"].tolist()
    assert not re.search(f"{WORD}|01234", run.models["model"].model_dump_json())
    assert run.predict(data.iloc[3:])["probability"].notna().all()
    assert run.predict(data.iloc[:1])["unseen_answers"].tolist() == ["postcode"]
