"""Seeded fuzzing, through a real server so that a crash or a hang fails only the test.

FUZZ_SCALE multiplies the number of cases, and FUZZ_SEED chooses others.
"""

import json
import os
from random import Random

import httpx
import pytest

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
HANG_SECONDS = 300
"""Enough to compile the kernels on a busy machine."""


@pytest.fixture
def random(request):
    return Random(f"{SEED} {request.node.name}")


@pytest.fixture
def ask(server_url):
    """Sends what no client would let through, and gives the answer, or None for a refusal.

    Any other outcome fails the test at its end, so that one run shows all kinds of fault.
    """
    faults = {}

    def ask(text, params=None, collection="c"):
        body = json.dumps({"query": text, "params": params, "collection": collection})
        try:
            reply = http.post("/v1/query", content=body)
        except httpx.TransportError as fault:
            pytest.fail(f"{fault!r} after {body}")
        if reply.status_code >= 500:
            faults.setdefault(reply.text[:120], f"{reply.text}\n  after {body[:1500]}")
        return reply.json() if reply.is_success else None

    headers = {"content-type": "application/json"}
    with httpx.Client(
        base_url=server_url, headers=headers, trust_env=False, timeout=HANG_SECONDS
    ) as http:
        yield ask
        assert not faults, "\n".join(faults.values())
        assert http.post("/v1/check").json()["rows"] == []
