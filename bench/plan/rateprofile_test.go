package plan

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"ackbench/bench/config"
)

// graphExports are one graph as different programs export it. A key may end with the series to select.
var graphExports = map[string]string{
	"epoch milliseconds":  "Time,in\n1772366400000,1200\n1772366460000,1500.5\n1772366580000,0\n",
	"no header":           "1772366400,1200\n1772366460,1500.5\n1772366580,0",
	"Grafana for Excel":   "sep=,\r\n\"Time\",\"in\"\r\n2026-03-01 12:00:00,\"1.2 K\"\r\n2026-03-01 12:01:00,1.5005K msg/s\r\n2026-03-01 12:03:00,0 ops/s\r\n",
	"decimal commas":      "Zeit;Wert\n01.03.2026 12:00;1.200\n01.03.2026 12:01;1.500,5\n01.03.2026 12:03;0\n",
	"US spreadsheet":      "Report\n\nTime,in,\n3/1/2026 11:59 AM,\"1,200\",\n,,\n3/1/2026 12:00 PM,\"1,500.50\",\n3/1/2026 12:02 PM,0,\n",
	"change of offset":    "2026-03-29T01:59:00+01:00\t1 200\n2026-03-29T03:00:00+02:00\t1500,5\n2026-03-29T01:02:00.000Z\t0\n",
	"gaps":                "t,v\n0,\n60,1200\n120,1500.5\n180,null\n240,0\n300,NaN\n",
	"newest first":        "minutes,v\n3,0\n1,1500.5\n0,1200\n",
	"per minute":          "time,messages per minute\n0s,72000\n1m,90030\n3m,0\n",
	"row index":           ",timestamp,value\n0,2026-03-01 23:59,1200\n1,2026-03-02,1500.5\n2,2026-03-02 00:02,0\n",
	"columns#Orders":      "Time,orders,logs\n0s,1200,1\n1m,1500.5,2\n3m,0,3\n",
	"columns#sum":         "Time,a,b\n0s,200,1000\n1m,1000.5,500\n3m,0,0\n",
	"row per series#sum":  "Series;Time;Value\na;0s;900\na;1m;1300.5\na;3m;0\nb;0s;300\nb;3m;0\n",
	"row per series#high": "Series,Time,Value\nlow,0s,1\nhigh,0s,1200\nlow,1m,2\nhigh,1m,1500.5\nhigh,3m,0\n",
}

func TestGraphExportsGiveOneProfile(t *testing.T) {
	const expected = "0s:1200,1m:1500.5,3m:0"
	for name, text := range graphExports {
		_, selector, _ := strings.Cut(name, "#")
		if profile, err := parseProfileCSV(text, selector); err != nil || profile.String() != expected {
			t.Errorf("%s: got %v and error %v, expected %s", name, profile, err, expected)
		}
	}
	if profile, err := parseProfileCSV("Time,In (MB/s)\n0s,1.5\n9s,2 KiB/s\n", ""); err != nil || profile.String() != "0s:1500kB/s,9s:2KiB/s" {
		t.Errorf("bytes: got %v and error %v", profile, err)
	}
}

func TestAmbiguousGraphExportNamesTheCause(t *testing.T) {
	for text, expected := range map[string]string{
		"":                                     "no line has a time and a rate",
		"Time,a,b\n0s,1,2\n1s,3,4":             `2 series, such as "a" and "b"`,
		"t;v\n0s;1.200\n1s;900":                `line 2: "1.200" may have a decimal or a thousands separator`,
		"t;v\n0s;1,5\n1s;2.5":                  `line 3: "2.5" is not a number with the decimal separator ","`,
		"1/2/2026,5\n1/3/2026,6":               "may have the day or the month first",
		"46082.5,5\n46082.6,6":                 "serial date",
		"1.77E+12,5\n1.77E+12,6\n1.78E+12,6":   "repeats the time of line 1",
		"0s,1\n9s,2\n5s,3\n10s,1":              `line 3: "5s" goes back in time`,
		"0s,1\n9s,2\nTotal,3":                  `line 3: "Total" is not a time`,
		"0s,1\n9s,-2":                          "is negative",
		"0s,1\n9s,500 m":                       "neither records/s nor bytes/s",
		"0s,1\n9s,5 Mb/s":                      "neither records/s nor bytes/s",
		"0s,1\n9s,#REF!":                       "is not a rate",
		"Time,v\n2026-03-01,null\n2026-03-02,": "no column has a rate",
	} {
		_, err := parseProfileCSV(text, "")
		assertError(t, err, expected)
	}
}

func FuzzProfileCSVRoundTrip(f *testing.F) {
	for _, text := range graphExports {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if profile, err := parseProfileCSV(text, sumSelector); err == nil {
			if again, err := config.ParseRateProfile(profile.String()); err != nil || !slices.Equal(again, profile) {
				t.Errorf("%v was read back as %v, with error %v", profile, again, err)
			}
		}
	})
}

func TestProfileSetsTheRateAndTheDuration(t *testing.T) {
	for line, expected := range map[string]string{
		"":                                     "30k 1m0s 1",
		"--profile-duration 10s --repeat 2":    "30k 10s 2",
		"--rate 50% --duration 5s":             "50% 5s 1",
		"--plan publish --profile-duration 2m": "30k 2m0s 10",
	} {
		p := mustResolve(t, Sources{}, "--acks 1 --arrivals poisson --rate-profile 0s:10k,1m:30k "+line)
		rows := p.Rows()
		if actual := fmt.Sprint(rows[0].Rate, p.Duration, p.Repeat); len(rows) != 1 || actual != expected || rows[0].Arrivals != config.Poisson || rows[0].IsPausable() {
			t.Errorf("%s: got %s in rows %+v, expected %s", line, actual, rows, expected)
		}
	}
	_, err := resolve(t, Sources{}, "--rate-profile 0s:1,1s:2 --num-records 5")
	assertError(t, err, "leave out --num-records")
}

func TestSavedPlanRepeatsAProfileWithoutItsFile(t *testing.T) {
	directory := t.TempDir()
	write := func(name, text string) string {
		path := filepath.Join(directory, name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	day := "\ufeffTime,in\n"
	for minute := range 24*60 + 1 {
		day += fmt.Sprintf("%d,%d.25\n", 1772323200+60*minute, minute)
	}
	csvPath := write("day.csv", day)
	p := mustResolve(t, Sources{}, "--acks 1 --plan", write("plan.yaml", "rate-profile: [day.csv, '0s:1,5s:2']\nprofile-duration: 5m"))
	saved, err := p.EncodeYAML()
	if err != nil || os.Remove(csvPath) != nil {
		t.Fatal(err)
	}
	repeated := mustResolve(t, Sources{}, "--plan", write("saved.yaml", string(saved)))
	if len(p.Rows()) != 2 || !reflect.DeepEqual(repeated.Rows(), p.Rows()) || repeated.Duration != 5*time.Minute {
		t.Errorf("the saved plan has other rows, or the duration %v:\n%.600s", repeated.Duration, saved)
	}
	if label := FormatSettings(p.Rows()[0])[rateProfileFlag]; !strings.HasPrefix(label, "1441 points (") {
		t.Errorf("the row's label is %.80q", label)
	}
	if rows := mustResolve(t, Sources{}, "--acks 1 --plan", write("list.yaml", "rate-profile: [0s:1, 5s:2]")).Rows(); len(rows) != 1 || len(rows[0].RateProfile) != 2 {
		t.Errorf("a list of points gave %+v", rows)
	}
}
