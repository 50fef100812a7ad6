# One replica each: a server's jobs are in SQLite on its own volume. Corpora and models are in the bucket.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: cleaning, labels: {role: server}}
spec:
  serviceName: cleaning
  selector: {matchLabels: {app: cleaning}}
  template:
    metadata: {labels: {app: cleaning}}
    spec:
      containers:
        - name: server
          command: [phrasemill, serve, cleaning, --http-port, "8461"]
          ports: [{name: grpc, containerPort: 7461}, {name: https, containerPort: 8461}]
          resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 16Gi}}
          envFrom:
            - configMapRef: {name: store}
            - secretRef: {name: store}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100Gi}}}}
---
apiVersion: v1
kind: Service
metadata: {name: cleaning}
spec: {selector: {app: cleaning}, ports: [{name: grpc, port: 7461}, {name: https, port: 8461}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: synthesis, labels: {role: server}}
spec:
  serviceName: synthesis
  selector: {matchLabels: {app: synthesis}}
  template:
    metadata: {labels: {app: synthesis}}
    spec:
      containers:
        - name: server
          command: [phrasemill, serve, synthesis, --http-port, "8462"]
          ports: [{name: grpc, containerPort: 7462}, {name: https, containerPort: 8462}]
          resources: {requests: {cpu: "1", memory: 2Gi}, limits: {memory: 8Gi}}
          envFrom:
            - configMapRef: {name: store}
            - secretRef: {name: store}
            - secretRef: {name: teacher, optional: true}  # OPENAI_BASE_URL, OPENAI_API_KEY, PHRASEMILL_TEACHERS
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 20Gi}}}}
---
apiVersion: v1
kind: Service
metadata: {name: synthesis}
spec: {selector: {app: synthesis}, ports: [{name: grpc, port: 7462}, {name: https, port: 8462}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: training, labels: {role: server}}
spec:
  serviceName: training
  selector: {matchLabels: {app: training}}
  template:
    metadata: {labels: {app: training}}
    spec:
      containers:
        - name: server
          command: [phrasemill, serve, training, --http-port, "8463"]
          ports: [{name: grpc, containerPort: 7463}, {name: https, containerPort: 8463}]
          resources: {requests: {cpu: "250m", memory: 1Gi}, limits: {memory: 4Gi}}
          envFrom:
            - configMapRef: {name: store}
            - secretRef: {name: store}
          env:
            - {name: PHRASEMILL_RAY_ADDRESS, value: "http://ray-head-svc:8265"}
            - {name: PHRASEMILL_RAY_DEVICE, value: cuda}
            - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: passwords, key: RAY_AUTH_TOKEN}}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}}
---
apiVersion: v1
kind: Service
metadata: {name: training}
spec: {selector: {app: training}, ports: [{name: grpc, port: 7463}, {name: https, port: 8463}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: generation, labels: {role: server}}
spec:
  serviceName: generation
  selector: {matchLabels: {app: generation}}
  template:
    metadata: {labels: {app: generation}}
    spec:
      containers:
        - name: server
          command: [phrasemill, serve, generation, --http-port, "8464"]
          ports: [{name: grpc, containerPort: 7464}, {name: https, containerPort: 8464}]
          resources: {requests: {cpu: "2", memory: 4Gi}, limits: {memory: 12Gi}}
          envFrom:
            - configMapRef: {name: store}
            - secretRef: {name: store}
          env:
            - {name: PHRASEMILL_RAY_ADDRESS, value: "http://ray-head-svc:8265"}
            - {name: PHRASEMILL_RAY_DEVICE, value: cuda}
            - {name: RAY_AUTH_TOKEN, valueFrom: {secretKeyRef: {name: passwords, key: RAY_AUTH_TOKEN}}}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}}
---
apiVersion: v1
kind: Service
metadata: {name: generation}
spec: {selector: {app: generation}, ports: [{name: grpc, port: 7464}, {name: https, port: 8464}]}
---
# Runs the flows' scores, assessments and audits. Other teams call the replicas in ../evaluation, which have no store.
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: evaluation-jobs, labels: {role: server}}
spec:
  serviceName: evaluation-jobs
  selector: {matchLabels: {app: evaluation-jobs}}
  template:
    metadata: {labels: {app: evaluation-jobs}}
    spec:
      containers:
        - name: server
          command: [phrasemill, serve, evaluation, --port, "7466", --http-port, "8466"]
          ports: [{name: grpc, containerPort: 7466}, {name: https, containerPort: 8466}]
          resources: {requests: {cpu: "1", memory: 2Gi}, limits: {memory: 8Gi}}
          envFrom:
            - configMapRef: {name: store}
            - secretRef: {name: store}
  volumeClaimTemplates:
    - {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 50Gi}}}}
---
apiVersion: v1
kind: Service
metadata: {name: evaluation-jobs}
spec: {selector: {app: evaluation-jobs}, ports: [{name: grpc, port: 7466}, {name: https, port: 8466}]}
