package demo

import (
	"fmt"
	"io"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/demo/shop"
	"github.com/profstore/profstore/markers"
	"github.com/profstore/profstore/store/recorder"
)

const (
	faultyVersion = "1.4.0"
	fixedVersion  = "1.4.1"
)

// Workload serves orders under the recorder until stop reaches its end. It writes a line to ready
// once it is recording. The faulty version soon meets an order that it cannot finish.
func Workload(dir, version string, stop io.Reader, ready io.Writer) error {
	rec, err := recorder.Start(dir, &recorder.Options{Name: "shop", Labels: map[string]string{"version": version}})
	if err != nil {
		return err
	}
	fmt.Fprintln(ready)
	var stopped atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, stop)
		stopped.Store(true)
	}()
	log := slog.New(recorder.LogHandler(nil))
	log.Info("listening", "version", version)
	for id, began := 1, time.Now(); !stopped.Load(); id++ {
		items := 4000
		if version == faultyVersion && time.Since(began) > timeBeforeTrouble {
			items = 400_000
			log.Warn("unusually large order", "order", id, "items", items)
		}
		span := recorder.Begin(nil, "checkout", markers.Int("order", id), markers.Int("items", items))
		shop.Checkout(items, stopped.Load)
		span.End(markers.Int("order", id))
	}
	return rec.Stop()
}
