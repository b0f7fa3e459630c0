# From the repository's root:
#   docker build -f integrations/docker/Dockerfile -t emberlens .
#   docker run -p 127.0.0.1:9478:9478 -v /var/log/spark/apps:/logs:ro -v emberlens-state:/state emberlens
FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && install -d -o 65532 -g 65532 /state
COPY --from=build /src/target/release/emberlens /usr/local/bin/emberlens
USER 65532:65532
ENV XDG_STATE_HOME=/state
VOLUME /state
EXPOSE 9478
ENTRYPOINT ["emberlens"]
CMD ["watch", "/logs", "--listen", "0.0.0.0:9478"]
