"""Where torch computes."""

import torch

from cfgdb.errors import Error


def choose_device(setting: str) -> torch.device:
    if setting != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if setting == "cuda":
        raise Error("invalid_option", "CFGDB_DEVICE is 'cuda', but torch finds no GPU.")
    return torch.device("cpu")
