package local

import (
	"encoding/json/v2"
	"net/http"
	"strings"
	"testing"
)

func checkAgentIsReadOnly(t *testing.T, c *Cluster) {
	urls := c.MetricsURLs()
	if len(urls) != len(c.Brokers()) {
		t.Fatalf("the agents are %v", urls)
	}
	for request, expectedStatus := range map[string]int{
		`{"type":"read","mbean":"java.lang:type=Memory","attribute":"Verbose"}`:               http.StatusOK,
		`{"type":"write","mbean":"java.lang:type=Memory","attribute":"Verbose","value":true}`: http.StatusForbidden,
		`{"type":"exec","mbean":"java.lang:type=Memory","operation":"gc"}`:                    http.StatusForbidden,
	} {
		response, err := http.Post(urls[0].String(), "application/json", strings.NewReader(request))
		requireNoError(t, err)
		var body struct {
			Status int `json:"status"`
		}
		if err := json.UnmarshalRead(response.Body, &body); err != nil || body.Status != expectedStatus {
			t.Errorf("%s: got status %d, %v; expected %d", request, body.Status, err, expectedStatus)
		}
		response.Body.Close()
	}
}
