package local

import (
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/magiconair/properties"
)

func TestInvalidConfigIsRejected(t *testing.T) {
	setting := func(name string) Config { return Config{Settings: map[string]string{name: "x"}} }
	for expected, config := range map[string]Config{
		"listeners cannot be changed":   setting("listeners"),
		"log.dirs cannot be changed":    setting("log.dirs"),
		`"a\nlisteners" is not`:         setting("a\nlisteners"),
		`" log.dir" is not`:             setting(" log.dir"),
		"cannot have -1 brokers":        {BrokerCount: -1},
		`"3.9" is not a Kafka version`:  {Version: "3.9"},
		`"../x" is not a Kafka version`: {Version: "../x"},
		"use 3.6.0 or newer":            {Version: "2.8.2"},
		`cannot be named "CONTROLLER"`:  {Listeners: []Listener{{"CONTROLLER", "SSL"}}},
		`unknown protocol "TLS"`:        {Listeners: []Listener{{"SECURE", "TLS"}}},
	} {
		_, err := Start(t.Context(), config)
		requireErrorContains(t, err, expected)
	}
}

func TestWritePropertiesRoundTrip(t *testing.T) {
	path := filepath.Join(t.TempDir(), "p")
	for _, value := range []string{"", " padded ", `C:\users\new\`, "a\nlisteners=PLAINTEXT://:9092", "café ☕", "#=:!\t\r"} {
		requireNoError(t, writeProperties(path, map[string]string{"k": value}))
		read, err := properties.LoadFile(path, properties.ISO_8859_1)
		requireNoError(t, err)
		if got := read.Map(); len(got) != 1 || got["k"] != value {
			t.Errorf("%q was read back as %q", value, got)
		}
	}
	info, err := os.Stat(path)
	requireNoError(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file's mode is %v", info.Mode())
	}
}

func TestExtractCause(t *testing.T) {
	for expected, output := range map[string]string{
		"IOException: File too large": "1 [t] WARN x - early\n2 [t] ERROR x - Failed\n" +
			"org.apache.kafka.common.errors.KafkaStorageException: while appending\n\tat a.B(B.java:1)\n" +
			"Caused by: java.io.IOException: File too large\n\t... 3 more\n3 [t] WARN x - late\n",
		"ConfigException: bad":   "Exception in thread \"main\" org.apache.kafka.common.config.ConfigException: bad\r\n",
		"x - all log dirs fail":  "1 [t] ERROR x - all log dirs fail\n2 [t] WARN x - late\n",
		"Error: no class to run": "Error: no class to run\n\n",
		"":                       "",
	} {
		if got := extractCause(output); got != expected {
			t.Errorf("got %q, expected %q", got, expected)
		}
	}
}

func TestRedactSecrets(t *testing.T) {
	got := redactSecrets("no value for 'hunter2x' or hunter2 with many threads", map[string]string{
		"ssl.key.password": "hunter2", "sasl.jaas.config": "Module required hunter2x;", "num.io.threads": "many",
	})
	if expected := "no value for '[hidden]' or [hidden] with many threads"; got != expected {
		t.Errorf("got %q, expected %q", got, expected)
	}
}

func TestRequireFreeDisk(t *testing.T) {
	requireNoError(t, requireFreeDisk(t.TempDir(), 1))
	requireErrorContains(t, requireFreeDisk(t.TempDir(), math.MaxUint64), "needs at least 18 EB", "free some space")
}
