# To repeat this run: ackbench run --plan THIS_FILE
bootstrap-server: 127.0.0.1:21794,127.0.0.1:21451,127.0.0.1:32531
topic-prefix: ackbench-
group-prefix: ackbench-
transactional-id-prefix: ackbench-
duration: 1s
warmup: 200ms
repeat: 3
seed: 1
max-rate: 2000
slo: p99<2s
workload: end-to-end
acks: 1
idempotence: [off, on]
transactions: [off, on]
rate: [max, 500]
arrivals: steady
payload-file: none
record-size: 100
compressibility: 75%
keys: none
headers: 0
producers: 1
batch-size: 16KiB
linger: 50ms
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
groups: 1
members: 1
isolation: auto
offset-commit: none
fetch-min-bytes: 1
fetch-max-wait: 500ms
max-partition-fetch-bytes: 1MiB
fault: none
