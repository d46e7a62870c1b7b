# From the repository's root: docker build -f deploy/Dockerfile -t shoal .
FROM python:3.11-slim-bookworm AS base
ENV PATH=/opt/shoal/bin:$PATH NUMBA_CACHE_DIR=/opt/shoal/compiled PYTHONUNBUFFERED=1

FROM base AS build
WORKDIR /src
COPY pyproject.toml constraints.txt README.md ./
COPY worker worker
RUN python -m venv /opt/shoal \
    && pip install --no-cache-dir -c constraints.txt '.[avro,protobuf,json-schema,msk]'
COPY deploy/with-cpu-level /opt/shoal/bin/
# Compile now, so that no start has to.
RUN with-cpu-level --each python -c "from shoal import clustering; from shoal.pipeline import merging; clustering.warm_up(); merging.warm_up(); clustering.warm_up_groups()" \
    && chmod -R a+rX /opt/shoal

FROM base
COPY --from=build /opt/shoal /opt/shoal
# protoc needs scratch files, and /dev/shm is writable in a read-only container too.
ENV SHOAL_HTTP__HOST=0.0.0.0 TMPDIR=/dev/shm
USER 10001:10001
EXPOSE 9464 9465
ENTRYPOINT ["with-cpu-level", "shoal"]
CMD ["run"]
