package report

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
)

const plotsDir = "plots"

// getDefaultImageDir returns a directory in the last run's. Charts of several runs get a subdirectory, so that they do
// not overwrite the images that the run's own Markdown links.
func getDefaultImageDir(runs []*result.Run) string {
	last := len(runs) - 1
	dir := filepath.Join(runs[last].Dir, plotsDir)
	if last == 0 {
		return dir
	}
	return filepath.Join(dir, textfmt.FileName("with "+strings.Join(analysis.NameRuns(runs)[:last], " ")))
}

func savePage(path string, d doc.Document) error {
	var html bytes.Buffer
	if err := d.WriteHTML(&html); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return result.WriteFile(path, html.Bytes())
}

func saveImages(dir string, figures []doc.Figure, extensions ...string) error {
	if len(figures) == 0 {
		return nil
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	encoders := map[string]func(doc.Image) ([]byte, error){".svg": doc.Image.SVG, ".png": doc.Image.PNG}
	var group errgroup.Group
	group.SetLimit(4) // each PNG needs several megabytes while it is drawn
	for _, figure := range figures {
		for _, extension := range extensions {
			group.Go(func() error {
				image, err := encoders[extension](figure.Image)
				if err != nil {
					return fmt.Errorf("drawing %s: %w", figure.Name, err)
				}
				return result.WriteFile(filepath.Join(dir, figure.Name+extension), image)
			})
		}
	}
	return group.Wait()
}
