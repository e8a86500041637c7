package report

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"ackbench/report/internal/doc"
	"ackbench/report/internal/section"
)

// runBrowser opens a page in headless Chromium and returns what that prints.
func runBrowser(t *testing.T, html string, flags ...string) string {
	var browser string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome", os.Getenv("CHROME")} {
		if path, err := exec.LookPath(name); err == nil {
			browser = path
		}
	}
	if browser == "" {
		t.Fatal("no browser: install Chromium or Chrome, or name one in CHROME")
	}
	path := filepath.Join(t.TempDir(), "page.html")
	if err := os.WriteFile(path, []byte(html), 0o644); err != nil {
		t.Fatal(err)
	}
	flags = append(flags, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND", "--window-size=1200,900", "--user-data-dir="+t.TempDir())
	if os.Geteuid() == 0 {
		flags = append(flags, "--no-sandbox") // Chromium refuses to start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, browser, append(flags, path)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %s", err, &stderr)
	}
	return string(out)
}

func TestPagesInChromium(t *testing.T) {
	if testing.Short() {
		t.Skip("needs Chromium")
	}
	type shown interface {
		writer
		buildDocument(section.Medium) doc.Document
	}
	pages := map[string]shown{
		"markup text": newReport(t, buildMarkupRun(t)),
		"comparison":  compareRuns(t, buildScenario(t, "default"), runSpec{seed: 1, latencyScale: scaleWhen("", "", 2)}.buildRun(t)),
	}
	for _, name := range []string{"default", "one row", "two axes", "zeros", "200 rows"} {
		pages[name] = newReport(t, buildScenario(t, name))
	}
	script := "<script>" + string(must(os.ReadFile("testdata/inspect.js"))(t)) + "</script>"
	const widerFont = "<style>svg text { font-family: monospace !important }</style>" // a browser's fallback font can be wider
	// The policy would stop the inspection, and hide any text that had become a script.
	policy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy".*>`)
	for name, p := range pages {
		t.Run(name, func(t *testing.T) {
			html := policy.ReplaceAllString(render(t, p, HTML), "")
			expectedSummary := fmt.Sprintf("charts=%d faults=[]", len(p.buildDocument(section.Page).Figures()))
			checkPhrases(t, runBrowser(t, html+script, "--dump-dom"), expectedSummary)
			checkPhrases(t, runBrowser(t, html+widerFont+script, "--dump-dom"), expectedSummary)
		})
	}

	t.Run("printing", func(t *testing.T) {
		pdf := filepath.Join(t.TempDir(), "report.pdf")
		runBrowser(t, render(t, pages["default"], HTML), "--print-to-pdf="+pdf)
		if pageCount := len(regexp.MustCompile(`/Type /Page\b`).FindAll(must(os.ReadFile(pdf))(t), -1)); pageCount < 3 || pageCount > 12 {
			t.Errorf("the default report prints on %d sheets", pageCount)
		}
	})
}
