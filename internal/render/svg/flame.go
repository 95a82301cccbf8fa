// Package svg draws flame graphs. Each is one file, which is a picture anywhere, and in a
// browser has zoom, search and tooltips.
package svg

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"regexp"
	"strings"
	"sync"

	"github.com/profstore/profstore/internal/analysis"
	"github.com/profstore/profstore/internal/render"
	"github.com/profstore/profstore/internal/render/flame"
	"github.com/profstore/profstore/internal/term"
	"github.com/profstore/profstore/store"
)

// minShare is the narrowest frame worth drawing, even for zooming.
const minShare = 1.0 / 5000

// The layout, in pixels. The script reads these from the picture.
const (
	width      = 1200 // at which labels are cut; the picture stretches to fit a browser
	margin     = 10
	headHeight = 56
	rowHeight  = 17
	charWidth  = 6.7
)

var (
	//go:embed flame.css
	style string
	//go:embed flame.js
	starter string
)

// script is a plain one, since not every browser runs a module in a picture.
var script = sync.OnceValue(func() string {
	joined := strings.ReplaceAll(flame.Script, "\nexport ", "\n") + starter
	return strings.ReplaceAll(joined, "\r\n", "\n") // as XML reads it
})

// Policy returns the Content-Security-Policy to serve a picture under. It lets the picture's
// own script run and no other, in an origin of its own and with no network.
func Policy() string {
	digest := sha256.Sum256([]byte("\n" + script()))
	return "sandbox allow-scripts; default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}

// Write draws a tree, with its roots at the top.
func Write(w io.Writer, calls *store.CallTree) error {
	t, err := analysis.NewTree(calls, analysis.TreeOptions{MinShare: minShare})
	if err != nil {
		return err
	}
	p := picture{Graph: flame.New(t), top: analysis.NewTop(calls), title: render.Total(t.Measure, t.Total), hint: "Click to zoom, Esc to reset."}
	return p.write(w)
}

// WriteDiff draws what grew in red and what shrank in blue.
func WriteDiff(w io.Writer, d *analysis.Diff) error {
	p := picture{Graph: flame.NewDiff(d, minShare), top: d.Top(), hint: "Red grew, blue shrank; pale is within noise. Click to zoom, Esc to reset."}
	p.title = fmt.Sprintf("%s, against %s in the base", render.Total(d.Measure, d.Total), render.Value(d.Measure, d.Base))
	if d.Normalization != analysis.Unscaled {
		p.title += fmt.Sprintf(", normalised by %s", d.Normalization)
	}
	return p.write(w)
}

type picture struct {
	*flame.Graph
	top         *analysis.Top
	title, hint string
}

func (p *picture) fill(f *flame.Frame) string {
	if p.IsDiff {
		return changeColor(p.Change(f))
	}
	return packageColor(f.Name)
}

func (p *picture) write(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" data-margin="%d" data-char="%g" data-diff="%[10]t" data-row="%[11]d">
<title>%[5]s</title>
<style>%[6]s</style>
<rect width="100%%" height="100%%" fill="#fff"/>
<text id="heading" x="%[3]d" y="22">%[5]s</text>
<text id="status" x="%[3]d" y="44" data-hint="%[7]s"/>
<svg id="frames" x="%[3]d" y="%[8]d" width="%[9]d">
`, width, headHeight+p.Rows*rowHeight+margin, margin, charWidth, escape(p.title), style, escape(p.hint), headHeight, width-2*margin, p.IsDiff, rowHeight)
	for _, f := range p.Frames {
		if f.Width == 0 {
			continue
		}
		name, y := term.Clean(f.Name), f.Depth*rowHeight
		fmt.Fprintf(out, `<g><title>%s&#10;%s</title><rect x="%.5f%%" y="%d" width="%.5f%%" height="%d" fill="%s"/>`,
			escape(name), escape(p.Detail(&f)), 100*f.X, y, 100*f.Width, rowHeight-1, p.fill(&f))
		if room := int((f.Width*(width-2*margin) - 4) / charWidth); room >= 4 {
			fmt.Fprintf(out, `<text x="%.3f%%" y="%d" dx="3">%s</text>`, 100*f.X, y+rowHeight-5, escape(label(name, room)))
		}
		fmt.Fprintln(out, "</g>")
	}
	// Frames too narrow to draw add up, so a search needs each function's true share.
	fmt.Fprint(out, "</svg>\n"+`<metadata id="shares">`)
	for _, f := range p.top.Functions {
		fmt.Fprintf(out, "%.4g %s\n", 100*float64(f.Total)/float64(max(p.top.Total, 1)), escape(f.Name))
	}
	fmt.Fprintf(out, "</metadata>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script())
	return out.Flush()
}

// lastWord finds a function's own name, with that of its closure if it is one.
var lastWord = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\w+(?:\.func[\d.]+)?(?:-range\d+)*$`) })

// label fits a name in a frame. The script has its twin.
func label(name string, room int) string {
	if term.Width(name) <= room {
		return name
	}
	if name = name[strings.LastIndexByte(name, '/')+1:]; term.Width(name) <= room {
		return name
	}
	short := []rune(cmp.Or(lastWord().FindString(name), name))
	if len(short) > room {
		return string(short[:room-1]) + "…"
	}
	return term.Shorten(string(short), room) // in case of wide characters
}

func escape(s string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(term.Clean(s))) // a Builder does not fail
	return b.String()
}

// packageColor gives the functions of one package one warm hue.
func packageColor(name string) string {
	hash := func(s string) uint32 {
		h := fnv.New32a()
		_, _ = io.WriteString(h, s) // nor does a hash
		return h.Sum32()
	}
	end := strings.LastIndexByte(name, '/') + 1
	if i := strings.IndexAny(name[end:], ".:"); i >= 0 {
		end += i
	} else {
		end = len(name)
	}
	return fmt.Sprintf("hsl(%d,85%%,%d%%)", 8+hash(name[:end])%48, 66+hash(name)%10)
}

func changeColor(change float64) string {
	hue, strength := 4, math.Sqrt(math.Abs(change))
	if change < 0 {
		hue = 215
	}
	return fmt.Sprintf("hsl(%d,%.0f%%,%.0f%%)", hue, 90*math.Sqrt(strength), 91-29*strength)
}
