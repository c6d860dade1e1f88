"""Python's side of the way in from R. validation/from_r.R runs the whole of it beside rjags."""

import struct
import sys
from pathlib import Path
from types import ModuleType

import numpy as np
import pandas as pd
import pytest

import likelier as lk
from likelier.data.formats import reticulate
from likelier.interfaces.r import bridge

INTEGER_NA, REAL_NA = -2147483648, struct.pack("Q", 0x7FF00000000007A2)
TEXT = "var b[K]; model { for (i in 1:2) { b[i] ~ dnorm(m, 1); S[i, 2] <- i * b[i] } }"


@pytest.fixture
def in_r(monkeypatch):
    monkeypatch.setitem(sys.modules, "rpytools", ModuleType("rpytools"))


def test_arrays_come_first_index_fastest_with_a_quiet_nan_for_na():
    found = bridge.array(struct.pack("5d", 1, 2, 3, 4, 5) + REAL_NA, [2, 3])
    with np.errstate(all="raise"):
        np.testing.assert_array_equal(found + 0, [[1, 3, 5], [2, 4, np.nan]])


def test_draws_go_back_as_r_lays_them_out():
    assert sorted(bridge.variables(TEXT, "model")) == ["K", "S", "b", "m"]
    model = lk.Model(TEXT, {"K": 2.0, "m": 0, "unused": 1}, chains=3.0)
    assert (bridge.names(model), list(bridge.data(model))) == (["K", "S", "b", "m"], ["K", "m"])
    fit = model.sample(["b", "S[2,2]"], 20.0, 2.0)
    sent = bridge.draws(fit.draws)
    values = bridge.array(**sent["values"])
    assert values.shape == (10, 3, 3) and (sent["start"], sent["thin"]) == (1002, 2)
    assert sent["columns"] == {"b": [1, 2], "S[2,2]": [3]}
    np.testing.assert_array_equal(values[:, 2, 1], 2 * fit.draws["b"][1, :, 1])
    assert "n.iter = " in bridge.remarks(fit, urgent=True)[0]
    assert "coda.samples <- function" in Path(lk.rjags()).read_text()


@pytest.mark.parametrize("kind", [list, np.int32, pd.Series])
def test_an_integer_na_is_missing(in_r, kind):
    data = {"y": kind([1, INTEGER_NA, 3])}
    for given in (data, pd.DataFrame(data)):
        np.testing.assert_array_equal(lk.read_model_data(given)["y"], [1, np.nan, 3])


@pytest.mark.parametrize("logical", [True, [True, False], np.zeros((2, 2), bool)])
def test_logical_values_are_refused_only_when_r_itself_calls(in_r, logical, monkeypatch):
    assert lk.read_model_data({"y": logical})["y"].max() == np.max(logical)
    monkeypatch.setattr(reticulate, "called_from_r", lambda: True)
    with pytest.raises(lk.DataError, match="logical NA"):
        lk.read_model_data({"y": logical})["y"]
