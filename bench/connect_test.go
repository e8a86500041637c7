package bench

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"ackbench/bench/result"
)

// writeConnectionFiles fills the working directory with connection files, plans and saved runs. listed is the address
// in listing.properties, and unlisted that of the plans.
func writeConnectionFiles(t *testing.T) (listed, unlisted string) {
	t.Chdir(t.TempDir())
	for _, address := range []*string{&listed, &unlisted} {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = listener.Close() })
		*address = listener.Addr().String()
	}
	const credentials = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\nsasl.username=me\nsasl.password=hunter2\n"
	for name, content := range map[string]string{
		"listing.properties":     credentials + "bootstrap.servers=" + listed,
		"credentials.properties": credentials,
		"plaintext.properties":   "client.id=x",
		"listed.yaml":            "bootstrap-server: " + listed,
		"unlisted.yaml":          "bootstrap-server: " + unlisted,
		"named.yaml":             "clusters: {main: {command-config: listing.properties}}",
		planFile:                 "bootstrap-server: " + unlisted + "\ncommand-config: credentials.properties",
		"run.json":               `{"format": 1, "id": "20270101-000000-abcd"}`,
	} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return listed, unlisted
}

func TestFileCannotChooseWhereCredentialsGo(t *testing.T) {
	_, unlisted := writeConnectionFiles(t)
	for _, c := range []struct {
		args, savedDirectory string
		isRefused            bool
	}{
		{"--plan unlisted.yaml --command-config listing.properties", "", true},
		{"--plan unlisted.yaml --command-config credentials.properties", "", true},
		{"--plan unlisted.yaml --command-property security.protocol=SSL", "", true},
		{"--plan plan.yaml", "", true},
		{"--plan plan.yaml -b " + unlisted, "", false},
		{"--plan unlisted.yaml --command-config plaintext.properties", "", false},
		{"--plan listed.yaml --command-config listing.properties", "", false},
		{"--plan unlisted.yaml", ".", true},
		{"", ".", false},
		{"--command-config credentials.properties --command-property sasl.password=rotated", ".", false},
		{"--command-config listing.properties", ".", true},
		{"--command-config listing.properties -b " + unlisted, ".", false},
	} {
		flags := parsePlanFlags(t, strings.Fields(c.args)...)
		_, err := ResolveRequest(flags, c.savedDirectory)
		errs := map[string]error{"run": err}
		if c.savedDirectory != "" && !strings.Contains(c.args, "--plan") {
			_, errs["clean"] = newCleanupDialer(flags, planFile, result.Cluster{Bootstrap: []string{unlisted}}, resolveTrafficPlan(t, strings.Fields(c.args)...).Bootstrap)
		}
		for command, err := range errs {
			if c.isRefused && !strings.HasSuffix(fmt.Sprint(err), "to confirm, add -b "+unlisted) || !c.isRefused && err != nil {
				t.Errorf("%s %+v: got error %v", command, c, err)
			}
		}
	}
}

func TestConnectionFileOfNamedClusterOverridesNothingSilently(t *testing.T) {
	listed, _ := writeConnectionFiles(t)
	for args, expected := range map[string]string{
		"--plan named.yaml": "The cluster main, " + listed + ", is named by the file in named.yaml:1",
		"--plan named.yaml --command-config listing.properties":                                "The cluster main, ",
		"--plan named.yaml --command-config credentials.properties --cluster second=" + listed: "The cluster main, ",
		"--plan named.yaml --command-config credentials.properties":                            "no cluster uses --command-config",
		"--cluster first=local --cluster second=local --command-config credentials.properties": "no cluster uses --command-config",
	} {
		request, err := ResolveRequest(parsePlanFlags(t, strings.Fields(args)...), "")
		actual := fmt.Sprint(err)
		if err == nil {
			actual = strings.Join(request.Plan.Notes, " ")
		}
		if !strings.Contains(actual, expected) {
			t.Errorf("%s: got %q, expected %q", args, actual, expected)
		}
	}
}
