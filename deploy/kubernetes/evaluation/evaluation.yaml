# Scoring keeps no state, so any replica answers any call. The pods get no key to the store.
apiVersion: apps/v1
kind: Deployment
metadata: {name: evaluation, labels: {role: server}}
spec:
  replicas: 3
  selector: {matchLabels: {app: evaluation}}
  template:
    metadata: {labels: {app: evaluation}}
    spec:
      containers:
        - name: server
          command: [phrasemill, serve, evaluation, --http-port, "8465"]
          ports: [{name: grpc, containerPort: 7465}, {name: https, containerPort: 8465}]
          resources: {requests: {cpu: "1", memory: 2Gi}, limits: {memory: 6Gi}}
      volumes:
        - {name: data, emptyDir: {sizeLimit: 5Gi}}
---
# Headless, so that a gRPC client sees every replica and spreads its calls over them.
apiVersion: v1
kind: Service
metadata: {name: evaluation}
spec:
  clusterIP: None
  selector: {app: evaluation}
  ports: [{name: grpc, port: 7465}, {name: https, port: 8465}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: evaluation}
spec:
  maxUnavailable: 1
  selector: {matchLabels: {app: evaluation}}
