"""Lists the sets of files that have nearly the same text, largest set first.

Without arguments it reads the copyright notices of the installed Debian packages.

Needs: pip install scikit-learn
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

import nearkin

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("files", nargs="*", default=sorted(Path("/usr/share/doc").glob("*/copyright")))
parser.add_argument(
    "--radius", type=float, default=0.1, help="the share of phrases that may differ"
)
args = parser.parse_args()

reader = CountVectorizer(input="filename", decode_error="replace", ngram_range=(3, 3))
phrases = reader.fit_transform(args.files)
# A file too short to have a phrase says nothing of the others.
has_phrases = np.diff(phrases.indptr) > 0
files = np.array(args.files)[has_phrases]
sets = nearkin.cluster.components(phrases[has_phrases], args.radius, metric="jaccard")

sizes = np.bincount(sets)
for number in np.argsort(-sizes, kind="stable")[: np.sum(sizes > 1)]:
    print(f"{sizes[number]} files:", *files[sets == number], sep="\n  ")
