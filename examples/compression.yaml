# Which compression codec performs best? Compare records/s, latency and the bytes on the wire.
# Generated values compress about as JSON events do. For your own data, add --payload-file.
acks: all
idempotence: on
transactions: off
record-size: 1KiB
batch-size: 128KiB
compression: [none, lz4, zstd, snappy, gzip]
