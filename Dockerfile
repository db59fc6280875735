FROM --platform=$BUILDPLATFORM node:22-bookworm-slim AS console
WORKDIR /src/web
COPY web/package.json web/package-lock.json ./
RUN npm ci --no-audit --no-fund
COPY web ./
RUN npm run build

FROM --platform=$BUILDPLATFORM golang:1.26-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
COPY --from=console /src/web/dist web/dist
ARG TARGETARCH VERSION
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /larkpal ./cmd/larkpal

FROM debian:bookworm-slim
# pg_dump is for `larkpal backup`, curl for the health check, and tini reaps what tools leave behind.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl postgresql-client tini \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /data larkpal \
 && install -d -o larkpal -g larkpal -m 700 /data
COPY --from=build /larkpal /usr/local/bin/larkpal
USER 10001:10001
WORKDIR /data
ENV HOME=/data LARKPAL_GATEWAY_HOST=0.0.0.0 LARKPAL_GATEWAY_PORT=3000
VOLUME /data
EXPOSE 3000
HEALTHCHECK --interval=10s --start-period=1m CMD curl -fsS -o /dev/null --noproxy '*' "http://localhost:$LARKPAL_GATEWAY_PORT/readyz"
ENTRYPOINT ["tini", "--", "larkpal"]
CMD ["serve"]
