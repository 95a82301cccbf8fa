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
	script string
)

// Policy returns the Content-Security-Policy to serve a picture under. It lets the picture's
// own script run and no other, in an origin of its own and with no network.
func Policy() string {
	digest := sha256.Sum256([]byte("\n" + strings.ReplaceAll(script, "\r\n", "\n"))) // as XML reads it
	return "sandbox allow-scripts; default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(digest[:]) + "'"
}

// Write draws a tree, with its roots at the top.
func Write(w io.Writer, calls *store.CallTree) error {
	t, err := analysis.NewTree(calls, analysis.TreeOptions{MinShare: minShare})
	if err != nil {
		return err
	}
	g := graph{Tree: t, top: analysis.NewTop(calls), title: render.Total(t.Measure, t.Total), hint: "Click to zoom, Esc to reset."}
	g.fill = func(n analysis.Node) string { return packageColor(n.Name) }
	g.detail = func(n analysis.Node) string {
		return fmt.Sprintf("%s (%s), self %s", render.Value(t.Measure, n.Total), term.Percent(n.Total, t.Total), render.Value(t.Measure, n.Self))
	}
	return g.write(w, analysis.Node{Total: t.Total})
}

// WriteDiff draws what grew in red and what shrank in blue. A frame is as wide as its two
// sides together, so that what has vanished is seen as well as what is new.
func WriteDiff(w io.Writer, d *analysis.Diff) error {
	t := d.Tree(minShare, 0)
	g := graph{Tree: t, top: d.Top(), isDiff: true, hint: "Red grew, blue shrank; pale is within noise. Click to zoom, Esc to reset."}
	g.title = fmt.Sprintf("%s, against %s in the base", render.Total(t.Measure, t.Total), render.Value(t.Measure, d.Base))
	if d.Normalization != analysis.Unscaled {
		g.title += fmt.Sprintf(", normalised by %s", d.Normalization)
	}
	significant := map[string]bool{rootName: d.Significant}
	for _, f := range d.Functions {
		significant[f.Name] = f.Significant
	}
	g.fill = func(n analysis.Node) string { return changeColor(n, significant[n.Name]) }
	g.detail = func(n analysis.Node) string {
		return fmt.Sprintf("%s, base %s (%s)", render.Value(t.Measure, n.Total), render.Value(t.Measure, n.Base), term.Growth(n.Base, n.Total))
	}
	return g.write(w, analysis.Node{Total: d.Total, Base: d.Base})
}

const rootName = "all"

type graph struct {
	*analysis.Tree
	top          *analysis.Top
	isDiff       bool
	title, hint  string
	fill, detail func(analysis.Node) string
}

// A frame is a node's place, with x and width as shares of the root's.
type frame struct {
	analysis.Node
	x, width float64
}

// place lays out the nodes under a root. Negative values have no width, so a frame is
// widened where its children would not fit.
func (g *graph) place(root analysis.Node) (frames []frame, rows int) {
	root.Name = rootName
	frames = []frame{{Node: root}}
	for _, n := range g.Nodes {
		n.Depth++
		frames, rows = append(frames, frame{Node: n}), max(rows, n.Depth)
	}
	below := make([]float64, rows+2) // by depth: the widths that await their parent
	for i := len(frames) - 1; i >= 0; i-- {
		f := &frames[i]
		f.width = max(float64(max(f.Total, 0))+float64(max(f.Base, 0)), below[f.Depth+1])
		below[f.Depth], below[f.Depth+1] = below[f.Depth]+f.width, 0
	}
	frames[0].width = max(frames[0].width, 1)
	whole, next := frames[0].width, make([]float64, rows+2)
	for i := range frames {
		f := &frames[i]
		f.x, f.width = next[f.Depth], f.width/whole
		next[f.Depth], next[f.Depth+1] = f.x+f.width, f.x
	}
	return frames, rows + 1
}

func (g *graph) write(w io.Writer, root analysis.Node) error {
	frames, rows := g.place(root)
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, `<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" data-margin="%d" data-char="%g" data-diff="%[10]t">
<title>%[5]s</title>
<style>%[6]s</style>
<rect width="100%%" height="100%%" fill="#fff"/>
<text id="heading" x="%[3]d" y="22">%[5]s</text>
<text id="status" x="%[3]d" y="44" data-hint="%[7]s"/>
<svg id="frames" x="%[3]d" y="%[8]d" width="%[9]d">
`, width, headHeight+rows*rowHeight+margin, margin, charWidth, escape(g.title), style, escape(g.hint), headHeight, width-2*margin, g.isDiff)
	for _, f := range frames {
		if f.width == 0 {
			continue
		}
		name, y := term.Clean(f.Name), f.Depth*rowHeight
		fmt.Fprintf(out, `<g><title>%s&#10;%s</title><rect x="%.5f%%" y="%d" width="%.5f%%" height="%d" fill="%s"/>`,
			escape(name), escape(g.detail(f.Node)), 100*f.x, y, 100*f.width, rowHeight-1, g.fill(f.Node))
		if room := int((f.width*(width-2*margin) - 4) / charWidth); room >= 4 {
			fmt.Fprintf(out, `<text x="%.3f%%" y="%d" dx="3">%s</text>`, 100*f.x, y+rowHeight-5, escape(label(name, room)))
		}
		fmt.Fprintln(out, "</g>")
	}
	// Frames too narrow to draw add up, so a search needs each function's true share.
	fmt.Fprint(out, "</svg>\n"+`<metadata id="shares">`)
	for _, f := range g.top.Functions {
		fmt.Fprintf(out, "%.4g %s\n", 100*float64(f.Total)/float64(max(g.Total, 1)), escape(f.Name))
	}
	fmt.Fprintf(out, "</metadata>\n<script><![CDATA[\n%s]]></script>\n</svg>\n", script)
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

func changeColor(n analysis.Node, significant bool) string {
	total, base := float64(n.Total), float64(n.Base)
	change := (total - base) / max(math.Abs(total), math.Abs(base), 1)
	hue, strength := 4, math.Sqrt(min(math.Abs(change), 1))
	if change < 0 {
		hue = 215
	}
	if !significant {
		strength /= 4
	}
	return fmt.Sprintf("hsl(%d,%.0f%%,%.0f%%)", hue, 90*math.Sqrt(strength), 91-29*strength)
}
