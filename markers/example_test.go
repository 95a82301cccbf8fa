package markers_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store"
)

var query = markers.MustRegister(markers.Schema{
	Name: "Query",
	Fields: []markers.Field{
		{Key: "table", Format: markers.FormatString},
		{Key: "rows", Label: "Rows returned", Format: markers.FormatInteger},
	},
})

func Example() {
	dir, err := os.MkdirTemp("", "profiles")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	st, err := store.Open(dir, nil)
	if err != nil {
		log.Panic(err)
	}
	defer st.Close()
	session, err := st.StartSession(store.SessionOptions{Name: "api"})
	if err != nil {
		log.Panic(err)
	}

	if err := session.Mark(query, "select", markers.String("table", "users"), markers.Int("rows", 42)); err != nil {
		log.Panic(err)
	}

	// The schema is stored too, so a reader needs none of its own.
	for m, err := range st.Markers(context.Background(), store.Query{Type: "Query"}) {
		if err != nil {
			log.Panic(err)
		}
		rows := m.Attrs[1]
		fmt.Printf("%s: %s is %v\n", m.Name, m.Type.Field(rows.Key).Label, rows.Value)
	}
	// Output: select: Rows returned is 42
}
