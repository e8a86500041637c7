# How long should a transaction be? Short ones spend their time committing, and long ones
# keep read_committed consumers waiting.
transactions: on
commit-interval: [10ms, 30ms, 100ms, 300ms, 1s]
# Long enough for ten commits of the longest transaction.
warmup: 2s
duration: 10s
