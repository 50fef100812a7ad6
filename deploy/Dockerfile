# One image for the five services, Prefect and Ray: docker build --file deploy/Dockerfile --tag phrasemill:0.2.0 .
FROM python:3.11-slim

# curl is for Compose's health checks, and wget for KubeRay's. g++ is for torch.compile and Triton's kernels, and builds
# PyStemmer on arm64.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends curl g++ wget \
    && rm -rf /var/lib/apt/lists/*

# METEOR reads two data files of pycocoevalcap. Its other jars, some under the GPL, go before the layer is written.
RUN --mount=target=/source --mount=type=cache,target=/root/.cache/pip \
    pip install --constraint /source/constraints.txt '/source[mecab]' \
    && find /usr/local/lib/python3.11/site-packages/pycocoevalcap -name '*.jar' ! -name meteor-1.5.jar -delete

# Ray probes cloud metadata addresses unless the bootstrap file exists.
RUN useradd --uid 10001 --user-group --create-home phrasemill \
    && echo '{}' > /home/phrasemill/ray_bootstrap_config.yaml \
    && install --directory --owner phrasemill --group phrasemill /data

ENV PHRASEMILL_HOME=/data/home \
    PREFECT_HOME=/data/prefect \
    XDG_CACHE_HOME=/data/cache \
    TORCHINDUCTOR_CACHE_DIR=/data/cache/inductor \
    TRITON_CACHE_DIR=/data/cache/triton \
    DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_API_URL=/api \
    PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT=false \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/data/prefect-pages \
    PREFECT_SERVER_API_CORS_ALLOWED_ORIGINS=http://127.0.0.1 \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled:

USER 10001:10001
WORKDIR /data
CMD ["phrasemill", "--help"]
