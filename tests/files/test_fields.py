import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import close, reference
from scipy.spatial.distance import pdist, squareform

import lowdim
from lowdim.files.tables.fields import declared
from lowdim.files.tables.formats import open_table

pytestmark = pytest.mark.filterwarnings("ignore:.*(Read as|taken as labels|no header|Not used)")

D = squareform(pdist(np.random.default_rng(0).normal(size=(9, 3)))).round(4)
COUNTS = (
    "# Program:featureCounts v2\nGeneid\tChr\tStart\tEnd\tStrand\tLength\tgene_name\ta.bam\tb.bam\tc.bam\n"
    "g1\t1;1\t5;20\t9;30\t+;+\t16\tTP53\t1\t2\t9\ng2\t2\t7\t90\t-\t84\tMYC\t4\t0\t3\ng3\t2\t1\t5\t-\t5\tNA\t7\t7\t1\n"
)


def read(tmp_path, text):
    (tmp_path / "file.gz").write_bytes(gzip.compress(text.encode()))
    return lowdim.read_table(tmp_path / "file.gz")


@pytest.mark.parametrize(
    ("name", "shape", "total"),
    [
        ("featurecounts.out", (6, 198), 28707),
        ("seeds.arff", (210, 7), 10137.3759),
        ("fasttext.vec", (1762, 10), -2523.5124),
        ("varespec_distances.txt", (24, 24), 322.9689),
        ("phylip_lower.dist", (14, 14), 207.1446),
        ("eurostat_tps00001.tsv", (55, 12), 33590971759),
    ],
)
def test_real_files_under_another_name(run, name, shape, total):
    Path("file").write_bytes(Path(reference(f"messy/{name}")).read_bytes())
    values = lowdim.read_table("file").select_dtypes("number").to_numpy()
    assert values.shape == shape and np.nansum(values) == pytest.approx(total, abs=1e-4)
    model = lowdim.PPCA(1) if np.isnan(values).any() else lowdim.PCA(1)
    close(model.fit("file").mean_, model.fit(values).mean_)
    said = run("reduce", "file", "--save", "model")
    assert len(said.out.splitlines()) == shape[0] + 1 and f"Using {shape[1]} columns" in said.err
    assert run("transform", "model", "file").out == said.out
    assert ("--distances" in said.err) == (shape[0] == shape[1])
    if shape[0] == shape[1]:
        assert f"Using {shape[1]} columns" in run("reduce", "file", "-m", "mds", "--distances").err


def test_counts_give_samples_however_they_are_asked_for(run, tmp_path):
    assert read(tmp_path, COUNTS).to_numpy().tolist()[0] == ["a.bam", 1, 4, 7]
    plain = run("reduce", "file.gz").out
    assert run("reduce", "file.gz", "--transpose").out == plain
    assert run("reduce", "file.gz", "--transpose", "--drop", "Start,End,Length").out == plain
    assert "b.bam" not in run("reduce", "file.gz", "--drop", "b.bam").out
    assert "Using 2 columns" in run("reduce", "file.gz", "--drop", "g2").err


def test_arff_keeps_declared_classes_as_labels(tmp_path):
    header = "% note\n\n@RELATION r\n@ATTRIBUTE kind {1,2}\n@ATTRIBUTE 'leaf size' NUMERIC\n"
    table = read(tmp_path, f"{header}@DATA\n1,0.5\n% note\n?,2\n2,?\n")
    assert table["kind"].tolist() == ["1", "", "2"]
    np.testing.assert_array_equal(table["leaf size"], [0.5, 2, np.nan])
    assert lowdim.Normalize(None).fit(table).n_features_in_ == 1
    for rest in ("@DATA\n{0 1, 1 3}\n", "@ATTRIBUTE s string\n@DATA\n1,2,x\n", "", "@DATA\n1,2\n1\n"):
        with pytest.raises(ValueError, match="cannot be read as ARFF"):
            read(tmp_path, header + rest)


def test_eurostat_flags_and_gaps(tmp_path):
    table = read(
        tmp_path, "freq,geo\\TIME_PERIOD\t2020-Q1 \t2020-Q2 \r\nQ,AT\t-1.5 bp\t: c\r\nQ,BE\t: @C\t2 \r\n"
    )
    np.testing.assert_array_equal(table[["2020-Q1", "2020-Q2"]], [[-1.5, np.nan], [np.nan, 2]])


@pytest.mark.parametrize("top", ["", "40 25\n"])
def test_any_word_is_a_word_and_large_files_stream(tmp_path, monkeypatch, top):
    words = ["the", '"', "#", ",", "NA", "1990", '"a', *(f"w{i}" for i in range(31)), ". . .", "total"]
    vectors = np.random.default_rng(0).normal(size=(40, 25)).round(5)
    text = top + "".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(words, vectors, strict=True))
    monkeypatch.setattr(declared, "BATCH_CELLS", 52)
    table = read(tmp_path, text)
    assert table.iloc[:, 0].tolist() == words and not open_table(tmp_path / "file.gz").small
    close(table.iloc[:, 1:], vectors)
    for extra in ("short 0.5\n", "long" + " 0.5" * 26):
        with pytest.raises(ValueError, match="cells where the table has 26"):
            read(tmp_path, text + extra)


@pytest.mark.parametrize("name", ["a_long_name_{}", "site {}", "{}"])
@pytest.mark.parametrize("per_line", [4, 99])
@pytest.mark.parametrize("part", ["square", "lower", "lower with zeros", "upper", "upper with zeros"])
def test_phylip_in_every_shape(tmp_path, name, per_line, part):
    names, lines = [name.format(i) for i in range(len(D))], ["    9"]
    for i, row in enumerate(D):
        zeros = "zeros" in part
        cells = {"square": row, "lower": row[: i + zeros], "upper": row[i + 1 - zeros :]}[part.split()[0]]
        texts = [("\n" if j and j % per_line == 0 else "") + f" {x:.4f}" for j, x in enumerate(cells)]
        lines.append(names[i].ljust(10) + "".join(texts))
    table = read(tmp_path, "\n".join(lines))
    assert table["name"].tolist() == names == list(table.columns[1:])
    close(table[names], D)
    with pytest.raises(ValueError, match="has 8 rows"):
        read(tmp_path, "\n".join(lines[:-1]))


@pytest.mark.parametrize(
    "style", [{}, {"sep": "\t", "index_label": "site"}, {"sep": " ", "index_label": False}]
)
def test_labels_that_are_numbers(tmp_path, style):
    labels = [18, 15, 24, 27, 23, 19, 22, 16, 28]
    table = read(tmp_path, pd.DataFrame(D, labels, labels).to_csv(**style))
    assert table.iloc[:, 0].tolist() == list(table.columns[1:]) == list(map(str, labels))
    close(table.iloc[:, 1:], D)


def test_ordinary_tables_are_not_taken_for_a_fields(tmp_path):
    assert read(tmp_path, "3\n1\n2\n5\n").shape == (4, 1)
    assert read(tmp_path, "3 1\n1 5\n2 6\n5 7\n").shape == (4, 2)
    assert read(tmp_path, "1,2,3\n2,5,6\n3,7,9\n").shape == (3, 3)


def test_years_get_a_note(run):
    rng = np.random.default_rng(0)
    years = {"year": rng.integers(70, 83, 30), "built": rng.integers(1950, 2020, 30)}
    others = {"years_at_school": rng.integers(8, 20, 30), "cost_per_year": rng.integers(10, 9000, 30)}
    pd.DataFrame(years | others).to_csv("t.csv", index=False)
    said = run("reduce", "t.csv").err
    assert 'calendar year: "year", "built".' in said and "--distances" not in said
