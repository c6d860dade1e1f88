"""Numbers such as 999 that stand for a missing value."""

import numpy as np
import pandas as pd
import pytest
from table_samples import BODY, HEADER, read_one

import likelier as lk
from likelier.core.errors import DataError, OptionError
from likelier.data.missing_codes import suspected_codes
from likelier.data.modeldata import read_model_data
from likelier.data.reading import read_table

AGES = list(range(40, 90, 3))


@pytest.mark.parametrize(
    ("rest", "codes"),
    [
        (AGES, [999]),
        (AGES, [-9]),
        (AGES, [-1, -1]),
        (AGES, [-99, 998, 999]),
        ([0, 1] * 8, [9]),
        ([1, 2] * 8, [7, 9, 9]),
        ([1, 2, 3, 4, 5] * 3, [9, 9]),
        (np.linspace(18, 42, 20), [99.9]),
        (np.linspace(-3, 3, 20), [-999]),
        (range(700, 4800, 200), [9999]),
        ([10, 20, 30], [999]),
    ],
)
def test_a_usual_code_far_from_the_rest_is_suspected(rest, codes):
    assert set(suspected_codes(np.array([*rest, *codes, np.nan]))) == set(codes)


@pytest.mark.parametrize(
    "values",
    [
        [*AGES, 99],
        [*AGES, 1000],
        [94, 95, 96, 97, 98, 99] * 5,
        [5, 6, 7, 8, 9] * 5,
        [1, 2, 4, 8] * 5,
        [1, 3, 9] * 5,
        [-1, 1] * 8,
        [-1, 0, 1] * 8,
        range(-9, 10),
        [0, 0, 0, 1, 1, 2, 0, 3, 4, 1, 0, 9],
        [20, 30, 99],
        [999] * 20,
    ],
)
def test_real_values_are_not(values):
    assert not suspected_codes(np.array(values, float))


def test_few_samples_of_skewed_or_centred_variables_raise_an_alarm():
    rng = np.random.default_rng(1)
    samples = [
        draw(size).round()
        for size in rng.integers(5, 300, 500)
        for draw in (
            lambda n: rng.lognormal(rng.uniform(0, 5), 1, n),
            lambda n: rng.poisson(rng.uniform(0.2, 5), n).astype(float),
            lambda n: rng.normal(rng.uniform(0, 80), 12, n),
        )
    ]
    assert np.mean([bool(suspected_codes(sample)) for sample in samples]) < 0.005


def test_a_code_stops_a_regression_until_it_is_declared_or_kept():
    frame = pd.DataFrame({"age": [*AGES, 999, 999], "fell": [0, 0, 1] * 3 + [1, 1, 0] * 3 + [0]})
    with pytest.raises(DataError, match=r"'age', rows 17, 18: '999' .* \(40 to 88\)") as stop:
        lk.logistic("fell ~ age", frame)
    assert stop.value.option == "missing_codes"

    def slope(rows, **options):
        return lk.logistic("fell ~ age", rows, method="asymptotic", **options)["age"].mean

    assert slope(frame, missing_codes=999, missing="drop") == pytest.approx(slope(frame[:-2]))
    assert slope(frame, missing_codes="none") < 0 < slope(frame[:-2])


def test_groups_of_rows_remember_that_a_code_is_real():
    table = read_table({"g": [1, 2] * 9, "age": [*AGES, 999]}, missing_codes="none")
    assert read_table(table.split("g")["2"]).numbers("age")[-1] == 999


def test_codes_may_be_words_or_belong_to_one_column(saved):
    path = saved("age,smoker,sex\n9,9.0,m\n30,1,Unknown\n40,0,f\n")
    table = read_table(path, missing_codes=["smoker=9,8", "unknown"])
    assert [table[name].missing.tolist() for name in table.names] == [
        [0, 0, 0],
        [1, 0, 0],
        [0, 1, 0],
    ]
    with pytest.raises(OptionError, match="'smokes', which is not in"):
        read_table(path, missing_codes="smokes=9")


def test_one_declared_code_does_not_hide_another():
    with pytest.raises(DataError, match="'-99'"):
        read_table({"age": [*AGES, 999, -99]}, missing_codes=999).numbers("age", True)


def test_a_study_of_999_events_in_999_patients(saved):
    path = saved(HEADER + BODY + "Chu 2010,999,999,3,40\n")
    with pytest.raises(DataError, match="row 4: in 'events_treatment', '999' lies far"):
        read_one(path)
    assert len(read_one(path, missing_codes=999, missing="drop").labels) == 2


def test_the_data_of_a_model(saved):
    path = saved("age\n" + "\n".join(map(str, [*AGES, 999])))
    with pytest.raises(DataError, match=r"lies far .*\"none\"\.$"):
        read_model_data(path)["age"]
    data = read_model_data([path, {"x": [1, 999], "M": 999}], missing_codes=999)
    assert np.isnan([data["age"][-1], data["x"][1]]).all()
    assert data["M"] == 999
