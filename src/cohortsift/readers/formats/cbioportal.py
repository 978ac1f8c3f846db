"""cBioPortal's clinical files: commented rows of labels, descriptions and types, then the names."""

from cohortsift.cohort import Kind
from cohortsift.readers.sheet import Field

_TYPES = {"STRING", "NUMBER", "BOOLEAN"}


def commented_header(records: list[list[str]]) -> tuple[int, list[Field]] | None:
    """The position of the names, and what the rows above say of each column."""
    top = next((at for at, each in enumerate(records) if each and each[0][:1] not in ("#", "")), 0)
    above = [[each[0].lstrip("# "), *each[1:]] for each in records[:top] if any(each)]
    above = [each for each in above if len(each) == len(records[top])]
    types = next((each for each in above if {*map(str.upper, each)} <= _TYPES), None)
    if types is None:
        return None
    # A description may be a paragraph, so the label is the wording.
    labels = above[0] if above[0] is not types else [""] * len(types)
    return top, [
        Field(label or None, Kind.NUMERIC if kind.upper() == "NUMBER" else None)
        for label, kind in zip(labels, types, strict=True)
    ]
