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
INDEX = r"|unnamed\d+|index|idx|id|level\d"
STATE = r"(current)?(states?|obs|observation)(?!.*(val|visit|count)).*"
CORNER = "s|obs|states?(id|idx|index|name|actions?)?|actions?(states?)?"
TITLE = (  # searched for in a whole row
    r"q.?(table|learning)|\b(table|trained|results?|episodes|run \d|seed|(19|20)\d\d)\b|[:=]"
    r"|\w \w+ \w"
)
STATE_PART = (
    r"[xyzij]|s\d|row|col|column|[xy]?(pos|position|vel|velocity)[xy]?|angle|theta|.*bin"
    "|player.*|dealer.*|.*ace|(agent|grid|cell)(x|y|row|col)"
)
ACTION = r"left|right|up|down|north|south|east|west|hit|stick|stand|(a|q|act|action)\d+"
NO_ACTION = (
    "(best|greedy|optimal|chosen|max|argmax)(a|action|q|q?value)?|policy|pi|action|[qv]|qmax"
    "|(q|state)?values?|total|sum|mean|average|rewards?|episodes?|epsilon|alpha|gamma|done|termina.*"
    rf"|(n|num|total)?(visit.*|count|updates)|.*(visits|counts)|(n|counts?)({ACTION}|\d+)"
)


def role(name: str) -> str | None:
    """The role that a column's name gives it."""
    return next((role for role, pattern in ROLES.items() if matches(pattern, name)), None)


def are_columns(keys: Iterable[str]) -> bool:
    """Whether the keys of a dict name a table's columns, and not its states."""
    found = set(map(plain, keys))
    return bool(found & {"state", "states"} or ("action" in found and found & {"q", "reward"}))
