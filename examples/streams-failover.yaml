# What does one broker failure do to streams with different guarantees?
# 1 scenario. The broker that is killed leads a partition of ledger, and every stream is audited.
rate: 2k
streams:
  ledger:
    mode: transactional
    fault: kill-leader
  orders:
    mode: idempotent
  logs:
    mode: acks=1
