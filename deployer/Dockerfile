# Build from the root of the repository. See docs/marketplace.md.
ARG BASE=gcr.io/cloud-marketplace-tools/k8s/deployer_helm:13.0.10

# Marketplace runs deployers on amd64, whatever builds them.
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go build -trimpath -o /out/hookorder \
    -ldflags "-s -w -X github.com/hookorder/hookorder/internal/cli.released=${VERSION}" .

# The stage that an existing deployer image copies from.
FROM --platform=linux/amd64 scratch AS shims
COPY deployer/bin/ /opt/hookorder/bin/
COPY --from=build /out/hookorder /opt/hookorder/bin/hookorder

FROM --platform=linux/amd64 ${BASE} AS deployer
COPY --from=shims /opt/hookorder /opt/hookorder
ENV PATH="/opt/hookorder/bin:${PATH}"
ARG CHART=charts/testchart
ARG SCHEMA=deployer/schema.yaml
COPY ${SCHEMA} /data/schema.yaml
COPY ${CHART} /tmp/chart
# The deployer wants an Application resource in the chart. This one stands in for a chart's own.
COPY deployer/application.yaml /tmp/application.yaml
RUN { grep -rqs '^kind: Application$' /tmp/chart/templates || cp /tmp/application.yaml /tmp/chart/templates/; } \
    && tar -C /tmp -czf /data/chart/chart.tar.gz chart \
    && rm -r /tmp/chart /tmp/application.yaml
