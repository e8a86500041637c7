// Package table builds a doc.Table from items and column definitions.
package table

import (
	"slices"

	"ackbench/bench/result"
	"ackbench/report/analysis"
	"ackbench/report/internal/doc"
	"ackbench/report/internal/textfmt"
	"ackbench/report/internal/xslices"
)

// Column is a column's header and the function that builds its cell for one item.
type Column[T any] struct {
	doc.Column
	buildCell func(T) doc.Cell
}

// NewColumn returns a column whose cells can have a doc.Tone.
func NewColumn[T any](role doc.Role, name string, buildCell func(T) doc.Cell) Column[T] {
	return Column[T]{doc.Column{Name: name, Role: role}, buildCell}
}

// Text returns a column of plain text.
func Text[T any](role doc.Role, name string, text func(T) string) Column[T] {
	return NewColumn(role, name, func(item T) doc.Cell { return doc.Cell{Text: text(item)} })
}

// Number returns a right-aligned column.
func Number[T any](name string, text func(T) string) Column[T] {
	return Text(doc.Number, name, text)
}

// Group sets the shared headers of columns, and returns them.
func Group[T any](group, subgroup string, columns ...Column[T]) []Column[T] {
	for i := range columns {
		columns[i].Group, columns[i].Subgroup = group, subgroup
	}
	return columns
}

// MapColumns converts columns of rows to columns of items. An item for which getRow returns nil gets empty cells.
func MapColumns[T any](getRow func(T) *analysis.Row, columns []Column[*analysis.Row]) []Column[T] {
	return xslices.Map(columns, func(c Column[*analysis.Row]) Column[T] {
		return Column[T]{c.Column, func(item T) doc.Cell {
			if r := getRow(item); r != nil {
				return c.buildCell(r)
			}
			return doc.Cell{}
		}}
	})
}

// New returns a table with one row per item. It omits the columns that are empty for every item.
func New[T any](title string, items []T, columns ...[]Column[T]) doc.Table {
	t := doc.Table{Title: title, Rows: make([][]doc.Cell, len(items))}
	for _, c := range slices.Concat(columns...) {
		cells := xslices.Map(items, c.buildCell)
		if !slices.ContainsFunc(cells, func(cell doc.Cell) bool { return cell.Text != "" }) {
			continue
		}
		t.Columns = append(t.Columns, c.Column)
		for i, cell := range cells {
			if cell.Text == "" && c.Role != doc.Prose {
				cell.Text = "-"
			}
			t.Rows[i] = append(t.Rows[i], cell)
		}
	}
	return t
}

// BuildKeyColumns identifies a row by its run, its mode and its values on axes.
func BuildKeyColumns(axes []result.Axis) []Column[*analysis.Row] {
	columns := []Column[*analysis.Row]{
		Text(doc.Key, "Run", func(r *analysis.Row) string { return r.RunName }),
		Text(doc.Key, "Mode", (*analysis.Row).ModeName),
	}
	for _, axis := range axes {
		columns = append(columns, Text(doc.Key, textfmt.Capitalize(axis.Label), func(r *analysis.Row) string { return r.Settings[axis.Name] }))
	}
	return columns
}

// BuildFullKeyColumns distinguishes a row from all others of dataset.
func BuildFullKeyColumns(dataset *analysis.Dataset) []Column[*analysis.Row] {
	return append(BuildKeyColumns(dataset.VaryingAxes), Text(doc.Key, "Rate", func(r *analysis.Row) string { return r.FormatRate("") }))
}

// MaxExpandedRows is the row count above which a page collapses a detail table.
const MaxExpandedRows = 60

// NewDetail returns a table of rows with key columns, delivery errors and columns.
func NewDetail(dataset *analysis.Dataset, title string, rows []*analysis.Row, columns ...[]Column[*analysis.Row]) doc.Table {
	t := New(title, rows, WithDeliveryColumn(BuildFullKeyColumns(dataset)), slices.Concat(columns...))
	t.IsCollapsed = title != "" && len(rows) > MaxExpandedRows
	return t
}

// NewDeliveryColumn returns the column of delivery errors. It belongs right after the keys, so that it is in the first
// part of a table that the terminal splits.
func NewDeliveryColumn[T any](format func(T) string) Column[T] {
	return Column[T]{doc.Column{Name: "Delivery errors", Role: doc.Prose}, func(item T) doc.Cell {
		return doc.Cell{Text: format(item), Tone: doc.Bad}
	}}
}

// WithDeliveryColumn appends the column of delivery errors to keys. New omits it if no row has an error.
func WithDeliveryColumn(keys []Column[*analysis.Row]) []Column[*analysis.Row] {
	return append(slices.Clip(keys), NewDeliveryColumn(func(r *analysis.Row) string { return r.DeliveryErrors.String() }))
}
