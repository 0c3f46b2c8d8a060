"""How the starter policy is made. Importing this loads no Torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """The same for every task."""

    demonstrations: int = 200
    train_steps: int = 24_000
    seed: int = 0

    def __post_init__(self) -> None:
        if not (1 <= self.demonstrations <= 10_000 and self.train_steps >= 1 and self.seed >= 0):
            raise ValueError("the starter needs 1 to 10,000 demonstrations, a training step and a seed from 0")
