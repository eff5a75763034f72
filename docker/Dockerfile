# From the repository's root: docker build --file docker/Dockerfile [--target gpu|ray] --tag cfgdb .

ARG BASE=python:3.11-slim

FROM ${BASE} AS base
ENV PATH=/opt/cfgdb/bin:$PATH NUMBA_CACHE_DIR=/var/cache/cfgdb
RUN useradd --uid 10001 --create-home cfgdb \
    && install --directory --owner cfgdb --group cfgdb /data

FROM base AS build
ENV PIP_NO_CACHE_DIR=1
COPY . /source

FROM build AS build-cpu
# On Linux, PyPI's torch is the CUDA build, with 3 GB of libraries.
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN /source/docker/install cpu /opt/cfgdb

FROM build AS build-gpu
ARG TORCH_INDEX=
RUN /source/docker/install gpu /opt/cfgdb

FROM build AS build-ray
ARG TORCH_INDEX=https://download.pytorch.org/whl/cpu
RUN /source/docker/install ray /opt/cfgdb

FROM base AS server
VOLUME /data
EXPOSE 8470
# A large store takes a while to open.
HEALTHCHECK --interval=10s --timeout=10s --start-period=5m CMD ["cfgdb-health"]
CMD ["cfgdb-start"]

FROM server AS gpu
# Triton builds its launchers with a C compiler when it first runs.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev \
    && rm -r /var/lib/apt/lists/*
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=build-gpu /opt/cfgdb /opt/cfgdb
# numba reads only a cache that it can also write.
COPY --from=build-gpu --chown=cfgdb:cfgdb /var/cache/cfgdb /var/cache/cfgdb
USER 10001

FROM server AS ray
COPY --from=build-ray /opt/cfgdb /opt/cfgdb
COPY --from=build-ray --chown=cfgdb:cfgdb /var/cache/cfgdb /var/cache/cfgdb
USER 10001

FROM server AS cpu
COPY --from=build-cpu /opt/cfgdb /opt/cfgdb
COPY --from=build-cpu --chown=cfgdb:cfgdb /var/cache/cfgdb /var/cache/cfgdb
USER 10001
