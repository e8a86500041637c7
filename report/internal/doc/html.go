package doc

import (
	"bytes"
	_ "embed"
	"html/template"
	"io"

	"ackbench/report/internal/textfmt"
)

//go:embed page.html
var pageTemplate string

// WriteHTML renders the document as one page that loads nothing else.
func (d Document) WriteHTML(w io.Writer) error {
	page, err := template.New("page").Funcs(template.FuncMap{
		"clean":    textfmt.Sanitize,
		"kind":     Block.kind,
		"headings": buildHeaderSpans,
		"class":    func(r Role) string { return [...]string{Number: "number", Key: "key", Word: "word", Prose: "prose"}[r] },
		"svg":      renderInlineSVG,
	}).Parse(pageTemplate)
	if err != nil {
		return err
	}
	return page.Execute(w, d)
}

func renderInlineSVG(image Image) (template.HTML, error) {
	svg, err := image.SVG()
	if err != nil {
		return "", err
	}
	_, element, _ := bytes.Cut(svg, []byte("<svg"))
	return template.HTML("<svg" + string(element)), nil // an Image escapes its own text
}
