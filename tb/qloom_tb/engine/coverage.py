"""Cover points of the engine."""

from itertools import pairwise

import numpy as np
from pyuvm import uvm_subscriber

from qloom.hw.engine import tables
from qloom.hw.engine.size import MAX_LAYERS
from qloom_model.activations import ACTIVATIONS
from qloom_model.engine import HIGHEST_INPUT, LOWEST_INPUT
from qloom_model.requantise import HIGHEST, LOWEST
from qloom_tb.agents.items import Reset
from qloom_tb.cover import point
from qloom_tb.engine.scoreboard import Inference

_ENDS = "lowest", "highest"
_activation = point("layer.activation", ACTIVATIONS, ["hidden", "last", "into the argmax"])
_edge = point("layer.edge", ["inputs", "outputs"], ["fill a tile", "one over", "one short"])
_SIGNED = [name for name, one in ACTIVATIONS.items() if not (one.rectifies or one.lookup)]
_saturation = point("layer.saturation", _SIGNED, _ENDS)
_depth = point("network.layers", [1, 2, 3, MAX_LAYERS])
_first = point("network.first_steps", [1, 2, 3])
_room = point("network.fills", ["width", "steps", "tiles"])
_input = point("network.input", _ENDS)
_tie = point("network.tie", ["in a tile", "between tiles"])
_reset = point("network.reset", ["at rest", "in an observation"])


class EngineCoverage(uvm_subscriber):
    """Subscribes to the scoreboard."""

    def write(self, item: Inference | Reset) -> None:
        if isinstance(item, Reset):
            _reset("in an observation" if item.busy else "at rest")
            return
        (size, layers, argmax, values), widths = item, tables.widths(item.layers)
        _depth(len(layers))
        _first(size.needs(widths[:2])["steps"] * (len(layers) > 1))
        for name, used in size.needs(widths).items():
            _room(name * (used == getattr(size, name)))
        for end, code in zip(_ENDS, (LOWEST_INPUT, HIGHEST_INPUT), strict=True):
            _input(end * (code in values))
        for number, (layer, counts) in enumerate(zip(layers, pairwise(widths), strict=True), 1):
            last = "into the argmax" if argmax else "last"
            _activation(layer.activation, last if number == len(layers) else "hidden")
            for side, count, tile in zip(
                ("inputs", "outputs"), counts, (size.columns, size.rows), strict=True
            ):
                edges = {0: "fill a tile", 1: "one over", tile - 1: "one short"}
                _edge(side, tile > 2 and edges.get(count % tile))
            values = layer(values)[0]
            for end, code in zip(_ENDS, (LOWEST, HIGHEST), strict=True):
                _saturation(layer.activation, end * (code in values))
        if argmax and len(best := np.flatnonzero(values == values.max()) // size.rows) > 1:
            _tie("in a tile" if best[0] == best[1] else "between tiles")
