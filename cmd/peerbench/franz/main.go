// Franz is a baseline that runs franz-go at maximum throughput: pooled records whose values alias one shared payload,
// and no latency measurement. It prints the number of records produced or consumed and the elapsed seconds.
package main

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"ackbench/bench/config"
	"ackbench/workloads/traffic"

	"github.com/spf13/pflag"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	brokers      = pflag.StringSlice("brokers", nil, "bootstrap addresses")
	topic        = pflag.String("topic", "", "an existing topic")
	caFile       = pflag.String("ca", "", "a PEM file to trust, for TLS")
	duration     = pflag.Duration("duration", time.Second, "how long to produce")
	consumeCount = pflag.Int64("read", 0, "read this many records instead")
	recordSize   = pflag.Int("record-size", 100, "bytes in a value")
	batchSize    = pflag.Int("batch-size", 16384, "bytes in a batch")
	rate         = pflag.Float64("rate", 0, "records a second, or 0 for as many as possible")
	keyed        = pflag.Bool("keyed", false, "give records uniform keys")
	producers    = pflag.Int("producers", 1, "clients")
	transactions = pflag.Bool("transactions", false, "commit every 100 ms")
	compression  = pflag.String("compression", "none", "codec")

	defaults = config.Defaults()
)

func main() {
	pflag.Parse()
	payload := traffic.GenerateText(rand.New(rand.NewPCG(1, 1)), traffic.TextSize(config.Settings{
		Compression: config.Compression(*compression), BatchSize: *batchSize, Compressibility: defaults.Compressibility, RecordSize: config.SizeRange{Max: *recordSize},
	}), defaults.Compressibility)
	var recordCount atomic.Int64
	var clients sync.WaitGroup
	startedAt := time.Now()
	for id := range *producers {
		clients.Go(func() {
			client := newClient(id)
			defer client.Close()
			if *consumeCount > 0 {
				recordCount.Add(consumeRecords(client))
			} else {
				recordCount.Add(produceRecords(client, payload))
			}
		})
	}
	clients.Wait()
	fmt.Println(recordCount.Load(), time.Since(startedAt).Seconds())
}

func exitOnError(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func newClient(id int) *kgo.Client {
	codec := map[string]kgo.CompressionCodec{
		"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}[*compression]
	options := []kgo.Opt{
		kgo.SeedBrokers(*brokers...), kgo.DefaultProduceTopic(*topic), kgo.ProducerBatchMaxBytes(int32(*batchSize)), kgo.ProducerBatchCompression(codec),
		kgo.ProducerLinger(defaults.Linger), kgo.MaxBufferedRecords(defaults.BufferMemory / *recordSize / *producers),
	}
	if *consumeCount > 0 {
		options = append(options, kgo.ConsumeTopics(*topic))
	}
	if *transactions {
		options = append(options, kgo.TransactionalID("franz-"+strconv.Itoa(id)))
	}
	if *caFile != "" {
		pem, err := os.ReadFile(*caFile)
		exitOnError(err)
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(pem)
		options = append(options, kgo.DialTLSConfig(&tls.Config{RootCAs: roots}))
	}
	client, err := kgo.NewClient(options...)
	exitOnError(err)
	return client
}

func consumeRecords(client *kgo.Client) (records int64) {
	for records < *consumeCount {
		fetches := client.PollFetches(context.Background())
		exitOnError(fetches.Err())
		records += int64(fetches.NumRecords())
	}
	return records
}

func produceRecords(client *kgo.Client, payload []byte) (sent int64) {
	// The clock is read once per recordsPerClockRead records.
	const recordsPerClockRead = 256
	ctx := context.Background()
	var keys [][]byte
	for i := range defaults.KeyCount {
		keys = append(keys, []byte(strconv.Itoa(i)))
	}
	pool := sync.Pool{New: func() any { return new(kgo.Record) }}
	onComplete := func(r *kgo.Record, err error) {
		exitOnError(err)
		pool.Put(r)
	}
	position := 0
	for startedAt := time.Now(); time.Since(startedAt) < *duration; {
		until := *duration
		if *transactions {
			exitOnError(client.BeginTransaction())
			until = min(until, time.Since(startedAt)+defaults.CommitInterval)
		}
		for elapsed := time.Since(startedAt); elapsed < until; elapsed = time.Since(startedAt) {
			targetCount := sent + recordsPerClockRead
			if *rate > 0 {
				time.Sleep(time.Millisecond)
				targetCount = int64(elapsed.Seconds() * *rate / float64(*producers))
			}
			for ; sent < targetCount; sent++ {
				if position += *recordSize; position+*recordSize > len(payload) {
					position = 0
				}
				r := pool.Get().(*kgo.Record)
				if *r = (kgo.Record{Value: payload[position : position+*recordSize]}); *keyed {
					r.Key = keys[rand.IntN(len(keys))]
				}
				client.Produce(ctx, r, onComplete)
			}
		}
		exitOnError(client.Flush(ctx))
		if *transactions {
			exitOnError(client.EndTransaction(ctx, kgo.TryCommit))
		}
	}
	return sent
}
