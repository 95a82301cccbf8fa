package demo

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	runtimepprof "runtime/pprof"
	"sync/atomic"
	"time"

	"github.com/profstore/profstore/internal/demo/shop"
	"github.com/profstore/profstore/internal/formats/pprof"
	"github.com/profstore/profstore/store"
)

const (
	faultyVersion = "1.4.0"
	fixedVersion  = "1.4.1"
	profileLength = 400 * time.Millisecond
)

// Workload serves orders and stores a CPU profile of itself again and again, until stop
// reaches its end. It writes a line to stored for each profile.
func Workload(dir, version string, stop io.Reader, stored io.Writer) (err error) {
	st, err := store.Open(dir, nil)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, st.Close()) }()
	session, err := st.StartSession(store.SessionOptions{Name: "shop", Labels: map[string]string{"version": version}})
	if err != nil {
		return err
	}
	var stopped atomic.Bool
	go func() {
		_, _ = io.Copy(io.Discard, stop)
		stopped.Store(true)
	}()
	for n := 0; !stopped.Load(); n++ {
		var profile bytes.Buffer
		if err := runtimepprof.StartCPUProfile(&profile); err != nil {
			return err
		}
		for start := time.Now(); time.Since(start) < profileLength && !stopped.Load(); {
			shop.Checkout(version == faultyVersion && n >= profilesBeforeTrouble)
		}
		runtimepprof.StopCPUProfile()
		p, err := pprof.Parse(profile.Bytes(), "")
		if err != nil {
			return err
		}
		if _, err := session.WriteProfile(p); err != nil {
			return err
		}
		fmt.Fprintln(stored, n)
	}
	return nil
}
