// Package eventjson has the JSON forms that the jsonl format and the listings of markers share.
package eventjson

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

// A Thread is a store.Thread with the names of its JSON fields.
type Thread struct {
	Name        string `json:"name,omitempty"`
	ID          int64  `json:"id,omitempty"`
	Main        bool   `json:"main,omitempty"`
	PID         int64  `json:"pid,omitempty"`
	ProcessName string `json:"process,omitempty"`
	ProcessType string `json:"process_type,omitempty"`
}

// An Object is a JSON object whose keys keep their order, and may repeat.
type Object []Member

// A Member is one key of an Object.
type Member struct {
	Key   string
	Value json.RawMessage
}

// UnmarshalJSON reads an object or null.
func (o *Object) UnmarshalJSON(text []byte) error {
	d := json.NewDecoder(bytes.NewReader(text))
	if open, _ := d.Token(); open != json.Delim('{') && open != nil {
		return fmt.Errorf("%.40s stands where an object belongs", text)
	}
	for d.More() {
		key, err := d.Token()
		m := Member{Key: fmt.Sprint(key)}
		if err := cmp.Or(err, d.Decode(&m.Value)); err != nil {
			return err
		}
		*o = append(*o, m)
	}
	return nil
}

// MarshalJSON writes the members in order.
func (o Object) MarshalJSON() ([]byte, error) {
	text := []byte{'{'}
	for i, m := range o {
		if i > 0 {
			text = append(text, ',')
		}
		text = append(append(append(text, Quote(m.Key)...), ':'), m.Value...)
	}
	return append(text, '}'), nil
}

// Data returns a marker's attributes as JSON.
func Data(m store.Marker) (data Object) {
	for _, a := range m.Attrs {
		data = append(data, Member{a.Key, a.Value.AppendJSON(nil, m.Type.Field(a.Key).Format)})
	}
	return data
}

// Quote returns s as a JSON string.
func Quote(s string) []byte { return markers.String("", s).Value.AppendJSON(nil, "") }
