"""What people call their columns, as patterns for `matches`."""

from collections.abc import Iterable

from qloom.support.tables.table import matches, plain

# The roles in a table that has a row for each outcome, or for each state and action.
ROLES = {
    "state": "(id)?(s|st|states?|obs|observations?)(from|id|idx|index|name|t)?"
    "|(from|source|src|origin)(state)?|(cur|curr|current|start|old|prev|previous)state",
    "action": "(id)?(a|act|actions?|decision|control)(id|idx|index|name|taken)?",
    "next_state": "(id)?(s|state|obs|observation)(to|next|prime|new|p|2|t1)(id)?"
    "|ns|(next|new)(s|states|obs|observations?)|(end|resulting)state"
    "|(to|next|new|successor|succ|target|dest|dst|destination)(state)?(id)?",
    "probability": "(trans|transition)?(p|pr|probs?|proba|probabilit(y|ies)|chance|likelihood)",
    "reward": "(immediate|expected)?(r|rew|rewards?|payoff)",
    "cost": "(immediate|expected|step|stage)?costs?",
    "truncated": ".*trunc.*|timeouts?",
    "terminated": "(is|episode)?(term|dones?|ends?|ended|final|finished)(flag|state)?"
    "|(?!.*(reward|cost|obs|non|not)).*(termina|absorbing).*|(game|episode)over|endofepisode"
    "|(is|at|reached)goal|goalreached",
    "gamma": "gamma|γ|discount(factor)?",
    "start": "(is)?(start|init|initial)(state)?(p|prob|probability|dist|distribution|weight)?"
    "|d0|p0|mu0",
    "count": "counts?|freq|frequency|occurrences",
    "episode": "(ep|episode|trajectory)(id|idx|index|no|number)?",
    "step": "(time)?step|t",
    "value": "q|q?val(ue)?s?|qsa|actionvalue",
}
MONEY = ".*(reward|cost|penalt|bonus|profit|revenue|payoff|loss|utility|fee).*"
INDEX = r"|unnamed\d+|index|idx|id|level\d"
STATE = r"(current)?(states?|obs|observation)(?!.*(val|visit|count)).*"
CORNER = f"{ROLES['state']}|{STATE}|{INDEX}|actions?(states?)?"
STATE_PART = (
    r"[xyzij]|s\d|row|col|column|[xy]?(pos|position|vel|velocity)[xy]?|angle|theta|.*bin"
    "|player.*|dealer.*|.*ace|(agent|grid|cell)(x|y|row|col)"
)
ACTION = r"left|right|up|down|north|south|east|west|hit|stick|stand|(a|q|act|action)\d+"
REMARK = (
    "(n|num|total)?(visited|visitcount|count|updates)|.*(visits|counts)"
    rf"|(n|visits?|counts?)({ACTION}|\d+)|notes?|comments?|remarks?|description"
)
UNUSED = f"{INDEX}|(next|new).*|(total|cum|sum|episode|mean|avg|average).*"  # in a log
SUMMARY = (
    "(best|greedy|optimal|chosen|max|argmax)(a|action|q|q?value)?|policy|pi|action|[qv]|qmax"
    "|(q|state)?values?|total|sum|mean|average|rewards?|episodes?|epsilon|alpha|gamma|done|termina.*"
)
TOTAL = "(grand)?totals?|sum|mean|average"
TITLE = r"q.?(table|learning)|\b(table|trained|results?|episodes|run \d|seed|(19|20)\d\d)\b|[:=]"
TITLE += r"|\w \w+ \w"


def role(name: str) -> str | None:
    """The role that a column's name gives it."""
    return next((role for role, pattern in ROLES.items() if matches(pattern, name)), None)


def are_columns(keys: Iterable[str]) -> bool:
    """Whether the keys of a dict name a table's columns, and not its states."""
    found = set(map(plain, keys))
    return bool(found & {"state", "states"} or ("action" in found and found & {"q", "reward"}))
