"""HDF5, with files that h5py and AnnData wrote."""

import gzip
from pathlib import Path

import numpy as np
import pytest
from checks import peak_of_loading, run_command
from numpy.testing import assert_array_equal
from scipy import sparse

import nearkin

h5py = pytest.importorskip("h5py")
anndata = pytest.importorskip("anndata")

CELLS = [f"cellule-é{row}" for row in range(300)]
GENES = [f"g{column}" for column in range(40)]


def refusal(path, **options):
    with pytest.raises(nearkin.Error) as caught:
        nearkin.load_dataset(path, **options)
    return str(caught.value)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def cells_of(X):
    cells = anndata.AnnData(X)
    cells.obs_names, cells.var_names = CELLS, GENES
    return cells


@pytest.fixture(autouse=True)
def _small_pieces(monkeypatch):
    monkeypatch.setattr("nearkin._hdf5.PIECE_VALUES", 100)


@pytest.mark.parametrize("dtype", ["float16", ">f4", "float64", "int8", "bool"])
def test_a_plain_dataset(points, dtype):
    table = points.astype(dtype)
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("deep/er", data=table, chunks=(7, 5), compression="gzip")
        file["labels"] = np.arange(300)
    loaded = nearkin.load("a.h5")
    assert_array_equal(loaded, table)
    assert loaded.itemsize == table.itemsize and loaded.flags.writeable
    chosen = nearkin.load("a.h5", key="/deep/er", max_rows=9, use_columns=[3, 0])
    assert_array_equal(chosen, table[:9, [3, 0]])


def test_a_file_of_ann_benchmarks(points):
    with h5py.File("a.hdf5", "w") as file:
        file["train"], file["test"], file["list"] = points[9:], points[:9], [1, 2, 3]
    assert (
        refusal("a.hdf5") == "a.hdf5: it holds several matrices: test, train; choose one with key"
    )
    assert "'base' is not in it; its matrices are: test, train" in refusal("a.hdf5", key="base")
    assert "'list' is no matrix" in refusal("a.hdf5", key="list")
    assert "is for AnnData" in refusal("a.hdf5", key="test", id_column="list")
    words = "search a.hdf5 a.hdf5 --key train --indices found.npy"
    assert "choose one with --query-key" in run_command(words, status=1)[1]
    run_command(words + " --query-key test")
    assert_array_equal(np.load("found.npy"), nearkin.search(points[9:], points[:9]).indices)
    piped = gzip.compress(Path("a.hdf5").read_bytes())
    assert run_command("sum - --key list", input=piped)[0].split()[-1] == "6"


@pytest.mark.parametrize("layout", [dense, sparse.csr_matrix, sparse.csc_matrix])
def test_anndata(counts, layout):
    counts = counts.astype(np.float32)
    cells_of(layout(counts)).write_h5ad("a.h5ad", compression="gzip")
    dataset = nearkin.load_dataset("a.h5ad")
    assert sparse.issparse(dataset.matrix) == (layout is not dense)
    assert_array_equal(dense(dataset.matrix), counts.toarray(), strict=True)
    assert (dataset.ids, dataset.column_names, dataset.notes) == (CELLS, GENES, [])
    first = nearkin.load_dataset("a.h5ad", max_rows=20)
    assert_array_equal(dense(first.matrix), counts[:20].toarray())
    assert first.ids == CELLS[:20]
    genes = nearkin.load_dataset("a.h5ad", transpose=True)
    assert_array_equal(dense(genes.matrix), counts.T.toarray())
    assert genes.ids == GENES


def test_one_command_from_an_atlas_to_a_graph(counts, points):
    pandas = pytest.importorskip("pandas")
    cells = cells_of(counts)
    cells.raw = cells
    cells = cells[:, :30].copy()
    cells.layers["twice"], cells.obsm["X_pca"] = 2 * dense(cells.X), points
    cells.obsp["distances"], cells.varm["PCs"] = sparse.eye(300).tocsr(), points[:30]
    cells.obs["number"] = np.arange(300, dtype="int16")
    cells.obs["kind"] = pandas.Categorical(["b", "a", "b"] * 100)
    cells.obs["gaps"] = pandas.array([1, None, 3] * 100)
    cells.write_h5ad("a.h5ad")
    assert "matrices: X, layers/twice, obsm/X_pca, raw/X; choose" in refusal("a.h5ad")
    assert nearkin.load_dataset("a.h5ad", key="raw/X").column_names == GENES
    assert nearkin.load_dataset("a.h5ad", key="varm/PCs").ids == GENES[:30]
    two = nearkin.load_dataset("a.h5ad", key="layers/twice", use_columns=["g7", "g2"])
    assert_array_equal(two.matrix, 2 * counts[:, [7, 2]].toarray())
    assert two.column_names == ["g7", "g2"]
    assert nearkin.load_dataset("a.h5ad", key="X", id_column="kind").ids == ["b", "a", "b"] * 100
    assert "row 1 of /obs/gaps has no name" in refusal("a.h5ad", key="X", id_column="gaps")
    assert "no column 'x'" in refusal("a.h5ad", key="X", id_column="x")

    graph = nearkin.knn_graph(points, 3)
    for ids, flag in (CELLS, ""), (cells.obs["number"], "--id-column number"):
        run_command(f"graph a.h5ad --key obsm/X_pca -k 3 -o a.parquet {flag}")
        assert pandas.read_parquet("a.parquet").equals(graph.to_arrow(ids=ids).to_pandas())


def test_queries_must_have_the_same_genes(counts):
    cells_of(counts).write_h5ad("a.h5ad")
    cells_of(counts)[:, ::-1].copy().write_h5ad("b.h5ad")
    assert "'g0' where b.h5ad has 'g39'" in run_command("search a.h5ad b.h5ad", status=1)[1]
    cells_of(counts)[:, :30].copy().write_h5ad("b.h5ad")
    assert "40 columns, but b.h5ad has 30" in run_command("search a.h5ad b.h5ad", status=1)[1]


def save_10x(counts, version):
    """As Cell Ranger does, with each cell's genes in falling order."""
    mirror = counts[:, ::-1].tocsr().sorted_indices()
    with h5py.File("a.h5", "w") as file:
        group = file.create_group("matrix" if version == 3 else "GRCh38")
        group["data"], group["indices"] = (
            mirror.data.astype("int32"),
            39 - mirror.indices.astype(int),
        )
        group["indptr"], group["shape"] = mirror.indptr.astype(int), np.int32([40, 300])
        group["barcodes"] = np.array([f"AAC{row}-1" for row in range(300)], "S")
        names = {"features/name": GENES, "features/id": GENES, "features/genome": ["x"] * 40}
        names["features/feature_type"] = ["Gene Expression"] * 39 + ["Antibody Capture"]
        for key, texts in (
            names if version == 3 else {"gene_names": GENES, "genes": GENES}
        ).items():
            group[key] = np.array(texts, "S")


@pytest.mark.parametrize("version", [2, 3])
def test_10x_genomics_as_scanpy_reads_it(counts, version):
    scanpy = pytest.importorskip("scanpy")
    save_10x(counts, version)
    ours, theirs = nearkin.load_dataset("a.h5"), scanpy.read_10x_h5("a.h5", gex_only=False)
    assert_array_equal(ours.matrix.toarray(), theirs.X.toarray())
    assert_array_equal(ours.matrix.toarray(), counts.toarray())
    assert (ours.ids, ours.column_names) == (list(theirs.obs_names), list(theirs.var_names))
    assert ["Antibody Capture" in note for note in ours.notes] == [True] * (version == 3)
    assert "rows are its genes" in nearkin.load_dataset("a.h5", transpose=True).notes[0]


@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_matrix])
@pytest.mark.parametrize(
    ("part", "value"), [("indices", 300), ("indices", -1), ("indptr", 10**6), ("indptr", -1)]
)
def test_a_damaged_sparse_matrix(counts, layout, part, value):
    cells_of(layout(counts)).write_h5ad("a.h5ad")
    with h5py.File("a.h5ad", "r+") as file:
        file["X"][part][20] = value
    assert "outside" in refusal("a.h5ad") or "damaged" in refusal("a.h5ad")


def test_bad_files(counts):
    cells_of(counts).write_h5ad("a.h5ad")
    Path("b.h5ad").write_bytes(Path("a.h5ad").read_bytes()[:-99])
    assert "truncated" in refusal("b.h5ad")
    with h5py.File("a.h5ad", "r+") as file:
        del file["obs/_index"]
        file["obs/_index"] = ["one"]
    assert "X has 300 rows, but there are 1 names" in refusal("a.h5ad")
    h5py.File("a.h5", "w").close()
    assert refusal("a.h5") == "a.h5: it holds no matrix of numbers"


@pytest.mark.parametrize("layout", ["dense", "csr", "csc"])
def test_the_matrix_is_held_once(layout):
    for path, size in ("small.h5ad", 9), ("a.h5ad", 3500):
        X = np.ones((size, size), np.float32)
        if layout != "dense":
            lines = np.arange(size + 1, dtype=np.int32)
            parts = X.ravel(), np.tile(lines[:-1], size), size * lines
            X = getattr(sparse, f"{layout}_matrix")(parts)
        anndata.AnnData(X).write_h5ad(path)
    assert peak_of_loading("small.h5ad", "a.h5ad") < 1.5


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_matrix, sparse.csc_matrix])
def test_a_trial_run_counts_a_list_against_all_rows(store):
    anndata.AnnData(store([[1.0], [2], [5], [8], [9]])).write_h5ad("a.h5ad")
    words = "graph a.h5ad -k 1 --ids ids.txt --max-rows 2"
    Path("ids.txt").write_text("\n".join("abcde"))
    assert run_command(words)[0].splitlines()[1:] == ["a\tb\t1", "b\ta\t1"]
    Path("ids.txt").write_text("\n".join("?abcde"))
    assert "has 6 entries for 5 rows" in run_command(words, status=1)[1]
