# The image holds no Java, so it measures a cluster that you name and cannot start its own.
FROM --platform=$BUILDPLATFORM golang:1.27 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags '-s -w' -o /ackbench ./cmd/ackbench \
 && mkdir -p /writable/results /writable/tmp

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build --chown=65532:65532 /writable/ /
COPY --from=build /ackbench /ackbench
USER 65532:65532
WORKDIR /
ENTRYPOINT ["/ackbench"]
