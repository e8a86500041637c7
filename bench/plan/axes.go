package plan

import (
	"math"
	"time"

	"ackbench/bench/config"
)

// The help groups.
const (
	groupCluster      = "Cluster"
	groupRun          = "Run"
	groupMode         = "Delivery mode"
	groupTraffic      = "Traffic"
	groupProducer     = "Producer"
	groupTransactions = "Transactions"
	groupTopic        = "Topic"
	groupConsumers    = "Consumers"
	groupFaults       = "Faults"
	groupPerfTest     = "kafka-producer-perf-test"
)

// HelpGroups lists the values of GroupAnnotation in the order in which help shows them.
var HelpGroups = []string{
	groupCluster, groupRun, groupMode, groupTraffic, groupProducer, groupTransactions, groupTopic, groupConsumers, groupFaults, groupPerfTest,
}

const (
	auto = "auto"
	// maxTimeout is the largest value of Kafka's int32 millisecond fields.
	maxTimeout = math.MaxInt32 * time.Millisecond
)

// axes declares every axis, in display order. An axis without a defaultValue has that of config.Defaults.
var axes = fillDefaultValues([]axis{
	{
		name: "workload", label: "Workload", group: groupTraffic, applies: always,
		help:  "traffic of each trial: " + describeWorkloads(func(*config.WorkloadDescriptor) bool { return true }, "or"),
		field: workloadType().bind(func(s *config.Settings) *config.Workload { return &s.Workload }),
	},
	{
		name: "acks", label: "Acks", group: groupMode, defaultValue: "0,1,all", applies: writesRecords,
		help: "replicas that must have a record before it is acknowledged", propertyKeys: []string{"acks", "request.required.acks"},
		field: enumType(enumSpelled(config.AcksNone, "0"), enumSpelled(config.AcksLeader, "1"), enumSpelled(config.AcksAll, "all", "-1")).
			bind(func(s *config.Settings) *config.Acks { return &s.Acks }),
	},
	{
		name: "idempotence", label: "Idempotence", group: groupMode, defaultValue: "off,on", applies: writesRecords,
		help: "have brokers deduplicate retried batches; requires acks=all", propertyKeys: []string{"enable.idempotence"},
		field: boolType.bind(func(s *config.Settings) *bool { return &s.Idempotence }),
	},
	{
		name: "transactions", label: "Transactions", group: groupMode, defaultValue: "off,on", applies: writesRecords,
		help:  "produce in transactions; requires idempotence",
		field: boolType.bind(func(s *config.Settings) *bool { return &s.Transactions }),
	},

	{
		name: "rate", label: "Rate", group: groupTraffic, defaultValue: "max,50%", applies: producesLoad,
		help:  "total load: records/s (50k), bytes/s (20MB/s), a percentage of the peak (50%) or max",
		field: rateType.bind(func(s *config.Settings) *config.Rate { return &s.Rate }),
	},
	{
		name: rateProfileFlag, label: "Rate profile", group: groupTraffic, isOptional: true, applies: producesLoad,
		help:  "changing load: TIME:RATE points (0s:10k,60s:30k) or a CSV file; --rate scales its peak",
		field: newRateProfileField(),
	},
	{
		name: profileDurationFlag, label: "Profile duration", group: groupTraffic, isOptional: true, applies: hasRateProfile,
		help: "replay the whole profile in this time, at the same rates",
		field: withZeroKeyword(auto, durationType(time.Millisecond, config.MaxProfileDuration)).
			bind(func(s *config.Settings) *time.Duration { return &s.ProfileDuration }),
	},
	{
		name: "arrivals", label: "Arrivals", group: groupTraffic, applies: isPaced,
		help: "distribution of send times: steady or poisson",
		field: enumType(enumString(config.Steady), enumString(config.Poisson)).
			bind(func(s *config.Settings) *config.Arrivals { return &s.Arrivals }),
	},
	{
		name: "payload-file", label: "Payload file", group: groupTraffic, applies: writesRecords,
		help:  "send this file's records instead of generated values",
		field: pathType.bind(func(s *config.Settings) *string { return &s.PayloadFile }),
	},
	{
		name: "record-size", label: "Record size", group: groupTraffic, applies: generatesPayload,
		help:  "size of each value: 100, a range (100-1KiB) or weighted sizes (100:9+4KiB:1)",
		field: weightedSizesType(config.GiB).bind(func(s *config.Settings) *config.SizeRange { return &s.RecordSize }),
	},
	{
		name: "compressibility", label: "Compressibility", group: groupTraffic, applies: generatesPayload,
		help:  "percentage of a value that a codec can remove, or letters for random A-Z",
		field: withKeyword("letters", config.Letters, percentType(1)).bind(func(s *config.Settings) *float64 { return &s.Compressibility }),
	},
	{
		name: "keys", label: "Keys", group: groupTraffic, applies: writesRecords,
		help: "key distribution: none, uniform or zipf",
		field: enumType(enumString(config.NoKeys, "off"), enumString(config.UniformKeys), enumString(config.ZipfKeys, "zipfian")).
			bind(func(s *config.Settings) *config.KeyDistribution { return &s.Keys }),
	},
	{
		name: "key-count", label: "Distinct keys", group: groupTraffic, applies: hasKeys,
		help:  "number of distinct keys",
		field: countType(1, math.MaxInt32).bind(func(s *config.Settings) *int { return &s.KeyCount }),
	},
	{
		name: "key-skew", label: "Key skew", group: groupTraffic, applies: hasZipfKeys, isOptional: true,
		help:  "Zipf exponent; a higher one gives the most frequent keys more records",
		field: decimalType(0, config.MaxKeySkew).bind(func(s *config.Settings) *float64 { return &s.KeySkew }),
	},
	{
		name: "key-size", label: "Key size", group: groupTraffic, applies: hasKeys, isOptional: true,
		help:  "size to which shorter keys are padded; auto does not pad them",
		field: withZeroKeyword(auto, sizeType(1, config.MiB)).bind(func(s *config.Settings) *int { return &s.KeySize }),
	},
	{
		name: "headers", label: "Headers", group: groupTraffic, applies: writesRecords,
		help:  "number of headers per record",
		field: countType(0, 1000).bind(func(s *config.Settings) *int { return &s.Headers }),
	},
	{
		name: "header-size", label: "Header size", group: groupTraffic, applies: hasHeaders,
		help:  "size of each header's value",
		field: sizeType(0, config.MiB).bind(func(s *config.Settings) *int { return &s.HeaderSize }),
	},

	{
		name: "producers", label: "Producers", group: groupProducer, applies: writesRecords,
		help:  "number of producers, each with its own connections",
		field: countType(1, 10_000).bind(func(s *config.Settings) *int { return &s.Producers }),
	},
	{
		name: "batch-size", label: "Batch size", group: groupProducer, applies: writesRecords,
		help: "size at which a partition's batch is full", propertyKeys: []string{"batch.size"},
		field: sizeType(0, config.GiB).bind(func(s *config.Settings) *int { return &s.BatchSize }),
	},
	{
		name: "linger", label: "Linger", group: groupProducer, applies: writesRecords,
		help: "how long a batch waits to fill", propertyKeys: []string{"linger.ms", "queue.buffering.max.ms"},
		field: millisType(0, time.Hour).bind(func(s *config.Settings) *time.Duration { return &s.Linger }),
	},
	{
		name: "compression", label: "Compression", group: groupProducer, applies: writesRecords,
		help: "none, gzip, snappy, lz4 or zstd", propertyKeys: []string{"compression.type", "compression.codec"},
		field: enumType(enumString(config.Uncompressed, "off", "uncompressed"), enumString(config.Gzip),
			enumString(config.Snappy), enumString(config.LZ4), enumString(config.Zstd)).
			bind(func(s *config.Settings) *config.Compression { return &s.Compression }),
	},
	{
		name: "max-in-flight", label: "Requests in flight", group: groupProducer, applies: writesRecords,
		help: "maximum in-flight requests per connection", propertyKeys: []string{"max.in.flight.requests.per.connection", "max.in.flight"},
		field: countType(1, 1_000_000).bind(func(s *config.Settings) *int { return &s.MaxInFlight }),
	},
	{
		name: "max-request-size", label: "Largest request", group: groupProducer, applies: writesRecords,
		help: "maximum size of a produce request", propertyKeys: []string{"max.request.size", "message.max.bytes"},
		field: sizeType(config.KiB, math.MaxInt32).bind(func(s *config.Settings) *int { return &s.MaxRequestSize }),
	},
	{
		name: "buffer-memory", label: "Buffer memory", group: groupProducer, applies: writesRecords,
		help: "memory for batches, shared by all producers", propertyKeys: []string{"buffer.memory", bufferKiBKey},
		field: sizeType(config.KiB, min(1<<41, math.MaxInt)).bind(func(s *config.Settings) *int { return &s.BufferMemory }),
	},
	{
		name: "retries", label: "Retries", group: groupProducer, applies: expectsAcks,
		help: "maximum number of retries of a batch", propertyKeys: []string{"retries", "message.send.max.retries"},
		field: countType(0, math.MaxInt32).bind(func(s *config.Settings) *int { return &s.Retries }),
	},
	{
		name: "retry-backoff", label: "Retry backoff", group: groupProducer, applies: allowsRetries,
		help: "backoff before the first retry", propertyKeys: []string{"retry.backoff.ms"},
		field: millisType(0, time.Hour).bind(func(s *config.Settings) *time.Duration { return &s.RetryBackoff }),
	},
	{
		name: "request-timeout", label: "Request timeout", group: groupProducer, applies: writesRecords,
		help: "timeout for the response to one request", propertyKeys: []string{"request.timeout.ms"},
		field: millisType(time.Millisecond, maxTimeout).bind(func(s *config.Settings) *time.Duration { return &s.RequestTimeout }),
	},
	{
		name: "delivery-timeout", label: "Delivery timeout", group: groupProducer, applies: writesRecords,
		help: "timeout for delivering a record, retries included", propertyKeys: []string{"delivery.timeout.ms", "message.timeout.ms"},
		field: millisType(time.Millisecond, maxTimeout).bind(func(s *config.Settings) *time.Duration { return &s.DeliveryTimeout }),
	},

	{
		name: "commit-records", label: "Records per transaction", group: groupTransactions, applies: isTransactional,
		help:  "end each transaction after this many records; 0 ends it by time",
		field: countType(0, 1_000_000_000).bind(func(s *config.Settings) *int { return &s.CommitRecords }),
	},
	{
		name: "commit-interval", label: "Commit interval", group: groupTransactions, applies: commitsByTime,
		help:  "time for which each transaction accepts records",
		field: millisType(time.Millisecond, maxTimeout).bind(func(s *config.Settings) *time.Duration { return &s.CommitInterval }),
	},
	{
		name: "abort-rate", label: "Abort rate", group: groupTransactions, applies: isTransactional,
		help:  "percentage of transactions that are aborted",
		field: percentType(0.99).bind(func(s *config.Settings) *float64 { return &s.AbortRate }),
	},
	{
		name: "transaction-timeout", label: "Transaction timeout", group: groupTransactions, applies: isTransactional,
		help: "time after which the broker aborts a transaction", propertyKeys: []string{"transaction.timeout.ms"},
		field: millisType(time.Millisecond, maxTimeout).bind(func(s *config.Settings) *time.Duration { return &s.TransactionTimeout }),
	},

	{
		name: "topics", label: "Topics", group: groupTopic, applies: hasTopicCount,
		help:  "number of topics that share the load",
		field: countType(1, 10_000).bind(func(s *config.Settings) *int { return &s.Topics }),
	},
	{
		name: "partitions", label: "Partitions", group: groupTopic, defaultValue: auto, applies: createsTopics,
		help:  "partitions of each topic; auto is one per broker and at least 3",
		field: withZeroKeyword(auto, countType(1, maxPartitions)).bind(func(s *config.Settings) *int { return &s.Partitions }),
	},
	{
		name: "replication-factor", label: "Replication factor", group: groupTopic, defaultValue: auto, applies: createsTopics,
		help:  "replicas of each partition; auto is 3, or as many as there are brokers",
		field: withZeroKeyword(auto, countType(1, 100)).bind(func(s *config.Settings) *int { return &s.ReplicationFactor }),
	},
	{
		name: "min-insync-replicas", label: "Min in-sync replicas", group: groupTopic, defaultValue: auto, applies: createsTopics,
		help:  "in-sync replicas that acks=all requires; auto is 2, or 1 with one replica",
		field: withZeroKeyword(auto, countType(1, 100)).bind(func(s *config.Settings) *int { return &s.MinInSyncReplicas }),
	},

	{
		name: "groups", label: "Consumer groups", group: groupConsumers, applies: hasConsumerGroups,
		help:  "consumer groups, each of which consumes every record",
		field: countType(1, 1000).bind(func(s *config.Settings) *int { return &s.Groups }),
	},
	{
		name: "members", label: "Members per group", group: groupConsumers, applies: hasConsumerGroups,
		help:  "consumers in each group",
		field: countType(1, 1000).bind(func(s *config.Settings) *int { return &s.Members }),
	},
	{
		name: "group-protocol", label: "Group protocol", group: groupConsumers, applies: hasConsumerGroups, isOptional: true,
		help: "classic, consumer (KIP-848) or share (KIP-932)", propertyKeys: []string{"group.protocol"},
		field: enumType(enumString(config.ClassicProtocol), enumString(config.ConsumerProtocol), enumString(config.ShareProtocol)).
			bind(func(s *config.Settings) *config.GroupProtocol { return &s.GroupProtocol }),
	},
	{
		name: "processing-time", label: "Processing time", group: groupConsumers, applies: hasConsumerGroups, isOptional: true,
		help:  "time that a consumer sleeps for each record, or a range such as 1ms-5ms",
		field: durationRangeType(10 * time.Second).bind(func(s *config.Settings) *config.DurationRange { return &s.ProcessingTime }),
	},
	{
		name: "max-poll-records", label: "Records per poll", group: groupConsumers, applies: hasConsumerGroups, isOptional: true,
		help: "maximum records in one poll; auto is 500 with a processing time or a share group, else all", propertyKeys: []string{"max.poll.records"},
		field: withZeroKeyword(auto, countType(1, math.MaxInt32)).bind(func(s *config.Settings) *int { return &s.MaxPollRecords }),
	},
	{
		name: "max-outstanding", label: "Outstanding records", group: groupConsumers, applies: isLiveClosedLoop, isOptional: true,
		help:  "maximum records sent and not yet consumed; auto limits them only with a processing time",
		field: withZeroKeyword(auto, countType(1, math.MaxInt32)).bind(func(s *config.Settings) *int { return &s.MaxOutstanding }),
	},
	{
		name: "client-rack", label: "Client rack", group: groupConsumers, applies: hasConsumerGroups, isOptional: true,
		help: "rack of the consumers, for fetching from a follower in it", propertyKeys: []string{"client.rack"},
		field: withZeroKeyword("none", textType).bind(func(s *config.Settings) *string { return &s.ClientRack }),
	},
	{
		name: "isolation", label: "Isolation", group: groupConsumers, defaultValue: auto, applies: consumes,
		help: "read_committed or read_uncommitted; auto is the first under transactions", propertyKeys: []string{"isolation.level"},
		field: withZeroKeyword(auto, enumType(enumString(config.ReadCommitted, "committed"), enumString(config.ReadUncommitted, "uncommitted"))).
			bind(func(s *config.Settings) *config.Isolation { return &s.Isolation }),
	},
	{
		name: "offset-commit", label: "Offset commit", group: groupConsumers, applies: commitsOffsets,
		help: "how offsets are committed: none, auto, sync, async or per-record", propertyKeys: []string{"enable.auto.commit"},
		field: enumType(enumString(config.CommitNever, "off", "false"), enumString(config.CommitAuto, "true"),
			enumString(config.CommitSync), enumString(config.CommitAsync), enumString(config.CommitPerRecord)).
			bind(func(s *config.Settings) *config.OffsetCommit { return &s.OffsetCommit }),
	},
	{
		name: "fetch-min-bytes", label: "Fetch minimum", group: groupConsumers, applies: consumes,
		help: "minimum data that the broker returns for a fetch", propertyKeys: []string{"fetch.min.bytes"},
		field: sizeType(0, config.GiB).bind(func(s *config.Settings) *int { return &s.FetchMinBytes }),
	},
	{
		name: "fetch-max-wait", label: "Fetch wait", group: groupConsumers, applies: consumes,
		help: "maximum time that the broker waits for --fetch-min-bytes", propertyKeys: []string{"fetch.max.wait.ms", "fetch.wait.max.ms"},
		// franz-go rejects a wait below 10 ms.
		field: millisType(10*time.Millisecond, time.Hour).bind(func(s *config.Settings) *time.Duration { return &s.FetchMaxWait }),
	},
	{
		name: "max-partition-fetch-bytes", label: "Fetch per partition", group: groupConsumers, applies: consumes,
		help: "maximum data per partition in one fetch", propertyKeys: []string{"max.partition.fetch.bytes", "fetch.message.max.bytes"},
		field: sizeType(1, math.MaxInt32).bind(func(s *config.Settings) *int { return &s.MaxPartitionFetchBytes }),
	},
	{
		name: "poison-rate", label: "Poison rate", group: groupConsumers, applies: transforms,
		help:  "percentage of a transform's input that goes to the dead-letter topic",
		field: percentType(1).bind(func(s *config.Settings) *float64 { return &s.PoisonRate }),
	},

	{
		name: clusterAxis, label: "Cluster", group: groupCluster, applies: hasNamedCluster,
		help:  "a cluster to compare, such as a=b1:9092, b=local or c=kafka-version=3.9.2; may be repeated",
		field: withZeroKeyword(noCluster, validatedType("NAME=SETTING", func(string) error { return nil })).bind(func(s *config.Settings) *string { return &s.Cluster }),
	},
	{
		name: "client-rtt", label: "Emulated client RTT", group: groupCluster, applies: emulatesNetwork,
		help:  "emulated round-trip time between the clients and the local brokers",
		field: millisType(0, maxRoundTripTime).bind(func(s *config.Settings) *time.Duration { return &s.ClientRTT }),
	},
	{
		name: "broker-rtt", label: "Emulated broker RTT", group: groupCluster, applies: emulatesNetwork,
		help:  "emulated round-trip time between the local brokers",
		field: millisType(0, maxRoundTripTime).bind(func(s *config.Settings) *time.Duration { return &s.BrokerRTT }),
	},
	{
		name: "probes", label: "Probes", group: groupCluster, applies: producesLoad, isOptional: true,
		help: "split the time at the broker with low-rate requests; auto is off with --topic or --warmup 0",
		field: withZeroKeyword(auto, enumType(enumString(config.ProbesOn, "true"), enumString(config.ProbesOff, "false"))).
			bind(func(s *config.Settings) *config.Probes { return &s.Probes }),
	},

	{
		name: "fault", label: "Fault", group: groupFaults, applies: allowsFaults,
		help:  "fault to inject during each trial, such as lagging-failover or lost-acks",
		field: faultType().bind(func(s *config.Settings) *config.Fault { return &s.Fault }),
	},
})
