FROM python:3.12-slim AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md LICENSE ./
# services/grayline/schemas is a link to this folder.
COPY schemas schemas
COPY services services
RUN python -m venv /opt/grayline \
    && /opt/grayline/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.12-slim
COPY --from=build /opt/grayline /opt/grayline
ENV PATH=/opt/grayline/bin:$PATH PYTHONUNBUFFERED=1
USER 10001:10001
ENTRYPOINT ["grayline"]
CMD ["--help"]
