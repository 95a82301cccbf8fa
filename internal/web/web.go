// Package web shows a store over HTTP: a page, the JSON that it reads, and exports.
package web

import (
	"embed"
	"io/fs"
	"mime"
	"net/http"
	"path"

	"github.com/klauspost/compress/gzhttp"

	"github.com/profstore/profstore/internal/render/flame"
	"github.com/profstore/profstore/store"
)

//go:embed index.html assets
var files embed.FS

// pagePolicy lets in only the page's own files. With no trusted type allowed, a script cannot
// turn a string into markup even by mistake.
const pagePolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// dataPolicy is for what holds stored text, in case a browser opens it.
const dataPolicy = "sandbox; default-src 'none'"

// Handler serves /, /assets/, /api/ and /export/. It only reads, and leaves it to the caller
// to say who may ask.
func Handler(st *store.Store) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "index.html") })
	mux.HandleFunc("GET /assets/{file}", func(w http.ResponseWriter, r *http.Request) { serveFile(w, r, "assets/"+r.PathValue("file")) })
	mux.HandleFunc("GET /assets/flame-graph.js", func(w http.ResponseWriter, r *http.Request) { sendFile(w, r.URL.Path, []byte(flame.Script)) })
	routeAPI(mux, st)
	routePage(mux, st)
	routeExports(mux, st)
	return gzhttp.GzipHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h := w.Header()
		h.Set("Content-Security-Policy", dataPolicy)
		h.Set("X-Content-Type-Options", "nosniff")
		h.Set("Cross-Origin-Resource-Policy", "same-origin")
		h.Set("Referrer-Policy", "no-referrer")
		h.Set("Cache-Control", "no-store")
		mux.ServeHTTP(w, r)
	}))
}

func serveFile(w http.ResponseWriter, r *http.Request, name string) {
	content, err := fs.ReadFile(files, name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	sendFile(w, name, content)
}

func sendFile(w http.ResponseWriter, name string, content []byte) {
	w.Header().Set("Content-Security-Policy", pagePolicy)
	w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
	_, _ = w.Write(content) // only a client that has left fails it
}
