# Do orders meet their target while telemetry has a fivefold burst, and while a backfill reads old records?
# 2 scenarios: without and with backfill, whose consumers start halfway through with a backlog.
streams:
  orders:
    rate: 1k
    record-size: 200:90+2KiB-8KiB:10
    partitions: 6
    members: 6
    processing-time: 1ms-2ms
    slo: p99<250ms
  telemetry:
    mode: acks=1
    rate-profile: 0s:10k,10s:10k,10s:50k,15s:50k,15s:10k,30s:10k
  backfill:
    enabled: [on, off]
    workload: catch-up
    rate: 10MB/s
    record-size: 1KiB
