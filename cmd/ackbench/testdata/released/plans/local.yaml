kafka-version: 3.9.2
broker-config:
  num.io.threads: 4
fault: kill-leader
payload-file: ../orders.txt
payload-delimiter: ','
