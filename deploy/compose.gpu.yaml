# Gives the Ray worker this machine's GPUs. It needs NVIDIA's container toolkit:
# docker compose --file compose.yaml --file compose.gpu.yaml up --build --wait
services:
  training:
    environment: &on-gpus {PHRASEMILL_RAY_DEVICE: cuda}
  generation:
    environment: *on-gpus
  ray-worker:
    deploy: {resources: {reservations: {devices: [{driver: nvidia, count: all, capabilities: [gpu]}]}}}
