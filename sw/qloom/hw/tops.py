"""The modules and the ports of each top that a bundle wraps. A test checks them against Yosys."""

from collections.abc import Mapping
from typing import NamedTuple

from qloom.hw.design import CORE, ENGINE, LOOKUP
from qloom_model.engine import INPUT_BITS

_COMMON = "delay fifo max_tree rom table window"
_MODULES = {
    LOOKUP: f"{_COMMON} lookup",
    # A bundle's core has learners, so the actors' modules are left out.
    CORE: f"""{_COMMON} agent axil backup bank bootstrap control core egreedy episode episode_regs
        greedy lane lane_regs learners lfsr multiply policy progress progress_regs q_tables random
        random_regs regs router rule_decoder sampler saturate schedule schedule_regs sequencer
        slot_word streams transfer update""",
    ENGINE: f"""{_COMMON} argmax array axil copy count countdown dot engine engine_regs host
        multiply requantise results row steps sum tanh values""",
}


class Port(NamedTuple):
    """One port of a top."""

    name: str
    output: bool
    bits: int = 1


def modules(top: str) -> list[str]:
    """The top, and every module that it instantiates at any depth."""
    return [f"qloom_{name}" for name in _MODULES[top].split()]


def ports(top: str, parameters: Mapping[str, int]) -> list[Port]:
    """In the order in which the top declares them."""
    clock = [Port("aclk", False), Port("aresetn", False)]
    if top == LOOKUP:
        return clock + _channel("s_axis_t", False, data=32) + _channel("m_axis_t", True, data=64)
    bus = _channel("s_axi_aw", False, addr=26) + _channel("s_axi_w", False, data=32, strb=4)
    bus += _channel("s_axi_b", True, resp=2) + _channel("s_axi_ar", False, addr=26)
    bus += _channel("s_axi_r", True, data=32, resp=2)
    if top == ENGINE:
        inputs = _channel("s_axis_t", False, data=INPUT_BITS * parameters["COLUMNS"])
        return clock + bus + inputs + _channel("m_axis_t", True, data=32, last=1)
    streams = _channel("m_axis_t", True, data=32, id=8) + _channel("s_axis_t", False, data=64, id=8)
    return [*clock, Port("irq", True), *bus, *streams]


def _channel(prefix: str, output: bool, **widths: int) -> list[Port]:
    """An AXI channel's payload, and its handshake."""
    sent = [Port(prefix + name, output, bits) for name, bits in (widths | {"valid": 1}).items()]
    return [*sent, Port(f"{prefix}ready", not output)]
