# How much throughput do larger batches add, and how much latency does linger add?
# 12 rows: each pair of settings at --rate max and at 50% of the lowest peak throughput.
acks: all
idempotence: on
transactions: off
batch-size: [16KiB, 256KiB]
linger: [0, 5ms, 50ms]
