"""Names of samples, features and columns: how they are compared, and what the usual ones mean."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from gpubench._utils.errors import InputError
from gpubench._utils.spreadsheet import unescape
from gpubench._utils.wording import listed

ROW_NUMBERS = ("rowid", "rownames", "", "unnamed0", "index", "row", "rownumber", "obs", "nr", "no")
# In order of preference, where a table has several.
SAMPLE_IDS = (
    *("iid", "sampleid", "sample", "samples", "individualid", "individual", "animalid", "animal", "subjectid"),
    *("subject", "patient", "id", "ids", "samplename", "name", "taxa", *ROW_NUMBERS),
)
VARIANT_IDS = ("snp", "snpname", "snpid", "marker", "markername", "markerid", "rsid", "rs", "variant", "variantid")
CHROMOSOMES = ("chromosome", "chrom", "chr", "chrid")
POSITIONS = ("position", "pos", "bp", "mapinfo", "physicalposition", "start")
OUTCOMES = ("phenotype", "pheno", "pheno1", "class", "label", "status", "outcome", "target", "affection", "diagnosis")
FATHERS, MOTHERS = ("pat", "sire", "sireid", "father", "fatherid"), ("mat", "dam", "damid", "mother", "motherid")
BOOKKEEPING = ("fid", "pat", "mat", "sire", "dam", "family", "fold", "split", "part")
MAYBE_OUTCOMES = ("trait", "case", "carrier", "y")
COVARIATES = ("sex", "gender", "group", "batch", "herd", "breed", "population", *MAYBE_OUTCOMES)

NAMED_AS_ID = re.compile(r"(^|[\W_])(?i:id)$|[a-z]I[Dd]$")
ARRAY_SUFFIX = re.compile(r"\.cel$", re.IGNORECASE)  # of an Axiom sample's file
MARKER_NAME = re.compile(  # as dbSNP, the common chips and TASSEL give them
    r"(rs|AX-|Affx-|SNP_A-|BovineHD|BTA-|BTB-|Hapmap|UA-IFASA-|ALGA|ASGA|MARC|H3GA|BIEC2?[-_]|BICF2[PSG]|Gga_rs)\d+"
    r"|ARS-(BFGL|USMARC)-|OARX?\d*_\d+|s\d{5}\.1$|(S|[Cc]hr)[\dXY]+[A-D]?[_:]\d{3,}|[\dXY]{1,2}:\d{3,}"
)


def tidy(text: object) -> str:
    """Text as its writer meant it: no outer spaces, accents composed, and no guard against spreadsheets."""
    return unescape(unicodedata.normalize("NFC", str(text).strip()))


def plain(name: str) -> str:
    """`sampleid` for `Sample ID`, `sample_id` and `#SAMPLE.ID`."""
    return re.sub(r"[\W_]", "", name).casefold()


@lru_cache(4096)  # a column of labels repeats a few words
def label_key(text: str) -> str:
    """What is the same for ` Case` and `case`, and for `1.0`, `1.00e+00` and `1`."""
    return re.sub(r"^\+?(-?\d+)([.,]0*)?(e[+-]?0+)?$", r"\1", unicodedata.normalize("NFKC", text).strip().casefold())


def find(name: str, names: Sequence[str]) -> int | None:
    """Where `name` is: as written or else, if only one matches, in any letter case."""
    name = tidy(name)
    matches = [i for i, other in enumerate(names) if other == name]
    matches = matches or [i for i, other in enumerate(names) if other.casefold() == name.casefold()]
    return matches[0] if len(matches) == 1 else None


def find_usual(usual: Sequence[str], names: Sequence[str]) -> list[int]:
    """Where the columns with one of the `usual` names are, the most preferred first."""
    rank = {name: i for i, name in enumerate(usual)}
    return [i for _, i in sorted((rank[key], i) for i, key in enumerate(map(plain, names)) if key in rank)]


def repeated(names: Iterable[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]


def require_unique(origin: object, names: Iterable[str], what: str, remedy: str = "") -> None:
    if twice := repeated(names):
        raise InputError(f"{origin} repeats the {what} {listed(twice)}. Remove the repeats or rename them{remedy}.")


class VariantNamer:
    """Unique names in file order: `19:1500` for a variant with no id, and `rs1#2` for the second `rs1`."""

    def __init__(self) -> None:
        self._seen: Counter[str] = Counter()

    def __call__(self, name: str | None, chromosome: str, position: int) -> str:
        name = name if name and name != "." else f"{chromosome}:{position}"
        self._seen[name] += 1
        return name if self._seen[name] == 1 else f"{name}#{self._seen[name]}"


def unique_sample_ids(
    origin: object, ids: Sequence[str], families: Iterable[str] | None, remedy: str = ""
) -> list[str]:
    """The individual ids. PLINK lets them repeat between families, and then each is `family_individual`."""
    if families is not None and repeated(ids):
        joined = [f"{family}_{name}" for family, name in zip(families, ids, strict=True)]
        ids = ids if repeated(joined) else joined
    require_unique(origin, ids, "sample id", remedy)
    return list(ids)
