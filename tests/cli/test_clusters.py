"""`tree` and `cluster`. What the methods find is judged in tests/graph and tests/python."""

import json
from pathlib import Path

import numpy as np
import pytest


def test_the_tree_is_an_edge_list_by_weight(nearkin, line):
    done = nearkin("tree line.csv")
    assert done.stdout == "row\tneighbor\tdistance\n1\t2\t0\n0\t1\t3\n1\t3\t4.5\n"
    assert "a tree of 3 edges" in done.stderr
    Path("ids.txt").write_text("a\nb\nc\nd\n")
    nearkin("tree line.csv --min-samples 3 --ids ids.txt -o tree.csv")
    assert Path("tree.csv").read_text() == "row,neighbor,distance\na,b,3\na,c,3\nb,d,4.5\n"


def test_clusters_go_to_a_table_or_an_array(nearkin, line):
    words = "cluster line.csv --method dbscan --radius 3 --min-samples 3"
    done = nearkin(words)
    assert done.stdout == "row\tcluster\n0\t0\n1\t0\n2\t0\n3\t-1\n"
    assert "1 cluster by dbscan" in done.stderr
    assert "noise: 1 of 4 rows (25.0%)" in done.stderr
    assert nearkin(f"{words} -o labels.npy --stats stats.json --quiet").stderr == ""
    assert np.load("labels.npy").tolist() == [0, 0, 0, -1]
    assert json.loads(Path("stats.json").read_text())["repeated_rows"] == 1


@pytest.mark.parametrize(
    ("words", "table"),
    [
        ("butina --radius 1", "center a,0,b b,0,b =c,1,d d,1,d e,2,e"),
        ("dbscan --radius 1 --min-samples 2", "core a,0,1 b,0,1 =c,1,1 d,1,1 e,-1,0"),
        ("hdbscan --min-cluster-size 2", "strength a,0,1 b,0,1 =c,1,1 d,1,1 e,1,0.25"),
    ],
)
def test_details_with_ids(nearkin, words, table):
    Path("in.csv").write_text("name,x\na,0\nb,1\n=c,10\nd,11\ne,15\n")
    nearkin(f"cluster in.csv --id-column name --method {words} --details -o out.csv")
    assert Path("out.csv").read_text().split() == f"row,cluster,{table}".replace("=", "'=").split()


def test_one_row_and_no_cluster(nearkin):
    np.save("one.npy", [[1.0, 2.0]])
    assert nearkin("tree one.npy").stdout == "row\tneighbor\tdistance\n"
    done = nearkin("cluster one.npy --method hdbscan")
    assert done.stdout == "row\tcluster\n0\t-1\n"
    assert "0 clusters" in done.stderr


def test_min_similarity_compares_the_similarity(nearkin):
    np.save("sets.npy", [[1, 1, 1, 1, 0], [1, 1, 1, 1, 1]])
    options = "--metric jaccard --min-similarity 0.8"
    assert nearkin(f"graph sets.npy {options}").stdout.endswith("0\t1\t0.2\n1\t0\t0.2\n")
    assert len(nearkin(f"search sets.npy sets.npy {options}").stdout.splitlines()) == 5
    assert nearkin(f"cluster sets.npy --method components {options}").stdout.endswith("1\t0\n")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("cluster --radius 1", "--method is required"),
        ("cluster --method dbscan", "dbscan needs --radius or --min-similarity"),
        ("cluster --method hdbscan --radius 1", "--radius does not apply to hdbscan"),
        ("cluster --method components --radius 1 --min-samples 2", "--min-samples does not apply"),
        ("cluster --method dbscan --radius 1 --min-cluster-size 2", "--min-cluster-size does not"),
        ("cluster --method butina --min-similarity 0.5", "euclidean has no similarity"),
        ("cluster --method hdbscan --details -o out.npy", "only the labels"),
        ("cluster --method hdbscan -o out.npz", "must end in"),
        ("tree --metric dot", "needs distances"),
        ("tree -k 3", "-k"),
        ("graph --metric cosine --min-similarity 0.5 --indices out.npy", "--min-similarity gives"),
        ("graph --metric cosine --min-similarity 0.5 --radius 1", "not both"),
    ],
)
def test_usage_errors_come_before_the_input_is_read(nearkin, words, message):
    assert message in nearkin(f"{words} missing.csv", status=2).stderr


@pytest.mark.parametrize("words", ["tree", "cluster --method components --radius 0.1"])
def test_many_empty_rows_get_a_warning(nearkin, words):
    np.save("rows.npy", np.eye(10, 4))
    assert "6 of 10 rows (60%) are empty" in nearkin(f"{words} rows.npy --metric jaccard").stderr
