"""Columns of words at the command."""

import io

import numpy as np
import pandas as pd
import pytest
from samples import close

import lowdim

SCALE = ["never", "now and then", "often"]
ORDER = ",".join(SCALE)
rng = np.random.default_rng(0)
CODES = pd.DataFrame(np.digitize(rng.normal(size=(60, 1)) + rng.normal(size=(60, 3)), [-9, -0.7, 0.7]))
CODES.columns = list("abc")
WORDS = CODES.map(lambda code: SCALE[code - 1])
SURVEY = WORDS.assign(shop=rng.choice(["big", "small"], 60), age=rng.integers(18, 80, 60))


@pytest.fixture(autouse=True)
def table(run):
    SURVEY.assign(name=[f"p{i}" for i in range(60)]).to_csv("t.csv", index=False)


def frame(said):
    return pd.read_csv(io.StringIO(said.out))


def test_a_table_of_mostly_text_is_pointed_to_famd(run):
    assert "4 of the 6 columns are text" in run("reduce", "t.csv").err
    assert "famd" not in run("reduce", "t.csv", "--drop", "a,b,c").err
    WORDS.to_csv("words.csv", index=False)
    assert "-m famd" in run("reduce", "words.csv", status=1).err


def test_a_table_of_only_words_keeps_its_header(run):
    WORDS.to_csv("words.csv", index=False)
    close(frame(run("reduce", "words.csv", "-m", "mca")), lowdim.MCA().fit_transform(WORDS))


@pytest.mark.parametrize("flags", [[], ["--scale"]])
def test_famd_reduces_places_and_goes_back(run, flags):
    run("reduce", "t.csv", "-m", "famd", "-k", "8", "--save", "m", "-o", "z.csv", *flags)
    want = lowdim.FAMD(8).fit_transform(SURVEY)
    close(pd.read_csv("z.csv").iloc[:, 1:], want)
    close(frame(run("transform", "m", "t.csv")).iloc[:, 1:], want)
    back = frame(run("transform", "m", "z.csv", "--inverse"))
    assert back[[*"abc", "shop"]].equals(pd.read_csv("t.csv")[[*"abc", "shop"]])


def test_columns_drop_and_label_choose_among_words(run):
    want = lowdim.MCA().fit_transform(WORDS)
    for flags in (["--columns", "a,b,c"], ["--drop", "age", "--label", "shop"]):
        close(frame(run("reduce", "t.csv", "-m", "mca", *flags)).iloc[:, -2:], want)


@pytest.mark.parametrize("method", [["-m", "pca"], ["-m", "svd", "--scale"], ["-m", "pca:3,svd"]])
def test_an_order_makes_numbers_and_is_saved(run, method):
    typed = WORDS.assign(b=WORDS["b"].str.upper().str.replace(" ", "  "))
    typed.to_csv("typed.csv", index=False)
    CODES.to_csv("codes.csv", index=False)
    want = frame(run("reduce", "codes.csv", *method))
    close(frame(run("reduce", "typed.csv", "--order", ORDER, "--save", "m", *method)), want)
    close(frame(run("transform", "m", "t.csv")).iloc[:, -2:], want)
    close(lowdim.load("m").transform(WORDS), want)


def test_a_stray_answer_is_named(run):
    SURVEY.assign(c=SURVEY["c"].mask(SURVEY.index == 3, "oftn")).to_csv("t.csv", index=False)
    said = run("reduce", "t.csv", "--order", ORDER, "--order", "small,big", "--save", "m")
    assert '"c" nearly fits --order, but also has "oftn"' in said.err
    assert list(lowdim.load("m").feature_names_in_) == ["a", "b", "shop", "age"]
    assert "nearly" not in run("reduce", "t.csv", "--order", ORDER, "--na", "oftn").err
    assert '--order "low,high"' in run("reduce", "t.csv", "--order", "low,high", status=1).err
