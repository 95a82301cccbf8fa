package analysis

import (
	"context"

	"github.com/profstore/profstore/store"
)

// ShownType returns the kind and type that CallTree would add up, for far less work. They are zero if
// CallTree would fail, which is left for it to say.
func (s Source) ShownType(ctx context.Context) (store.Kind, store.ValueType) {
	for term, err := range s.View.Terms(ctx, s.Query) {
		if err == nil {
			return term.Kind, term.Type
		}
	}
	return "", store.ValueType{}
}
