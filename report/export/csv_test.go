package export

import (
	"testing"
)

func TestEscapeFormula(t *testing.T) {
	for text, expected := range map[string]string{" =SUM(A1)": "'=SUM(A1)", "\t@a": "'@a", "-1+2": "'-1+2", "-0.25": "-0.25"} {
		if actual := escapeFormula(text); actual != expected {
			t.Errorf("%q became %q, expected %q", text, actual, expected)
		}
	}
}
