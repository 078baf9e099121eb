"""The learners on problems with known answers, and training that is stopped and resumed."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from qloom import QloomError
from qloom.resuming import Checkpoints
from qloom.rl import networks, ppo, td3
from qloom.rl.chain import Chain
from qloom.rl.evolution import Evolution
from qloom.rl.learner import Adam, Learner
from qloom.stacks import jbspa, uav
from qloom.stacks.jbspa import ddpg
from qloom.stacks.jbspa.env import Radars
from qloom.stacks.jbspa.radar import kalman
from qloom.study import session


class Errands:
    """Two agents are each shown a number, and paid a step later for how near they came to it."""

    steps = 2

    def reset(self, count, rng):
        self.goals, self.miss = rng.uniform(-0.7, 0.7, (count, 2, 1)), None
        return np.concatenate([self.goals, 0 * self.goals], 2, dtype=np.float32)

    def step(self, actions):
        late = self.miss is not None
        if not late:  # a switch is to show the number's sign
            self.miss = np.abs(actions[..., :1] - self.goals)
            self.miss += (actions[..., 1:] * self.goals < 0).sum(axis=2, keepdims=True)
        seen = np.concatenate([self.miss, 0 * self.miss + 1], 2, dtype=np.float32)
        return seen, -self.miss[..., 0] * late, np.full(len(actions), late)

    def figures(self):
        return {}


def taught(make, outputs, last=None):
    with networks.on_device():
        torch.manual_seed(0)
        actor = networks.mlp([2, 32, outputs], nn.Tanh)
        actor = actor.append(last()) if last else actor
        learner = make(actor)
        for number in range(learner.rounds):
            learner.run(number, np.random.default_rng(number))
    return networks.caller(actor)(np.array([[-0.5, 0], [0.4, 0]]))


@pytest.mark.parametrize("twin", [False, True])
def test_td3_and_ddpg_learn_from_a_delayed_reward(twin):
    recipe = td3.Recipe(60, 32, 10, twin, rate=5e-3, tau=0.05, noise=0.3, batch=64, memory=2000)
    found = taught(lambda actor: td3.TD3(Errands(), actor, [32, 32], recipe), 1, nn.Tanh)
    assert found[:, 0] == pytest.approx([-0.5, 0.4], abs=0.15)


def test_ppo_learns_a_move_and_a_switch():
    recipe = ppo.Recipe(60, 128, 1, batch=256, rate=1e-2)
    found = taught(lambda actor: ppo.PPO(Errands(), actor, [32], recipe), 2)
    assert found[:, 0] == pytest.approx([-0.5, 0.4], abs=0.1)
    assert found[0, 1] < -2 < 2 < found[1, 1]


def test_evolution_fits_a_function():
    rows = np.c_[np.linspace(-1, 1, 9), np.zeros(9)]

    def trial(members, count, _):
        return np.square(members(np.tile(rows, (count, 1, 1)))[..., 0] + rows[:, 0]).mean(axis=1)

    found = taught(lambda actor: Evolution(actor, trial, 150, 16, 0.02, 0.03), 1)
    assert found[:, 0] == pytest.approx([0.5, -0.4], abs=0.06)


def test_advantages_stop_at_a_termination_and_bootstrap_at_the_end():
    rewards = np.array([1.0, 2, 3])
    values = np.array([4.0, 5, 6, 7])
    discounts = np.array([0.5, 0, 0.5])
    assert ppo.estimated(rewards, values, discounts, 1).tolist() == [1 + 1 - 4, 2 - 5, 3 + 3.5 - 6]


def gradient_of(loss, module, *more):
    return torch.cat(
        [one.ravel() for one in torch.autograd.grad(loss, [*module.parameters(), *more])]
    )


@pytest.mark.parametrize("kind", [nn.ReLU, nn.Tanh])
def test_a_chain_has_autograds_gradients(kind):
    layers = networks.mlp([5, 7, 6, 2], kind).append(nn.Tanh())
    rows = torch.randn(9, 5, requires_grad=True)
    adam, slope = Adam(layers.parameters(), 0), torch.randn(9, 2)
    chain, expected = Chain(layers, adam), gradient_of((layers(rows) * slope).sum(), layers, rows)
    with torch.no_grad():
        torch.testing.assert_close(chain(rows), layers(rows))
        by_inputs = chain.back(slope, slice(1, 3))
        chain.back(slope)
    torch.testing.assert_close(adam.gradient, expected[:-45])
    torch.testing.assert_close(by_inputs, expected[-45:].view(9, 5)[:, 1:3])


def test_ppos_gradient_is_that_of_the_clipped_objective():
    torch.manual_seed(0)
    actor = networks.mlp([2, 8, 3])
    learner = ppo.PPO(Errands(), actor, [4], ppo.Recipe(1, 1, 1, rate=0, entropy=0.3))
    views = torch.randn(99, 4)
    moves = torch.randn(99, 2)
    switches = torch.randn(99).sign()
    before, advantages = torch.randn(2, 99)
    gauss = torch.distributions.Normal(actor(views[:, :2])[:, :2], learner._log_spread.exp())
    coin = torch.distributions.Bernoulli(logits=actor(views[:, :2])[:, 2])
    now = gauss.log_prob(moves).sum(1) + np.log(2 * np.pi) + coin.log_prob((switches + 1) / 2)
    before = now.detach() + 0.3 * before
    ratios = (now - before).exp()
    gain = torch.minimum(ratios * advantages, ratios.clamp(0.8, 1.2) * advantages)
    loss = -(gain + 0.3 * (gauss.entropy().sum(1) + coin.entropy())).mean()
    expected = gradient_of(loss, actor, learner._log_spread)
    with torch.no_grad():
        learner._update(views, torch.stack([*moves.T, switches, before, advantages, advantages]))
    torch.testing.assert_close(learner._steer.gradient, expected * min(1, 0.5 / expected.norm()))


def test_ddpgs_gradient_goes_through_the_three_heads():
    scenario = jbspa.Scenario()
    actor, seen = ddpg.Actor(scenario, 8), torch.randn(9, 72)
    envs = Radars(scenario, kalman(1), ddpg.wishes)
    learner = td3.TD3(envs, actor, [], td3.Recipe(1, 1, 1, rate=0))
    weights = learner._judge.flat[72:93]  # the critic is linear
    expected = gradient_of(-(actor(seen) @ weights).mean(), actor)
    with torch.no_grad():
        learner._improve(seen, None)
    torch.testing.assert_close(learner._steer.gradient, expected)


def test_the_flat_adam_is_torchs():
    ours, theirs, rows = networks.mlp([3, 4, 2]), networks.mlp([3, 4, 2]), torch.randn(9, 3)
    theirs.load_state_dict(ours.state_dict())
    flat, usual = Adam(ours.parameters(), 0.01), torch.optim.Adam(theirs.parameters(), 0.01)
    for _ in range(5):
        flat.minimise(ours(rows).square().sum(), most=0.1)
        usual.zero_grad()
        theirs(rows).square().sum().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), 0.1)
        usual.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


QUICK = {
    jbspa: {"frames": 6, "judged_from": 2, "lstm_rounds": 2, "best_rounds": 3, "ddpg_rounds": 3},
    uav: {"steps": 10, "seeds": 1, "ppo_rounds": 3, "td3_rounds": 3},
}


@pytest.fixture
def interrupt(monkeypatch):
    """Every round is saved, and each third one is interrupted when its work is done."""
    monkeypatch.setattr(session, "SAVE_EVERY_S", 0)
    run, calls = Learner.run, []

    def interrupted(self, *arguments):
        calls.append(run(self, *arguments))
        if len(calls) % 3 == 0:
            raise KeyboardInterrupt
        return calls[-1]

    return lambda: monkeypatch.setattr(Learner, "run", interrupted)


@pytest.mark.parametrize("stack", [jbspa, uav])
def test_an_interrupted_run_resumes_to_what_two_workers_make(cli, interrupt, stack):
    whole = stack.train("whole", workers=2, **QUICK[stack])
    interrupt()
    for stops in range(99):
        try:
            resumed = stack.train("resumed", workers=1, **QUICK[stack])
            break
        except KeyboardInterrupt:
            assert not Path("resumed").exists()
        if stops == 1:
            with pytest.raises(QloomError, match="with seed = 0, and this run has 1"):
                stack.train("resumed", seed=1, **QUICK[stack])
    assert stops > 3
    assert (resumed["checksum"], resumed["curves"]) == (whole["checksum"], whole["curves"])
    assert not Path("resumed.partial").exists()
    assert next(Path("resumed/tensorboard").glob("*/events.out.tfevents.*")).stat().st_size
    assert stack.evaluate("resumed", methods=whole["settings"]["methods"][-1], out="found")[
        "methods"
    ]


def test_a_loss_that_is_not_finite_stops_the_run_and_keeps_the_last_checkpoint(cli):
    words = "uav train --methods maddpg --seeds 1 --set steps=10 --learning-rate 1e9 --depth 5"
    words += " --out run"
    status, _, error = cli(*words.split())
    assert (status, "maddpg_1's loss is not finite in round 2" in error) == (2, True), error
    kept, curves = Checkpoints(Path("run.partial")).load("maddpg_1")
    assert len(curves["loss"]) == 1
    assert all(np.isfinite(array).all() for array in kept.values())

    assert "with steps = 10" in cli(*words.replace("=10", "=11").split())[2]
    Path("run.partial/maddpg_1.npz").write_bytes(b"PK\3\4")
    assert "is damaged" in cli(*words.split())[2]


def test_a_gpu_is_used_or_refused(cli):
    if torch.cuda.is_available():
        for stack in jbspa, uav:
            assert stack.train(stack.STACK.name, device="cuda", **QUICK[stack])["methods"]
    else:
        assert "finds no GPU" in cli("uav", "train", "--device", "cuda")[2]
        assert not list(Path().glob("runs/*"))
