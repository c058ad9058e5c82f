# An image that holds hookorder, for the init container in values.yaml.
# Build it from the root of the repository: docker build -f examples/argocd/Dockerfile .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETARCH
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -ldflags='-s -w' -o /hookorder .

# BusyBox is there for cp.
FROM busybox:1.37
COPY --from=build /hookorder /usr/local/bin/hookorder
USER 999
ENTRYPOINT ["hookorder"]
