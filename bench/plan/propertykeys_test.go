package plan

import (
	"strings"
	"testing"

	"ackbench/bench/config"
)

func TestMisspeltPropertiesNameTheIntendedKey(t *testing.T) {
	for expected, keys := range map[string]string{
		"acks": "ACKS Acks ack akcs \"acks\" Producer.acks producer.ACKS spring.kafka.producer.acks SPRING_KAFKA_PRODUCER_ACKS KAFKA_ACKS " +
			"mp.messaging.outgoing.orders.acks kafka.producers.default.acks producer.override.acks CONNECT_PRODUCER_ACKS orders.acks acks\u200b",
		"batch.size":              "batch-size batch_size batchSize BATCH_SIZE batch.sise producer.batch-size kafka.batch.size spring.kafka.producer.batch-size",
		"linger.ms":               "linger lingr.ms linger-ms spring.kafka.producer.properties.linger.ms spring.kafka.properties[linger.ms] -Dlinger.ms",
		"compression.type":        "compression compression.typ camel.component.kafka.compression-type",
		"enable.idempotence":      "idempotence enable.idempotency enable.idempotent",
		"retries":                 "retires Retries KAFKA_PRODUCER_RETRIES",
		"transactional.id":        "transaction.id",
		"bootstrap.servers":       "bootstrap.server bootstrap-servers KAFKA_BOOTSTRAP_SERVERS kafka.bootstrap.servers",
		"security.protocol":       "security_protocol Security.Protocol secutiry.protocol",
		"sasl.jaas.config":        "sasl.jass.config",
		"ssl.truststore.location": "ssl.truststore.locaton spring.kafka.ssl.trust-store-location",
		"partitioner.class":       "Partitioner.Class",
	} {
		for key := range strings.FieldsSeq(keys) {
			err := CheckProperties(map[string]string{key: "planted"})
			if err == nil || !strings.HasSuffix(err.Error(), "write "+expected) || strings.Contains(err.Error(), "planted") {
				t.Errorf("%s: got %v, expected an error that names %s and no value", key, err, expected)
			}
		}
	}
}

func TestOtherUnreadablePropertiesAreRefused(t *testing.T) {
	for _, c := range []struct{ key, value, expected string }{
		{"linger.ms", "", "linger.ms has an empty value"},
		{"producer.acks", "", "producer.acks has an empty value"},
		{"security.protocol", "", "empty value"},
		{"send.buffer.bytes", "", "empty value"},
		{"spring.kafka.consumer.fetch-min-size", "1", "a framework's setting"},
		{"spring", "", "Spring Boot"},
		{"export", "KAFKA_ACKS=1", "write acks"},
		{"-X", "acks=1", "write acks"},
		{"driverClass", "a.B", "OpenMessaging"},
	} {
		assertError(t, CheckProperties(map[string]string{c.key: c.value}), c.expected)
	}
	for _, pair := range []string{"bootstrap.servers=", "transactional.id=", "linger.ms=", "ACKS=1"} {
		for _, flag := range propertyFlags {
			key, _ := cutPair(pair)
			_, err := resolve(t, Sources{}, "--"+flag+" "+pair)
			assertError(t, err, key)
		}
	}
}

func TestPropertiesOfOtherSoftwareAreAccepted(t *testing.T) {
	const keys = `
		allow.auto.create.topics auto.offset.reset bootstrap.controllers bootstrap.resolve.timeout.ms buffer.memory.allocation.strategy
		client.dns.lookup config.providers connections.max.idle.ms default.api.timeout.ms enable.metrics.push heartbeat.interval.ms
		key.serializer value.deserializer max.poll.interval.ms metadata.max.age.ms metadata.max.idle.ms metric.reporters
		partitioner.rack.aware sasl.kerberos.service.name sasl.login.class sasl.login.retry.backoff.ms security.providers session.timeout.ms
		ssl.cipher.suites ssl.provider ssl.providers ssl.crl.location ssl.engine.location socket.timeout.ms debug log_level
		message.copy.max.bytes receive.message.max.bytes fetch.error.backoff.ms enable.auto.offset.store auto.commit.enable
		schema.registry.url schema.registry.ssl.truststore.location basic.auth.user.info basic.auth.credentials.source max.retries
		confluent.monitoring.interceptor.bootstrap.servers producer.confluent.monitoring.interceptor.sasl.jaas.config
		value.converter.schema.registry.ssl.key.password offset.storage.topic kafkastore.bootstrap.servers application.id
		admin.request.timeout.ms topic partitions broker.rack zone.racks spring.application.name //acks ;linger.ms`
	for _, key := range append(strings.Fields(keys), listKnownKeys()...) {
		if err := CheckProperties(map[string]string{key: "1"}); err != nil {
			t.Error(err)
		}
	}
	blanks := map[string]string{"ssl.endpoint.identification.algorithm": "", "interceptor.classes": "", "bootstrap.servers": "", "group.id": ""}
	if err := CheckProperties(blanks); err != nil {
		t.Error(err)
	}
}

func TestUnusedPropertiesAreReported(t *testing.T) {
	p := mustResolve(t, newClientSources("max.inflight.requests=1 key.serializer=a.B schema.registry.url=x consumer.linger.ms=1"),
		"--command-property consumer.linger.ms=1")
	assertNote(t, p, "have no effect: max.inflight.requests.")
	if len(p.IgnoredProperties) != 1 || !strings.HasSuffix(p.IgnoredProperties[0], "write linger.ms") {
		t.Errorf("got %q, expected consumer.linger.ms alone", p.IgnoredProperties)
	}
}

func TestUnusedKeysOfAFileAreReported(t *testing.T) {
	p := mustResolve(t, newClientSources("consumer.request.timeout.ms=7 topic=orders"), "")
	assertNote(t, p, "have no effect: 1 without a dot in the name.")
	if len(p.IgnoredProperties) != 1 || p.Rows()[0].RequestTimeout != config.Defaults().RequestTimeout {
		t.Errorf("got %q and a request timeout of %v", p.IgnoredProperties, p.Rows()[0].RequestTimeout)
	}
}

func TestTypedClientValuesOverrideTheFile(t *testing.T) {
	p := mustResolve(t, newClientSources("producer.acks=-1 enable.idempotence=FALSE max.in.flight=2000000"), "--command-property acks=1")
	if values := p.ClientValues; values["acks"] != "1" || values["idempotence"] != "off" || values["max-in-flight"] != "2000000" {
		t.Errorf("got %v", values)
	}
}

func FuzzCheckProperties(f *testing.F) {
	for _, key := range []string{"ACKS", "export", "spring.kafka.properties[linger.ms]", "producer.", "..", ""} {
		f.Add(key, "a=")
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		const secret = "\x00planted"
		if err := CheckProperties(map[string]string{key: value + "=" + secret}); err != nil && strings.Contains(err.Error(), secret) {
			t.Errorf("the error holds the value: %q", err)
		}
		if intended := findIntendedKey(key); intended != "" && checkProperty(intended, "1") != nil {
			t.Errorf("%q is corrected to %s, which is refused too", key, intended)
		}
	})
}
