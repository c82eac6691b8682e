# docker build --file cluster/Dockerfile --tag REGISTRY/raybench:VERSION .
#
# One image for the head, the workers and the MLflow server. PyPI's torch brings its own CUDA
# libraries, so a node needs only the NVIDIA driver, 580 or later, and the container toolkit.
FROM python:3.11-slim

# `ray up` syncs files with rsync and logs in to workers with ssh; KubeRay's probes use wget.
# `torch.compile` needs a C and a C++ compiler.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends g++ gcc openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*

COPY pyproject.toml constraints.txt README.md LICENSE NOTICE /opt/raybench/
COPY raybench /opt/raybench/raybench
RUN pip install --no-cache-dir --constraint /opt/raybench/constraints.txt "/opt/raybench[search,server]"
COPY jobs /opt/raybench/jobs

ENV RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=off \
    MLFLOW_DISABLE_TELEMETRY=true \
    HF_HUB_DISABLE_TELEMETRY=1 \
    NVIDIA_VISIBLE_DEVICES=all \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

# `ray up` mounts its token in ~/.ray, and takes ~ to be /root unless the image sets HOME.
# The user has the id of the node's `ubuntu`, who owns the token.
RUN useradd --create-home --uid 1000 ray && install --directory --owner ray /home/ray/.ray
ENV HOME=/home/ray
USER ray
WORKDIR /home/ray
