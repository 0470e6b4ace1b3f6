#!/bin/sh
# Install what `make test-deploy` lacks: Slurm and Chromium from Debian's packages, and conda, Label Studio and
# llama.cpp into .venv.
set -eu

if [ "$(id -u)" != 0 ] || ! command -v apt-get >/dev/null; then
    echo "make test-deploy needs root on Debian or Ubuntu. Use a container or a virtual machine." >&2
    exit 1
fi
if ! { command -v slurmctld && command -v munged && command -v ip; } >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends slurm-wlm munge iproute2
fi
if ! command -v chromium >/dev/null; then
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -qq chromium
fi
if [ ! -x .venv/label-studio/bin/label-studio ]; then
    python3 -m venv .venv/label-studio
    .venv/label-studio/bin/pip install --quiet label-studio==1.23.2
fi
if ! command -v conda >/dev/null && [ ! -x .venv/conda/condabin/conda ]; then
    if ! command -v micromamba >/dev/null; then
        echo "make test-deploy needs conda on the path, or micromamba to install it with." >&2
        exit 1
    fi
    micromamba create --yes --quiet --prefix "$PWD/.venv/conda" --channel conda-forge conda
fi
if ! command -v llama-server >/dev/null && [ ! -x .venv/llama/bin/llama-server ]; then
    installer=$(command -v micromamba || command -v conda || echo .venv/conda/condabin/conda)
    "$installer" create --yes --quiet --prefix "$PWD/.venv/llama" --override-channels --channel conda-forge 'llama.cpp=*=cpu*'
fi
