package archive

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
)

const (
	// journalVersion rises when an older release would misread a journal, or spoil it by dropping a field.
	journalVersion = 1

	journalDir   = "_journal" // engines skip names that start so
	progressName = "progress.json"
)

// A file is one object of a table.
type file struct {
	key  string
	data []byte
}

// A journal is a zip of a store's progress, and of the files that the progress counts as shipped
// but that may not be in place yet.
type journal struct {
	to       Destination
	store    string
	tag      string
	progress progress
	pending  []file
}

func (j *journal) key() string { return journalDir + "/" + j.store + ".zip" }

func readJournal(ctx context.Context, from Destination, store string) (*journal, error) {
	j := &journal{to: from, store: store, progress: progress{Version: journalVersion}}
	data, tag, err := from.Get(ctx, j.key())
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	} else if err != nil {
		return nil, err
	}
	j.tag = tag
	if err := j.decode(data); j.progress.Version > journalVersion {
		return nil, fmt.Errorf("%s/%s has version %d, and this profstore knows %d: upgrade it", from, j.key(), j.progress.Version, journalVersion)
	} else if err != nil {
		return nil, fmt.Errorf("%s/%s is damaged (%v): restore it, or delete it and the files named %s-* to ship afresh what the store still holds", from, j.key(), err, store) //nolint:errorlint // the cause may pass for an absent file
	}
	return j, nil
}

func (j *journal) decode(data []byte) error {
	entries, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return err
	}
	text, err := fs.ReadFile(entries, progressName)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, &j.progress); err != nil {
		return err
	}
	if slices.Contains(j.progress.Sessions, nil) {
		return errors.New("a session is null")
	}
	for _, entry := range entries.File {
		if entry.Name == progressName {
			continue
		}
		// A forged journal must not make this process write outside the tables.
		if !fs.ValidPath(entry.Name) || strings.ContainsAny(entry.Name, `\:`) || !strings.HasSuffix(entry.Name, fileSuffix) {
			return fmt.Errorf("%q is no file of a table", entry.Name)
		}
		data, err := fs.ReadFile(entries, entry.Name)
		if err != nil {
			return err
		}
		j.pending = append(j.pending, file{entry.Name, data})
	}
	return nil
}

func (j *journal) encode(files []file) ([]byte, error) {
	text, err := json.Marshal(&j.progress)
	if err != nil {
		return nil, err
	}
	var out bytes.Buffer
	entries := zip.NewWriter(&out)
	add := func(f file, method uint16) {
		entry, failure := entries.CreateHeader(&zip.FileHeader{Name: f.key, Method: method})
		if failure == nil {
			_, failure = entry.Write(f.data)
		}
		err = errors.Join(err, failure)
	}
	add(file{progressName, text}, zip.Deflate)
	for _, f := range files {
		add(f, zip.Store)
	}
	err = errors.Join(err, entries.Close())
	return out.Bytes(), err
}

// commit stores the progress together with the files that have the rows it has gained. The
// pending files must be in place. After an error, only the destination knows what it has.
func (j *journal) commit(ctx context.Context, files []file) error {
	data, err := j.encode(files)
	if err != nil {
		return err
	}
	j.tag, err = j.to.Swap(ctx, j.key(), j.tag, data)
	j.pending = files
	return err
}
