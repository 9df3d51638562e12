"""The baseline: `SentenceTransformer.encode`, then one network in torch, in one Ray Serve deployment.

It gets every core, and has no keys, checks, ensemble, calibration or ledger to pay for.
"""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from tenuto_core import process
from tenuto_core.cluster import local_ray
from tenuto_training.bundle import Bundle, under


class Plain:
    def __init__(self, folder: Path) -> None:
        import torch
        from sentence_transformers import SentenceTransformer

        from tenuto_training.severity.network import CausalNetwork

        torch.set_num_threads(os.cpu_count() or 1)
        bundle = Bundle.load(folder)
        self.encoder = SentenceTransformer(bundle.config["encoder"]["name"])
        self.network = CausalNetwork(bundle.tensors["regressors.landmarks"].shape[1], bundle.config["hidden"]).eval()
        weights = under(bundle.config["networks"][0], bundle.tensors)
        self.network.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})

    async def __call__(self, request: Any) -> dict[str, float]:
        return self.score([utterance["text"] for utterance in (await request.json())["utterances"]])

    def score(self, texts: list[str]) -> dict[str, float]:
        import torch

        with torch.inference_mode():
            rows = torch.nn.functional.pad(self.encoder.encode(texts, convert_to_tensor=True).cpu(), (0, 1), value=1)
            mean, log_sigma = self.network(rows[None], torch.tensor([len(rows)]))[0, -1, :2].tolist()
        return {"mean": mean, "log_sigma": log_sigma}


def main(bundle: Path, port: int, log: Path) -> None:
    with suppress(KeyboardInterrupt), process.owning_children(), local_ray(log):
        from ray import cluster_resources, serve

        gpus = min(cluster_resources().get("GPU", 0), 1)
        serve.start(http_options={"host": "127.0.0.1", "port": port})
        deployment = serve.deployment(Plain, ray_actor_options={"num_cpus": os.cpu_count(), "num_gpus": gpus})
        serve.run(deployment.bind(bundle), logging_config={"enable_access_log": False})
        print("ready", file=sys.__stdout__, flush=True)
        while True:
            time.sleep(1)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3]))
