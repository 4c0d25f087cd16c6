FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags="-s -w -X main.builtAs=$VERSION" -o /out/binlane ./cmd/binlane

# This base adds what a static binary still needs: root certificates, and /tmp for large transactions.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/binlane /usr/local/bin/binlane
# By number, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV BINLANE_CONFIG=/etc/binlane/binlane.yaml
EXPOSE 7070
ENTRYPOINT ["/usr/local/bin/binlane"]
CMD ["run"]
