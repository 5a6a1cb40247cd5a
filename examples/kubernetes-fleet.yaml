# Runs one task on many repositories, a pod for each. Afterwards, `qcr-ci report /results` adds them up.
#
# It needs an image with your toolchain and qcr-ci (see project.Dockerfile), a ReadWriteMany claim
# named qcr-results, and a secret named qcr with the keys api-key and git-token (read-only).
apiVersion: v1
kind: ConfigMap
metadata:
  name: qcr-fleet
data:
  repositories: |
    https://git.example.com/acme/api.git
    https://git.example.com/acme/billing.git
    https://git.example.com/acme/web.git
---
apiVersion: batch/v1
kind: Job
metadata:
  name: qcr-fleet
spec:
  completionMode: Indexed
  completions: 3 # one for each repository
  parallelism: 3
  backoffLimitPerIndex: 0 # a failed run is a result: it is not repeated and stops no other
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      # Only this container gets the git token.
      initContainers:
        - name: clone
          image: registry.example.com/acme/ci:1
          command: [sh, -ec]
          args:
            - |
              url=$(printf '%s' "$REPOSITORIES" | sed -n "$((JOB_COMPLETION_INDEX + 1))p")
              git -c credential.helper='!f() { echo username=git; echo "password=$GIT_TOKEN"; }; f' \
                clone --depth 1 -- "$url" /workspace/checkout
          env:
            - name: REPOSITORIES
              valueFrom: { configMapKeyRef: { name: qcr-fleet, key: repositories } }
            - name: GIT_TOKEN
              valueFrom: { secretKeyRef: { name: qcr, key: git-token } }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: workspace, mountPath: /workspace }
      containers:
        - name: agent
          image: registry.example.com/acme/ci:1
          command: [sh, -ec, 'exec qcr-ci --cwd /workspace/checkout --out "/results/$JOB_COMPLETION_INDEX"']
          env:
            - { name: QCR_PRINT, value: "Replace the deprecated calls that the linter reports, keeping the behaviour." }
            - { name: QCR_VERIFY, value: make test }
            - { name: QCR_MODEL, value: gpt-6.2-sol }
            - { name: QCR_TIMEOUT, value: 20m }
            - { name: HOME, value: /home/agent }
            - name: QCR_API_KEY
              valueFrom: { secretKeyRef: { name: qcr, key: api-key } }
          resources:
            requests: { cpu: "1", memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: workspace, mountPath: /workspace }
            - { name: home, mountPath: /home/agent }
            - { name: results, mountPath: /results }
      volumes:
        - { name: workspace, emptyDir: {} }
        - { name: home, emptyDir: {} }
        - { name: results, persistentVolumeClaim: { claimName: qcr-results } }
