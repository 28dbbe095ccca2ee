"""What the text of one cell can mean."""

import re

MISSING = ["", "na", "n/a", "nan", "null", "none", "#n/a", "<na>", "?"]
#: For each decimal mark, a pattern for what may stand between thousands.
GROUPING = {".": "[,' \u00a0\u202f]", ",": "[.' \u00a0\u202f]"}
#: Two or more numbers in brackets.
LIST = re.compile(r"[\[{]\s*(?:[-+.]*\d|np\.|nan)[-+.\w()]*[,\s][-+.,\w()\s]*[\]}]")


def number_pattern(decimal: str) -> str:
    """A number with this decimal mark, perhaps with the other mark or spaces between thousands."""
    mark, group = re.escape(decimal), GROUPING[decimal]
    whole = rf"(?:\d+|[1-9]\d{{0,2}}(?:{group}\d{{3}})+)"
    return rf"[-+−]?(?:(?:{whole}(?:{mark}\d*)?|{mark}\d+)(?:e[-+−]?\d+)?|inf|infinity)"


_ANY_NUMBER = re.compile(f"{number_pattern('.')}|{number_pattern(',')}", re.IGNORECASE)


def is_number(cell: str) -> bool:
    return _ANY_NUMBER.fullmatch(cell) is not None


def is_word(cell: str) -> bool:
    return cell.lower() not in MISSING and not is_number(cell)
