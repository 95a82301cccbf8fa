package intake

import (
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/profstore/profstore/store"
)

// Every chunk repeats the name and labels of each live session, so these are below the store's own limits.
const (
	MaxNameBytes  = 1 << 10
	maxLabels     = 128
	maxLabelBytes = 8 << 10 // all together
)

// An Identity is what a protocol knows of the program that an upload describes.
type Identity struct {
	Name   string
	Labels map[string]string
	// Address tells apart replicas that have the same name and labels. It is not stored.
	Address string
	// SampleLabels differ between the uploads of one run, so they go on each sample.
	SampleLabels []store.Label
}

// A Sender is one run of a program. Its uploads share a session.
type Sender struct {
	key          string // equal for all uploads of one run
	session      store.SessionOptions
	sampleLabels []store.Label
}

// NewSender returns an error if the name or the labels are past their limits.
func NewSender(id Identity) (*Sender, error) {
	if n := len(id.Name); n > MaxNameBytes {
		return nil, fmt.Errorf("the service's name has %d bytes, and the limit is %d", n, MaxNameBytes)
	}
	if n := len(id.Labels) + len(id.SampleLabels); n > maxLabels {
		return nil, fmt.Errorf("there are %d labels, and the limit is %d", n, maxLabels)
	}
	key, size := strconv.AppendQuote(strconv.AppendQuote(nil, id.Address), id.Name), 0
	for _, name := range slices.Sorted(maps.Keys(id.Labels)) {
		value := id.Labels[name]
		if name == "" {
			return nil, fmt.Errorf("the label with the value %.100q has no name", value)
		}
		key, size = strconv.AppendQuote(strconv.AppendQuote(key, name), value), size+len(name)+len(value)
	}
	for _, l := range id.SampleLabels {
		size += len(l.Key) + len(l.Value)
	}
	if size > maxLabelBytes {
		return nil, fmt.Errorf("the labels have more than the limit of %d bytes", maxLabelBytes)
	}
	// The session describes another process. So it spans its records rather than the time that
	// it was open here, and it has not crashed if this process dies.
	session := store.SessionOptions{Name: id.Name, Labels: id.Labels, Imported: true, Endless: true, Remote: true}
	return &Sender{key: string(key), session: session, sampleLabels: id.SampleLabels}, nil
}

func (s *Sender) addSampleLabels(labels *[]store.Label) {
	if len(*labels) == 0 {
		*labels = s.sampleLabels
	} else if len(s.sampleLabels) > 0 {
		*labels = slices.Concat(*labels, s.sampleLabels)
	}
}

// AddressOf returns the Address of a client. It is used only to tell clients apart, so it can trust X-Forwarded-For.
func AddressOf(forwardedFor, peer string) string {
	first, _, _ := strings.Cut(forwardedFor, ",")
	if addr, err := netip.ParseAddr(strings.TrimSpace(first)); err == nil {
		return addr.WithZone("").String()
	}
	host, _, _ := net.SplitHostPort(peer)
	if host == "::1" { // a client of localhost may take either
		return "127.0.0.1"
	}
	return host
}
