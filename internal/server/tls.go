package server

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"
)

// A certificate is read again when its files change, so that renewing it needs no restart.
type certificate struct {
	certFile, keyFile string

	mu      sync.Mutex
	current *tls.Certificate
	tried   [2]time.Time // when the files had last changed, at the last try
}

func tlsConfig(certFile, keyFile string, log *slog.Logger) (*tls.Config, error) {
	c := &certificate{certFile: certFile, keyFile: keyFile}
	if _, err := c.get(); err != nil {
		return nil, err
	}
	return &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) {
		current, err := c.get()
		if err != nil {
			log.Warn("keeping the certificate in use", "error", err)
		}
		return current, nil
	}}, nil
}

// get returns the last certificate that was sound, and why there is no newer one.
func (c *certificate) get() (*tls.Certificate, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changed := [2]time.Time{modTime(c.certFile), modTime(c.keyFile)}
	if changed == c.tried && c.current != nil {
		return c.current, nil
	}
	c.tried = changed
	pair, err := tls.LoadX509KeyPair(c.certFile, c.keyFile)
	if err != nil {
		return c.current, fmt.Errorf("the certificate %s and its key %s: %w", c.certFile, c.keyFile, err)
	}
	c.current = &pair
	return c.current, nil
}

func modTime(path string) time.Time {
	stat, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return stat.ModTime()
}
