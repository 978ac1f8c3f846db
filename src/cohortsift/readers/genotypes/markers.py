"""From what a format's reader found to a block: name, orient, recode and filter.

Nothing here sees an outcome.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cohortsift import checks
from cohortsift.cohort import Kind, Variable
from cohortsift.cohort.calls import Dosages, Genotypes
from cohortsift.cohort.variable import Site
from cohortsift.errors import InputError, counted, listing
from cohortsift.readers.genotypes.alleles import ANY_OTHER, PRESENCE, HlaAllele, counts_presence
from cohortsift.readers.genotypes.loci import Locus
from cohortsift.readers.genotypes.storage import GenotypeBlock, Summary, extended, summarise
from cohortsift.settings import GenotypeOptions

MOST_VARIANTS = 5_000_000
FAILED = "failed the file's FILTER"
_NO_ALLELE = {"0", ".", "-9"}
#: Minimac also uses FILTER to say where a site's calls came from.
_NO_FAILURE = frozenset((".", "PASS", "GENOTYPED", "GENOTYPED_ONLY", "TYPED", "IMPUTED"))
#: The INFO keys under which Minimac, Beagle and IMPUTE state imputation quality.
_QUALITY_KEYS = ("R2", "DR2", "AR2", "INFO")


class Marker(NamedTuple):
    """A variant as its file describes it."""

    name: str
    #: The allele that the file's numbers count; "" if the file does not say.
    counted: str
    other: str = ""
    #: "chromosome:position", which names a variant that has no id.
    place: str = ""
    #: Imputation r², where the file states it.
    quality: float = np.nan
    #: Whether the caller's own FILTER rejected the site.
    failed: bool = False

    @classmethod
    def of(cls, name: str, counted: str, other: str, place: str = "") -> "Marker":
        """From the fields of a file that writes an unseen allele as 0, . or -9."""
        alleles = ["" if each in _NO_ALLELE else each for each in (counted, other)]
        # Letter case means nothing, unless it alone tells the alleles apart, as in HATK's Z and z.
        if "z" not in alleles and counted.upper() != other.upper():
            alleles = [each.upper() for each in alleles]
        return cls(name, alleles[0], alleles[1], place)


def markers_of_site(
    name: str,
    reference: str,
    others: Sequence[str],
    place: str,
    filters: str | None,
    info: Callable[[str], Any],
) -> list[Marker]:
    """A marker for each ALT allele of a site. ``info`` looks a key up in its INFO."""
    stem = place if name == "." else name
    markers = (
        [Marker.of(name, others[0], reference, place)]
        if len(others) == 1
        else [Marker(f"{stem}_{each}", each, ANY_OTHER, place) for each in others]
    )
    failed = not _NO_FAILURE.issuperset((filters or ".").upper().split(";"))
    return [each._replace(quality=_stated_quality(info), failed=failed) for each in markers]


def _stated_quality(info: Callable[[str], Any]) -> float:
    stated = next((value for value in map(info, _QUALITY_KEYS) if value is not None), "")
    try:
        return float(np.min(np.array(stated.split(",") if type(stated) is str else stated, float)))
    except ValueError:
        return np.nan


def check_variant_count(n_variants: int, source: str) -> None:
    if n_variants > MOST_VARIANTS:
        raise InputError(
            f"{source} has more than {MOST_VARIANTS:,} variants, which is the limit. Keep a "
            "stretch with --region, or a pruned set, as with `plink2 --extract` or `--maf`."
        )


def genotype_block(
    markers: Sequence[Marker],
    store: Genotypes,
    options: GenotypeOptions,
    source: str,
    loci: Mapping[str, Locus] | None = None,
) -> GenotypeBlock:
    """``store`` has a column for each marker."""
    given, markers = markers, _named_apart(markers, source)
    store = _orient(markers, store, source)
    sites = {
        at: Site(each.place, each.name, *(each.counted, each.other)[:: -1 if turned else 1])
        for at, (each, turned) in enumerate(zip(given, store.flipped.tolist(), strict=True))
        if loci is None
    }
    reasons: dict[int, str] = {}
    if loci is None:
        store, reasons = _choose_resolution(markers, store, options.hla_fields)
    summary = summarise(store)
    reasons = _filtered(markers, store, summary, options, source) | reasons
    for reason, number in Counter(reasons.values()).items():
        checks.note("genotypes", f"{source}: set aside {counted(number, 'variant')} ({reason}).")

    presence = [at for at, marker in enumerate(markers) if marker.counted == PRESENCE[0]]
    if options.carriers and presence:
        columns = np.arange(len(markers))
        columns[presence] = len(markers) + np.arange(len(presence))
        status = np.minimum(store.select(np.array(presence)).as_floats(), 1)
        store = extended(store, status).select(columns)
    frequencies = np.where(summary.call_rate > 0, summary.frequency.round(4), None).tolist()  # type: ignore[call-overload]
    variables = [
        Variable(
            marker.name,
            Kind.GENOTYPE,
            set_aside=reasons.get(at),
            alleles=(marker.counted, marker.other),
            carrier=options.carriers and marker.counted == PRESENCE[0],
            frequency=frequencies[at],
            site=sites.get(at),
        )
        for at, marker in enumerate(markers)
    ]
    return GenotypeBlock(store, variables, loci or {})


def allele_suffix(counted: str, other: str) -> str:
    """What tells variants of one name apart; the same whichever allele a file counts."""
    return "".join(f":{allele}" for allele in sorted((counted, other)) if allele)


def _named_apart(markers: Sequence[Marker], source: str) -> list[Marker]:
    named = list(markers)
    times = Counter(marker.name for marker in markers)
    unclear = [at for at, each in enumerate(markers) if each.name == "." or times[each.name] > 1]
    for at in unclear:
        name, counted_allele, other, place, *_ = named[at]
        stem = (place or "variant") if name == "." else name
        named[at] = named[at]._replace(name=stem + allele_suffix(counted_allele, other))
    times = Counter(marker.name for marker in named)
    numbered = [at for at in unclear if times[named[at].name] > 1]
    seen: Counter[str] = Counter()
    for at in numbered:
        name = named[at].name
        seen[name] += 1
        named[at] = named[at]._replace(name=f"{name}#{seen[name]}")
    if unclear:
        checks.note(
            "variant-names",
            f"{source}: named {counted(len(unclear), 'variant')} with a repeated id, or none, by "
            f"id or position and alleles, such as {named[unclear[0]].name}.",
        )
    if numbered:
        checks.warn(
            "variant-names",
            f"{source}: only their order tells {listing(named[at].name for at in numbered)} apart, "
            "so they match other data only if its order is the same. Give them ids of their own, "
            "as with `plink2 --set-all-var-ids`.",
        )
    return named


def _orient(markers: list[Marker], store: Genotypes, source: str) -> Genotypes:
    """Make each HLA marker count presence, in ``markers`` and in the store that is returned."""
    flipped, unclear = store.flipped.copy(), []
    for at, marker in enumerate(markers):
        presence = counts_presence(marker.name, marker.counted, marker.other)
        if presence is not None:
            markers[at] = marker._replace(counted=PRESENCE[0], other=PRESENCE[1])
            flipped[at] = not presence
        elif marker.counted != PRESENCE[0] and HlaAllele.of_marker(marker.name):
            unclear.append(marker.name)
    if flipped.any():
        number = counted(int(flipped.sum()), "HLA marker")
        checks.note(
            "allele-coding",
            f"{source}: turned {number} from counting absence to counting presence.",
        )
    if unclear:
        checks.warn(
            "allele-coding",
            f"{source}: the alleles of {listing(unclear)} are neither P and A nor T and A, so "
            "it is not known which means present. The numbers count the allele shown with each.",
        )
    return replace(store, flipped=flipped)


def _choose_resolution(
    markers: list[Marker], store: Genotypes, n_fields: int | None
) -> tuple[Genotypes, dict[int, str]]:
    """Set aside HLA markers that repeat others, and add those that the file has only in parts."""
    position = {
        allele: at
        for at, marker in enumerate(markers)
        if marker.counted == PRESENCE[0] and (allele := HlaAllele.of_marker(marker.name))
    }
    if not position:
        return store, {}
    values = dict(
        zip(position, store.select(np.array([*position.values()])).as_floats().T, strict=True)
    )
    if n_fields is None:
        # Of two markers with the same calls, the one that is nearer to two fields stays.
        twins = [
            parent if n == 1 else allele
            for allele in position
            for n in range(1, len(allele.fields))
            if (parent := allele.cut(n)) in position
            and np.array_equal(values[allele], values[parent], equal_nan=True)
        ]
        return store, {position[each]: "the same calls at another resolution" for each in twins}

    parts = defaultdict(list)
    for allele in position:
        coarser = (allele.cut(n) for n in range(n_fields, len(allele.fields)))
        if len(allele.fields) > n_fields and not any(each in position for each in coarser):
            parts[allele.cut(n_fields)].append(allele)
    for whole, alleles in parts.items():
        quality = float(np.min([markers[position[each]].quality for each in alleles]))
        failed = any(markers[position[each]].failed for each in alleles)
        markers.append(Marker(whole.name, *PRESENCE, quality=quality, failed=failed))
    if parts:
        sums = [np.sum([values[each] for each in alleles], axis=0) for alleles in parts.values()]
        store = extended(store, np.minimum(np.transpose(sums), 2))
    reason = f"not at {counted(n_fields, 'field')}"
    return store, {at: reason for allele, at in position.items() if len(allele.fields) != n_fields}


def _filtered(
    markers: Sequence[Marker],
    store: Genotypes,
    summary: Summary,
    options: GenotypeOptions,
    source: str,
) -> dict[int, str]:
    call_rate, frequency, variance = summary
    quality = np.array([marker.quality for marker in markers])
    if isinstance(store, Dosages):
        # MaCH's estimate: poor imputation draws dosages towards their mean.
        binomial = np.maximum(2 * frequency * (1 - frequency), 1e-12)
        quality = np.where(np.isnan(quality), variance / binomial, quality)
    if options.min_quality and np.isnan(quality).all():
        checks.warn(
            "idle-option",
            f"{source} has neither dosages nor r² values, so --min-quality removed nothing.",
        )
    # The margin keeps a variant that is exactly at a limit.
    margin = 1e-7
    failures = {
        f"imputation r² below {options.min_quality:g}": quality < options.min_quality - margin,
        f"frequency below {options.min_frequency:g}": (
            np.minimum(frequency, 1 - frequency) < options.min_frequency - margin
        ),
        f"call rate below {options.min_call_rate:g}": call_rate < options.min_call_rate - margin,
        "the same in everyone": variance == 0,
        "no calls": call_rate == 0,
        FAILED: np.array([marker.failed for marker in markers], bool),
    }
    return {at: why for why, fails in failures.items() for at in np.flatnonzero(fails).tolist()}
