"""Which tests run on which designs. This file loads no simulator."""

import ast
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from qloom.errors import QloomError
from qloom.hw.design import CORE, ENGINE
from qloom.hw.engine.size import AWKWARD_ENGINES, Engine
from qloom.hw.parameters import AWKWARD_SIZES, Parameters, index_bits

_REFERENCE = Parameters(), Parameters(shared=True)


@dataclass(frozen=True)
class Case:
    """One simulation: some tests on one build of one module."""

    top: str
    parameters: Mapping[str, int]
    modules: Sequence[str]
    tests: Sequence[str]

    def replay(self, test: str) -> str:
        """The TEST that runs one of these tests on this build again."""
        if self.name in (case.name for case in cases(test)):
            return test
        return "sizes" if self.top == CORE else "engines"

    @property
    def name(self) -> str:
        return "-".join([self.top, *map(str, self.parameters.values())])


def _rows(actions: int, q_bits: int) -> dict[str, int]:
    return {"ACTIONS": actions, "ACTION_BITS": index_bits(actions), "Q_BITS": q_bits}


_ROWS = [_rows(1, 8), _rows(2, 9), _rows(5, 32), _rows(8, 18)]
_CORE_MODULES = [f"qloom_tb.tests.{name}" for name in ("learning", "streams", "control")]
_ENGINE_MODULES = ["qloom_tb.tests.networks"]

# test: (its module, the block, the parameters to sweep)
_BLOCKS: dict[str, tuple[str, str, list[dict[str, int]]]] = {
    "Lfsr": ("arithmetic", "lfsr", [{}]),
    "Multiply": (
        "arithmetic",
        "multiply",
        [{"A_BITS": a, "B_BITS": b} for a, b in [(2, 2), (18, 18), (19, 7), (5, 34), (35, 35)]],
    ),
    "Update": ("arithmetic", "update", [{"Q_BITS": bits} for bits in (2, 17, 18, 24, 32)]),
    "Sum": ("neurons", "sum", [{"N": n, "BITS": b} for n, b in [(1, 2), (5, 26), (16, 36)]]),
    "Requantise": ("neurons", "requantise", [{"SUM_BITS": bits} for bits in (27, 34, 48)]),
    "Tanh": ("neurons", "tanh", [{}]),
    "MaxTree": (
        "choosing",
        "max_tree",
        [
            {"N": n, "KEY_BITS": bits, "DATA_BITS": 7}
            for n, bits in [(1, 2), (2, 2), (3, 5), (8, 18), (13, 33)]
        ],
    ),
    "Egreedy": (
        "choosing",
        "egreedy",
        [{"ACTIONS": n, "ACTION_BITS": index_bits(n)} for n in (1, 2, 7, 64)],
    ),
    "Bootstrap": ("choosing", "bootstrap", _ROWS),
    "Policy": ("choosing", "policy", [row | {"FRESH": row["ACTION_BITS"] + 6} for row in _ROWS]),
    "Sampler": (
        "stored",
        "sampler",
        [
            {"COLUMNS": n, "SUCCESSOR_BITS": s, "Q_BITS": q}
            for n, s, q in [(2, 2, 8), (37, 5, 32), (512, 17, 18)]
        ],
    ),
    "Schedule": (
        "stored",
        "schedule",
        [{"SLOTS": n, "SLOT_BITS": index_bits(n)} for n in (1, 11, 32)],
    ),
}

GROUPS = {
    "core": "every core test, on the reference core",
    "actors": "every core test, on the reference core with actors",
    "sizes": "every core test, on the smallest cores, on odd ones and on lanes",
    "engine": "every engine test, on the reference engine",
    "engines": "every engine test, on the smallest engine and on odd ones",
    "blocks": "every block test, over its parameters",
    "all": "the groups above",
}


def tests(modules: Sequence[str]) -> list[str]:
    """The decorated classes in these modules' source."""
    paths = (Path(__file__).parents[1] / f"{module.replace('.', '/')}.py" for module in modules)
    nodes = (node for path in paths for node in ast.parse(path.read_bytes()).body)
    return [node.name for node in nodes if isinstance(node, ast.ClassDef) and node.decorator_list]


def names() -> list[str]:
    """All that TEST may be."""
    return [*GROUPS, *tests(_CORE_MODULES + _ENGINE_MODULES), *_BLOCKS]


def cases(wanted: str) -> list[Case]:
    """The simulations for a group or one test. Letter case and underscores do not matter."""
    name = next((name for name in names() if name.lower() == wanted.lower().replace("_", "")), None)
    if name is None:
        raise QloomError(f"there is no test {wanted!r}; choose from {', '.join(names())}")
    if name in ("all", "blocks"):
        parts = list(_BLOCKS) if name == "blocks" else list(GROUPS)[:-1]
        return [case for part in parts for case in cases(part)]
    if name in _BLOCKS:
        module, block, sweep = _BLOCKS[name]
        return [
            Case(f"qloom_{block}", parameters, [f"qloom_tb.tests.{module}"], [name])
            for parameters in sweep
        ]
    if name in ("engine", "engines", *(own := tests(_ENGINE_MODULES))):
        return [
            Case(ENGINE, size.verilog(), _ENGINE_MODULES, [name] if name in own else own)
            for size in (AWKWARD_ENGINES if name == "engines" else [Engine()])
        ]
    if name not in GROUPS:
        return [Case(CORE, size.verilog(), _CORE_MODULES, [name]) for size in _REFERENCE]
    sizes = {"core": _REFERENCE[:1], "actors": _REFERENCE[1:], "sizes": AWKWARD_SIZES}[name]
    on_chip = [module for module in _CORE_MODULES if not module.endswith("streams")]
    return [
        Case(
            CORE,
            size.verilog(),
            _CORE_MODULES,
            tests(on_chip if size.lanes > 1 else _CORE_MODULES),
        )
        for size in sizes
    ]
