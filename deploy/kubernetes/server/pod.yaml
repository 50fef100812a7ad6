apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: server
          image: phrasemill
          env:
            - {name: PHRASEMILL_TOKEN, valueFrom: {secretKeyRef: {name: passwords, key: PHRASEMILL_TOKEN}}}
            - {name: PHRASEMILL_HOST, value: 0.0.0.0}
            - {name: PHRASEMILL_TOKENS_FILE, value: /etc/phrasemill/tokens.toml}
            - {name: PHRASEMILL_TLS_KEY, value: /etc/phrasemill/tls.key}
            - {name: PHRASEMILL_TLS_CERT, value: /etc/phrasemill/tls.crt}
          # Over HTTPS, since Kubernetes' gRPC probes do not speak TLS.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 10
            failureThreshold: 12
          # Callers learn that the pod is leaving before it stops taking calls.
          lifecycle: {preStop: {exec: {command: [sleep, "5"]}}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            - {name: files, mountPath: /etc/phrasemill, readOnly: true}
      volumes:
        - {name: tmp, emptyDir: {}}
        - {name: files, secret: {secretName: files}}
