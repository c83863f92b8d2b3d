"""What the benchmark runs. Each suite is one table of bench/results/README.md."""

from dataclasses import dataclass, replace
from typing import Literal

from hard_workloads import HARD_DENSE, HARD_SPARSE


@dataclass(frozen=True)
class Input:
    workload: str
    suffix: str
    rows: int | None = None
    columns: int | None = None

    @property
    def file_name(self) -> str:
        parts = (self.workload, self.rows, self.columns)
        return "-".join(str(part) for part in parts if part) + self.suffix


@dataclass(frozen=True)
class Case:
    label: str
    input: Input
    metric: str
    k: int | None
    radius: float | None = None
    groups: Input | None = None
    packed: bool = False
    backend: str = "cpu"
    memory: str | None = None
    max_allocation: str | None = None
    # `compute` and `read` are the command's own figures. `process` is the whole command, writing
    # text tables. `warm` is a repeated library call.
    measure: Literal["compute", "read", "process", "warm"] = "compute"
    peers: tuple[str, ...] = ()
    # The case whose time this one is given as a multiple of.
    baseline: str | None = None

    @property
    def name(self) -> str:
        return f"{self.backend}/{self.label}"

    def variant(self, tag: str, **changes: object) -> "Case":
        """A change to this case, compared with it and not with peers."""
        fields = {"label": f"{self.label}-{tag}", "peers": (), "baseline": self.name, **changes}
        return replace(self, **fields)  # type: ignore[arg-type]


def on(backend: str, case: Case, *peers: str, rows: int | None = None) -> Case:
    sized = replace(case.input, rows=rows or case.input.rows)
    return replace(case, backend=backend, input=sized, peers=peers)


def noise(rows: int, columns: int, k: int = 5) -> Case:
    source = Input("uniform", ".npy", rows, columns)
    return Case(f"uniform-{rows}x{columns}-k{k}", source, "sqeuclidean", k)


def growth(backend: str, rows: int) -> list[Case]:
    """Rows, columns and k change one at a time."""
    base = on(backend, noise(rows, 256))
    others = [noise(rows // 2, 256), noise(rows * 2, 256), noise(rows, 64), noise(rows, 1024)]
    others += [noise(rows, 256, 15), noise(rows, 256, 100)]
    return [base, *(replace(case, backend=backend, baseline=base.name) for case in others)]


def hard(backend: str, *peers: str) -> list[Case]:
    inputs = [Input(make.__name__, ".npy") for make in HARD_DENSE]
    inputs += [Input(make.__name__, ".npz") for make in HARD_SPARSE]
    return [on(backend, Case(each.workload, each, "euclidean", 5), *peers) for each in inputs]


def atlas(backend: str, millions: float, *peers: str) -> Case:
    source = Input("cells", ".npy", round(millions * 1_000_000))
    return on(backend, Case(f"cells-{millions}M", source, "euclidean", 15), *peers)


def simple(workload: str, rows: int | None = None, columns: int | None = None) -> Case:
    source = Input(workload, ".npy", rows, columns)
    return Case(source.file_name.removesuffix(".npy"), source, "euclidean", 10)


def cliffs() -> list[Case]:
    """Each odd input stands beside a peer, or after the plain input that it is compared with."""
    plain, wide = simple("normal", 200_000, 3), simple("normal", 100_000, 64)
    zeros, sparse = simple("unsigned_zeros"), Input("zipf_columns", ".npz")
    narrow = [simple(name) for name in ("cities", "timestamps", "lognormal")]
    narrow += [simple("normal", 1_000_000, 1), plain.variant("manhattan", metric="manhattan")]
    brute = [simple("normal", 500, 50_000), replace(simple("normal", 10_000, 64), k=1000)]
    zipf = Case("zipf_columns", sparse, "euclidean", 10)
    return [
        *(wide, wide.variant("leading-zeros", input=Input("leading_zeros", ".npy"))),
        *(zeros, zeros.variant("signed", input=Input("signed_zeros", ".npy"))),
        *(plain, plain.variant("fill-value", input=Input("fill_value", ".npy"))),
        plain.variant("dot", metric="dot"),
        plain.variant("csr", input=replace(plain.input, suffix=".npz")),
        *(on("cpu", case, "cKDTree") for case in narrow),
        *(on("cpu", case, "scikit-learn") for case in brute),
        *(zipf, zipf.variant("manhattan", metric="manhattan")),
    ]


def other_metrics(cosine: Case) -> list[Case]:
    return [cosine.variant(metric, metric=metric) for metric in ("correlation", "jaccard")]


def grouped(case: Case) -> Case:
    return case.variant("groups", groups=Input("blob_clusters", ".txt", case.input.rows))


TOPICS = Case("topics", Input("topics", ".npz"), "sqeuclidean", 5)
TOPICS_TEXT = Input("topics", ".svm")
UNIFORM = Case("uniform", Input("uniform", ".npy"), "sqeuclidean", 5)
BLOBS = Case("blobs", Input("blobs", ".npy"), "euclidean", 15)
FASHION = Case("fashion", Input("fashion", ".npy"), "euclidean", 15)
SENTENCES = Case("sentences", Input("sentences", ".npy"), "cosine", 15)
WORDS = Case("words", Input("words", ".npz"), "cosine", 10)
GLOSSES = Case("glosses", Input("glosses", ".npz"), "cosine", 10)
GLOSSES931 = Case("glosses931", Input("glosses931", ".npz"), "sqeuclidean", 5)
DOCUMENTS = Case("documents", Input("documents", ".npz"), "cosine", 10)
MANHATTAN = replace(FASHION, label="fashion-manhattan", metric="manhattan")
FASHION_COSINE = replace(FASHION, label="fashion-cosine", metric="cosine")
WORDS_RADIUS = replace(WORDS, label="words-radius", k=None, radius=0.2)
BITS = Case("bits", Input("random_bits", ".npy", 100_000, 512), "hamming", 10, packed=True)
MOLECULES = Case("molecules", Input("molecules", ".npy"), "tanimoto", 10, packed=True)
TOWNS = Case("towns", Input("towns", ".npy"), "earth_km", 10)
WARM = Case("warm-call", Input("topics", ".npz", 200), "sqeuclidean", 5, measure="warm")
READING = Case("reading", replace(TOPICS_TEXT, rows=100_000), "cosine", 5, measure="read")

GPU_SCANS = ("cuVS brute force", "PyTorch float16")
CUVS = ("cuVS brute force", "cuVS NN-descent")
DENSE_PEERS = ("faiss-cpu", "scikit-learn")
SPARSE_PEERS = ("sparse_dot_topn", "scikit-learn")

SUITES: dict[str, list[Case]] = {
    "gpu": [
        *(on("cuda", case, *GPU_SCANS) for case in (TOPICS, UNIFORM)),
        *(on("cuda", case, *GPU_SCANS, "cuVS NN-descent") for case in (BLOBS, FASHION, SENTENCES)),
        *(on("cuda", case, "cuSPARSE") for case in (WORDS, GLOSSES, DOCUMENTS)),
    ],
    "gpu-more": [
        on("cuda", TOPICS).variant("text", input=TOPICS_TEXT, measure="process", baseline=None),
        on("cuda", TOPICS).variant("2GiB", memory="2GiB"),
        on("cuda", UNIFORM).variant("2GiB", memory="2GiB"),
        on("cuda", UNIFORM).variant("k100", k=100),
        on("cuda", GLOSSES931),
        on("cuda", WORDS_RADIUS),
        *other_metrics(on("cuda", WORDS)),
        on("cuda", MANHATTAN, "torch.cdist"),
        grouped(on("cuda", BLOBS)),
        on("cuda", WARM),
    ],
    "gpu-opencl": [
        on("opencl", TOPICS),
        on("opencl", TOPICS).variant("2GiB", memory="2GiB", max_allocation="512MiB"),
        on("opencl", UNIFORM, rows=500_000),
    ],
    "gpu-rows": [
        *(atlas("cuda", millions, *CUVS) for millions in (0.1, 1, 10)),
        *(atlas("cuda", millions, "cuVS brute force") for millions in (40, 100)),
    ],
    "gpu-scale": [
        on("cuda", replace(simple("shifted"), k=15), *CUVS),
        on("cuda", replace(simple("points"), k=30), "cKDTree", "jz-tree"),
        atlas("cuda", 1).variant("k90", k=90),
        on("cuda", replace(simple("leading_zeros", 1_000_000), k=15)),
    ],
    "gpu-metrics": [
        on("cuda", replace(BITS, input=Input("random_bits", ".npy", 1_000_000, 1024))),
        on("cuda", MOLECULES),
        replace(atlas("cuda", 1), label="cells-1M-manhattan", metric="manhattan"),
        on("cuda", TOWNS),
    ],
    "gpu-growth": growth("cuda", 500_000),
    "gpu-hard": hard("cuda"),
    "cpu": [
        on("cpu", FASHION, *DENSE_PEERS),
        on("cpu", BLOBS, *DENSE_PEERS, rows=200_000),
        on("cpu", SENTENCES, *DENSE_PEERS, rows=50_000),
        on("cpu", replace(TOPICS, metric="cosine"), *SPARSE_PEERS, rows=100_000),
        *(on("cpu", case, *SPARSE_PEERS) for case in (GLOSSES, WORDS, DOCUMENTS)),
    ],
    "cpu-more": [
        on("cpu", READING, "scikit-learn reader"),
        on("cpu", GLOSSES931, "scikit-learn"),
        on("cpu", WORDS_RADIUS, "sparse_dot_topn"),
        *other_metrics(GLOSSES),
        FASHION_COSINE,
        *other_metrics(FASHION_COSINE),
        on("cpu", MANHATTAN, "scikit-learn"),
        grouped(on("cpu", BLOBS, rows=200_000)),
        WARM,
    ],
    "cpu-approximate": [
        on("cpu", replace(case, label=f"{case.label}-approximate"), "PyNNDescent")
        for case in (FASHION, GLOSSES, on("cpu", SENTENCES, rows=50_000))
    ],
    "cpu-rows": [
        atlas("cpu", millions, "faiss-cpu", "PyNNDescent") for millions in (0.03, 0.1, 0.3, 1, 3)
    ],
    "cpu-scale": [
        on("cpu", case, "cKDTree") for case in (simple("points", 2_000_000), simple("places"))
    ],
    "cpu-metrics": [
        on("cpu", BITS, "faiss-cpu binary"),
        on("cpu", MOLECULES, rows=100_000),
        on("cpu", TOWNS, "scikit-learn default", rows=200_000),
    ],
    "cpu-cliffs": cliffs(),
    "cpu-growth": growth("cpu", 50_000),
    "cpu-narrow": [
        on("cpu", replace(noise(100_000, columns), metric="euclidean"), "scikit-learn default")
        for columns in (2, 4, 8, 12, 16)
    ],
    "cpu-hard": hard("cpu", "scikit-learn"),
}

CASES = {case.name: case for cases in SUITES.values() for case in cases}
