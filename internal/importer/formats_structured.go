package importer

import (
	"github.com/profstore/profstore/internal/formats/chrome"
	"github.com/profstore/profstore/internal/formats/firefox"
	"github.com/profstore/profstore/internal/formats/jfr"
	"github.com/profstore/profstore/internal/formats/speedscope"
	"github.com/profstore/profstore/internal/formats/v8"
)

// structuredFormats have a magic number or a JSON shape of their own.
var structuredFormats = []format{
	{jfr.Recognise, jfr.Parse},
	{chrome.Recognise, chrome.Parse},
	{firefox.Recognise, firefox.Parse},
	{speedscope.Recognise, speedscope.Parse},
	{v8.Recognise, v8.Parse},
}
