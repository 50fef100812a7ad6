# Runs the Prefect deployments that were made in this pod. Mount your logs here, and then:
#   kubectl -n phrasemill exec schedules-0 -- phrasemill schedule create ...
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: schedules}
spec:
  serviceName: schedules
  selector: {matchLabels: {app: schedules}}
  template:
    metadata: {labels: {app: schedules}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext: {runAsNonRoot: true, fsGroup: 10001, fsGroupChangePolicy: OnRootMismatch, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: phrasemill
          command: [phrasemill, schedule, work]
          env:
            - {name: PHRASEMILL_TOKEN, valueFrom: {secretKeyRef: {name: passwords, key: PHRASEMILL_TOKEN}}}
            - {name: PHRASEMILL_CA_FILE, value: /etc/phrasemill/tls.crt}
            - {name: PHRASEMILL_CLEANING_ADDRESS, value: "cleaning:7461"}
            - {name: PHRASEMILL_SYNTHESIS_ADDRESS, value: "synthesis:7462"}
            - {name: PHRASEMILL_TRAINING_ADDRESS, value: "training:7463"}
            - {name: PHRASEMILL_GENERATION_ADDRESS, value: "generation:7464"}
            - {name: PHRASEMILL_EVALUATION_ADDRESS, value: "evaluation-jobs:7466"}
            - {name: PREFECT_API_URL, value: "http://prefect:4200/api"}
            - {name: PREFECT_API_AUTH_STRING, valueFrom: {secretKeyRef: {name: passwords, key: PREFECT_API_AUTH_STRING}}}
          resources: {requests: {cpu: 250m, memory: 512Mi}, limits: {memory: 4Gi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: certificate, mountPath: /etc/phrasemill, readOnly: true}
      volumes:
        - {name: certificate, secret: {secretName: files, items: [{key: tls.crt, path: tls.crt}]}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}}
