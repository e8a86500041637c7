package plan

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"ackbench/bench/config"
)

func TestValuesAreCanonical(t *testing.T) {
	for _, c := range []struct {
		axis, expected string
		typed          []string
	}{
		{"linger", "5ms", []string{"5", "5ms", "0.005s", "5 MS", "5000us", "5.0", "5000µs"}},
		{"linger", "0", []string{"0", "0ms", "0.0", "0s"}},
		{"linger", "500us", []string{"0.5", ".5ms"}},
		{"delivery-timeout", "90s", []string{"1m30s", "1.5m", "90000", "90_000"}},
		{"batch-size", "16KiB", []string{"16384", "16kib", "16 KiB", "16384B"}},
		{"batch-size", "16000", []string{"16kB", "16K"}},
		{"batch-size", "1MB", []string{"1000000", "1mb"}},
		{"batch-size", "4100000", []string{"4.1MB"}},
		{"record-size", "1B-4KiB", []string{"1-4096", "1b-4kib"}},
		{"record-size", "0", []string{"0", "0B"}},
		{"record-size", "100-1KiB", []string{"100-1024", "100 - 1kib", "100..1KiB", "100–1KiB"}},
		{"record-size", "100", []string{"100-100"}},
		{"rate", "50k", []string{"50000", "50K", "50k/s", "0.05M", "50000 records/s", "5e4"}},
		{"rate", "0.5", []string{"0.5", ".50"}},
		{"rate", "20MB/s", []string{"20MB/s", "20mb/S", "20000kB/s", "20 MB"}},
		{"rate", "20MiB/s", []string{"20MiB/sec"}},
		{"rate", "7%", []string{"7%", "7.0 %"}},
		{"rate", "max", []string{"MAX", " max "}},
		{"abort-rate", "33.3%", []string{"33.3%", "0.333"}},
		{"acks", "all", []string{"ALL", "-1"}},
		{"idempotence", "on", []string{"On", "TRUE", "yes"}},
		{"isolation", "read_committed", []string{"READ_COMMITTED", "read-committed"}},
		{"workload", "end-to-end", []string{"End_To_End", "e2e"}},
		{"partitions", "auto", []string{"Auto"}},
		{"key-count", "10000", []string{"10k"}},
	} {
		a, _ := findAxis(c.axis)
		for _, typed := range c.typed {
			if v, err := a.parse(typed); err != nil || v.text != c.expected {
				t.Errorf("--%s %q = %q, %v; expected %q", c.axis, typed, v.text, err, c.expected)
			}
		}
	}
}

func TestAmbiguousValuesAreRefused(t *testing.T) {
	for _, c := range []struct{ flag, text, expected string }{
		{"--linger", "5ms 10ms", "write a time"},
		{"--duration", "10s 30s", "write a time"},
		{"--record-size", "1-4KiB", "each with its own unit"},
		{"--rate", "100Mb/s", "may mean bits"},
		{"--max-rate", "1,5MB/s", "without commas"},
		{"--batch-size", "16.384", "whole number"},
		{"--key-count", "1.2345k", "whole number"},
	} {
		_, err := resolve(t, Sources{}, c.flag, c.text)
		assertError(t, err, c.expected)
	}
}

func TestQuantitiesRejectInvalidText(t *testing.T) {
	for _, a := range axes {
		if a.isPath || a.name == clusterAxis || a.placeholder == "VALUE" || a.placeholder == "TEXT" {
			continue
		}
		for _, text := range []string{"NaN", "Inf", "-Inf", "-1", "-5ms", "-5%", "1e99", "1e999", "99999999999999999999", "0x10", "", "1 000", "1.000", "5 apples"} {
			if v, err := a.parse(text); err == nil {
				t.Errorf("--%s %q was read as %s", a.name, text, v.text)
			}
		}
	}
}

// checkRoundTrip checks that, on every axis that accepts text, the canonical form parses to the same value.
func checkRoundTrip(t *testing.T, text string) (accepted int) {
	t.Helper()
	for _, a := range axes {
		v, err := a.parse(text)
		if err != nil || a.isPath {
			continue
		}
		accepted++
		again, err := a.parse(v.text)
		if err != nil {
			t.Fatalf("--%s %q is saved as %q, which fails: %v", a.name, text, v.text, err)
		}
		var first, second config.Settings
		v.assign(&first)
		again.assign(&second)
		if again.text != v.text || formatFields(first) != formatFields(second) {
			t.Fatalf("--%s %q is saved as %q, which reads back as %q", a.name, text, v.text, again.text)
		}
	}
	return accepted
}

func TestRandomQuantitiesRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	units := strings.Split(",k,M,%,ms,us,s,m,h,B,kB,KiB,MiB,MB/s,KiB/s,/s", ",")
	accepted := 0
	for range 600 {
		number := strconv.FormatFloat(float64(random.IntN(1<<random.IntN(24)))/[]float64{1, 1, 10, 1000, 7}[random.IntN(5)], 'f', -1, 64)
		accepted += checkRoundTrip(t, number+units[random.IntN(len(units))])
	}
	if accepted < 1000 {
		t.Errorf("only %d values were accepted, too few to show anything", accepted)
	}
}

func FuzzUnits(f *testing.F) {
	for _, text := range []string{"5", "0.005s", "1h30m", "16KiB", "100-1kB", "20MB/s", "33.3%", "1e6", "max", "-1", "7d", "0.001"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		checkRoundTrip(t, text)
		if d, err := config.ParseDuration(text); err == nil {
			if again, err := config.ParseDuration(config.FormatDuration(d)); d < 0 || again != d || err != nil {
				t.Fatalf("ParseDuration(%q) = %v, and then %v, %v", text, d, again, err)
			}
		}
		if n, err := config.ParseSize(text); err == nil {
			if again, err := config.ParseSize(config.FormatSize(n)); n < 0 || again != n || err != nil {
				t.Fatalf("config.ParseSize(%q) = %v, and then %v, %v", text, n, again, err)
			}
		}
	})
}

func TestNearest(t *testing.T) {
	for word, expected := range map[string]string{
		"lingr": "linger", "batchsize": "batch-size", "Partition": "partitions", "replication": "replication-factor",
		"linger-ms": "linger", "ack": "acks", "zzzzzz": "", "x": "", "": "",
	} {
		if got := FindNearestName(word, listSettingNames()); got != expected {
			t.Errorf("Nearest(%q) = %q, expected %q", word, got, expected)
		}
	}
}
