"""A Network from a Stable-Baselines3 model.zip: its JSON and its tensors, and no pickled field."""

import io
import json
import re
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import nn

from qloom.mdp.files.options import MAX_BYTES, check_file
from qloom.networks import from_sb3, masks, normalising
from qloom.networks.from_sb3 import Family
from qloom.networks.network import Network
from qloom.networks.operations import MODULES, unsupported
from qloom.networks.spaces import Observations
from qloom.networks.training import Training
from qloom.support.errors import QloomError, users_code

_FAMILIES = {f"stable_baselines3.{key}.policies": one for key, one in from_sb3.FAMILIES.items()}
_IN_PYTHON = "load the model in Python, and pass it to qloom.export"
_NUMBER = r"-?(?:inf|\d+\.?\d*(?:e[-+]?\d+)?)"


def read(path: Path, env_actions: spaces.Space[Any] | None) -> tuple[Network, str | None, Training]:
    """The network, any clear sign that it was trained under VecNormalize, and its record.

    The file has its action bounds only as NumPy printed them, so `env_actions` must agree.
    """
    check_file(path)
    with users_code(f"{path} is damaged, or no Stable-Baselines3 model", "save it again"):
        with zipfile.ZipFile(path) as archive:
            data = json.loads(_member(archive, "data"))
            tensors = _tensors(path, _member(archive, "policy.pth"))
        family = _family(path, data, tensors)
        options, training = data.get("policy_kwargs") or {}, Training.of_json(data)
        observations = Observations.of_space(_space(path, data["observation_space"], False))
        space = _space(path, data["action_space"], True)
        layers = _layers(path, family, options, tensors)
        most = options.get("clip_mean", 2)
        if family is from_sb3.SAC and data.get("use_sde") and most > 0:
            layers.append(nn.Hardtanh(-most, most))

    if isinstance(space, spaces.Box) and isinstance(env_actions, spaces.Box):
        ours, theirs = (np.array([one.low, one.high]) for one in (space, env_actions))
        if ours.shape == theirs.shape and not np.allclose(ours, theirs, rtol=1e-6, atol=1e-8):
            raise QloomError(
                f"{path} has actions in {space}, and the environment in {env_actions}; give the "
                f"one that it was trained in, or {_IN_PYTHON}"
            )

    def body(inputs: Any) -> torch.Tensor:
        parts = inputs.values() if isinstance(inputs, dict) else [inputs]
        outputs: torch.Tensor = layers(torch.cat([part.reshape(1, -1) for part in parts], dim=1))
        return outputs

    squash = family in (from_sb3.SAC, from_sb3.TD3) or bool(options.get("squash_output"))
    network = from_sb3.with_actions(str(path), layers, body, observations, space, squash, squash)
    if family is from_sb3.ACTOR_CRITIC and data.get("_last_original_obs") is not None:
        return network, normalising.KEPT_RAW, training
    near = [path.parent, *(one for one in path.parent.glob(f"{path.stem}*") if one.is_dir())]
    beside = (one for folder in near for one in folder.glob("*.pkl"))
    signs = (f"{one} lies beside it" for one in beside if re.search("vec_?norm", one.name.lower()))
    return network, next(signs, None), training


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if (size := archive.getinfo(name).file_size) > MAX_BYTES:
        raise QloomError(
            f"{archive.filename}: {name} unpacks to {size:,} bytes, {size - MAX_BYTES:,} too many; "
            "train a smaller network"
        )
    return archive.read(name)


def _tensors(path: Path, stored: bytes) -> dict[str, torch.Tensor]:
    try:
        return dict(torch.load(io.BytesIO(stored), map_location="cpu", weights_only=True))
    except Exception as error:  # its own message would advise turning the protection off
        raise QloomError(f"the weights in {path} are not plain tensors; save it again") from error


def _family(path: Path, data: Mapping[str, Any], tensors: Mapping[str, torch.Tensor]) -> Family:
    """Refuses a policy whose code, or whose feature extractor's, is not in the file."""
    module = data["policy_class"]["__module__"]
    if any("lstm" in key for key in tensors):
        raise unsupported(path, "LSTM", "train one with no memory")
    if any("features_extractor" in key and one.ndim == 4 for key, one in tensors.items()):
        raise unsupported(path, "Conv2d", "train an MlpPolicy")
    if "maskable" in module:
        raise masks.trained_with(str(path))
    if module not in _FAMILIES:
        raise QloomError(f"{path} has a policy class from {module}; {_IN_PYTHON}")
    extractor = (data.get("policy_kwargs") or {}).get("features_extractor_class", "")
    if extractor and not re.search(r"stable_baselines3.*\.(Flatten|Combined)Extractor'", extractor):
        raise QloomError(f"{path} has the feature extractor {extractor}; {_IN_PYTHON}")
    return _FAMILIES[module]


def _layers(
    path: Path, family: Family, options: Mapping[str, Any], tensors: Mapping[str, torch.Tensor]
) -> nn.Sequential:
    named = options.get("activation_fn", f"<class 'torch.nn.{family.activation}'>")
    activation = named.strip("<'>").split(".")[-1]
    if not (named.startswith("<class 'torch.nn.") and activation in MODULES):
        raise unsupported(path, activation, f"train with {' or '.join(MODULES)}")
    layers = nn.Sequential()
    for prefix in filter(None, ("mlp_extractor.shared_net", family.hidden, family.head)):
        for key, weights in tensors.items():
            if re.fullmatch(rf"{re.escape(prefix)}(\.\d+)?\.weight", key):
                dense = nn.Linear(1, 1, device="meta")  # which draws no random numbers
                dense.weight = nn.Parameter(weights)
                dense.bias = nn.Parameter(tensors[key.removesuffix("weight") + "bias"])
                layers.extend([dense, getattr(nn, activation)()])
    del layers[-1]
    return layers


def _space(path: Path, stored: Mapping[str, Any], bounded: bool) -> spaces.Space[Any]:
    """From the text that is stored beside its pickle. An observation's bounds do not matter."""
    kind = stored[":type:"].strip("'>").split(".")[-1]
    if kind == "Dict":
        parts = re.findall(
            r"'([^']*)'[:,] (\w+)\((.*?)\)\)?(?=, \(?'|\]?\)?\}?\)?$)", stored["spaces"], re.DOTALL
        )
        return spaces.Dict([(key, _space(path, _described(*part), False)) for key, *part in parts])
    shape = tuple(stored.get("_shape", stored.get("shape", ())))
    if kind == "Discrete":
        return spaces.Discrete(int(stored["n"]))
    if kind == "MultiDiscrete":
        return spaces.MultiDiscrete(_numbers(stored["nvec"]))
    if kind == "MultiBinary":
        return spaces.MultiBinary(shape)
    if kind != "Box":
        raise QloomError(f"{path} has a {kind} space; use flat numbers")
    if stored["dtype"] == "uint8" and len(shape) == 3 and "255" in stored.get("high", "255"):
        raise QloomError(f"{path} takes images; use flat numbers")
    if not bounded:
        return spaces.Box(-np.inf, np.inf, shape)
    low, high = (_numbers(stored[end]).astype(stored["dtype"]) for end in ("low", "high"))
    return spaces.Box(low.reshape(shape), high.reshape(shape), dtype=low.dtype)


def _described(kind: str, arguments: str) -> dict[str, Any]:
    """What a space stores, from its `repr`."""
    sizes = re.findall(r"\(([\d, ]*)\), (\w+)$", arguments)[0] if kind == "Box" else (arguments, "")
    counts = sizes[0].partition("start")[0]
    shape = _numbers(counts).astype(int).tolist()
    return {
        ":type:": kind,
        "_shape": shape,
        "dtype": sizes[1],
        "n": counts.split(",")[0],
        "nvec": counts,
    }


def _numbers(text: str) -> Any:
    return np.array(re.findall(_NUMBER, text), float)
