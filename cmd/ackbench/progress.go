package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"ackbench/bench"
	"ackbench/bench/live"
	"ackbench/bench/result"
	"ackbench/bench/wait"
	"ackbench/report"
)

const (
	defaultLineInterval = 30 * time.Second
	viewRefreshInterval = 500 * time.Millisecond
	// eraseView erases from the cursor's line to the end of the screen. The cursor stays on the first line of the view,
	// so that neither a resize nor another writer needs to know its height.
	eraseView = "\r\x1b[J"
)

// progress shows the status of a run and the figures of its open rows: as a view on a terminal, and otherwise as lines.
type progress struct {
	console
	board  *live.Board
	isView bool

	mu           sync.Mutex
	status       bench.Status
	estimatedEnd time.Time
}

// StartProgress draws the live view if stderr is a terminal. Otherwise it prints a line per activity, and repeats it
// with the current figures every interval; 0 means defaultLineInterval.
func (c console) StartProgress(board *live.Board, interval time.Duration) (update func(bench.Status), stop func()) {
	p := &progress{console: c, board: board, isView: c.canRedraw()}
	if interval = cmp.Or(interval, defaultLineInterval); p.isView {
		interval = viewRefreshInterval
	}
	ctx, cancel := context.WithCancel(context.Background())
	var refresher sync.WaitGroup
	refresher.Go(func() {
		for wait.Sleep(ctx, interval) == nil {
			p.mu.Lock()
			p.show()
			p.mu.Unlock()
		}
	})
	return p.update, func() {
		cancel()
		if refresher.Wait(); p.isView {
			fmt.Fprint(c.err, eraseView)
		}
	}
}

func (p *progress) update(status bench.Status) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case status.Provisional != nil:
		var table strings.Builder
		if report.WriteProvisional(&table, status.Provisional) == nil && table.Len() > 0 { // the final report has any error
			p.printAboveView(table.String())
		}
	case status.FinishedTrial != nil:
		if p.status.Activity = ""; !p.isView {
			p.printMessage("    %s", formatTrialSummary(status.FinishedTrial))
		}
	default:
		isNew := status.Activity != p.status.Activity
		if p.status, p.estimatedEnd = status, time.Now().Add(status.Remaining); isNew {
			p.show()
		}
	}
}

func (p *progress) show() {
	if p.status.Activity == "" {
		return
	}
	line, rows := formatStatusLine(p.status, p.estimatedEnd), p.board.ListRows()
	if p.status.TotalCount == 0 { // the run is stopping, and a forced exit would leave the rows on the screen
		rows = nil
	}
	if !p.isView {
		p.printMessage("%s%s", line, formatRowsLine(rows))
		return
	}
	width, height, _ := term.GetSize(int(p.err.(*os.File).Fd()))
	// A line that wrapped or a view that scrolled could not be redrawn.
	lines := formatView(line, rows, cmp.Or(width, 80)-1, cmp.Or(height, 24)-1)
	fmt.Fprint(p.err, "\r"+strings.Join(lines, text.EraseLine.Sprint()+"\n")+"\x1b[J\r"+strings.Repeat(text.CursorUp.Sprint(), len(lines)-1))
}

func formatStatusLine(status bench.Status, estimatedEnd time.Time) string {
	line := toSingleLine(status.Activity)
	if status.TotalCount > 0 {
		line = fmt.Sprintf("[%d/%d] %s", status.CompletedCount, status.TotalCount, line)
	}
	if status.Remaining > 0 {
		line += fmt.Sprintf(", about %v left", max(time.Until(estimatedEnd), time.Second).Round(time.Second))
	}
	return line
}

func formatTrialSummary(trial *result.Trial) string {
	line := fmt.Sprintf("%s records/s", humanize.Comma(int64(trial.Throughput.RecordsPerSec+0.5)))
	if trial.Stream != "" {
		line = trial.Stream + ": " + line
	}
	if latency := trial.PrimaryLatency(); latency != nil {
		line += fmt.Sprintf(", P99 %.1f ms", latency.P99)
	}
	return line
}
