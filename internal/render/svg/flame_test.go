package svg_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"html"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/render/svg"
	"github.com/profstore/profstore/internal/testenv"
	"github.com/profstore/profstore/store"
)

const markup = `</title>]]><script>parent.ran=1</script>&"`

// picture draws main with callees of 50%, 30% and 20%, and narrow callers of the last.
func picture(t *testing.T) []byte {
	tree := &store.CallTree{
		Kind: store.CPU, Type: store.ValueType{Name: "samples"}, Total: 100_000,
		Sites: []store.Site{{Function: "main"}, {Function: "pkg.(*T).f"}, {Function: markup}, {Function: "g\x1b\xff\uffff\n"}, {Function: "tiny"}},
		Calls: []store.Call{{}, {Depth: 1, Site: 1, Self: 25_000}, {Depth: 2, Site: 1, Self: 25_000}, {Depth: 1, Site: 2, Self: 30_000}, {Depth: 1, Site: 3, Self: 19_000}},
	}
	for i := range 100 {
		tree.Sites = append(tree.Sites, store.Site{Function: strings.Repeat("x", i+1)})
		tree.Calls = append(tree.Calls, store.Call{Depth: 1, Site: int32(len(tree.Sites) - 1)}, store.Call{Depth: 2, Site: 4, Self: 10})
	}
	var out bytes.Buffer
	if err := svg.Write(&out, tree); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestNamesStayText(t *testing.T) {
	var doc struct {
		Scripts []string `xml:"script"`
		Titles  []string `xml:"svg>g>title"`
	}
	if err := xml.Unmarshal(picture(t), &doc); err != nil {
		t.Fatal(err)
	}
	if len(doc.Scripts) != 1 || !slices.Contains(doc.Titles, markup+"\n30,000 (30.0%), self 30,000") {
		t.Errorf("%d scripts, and the tooltips %q", len(doc.Scripts), doc.Titles)
	}
}

// driver works the picture as a user would, and writes down what it sees.
const driver = `<pre id=seen></pre><iframe width=900 src=flame.svg onload="
	const doc = this.contentDocument, input = doc.querySelector('input');
	const frames = [...doc.querySelectorAll('#frames g')];
	const see = (text) => seen.append(text + '\n');
	const status = () => see(doc.getElementById('status').textContent);
	const widths = () => see(frames.map((g) => Math.round(20 * g.getBoundingClientRect().width / frames[0].getBoundingClientRect().width)).join(' '));
	const search = (text) => { input.value = text; input.dispatchEvent(new Event('input')); status(); see(doc.querySelectorAll('.match').length) };
	widths();
	frames[4].dispatchEvent(new MouseEvent('mouseenter')); status();
	frames[2].dispatchEvent(new MouseEvent('click')); widths();
	search('(*T).f'); search('^tiny'); search('pkg|script'); search('[');
	this.contentWindow.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'})); widths();
	see('ran: ' + window.ran);
"></iframe>`

func TestZoomSearchAndTooltipsInChromium(t *testing.T) {
	chromium, flame := testenv.Program(t, "chromium"), picture(t)
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/flame.svg" {
			http.ServeContent(w, r, r.URL.Path, time.Time{}, bytes.NewReader(flame))
			return
		}
		_, _ = io.WriteString(w, "<!DOCTYPE html>"+driver)
	}))
	defer server.Close()
	args := strings.Fields("--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync --dump-dom")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // root has none
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	page, err := exec.CommandContext(ctx, chromium, append(args, "--user-data-dir="+t.TempDir(), server.URL)...).Output()
	seen := regexp.MustCompile(`(?s)<pre id="seen">(.*?)</pre>`).FindSubmatch(page)
	if err != nil || seen == nil {
		t.Fatalf("%v\n%s", err, page)
	}
	const want = `20 20 10 5 6 4
30,000 (30.0%), self 30,000  ` + markup + `
20 20 20 10 0 0
50.0% in pkg.(*T).f
2
1.0% in tiny
0
At least 80.0% in 2 functions
3
No function of the selection matches.
0
20 20 10 5 6 4
ran: undefined
`
	if got := html.UnescapeString(string(seen[1])); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
