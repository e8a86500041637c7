package brokermetrics

import (
	"encoding/json/v2"
	"errors"
	"slices"
	"strings"
	"sync"
)

const clusterIDMBean = "kafka.server:type=KafkaServer,name=ClusterId"

// jolokiaRead is one request of a bulk read.
type jolokiaRead struct {
	Type       string   `json:"type"`
	MBean      string   `json:"mbean"`
	Attributes []string `json:"attribute"`
}

// getBulkRead returns one read for each MBean, and their encoding.
var getBulkRead = sync.OnceValues(func() ([]jolokiaRead, []byte) {
	reads := []jolokiaRead{{"read", clusterIDMBean, []string{"Value"}}}
	for _, a := range listAttributes() {
		if i := slices.IndexFunc(reads, func(r jolokiaRead) bool { return r.MBean == a.mbean }); i < 0 {
			reads = append(reads, jolokiaRead{"read", a.mbean, []string{a.name}})
		} else if !slices.Contains(reads[i].Attributes, a.name) {
			reads[i].Attributes = append(reads[i].Attributes, a.name)
		}
	}
	body, _ := json.Marshal(reads) // strings always encode
	return reads, body
})

// jolokiaScrape holds the value of each successful read, by MBean.
type jolokiaScrape map[string]map[string]any

// parseJolokia parses the response to getBulkRead, which has the order of the requests.
func parseJolokia(body []byte) (jolokiaScrape, error) {
	var responses []struct {
		Value any `json:"value"`
	}
	reads, _ := getBulkRead()
	if err := json.Unmarshal(body, &responses); err != nil || len(responses) != len(reads) {
		return nil, errors.New("its JSON is not the response to a Jolokia bulk read")
	}
	values := jolokiaScrape{}
	for i, response := range responses {
		values[reads[i].MBean], _ = response.Value.(map[string]any) // a failed read has no value
	}
	return values, nil
}

func (s jolokiaScrape) findSeries(a attribute) (found []series) {
	mbeans := s[a.mbean]
	if !strings.Contains(a.mbean, "*") {
		mbeans = map[string]any{a.mbean: s[a.mbean]}
	}
	for name, attributes := range mbeans {
		values, _ := attributes.(map[string]any)
		if value, ok := values[a.name].(float64); ok {
			_, properties := parseObjectName(name)
			found = append(found, series{properties, value})
		}
	}
	return found
}

func (s jolokiaScrape) getClusterID() string {
	id, _ := s[clusterIDMBean]["Value"].(string)
	return id
}
