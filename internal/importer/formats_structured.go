package importer

import (
	"github.com/profstore/profstore/internal/formats/firefox"
	"github.com/profstore/profstore/internal/formats/jfr"
	"github.com/profstore/profstore/internal/formats/speedscope"
)

// structuredFormats have a magic number or a JSON shape of their own.
var structuredFormats = []format{
	{jfr.Recognise, jfr.Parse},
	{firefox.Recognise, firefox.Parse},
	{speedscope.Recognise, speedscope.Parse},
}
