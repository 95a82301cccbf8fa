package firefox

import (
	"encoding/json"
	"math"
	"reflect"
	"strconv"

	"github.com/profstore/profstore/internal/formats/rawjson"
)

// A column holds numbers, as JavaScript does. NaN stands for null, and infinity for a
// value that is no number, which every use of it then refuses.
type column []float64

var null = math.NaN()

func isNull(v float64) bool { return math.IsNaN(v) }

func number(text []byte) float64 {
	if len(text) == 0 || string(text) == "null" {
		return null
	}
	v, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return math.Inf(1)
	}
	return v
}

// at returns a cell, which is null past the column's end.
func (c column) at(row int) float64 {
	if row < len(c) {
		return c[row]
	}
	return null
}

func (c *column) add(v float64) { *c = append(*c, v) }

// sums returns the running totals, to which null adds nothing.
func (c column) sums() column {
	sums, sum := make(column, len(c)), 0.0
	for i, v := range c {
		if !isNull(v) {
			sum += v
		}
		sums[i] = sum
	}
	return sums
}

func (c *column) UnmarshalJSON(text []byte) error {
	if text[0] != '[' && text[0] != 'n' {
		return &json.UnmarshalTypeError{Value: "value", Type: reflect.TypeFor[[]float64]()}
	}
	if err := checkRows(text, maxRows, "rows in a table"); err != nil {
		return err
	}
	for cell := range rawjson.Elements(text) {
		c.add(number(cell))
	}
	return nil
}

func (c column) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, v := range c {
		if i > 0 {
			text = append(text, ',')
		}
		if isNull(v) {
			text = append(text, "null"...)
		} else {
			text = strconv.AppendFloat(text, v, 'f', -1, 64)
		}
	}
	return append(text, ']'), nil
}

// orNull returns a line or column number, of which 0 means none.
func orNull(n int64) float64 {
	if n == 0 {
		return null
	}
	return float64(n)
}

// orZero is the reverse of orNull.
func orZero(v float64) int64 {
	if v > 0 && v < 1<<53 {
		return int64(v)
	}
	return 0
}
