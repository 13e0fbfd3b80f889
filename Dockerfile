FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
# services/grayline/schemas is a link to this folder.
COPY schemas schemas
COPY services services
RUN python -m venv /opt/grayline \
    && /opt/grayline/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
LABEL org.opencontainers.image.title=grayline org.opencontainers.image.licenses=Apache-2.0
# What the agent runs. nvidia-smi and mlxlink must match the host's driver, so they are not here.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ethtool iproute2 lldpd smartmontools \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin grayline
COPY --from=build /opt/grayline /opt/grayline
ENV PATH=/opt/grayline/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
ENTRYPOINT ["grayline"]
CMD ["--help"]
