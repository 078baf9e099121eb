"""A network's codes at one width of weight, with scales and roundings chosen from data."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

from qloom.bundle.network.scales import Scales
from qloom.networks.network import ACTIVATIONS, Layer, Network
from qloom_model import tanh
from qloom_model.arrays import Array
from qloom_model.engine import Dense, dense
from qloom_model.requantise import BIAS_BITS, GUARD, HIGHEST

_HEADROOM = 4  # a neuron's least range, over that of its calibration data
_ZOOM = 16  # the most that close choices gain in resolution, by letting clear ones saturate
_FIXED = {  # for an activation that sets them, the scales before and after it
    "tanh": (2.0**-tanh.FRACTION_IN, 2.0**-tanh.FRACTION_OUT),
    "clip": (2.0**-tanh.FRACTION_OUT,) * 2,
}
_MOST_BIAS, _MOST_SHIFT = (1 << BIAS_BITS - 1) - 1, 48
_DAMPING = 0.01  # how little the rounding trusts inputs to move together as they did in the data
_TINY = 1e-100


@dataclass(frozen=True)
class Quantised:
    """The codes, and their meanings: of the inputs, and then of each layer's outputs."""

    layers: tuple[Dense, ...]
    scales: tuple[Scales, ...]


def prepared(network: Network, rows: Array, extremes: Array) -> Network:
    """A network that acts alike, and spends no range on what cannot change its action."""
    layers, values = list(network.layers), np.clip(rows, network.low, network.high)
    for at, layer in enumerate(layers):
        if layer.activation == "clip":
            layers[at], gain, offset = _narrowed(
                layer, values, _widened(layer.sums(extremes), at + 1)
            )
            if at + 1 < len(layers):
                layers[at + 1] = layers[at + 1].after(gain, offset)
            elif network.actions.counts:
                layers[at] = layer  # whose outputs are compared, and so must keep one scale
            else:
                offset = network.offset + network.gain * offset
                network = replace(network, gain=network.gain * gain, offset=offset)
        before, values, extremes = values, layers[at](values), layers[at](extremes)
    if network.actions.counts and layers[-1].activation == "none":
        layers[-1] = _centred(layers[-1], network.actions.counts, before)
    return replace(network, layers=tuple(layers))


def quantise(
    network: Network, inputs: Scales, rows: Array, extremes: Array, bits: int
) -> Quantised:
    """Layer by layer, each on the codes that the layers before it really give.

    The weights are rounded to suit `rows`, and no neuron saturates on `extremes`.
    """
    exact, codes = np.clip(rows, network.low, network.high), inputs.input_codes(rows)
    layers, scales = list[Dense](), [inputs]
    for number, layer in enumerate(network.layers, 1):
        sums, groups = layer.sums(exact), network.actions.counts * (number == len(network.layers))
        far, extremes = _widened(layer.sums(extremes), number), layer(extremes)
        fixed, after = _layer(layer.after(*scales[-1]), codes, sums, far, groups, bits)
        layers.append(fixed)
        scales.append(after)
        exact, codes = ACTIVATIONS[layer.activation](sums), dense(fixed, codes)[0]
    return Quantised(tuple(layers), tuple(scales))


def _narrowed(layer: Layer, inputs: Array, far: Array) -> tuple[Layer, Array, Array]:
    """A clip with no bound far beyond its data, and the gain and offset that give the old one."""
    middle, reach = _range(layer.sums(inputs), far)
    low, high = np.clip([middle - reach, middle + reach], -1, 1)
    gain, offset = np.where(high > low, [(high - low) / 2, (high + low) / 2], [[1], [0]])
    return Layer(layer.weights / gain[:, None], (layer.bias - offset) / gain, "clip"), gain, offset


def _centred(layer: Layer, groups: tuple[int, ...], inputs: Array) -> Layer:
    """Without what the outputs of a group share, such as a state's value among Q values."""
    cuts = np.cumsum(groups)[:-1]
    weights = np.concatenate([part - part.mean(axis=0) for part in np.split(layer.weights, cuts)])
    rivals = _rivals(inputs @ weights.T + layer.bias, groups)
    return Layer(weights, layer.bias - np.repeat(rivals.mean(axis=(1, 2)), groups))


def _rivals(sums: Array, groups: tuple[int, ...]) -> Array:
    """By group and row: the second largest, and the largest."""
    parts = np.split(sums, np.cumsum(groups)[:-1], axis=1)
    return np.array([np.sort(part, axis=1)[:, [-min(2, part.shape[1]), -1]] for part in parts])


def _widened(sums: Array, number: int) -> Array:
    """With a margin for what the search for extremes missed, which grows with the layer's depth."""
    middle = (sums.min(axis=0) + sums.max(axis=0)) / 2
    return np.asarray(middle + (sums - middle) * (0.9 + 0.15 * number))


def _range(sums: Array, far: Array) -> tuple[Array, Array]:
    """The middle of the room that each column needs, and how far from it the room reaches."""
    middle, reach = (sums.min(axis=0) + sums.max(axis=0)) / 2, _HEADROOM * np.ptp(sums, axis=0) / 2
    low, high = (
        np.minimum(middle - reach, far.min(axis=0)),
        np.maximum(middle + reach, far.max(axis=0)),
    )
    return (low + high) / 2, (high - low) / 2


def _layer(
    layer: Layer, codes: Array, sums: Array, far: Array, groups: tuple[int, ...], bits: int
) -> tuple[Dense, Scales]:
    """`layer` takes codes, and `sums` are what it should give for these before its activation.

    `far` are its sums for the extreme rows.
    """
    most = (1 << bits - 1) - 1
    finest = np.abs(layer.weights).max(axis=1) / most
    middle, reach = _range(sums, far)
    offset = middle * (layer.activation == "none" and not groups)
    if layer.activation == "relu":
        reach = np.maximum(middle + reach, reach / _HEADROOM)
    for_bias = np.abs(layer.bias - offset) * 2 ** (GUARD + 1) / _MOST_BIAS
    activation = layer.activation
    if groups and activation == "none":
        # Only an output that has a close rival must not saturate, so "clip" counts none.
        second, best = _rivals(sums, groups).T
        far_second, far_best = _rivals(far, groups).T
        contested = max(second.max(), -best.min(), np.abs(best).max() / _ZOOM)
        contested = max(_HEADROOM * contested, far_second.max(), -far_best.min())
        reach, activation = np.full_like(reach, contested), "clip"
        for_bias *= np.vstack([sums, far]).max(axis=0) >= second.min()  # unless it is ruled out
    wanted = np.maximum(np.maximum(reach / HIGHEST, for_bias), _TINY)

    if layer.activation in _FIXED or groups:
        # The output's scale is given, so the weights' step gives way to make the shift whole.
        common = max(wanted.max(), finest.max())
        scale, after = (
            np.full_like(reach, one) for one in _FIXED.get(layer.activation, [common] * 2)
        )
        shift = np.clip(np.floor(np.log2(scale / np.maximum(finest, _TINY))), 0, _MOST_SHIFT)
    else:
        # The next layer takes up any scale, so here the weights fill their range.
        finest = np.maximum(finest, wanted / 2**_MOST_SHIFT)
        shift = np.maximum(np.ceil(np.log2(wanted / finest)), 0)
        scale = after = finest * 2**shift

    step = scale / 2**shift
    weights = _rounded(layer.weights / step[:, None], codes, most)
    # The bias takes up the mean of every error so far, and half a code makes the floor a rounding.
    bias = (sums.mean(axis=0) - step * (weights @ codes.mean(axis=0)) - offset) / scale + 0.5
    bias = np.clip(np.rint(bias * 2**GUARD), -_MOST_BIAS, _MOST_BIAS)
    fixed = Dense(weights, bias.astype(np.int64), shift.astype(np.int64), activation)
    return fixed, Scales(after, offset)


def _rounded(weights: Array, inputs: Array, most: int) -> Array:
    """Round a column at a time, and let the later columns make up for its error on these inputs.

    This is the method of Frantar and others, "GPTQ" (2022), with the liveliest inputs first.
    """
    spread = np.atleast_2d(np.cov(inputs, rowvar=False))
    order = np.argsort(-spread.diagonal(), kind="stable")
    damping = _DAMPING * spread.diagonal().mean() + 1
    hessian = spread[np.ix_(order, order)] + damping * np.eye(len(order))
    carried = linalg.cholesky(linalg.inv(hessian))
    rounded, errors = np.empty(weights.shape, np.int64), np.empty(weights.T.shape)
    for at, column in enumerate(order):
        wanted = weights[:, column] - carried[:at, at] @ errors[:at]
        rounded[:, column] = np.clip(np.rint(wanted), -most, most)
        errors[at] = (wanted - rounded[:, column]) / carried[at, at]
    return rounded
