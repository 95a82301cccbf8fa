package store_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/profstore/profstore/store"
)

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

	stack := store.NewStack(store.NewFrame("main"), store.NewFrame("serve"))
	for _, milliseconds := range []int64{30, 12} {
		_, err := session.WriteProfile(&store.Profile{
			Kind:    store.CPU,
			Types:   []store.ValueType{{Name: "cpu", Unit: "milliseconds"}},
			Samples: []store.Sample{{Stack: stack, Values: []int64{milliseconds}}},
		})
		if err != nil {
			log.Panic(err)
		}
	}

	// Any process can ask this, now or after a crash.
	p, err := st.Merge(context.Background(), store.Query{Name: "api"})
	if err != nil {
		log.Panic(err)
	}
	for _, s := range p.Samples {
		fmt.Println(s.Stack.Frame.Names()[0], s.Values[0], p.Types[0].Unit)
	}
	// Output: serve 42 milliseconds
}
