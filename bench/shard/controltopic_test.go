package shard

import (
	"encoding/json"
	"fmt"
	"testing"

	"ackbench/bench/result"
)

// Control topics written by released versions must stay readable, so renaming a field or a constant must not change the JSON.
func TestControlTopicJSONIsStable(t *testing.T) {
	encode := func(value any) string {
		data, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		return string(data)
	}
	for _, c := range []struct {
		value    any
		expected string
	}{
		{[]messageKind{kindArrived, kindFile, kindLeft}, `["arrived","file","left"]`},
		{
			controlMessage{kindArrived, 1, "id", barrierID{2, endOfTrialStep}, "run.json", []byte("a"), true, []byte("b")},
			`{"Kind":"arrived","Shard":1,"Instance":"id","Meeting":{"Trial":2,"Step":2147483647},"Name":"run.json","Data":"YQ==","More":true,"Belongings":"Yg=="}`,
		},
		{
			JoinRequest{SharedSettings: map[string]string{"key": "value"}},
			fmt.Sprintf(`{"Terms":{"key":"value"},"Machine":%s}`, encode(result.Machine{})),
		},
		{
			TrialResult{RejectionReason: "reason", IsRejectionExpected: true, HistogramLog: []byte("a"), StageSums: result.StageSums{3: {}}},
			fmt.Sprintf(`{"Trial":%s,"Refusal":"reason","Expected":true,"Log":"YQ==","Stages":{"3":{"Records":0,"Micros":%s}}}`,
				encode(result.Trial{}), encode([result.StageCount]float64{})),
		},
	} {
		if actual := encode(c.value); actual != c.expected {
			t.Errorf("%T encodes as %s; expected %s", c.value, actual, c.expected)
		}
	}
}
