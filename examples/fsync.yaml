# What does it cost to sync each write to disk? By default Kafka acknowledges from the page
# cache and relies on replicas. The answer depends wholly on the brokers' disks.
acks: [1, all]
idempotence: off
topic-config:
  # The first value is never reached in a trial, so it stands for Kafka's default.
  flush.messages: [1000000000, 1]
duration: 5s
