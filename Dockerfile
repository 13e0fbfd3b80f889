# The Python that constraints.txt was made for, and that the tests run on.
FROM python:3.11-slim-bookworm AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
# services/grayline/schemas is a link to this folder.
COPY schemas schemas
COPY services services
RUN python -m venv /opt/grayline \
    && /opt/grayline/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.11-slim-bookworm
LABEL org.opencontainers.image.title=grayline org.opencontainers.image.licenses=Apache-2.0
# What the agent runs. nvidia-smi and mlxlink must match the host's driver, so they are not here.
# Debian's lldpcli is for the group adm alone, and becomes a user that the host's socket does not know.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ethtool iproute2 lldpd smartmontools \
    && rm -rf /var/lib/apt/lists/* \
    && chmod 0755 /usr/sbin/lldpcli \
    && useradd --uid 10001 --no-create-home --shell /usr/sbin/nologin grayline
COPY --from=build /opt/grayline /opt/grayline
ENV PATH=/opt/grayline/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
ENTRYPOINT ["grayline"]
CMD ["--help"]
