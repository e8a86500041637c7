# To repeat this run: ackbench run --plan THIS_FILE
topic-prefix: ackbench-
group-prefix: ackbench-
transactional-id-prefix: ackbench-
duration: 3s
warmup: 1s
repeat: 3
seed: 1
peak: 23100
workload: end-to-end
acks: [0, 1, all]
idempotence: [off, on]
transactions: [off, on]
rate: [max, 50%]
rate-profile: none
arrivals: steady
payload-file: none
record-size: 100
compressibility: 75%
keys: none
headers: 0
producers: 1
batch-size: 16KiB
linger: 5ms
compression: none
max-in-flight: 5
max-request-size: 1MiB
buffer-memory: 32MiB
retries: 2147483647
retry-backoff: 100ms
request-timeout: 30s
delivery-timeout: 2m
commit-records: 0
commit-interval: 100ms
abort-rate: 0%
transaction-timeout: 1m
topics: 1
partitions: auto
replication-factor: auto
min-insync-replicas: auto
groups: 1
members: 1
group-protocol: classic
processing-time: 0
max-poll-records: auto
max-outstanding: auto
client-rack: none
isolation: auto
offset-commit: none
fetch-min-bytes: 1
fetch-max-wait: 500ms
max-partition-fetch-bytes: 1MiB
probes: auto
fault: none
