package importer

import (
	"github.com/profstore/profstore/internal/formats"
	"github.com/profstore/profstore/internal/formats/firefox"
)

// structuredFormats have a magic number or a JSON shape of their own.
var structuredFormats = []format{
	{firefox.Recognise, parseFirefox},
}

func parseFirefox(data []byte, _ formats.Source) (formats.Content, error) {
	r, err := firefox.Parse(data)
	if err != nil {
		return formats.Content{}, err
	}
	return formats.Content{Program: r.Name, Timeline: r.Timeline}, nil
}
