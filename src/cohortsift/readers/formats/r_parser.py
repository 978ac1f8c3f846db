"""rdata's parser, with the few types that it lacks and that fitted models hold.

Objects are stored end to end, so a data frame can only be reached by parsing all that is before it.
"""

import re
from typing import Any

from rdata.parser import DEFAULT_ALTREP_MAP, RData, RObjectType, parse_data
from rdata.parser._parser import BYTECODE_SPECIAL_SET
from rdata.parser._xdr import ParserXDR

#: The types' numbers in R's serialize.c.
_RAW, _PACKAGE, _BASE_NAMESPACE, _UNBOUND = 24, 248, 250, 252
#: For each, a type that is stored alike. Nothing here looks at their values.
_STAND_INS = {
    _UNBOUND: RObjectType.GLOBALENV,
    _BASE_NAMESPACE: RObjectType.GLOBALENV,
    _PACKAGE: RObjectType.NAMESPACE,
    _RAW: RObjectType.CHAR,
}
_START = re.compile(rb"(RDX[23]\n)?X\n")


class _Parser(ParserXDR):
    _next: int | None = None

    def parse_int(self) -> int:
        held, self._next = self._next, None
        return super().parse_int() if held is None else held

    def parse_R_object(
        self, reference_list: Any = None, bytecode_rep_list: Any = None, info_int: int | None = None
    ) -> Any:
        # Within byte code, some types come with no flags.
        if info_int is None or RObjectType(info_int) not in BYTECODE_SPECIAL_SET:
            flags = self.parse_int()
            stand_in = _STAND_INS.get(flags & 0xFF)
            self._next = flags & ~0xFF | stand_in.value if stand_in else flags
        return super().parse_R_object(reference_list, bytecode_rep_list, info_int)


def parse(content: bytes) -> RData:
    """R saves in XDR unless it is told otherwise."""
    if start := _START.match(content):
        body = memoryview(content)[start.end() :]
        parser = _Parser(body, expand_altrep=True, altrep_constructor_dict=DEFAULT_ALTREP_MAP)
        return parser.parse_all()
    return parse_data(content)
