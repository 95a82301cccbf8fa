package formats

// A Budget is told of the memory that a parser is about to need, and may refuse it. It is for
// callers that cannot afford what the fixed limits allow. Nil refuses nothing.
type Budget func(bytes int64) error

// About what each thing takes from being parsed until it is stored, the store's own tables included.
const (
	entryBytes = 400
	eventBytes = 300
	pathBytes  = 200
	itemBytes  = 80
)

// Entries asks for so many frames, functions, strings or samples of a table.
func (b Budget) Entries(n int) error { return b.ask(n, entryBytes) }

// Events asks for so many timestamped samples or markers.
func (b Budget) Events(n int) error { return b.ask(n, eventBytes) }

// Items asks for so many elements of lists, such as labels.
func (b Budget) Items(n int) error { return b.ask(n, itemBytes) }

// Bytes asks for so much text.
func (b Budget) Bytes(n int) error { return b.ask(n, 1) }

func (b Budget) ask(n int, each int64) error {
	if b == nil || n == 0 {
		return nil
	}
	return b(int64(n) * each)
}
