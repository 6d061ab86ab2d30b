"""The authors' network in NumPy, against the same in torch."""

import numpy as np
import torch
from torch import nn

from aebench.capability.mlp import Network, initial_layers


def test_torch_trains_to_the_same_network():
    rng = np.random.default_rng(0)
    x = rng.normal(0, 0.2, (15, 2))
    y = 0.7 + 0.2 * x[:, 0] + rng.normal(0, 0.02, 15)

    linear = [nn.Linear(2, 1536), nn.Linear(1536, 1536), nn.Linear(1536, 1)]
    for layer, start in zip(linear, initial_layers(2, seed=3), strict=True):
        layer.load_state_dict({"weight": torch.tensor(start[:, :-1]), "bias": torch.tensor(start[:, -1])})
        spread = nn.init.xavier_normal_(torch.empty_like(layer.weight)).std().item()
        assert abs(start[:, :-1].std() / spread - 1) < 0.1
    network = nn.Sequential(linear[0], nn.ReLU(), linear[1], nn.ReLU(), linear[2], nn.Sigmoid())
    adam = torch.optim.Adam(network.parameters(), lr=1e-4, fused=True)
    schedule = torch.optim.lr_scheduler.ExponentialLR(adam, 0.65)
    inputs, scores, epochs = torch.tensor(x).float(), torch.tensor(y).float()[:, None], []
    for _ in range(10):
        for row in range(12):
            adam.zero_grad()
            nn.functional.mse_loss(network(inputs[row]), scores[row]).backward()
            adam.step()
        schedule.step()
        epochs.append(network(inputs).detach().numpy()[:, 0])
    errors = [np.abs(each - y)[12:].mean() for each in epochs]

    ours = Network(seed=3).fit(x, y)
    assert len(ours.errors_) == min(10, np.argmin(errors) + 8)
    np.testing.assert_allclose(ours.errors_, errors[: len(ours.errors_)], atol=2e-4)
    np.testing.assert_allclose(ours.predict(x), epochs[np.argmin(errors)], atol=2e-4)
