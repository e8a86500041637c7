# What do more partitions cost? Keys spread the records over all of them, so batches shrink.
acks: all
idempotence: on
transactions: off
keys: uniform
partitions: [3, 12, 48]
# New partitions are slow at first.
warmup: 3s
duration: 5s
