package demo

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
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
	rec, err := recorder.Start(dir, &recorder.Options{Name: "shop", Labels: map[string]string{"version": version}, Trace: true})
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
	var quoting sync.WaitGroup
	quoting.Go(func() { quotePrice(log) })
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
	quoting.Wait()
	return rec.Stop()
}

// SlowRoute is the request that arrives while the prices are being reloaded.
const SlowRoute = "GET /price"

func quotePrice(log *slog.Logger) {
	var prices shop.Prices
	locked := make(chan struct{})
	go prices.Reload(func() { close(locked) })
	<-locked
	_ = recorder.Do(context.Background(), recorder.Request{Route: SlowRoute}, func(ctx context.Context) error { // it cannot fail
		log.InfoContext(ctx, "quoted", "cents", prices.Get("teapot"))
		return nil
	})
}
