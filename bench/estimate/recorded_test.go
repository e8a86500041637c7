package estimate

import (
	"encoding/json"
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"testing"

	"ackbench/bench/result"
)

var recordedRun = flag.String("record-noise", "", "replace "+noiseFile+" with the slices of the run in this `directory`, whose rows are identical")

// noiseFile holds the throughput of identical closed-loop rows on real Kafka, in records/s, by round, row and block.
const noiseFile = "testdata/noise.json"

func saveNoise(t *testing.T, directory string) {
	run, _, err := result.Load(directory)
	if err != nil {
		t.Fatal(err)
	}
	groups := map[int][][]float64{}
	for _, trial := range run.Trials {
		if trial.Slicing != nil && trial.OfferedRate == 0 {
			var rates []float64
			for _, slice := range trial.Slicing.Slices {
				if slice.Records == 0 && len(rates) > 0 { // a stall extended the previous slice over this one's time
					rates = append(rates, rates[len(rates)-1])
				} else {
					rates = append(rates, math.Round(float64(slice.Records)/slice.Seconds))
				}
			}
			groups[trial.Slicing.Group] = append(groups[trial.Slicing.Group], rates)
		}
	}
	var rounds [][][]float64
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		if len(groups[group]) > 1 {
			rounds = append(rounds, groups[group])
		}
	}
	if err := result.WriteJSON(noiseFile, rounds); err != nil {
		t.Fatal(err)
	}
}

// loadRecordedDesign returns a design whose every round is two random rows of a random recorded round. That keeps the
// recording's correlations and trial effects, and by symmetry adds nothing to the true ratio.
func loadRecordedDesign(t *testing.T) design {
	if *recordedRun != "" {
		saveNoise(t, *recordedRun)
	}
	var rounds [][][]float64
	data, err := os.ReadFile(noiseFile)
	if err != nil {
		t.Fatal(err)
	} else if err := json.Unmarshal(data, &rounds); err != nil {
		t.Fatal(err)
	}
	blockCount := math.MaxInt
	for _, rates := range slices.Concat(rounds...) {
		blockCount = min(blockCount, len(rates))
	}
	return design{name: "recorded", blockCount: blockCount, noise: func(rng *rand.Rand, _ int) func(int) float64 {
		var round [][]float64
		var rowIndexes []int
		sliceCount := 0
		return func(row int) float64 {
			block := sliceCount / 2 % blockCount
			if sliceCount%(2*blockCount) == 0 {
				round = rounds[rng.IntN(len(rounds))]
				rowIndexes = rng.Perm(len(round))
			}
			sliceCount++
			return round[rowIndexes[row]][block] / rounds[0][0][0]
		}
	}}
}

func TestCoverageOnRecordedNoise(t *testing.T) {
	d := loadRecordedDesign(t)
	d.checkFixedRounds(t, 3)
	d.checkUnderPrecision(t)
}
