package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"time"
)

// benchSQL sets a repeated query beside DuckDB alone on the same copied files.
func benchSQL(e *env) error {
	if _, err := exec.LookPath("duckdb"); err != nil {
		fmt.Println("  skipped:", err)
		return nil
	}
	all, _, err := e.corpusFiles()
	if err != nil {
		return err
	}
	history, err := e.importInto(all)
	if err != nil {
		return err
	}
	many := filepath.Join(e.scratch, "many")
	if err := synthesise(many, manySessions, time.Now()); err != nil {
		return err
	}
	for i, c := range []struct{ title, store, table, query string }{
		{"the corpus, by innermost function", history, "samples", "SELECT stack[-1], sum(value) FROM %s WHERE type = 'cpu' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 20"},
		{"the corpus, a count of rows", history, "samples", "SELECT count(*) FROM %s"},
		{fmt.Sprint(manySessions, " sessions, a count of them"), many, "sessions", "SELECT count(*) FROM %s"},
	} {
		cache := filepath.Join(e.scratch, fmt.Sprint("cache", i))
		ours := func() (string, error) {
			return output("env", "XDG_CACHE_HOME="+cache, e.binary, "sql", "--store", c.store, fmt.Sprintf(c.query, c.table))
		}
		files := "'" + filepath.Join(cache, "profstore", "sql", "*", c.table+"-*.parquet") + "'"
		start := time.Now()
		if _, err := ours(); err != nil {
			return err
		}
		fmt.Printf("  %s; the first query took %v\n", c.title, roughly(time.Since(start)))
		err := e.compare(
			contender{"duckdb", once(func() error { return errorOf(output("duckdb", "-no-init", "-c", fmt.Sprintf(c.query, files))) })},
			contender{"profstore sql", once(func() error { return errorOf(ours()) })})
		if err != nil {
			return err
		}
	}
	return nil
}
