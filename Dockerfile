ARG GO_IMAGE=golang:1.26-bookworm
ARG BASE_IMAGE=debian:bookworm-slim

FROM ${GO_IMAGE} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=${VERSION}" -o /qcr-ci ./cmd/qcr-ci

FROM ${BASE_IMAGE}
# A CI runner or a bind mount hands over a checkout that another user owns, hence safe.directory.
# The home folder is open to any user for the sake of `docker run --user`.
RUN apt-get update \
 && apt-get install -y --no-install-recommends bash ca-certificates git \
 && rm -rf /var/lib/apt/lists/* \
 && git config --system safe.directory '*' \
 && useradd --uid 1000 --create-home qcr \
 && install -d -o qcr /workspace \
 && chmod 1777 /home/qcr
COPY --from=build /qcr-ci /usr/local/bin/qcr-ci
USER 1000:1000
ENV HOME=/home/qcr
WORKDIR /workspace
# No ENTRYPOINT: GitLab passes a shell as the command.
CMD ["qcr-ci", "--help"]
