bootstrap-server: 127.0.0.1:9092
command-config: client.properties
send-buffer: 64KiB
receive-buffer: 128KiB
topic-prefix: topic-
group-prefix: group-
transactional-id-prefix: transaction-
duration: 7s
warmup: 2s
repeat: 2
seed: 9
max-rate: 90k
peak: 80k
slo: p99<50ms
title: A title
note: A note
acks: [1, all]
idempotence: [on, off]
transactions: [on, off]
workload: [end-to-end, transform]
rate: 25%
arrivals: poisson
record-size: 200
compressibility: 30%
keys: zipf
key-count: 50
headers: 2
header-size: 32
producers: 2
batch-size: 32KiB
linger: 20ms
compression: zstd
max-in-flight: 3
max-request-size: 2MiB
buffer-memory: 64MiB
retries: 7
retry-backoff: 50ms
request-timeout: 10s
delivery-timeout: 40s
commit-records: [0, 70]
commit-interval: 200ms
abort-rate: 5%
transaction-timeout: 20s
topics: 2
partitions: 6
replication-factor: 2
min-insync-replicas: 1
topic-config:
  flush.messages: 500
groups: 2
members: 2
isolation: read_committed
offset-commit: sync
fetch-min-bytes: 1KiB
fetch-max-wait: 100ms
max-partition-fetch-bytes: 2MiB
poison-rate: 2%
