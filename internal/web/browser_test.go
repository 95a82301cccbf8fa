package web_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/profstore/profstore/internal/testenv"
)

const patience = time.Minute

// fields are the parameters of a DevTools call.
type fields = map[string]any

// A browser is one tab of headless Chromium, driven over its DevTools pipe.
type browser struct {
	*testing.T
	*connection
}

type connection struct {
	to, from *os.File
	replies  *bufio.Reader
	calls    int
	tab      string
	faults   []string // exceptions, and what the page's policy refused
}

// newBrowser starts a Chromium that can resolve no name, except as rules map it to loopback.
func newBrowser(t *testing.T, rules string) browser {
	chromium := testenv.Program(t, "chromium")
	if testing.Short() {
		t.Skip("it starts a browser")
	}
	args := strings.Fields(`--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update
		--disable-sync --no-proxy-server --ignore-certificate-errors --disable-background-timer-throttling --remote-debugging-pipe`)
	args = append(args, "--user-data-dir="+t.TempDir(), "--host-resolver-rules="+rules+", MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // root has none
	}
	itsInput, to, err := os.Pipe()
	check(t, err)
	from, itsOutput, err := os.Pipe()
	check(t, err)
	cmd := exec.Command(chromium, args...)
	cmd.ExtraFiles, cmd.Env = []*os.File{itsInput, itsOutput}, append(os.Environ(), "TZ=Asia/Kolkata") // a zone that is not the server's
	cmd.Stderr, cmd.WaitDelay = new(strings.Builder), patience                                         // so that Wait outlasts its helpers, which write in its folder
	check(t, cmd.Start())
	_, _ = itsInput.Close(), itsOutput.Close()
	t.Cleanup(func() {
		_ = to.Close() // which ends it
		kill := time.AfterFunc(patience, func() { _ = cmd.Process.Kill() })
		_, _, _ = cmd.Wait(), kill.Stop(), from.Close()
	})

	b := browser{t, &connection{to: to, from: from, replies: bufio.NewReader(from)}}
	target := call[struct{ TargetID string }](b, "Target.createTarget", fields{"url": "about:blank"})
	b.tab = call[struct{ SessionID string }](b, "Target.attachToTarget", fields{"targetId": target.TargetID, "flatten": true}).SessionID
	b.do("Runtime.enable", nil)
	b.do("Log.enable", nil)
	b.do("Emulation.setFocusEmulationEnabled", fields{"enabled": true})
	return b
}

// run is t.Run on a wide screen. It fails if the page throws, or runs a stored name.
func (b browser) run(name string, test func(browser)) {
	b.Run(name, func(t *testing.T) {
		b := browser{t, b.connection}
		b.faults = nil
		b.do("Page.bringToFront", nil)
		b.resize(1280, 800)
		test(b)
		if b.want("typeof window.ran", "undefined"); len(b.faults) > 0 {
			t.Errorf("the page had faults: %s", b.faults)
		}
	})
}

func call[T any](b browser, method string, params fields) T {
	b.Helper()
	b.calls++
	request, err := json.Marshal(struct {
		ID     int    `json:"id"`
		Tab    string `json:"sessionId,omitempty"`
		Method string `json:"method"`
		Params fields `json:"params,omitempty"`
	}{b.calls, b.tab, method, params})
	check(b.T, err)
	_, err = b.to.Write(append(request, 0))
	check(b.T, err)
	check(b.T, b.from.SetReadDeadline(time.Now().Add(patience)))
	for {
		message, err := b.replies.ReadBytes(0)
		check(b.T, err)
		var reply struct {
			ID     int
			Method string
			Params struct{ Entry struct{ Source string } }
			Result T
			Error  json.RawMessage
		}
		check(b.T, json.Unmarshal(message[:len(message)-1], &reply))
		switch {
		case reply.Method == "Runtime.exceptionThrown" || reply.Params.Entry.Source == "security":
			b.faults = append(b.faults, string(message))
		case reply.Error != nil:
			b.Fatalf("%s: %s", method, reply.Error)
		case reply.ID == b.calls:
			return reply.Result
		}
	}
}

func (b browser) do(method string, params fields) {
	b.Helper()
	call[struct{}](b, method, params)
}

// eval returns an expression as a string, or what it throws.
func (b browser) eval(expression string) string {
	b.Helper()
	got := call[struct {
		Result struct{ Value, Description string }
	}](b, "Runtime.evaluate", fields{"expression": "(async () => String(await (" + expression + ")))()", "awaitPromise": true}).Result
	return got.Value + got.Description
}

func (b browser) waitFor(expression, want string, matches func(got, want string) bool) {
	b.Helper()
	for end := time.Now().Add(patience / 3); ; time.Sleep(20 * time.Millisecond) {
		if got := b.eval(expression); matches(got, want) {
			return
		} else if time.Now().After(end) {
			b.Fatalf("%s\nis   %q,\nwant %q\nat %s with the faults %s", expression, got, want, b.eval("location"), b.faults)
		}
	}
}

// want waits for an expression to have a value.
func (b browser) want(expression, value string) {
	b.Helper()
	b.waitFor(expression, value, func(got, want string) bool { return got == want })
}

func element(selector string) string {
	return "document.querySelector(" + strconv.Quote(selector) + ")"
}

// see waits for an element to show a text, with any white space as one space.
func (b browser) see(selector, text string) {
	b.Helper()
	b.waitFor(element(selector)+`?.innerText.replace(/\s+/g, " ")`, text, strings.Contains)
}

// text returns what an element shows, with any white space as one space.
func (b browser) text(selector string) string {
	b.Helper()
	b.settle()
	return strings.Join(strings.Fields(b.eval(element(selector)+".innerText")), " ")
}

// rows returns the text of so many cells of each row in some tables, from a first one.
func (b browser) rows(selector string, first, cells int) []string {
	b.Helper()
	b.settle()
	script := `[...document.querySelectorAll(%q)].map((row) => [...row.cells].slice(%d, %d).map((cell) => cell.innerText).join(" ")).join("\0")`
	return strings.Split(b.eval(fmt.Sprintf(script, selector+" tbody tr", first, first+cells)), "\x00")
}

// settle waits until the page has every answer, and has been drawn.
func (b browser) settle() {
	b.Helper()
	b.want(`document.querySelectorAll("[aria-busy=false]").length`, "2")
	b.eval("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
}

func (b browser) open(url string) {
	b.Helper()
	b.do("Page.navigate", fields{"url": url})
	b.settle()
}

// visit changes the query as Forward would, which spares loading the page again.
func (b browser) visit(query string) {
	b.Helper()
	b.eval(`history.pushState(null, "", ` + strconv.Quote(query) + `), dispatchEvent(new Event("popstate"))`)
	b.settle()
}

func (b browser) resize(width, height int) {
	b.do("Emulation.setDeviceMetricsOverride", fields{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

// mouse sends an event at a share of an element's width, and so many pixels below its top.
func (b browser) mouse(event, selector string, across, down float64) {
	b.Helper()
	var left, top, width float64
	b.eval(element(selector) + `.scrollIntoView({block: "nearest"})`)
	box := b.eval("((r) => `${r.left} ${r.top} ${r.width}`)(" + element(selector) + ".getBoundingClientRect())")
	if _, err := fmt.Sscan(box, &left, &top, &width); err != nil {
		b.Fatalf("%s: %s", selector, box)
	}
	b.do("Input.dispatchMouseEvent", fields{"type": event, "x": left + across*width, "y": top + down, "button": "left", "clickCount": 1})
}

func (b browser) clickAt(selector string, across, down float64) {
	b.Helper()
	b.settle()
	b.mouse("mousePressed", selector, across, down)
	b.mouse("mouseReleased", selector, across, down)
}

func (b browser) click(selector string) {
	b.Helper()
	b.clickAt(selector, 0.5, 8)
}

func (b browser) drag(selector string, from, to float64) {
	b.Helper()
	b.settle()
	b.mouse("mousePressed", selector, from, 50)
	b.mouse("mouseMoved", selector, to, 50)
	b.mouse("mouseReleased", selector, to, 50)
}

var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "PageDown": 34, "End": 35, "Home": 36, "ArrowLeft": 37, "ArrowUp": 38, "ArrowRight": 39, "ArrowDown": 40}

// press takes characters and names of keys, which may begin with "Shift+".
func (b browser) press(keys ...string) {
	b.Helper()
	for _, key := range keys {
		event := fields{"type": "keyDown"}
		if plain, shifted := strings.CutPrefix(key, "Shift+"); shifted {
			key, event["modifiers"] = plain, 8
		}
		if event["key"], event["windowsVirtualKeyCode"] = key, keyCodes[key]; key == "Enter" {
			event["text"] = "\r"
		} else if len(key) == 1 {
			event["text"] = key
		}
		b.do("Input.dispatchKeyEvent", event)
		b.do("Input.dispatchKeyEvent", fields{"type": "keyUp", "key": key})
	}
}

func (b browser) write(text string) { b.do("Input.insertText", fields{"text": text}) }

// tabTo presses Tab until an element has the focus.
func (b browser) tabTo(selector string) {
	b.Helper()
	b.settle()
	for range 80 {
		if b.eval("document.activeElement.matches("+strconv.Quote(selector)+")") == "true" {
			return
		}
		b.press("Tab")
	}
	b.Fatalf("Tab does not reach %s", selector)
}
