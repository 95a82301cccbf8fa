package server

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/profstore/profstore/internal/formats/otlp"
	"github.com/profstore/profstore/store"
)

const (
	otlpOverHTTP = "POST /v1development/profiles"
	otlpOverGRPC = "/opentelemetry.proto.collector.profiles.v1development.ProfilesService/Export"
	asProtobuf   = "Content-Type: application/x-protobuf"

	oneSample = `{"sampleType": {"typeStrindex": 1}, "samples": [{"values": [1]}]}`
)

// otlpRequest has a process for each profile. The types 1 and 2 are samples and inuse_space.
func otlpRequest(profiles ...string) string {
	for i, p := range profiles {
		profiles[i] = fmt.Sprintf(`{"resource": {"attributes": [{"key": "service.name", "value": {"stringValue": "api"}},
			{"key": "process.pid", "value": {"intValue": %d}}]}, "scopeProfiles": [{"profiles": [%s]}]}`, i+1, p)
	}
	return `{"resourceProfiles": [` + strings.Join(profiles, ",") + `], "dictionary": {"stringTable": ["", "samples", "inuse_space"]}}`
}

func (f *fixture) protobuf(text string) string {
	encoded, err := otlp.FromJSON([]byte(text))
	check(f.T, err)
	return string(encoded)
}

func (f *fixture) gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, text)
	check(f.T, errors.Join(err, w.Close()))
	return out.String()
}

// callGRPC returns the call's status and message, and then its response.
func (f *fixture) callGRPC(path, message string, headers ...string) string {
	var protocols http.Protocols
	protocols.SetUnencryptedHTTP2(true)
	client := &http.Client{Transport: &http.Transport{Protocols: &protocols}}
	defer client.CloseIdleConnections()
	r, err := http.NewRequest(http.MethodPost, f.URL()+path, strings.NewReader(string(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))))+message))
	check(f.T, err)
	for _, header := range append(headers, "Content-Type: application/grpc") {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	response, err := client.Do(r)
	check(f.T, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	check(f.T, err)
	get := func(key string) string { return response.Header.Get(key) + response.Trailer.Get(key) }
	return get("Grpc-Status") + " " + get("Grpc-Message") + string(body[min(len(body), 5):])
}

func TestOTLPIsTakenInEachEncoding(t *testing.T) {
	f := start(t, Options{})
	text := otlpRequest(oneSample)
	for _, c := range [][4]string{
		{text, asJSON + "; charset=utf-8", "X: y", "{}"},
		{f.gzipped(text), asJSON, "Content-Encoding: gzip", "{}"},
		{f.protobuf(text), asProtobuf, "OTLP-Profiles-Development-Version: 1", ""},
		{f.gzipped(f.protobuf(text)), asProtobuf, "Content-Encoding: gzip", ""},
		{"", asProtobuf, "X: y", ""},
	} {
		if a := f.want(http.StatusOK, otlpOverHTTP, c[0], c[1], c[2]); a.body != c[3] || !strings.Contains(c[1], a.header.Get("Content-Type")) {
			t.Errorf("%q gave %+v", c[1:], a)
		}
	}
	if got := f.callGRPC(otlpOverGRPC, f.protobuf(text)); got != "0 " || f.samples() != 5 {
		t.Errorf("gRPC gave %q, and there are %d samples", got, f.samples())
	}
}

func TestOTLPsResourcesAreProcessesAndAProfileWithAnIDCountsOnce(t *testing.T) {
	f := start(t, Options{})
	const heap = `{"sampleType": {"typeStrindex": 2}, "samples": [{"values": [100]}]}`
	withID := strings.Replace(oneSample, "{", `{"profileId": "0102030405060708090a0b0c0d0e0f10", `, 1)
	for range 2 {
		f.want(http.StatusOK, otlpOverHTTP, otlpRequest(heap, heap, heap+","+withID), asJSON)
	}
	tree, err := f.st.CallTree(t.Context(), store.Query{Name: "api", Type: "inuse_space"})
	if check(t, err); tree.Total != 300 || f.samples() != 1 {
		t.Errorf("the heaps add up to %d, and there are %d samples", tree.Total, f.samples())
	}
}

func TestOTLPsPartialSuccessIsAnsweredLoggedAndCounted(t *testing.T) {
	f := start(t, Options{})
	const bad, cause = `{"sampleType": {"typeStrindex": 1}, "samples": [{"values": [1], "timestampsUnixNano": [1, 2]}]}`, "1 values and 2 timestamps"
	text := otlpRequest(oneSample, bad, bad)
	if a := f.want(http.StatusOK, otlpOverHTTP, text, asJSON); !strings.Contains(a.body, `"rejectedProfiles":"2"`) || !strings.Contains(a.body, cause) {
		t.Errorf("got %s", a.body)
	}
	if got := f.callGRPC(otlpOverGRPC, f.protobuf(text)); !strings.HasPrefix(got, "0 \n") || !strings.Contains(got, "\x08\x02\x12") || !strings.Contains(got, cause) {
		t.Errorf("gRPC gave %q", got)
	}
	f.want(http.StatusBadRequest, otlpOverHTTP, otlpRequest(bad), asJSON)
	if metrics := f.ask("GET /metrics", "").body; f.samples() != 2 || !strings.Contains(metrics, "uploads_incomplete_total 2") || !strings.Contains(f.logged.String(), "2 of its profiles") {
		t.Errorf("there are %d samples, and the log is %s", f.samples(), f.logged.String())
	}
}

func TestOTLPsRefusalsNameTheCauseInItsOwnProtocol(t *testing.T) {
	f := start(t, Options{Token: "s3cret"})
	const token = "Authorization: Bearer s3cret"
	good := f.protobuf(otlpRequest(oneSample))
	for _, c := range []struct {
		body, header string
		status       int
		code, cause  string
	}{
		{good, "Authorization: Bearer wrong", 401, "16", "token"},
		{good, "OTLP-Profiles-Development-Version: 2", 400, "3", "speaks only 1"},
		{f.protobuf(otlpRequest(oneSample, strings.Replace(oneSample, `"values"`, `"stackIndex": 4, "values"`, 1))), token, 400, "3", "index 4 into"},
		{good[:len(good)-1], token, 400, "3", "cut short"},
		{f.gzipped(strings.Repeat(" ", 2<<20)), token, 413, "8", "--max-upload"},
	} {
		a := f.want(c.status, otlpOverHTTP, c.body, asProtobuf, token, c.header)
		if a.header.Get("Content-Type") != "application/x-protobuf" || a.body[0] != 8 || fmt.Sprint(a.body[1]) != c.code || !strings.Contains(a.body, c.cause) {
			t.Errorf("got %+v, want %q", a, c.cause)
		}
		if got := f.callGRPC(otlpOverGRPC, c.body, token, c.header); !strings.HasPrefix(got, c.code+" ") || !strings.Contains(got, c.cause) {
			t.Errorf("gRPC gave %q, want %q", got, c.cause)
		}
	}
	f.want(http.StatusUnsupportedMediaType, otlpOverHTTP, good, token, "Content-Type: text/plain")
	f.want(http.StatusUnsupportedMediaType, otlpOverHTTP, good, token, asProtobuf, "Content-Encoding: zstd")
	if a := f.want(http.StatusNotFound, "POST /v1/profiles", "{}", token, asJSON); !strings.HasPrefix(a.body, `{"code":12,"message":"\"/v1/profiles\" is not served`) {
		t.Errorf("got %s", a.body)
	}
	if got := f.callGRPC(strings.Replace(otlpOverGRPC, "v1development", "v1experimental", 1), good, token); !strings.HasPrefix(got, "12 ") || !strings.Contains(got, "v1experimental") {
		t.Errorf("gRPC gave %q", got)
	}
	metrics := f.ask("GET /metrics", "", token).body
	if f.samples() != 0 || !strings.Contains(metrics, `{route="otlp",code="400"} 6`) || !strings.Contains(f.logged.String(), `reason="give the server's token`) {
		t.Errorf("there are %d samples, and\n%s%s", f.samples(), metrics, f.logged.String())
	}
}

func TestOTLPsClientsAreToldWhenToRetry(t *testing.T) {
	f := start(t, Options{})
	check(t, f.st.Close())
	good := f.protobuf(otlpRequest(oneSample))
	if a := f.want(http.StatusServiceUnavailable, otlpOverHTTP, good, asProtobuf); a.header.Get("Retry-After") != "1" {
		t.Errorf("got %+v", a)
	}
	if got := f.callGRPC(otlpOverGRPC, good); !strings.HasPrefix(got, "14 ") {
		t.Errorf("gRPC gave %q", got)
	}
	w := httptest.NewRecorder()
	if refuse(w, httptest.NewRequest(http.MethodPost, "/v1development/profiles", nil), http.StatusRequestTimeout, errBusy); w.Code != http.StatusServiceUnavailable {
		t.Errorf("a slow body gave %d, which is final", w.Code)
	}
}
