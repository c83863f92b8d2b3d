"""`graph` and `search`: their flags, and each way of writing the result."""

import csv
import json
import re
import struct
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from scipy.spatial.distance import cdist

pytestmark = pytest.mark.usefixtures("line")


def edges(done):
    header, *lines = done.stdout.splitlines()
    assert header == "row\tneighbor\tdistance"
    return [text.replace("\t", " ") for text in lines]


def test_the_edge_list_goes_to_standard_output_and_the_summary_does_not(nearkin):
    done = nearkin("graph line.csv -k 1")
    assert edges(done) == ["0 1 3", "1 2 0", "2 1 0", "3 1 4.5"]
    for part in ["4 x 1 dense", "compute", "distance to neighbour 1", "repeated"]:
        assert part in done.stderr
    assert "\r" not in done.stderr
    assert nearkin("graph line.csv -k 1 --quiet").stderr == ""


def test_symmetric(nearkin):
    both = ["0 1 3", "1 2 0", "1 0 3", "1 3 4.5", "2 1 0", "3 1 4.5"]
    assert edges(nearkin("graph line.csv -k 1 --symmetric union")) == both
    assert edges(nearkin("graph line.csv -k 1 --symmetric mutual")) == ["1 2 0", "2 1 0"]
    assert "union, mutual" in nearkin("graph absent.csv --symmetric both", status=2).stderr
    for output in "--indices i.npy", "-o g.ibin":
        nearkin(f"graph line.csv -k 1 --symmetric union {output}", status=2)
    nearkin("search line.csv line.csv -k 1 --symmetric union", status=2)


def test_every_table_holds_the_same_neighbours(nearkin, points):
    nearkin("graph points.npy -k 3 --metric cosine --indices i.npy --distances d.npy")
    indices, distances = np.load("i.npy"), np.load("d.npy")
    assert (indices.dtype, distances.dtype) == (np.int64, np.float64)
    wanted = cdist(points, points, "cosine")
    assert np.array_equal(indices, wanted.argsort(axis=1)[:, 1:4])
    assert np.allclose(distances, np.take_along_axis(wanted, indices, axis=1))

    nearkin("graph points.npy -k 3 --metric cosine --indices i.csv --distances d.txt")
    assert np.array_equal(pd.read_csv("i.csv", header=None), indices)
    assert np.array_equal(np.loadtxt("d.txt", delimiter="\t"), distances)

    nearkin("graph points.npy -k 3 --metric cosine --indices i.ivecs --distances d.fvecs")
    assert np.array_equal(np.fromfile("i.ivecs", "i4").reshape(-1, 4)[:, 1:], indices)
    assert np.array_equal(
        np.fromfile("d.fvecs", "f4").reshape(-1, 4)[:, 1:], distances.astype("f4")
    )


def test_sparse_graphs_keep_their_zeros_and_their_order(nearkin):
    nearkin("graph line.csv -k 2 -o g.npz")
    graph = sp.load_npz("g.npz")
    assert graph.indices.tolist() == [1, 2, 2, 0, 1, 0, 1, 2]
    assert graph.data.tolist() == [3, 3, 0, 3, 0, 3, 4.5, 4.5]
    nearkin("graph line.csv -k 2 -o g.mtx")
    market = scipy.io.mmread("g.mtx")
    assert market.nnz == 8
    assert np.array_equal(market.toarray(), graph.toarray())


def test_big_ann_ground_truth_has_squared_distances(nearkin):
    Path("q.csv").write_text("6\n")
    nearkin("search line.csv q.csv -k 2 -o truth.ibin")
    assert Path("truth.ibin").read_bytes() == struct.pack("<2I2i2f", 1, 2, 3, 1, 2.25, 9)


def histogram(done):
    found = re.findall(r"^ +(\S.*) \|#* ([\d,]+)$", done.stderr, re.M)
    return [(label, int(count.replace(",", ""))) for label, count in found]


def test_one_odd_row_does_not_hide_the_duplicates_in_the_summary(nearkin):
    random = np.random.default_rng(0)
    rows = 2.6 * random.normal(size=99) + random.normal(size=(1000, 99))
    rows[950:] = rows[:50] + 0.1 * random.normal(size=(50, 99))
    rows[77] = 0
    np.save("rows.npy", rows)
    bins = histogram(nearkin("graph rows.npy -k 1 --metric cosine"))
    assert [count for _, count in bins[:2]] == [100, 0]
    assert bins[-1] == ("1", 1)
    assert sum(count for _, count in bins) == 1000


def test_the_summary_bins_whole_numbers_with_both_ends(nearkin):
    np.save("rows.npy", np.repeat(np.arange(10.0), np.arange(1, 11))[:, None])
    expected = [(f"{low} to {low + 1}", 2 * low + 3) for low in range(0, 10, 2)]
    assert histogram(nearkin("graph rows.npy --radius 0")) == expected
    assert histogram(nearkin("graph rows.npy --radius 0 --max-rows 3")) == [("0", 1), ("1", 2)]


def test_errors_name_the_way_out_for_what_pandas_and_shells_make(nearkin):
    with zipfile.ZipFile("t.csv.zip", "w") as archive:
        archive.writestr("t.csv", "name,x\na,1\nb,2\n")
    Path("lists.csv").write_text('name,vector\na,"[0.5, 1]"\nb,"[2, 3]"\n')
    Path("numbered.csv").write_text("id,vector\n7,[-0.5  1. ]\n9,[ 2.  3.]\n")
    for words, status, advice in [
        ("t.csv.zip --id-column name", 1, "unpack it"),
        ("lists.csv", 1, "save vectors as Parquet"),
        ("numbered.csv --id-column id", 1, "save vectors as Parquet"),
        ("numbered.csv --use-columns vector", 1, "save vectors as Parquet"),
        ("part-0.parquet part-1.parquet", 2, "put the pattern in quotes"),
    ]:
        assert advice in nearkin(f"graph {words} -k 1", status=status).stderr


def test_radius_groups_and_self(nearkin):
    assert edges(nearkin("graph line.csv --radius 3 -k 1")) == ["0 1 3", "1 2 0", "2 1 0"]
    assert edges(nearkin("graph line.csv --radius 0")) == ["1 2 0", "2 1 0"]
    assert edges(nearkin("graph line.csv -k 1 --include-self"))[2] == "2 2 0"
    Path("groups.txt").write_text("a\nb\nb\na\n")
    np.save("groups.npy", [7, 9, 9, 7])
    for name in ["groups.txt", "groups.npy"]:
        assert edges(nearkin(f"graph line.csv -k 1 --groups {name}"))[1:3] == ["1 0 3", "2 0 3"]
    assert len(edges(nearkin("graph line.csv -k 1 --groups groups.txt --max-rows 3"))) == 3


def test_a_label_means_the_same_in_the_data_and_the_queries(nearkin):
    Path("line.csv").write_text("0\n3\n4\n")
    Path("groups.txt").write_text("7\n-9\n5\n")
    Path("asking.txt").write_text("5\n8\n5\n")
    np.save("asking.npy", [7.0, -9.0, 8.0])
    search = "search line.csv line.csv -k 1 --groups groups.txt"
    assert edges(nearkin(f"{search} --query-groups asking.txt")) == ["0 0 0", "1 1 0", "2 1 1"]
    assert edges(nearkin(f"{search} --query-groups asking.npy")) == ["0 1 3", "1 2 1", "2 2 0"]
    assert "both --groups and --query-groups" in nearkin(search, status=2).stderr
    too_many = nearkin(f"{search.replace('-k 1', '-k 3')} --query-groups asking.txt", status=1)
    assert "query 0 needs 3 neighbours, but only 2 rows" in too_many.stderr


def test_names_stay_text(nearkin):
    names = ['say "a, b"', "=1+1", "two\nlines\tand a tab", "007"]
    with Path("named.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("name", "x"), *zip(names, [0, 1, 3, 7], strict=True)])
    nearkin("graph named.csv -k 1 --id-column name -o g.tsv")
    assert pd.read_csv("g.tsv", sep="\t", dtype=str)["row"].tolist() == names
    nearkin("graph named.csv -k 1 --id-column name -o g.csv")
    assert pd.read_csv("g.csv", dtype=str)["row"].tolist() == [names[0], "'=1+1", *names[2:]]


def test_names_from_files(nearkin):
    Path("q.csv").write_text("6\n")
    Path("ids.txt").write_text("a\nb\nc\nd\n")
    Path("q.txt").write_text("q\n")
    assert edges(nearkin("search line.csv q.csv -k 1 --ids ids.txt --query-ids q.txt")) == [
        "q d 1.5"
    ]
    assert "for 4 rows" in nearkin("graph line.csv -k 1 --ids q.txt", status=1).stderr


def test_one_index_base_for_both_files(nearkin):
    Path("data.svm").write_text("1 0:1 2:5\n")
    assert edges(nearkin("search data.svm - -k 1", input=b"1 2:5\n")) == ["0 0 1"]


def test_a_few_empty_rows_that_are_everyones_neighbour_get_a_warning(nearkin):
    Path("data.svm").write_text("0\n" + "".join(f"0 {row}:1\n" for row in range(1, 30)))
    assert "empty row as a neighbour" in nearkin("graph data.svm -k 1").stderr
    assert "warning" not in nearkin("graph data.svm -k 1 --max-rows 30 --transpose").stderr


def test_stats(nearkin):
    nearkin(
        "graph line.csv -k 1 --backend cpu --threads 1 --memory 1GiB --route exact --stats s.json"
    )
    stats = json.loads(Path("s.json").read_text())
    assert (stats["backend"], stats["plan"]["route"], stats["repeated_rows"]) == ("cpu", "exact", 1)
    assert {"device", "candidates_per_row", "peak_memory_bytes"} <= stats.keys()
    assert stats["seconds"].keys() == {"read", "startup", "compute", "filter", "write"}


def test_devices(nearkin):
    backends = json.loads(nearkin("devices --json").stdout)
    assert [entry["backend"] for entry in backends] == ["cpu", "cuda", "opencl"]
    assert all(entry["devices"] or entry["reason"] for entry in backends)


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("grpah line.csv", 2, "did you mean 'graph'"),
        ("graph line.csv --metric cosin", 2, "did you mean 'cosine'"),
        ("graph line.csv --indicies i.txt", 2, "did you mean '--indices'"),
        ("graph", 2, "DATA is missing"),
        ("graph line.csv extra", 2, "unexpected"),
        ("graph line.csv -k", 2, "-k"),
        ("graph line.csv --radius 1 --radius 2", 2, "--radius is given more than once"),
        ("graph line.csv -k 0", 2, "whole number"),
        ("graph line.csv --memory lots", 2, "2GiB"),
        ("graph line.csv -o g.xlsx", 2, ".npz"),
        ("graph line.csv --radius 1 --indices i.txt", 2, "--radius"),
        ("graph line.csv --radius 1 -o g.ibin", 2, "radius"),
        ("graph line.csv --index-base 0", 2, "LIBSVM"),
        ("graph line.csv -k 1 --include-self --metric dot", 2, "dot"),
        ("graph line.csv -k 9", 1, "9"),
        ("graph absent.csv", 1, "absent.csv: cannot read"),
        ("graph /dev/null", 1, "0 rows of numbers, too few for k = 5"),
    ],
)
def test_mistakes(nearkin, words, status, message):
    done = nearkin(words, status=status)
    assert message in done.stderr
    assert done.stdout == ""


@pytest.mark.parametrize("name", ["", "graph", "search", "info", "convert", "devices"])
def test_help_has_examples(nearkin, name):
    assert f"Examples:\n  nearkin {name}" in nearkin(f"{name} --help").stdout


@pytest.mark.parametrize("names", ["lon,lat", "Longitude,Latitude", "pickup_lng,pickup_lat"])
def test_places_with_the_longitude_first_are_refused(nearkin, names):
    Path("in.csv").write_text(f"city,{names}\nParis,2.3522,48.8566\nLondon,-0.1278,51.5074\n")
    words = "graph in.csv -k 1 --metric earth_km"
    way_out = "--use-columns=" + ",".join(reversed(names.split(",")))
    assert way_out in nearkin(words, status=1).stderr
    assert edges(nearkin(f"{words} {way_out}"))[0].startswith("0 1 343.5")


@pytest.mark.parametrize("flag", ["--ids", "--groups"])
@pytest.mark.parametrize("data", ["line.csv", "line.svm", "line.mtx", "line.npy", "line.fvecs"])
def test_a_trial_run_refuses_a_header_in_a_list(nearkin, data, flag):
    Path("rows.csv").write_text("x\n0\n3\n# a comment\n4\n\n9\n20\n")
    nearkin(f"convert rows.csv {data}")
    words = f"graph {'rows.csv' if data == 'line.csv' else data} -k 1 {flag} list.txt --max-rows 3"
    expected = ["a b 3", "b b 1", "b b 1"] if flag == "--ids" else ["0 1 3", "1 0 3", "2 0 4"]
    for lines in "abb", "abbcd":
        Path("list.txt").write_text("\n".join(lines))
        assert edges(nearkin(words)) == expected
        Path("list.txt").write_text("\n".join(["name", *lines]))
        assert f"has {len(lines) + 1} entries for 5 rows" in nearkin(words, status=1).stderr


def test_a_trial_run_stops_reading_if_its_list_does(nearkin):
    Path("rows.svm").write_text("0 1:1\n0 1:2\n0 1:cut sho")
    Path("ids.txt").write_text("a\nb\n")
    assert edges(nearkin("graph rows.svm -k 1 --ids ids.txt --max-rows 2")) == ["a b 1", "b a 1"]


def test_an_error_names_the_column_of_a_wide_sparse_row(nearkin):
    Path("wide.svm").write_text("0 5:1 900000:1\n0 700000:2 5:1 6:0\n0 7:1\n")
    done = nearkin("graph wide.svm -k 1 --metric tanimoto", status=1)
    assert "row 1, column 699999 of the data is 2" in done.stderr
