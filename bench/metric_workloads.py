"""Inputs for the metrics that take only packed bits or places."""

import gzip
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import distribution

import numpy as np

from cores import CORES, spans
from metrics import Matrix


def random_bits(rows: int | None, seed: int, columns: int = 512) -> Matrix:
    """Packed bits without any structure, like hashes."""
    return np.random.default_rng(seed).integers(
        256, size=(rows or 100_000, columns // 8), dtype=np.uint8
    )


def fingerprints_of(smiles: list[str]) -> np.ndarray:
    from rdkit import Chem
    from rdkit.Chem.rdFingerprintGenerator import GetMorganGenerator

    morgan = GetMorganGenerator(radius=2, fpSize=2048)
    return np.array(
        [np.packbits(morgan.GetFingerprintAsNumPy(Chem.MolFromSmiles(text))) for text in smiles]
    )


def molecules(rows: int | None, _seed: int) -> Matrix:
    """Packed Morgan fingerprints of the 1,936,962 molecules of MOSES.

    It needs RDKit, and the data files from `pip install --no-deps molsets`.
    """
    smiles: list[str] = []
    for name in "train", "test", "test_scaffolds":
        path = distribution("molsets").locate_file(f"moses/dataset/data/{name}.csv.gz")
        with gzip.open(str(path), "rt") as file:
            smiles += file.read().split()[1:]
    smiles = smiles[:rows]
    with ProcessPoolExecutor(CORES) as pool:
        batches = [smiles[span] for span in spans(len(smiles), 4096)]
        return np.vstack(list(pool.map(fingerprints_of, batches)))


def towns(rows: int | None, seed: int) -> Matrix:
    """2,000,000 latitudes and longitudes in degrees, in towns of very unequal size."""
    rows = rows or 2_000_000
    rng = np.random.default_rng(seed)
    centres = rng.uniform([-60, -180], [70, 180], (10_000, 2))
    town = (len(centres) ** rng.random(rows)).astype(np.int64)
    return centres[town] + rng.normal(0, 0.3, (rows, 2)) / np.sqrt(town)[:, None]


METRIC_WORKLOADS = (random_bits, molecules, towns)
