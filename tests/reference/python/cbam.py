"""CBAM, written from the equations of Woo et al. (2018)."""

import torch
from torch import nn


class Cbam(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        hidden = channels // 16
        self.channel = nn.ModuleDict(
            {"fc1": nn.Linear(channels, hidden), "fc2": nn.Linear(hidden, channels)}
        )
        self.spatial = nn.Conv2d(2, 1, 7, padding=3)

    def mlp(self, pooled: torch.Tensor) -> torch.Tensor:
        scores: torch.Tensor = self.channel["fc2"](self.channel["fc1"](pooled).relu())
        return scores

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        channel_gates = torch.sigmoid(self.mlp(x.mean((2, 3))) + self.mlp(x.amax((2, 3))))
        x = x * channel_gates[:, :, None, None]
        return x * torch.sigmoid(self.spatial(torch.stack([x.mean(1), x.amax(1)], dim=1)))


def add_cbam(resnet: nn.Module) -> None:
    """Gates every block of timm's ResNet after its last norm, which is before the residual add."""
    for block in [module for module in resnet.modules() if hasattr(module, "bn2")]:
        norm = block.get_submodule("bn3" if hasattr(block, "bn3") else "bn2")
        assert isinstance(norm, nn.BatchNorm2d)
        # timm starts this scale at 0, which would leave the gates little to act on.
        nn.init.ones_(norm.weight)
        block.cbam = cbam = Cbam(norm.num_features)
        norm.register_forward_hook(lambda _norm, _inputs, branch, cbam=cbam: cbam(branch))
