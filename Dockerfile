FROM debian:bookworm-slim AS build
WORKDIR /src
COPY .ci/install .ci/install
RUN .ci/install build
COPY . .
RUN ./run build && strip build/bin/*

FROM debian:bookworm-slim
RUN apt-get update \
 && apt-get install -y --no-install-recommends \
      libcpp-httplib0.11 libgrpc++1.51 libprometheus-cpp-core1.0 libsqlite3-0 libxxhash0 \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --home-dir /data --shell /usr/sbin/nologin qbound \
 && install -d -o qbound -g qbound -m 700 /data
COPY --from=build /src/build/bin/qbound-server /src/build/bin/qbound /usr/local/bin/
USER 10001:10001
VOLUME /data
EXPOSE 7340
ENV QBOUND_LISTEN=0.0.0.0:7340 QBOUND_DATA_DIR=/data/stores
HEALTHCHECK CMD ["qbound-server", "--probe"]
ENTRYPOINT ["qbound-server"]
CMD ["--credentials", "/data/credentials"]
