package page

import (
	"time"

	"github.com/profstore/profstore/internal/render"
)

// A Section is one of a render.Sheet, with cells that can hold more than text.
type Section struct {
	Topic string `json:"topic"`
	Items []Item `json:"items"`
}

// An Item is a sentence or a table.
type Item struct {
	Text  string   `json:"text,omitempty"`
	Rows  [][]Cell `json:"rows,omitempty"`
	Right int      `json:"right,omitempty"`
}

// A Cell is text, and at most one thing more.
type Cell struct {
	Text       string         `json:"text"`
	IsFunction bool           `json:"is_function,omitempty"`
	Levels     []int64        `json:"levels,omitempty"` // to draw in place of the text
	Marker     *render.Marker `json:"marker,omitempty"`
	Request    string         `json:"request,omitempty"` // the ID that explains the marker
}

type sections []Section

// layOut has a report word itself for the page, which has room for whole names.
func layOut(word func(render.Style) *render.Sheet, clock func(time.Time) string) (all sections) {
	functions := map[string]bool{}
	sheet := word(render.Style{Time: clock, Function: func(name string) string {
		functions[name] = true
		return name
	}})
	for _, s := range sheet.Sections {
		section := Section{Topic: s.Topic, Items: []Item{}}
		for _, item := range s.Items {
			var rows [][]Cell
			for _, row := range item.Rows {
				cells := make([]Cell, len(row))
				for i, text := range row {
					cells[i] = Cell{Text: text, IsFunction: text != "" && functions[text]}
				}
				rows = append(rows, cells)
			}
			section.Items = append(section.Items, Item{item.Text, rows, item.Right})
		}
		all = append(all, section)
	}
	return all
}

// rows returns those of a topic's first table.
func (all sections) rows(topic string) [][]Cell {
	for _, s := range all {
		for _, item := range s.Items {
			if s.Topic == topic && item.Rows != nil {
				return item.Rows
			}
		}
	}
	return nil
}

// attach lets the rows of a topic open to the fields and stacks of the markers that they are about.
// A row with an empty first cell goes on from the one before it.
func (all sections) attach(topic string, list []render.Marker) {
	for _, row := range all.rows(topic) {
		if row[0].Text != "" && len(list) > 0 {
			row[len(row)-1].Marker, list = &list[0], list[1:]
		}
	}
}
