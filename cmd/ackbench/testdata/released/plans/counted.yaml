num-records: 500
warmup-records: 50
payload-monotonic: on
