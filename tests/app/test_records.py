"""What a study of long tables needs from the pages."""

import re

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def ward(user):
    ids = np.arange(1, 41)
    rows = [(each, "00:00", "Unit", 1 + each % 4) for each in ids]
    rows += [(e, f"{h}:00", "pH", 7 + (e + h) / 200) for e in ids for h in (10, 30, 48)]
    records = pd.DataFrame(
        [*rows, (1, "20:00", "pH", 735)], columns=["id", "time", "test", "value"]
    )
    user.drop({"people.csv": pd.DataFrame({"id": ids, "died": ids % 2}), "records.csv": records})
    return user


def page_of(user, column):
    return user.ask(user.at(f"variable?column={column}")).text


def test_one_moment_for_everyone_can_be_typed(ward):
    assert '<input id="index_date"' in ward.ask(ward.at("files")).text
    ward.choose(index_date="24:00")
    assert "records up to 24:00 were used" in ward.read(ward.at("files"))


def test_a_limit_is_typed_on_any_summary_and_holds_for_the_item(ward):
    [above] = re.findall(r'id="above"[^>]* data-prefix="([^"]*)"', page_of(ward, "pH_mean"))
    assert above == "pH&gt;" and "data-prefix" not in page_of(ward, "pH_change")
    ward.choose(outcome="died")
    assert "open the variable, and give it limits" in ward.read(ward.at("checks"))
    ward.send("missing", "pH>8", "add")
    shown = ward.read(ward.at("variable?column=pH_highest"))
    assert "pH>8" in shown and "Counted 1 impossible value" in shown and "735" not in shown


def test_an_item_that_is_recorded_once_can_be_made_categories(ward):
    assert 'value="nominal"' in page_of(ward, "Unit")
    ward.send("type", "nominal", to="correction?column=Unit")
    assert "Unit Categories" in ward.read(ward.at("variable?column=Unit"))
