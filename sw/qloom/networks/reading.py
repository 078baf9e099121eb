"""What may be exported as a network, and the check that it was read rightly."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from qloom.networks import normalising
from qloom.networks.network import Network, Reference
from qloom.networks.spaces import Observations
from qloom.networks.training import Training
from qloom.support.errors import QloomError
from qloom_model.arrays import Array

_NEEDS = {".onnx": "onnx", ".zip": "torch"}
_PICKLES = ".pt", ".pth", ".pkl", ".ckpt"
_CHECKED_ROWS = 200


class Read(NamedTuple):
    """A network, and what to check it against."""

    network: Network
    reference: Reference | None  # the original
    training: Training  # which is empty once the question of normalisation is settled


def is_network(policy: Any) -> bool:
    """Whether it is a network, a model that holds one, or the file of either. Refuses a pickle."""
    if isinstance(policy, str | os.PathLike):
        suffix = "" if Path(policy).is_dir() else Path(policy).suffix.lower()
        if suffix in _PICKLES:
            raise QloomError(
                f"{policy} is a pickle, which could run code; load it in Python and pass what it "
                "holds to qloom.export, or save it as ONNX or .npy"
            )
        return suffix in _NEEDS
    torch = sys.modules.get("torch")  # a module cannot exist without it
    modules = getattr(policy, "policy", None), policy
    return isinstance(policy, Network) or bool(
        torch and any(isinstance(one, torch.nn.Module) for one in modules)
    )


def read(
    policy: Any,
    like: Observations | None,
    normalize: Any = None,
    output: str | None = None,
    env_actions: spaces.Space[Any] | None = None,
) -> Read:
    """The policy as a network.

    `like` is what the data looks like, and `env_actions` the action space of an environment.
    """
    suffix = Path(policy).suffix.lower() if isinstance(policy, str | os.PathLike) else None
    if suffix and not find_spec(_NEEDS[suffix]):
        raise QloomError(f"reading {policy} needs {_NEEDS[suffix]}; install qloom's extra `deep`")
    if output is not None and suffix != ".onnx":
        raise QloomError("only an ONNX file has outputs to choose from; leave out the output")

    reference: Reference | None = None
    sign, training = None, Training()  # of VecNormalize
    if isinstance(policy, Network):
        network = policy
    elif suffix == ".onnx":
        from qloom.networks import from_onnx

        network, reference = from_onnx.read(Path(policy), like, output)
    elif suffix == ".zip":
        from qloom.networks import sb3_zip

        network, sign, training = sb3_zip.read(Path(policy), env_actions)
    elif hasattr(getattr(policy, "policy", policy), "squash_output"):
        from qloom.networks import from_sb3

        network, reference = from_sb3.read(policy)
        if normalize is None and hasattr(policy, "get_vec_normalize_env"):
            normalize = policy.get_vec_normalize_env()
        if hasattr(policy, "rollout_buffer") and policy._last_original_obs is not None:
            sign = normalising.KEPT_RAW
        training = Training.of_model(policy)
    else:
        from qloom.networks import from_torch

        if like is None:
            raise QloomError("a module does not say what it takes; give calibrate as one array")
        network, reference = from_torch.read(f"the {type(policy).__name__} module", policy, like)

    if normalize is None:
        if sign:
            raise normalising.lacking(network.name, sign)
        return Read(network, reference, training)
    if not (isinstance(normalize, bool | str) and normalize in (False, "none")):
        network, reference = normalising.normalised(network, reference, normalize)
    return Read(network, reference, Training())


def check(network: Network, reference: Reference, inputs: Array) -> None:
    """Refuse a network that does not act as the original does on some of these rows."""
    rows = inputs[np.unique(np.linspace(0, len(inputs) - 1, _CHECKED_ROWS).astype(int))]
    outputs, actions = network.outputs(rows), network.actions
    given = np.array([np.ravel(reference(row)) for row in rows])
    slack = 1e-3 * np.ptp(outputs, axis=0) + 1e-4 * np.abs(outputs).max(axis=0) + 1e-6
    if actions.counts:
        chosen = given if given.shape[1] == len(actions.counts) else actions.chosen(given)
        places = actions.starts + np.clip(chosen, 0, np.subtract(actions.counts, 1)).astype(int)
        best = np.maximum.reduceat(outputs, actions.starts, axis=1)
        wrong = best - np.take_along_axis(outputs, places, 1) > np.median(slack)
    else:
        wrong = ~(np.abs(given - outputs) <= slack)
    if wrong.any():
        raise QloomError(
            f"{network.name} differs from its dense layers on {wrong.any(axis=1).sum()} of "
            f"{len(rows)} observations; make it compute in float32, with no sampling, state or "
            "branch on its values"
        )
