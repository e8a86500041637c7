bootstrap-server: 127.0.0.1:9092
workload: consume
topic: orders
