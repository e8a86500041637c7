# To repeat this run: ackbench run --plan THIS_FILE
bootstrap-server: 127.0.0.1:22148
topic-prefix: ackbench-
group-prefix: ackbench-
transactional-id-prefix: ackbench-
duration: 500ms
warmup: 0
repeat: 3
seed: 1
workload: produce
acks: 1
idempotence: [off, on]
transactions: [off, on]
rate: 200
arrivals: steady
payload-file: none
record-size: 100
compressibility: 75%
keys: none
headers: 0
producers: 1
batch-size: 16KiB
linger: [0, 100ms]
compression: none
max-in-flight: 5
max-request-size: 1MiB
buffer-memory: 32MiB
retries: 2147483647
retry-backoff: 100ms
request-timeout: 30s
delivery-timeout: 2m
topics: 1
partitions: auto
replication-factor: auto
min-insync-replicas: auto
fault: none
