import warnings

import numpy as np
import pytest

from cohortsift.errors import CohortsiftWarning, InputError
from cohortsift.readers.read import read_cohort

CALLS = {"rs1 A G": [0, 1, 2]}


def test_rows_are_matched_by_id_and_only_the_terminal_hears_who(write, column):
    main = write("main.csv", "id,age", "ann,30", "bob,40", "cy,50", ",60")
    other = write("other.csv", "ID,pain", "zed,3", " bob ,2", "ann,1", ",4")
    with pytest.warns(CohortsiftWarning) as heard:
        cohort = read_cohort(main, join=[other])
    assert column(cohort, "pain") == [1, 2, None, None]
    assert '"cy"' in str(heard[0].message)
    assert '"zed"' in str(heard[0].message)
    assert "zed" not in str(cohort.notes)
    assert cohort.notes[-2] == (
        "Joined other.csv by id = ID: 2 people matched; 2 rows of main.csv had no match (left "
        "blank in the columns of other.csv); 2 rows of other.csv had no match (left out)."
    )
    assert set(cohort.variables) - set(cohort.set_aside) == {"age", "pain"}
    assert cohort.sources == (main, other)


def test_ids_are_text(write):
    main = write("main.csv", "id,age", "007,30", "008,40")
    with pytest.raises(InputError, match="2 would match but for letter case or leading zeros"):
        read_cohort(main, join=[write("other.csv", "id,pain", "7,1", "8,2")])


@pytest.mark.parametrize(
    ("header", "key", "ids"),
    [
        ("FID,IID", "f{0},p{0}", []),
        ("IID,FID", "p{0},f{0}", []),
        ("IID", "p{0}", []),
        ("IID", "f{0}_p{0}", []),
        ("FID", "f{0}", []),
        ("family", "f{0}", ["FID", "family"]),
        ("family", "f{0}", ["family"]),
        ("who", "p{0}", ["who"]),
        ("who,family", "p{0},f{0}", ["FID", "IID", "family", "who"]),
        ("who,FID", "p{0},f{0}", ["who", "FID", "IID"]),
    ],
)
def test_keys_against_plink_ids(write, write_bed, column, header, key, ids):
    other = write("other.csv", f"{header},age", *(f"{key.format(at)},{at}0" for at in (2, 0, 1)))
    bed = write_bed(CALLS)
    assert column(read_cohort(bed, join=[other], ids=ids), "age") == [0, 10, 20]
    assert column(read_cohort(other, join=[bed], ids=ids), "rs1") == [2, 0, 1]


def test_ids_of_different_names_are_not_guessed(write):
    main = write("main.csv", "patient_id,age", "1,30", "2,40")
    with pytest.raises(InputError, match="--id patient_id --id sample_id"):
        read_cohort(main, join=[write("other.csv", "sample_id,pain", "1,1", "2,2")])


def test_a_repeated_id_in_the_joined_file_is_refused(write):
    main = write("main.csv", "id,age", "a,30", "b,40")
    with pytest.raises(InputError, match=r'other\.csv repeats the id "a".*rows 1 and 3'):
        read_cohort(main, join=[write("other.csv", "id,pain", "a,1", "b,2", "a,3")])


def test_relatives_do_not_share_one_row(write, write_bed):
    bed = write_bed(CALLS)
    write("set.fam", "f p0 0 0 1 1", "f p1 0 0 1 1", "g p2 0 0 1 1")
    with pytest.raises(InputError, match=r'set\.bed repeats the FID "f"'):
        read_cohort(bed, join=[write("other.csv", "FID,age", "f,1", "g,2")], ids=["FID"])


def test_visits_share_a_persons_genotypes(write, write_bed, column):
    visits = write("visits.csv", "IID,week", "p2,0", "p2,6", "p0,0", "p1,0")
    cohort = read_cohort(visits, join=[write_bed(CALLS)])
    assert column(cohort, "rs1") == [2, 2, 0, 1]
    assert "3 people matched in 4 rows" in cohort.notes[-1]


def test_columns_of_one_name(write, column):
    main = write("main.csv", "id,sex,pain", "a,F,1", "b,M,2")
    with pytest.warns(CohortsiftWarning, match='different values in "pain"'):
        cohort = read_cohort(main, join=[write("later.csv", "id,sex,pain", "b,M,5", "a,,6")])
    assert {name: column(cohort, name) for name in list(cohort.variables)[1:]} == {
        "sex": ["F", "M"],
        "pain.x": [1, 2],
        "pain.y": [6, 5],
    }


def test_a_joined_phenotype_takes_the_name_from_the_fam_file(write, write_bed, column):
    bed = write_bed(CALLS, phenotypes=[2, 1, 1])
    other = write("other.csv", "IID,phenotype", "p0,0", "p1,1", "p2,1")
    for cohort in (read_cohort(bed, join=[other]), read_cohort(other, join=[bed])):
        assert column(cohort, "phenotype") == [0, 1, 1]
        assert set(cohort.variables) - set(cohort.set_aside) == {"phenotype", "rs1"}


def test_the_same_variants_twice_are_refused(write_bed):
    with pytest.raises(InputError, match='hold "rs1"'):
        read_cohort(write_bed(CALLS), join=[write_bed(CALLS, name="again")])


def test_joining_copies_no_calls(write, write_bed):
    bed, components = write_bed(CALLS), write("a.eigenvec", "f2 p2 0.1", "f0 p0 0.2", "f9 p9 0.3")
    for main, other in ((bed, components), (components, bed)):
        with warnings.catch_warnings(action="ignore", category=CohortsiftWarning):
            ((block, _),) = read_cohort(main, join=[other]).by_block(["rs1"])
        calls = block.calls(["rs1"]).data
        assert isinstance(calls, np.memmap)
        assert not calls.flags.owndata
