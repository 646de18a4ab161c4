FROM mambaorg/micromamba:2 AS conda

FROM debian:bookworm-slim AS build
WORKDIR /src
COPY --from=conda /bin/micromamba /usr/local/bin/
COPY .ci/install .ci/install
COPY deploy/image/toolchain deploy/image/toolchain
RUN .ci/install build && apt-get install -y --no-install-recommends binutils busybox ca-certificates \
 && deploy/image/toolchain
COPY . .
RUN ./run build && mkdir /empty \
 && deploy/image/gather /image build/bin/qbound-server build/bin/qbound

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=10001:10001 /empty /data
USER 10001:10001
VOLUME /data
EXPOSE 7340 7341
ENV PATH=/usr/bin QBOUND_LISTEN=0.0.0.0:7340 QBOUND_DATA_DIR=/data/stores
HEALTHCHECK --interval=5s --start-period=60s CMD ["qbound-server", "--probe"]
ENTRYPOINT ["qbound-server"]
CMD ["--credentials", "/data/credentials"]
