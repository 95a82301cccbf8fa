package server

import (
	"errors"
	"io/fs"
	"net/http"
	"path"
	"strings"

	"github.com/profstore/profstore/internal/view"
	"github.com/profstore/profstore/store"
)

// files serves the tree that mount shows. The files hold users' text, so their type is never
// guessed from it.
func (s *Server) files(st *store.Store) http.Handler {
	tree := view.New(st)
	tree.Watch = s.memory.watch
	tree.Warn = func(name, text string) { s.log.Warn(text, "file", name) }
	files := http.StripPrefix("/files", http.FileServerFS(tree))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// The file server would say only "Internal Server Error", to the client and so to the log.
		name := strings.TrimPrefix(path.Clean(r.URL.Path), "/files/")
		if _, err := tree.Stat(name); err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrInvalid) {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		contentType := "application/octet-stream" // the list of a folder sets its own
		switch path.Ext(r.URL.Path) {
		case ".json":
			contentType = "application/json"
		case ".jsonl", ".txt":
			contentType = "text/plain; charset=utf-8"
		}
		w.Header().Set("Content-Type", contentType)
		w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
		w.Header().Set("Cache-Control", "no-store") // a live session grows within the second that Last-Modified has
		files.ServeHTTP(w, r)
	})
}
