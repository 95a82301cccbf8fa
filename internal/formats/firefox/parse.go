package firefox

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/rawjson"
	"github.com/profstore/profstore/store"
)

// Parse reads a Gecko or processed profile.
func Parse(data []byte, from formats.Source) (formats.Content, error) {
	if isSlabs(data) {
		var err error
		if data, err = joinSlabs(data); err != nil {
			return formats.Content{}, fmt.Errorf("the Firefox profile's JSLB container: %w", err)
		}
	}
	if err := rawjson.Check(data, 0); err != nil {
		return formats.Content{}, fmt.Errorf("the Firefox profile is %w", err)
	}
	head := rawjson.Member(data, "meta")
	if head == nil { // the old developer tools wrapped the profile
		data = rawjson.Member(data, "profile")
		head = rawjson.Member(data, "meta")
	}
	p := newParser(len(data))
	read, err := p.reader(head)
	if err != nil {
		return formats.Content{}, err
	}
	if err := read(data); err != nil {
		return formats.Content{}, err
	}
	p.giveDate(from.Time)
	return p.Content, nil
}

func (p *parser) reader(meta []byte) (func([]byte) error, error) {
	if version := rawjson.Member(meta, "preprocessedProfileVersion"); version != nil {
		return p.readProcessed, checkVersion("processed Firefox profile", version, oldestProcessed, newestProcessed)
	}
	if version := rawjson.Member(meta, "version"); version != nil {
		return p.readGecko, checkVersion("Gecko profile", version, oldestGecko, newestGecko)
	}
	return nil, errors.New("the Firefox profile has no meta.version")
}

func checkVersion(format string, text []byte, oldest, newest int) error {
	switch version, err := strconv.Atoi(string(text)); {
	case err != nil:
		return fmt.Errorf("the version of this %s is not a whole number", format)
	case version < oldest:
		return fmt.Errorf("this is a %s of version %d, which is too old: versions %d to %d can be read", format, version, oldest, newest)
	case version > newest:
		return fmt.Errorf("this is a %s of version %d, which is too new: versions %d to %d can be read", format, version, oldest, newest)
	}
	return nil
}

// decode is json.Unmarshal with errors in the file's terms.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("unexpected %s", strings.TrimSuffix(wrong.Value+" in "+wrong.Field, " in "))
	}
	return err
}

// maxRows is past what the largest table, that of stacks, has in a file of the largest size.
const maxRows = 1 << 24

// checkRows refuses a list that is past a limit. It counts only one that is long enough to be.
func checkRows(list []byte, limit int, what string) error {
	if len(list) <= 2*limit {
		return nil
	}
	return formats.Within(rawjson.Len(list), limit, what)
}

// A parser builds the Content. It remembers its first failure, so that a row can be read
// whole and checked once.
type parser struct {
	formats.Content
	err error

	own        *measure // nil unless the file is an export of ours
	textBudget int      // the bytes that markers may still take from string tables

	types     map[string]*markerType // by name, from whichever process first declares it
	keys      map[string]string      // of payloads, unescaped
	samplings map[samplingKey]*store.Sampling
	counters  map[store.Counter]int // how many have these fields
	oddIDs    map[systemID]int64
}

// A marker's strings are stored with it, so a small file that refers to one long string
// again and again could fill the disk.
const (
	textPerFileByte = 16
	textAllowance   = 64 << 20
)

func newParser(fileBytes int) *parser {
	return &parser{
		textBudget: textAllowance + textPerFileByte*fileBytes,
		types:      map[string]*markerType{},
		keys:       map[string]string{},
		samplings:  map[samplingKey]*store.Sampling{},
		counters:   map[store.Counter]int{},
		oddIDs:     map[systemID]int64{},
	}
}

func (p *parser) fail(format string, args ...any) {
	if p.err == nil {
		p.err = fmt.Errorf(format, args...)
	}
}

// eachRow calls read for each row of a table, until it fails.
func (p *parser) eachRow(table string, rows int, read func(row int)) {
	for row := 0; row < rows && p.err == nil; row++ {
		if read(row); p.err != nil {
			p.err = fmt.Errorf("%s[%d]: %w", table, row, p.err)
		}
	}
}

// within reports whether all is well, and the file has no more of something than the limit.
func (p *parser) within(n, limit int, what string) bool {
	if p.err == nil {
		p.err = formats.Within(n, limit, what)
	}
	return p.err == nil
}

// eachEvent is eachRow for a table whose rows become events.
func (p *parser) eachEvent(table string, rows int, read func(row int)) {
	if p.within(p.Timeline.Len()+rows, formats.MaxEvents, "samples and events") {
		p.eachRow(table, rows, read)
	}
}

// rows returns the length of a table, which its columns have to bear out.
func (p *parser) rows(table string, stated int, columns ...column) int {
	for _, c := range columns {
		if stated == 0 {
			stated = len(c)
		}
		if len(c) != stated {
			p.fail("%s: it has %d rows, but a column has %d", table, stated, len(c))
		}
	}
	return stated
}

// pick returns the element that an index in the file refers to.
func pick[T any](p *parser, list []T, index float64, what string) (element T) {
	switch {
	case isNull(index) || math.IsInf(index, 0):
		p.fail("its %s is missing or not a number", what)
	case index < 0 || index >= float64(len(list)) || index != math.Trunc(index):
		p.fail("its %s is number %v, and there are %d to choose from", what, index, len(list))
	default:
		element = list[int(index)]
	}
	return element
}

// pickOptional is pick for an index that may be null or -1.
func pickOptional[T any](p *parser, list []T, index float64, what string) (element T) {
	if isNull(index) || index == -1 {
		return element
	}
	return pick(p, list, index, what)
}

// integer rounds a quantity, which is 0 if it is null.
func (p *parser) integer(v float64, what string) int64 {
	if math.Abs(v) >= 1<<63 {
		p.fail("its %s is not a number of 64 bits", what)
	}
	if isNull(v) || p.err != nil {
		return 0
	}
	return int64(math.Round(v))
}

// reusedID is added to an ID for each time that it was used before. No system's are as high.
const reusedID = 1_000_000_000_000

// id returns a number for an ID. "12.1" is the second process to have been 12, and must
// stay apart from the first. Other texts get negative numbers.
func (p *parser) id(text systemID) int64 {
	first, again, reused := strings.Cut(string(text), ".")
	n, err := strconv.ParseInt(first, 10, 64)
	uses, usesErr := strconv.ParseUint(again, 10, 20)
	if text == "" || err == nil && (!reused || usesErr == nil) {
		return n + int64(uses)*reusedID
	}
	if p.oddIDs[text] == 0 {
		p.oddIDs[text] = -int64(len(p.oddIDs) + 1)
	}
	return p.oddIDs[text]
}

func (p *parser) thread(t *identity) *store.Thread {
	main := t.Name == "GeckoMain" || t.PID != "" && t.PID == t.TID
	if t.Main != nil {
		main = *t.Main
	}
	return &store.Thread{
		Name: t.Name, ID: p.id(t.TID), Main: main,
		PID: p.id(t.PID), ProcessName: t.ProcessName, ProcessType: t.ProcessType,
	}
}
