"""One way to train the paper's network. The defaults are the paper's own."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, model_validator

from tenuto_core.settings import Section

PROBABILISTIC = ("gaussian", "student_t")


class Recipe(Section):
    encoder: str | None = None  # the workspace's, unless one is named
    pooling: Literal["mean", "cls"] = "mean"

    output: Literal["sequence", "one"] = "sequence"
    hidden: Annotated[int, Field(gt=0, le=4096, multiple_of=4)] = 200  # split among four attention heads
    layers: Annotated[int, Field(gt=0, le=16)] = 2
    bidirectional: bool = True
    attention: bool = True
    causal: bool = False  # whether attention is kept from later utterances
    residual: bool = True
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0

    loss: Literal["gaussian", "student_t", "mse", "mae"] = "gaussian"
    alpha: NonNegativeFloat = 1
    beta: NonNegativeFloat = 1
    gamma: PositiveFloat = 1
    log_target: bool = True

    epochs: PositiveInt = 50
    patience: PositiveInt = 15
    batch_size: PositiveInt = 8
    learning_rate: PositiveFloat = 2e-4
    final_rate: Annotated[float, Field(ge=0, le=1)] = 0.5  # of `learning_rate`, where the cosine ends
    mixed_precision: bool = True

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.causal and self.bidirectional:
            raise ValueError("a BiLSTM sees later utterances: with `causal`, set `bidirectional: false`")
        if self.loss != "gaussian" and (self.alpha, self.beta, self.gamma) != (1, 1, 1):
            raise ValueError("`alpha`, `beta` and `gamma` weigh the `gaussian` loss alone")
        return self

    @property
    def hindsight(self) -> bool:
        """Whether its output for an utterance depends on later ones."""
        return self.output == "sequence" and (self.bidirectional or (self.attention and not self.causal))
