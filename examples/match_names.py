"""Matches each name of one list with the most similar one of another, and prints both ids.

Give two UTF-8 CSV files with the columns `id` and `name`. Without them it matches the country
names of the time zone database with those of ISO 3166, so the ids show which matches are right.

Needs: pip install scikit-learn pandas; for the countries, apt-get install tzdata iso-codes
"""

import json
import sys
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer

import nearkin


def read_names(path: str) -> pd.DataFrame:
    try:
        table = pd.read_csv(path, dtype=str, keep_default_na=False)
        return table.rename(columns=str.lower)[["id", "name"]]
    except (OSError, ValueError, KeyError) as error:
        sys.exit(f"{path} must be a UTF-8 CSV file with the columns id and name: {error}")


if len(sys.argv) == 3:
    wanted, known = map(read_names, sys.argv[1:])
elif len(sys.argv) == 1:
    lines = Path("/usr/share/zoneinfo/iso3166.tab").read_text("utf-8").splitlines()
    wanted = pd.DataFrame(
        [line.split("\t") for line in lines if line[0] != "#"], columns=["id", "name"]
    )
    iso = json.loads(Path("/usr/share/iso-codes/json/iso_3166-1.json").read_bytes())
    known = pd.DataFrame(iso["3166-1"]).rename(columns={"alpha_2": "id"})
else:
    sys.exit(__doc__)

# Words that are spelt alike share most of their runs of two and three letters.
letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 3), strip_accents="unicode")
letters.fit([*wanted["name"], *known["name"]])
found = nearkin.search(
    letters.transform(known["name"]), letters.transform(wanted["name"]), k=1, metric="cosine"
)

best = known.iloc[found.indices[:, 0]].reset_index(drop=True)
table = wanted[["id", "name"]].join(best[["id", "name"]].add_prefix("match_"))
table["distance"] = found.distances[:, 0].round(3)
table.to_csv(sys.stdout, index=False)
