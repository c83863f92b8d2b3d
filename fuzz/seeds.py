"""Write a few valid inputs for each fuzz target: seeds.py FOLDER."""

import bz2
import gzip
import io
import lzma
import struct
import sys
from pathlib import Path

import numpy as np
import scipy.sparse as sp

LIBSVM = [
    b"+1 qid:3 2:1.5 1:-3e2 # c\r\n-1\n1,2 0:.5 4294967297:1",
    b"0 0:1\n \n1,2 1:9007199254740994\n",
    b"3 9 2\n0:1 8:nan\n\n3:1.0D+02\n",
]
MTX = [
    b"%%MatrixMarket matrix coordinate real general\n% c\n2 3 3\n1 1 1.5\n2 3 -1\n1 1 2\n",
    b"%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n",
    b"%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n2\n3\n",
]
DELIMITED = [
    b'\xef\xbb\xbfTitle\n\n"",a,b,c\n"x ""y""\nz",1,2.5,u\nw,3,4,v\n,,,\nTotal,4,6.5,\n',
    b"sep=;\na;b\r1,5;\xe2\x88\x922\r(3);1.000\r#N/A;inf\r",
    b'2 3\n# 1 2 3 # c\n" 4 5 6\n',
    b"# a\tb\tc\n0\t1\t2\n0.5\t1e3\t2,000\n",
    b',v,v\nyear,2019,2020\nname,,\nAll,3,"1,066.5"\na,1,1 064\nb,2,2.5\n',
    b'id,x\n"a,1\nb,2\nc",9007199254740993\n',
    "user\t50\t296\r\na\t1\t2\r\n".encode("utf-16"),
    b"a b\n1 2019 2020\n2 $5 6%\n",
]
# A zstd frame that stores "1,2\n" as it is.
ZSTD = b"\x28\xb5\x2f\xfd\x20\x04\x21\x00\x001,2\n"


def npy(array: np.ndarray) -> bytes:
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def npz(layout: str, compressed: bool) -> bytes:
    file = io.BytesIO()
    sp.save_npz(file, sp.csr_matrix(np.eye(2, 3)).asformat(layout), compressed=compressed)
    return file.getvalue()


def main() -> None:
    table = np.arange(6).reshape(2, 3)
    arrays = [npy(table.astype(kind)) for kind in ("<f4", ">i8", "f2", "?", "g")]
    arrays += [npy(table.T), npy(table.ravel())]
    zips = [npz(layout, packed) for layout in ("csr", "csc", "coo") for packed in (False, True)]
    vectors = [
        struct.pack("<i2fi2f", 2, 1, 2, 2, 3, 4),
        struct.pack("<2I2f", 1, 2, 3, 4),
        struct.pack("<6q3i3f", 2, 4, 3, 0, 2, 3, 3, 1, 0, 1, 2, 3),
    ]
    packed = [
        gzip.compress(LIBSVM[0], mtime=0),
        bz2.compress(MTX[0]),
        lzma.compress(arrays[0]),
        ZSTD,
    ]
    seeds = {
        "libsvm": LIBSVM,
        "mtx": MTX,
        "delimited": DELIMITED,
        "npy": arrays,
        "npz": zips,
        "vectors": vectors,
        "unnamed": [*packed, LIBSVM[0], MTX[0], DELIMITED[0], arrays[-1]],
    }
    for target, contents in seeds.items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(contents):
            for choice in range(8):
                (folder / f"seed-{number}-{choice}").write_bytes(bytes([0, choice]) + content)
                rare = bytes([128, 32 * choice + number])
                (folder / f"seed-{number}-{choice}-rare").write_bytes(rare + content)


if __name__ == "__main__":
    main()
