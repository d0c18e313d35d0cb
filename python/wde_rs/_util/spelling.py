"""Mathematical text where the encoding lacks its symbols: Δχ² = −7 becomes Deltachi^2 = -7."""

import codecs
import unicodedata

ERRORS = "wde_rs.spell"  # the name of the handler, for `str.encode` and for streams

_SPELT = {"−": "-", "–": "-", "±": "+/-", "×": "x", "·": "*", "≤": "<=", "≥": ">=", "→": "->"}
_SPELT |= {"²": "^2", "³": "^3", "⁴": "^4", "⁻": "^-", "ᵀ": "^T", "½": "1/2", "′": "'"}
_SPELT |= {"∞": "inf", "√": "sqrt", "∂": "d", "µ": "u", "Λ": "Lambda", "λ": "lambda"}
_SPELT |= {"\N{COMBINING CIRCUMFLEX ACCENT}": "hat", "\N{COMBINING MACRON}": "bar"}


def _spelt(character: str) -> str:
    if character in _SPELT:
        return _SPELT[character]
    name = unicodedata.name(character, "").split()
    if name[:1] == ["GREEK"] and len(name) == 4:
        return name[-1].title() if character.isupper() else name[-1].lower()
    unaccented = unicodedata.normalize("NFKD", character).encode("ascii", "ignore")
    return (unaccented or character.encode("ascii", "backslashreplace")).decode()


def _spell(error: UnicodeError) -> tuple[str, int]:
    if not isinstance(error, UnicodeEncodeError):
        raise error
    return "".join(map(_spelt, error.object[error.start : error.end])), error.end


codecs.register_error(ERRORS, _spell)
