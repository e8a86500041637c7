# What does a bulk load do to the latency of payments?
# 2 scenarios: payments and clicks, without and with batch.
duration: 10s
streams:
  payments:
    rate: 2k
    record-size: 500
    keys: uniform
    linger: 0
    slo: p99<50ms
  clicks:
    mode: acks=1
    rate: 20k
    compression: lz4
    groups: 2
    slo: p99<500ms
  batch:
    enabled: [on, off]
    mode: transactional
    rate: 20MB/s
    record-size: 4KiB
    batch-size: 256KiB
