# Adds qcr-ci to the image that has your project's toolchain. The binary is static, and needs
# git, a shell and CA roots beside it. Build the qcr-ci image first: docker build -t qcr-ci .
ARG QCR_IMAGE=qcr-ci
ARG PROJECT_IMAGE=node:24-bookworm

FROM ${QCR_IMAGE} AS qcr

FROM ${PROJECT_IMAGE}
COPY --from=qcr /usr/local/bin/qcr-ci /usr/local/bin/qcr-ci
